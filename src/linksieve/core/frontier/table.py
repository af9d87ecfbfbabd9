"""Every task of a crawl: in the crawl file, behind a bounded cache.

The cache is exact. A URL that is not in it is looked up in the file, and the tasks of one URL are
always loaded and dropped together.
"""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from linksieve.core import urls
from linksieve.core.frontier.record import FAR, UNJUDGED, UrlRecord
from linksieve.core.rules.verdicts import REQUESTED, WAITING, Verdict
from linksieve.core.store import tasks, totals
from linksieve.core.store.tasks import TaskRow
from linksieve.core.store.writer import Writer

MOST_CACHED = 150_000  # records, of about 400 bytes each
_SAVED_AT_ONCE = 5000

_log = logging.getLogger("linksieve.verdicts")

# Of several tasks for one URL, the one that learnt most stands for it in the graph.
_RANK = {"fetched": 0, "not_html": 1, "failed": 2, "redirect": 3, "queued": 4, "skipped": 5}


class UrlTable:
    def __init__(self, writer: Writer) -> None:
        self.by_id: dict[int, UrlRecord] = {}  # the cache
        self.counts: Counter[str] = Counter()  # of all tasks, by state
        # For a replay: how each page was requested, and whether outdated facts count.
        self._claims: dict[int, str] = {}
        self._takes_copies = False
        self._writer = writer
        self._last_id = tasks.last_id(writer)
        self._holds_all = not self._last_id
        self._by_key: dict[str, UrlRecord] = {}
        self._families: dict[str, list[UrlRecord]] = {}  # only URLs that have a variant
        self._heads: dict[str, UrlRecord] = {}
        self._changed: dict[UrlRecord, None] = {}
        self._shared = {WAITING: WAITING}
        self._is_logged = _log.isEnabledFor(logging.DEBUG)

    def cached(self) -> Iterator[UrlRecord]:
        return iter(list(self.by_id.values()))

    # Finding

    def get(self, task: int) -> UrlRecord:
        if task not in self.by_id:
            self.load([task])
        return self.by_id[task]

    def load(self, ids: Iterable[int]) -> None:
        if not self._holds_all and (missing := [task for task in ids if task not in self.by_id]):
            self._take(tasks.with_ids(self._writer, missing))

    def load_all(self) -> None:
        """However many there are. After this, finding a task needs no file."""
        self.flush()
        self.load(range(1, self._last_id + 1))
        self._holds_all = True

    def lookup(self, url: str, variant: str = "") -> UrlRecord | None:
        """The task for a URL's identity, if there is one."""
        self._load_urls([url])
        return self._by_key.get(_key(url, variant))

    def find(self, resolved: str, variant: str = "", *, send_as: str | None = None) -> UrlRecord:
        """The task for a resolved URL, made if it is new."""
        self._load_urls([resolved])
        return self._cached_or_new(resolved, variant, send_as)

    def find_all(self, resolved: Sequence[str], variants: Sequence[str] = ()) -> list[int]:
        """The same for a page's links, with one query."""
        self._load_urls(resolved)
        known, other = self._by_key.get, self._cached_or_new
        if variants:
            pairs = zip(resolved, variants, strict=True)
            return [
                (other(url, each) if each else known(url) or other(url)).id for url, each in pairs
            ]
        return [(known(url) or other(url)).id for url in resolved]

    def family(self, record: UrlRecord) -> Sequence[UrlRecord]:
        """All the tasks for this record's URL, or none if it is the only one."""
        return self._families.get(record.url, ())

    def node(self, record: UrlRecord) -> UrlRecord:
        """The task that stands for this record's URL, as of the last `save`."""
        return self._heads.get(record.url, record)

    def shared(self, verdict: Verdict) -> Verdict:
        return self._shared.setdefault(verdict, verdict)

    # Changing

    def forget_verdicts(self, *, takes_copies: bool) -> None:
        """Before a replay."""
        self._claims, self._takes_copies = tasks.claims(self._writer), takes_copies
        self._writer.clear_verdicts()

    def set_verdict(self, record: UrlRecord, verdict: Verdict) -> None:
        if record.verdict is not UNJUDGED:
            self.counts[record.verdict.state] -= 1
        self.counts[verdict.state] += 1
        record.verdict = verdict
        self._changed[record] = None
        if self._is_logged:
            why = f" ({verdict.reason}: {verdict.detail})" if verdict.reason else ""
            _log.debug("%s %s%s", verdict.state, record.url, why)

    def set_rank(self, record: UrlRecord, rank: int) -> None:
        record.rank = rank
        self._changed[record] = None

    def save(self) -> None:
        changed, self._changed = self._changed, {}
        if self._families:
            for url in {record.url for record in changed} & self._families.keys():
                changed |= dict.fromkeys(self._choose_head(url))
        gains: Counter[Verdict | None] = Counter()
        for number, record in enumerate(changed, 1):
            if not number % _SAVED_AT_ONCE:
                self._writer.flush()
            verdict, node = record.verdict, self._heads.get(record.url, record)
            is_queued = verdict.state == "queued"
            self._writer.add_verdict(
                *(
                    record.id,
                    node.id,
                    int(verdict.step),
                    verdict.state,
                    verdict.reason,
                    verdict.detail,
                ),
                record.depth if record.depth < FAR else None,
                record.level if record.level < FAR else None,
                *(record.hops, record.priority, record.parent, record.claim),
                urls.origin_of(record.url) if is_queued else None,
                record.place if is_queued else None,
            )
            if (counted := verdict if node is record else None) is not record.counted:
                gains[record.counted] -= 1
                gains[counted] += 1
                record.counted = counted
        self._writer.add_to_totals({v: more for v, more in gains.items() if v and more})

    def flush(self) -> None:
        """Let the writer's queries see the latest verdicts."""
        self.save()
        self._writer.flush()

    def reasons_to_wait(self) -> set[str | None]:
        """Of all that is still queued."""
        self.flush()
        of_nodes = {each.reason for each in totals.reasons(self._writer, "queued")}
        return of_nodes | tasks.further_holds(self._writer)

    @property
    def is_full(self) -> bool:
        return len(self.by_id) > MOST_CACHED

    def evict(self, kept: Collection[UrlRecord]) -> None:
        """Empty the cache. Whoever holds any other record must not use it again."""
        self.flush()
        urls_kept = {record.url for record in kept}
        self._families = {u: self._families[u] for u in urls_kept & self._families.keys()}
        self._heads = {url: self._heads[url] for url in urls_kept & self._heads.keys()}
        records = [each for record in kept for each in self.family(record) or [record]]
        self.by_id = {record.id: record for record in records}
        self._by_key = {_key(record.url, record.variant): record for record in records}
        self._shared, self._holds_all = {WAITING: WAITING}, False

    def _choose_head(self, url: str) -> list[UrlRecord]:
        """Give the tasks whose rows change with it."""
        family = self._families[url]
        judged = [each for each in family if each.verdict is not UNJUDGED]
        head = min(judged, key=self._order)
        if self._heads.get(url) is head:
            return []
        self._heads[url] = head
        for record in family:
            if record.verdict is UNJUDGED:
                self._writer.set_node(record.id, head.id)
        return judged

    def _order(self, record: UrlRecord) -> tuple[int, int, int, int]:
        return _RANK[record.verdict.state], record.depth, -record.verdict.step, record.id

    # The cache

    def _cached_or_new(
        self, resolved: str, variant: str = "", send_as: str | None = None
    ) -> UrlRecord:
        url = urls.identity(resolved)
        if record := self._by_key.get(_key(url, variant)):
            return record
        self._last_id += 1
        request_url = send_as or resolved
        record = UrlRecord(self._last_id, url, variant, url if request_url == url else request_url)
        self._writer.add_task(record.id, url, variant, None if request_url == url else request_url)
        self._cache(record)
        return record

    def _cache(self, record: UrlRecord) -> None:
        url = record.url
        self.by_id[record.id] = self._by_key[_key(url, record.variant)] = record
        if record.variant and url not in self._families:
            self._families[url] = [plain] if (plain := self._by_key.get(url)) else []
        if url in self._families:
            self._families[url].append(record)

    def _load_urls(self, resolved: Iterable[str]) -> None:
        if not self._holds_all:
            known, families = self._by_key, self._families
            unknown = (urls.identity(url) for url in resolved if url not in known)
            if missing := [url for url in unknown if url not in known and url not in families]:
                self._take(tasks.with_urls(self._writer, missing))

    def _take(self, rows: Iterable[TaskRow]) -> None:
        heads = {}
        for row in rows:
            if row.id in self.by_id:
                continue
            record = UrlRecord(row.id, row.url, row.variant, row.request_url or row.url)
            self._cache(record)
            if outcome := row.outcome:
                record.is_copy = (
                    self._takes_copies and row.is_outdated and outcome.state in REQUESTED
                )
                if record.is_copy or not row.is_outdated:
                    record.outcome, record.claim = self.shared(outcome), self._claims.get(row.id)
            if verdict := row.verdict:
                record.restore(row, self.shared(verdict))
                if row.node != row.id:
                    heads[row.url] = row.node
        for url, node in heads.items():
            self._heads[url] = self.by_id[node]


def _key(url: str, variant: str) -> str:
    return f"{url} {variant}" if variant else url
