"""Finding each page of one crawl in another."""

import heapq
import itertools
from collections.abc import Iterable, Iterator
from operator import itemgetter

from linksieve.core import urls
from linksieve.core.rules.signatures import without_signatures
from linksieve.core.store import diff as queries
from linksieve.core.store.diff import PageVersion
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import Meta

Pair = tuple[PageVersion | None, PageVersion | None]


class Pairing:
    """`moves` has the new origin for each old one, where the crawls began on different origins."""

    def __init__(self, old: Reader, new: Reader, *, pairs_origins: bool) -> None:
        self._old, self._new = old, new
        self.moves = _moved_origins(old, new) if pairs_origins else {}

    def moved(self, url: str) -> str:
        """The URL as the new crawl would have it."""
        if not (self.moves and url.startswith(("http://", "https://"))):
            return url
        origin = urls.origin_of(url)
        return self.moves[origin] + url[len(origin) :] if origin in self.moves else url

    def earlier(self, url: str) -> str:
        """The URL as the old crawl would have it."""
        origin = urls.origin_of(url)
        source = next((old for old, new in self.moves.items() if new == origin), origin)
        return source + url[len(origin) :]

    def key(self, url: str) -> str:
        """Two URLs with the same key stand for the same thing."""
        return without_signatures(self.moved(url))

    def is_same_url(self, a: str | None, b: str | None) -> bool:
        return a == b or bool(a and b and self.key(a) == self.key(b))

    def pairs(self) -> Iterator[Pair]:
        """In the order of their URLs, but for the signed URLs that only one crawl has."""
        signed: dict[str, tuple[list[PageVersion], list[PageVersion]]] = {}
        for old, new in self._by_url():
            page = None if old and new else old or new
            if page and (key := self.key(page.url)) != self.moved(page.url):
                signed.setdefault(key, ([], []))[page is new].append(page)
            else:
                yield old, new
        for before, after in signed.values():
            yield from itertools.zip_longest(before, after)

    def _by_url(self) -> Iterator[Pair]:
        for source, target in self.moves.items():
            before = queries.page_versions(self._old, f"{source}/")
            yield from self._merged(before, queries.page_versions(self._new, f"{target}/"))
        before = _pages_outside(self._old, self.moves)
        yield from self._merged(before, _pages_outside(self._new, self.moves.values()))

    def _merged(
        self, before: Iterable[PageVersion], after: Iterable[PageVersion]
    ) -> Iterator[Pair]:
        """Both come in the order of their URLs, so memory stays flat."""
        merged = heapq.merge(
            ((self.moved(page.url), "old", page) for page in before),
            ((page.url, "new", page) for page in after),
        )
        for _, versions in itertools.groupby(merged, itemgetter(0)):
            pages = {side: page for _, side, page in versions}
            yield pages.get("old"), pages.get("new")


def _moved_origins(old: Reader, new: Reader) -> dict[str, str]:
    old_meta, new_meta = old.meta(), new.meta()
    if not (old_meta.home and new_meta.home):
        return {}
    before, after = _home_origins(old, old_meta), _home_origins(new, new_meta)
    old_sites, new_sites = (set(map(urls.origin_of, m.start_urls)) for m in (old_meta, new_meta))
    if before[0] in new_sites and after[0] in old_sites:
        return {}  # the same sites, perhaps in another order
    if before[1] != after[1] and (before[1] in new_sites or after[1] in old_sites):
        return {}  # a list of sites that has grown or shrunk
    moves = {before[0]: after[0]}
    if len({*before, *after}) == 4:  # each began with a redirect to its home
        moves[before[1]] = after[1]
    return {source: target for source, target in moves.items() if source != target}


def _home_origins(reader: Reader, meta: Meta) -> tuple[str, str]:
    """That of the first page, and that of the start URL, which may have redirected there."""
    start = meta.start_urls[0]
    return urls.origin_of(queries.first_page(reader) or start), urls.origin_of(start)


def _pages_outside(reader: Reader, origins: Iterable[str]) -> Iterator[PageVersion]:
    prefixes = tuple(f"{origin}/" for origin in origins)
    return (page for page in queries.page_versions(reader) if not page.url.startswith(prefixes))
