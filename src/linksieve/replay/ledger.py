"""The ledger turns facts into judgements: the state, reason and depth of every URL.

A live crawl hands it each visit as it ends, and a replay lets it draw them from the file. Both
reach the same graph in any order, because a judgement only ever moves one way: refusals give way
to later steps or to admission, distances fall, and a page whose distance fell is read again.
"""

import heapq
from collections import Counter
from collections.abc import Iterable

from linksieve import urls
from linksieve.replay.entries import FAR, UNJUDGED, Book, Entries, Entry
from linksieve.replay.gates import Gates
from linksieve.rules.sieve import WAIVED_FOR_STARTS, Ruling, Sieve
from linksieve.rules.verdicts import (
    REDIRECT,
    REQUEST,
    REQUESTED,
    SITEMAP,
    START,
    WAITING,
    Remark,
    Step,
    Verdict,
    refusal,
)
from linksieve.settings.model import Settings
from linksieve.store.reader import Reader
from linksieve.store.records import FoundLink, Meta

_AGAIN = "+again"  # ends the variant of a second request for a URL on a redirect cycle
_LOOP = Verdict(Step.TURN + 1, "redirect", "trap", "a redirect loop")

StoredLink = tuple[int, str, str, str | None]  # target, kind, rel, remark


class Ledger:
    def __init__(
        self, facts: Reader, book: Book, sieve: Sieve, settings: Settings, meta: Meta
    ) -> None:
        self.entries = Entries(book)
        self.gates = Gates(settings)
        self.sieve = sieve
        # For the engine to take: tasks that now wait for their turn, and those just admitted.
        self.ready: list[Entry] = []
        self.newborn: list[Entry] = []
        # Tasks being visited. One that is never reported simply stays queued.
        self.lent: set[Entry] = set()
        self._facts = facts
        self._book = book
        self._meta = meta
        self._unread: list[tuple[int, int]] = []  # a heap of pages whose links await judging
        self._is_unread: set[Entry] = set()
        self._rewritten: dict[tuple[int, str], Entry | Verdict] = {}
        self._scope_has_refused = False
        self.entries.shared(WAITING)
        self.entries.load_facts(facts)
        for origin, known in facts.origins().items():
            self.gates.learn(origin, known)

    # Starting

    def resume(self) -> None:
        """Take up the stored judgements, which hold while the rules are the same."""
        self.entries.load_judgements(self._facts)
        self.sieve.widen_scope(*self._meta.joined_origins)
        for entry in self.entries:
            if entry.verdict is WAITING:
                self.ready.append(entry)
            elif entry.verdict.reason == "scope":
                self._scope_has_refused = True
        for budget, pages in Counter(map(self._budget, self.entries.requested())).items():
            self.gates.spend(budget, pages)

    def replay(self) -> None:
        """Judge the stored facts from the start."""
        self._meta.joined_origins = []
        self._judge_seeds()
        self._read_on()

    def add_sitemap_entry(self, found: Entry) -> None:
        self._judge_seed(found, SITEMAP, None)
        self._read_on()

    # A task's turn

    def ruling(self, entry: Entry) -> Ruling:
        if entry.ruling is None:
            entry.ruling = self.sieve.ruling(entry.url)
        return entry.ruling

    def barrier(self, entry: Entry) -> Verdict | None:
        """What keeps an admitted task from being requested now."""
        if entry.outcome and entry.outcome.state == "skipped":
            return entry.outcome
        gates = self.gates
        return (
            gates.forbids(self.entries.spelling(entry), needs_request=entry.outcome is None)
            or gates.too_deep(entry.level)
            or (None if self._is_paid_for(entry) else gates.over_budget(self._budget(entry)))
        )

    def conclude(self, entry: Entry, verdict: Verdict) -> None:
        """Settle a task without a request: by its barrier, or by the visit that it already has."""
        self._set(entry, verdict)
        self._read_on()

    def lend(self, entry: Entry) -> None:
        self._spend(entry, 1)
        self.lent.add(entry)

    def take_back(self, entry: Entry) -> None:
        if entry in self.lent:
            self.lent.remove(entry)
            self._spend(entry, -1)

    def targets(self, links: Iterable[FoundLink]) -> list[int]:
        known, find = self.entries.by_key.get, self.entries.find
        return [
            find(url, Remark.load(remark).variant).id
            if remark and '"variant"' in remark  # a spider's every link has a remark; few have this
            else (known(url) or find(url)).id
            for url, _, _, _, remark in links
        ]

    def record(self, entry: Entry, outcome: Verdict, links: Iterable[StoredLink] | None) -> None:
        """Take a visit's outcome, and its links if they are at hand."""
        self.take_back(entry)
        entry.outcome = self.entries.shared(outcome)
        self._set(entry, entry.outcome)
        if links is not None:
            self._is_unread.remove(entry)
            self._judge_links(entry, links)
        self._read_on()

    def settle(self) -> None:
        """With nothing in flight, give each task that is still queued its reason, or its turn."""
        while True:
            if self._meta.unsettled:
                self._judge_again()
            self.ready.clear()
            for entry in self.entries:
                if entry.verdict.state == "queued":
                    verdict = self.barrier(entry) or entry.outcome or WAITING
                    if verdict is WAITING or verdict != entry.verdict:
                        self._set(entry, verdict)
            if not self._unread:
                return
            self._read_on()

    # Judging

    def _judge_seeds(self) -> None:
        for task, sitemap, remark in list(
            self._facts.rows("SELECT task, sitemap, remark FROM seeds")
        ):
            self._judge_seed(self.entries.by_id[task], SITEMAP if sitemap else START, remark)

    def _judge_seed(self, found: Entry, kind: str, remark: str | None) -> None:
        target = self.target(found, kind)
        if isinstance(target, Verdict):
            self._refuse(found, target)
        elif refused := self.ruling(target).first_refusal(
            WAIVED_FOR_STARTS if kind == START else ()
        ):
            self._refuse(target, refused)
        else:
            self._admit(target, None, 0 if kind == START else FAR, 0, 0, Remark.load(remark))

    def _judge_again(self) -> None:
        """The scope has grown over URLs that it refused before."""
        self._meta.unsettled = False
        for entry in self.entries:
            entry.ruling = None
            if _is_visited(entry):
                self._read_later(entry)
        self._judge_seeds()
        self._read_on()

    def _read_later(self, page: Entry) -> None:
        if page not in self._is_unread:
            self._is_unread.add(page)
            heapq.heappush(self._unread, (page.level, page.id))

    def _read_on(self) -> None:
        while self._unread:
            page = self.entries.by_id[heapq.heappop(self._unread)[1]]
            if page in self._is_unread:
                self._is_unread.remove(page)
                self._judge_links(page, self._facts.links_of(page.id))

    def _judge_links(self, page: Entry, links: Iterable[StoredLink]) -> None:
        sieve, by_id = self.sieve, self.entries.by_id
        unfollowed = sieve.page_refusal(self.ruling(page), has_spider=bool(self._meta.spider))
        plain = not (unfollowed or sieve.rewrites or sieve.weighs_links)
        depth, level = page.depth + 1, page.level + 1
        for position, (task, kind, rel, remark) in enumerate(links):
            found = by_id[task]
            # Nearly every link leads to a page that is already as near as this link could bring it.
            if (
                found.level <= level
                and found.depth <= depth
                and plain
                and not (found.hops or kind == REDIRECT)
                and not (remark and ('"refused"' in remark or '"priority"' in remark))
            ):
                continue
            self._judge_link(page, position, found, kind, rel, Remark.load(remark), unfollowed)

    def _judge_link(
        self,
        page: Entry,
        position: int,
        found: Entry,
        kind: str,
        rel: str,
        remark: Remark,
        unfollowed: Verdict | None,
    ) -> None:
        rewritten = self.target(found, kind)
        target = found if isinstance(rewritten, Verdict) else rewritten
        uncounted = None
        # Nutch weighs a redirect after normalizing it, and a link before.
        if kind == REDIRECT:
            uncounted = self.sieve.link_refusal(page.url, target.url, kind, rel, remark)
        elif kind != REQUEST:
            uncounted = unfollowed or self.sieve.link_refusal(
                page.url, found.url, kind, rel, remark
            )
        if uncounted or target is not found:
            why = uncounted.reason if uncounted else None
            self._book.add_link_verdict(page.id, position, target.id, why)

        hops = page.hops + 1 if kind == REDIRECT else 0
        refused = uncounted or self.sieve.chain_refusal(hops)
        if refused is None and isinstance(rewritten, Verdict):
            refused = rewritten
        if refused is None:
            refused = self._url_refusal(page, target, kind, remark)
        if refused:
            self._refuse(target, refused)
        elif kind == REDIRECT:
            self._admit(target, page, page.depth, page.level, hops, remark)
            self._close_cycle(page, found, target, remark)
        else:
            self._admit(target, page, min(page.depth + 1, FAR), page.level + 1, 0, remark)

    def _url_refusal(self, page: Entry, target: Entry, kind: str, remark: Remark) -> Verdict | None:
        waived = []
        if kind == REDIRECT and page.depth == 0:
            waived.append(Step.INCLUDE)
            if self.sieve.widen_scope(origin := urls.origin_of(target.url)):
                self._meta.joined_origins.append(origin)
                self._meta.unsettled |= self._scope_has_refused
            target.ruling = None
        if remark.forced or self.ruling(page).follows:
            waived.append(Step.SCOPE)
        if self._meta.spider:
            waived.append(Step.EXTENSION)  # a LinkExtractor has its own list
        ruling = self.ruling(target)
        refused = ruling.first_refusal(waived)
        if refused or remark.refused != "extension" or (ruling.rule and ruling.rule.should_scan):
            return refused
        return refusal(Step.EXTENSION, "extension", remark.detail or "")

    def target(self, found: Entry, kind: str) -> Entry | Verdict:
        """The task that a link stands for once it is rewritten, or why it stands for none."""
        if not self.sieve.rewrites:
            return found
        key = (found.id, kind)
        if key not in self._rewritten:
            if len(self._rewritten) > 200_000:  # only a cache
                self._rewritten.clear()
            url = self.sieve.rewrite(self.entries.spelling(found), kind)
            self._rewritten[key] = (
                url if isinstance(url, Verdict) else self.entries.find(url, found.variant)
            )
        return self._rewritten[key]

    def _refuse(self, entry: Entry, verdict: Verdict) -> None:
        self._scope_has_refused |= verdict.step == Step.SCOPE
        # Verdicts compare by step first, and then by their words, so no order of links matters.
        if entry.level == FAR and verdict > entry.verdict:
            self.entries.set_verdict(entry, self.entries.shared(verdict))

    def _admit(
        self, entry: Entry, parent: Entry | None, depth: int, level: int, hops: int, remark: Remark
    ) -> None:
        priority = remark.priority
        if entry.level == FAR:
            entry.claim = entry.claim or remark.claim
            entry.parent = parent
            entry.priority = parent.priority if parent and hops else self.ruling(entry).priority
            self.newborn.append(entry)
        elif entry.verdict.state != "queued" or priority == entry.priority:
            priority = None
        if depth >= entry.depth and level >= entry.level and hops >= entry.hops and not priority:
            return
        if depth < entry.depth or (entry.depth == FAR and level < entry.level):
            entry.parent = parent
        entry.depth = min(depth, entry.depth)
        entry.level = min(level, entry.level)
        entry.hops = min(hops, entry.hops)
        entry.priority = priority or entry.priority

        if _is_visited(entry):
            self.entries.set_verdict(entry, entry.verdict)
            self._read_later(entry)
        elif entry.outcome and self.gates.knows(urls.origin_of(entry.url)):
            self._set(entry, self.barrier(entry) or entry.outcome)
        else:
            self._set(entry, self.gates.too_deep(entry.level) or WAITING)

    def _set(self, entry: Entry, verdict: Verdict) -> None:
        self.entries.set_verdict(entry, verdict)
        if verdict is WAITING:
            self.ready.append(entry)
        elif verdict is entry.outcome:
            if verdict.state in REQUESTED:
                self._spend(entry, 1)
            self._read_later(entry)

    # Redirect cycles

    def _close_cycle(self, page: Entry, found: Entry, target: Entry, remark: Remark) -> None:
        """Go round a cycle once more, as a cookie check needs. A second return is a loop.

        The second round starts at the URL that was found first, whichever hop closed the cycle.
        """
        first_round = page
        if page.variant.endswith(_AGAIN):
            first_round = self.entries.find(page.url, page.variant.removesuffix(_AGAIN))
        cycle = self._cycle(first_round, (found, target) if page is first_round else None)
        if not cycle:
            return
        head = min(cycle, key=lambda entry: entry.id)
        if page is first_round:
            target, page = head, head
        elif target is head:
            # Every hop is marked, since which one was found first depends on the order of visits.
            for hop in cycle:
                again = self.entries.find(hop.url, hop.variant + _AGAIN)
                if again.verdict.state == "redirect":
                    self.entries.set_verdict(again, _LOOP)
            return
        elif target not in cycle:
            return
        location = self.entries.spelling(cycle[target])
        again = self.entries.find(target.url, target.variant + _AGAIN, send_as=location)
        claim = Remark(claim=target.claim or remark.claim, priority=page.priority)
        self._admit(again, page, target.depth, target.level, target.hops, claim)

    def _cycle(self, start: Entry, hop: tuple[Entry, Entry] | None) -> dict[Entry, Entry]:
        """Each task on the cycle through `start`, with the Location that leads to it."""
        cycle: dict[Entry, Entry] = {}
        hop = hop or self._hop(start)
        while hop and hop[1] not in cycle:
            location, target = hop
            cycle[target] = location
            if target is start:
                return cycle
            hop = self._hop(target)
        return {}

    def _hop(self, page: Entry) -> tuple[Entry, Entry] | None:
        """Where a task redirects to: as Location has it, and after rewriting."""
        if page.verdict.state != "redirect":
            return None
        for task, kind, _, _ in self._facts.links_of(page.id):
            found = self.entries.by_id[task]
            if kind == REDIRECT and isinstance(target := self.target(found, kind), Entry):
                return found, target
        return None

    # Counting towards max_pages

    def _budget(self, entry: Entry) -> Ruling | None:
        return self.ruling(entry) if self.gates.has_budgets else None

    def _is_paid_for(self, entry: Entry) -> bool:
        """max_pages counts nodes, so a URL's further tasks are free."""
        for other in self.entries.family(entry):
            if other is not entry and (other in self.lent or other.verdict.state in REQUESTED):
                return True
        return False

    def _spend(self, entry: Entry, pages: int) -> None:
        if not self._is_paid_for(entry):
            self.gates.spend(self._budget(entry), pages)


def _is_visited(entry: Entry) -> bool:
    return entry.verdict is not UNJUDGED and entry.verdict in (entry.outcome, _LOOP)
