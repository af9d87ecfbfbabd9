"""What a diff reads from each of two crawl files."""

from collections.abc import Iterator
from typing import NamedTuple

from linksieve.core.store.reader import Reader


class PageVersion(NamedTuple):
    url: str
    state: str
    status: int | None
    location: str | None
    title: str | None
    description: str | None
    h1: str | None
    canonical_url: str | None
    robots: str | None
    text_hash: str | None
    content_hash: str | None
    has_blocks: bool
    timed_lines: str | None
    fetched_at: float


class FailedRequest(NamedTuple):
    url: str
    status: int | None
    wall: str | None
    is_probe: bool


def page_versions(reader: Reader, prefix: str = "") -> Iterator[PageVersion]:
    """The nodes whose URLs begin so, in order. Walking the index of tasks needs no sort."""
    sql = """SELECT t.url, j.state, status, CASE j.state WHEN 'redirect' THEN (
                 SELECT url FROM links JOIN tasks ON id = target
                 WHERE source = t.id AND kind = 'redirect'
             ) END, title, description, h1, canonical_url, robots, text_hash, content_hash,
             text_blocks NOT NULL, timed_lines, fetched_at
             FROM tasks t CROSS JOIN verdicts j ON j.task = t.id
             LEFT JOIN visits v ON v.task = t.id AND v.state = j.state
             WHERE t.url >= ? AND t.url < ? || char(1114111)
             AND j.node = t.id AND j.state != 'skipped' ORDER BY t.url"""
    return map(PageVersion._make, reader.rows(sql, prefix, prefix))


def first_page(reader: Reader) -> str | None:
    """Where the first start URL that led to a page ended up."""
    sql = "SELECT url FROM urls WHERE state = 'fetched' AND depth = 0 ORDER BY id LIMIT 1"
    return reader.value(sql) or None


def failed_requests(reader: Reader) -> Iterator[FailedRequest]:
    sql = """SELECT url, status, NULL, 0 FROM urls WHERE state = 'failed'
             UNION ALL SELECT url, status, wall, 1 FROM probes WHERE state = 'failed'"""
    return map(FailedRequest._make, reader.rows(sql))


def referrers_of_failures(reader: Reader) -> Iterator[tuple[str, str]]:
    """A failed URL and one that names it. One scan serves all, since targets have no index."""
    sql = """WITH failed AS (
                 SELECT url FROM urls WHERE state = 'failed'
                 UNION SELECT url FROM probes WHERE state = 'failed'
             )
             SELECT t.url, s.url FROM url_links
             CROSS JOIN tasks t ON t.id = target CROSS JOIN tasks s ON s.id = source
             WHERE target IN (SELECT id FROM tasks WHERE url IN failed)
             UNION ALL SELECT a.url, s.url FROM visited CROSS JOIN assets a ON source = task
             CROSS JOIN tasks s ON s.id = node WHERE +a.url IN failed
             UNION ALL SELECT url, sheet FROM sheet_assets WHERE +url IN failed"""
    return reader.rows(sql)
