"""The sections that best match a query, each with the part of its text that does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import regex

from linksieve.core.errors import InputError
from linksieve.core.store.search_index import COMMON, Passage, SearchIndex
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.search.indexing import current_index
from linksieve.reports.search.words import phrases, words

_LONGEST_QUERY = 1000  # characters
_MOST_RANKING = 12  # phrases: the rarest
_SNIPPET = 240  # characters
_SPARE = 8  # passages are read for each result, since several may be of one section


@dataclass(frozen=True)
class SearchResult:
    url: str
    title: str | None
    headings: list[str] = field(hash=False)  # from the outermost to the section's own
    link: str
    page: int | None  # of a PDF
    snippet: str


def search(
    crawl: StoredCrawl, query: str, limit: int, on_building: Callable[[], None] = lambda: None
) -> list[SearchResult]:
    if len(query) > _LONGEST_QUERY:
        raise InputError(f"a query may have at most {_LONGEST_QUERY:,} characters")
    if limit < 1:
        raise InputError("limit should be 1 or more")
    found: list[SearchResult] = []
    seen: set[object] = set()
    with current_index(crawl, on_building) as index:
        for passage in _matches(index, query, _SPARE * limit):
            url, title, headings, link, page, _, text = passage
            # A copy of a page, or a later passage of the same section, is no further result.
            if seen.isdisjoint(keys := (text, (link, *headings))):
                found.append(SearchResult(url, title, headings, link, page, _snippet(text, query)))
            seen.update(keys)
            if len(found) == limit:
                break
    return found


def _matches(index: SearchIndex, query: str, most: int) -> Iterator[Passage]:
    """Sections with just that heading, then those with all the words, or else with any of them."""
    if not (needed := phrases(query)):
        return
    yield from index.headed(words(query), most)
    counts = {phrase: index.count(phrase) for phrase in needed}
    ranking = _telling(counts)
    if 1 < len(ranking) == len(needed) and "*" not in (in_order := " ".join(needed)):
        ranking.append(in_order)
    found = index.best(needed, ranking, most) if all(counts.values()) else []
    if not found:
        parts = sorted({word for phrase in needed for word in phrase.split()})
        ranking = _telling({part: counts.get(part) or index.count(part) for part in parts})
        found = index.best((), ranking, most) if ranking else []
    yield from found


def _telling(counts: dict[str, int]) -> list[str]:
    """A word that is nearly everywhere is slow to weigh, and says little if there are others."""
    rarest = sorted(filter(counts.get, counts), key=counts.__getitem__)[:_MOST_RANKING]
    return [phrase for phrase in rarest if counts[phrase] < COMMON] or rarest[:2]


def _snippet(text: str, query: str) -> str:
    """The part with most of the query's words, going by their first letters."""
    folded = "".join(letter.casefold()[0] for letter in text)
    starts = {word[: max(4, len(word) - 3)] for word in words(query).split()}
    places = [
        (match.start(), start)
        for start in starts
        for match in regex.finditer(rf"(?<![a-z]){regex.escape(start)}", folded)
    ]

    def letters_from(first: int) -> int:
        near = {word for at, word in places if first <= at < first + _SNIPPET * 2 // 3}
        return sum(map(len, near))

    best = max(sorted(at for at, _ in places), key=letters_from, default=0)
    start = max(0, min(best - _SNIPPET // 4, len(text) - _SNIPPET))
    part = text[start : start + _SNIPPET]
    if start:
        part = "…" + regex.sub(r"^\S{0,20} ", "", part)
    return regex.sub(r" \S{0,20}$", "", part) + "…" if start + _SNIPPET < len(text) else part
