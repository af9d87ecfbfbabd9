"""Every task of a crawl, held in memory exactly, and written back when its verdict changes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Protocol

from linksieve import urls
from linksieve.rules.sieve import Ruling
from linksieve.rules.verdicts import DEFAULT_PRIORITY, Step, Verdict
from linksieve.store.reader import Reader

FAR = 1 << 24  # the distance to what no admitted link leads to
UNJUDGED = Verdict(Step.NONE, "skipped")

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

    def __init__(self, id: int, url: str, variant: str) -> None:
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

    def load_facts(self, reader: Reader) -> None:
        for url, variant, spelling in reader.rows(
            "SELECT url, variant, spelling FROM tasks ORDER BY id"
        ):
            self._add(url, variant, spelling)
        known: dict[tuple[object, ...], Verdict] = {}
        sql = "SELECT task, state, reason, detail FROM visits WHERE NOT outdated"
        for row in reader.rows(sql):
            if (outcome := known.get(said := row[1:])) is None:
                outcome = known[said] = self.shared(Verdict(Step.TURN, *said))
            self.by_id[row[0]].outcome = outcome
        # Which claim a page was visited under is a fact too, whatever order a replay takes.
        for task, claim in reader.rows("SELECT task, claim FROM verdicts WHERE claim IS NOT NULL"):
            if self.by_id[task].outcome:
                self.by_id[task].claim = claim

    def load_judgements(self, reader: Reader) -> None:
        known: dict[tuple[object, ...], Verdict] = {}
        for row in reader.rows(
            "SELECT task, depth, level, hops, priority, parent, claim, step, state, reason, detail"
            " FROM verdicts"
        ):
            entry = self.by_id[row[0]]
            _, depth, level, entry.hops, entry.priority, parent, entry.claim = row[:7]
            if (verdict := known.get(said := row[7:])) is None:
                verdict = known[said] = self.shared(Verdict(*said))
            entry.verdict = verdict
            entry.depth = FAR if depth is None else depth
            entry.level = FAR if level is None else level
            entry.parent = parent and self.by_id[parent]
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
