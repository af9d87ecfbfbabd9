"""What changed between two crawls."""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, Literal

from linksieve.graph.stored import StoredCrawl
from linksieve.store.diff import failed_urls, page_versions, pages_that_load

_FIELDS = ("status", "title", "content", "location")


@dataclass(frozen=True)
class Change:
    """`changes` maps status, title, content or location to its old and new value.

    `broken` is a URL that fails now and has `referrers` that did not lead to a failure before.
    """

    kind: Literal["added", "removed", "changed", "broken"]
    url: str
    changes: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    referrers: list[str] = field(default_factory=list)


def differences(old: StoredCrawl, new: StoredCrawl) -> Iterator[Change]:
    merged = heapq.merge(
        ((page.url, "old", page) for page in page_versions(old.reader)),
        ((page.url, "new", page) for page in page_versions(new.reader)),
    )
    for url, versions in itertools.groupby(merged, itemgetter(0)):
        pages = {side: page for _, side, page in versions}
        if len(pages) == 1:
            yield Change("added" if "new" in pages else "removed", url)
        elif all(page.state != "queued" for page in pages.values()):
            values = {n: (getattr(pages["old"], n), getattr(pages["new"], n)) for n in _FIELDS}
            if changes := {name: (a, b) for name, (a, b) in values.items() if a != b}:
                yield Change("changed", url, changes)
    yield from _newly_broken(old, new)


def _newly_broken(old: StoredCrawl, new: StoredCrawl) -> Iterator[Change]:
    known = failed_urls(old.reader)
    for url in sorted(failed_urls(new.reader)):
        referrers = _referrers(new, url)
        if url in known:
            referrers -= _referrers(old, url)
        if referrers or url not in known:
            yield Change("broken", url, referrers=sorted(referrers))


def _referrers(crawl: StoredCrawl, url: str) -> set[str]:
    return pages_that_load(crawl.reader, url) | {link[0] for link in crawl.links_to(url)}
