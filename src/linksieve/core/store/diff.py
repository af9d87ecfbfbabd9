"""What a diff reads from each of two crawl files."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from linksieve.core.parse.facts import FACTS
from linksieve.core.store.expressions import FAILING_PAGES
from linksieve.core.store.reader import Reader


class PageVersion(NamedTuple):
    """A node as one crawl has it. Where `failing` is set, the rest is of its last good copy."""

    url: str
    id: int  # of its task
    state: str
    detail: str | None
    depth: int | None
    status: int | None
    failing: int | None  # the status that it now fails with, and 0 for no response
    location: str | None
    title: str | None
    description: str | None
    h1: str | None
    canonical_url: str | None
    robots: str | None
    hreflang: str | None
    structured_data: str | None
    extras: int | None
    text_hash: str | None
    content_hash: str | None
    fetched_at: float

    def as_answered(self) -> Self:
        """As a new crawl would have stored it."""
        if self.failing is None:
            return self
        return self._replace(state="failed", status=self.failing or None, location=None)


class Fingerprints(NamedTuple):
    text_blocks: bytes | None
    watched_blocks: bytes | None
    timed_lines: str | None


class FailedRequest(NamedTuple):
    url: str
    status: int | None
    wall: str | None
    is_probe: bool


_VERSIONS = """
    SELECT t.url, t.id, j.state, j.detail, j.depth, status, failing,
    CASE j.state WHEN 'redirect' THEN (
        SELECT url FROM links JOIN tasks ON id = target WHERE source = t.id AND kind = 'redirect'
    ) END, title, description, h1, canonical_url, robots, hreflang, structured_data, extras,
    text_hash, content_hash, fetched_at
    FROM tasks t CROSS JOIN verdicts j ON j.task = t.id
    LEFT JOIN visits v ON v.task = t.id AND v.state = j.state
    WHERE j.node = t.id AND j.state != 'skipped'"""
_FAILED = f"""SELECT url, status FROM urls WHERE state = 'failed'
              UNION ALL SELECT url, status FROM ({FAILING_PAGES})"""


def page_versions(reader: Reader, prefix: str, *, only_pages: bool) -> Iterator[PageVersion]:
    """The nodes whose URLs begin so, in order. Walking the index of tasks needs no sort.

    `only_pages` are those that were fetched, and do not fail now.
    """
    wanted = "AND j.state = 'fetched' AND failing IS NULL" if only_pages else ""
    sql = f"{_VERSIONS} {wanted} AND t.url >= ? AND t.url < ? || char(1114111) ORDER BY t.url"
    return map(PageVersion._make, reader.rows(sql, prefix, prefix))


def page_version(reader: Reader, url: str) -> PageVersion | None:
    row = reader.row(f"{_VERSIONS} AND t.url = ?", url)
    return PageVersion._make(row) if row else None


def fingerprints(reader: Reader, task: int) -> Fingerprints:
    sql = f"SELECT {', '.join(Fingerprints._fields)} FROM visits WHERE task = ?"
    return Fingerprints._make(reader.row(sql, task))


def kept_text(reader: Reader, task: int) -> str | None:
    sql = "SELECT json_extract(user_data, '$.text_content') FROM visits WHERE task = ?"
    text = reader.value(sql, task)
    return text if isinstance(text, str) else None


def facts_of(reader: Reader, task: int) -> dict[str, Any]:
    row = reader.row(f"SELECT {', '.join(FACTS)} FROM visits WHERE task = ?", task)
    return dict(zip(FACTS, row, strict=True))


def references_of(reader: Reader, task: int) -> list[tuple[str, str]]:
    """All that a page names or offers to links: each URL or list of anchors, and its kind."""
    sql = """SELECT url, kind || ' ' || rel FROM links JOIN tasks ON id = target WHERE source = ?
             UNION ALL SELECT url, kind FROM assets WHERE source = ?
             UNION ALL SELECT url, '#' || fragment FROM fragment_links WHERE source = ?
             UNION ALL SELECT names, 'anchors' FROM anchors WHERE task = ?"""
    return list(reader.rows(sql, *[task] * 4))


def first_page(reader: Reader) -> str | None:
    """Where the first start URL that led to a page ended up."""
    sql = "SELECT url FROM urls WHERE state = 'fetched' AND depth = 0 ORDER BY id LIMIT 1"
    return reader.value(sql) or None


def robots_refusal(reader: Reader, url: str) -> str | None:
    sql = "SELECT detail FROM urls WHERE url = ? AND state = 'skipped' AND reason = 'robots'"
    return reader.value(sql, url) or None


def has_answered(reader: Reader, url: str) -> bool:
    """With anything but a failure."""
    sql = """SELECT 1 FROM (SELECT state FROM pages WHERE url = ? AND failing IS NULL
                            UNION ALL SELECT state FROM probes WHERE url = ?)
             WHERE state IN ('fetched', 'redirect', 'not_html')"""
    return bool(reader.value(sql, url, url))


def failed_requests(reader: Reader) -> Iterator[FailedRequest]:
    sql = f"""SELECT url, status, NULL, 0 FROM ({_FAILED})
             UNION ALL SELECT url, status, wall, 1 FROM probes WHERE state = 'failed'"""
    return map(FailedRequest._make, reader.rows(sql))


def referrers_of_failures(reader: Reader) -> Iterator[tuple[str, str]]:
    """A failed URL and one that names it. One scan serves all, since targets have no index."""
    sql = f"""WITH failed AS (
                 SELECT url FROM ({_FAILED})
                 UNION SELECT url FROM probes WHERE state = 'failed'
             )
             SELECT t.url, s.url FROM url_links
             CROSS JOIN tasks t ON t.id = target CROSS JOIN tasks s ON s.id = source
             WHERE target IN (SELECT id FROM tasks WHERE url IN failed)
             UNION ALL SELECT a.url, s.url FROM visited CROSS JOIN assets a ON source = task
             CROSS JOIN tasks s ON s.id = node WHERE +a.url IN failed
             UNION ALL SELECT url, sheet FROM sheet_assets WHERE +url IN failed"""
    return reader.rows(sql)
