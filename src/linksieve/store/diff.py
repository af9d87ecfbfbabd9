"""What a diff reads from each of two crawl files."""

from collections.abc import Iterator
from typing import NamedTuple

from linksieve.store.reader import Reader


class PageVersion(NamedTuple):
    url: str
    state: str
    status: int | None
    title: str | None
    content: str | None
    location: str | None


def page_versions(reader: Reader) -> Iterator[PageVersion]:
    """In URL order, by walking the index of tasks, so two crawls are compared in flat memory."""
    sql = """SELECT t.url, u.state, u.status, u.title, u.content_hash, iif(u.state = 'redirect', (
        SELECT url FROM links JOIN tasks ON id = target WHERE source = t.id AND kind = 'redirect'
    ), NULL) FROM tasks t CROSS JOIN urls u USING (id) WHERE u.state != 'skipped' ORDER BY t.url"""
    return map(PageVersion._make, reader.rows(sql))


def failed_urls(reader: Reader) -> set[str]:
    sql = """SELECT url FROM urls WHERE state = 'failed'
             UNION SELECT url FROM probes WHERE state = 'failed'"""
    return {url for (url,) in reader.rows(sql)}


def pages_that_load(reader: Reader, asset: str) -> set[str]:
    sql = """SELECT t.url FROM assets a JOIN visited v ON v.task = source
             JOIN tasks t ON id = source WHERE a.url = ?"""
    return {url for (url,) in reader.rows(sql, asset)}
