"""Every task of a crawl, held in memory exactly, and written back when its verdict changes."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from linksieve import urls
from linksieve.rules.sieve import Ruling
from linksieve.rules.verdicts import DEFAULT_PRIORITY, REQUESTED, State, Step, Verdict
from linksieve.store.reader import Reader

FAR = 1 << 24  # the distance to what no admitted link leads to
UNJUDGED = Verdict(Step.NONE, "skipped")

_log = logging.getLogger("linksieve.verdicts")

# Of several tasks for one URL, the one that learnt most stands for it in the graph.
_RANK = {"fetched": 0, "not_html": 1, "failed": 2, "redirect": 3, "queued": 4, "skipped": 5}


class VerdictSink(Protocol):
    """Where judgements go: a crawl file, or nowhere in a dry run."""

    def add_task(self, task: int, url: str, variant: str, request_url: str | None) -> None: ...
    def add_verdict(self, *row: object) -> None: ...
    def set_node(self, task: int, node: int) -> None: ...
    def add_link_verdict(
        self, source: int, position: int, target: int, why: str | None
    ) -> None: ...


class UrlRecord:
    """A task. Its size decides how large a crawl fits in memory, so most fields are shared."""

    __slots__ = (
        *("id", "url", "variant", "outcome", "ruling", "verdict"),
        *("depth", "level", "hops", "priority", "parent", "claim"),
    )

    def __init__(self, id: int, url: str, variant: str = "") -> None:
        self.id = id
        self.url = url
        self.variant = variant
        # What came of its request, unless that is outdated. Becomes the verdict if it is admitted.
        self.outcome: Verdict | None = None
        self.ruling: Ruling | None = None
        self.verdict = UNJUDGED
        # The least of each over all admitted links: clicks from a start URL, clicks from a start
        # URL or a sitemap entry, and redirects in a row.
        self.depth = self.level = self.hops = FAR
        self.priority = DEFAULT_PRIORITY
        self.parent: UrlRecord | None = None
        self.claim: str | None = None

    @property
    def click_depth(self) -> int | None:
        return self.depth if self.depth < FAR else None


class UrlTable:
    def __init__(self, sink: VerdictSink) -> None:
        self.by_id = [UrlRecord(0, "", "")]  # ids start at 1
        self.by_key: dict[str, UrlRecord] = {}
        self.counts: Counter[str] = Counter()
        # While stored pages are fetched again: the state in which readers see each of them. That
        # stays until the site says otherwise, however the task stands meanwhile.
        self.shown: dict[int, State] = {}
        self._is_logged = _log.isEnabledFor(logging.DEBUG)
        self._sink = sink
        self._request_urls: dict[int, str] = {}
        self._families: dict[str, list[UrlRecord]] = {}  # only URLs that have a variant
        self._heads: dict[str, UrlRecord] = {}
        self._changed: dict[UrlRecord, None] = {}
        self._shared: dict[Verdict, Verdict] = {}

    def __iter__(self) -> Iterator[UrlRecord]:
        table = iter(self.by_id)
        next(table)
        return table

    def find(self, resolved: str, variant: str = "", *, send_as: str | None = None) -> UrlRecord:
        """The task for a resolved URL, made if it is new."""
        url = urls.identity(resolved)
        record = self.by_key.get(_key(url, variant))
        if record is None:
            request_url = send_as or resolved
            record = self._add(url, variant, None if request_url == url else request_url)
            self._sink.add_task(record.id, url, variant, self._request_urls.get(record.id))
        return record

    def request_url(self, record: UrlRecord) -> str:
        return self._request_urls.get(record.id, record.url)

    def family(self, record: UrlRecord) -> Sequence[UrlRecord]:
        """All the tasks for this record's URL, or none if it is the only one."""
        return self._families.get(record.url, ())

    def requested(self) -> Iterable[UrlRecord]:
        """One task for each URL that has been requested."""
        for record in self:
            if record.verdict.state in REQUESTED and (
                record.url not in self._families
                or record is min(self.family(record), key=self._order)
            ):
                yield record

    def node(self, record: UrlRecord) -> UrlRecord:
        """The task that stands for this record's URL, as of the last `save`."""
        return self._heads.get(record.url, record)

    def shared(self, verdict: Verdict) -> Verdict:
        return self._shared.setdefault(verdict, verdict)

    def set_verdict(self, record: UrlRecord, verdict: Verdict) -> None:
        if record.verdict is not UNJUDGED:
            self.counts[record.verdict.state] -= 1
        self.counts[verdict.state] += 1
        record.verdict = verdict
        self._changed[record] = None
        if self.shown and (verdict.step >= Step.TURN and verdict.state != "queued"):
            self.shown.pop(record.id, None)
        if self._is_logged:
            why = f" ({verdict.reason}: {verdict.detail})" if verdict.reason else ""
            _log.debug("%s %s%s", verdict.state, record.url, why)

    def save(self) -> None:
        changed, self._changed = self._changed, {}
        for url in {record.url for record in changed} & self._families.keys():
            family = self._families[url]
            judged = [
                each for each in family if each.verdict is not UNJUDGED or each.id in self.shown
            ]
            head = min(judged, key=self._order)
            if self._heads.get(url) is not head:
                self._heads[url] = head
                changed |= dict.fromkeys(judged)
                for record in family:
                    if record.verdict is UNJUDGED or record.id in self.shown:
                        self._sink.set_node(record.id, head.id)
        for record in changed:
            if record.id in self.shown:
                continue
            self._sink.add_verdict(
                record.id,
                self.node(record).id,
                int(record.verdict.step),
                *record.verdict[1:],
                record.click_depth,
                record.level if record.level < FAR else None,
                record.hops,
                record.priority,
                record.parent and record.parent.id,
                record.claim,
            )

    def load_facts(self, reader: Reader) -> None:
        self.by_id += map(UrlRecord, itertools.count(1), reader.task_urls())
        for task, variant, request_url in reader.unusual_tasks():
            record = self.by_id[task]
            record.variant = variant
            if variant:
                self._families[record.url] = []
            if request_url:
                self._request_urls[task] = request_url
        for record in self:
            if record.url in self._families:
                self._families[record.url].append(record)
                self.by_key[_key(record.url, record.variant)] = record
            else:
                self.by_key[record.url] = record

        for task, outcome in reader.outcomes(outdated=False):
            self.by_id[task].outcome = self.shared(outcome)

    def load_copies(self, reader: Reader) -> set[UrlRecord]:
        """Let outdated facts count too, and give the tasks that have them."""
        copies = set()
        for task, outcome in reader.outcomes(outdated=True):
            if outcome.state in REQUESTED:
                self.by_id[task].outcome = self.shared(outcome)
                copies.add(self.by_id[task])
        return copies

    def load_claims(self, reader: Reader) -> None:
        """How a page was requested is a fact too, whatever order a replay takes."""
        for task, claim in reader.claims():
            if self.by_id[task].outcome:
                self.by_id[task].claim = claim

    def load_verdicts(self, reader: Reader) -> None:
        by_id, shared = self.by_id, self.shared
        for task, parent, (verdict, depth, level, hops, priority) in reader.standings():
            record = by_id[task]
            record.verdict, record.hops, record.priority = shared(verdict), hops, priority
            record.depth = FAR if depth is None else depth
            record.level = FAR if level is None else level
            record.parent = by_id[parent] if parent else None
        for task, claim in reader.claims():
            by_id[task].claim = claim
        self.counts.update(
            record.verdict.state for record in self if record.verdict is not UNJUDGED
        )

    def _order(self, record: UrlRecord) -> tuple[int, int, int, int]:
        state = self.shown.get(record.id, record.verdict.state)
        return _RANK[state], record.depth, -record.verdict.step, record.id

    def _add(self, url: str, variant: str, request_url: str | None) -> UrlRecord:
        record = UrlRecord(len(self.by_id), url, variant)
        self.by_id.append(record)
        self.by_key[_key(url, variant)] = record
        if request_url:
            self._request_urls[record.id] = request_url
        if variant and url not in self._families:
            self._families[url] = [plain] if (plain := self.by_key.get(url)) else []
        if url in self._families:
            self._families[url].append(record)
        return record


def _key(url: str, variant: str) -> str:
    return f"{url} {variant}" if variant else url
