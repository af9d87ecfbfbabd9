"""Turning facts into verdicts: the state, reason and depth of every URL.

A live crawl hands in each result as it comes, and a replay reads them from the file. Both reach the
same graph in any order: verdicts make only the moves in `moves.py`, distances only fall, and the
links of a page whose distance fell are judged again.
"""

import heapq
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from linksieve.core import urls
from linksieve.core.frontier.cycles import LOOP, Hop, RedirectCycles
from linksieve.core.frontier.leases import Leases
from linksieve.core.frontier.policy import FetchPolicy
from linksieve.core.frontier.record import FAR, ID_BITS, UNJUDGED, Crossing, UrlRecord, id_at
from linksieve.core.frontier.table import UrlTable
from linksieve.core.parse.records import Links
from linksieve.core.rules.sieve import WAIVED_FOR_STARTS, Sieve
from linksieve.core.rules.verdicts import (
    ELSEWHERE,
    REDIRECT,
    REQUEST,
    REQUESTED,
    SELECTED,
    SITEMAP,
    START,
    UNANNOTATED,
    WAITING,
    LinkAnnotation,
    Step,
    Verdict,
    refusal,
)
from linksieve.core.settings.model import Settings
from linksieve.core.store import tasks, totals
from linksieve.core.store.drafts import KeptPage
from linksieve.core.store.records import Meta, Seed, StoredLinks
from linksieve.core.store.writer import Writer

# A run that ends at max_pages with more URLs queued than this gives them one reason together.
MOST_SETTLED = 20_000
_SEEDS_AT_ONCE = 1000


class Judge:
    def __init__(self, writer: Writer, sieve: Sieve, settings: Settings, meta: Meta) -> None:
        self.table = UrlTable(writer)
        self.policy = FetchPolicy(settings, writer)
        self.leases = Leases(self.table, self.policy, sieve)
        self.sieve = sieve
        # Told of a task as it is admitted or comes nearer. True if another shard is to request it.
        self.hand_over: Callable[[UrlRecord], bool] | None = None
        self._cycles = RedirectCycles(self.table, writer, self.target)
        self._writer = writer
        self._meta = meta
        self._admitted: list[UrlRecord] = []
        self._ready: list[UrlRecord] = []
        self._has_stored_queue = False
        self._unread: list[int] = []  # a heap of pages whose links await judging
        self._is_unread: set[int] = set()
        self._rewritten: dict[tuple[int, str], UrlRecord | Verdict] = {}
        self._scope_has_refused = False
        self._too_deep_before_robots: set[str] = set()  # origins
        self._counts_outdated_seeds = True
        for host, until in meta.retry_after.items():
            self.policy.pause(host, until, time.time())

    # Starting

    def resume(self) -> None:
        """Go on from the stored verdicts, which stand while the rules are the same."""
        facts = self._writer
        self.table.counts = totals.states(facts) + tasks.further_states(facts)
        self.leases.count_earlier_runs(facts)
        self.sieve.widen_scope(*self._meta.joined_origins)
        self._has_stored_queue = True
        refusals = totals.reasons(facts, "skipped")
        self._scope_has_refused = any(each.reason == "scope" for each in refusals)

    def replay(self, *, with_copies: bool) -> None:
        """Judge the stored facts from the start.

        `with_copies`: an outdated copy stands in for a page that has yet to be fetched again.
        """
        self.table.forget_verdicts(takes_copies=with_copies)
        self._counts_outdated_seeds = with_copies or not self._meta.refreshing
        self._meta.joined_origins = []
        self.sieve.narrow_scope()
        self._judge_seeds()
        self._read_on(may_trim=True)

    def add_seeds(self, seeds: Iterable[Seed]) -> None:
        """One at a time, each might bring a long chain of stored pages one step nearer."""
        for seed in seeds:
            self._judge_seed(seed)
        self._read_on()

    def keep(self, page: KeptPage) -> None:
        """Admit a page where it was, although no link may lead to it now."""
        parent = self.table.get(page.parent) if page.parent else None
        depth = FAR if page.depth is None else page.depth
        self._admit(self.table.get(page.task), parent, depth, page.level, 0, UNANNOTATED)
        self._read_on(may_trim=True)

    def take_over(self, links: Iterable[Crossing]) -> None:
        """Admit the URLs that another shard's pages lead to."""
        for url, depth, level, hops, priority in links:
            record = self.table.find(url)
            said = LinkAnnotation(priority=priority) if record.level == FAR else UNANNOTATED
            self._admit(record, None, depth, level, hops, said)
        self._read_on()

    def widen_scope(self, origin: str) -> None:
        """A start URL redirected there."""
        if self.sieve.widen_scope(origin):
            self._meta.joined_origins.append(origin)
            self._meta.unsettled |= self._scope_has_refused

    def judge_again(self, pages: Iterable[int]) -> None:
        for task in pages:
            self._read_later(self.table.get(task))
            self.trim()
        self._read_on(may_trim=True)

    # Handing tasks over

    @property
    def has_new_tasks(self) -> bool:
        return bool(self._admitted or self._ready)

    @property
    def has_admitted(self) -> bool:
        return bool(self._admitted)

    def take_admitted(self) -> list[UrlRecord]:
        """The tasks that joined the graph since the last call."""
        admitted, self._admitted = self._admitted, []
        return admitted

    def take_ready(self) -> list[UrlRecord]:
        """The tasks that began to wait for a request since the last call."""
        ready, self._ready = self._ready, []
        return ready

    def take_stored_queue(self) -> bool:
        """True, once, when tasks wait in the crawl file that `take_ready` will not give."""
        has_any, self._has_stored_queue = self._has_stored_queue, False
        return has_any

    def readmit(self, ids: Sequence[int]) -> None:
        """These come from the queue in the file. Extensions may not have heard of them yet."""
        self.table.load(ids)
        self._admitted += map(self.table.by_id.__getitem__, ids)

    def trim(self) -> None:
        """Keep the cache within its bound. The caller may hold only leased records."""
        if self.table.is_full:
            self._has_stored_queue |= self.has_new_tasks
            self._ready, self._admitted = [], []
            self._rewritten.clear()
            self.table.evict(self.leases.records)

    # What becomes of an admitted task

    def conclude(self, record: UrlRecord, verdict: Verdict) -> None:
        """Settle a task without a request: by what blocks it, or by the outcome that it has."""
        self._set(record, verdict)
        self._read_on()

    def reopen(self, record: UrlRecord) -> None:
        """Queue a task again that was refused just before its request."""
        self._set(record, WAITING)

    def requeue(self, record: UrlRecord) -> None:
        """Queue a task again that was requested."""
        self._set(record, WAITING)
        self.leases.spend(record, -1)
        record.outcome, record.is_copy = None, False

    def targets(self, links: Links) -> list[int]:
        said = links.annotations
        variants = [each.variant if each else "" for each in said] if any(said) else ()
        return self.table.find_all(links.urls, variants)

    def complete(self, record: UrlRecord, outcome: Verdict, links: StoredLinks | None) -> None:
        """Take a request's outcome, and the page's links if they are at hand."""
        self.leases.release(record)
        record.outcome = self.table.shared(outcome)
        self._set(record, record.outcome)
        if links is not None:
            self._is_unread.remove(record.id)
            self._judge_links(record, links)
        self._read_on()

    def settle(self) -> None:
        """With nothing in flight, make each queued task ready, or say why it waits."""
        while True:
            if self._meta.unsettled:
                self._judge_all_again()
            self._ready.clear()
            if self.table.counts["queued"] > MOST_SETTLED and self.policy.budgets.exhausted:
                return
            for origin in filter(self.policy.knows, list(self._too_deep_before_robots)):
                self._too_deep_before_robots.remove(origin)
                self.table.load(tasks.too_deep(self._writer, origin))
            for record in self.table.cached():
                if record.verdict.state == "queued" and record.verdict != ELSEWHERE:
                    verdict = self.leases.blocker(record) or record.outcome or WAITING
                    if verdict is WAITING or verdict != record.verdict:
                        self._set(record, verdict)
            if not self._unread:
                return
            self._read_on(may_trim=True)

    # Judging

    def _judge_seeds(self) -> None:
        for outdated in (False, True) if self._counts_outdated_seeds else (False,):
            seeds = self._writer.seeds(outdated=outdated)
            while some := list(islice(seeds, _SEEDS_AT_ONCE)):
                self.table.load(seed.task for seed in some)
                for seed in some:
                    self._judge_seed(seed)
                self.trim()

    def _judge_seed(self, seed: Seed) -> None:
        found, kind = self.table.get(seed.task), SITEMAP if seed.sitemap else START
        said, waived = seed.annotation or UNANNOTATED, WAIVED_FOR_STARTS if kind == START else ()
        target = self.target(found, kind)
        if isinstance(target, Verdict):
            self._refuse(found, target)
        elif refused := said.refusal or target.ruling_by(self.sieve).first_refusal(waived):
            self._refuse(target, refused)
        else:
            self._admit(target, None, 0 if kind == START else FAR, 0, 0, said)

    def _judge_all_again(self) -> None:
        self._meta.unsettled = False
        for record in self.table.cached():
            record.ruling = None
            if _is_visited(record):
                self._read_later(record)
        self._judge_seeds()
        self.judge_again(tasks.visited_ids(self._writer))

    def _read_later(self, page: UrlRecord) -> None:
        if page.id not in self._is_unread:
            self._is_unread.add(page.id)
            heapq.heappush(self._unread, page.level << ID_BITS | page.id)

    def _read_on(self, *, may_trim: bool = False) -> None:
        while self._unread:
            if (task := id_at(heapq.heappop(self._unread))) in self._is_unread:
                self._is_unread.remove(task)
                links = self._writer.links_of(task)
                self.table.load(links.targets)
                self._judge_links(self.table.get(task), links)
                if may_trim:
                    self.trim()

    def _judge_links(self, page: UrlRecord, links: StoredLinks) -> None:
        sieve, by_id = self.sieve, self.table.by_id
        unfollowed = sieve.page_refusal(page.ruling_by(self.sieve))
        plain = not (unfollowed or sieve.rewrites or sieve.weighs_links)
        depth, level = page.depth + 1, page.level + 1
        for position, (task, kind, rel, said) in enumerate(zip(*links, strict=True)):
            found = by_id[task]
            # Nearly every link leads to a page that is already as near as this link could bring it.
            if (
                found.level <= level
                and found.depth <= depth
                and plain
                and not (found.hops or kind == REDIRECT)
                and not (said and (said.refused or said.priority))
            ):
                continue
            self._judge_link(page, position, found, kind, rel, said or UNANNOTATED, unfollowed)

    def _judge_link(
        self,
        page: UrlRecord,
        position: int,
        found: UrlRecord,
        kind: str,
        rel: str,
        annotation: LinkAnnotation,
        unfollowed: Verdict | None,
    ) -> None:
        rewritten = self.target(found, kind)
        target = found if isinstance(rewritten, Verdict) else rewritten
        uncounted = None
        # Nutch weighs a redirect after normalizing it, and a link before.
        if kind == REDIRECT:
            uncounted = self.sieve.link_refusal(page.url, target.url, kind, rel, annotation)
        elif kind == REQUEST:
            uncounted = annotation.refusal
        else:
            uncounted = (None if kind == SELECTED else unfollowed) or self.sieve.link_refusal(
                page.url, found.url, kind, rel, annotation
            )
        if uncounted or target is not found:
            why = uncounted.reason if uncounted else None
            self._writer.add_link_verdict(page.id, position, target.id, why)

        hops = page.hops + 1 if kind == REDIRECT else 0
        refused = uncounted or self.sieve.chain_refusal(hops)
        if refused is None and isinstance(rewritten, Verdict):
            refused = rewritten
        if refused is None:
            refused = self._url_refusal(page, target, kind, annotation)
        if refused:
            self._refuse(target, refused)
        elif kind == REDIRECT:
            self._admit(target, page, page.depth, page.level, hops, annotation)
            if again := self._cycles.second_round(page, Hop(found, target)):
                first = again.first_round
                said = LinkAnnotation(
                    claim=first.claim or annotation.claim, priority=again.source.priority
                )
                self._admit(again.task, again.source, first.depth, first.level, first.hops, said)
        else:
            self._admit(target, page, min(page.depth + 1, FAR), page.level + 1, 0, annotation)

    def _url_refusal(
        self, page: UrlRecord, target: UrlRecord, kind: str, annotation: LinkAnnotation
    ) -> Verdict | None:
        waived = []
        if kind == REDIRECT and page.depth == 0:
            waived.append(Step.INCLUDE)
            self.widen_scope(urls.origin_of(target.url))
            target.ruling = None
        if annotation.forced or page.ruling_by(self.sieve).follows:
            waived.append(Step.SCOPE)
        if self.sieve.links_are_chosen:
            waived.append(Step.EXTENSION)
        # User code may mean to take an action, and a public site may send visitors through a nonce.
        if kind == REQUEST or (kind == REDIRECT and not self.sieve.logged_in):
            waived.append(Step.LINK)
        ruling = target.ruling_by(self.sieve)
        refused = ruling.first_refusal(waived)
        if refused or annotation.refused != "extension" or ruling.is_forced:
            return refused
        return refusal(Step.EXTENSION, "extension", annotation.detail or "")

    def target(self, found: UrlRecord, kind: str) -> UrlRecord | Verdict:
        """The task that a link stands for once it is rewritten, or why it stands for none."""
        if not self.sieve.rewrites:
            return found
        key = (found.id, kind)
        if key not in self._rewritten:
            if len(self._rewritten) > 200_000:  # only a cache
                self._rewritten.clear()
            url = self.sieve.rewrite(found.request_url, kind)
            self._rewritten[key] = (
                url if isinstance(url, Verdict) else self.table.find(url, found.variant)
            )
        return self._rewritten[key]

    def _refuse(self, record: UrlRecord, verdict: Verdict) -> None:
        self._scope_has_refused |= verdict.step == Step.SCOPE
        # Verdicts compare by step first, and then by their words, so no order of links matters.
        if record.level == FAR and verdict > record.verdict:
            self.table.set_verdict(record, self.table.shared(verdict))

    def _admit(
        self,
        record: UrlRecord,
        parent: UrlRecord | None,
        depth: int,
        level: int,
        hops: int,
        annotation: LinkAnnotation,
    ) -> None:
        priority = annotation.priority
        if record.level == FAR:
            record.claim = record.claim or annotation.claim
            record.parent = parent.id if parent else None
            record.priority = (
                parent.priority if parent and hops else record.ruling_by(self.sieve).priority
            )
            self._admitted.append(record)
        elif record.verdict.state != "queued" or priority == record.priority:
            priority = None
        if depth >= record.depth and level >= record.level and hops >= record.hops and not priority:
            return
        if depth < record.depth or (record.depth == FAR and level < record.level):
            record.parent = parent.id if parent else None
        record.depth = min(depth, record.depth)
        record.level = min(level, record.level)
        record.hops = min(hops, record.hops)
        record.priority = priority or record.priority

        if self.hand_over and self.hand_over(record):
            self.table.set_verdict(record, ELSEWHERE)
        elif _is_visited(record):
            self.table.set_verdict(record, record.verdict)
            self._read_later(record)
        elif record.outcome and self.policy.knows(urls.origin_of(record.url)):
            self._set(record, self.leases.blocker(record) or record.outcome)
        elif too_deep := self.policy.too_deep(record.level):
            if not self.policy.knows(origin := urls.origin_of(record.url)):
                self._too_deep_before_robots.add(origin)
            self._set(
                record, self.policy.forbids(record.request_url, needs_request=False) or too_deep
            )
        else:
            self._set(record, WAITING)

    def _set(self, record: UrlRecord, verdict: Verdict) -> None:
        self.table.set_verdict(record, verdict)
        if verdict is WAITING:
            self._ready.append(record)
        elif verdict is record.outcome:
            if verdict.state in REQUESTED:
                self.leases.spend(record, 1)
            self._read_later(record)


def _is_visited(record: UrlRecord) -> bool:
    return record.verdict is not UNJUDGED and record.verdict in (record.outcome, LOOP)
