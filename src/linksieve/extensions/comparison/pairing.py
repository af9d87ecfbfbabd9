"""Finding each page of one crawl in another."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial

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

    def pairs(self, *, only_pages: bool = False) -> Iterator[Pair]:
        """In the order of their URLs, but for the signed URLs that only one crawl has."""
        signed: dict[str, tuple[list[PageVersion], list[PageVersion]]] = {}
        for old, new in self._by_url(partial(queries.page_versions, only_pages=only_pages)):
            page = None if old and new else old or new
            if page and (key := self.key(page.url)) != self.moved(page.url):
                signed.setdefault(key, ([], []))[page is new].append(page)
            else:
                yield old, new
        for before, after in signed.values():
            yield from itertools.zip_longest(before, after)

    def _by_url(self, read: Callable[[Reader, str], Iterator[PageVersion]]) -> Iterator[Pair]:
        for source, target in self.moves.items():
            yield from self._merged(read(self._old, f"{source}/"), read(self._new, f"{target}/"))
        before = _outside(self.moves, read(self._old, ""))
        yield from self._merged(before, _outside(self.moves.values(), read(self._new, "")))

    def _merged(
        self, before: Iterator[PageVersion], after: Iterator[PageVersion]
    ) -> Iterator[Pair]:
        """Both come in the order of their URLs, so memory stays flat."""
        new = next(after, None)
        for old in before:
            url = self.moved(old.url)
            while new and new.url < url:
                yield None, new
                new = next(after, None)
            if new and new.url == url:
                yield old, new
                new = next(after, None)
            else:
                yield old, None
        if new:
            yield from ((None, page) for page in itertools.chain([new], after))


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


def _outside(origins: Iterable[str], pages: Iterator[PageVersion]) -> Iterator[PageVersion]:
    prefixes = tuple(f"{origin}/" for origin in origins)
    return (page for page in pages if not page.url.startswith(prefixes)) if prefixes else pages
