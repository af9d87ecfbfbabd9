"""What changed between two crawls."""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from linksieve.graph.stored import StoredCrawl

_FIELDS = ("status", "title", "content", "location")
# In URL order, by walking the index of tasks, so two crawls are compared in flat memory.
_PAGES = """
    SELECT t.url, u.state, u.status, u.title, u.content_hash, CASE u.state WHEN 'redirect' THEN (
        SELECT url FROM links JOIN tasks ON id = target WHERE source = t.id AND kind = 'redirect'
    ) END
    FROM tasks t CROSS JOIN urls u ON u.id = t.id WHERE u.state != 'skipped' ORDER BY t.url
"""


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
    sides = [
        zip(crawl.reader.rows(_PAGES), itertools.repeat(side))
        for side, crawl in enumerate((old, new))
    ]
    merged = heapq.merge(*sides, key=lambda pair: pair[0][0])
    for url, pairs in itertools.groupby(merged, key=lambda pair: pair[0][0]):
        rows = {side: row for row, side in pairs}
        before, after = rows.get(0), rows.get(1)
        if before is None:
            yield Change("added", url)
        elif after is None:
            yield Change("removed", url)
        elif "queued" not in (before[1], after[1]) and before[2:] != after[2:]:
            compared = zip(_FIELDS, before[2:], after[2:], strict=True)
            yield Change("changed", url, {name: (a, b) for name, a, b in compared if a != b})
    yield from _newly_broken(old, new)


def _newly_broken(old: StoredCrawl, new: StoredCrawl) -> Iterator[Change]:
    known = _broken(old)
    for url in sorted(_broken(new)):
        referrers = _referrers(new, url)
        if url in known:
            referrers -= _referrers(old, url)
        if referrers or url not in known:
            yield Change("broken", url, referrers=sorted(referrers))


def _broken(crawl: StoredCrawl) -> set[str]:
    sql = """SELECT url FROM urls WHERE state = 'failed'
             UNION SELECT url FROM probes WHERE state = 'failed'"""
    return {url for (url,) in crawl.reader.rows(sql)}


def _referrers(crawl: StoredCrawl, url: str) -> set[str]:
    sql = """SELECT t.url FROM assets a JOIN visited v ON v.task = source
             JOIN tasks t ON id = source WHERE a.url = ?"""
    embedding = {page for (page,) in crawl.reader.rows(sql, url)}
    return embedding | {link[0] for link in crawl.links_to(url)}
