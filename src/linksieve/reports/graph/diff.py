"""What changed between two crawls, as a visitor or a search engine would see it."""

import heapq
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, Literal

from linksieve.core import urls
from linksieve.core.parse.clocks import only_clocks_differ
from linksieve.core.store import diff as queries
from linksieve.core.store.diff import PageVersion
from linksieve.extensions.linkcheck.walls import wall_of_status
from linksieve.reports.graph.indexability import indexability
from linksieve.reports.graph.stored import StoredCrawl

_RANDOM_PAGE = re.compile(r"[/:?=]random", re.IGNORECASE)  # meant to lead elsewhere each time


@dataclass(frozen=True)
class Change:
    """`changes` maps each field that differs to its old and new value.

    The fields are status, location (a redirect's target), title, description, h1, canonical,
    indexability and content (a hash of the text).
    `broken` is a URL that fails now and has `referrers` that did not lead to a failure before.
    """

    kind: Literal["added", "removed", "changed", "broken"]
    url: str
    changes: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    referrers: list[str] = field(default_factory=list)


def differences(old: StoredCrawl, new: StoredCrawl) -> Iterator[Change]:
    moves = moved_origins(old, new)
    for source, target in moves.items():
        before = queries.page_versions(old.reader, f"{source}/")
        yield from _compared(before, queries.page_versions(new.reader, f"{target}/"), moves)
    yield from _compared(_pages_outside(old, moves), _pages_outside(new, moves.values()), moves)
    yield from _newly_broken(old, new, moves)


def moved_origins(old: StoredCrawl, new: StoredCrawl) -> dict[str, str]:
    """Where the two crawls began on different origins: the new one for each old one."""
    if not (old.meta.home and new.meta.home):
        return {}
    before, after = _home_origins(old), _home_origins(new)
    old_sites, new_sites = (map(urls.origin_of, crawl.meta.start_urls) for crawl in (old, new))
    if before[0] in new_sites and after[0] in old_sites:
        return {}  # the same sites, perhaps in another order
    moves = {before[0]: after[0]}
    if len({*before, *after}) == 4:  # each began with a redirect to its home
        moves[before[1]] = after[1]
    return {source: target for source, target in moves.items() if source != target}


def _home_origins(crawl: StoredCrawl) -> tuple[str, str]:
    """That of the first page, and that of the start URL, which may have redirected there."""
    start = crawl.meta.start_urls[0]
    return urls.origin_of(queries.first_page(crawl.reader) or start), urls.origin_of(start)


def _pages_outside(crawl: StoredCrawl, origins: Iterable[str]) -> Iterator[PageVersion]:
    prefixes = tuple(f"{origin}/" for origin in origins)
    return (p for p in queries.page_versions(crawl.reader) if not p.url.startswith(prefixes))


def _moved(url: str, moves: dict[str, str]) -> str:
    origin = urls.origin_of(url)
    return moves[origin] + url[len(origin) :] if origin in moves else url


def _compared(
    before: Iterable[PageVersion], after: Iterable[PageVersion], moves: dict[str, str]
) -> Iterator[Change]:
    """Both come in the order of their URLs, so memory stays flat."""
    merged = heapq.merge(
        ((_moved(page.url, moves), "old", page) for page in before),
        ((page.url, "new", page) for page in after),
    )
    for _, versions in itertools.groupby(merged, itemgetter(0)):
        pages = {side: page for _, side, page in versions}
        if "old" not in pages:
            yield Change("added", pages["new"].url)
        elif "new" not in pages:
            yield Change("removed", pages["old"].url)
        elif changes := _changes(pages["old"], pages["new"], moves):
            yield Change("changed", pages["new"].url, changes)


def _changes(old: PageVersion, new: PageVersion, moves: dict[str, str]) -> dict[str, Any]:
    if "queued" in (old.state, new.state):
        return {}

    def is_same_url(a: str | None, b: str | None) -> bool:
        return a == b or bool(a and b and _moved(a, moves) == _moved(b, moves))

    def indexability_of(page: PageVersion) -> str | None:
        is_canonical = is_same_url(page.canonical_url or page.url, page.url)
        return indexability(page.state, None, page.robots, is_canonical=is_canonical)

    values: dict[str, tuple[Any, Any]] = {"status": (old.status, new.status)}
    is_random = old.status == new.status == 302 and _RANDOM_PAGE.search(urls.target_of(new.url))
    if not (is_random or is_same_url(old.location, new.location)):
        values["location"] = old.location, new.location
    if old.state == new.state == "fetched":
        values |= {n: (getattr(old, n), getattr(new, n)) for n in ("title", "description", "h1")}
        if not is_same_url(old.canonical_url, new.canonical_url):
            values["canonical"] = old.canonical_url, new.canonical_url
        values["content"] = _content(old, new)
    values["indexability"] = indexability_of(old), indexability_of(new)
    return {name: (a, b) for name, (a, b) in values.items() if a != b}


def _content(old: PageVersion, new: PageVersion) -> tuple[str | None, str | None]:
    """A hash for each version. They are the same if a reader would see no change."""
    if old.text_hash is None or new.text_hash is None:  # release 1.0 stored none
        return old.content_hash, new.content_hash
    before, after = old.text_hash.split("-"), new.text_hash.split("-")
    times = old.timed_lines, old.fetched_at, new.timed_lines, new.fetched_at
    is_same = before[0] == after[0] or only_clocks_differ(*times)
    if old.has_blocks and new.has_blocks:
        is_same &= before[1:] == after[1:]
    else:  # release 1.1 left out captions, and laid out very large tables in another way
        is_same |= old.content_hash == new.content_hash
    return (None, None) if is_same else (old.text_hash, new.text_hash)


def _newly_broken(old: StoredCrawl, new: StoredCrawl, moves: dict[str, str]) -> Iterator[Change]:
    known = {
        _moved(url, moves): {_moved(referrer, moves) for referrer in referrers}
        for url, referrers in _broken(old).items()
    }
    for url, referrers in sorted(_broken(new).items()):
        before = known.get(_moved(url, moves))
        if before is None or referrers - before:
            yield Change("broken", url, referrers=sorted(referrers - (before or set())))


def _broken(crawl: StoredCrawl) -> dict[str, set[str]]:
    """The referrers of each broken URL."""
    accepted = crawl.settings.accepted_statuses
    broken: dict[str, set[str]] = {
        failed.url: set()
        for failed in queries.failed_requests(crawl.reader)
        if failed.status not in accepted
        and not (failed.is_probe and (failed.wall or wall_of_status(failed.status)))
    }
    for url, referrer in queries.referrers_of_failures(crawl.reader) if broken else ():
        if url in broken:
            broken[url].add(referrer)
    return broken
