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


class Book(Protocol):
    """Where judgements go: a crawl file, or nowhere in a dry run."""

    def add_task(self, task: int, url: str, variant: str, spelling: str | None) -> None: ...
    def add_verdict(self, *row: object) -> None: ...
    def add_link_verdict(
        self, source: int, position: int, target: int, why: str | None
    ) -> None: ...


class Entry:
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
        self.parent: Entry | None = None
        self.claim: str | None = None

    @property
    def click_depth(self) -> int | None:
        return self.depth if self.depth < FAR else None


class Entries:
    def __init__(self, book: Book) -> None:
        self.by_id = [Entry(0, "", "")]  # ids start at 1
        self.by_key: dict[str, Entry] = {}
        self.counts: Counter[str] = Counter()
        self._book = book
        self._spellings: dict[int, str] = {}
        self._families: dict[str, list[Entry]] = {}  # only URLs that have a variant
        self._heads: dict[str, Entry] = {}
        self._changed: dict[Entry, None] = {}
        self._shared: dict[Verdict, Verdict] = {}

    def __iter__(self) -> Iterator[Entry]:
        entries = iter(self.by_id)
        next(entries)
        return entries

    def find(self, spelled: str, variant: str = "", *, send_as: str | None = None) -> Entry:
        """The task for a resolved URL, made if it is new."""
        url = urls.identity(spelled)
        entry = self.by_key.get(_key(url, variant))
        if entry is None:
            spelling = send_as or spelled
            entry = self._add(url, variant, None if spelling == url else spelling)
            self._book.add_task(entry.id, url, variant, self._spellings.get(entry.id))
        return entry

    def spelling(self, entry: Entry) -> str:
        return self._spellings.get(entry.id, entry.url)

    def family(self, entry: Entry) -> Sequence[Entry]:
        """All the tasks for this entry's URL, or none if it is the only one."""
        return self._families.get(entry.url, ())

    def requested(self) -> Iterable[Entry]:
        """One task for each URL that has been requested."""
        for entry in self:
            if entry.verdict.state in REQUESTED and (
                entry.url not in self._families or entry is min(self.family(entry), key=_standing)
            ):
                yield entry

    def node(self, entry: Entry) -> Entry:
        """The task that stands for this entry's URL, as of the last `save`."""
        return self._heads.get(entry.url, entry)

    def shared(self, verdict: Verdict) -> Verdict:
        return self._shared.setdefault(verdict, verdict)

    def set_verdict(self, entry: Entry, verdict: Verdict) -> None:
        if entry.verdict is not UNJUDGED:
            self.counts[entry.verdict.state] -= 1
        self.counts[verdict.state] += 1
        entry.verdict = verdict
        self._changed[entry] = None

    def save(self) -> None:
        changed, self._changed = self._changed, {}
        for url in {entry.url for entry in changed} & self._families.keys():
            judged = [entry for entry in self._families[url] if entry.verdict is not UNJUDGED]
            head = min(judged, key=_standing)
            if self._heads.get(url) is not head:
                self._heads[url] = head
                changed |= dict.fromkeys(judged)
        for entry in changed:
            self._book.add_verdict(
                entry.id,
                self.node(entry).id,
                int(entry.verdict.step),
                *entry.verdict[1:],
                entry.click_depth,
                entry.level if entry.level < FAR else None,
                entry.hops,
                entry.priority,
                entry.parent and entry.parent.id,
                entry.claim,
            )

    # These two are most of the time that it takes to go on with a large crawl. Each column of a
    # row costs, so the few unusual rows are asked for apart.

    def load_facts(self, reader: Reader) -> None:
        self.by_id += map(Entry, itertools.count(1), reader.task_urls())
        for task, variant, spelling in reader.rows(
            "SELECT id, variant, spelling FROM tasks WHERE variant != '' OR spelling NOT NULL"
        ):
            entry = self.by_id[task]
            entry.variant = variant
            if variant:
                self._families[entry.url] = []
            if spelling:
                self._spellings[task] = spelling
        for entry in self:
            if entry.url in self._families:
                self._families[entry.url].append(entry)
                self.by_key[_key(entry.url, entry.variant)] = entry
            else:
                self.by_key[entry.url] = entry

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
            entry = by_id[task]
            entry.depth, entry.level, entry.hops, entry.priority, entry.verdict = unpacked(packed)
            entry.parent = parent and by_id[parent]
        for task, claim in reader.rows(_CLAIMS):
            by_id[task].claim = claim
        self.counts.update(entry.verdict.state for entry in self if entry.verdict is not UNJUDGED)

    def _add(self, url: str, variant: str, spelling: str | None) -> Entry:
        entry = Entry(len(self.by_id), url, variant)
        self.by_id.append(entry)
        self.by_key[_key(url, variant)] = entry
        if spelling:
            self._spellings[entry.id] = spelling
        if variant and url not in self._families:
            self._families[url] = [plain] if (plain := self.by_key.get(url)) else []
        if url in self._families:
            self._families[url].append(entry)
        return entry


def _key(url: str, variant: str) -> str:
    return f"{url} {variant}" if variant else url


def _standing(entry: Entry) -> tuple[int, int, int, int]:
    return _RANK[entry.verdict.state], entry.depth, -entry.verdict.step, entry.id
