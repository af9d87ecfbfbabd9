"""Every task of a crawl, held in memory exactly, and written back when its verdict changes."""

import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Protocol

from linksieve import urls
from linksieve.rules.sieve import Ruling
from linksieve.rules.verdicts import DEFAULT_PRIORITY, REQUESTED, Step, Verdict
from linksieve.store.reader import Reader

FAR = 1 << 24  # the distance to what no admitted link leads to
UNJUDGED = Verdict(Step.NONE, "skipped")
_CLAIMS = "SELECT task, claim FROM verdicts WHERE claim NOT NULL"

# Of several tasks for one URL, the one that learnt most stands for it in the graph.
_RANK = {"fetched": 0, "not_html": 1, "failed": 2, "redirect": 3, "queued": 4, "skipped": 5}


class VerdictSink(Protocol):
    """Where judgements go: a crawl file, or nowhere in a dry run."""

    def add_task(self, task: int, url: str, variant: str, spelling: str | None) -> None: ...
    def add_verdict(self, *row: object) -> None: ...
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
        # What its visit found, if it has one that is not outdated. Becomes the verdict if admitted.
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
        self._sink = sink
        self._spellings: dict[int, str] = {}
        self._families: dict[str, list[UrlRecord]] = {}  # only URLs that have a variant
        self._heads: dict[str, UrlRecord] = {}
        self._changed: dict[UrlRecord, None] = {}
        self._shared: dict[Verdict, Verdict] = {}

    def __iter__(self) -> Iterator[UrlRecord]:
        table = iter(self.by_id)
        next(table)
        return table

    def find(self, spelled: str, variant: str = "", *, send_as: str | None = None) -> UrlRecord:
        """The task for a resolved URL, made if it is new."""
        url = urls.identity(spelled)
        record = self.by_key.get(_key(url, variant))
        if record is None:
            spelling = send_as or spelled
            record = self._add(url, variant, None if spelling == url else spelling)
            self._sink.add_task(record.id, url, variant, self._spellings.get(record.id))
        return record

    def spelling(self, record: UrlRecord) -> str:
        return self._spellings.get(record.id, record.url)

    def family(self, record: UrlRecord) -> Sequence[UrlRecord]:
        """All the tasks for this entry's URL, or none if it is the only one."""
        return self._families.get(record.url, ())

    def requested(self) -> Iterable[UrlRecord]:
        """One task for each URL that has been requested."""
        for record in self:
            if record.verdict.state in REQUESTED and (
                record.url not in self._families
                or record is min(self.family(record), key=_standing)
            ):
                yield record

    def node(self, record: UrlRecord) -> UrlRecord:
        """The task that stands for this entry's URL, as of the last `save`."""
        return self._heads.get(record.url, record)

    def shared(self, verdict: Verdict) -> Verdict:
        return self._shared.setdefault(verdict, verdict)

    def set_verdict(self, record: UrlRecord, verdict: Verdict) -> None:
        if record.verdict is not UNJUDGED:
            self.counts[record.verdict.state] -= 1
        self.counts[verdict.state] += 1
        record.verdict = verdict
        self._changed[record] = None

    def save(self) -> None:
        changed, self._changed = self._changed, {}
        for url in {record.url for record in changed} & self._families.keys():
            judged = [record for record in self._families[url] if record.verdict is not UNJUDGED]
            head = min(judged, key=_standing)
            if self._heads.get(url) is not head:
                self._heads[url] = head
                changed |= dict.fromkeys(judged)
        for record in changed:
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

    # These two are most of the time that it takes to go on with a large crawl. Each column of a
    # row costs, so the few unusual rows are asked for apart.

    def load_facts(self, reader: Reader) -> None:
        self.by_id += map(UrlRecord, itertools.count(1), reader.task_urls())
        for task, variant, spelling in reader.rows(
            "SELECT id, variant, spelling FROM tasks WHERE variant != '' OR spelling NOT NULL"
        ):
            record = self.by_id[task]
            record.variant = variant
            if variant:
                self._families[record.url] = []
            if spelling:
                self._spellings[task] = spelling
        for record in self:
            if record.url in self._families:
                self._families[record.url].append(record)
                self.by_key[_key(record.url, record.variant)] = record
            else:
                self.by_key[record.url] = record

        fetched = self.shared(Verdict(Step.TURN, "fetched"))
        current = "FROM visits WHERE NOT outdated AND (state = 'fetched' AND reason IS NULL) = ?"
        for (task,) in reader.rows(f"SELECT task {current}", True):
            self.by_id[task].outcome = fetched
        for task, *said in reader.rows(f"SELECT task, state, reason, detail {current}", False):
            self.by_id[task].outcome = self.shared(Verdict(Step.TURN, *said))
        # Which claim a page was visited under is a fact too, whatever order a replay takes.
        for task, claim in reader.rows(_CLAIMS):
            if self.by_id[task].outcome:
                self.by_id[task].claim = claim

    def load_judgements(self, reader: Reader) -> None:
        @cache
        def unpacked(packed: str) -> tuple[int, int, int, int, Verdict]:
            depth, level, hops, priority, *verdict = json.loads(packed)
            depth, level = (FAR if each is None else each for each in (depth, level))
            return depth, level, hops, priority, self.shared(Verdict(*verdict))

        by_id = self.by_id
        for task, parent, packed in reader.rows(
            "SELECT task, parent,"
            " json_array(depth, level, hops, priority, step, state, reason, detail) FROM verdicts"
        ):
            record = by_id[task]
            record.depth, record.level, record.hops, record.priority, record.verdict = unpacked(
                packed
            )
            record.parent = parent and by_id[parent]
        for task, claim in reader.rows(_CLAIMS):
            by_id[task].claim = claim
        self.counts.update(
            record.verdict.state for record in self if record.verdict is not UNJUDGED
        )

    def _add(self, url: str, variant: str, spelling: str | None) -> UrlRecord:
        record = UrlRecord(len(self.by_id), url, variant)
        self.by_id.append(record)
        self.by_key[_key(url, variant)] = record
        if spelling:
            self._spellings[record.id] = spelling
        if variant and url not in self._families:
            self._families[url] = [plain] if (plain := self.by_key.get(url)) else []
        if url in self._families:
            self._families[url].append(record)
        return record


def _key(url: str, variant: str) -> str:
    return f"{url} {variant}" if variant else url


def _standing(record: UrlRecord) -> tuple[int, int, int, int]:
    return _RANK[record.verdict.state], record.depth, -record.verdict.step, record.id
