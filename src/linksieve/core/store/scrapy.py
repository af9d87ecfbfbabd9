"""The requests and items of a crawl that Scrapy runs."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from linksieve.core.store.writer import Writer

Result = tuple[str, str | None]  # an item in its plain and its typed form

NO_TASK = 0  # for an item with no page, and a request whose URL is not http or https
_OF_AN_EARLIER_CRAWL = 0  # in place of an item's position

_ROWS = """
    SELECT r.id, task, coalesce(url, ''), coalesce(variant, ''), parent, key, fingerprint, request,
           has_secret, is_done
    FROM scrapy_requests r LEFT JOIN tasks t ON t.id = task
"""


def forget_last_crawl(writer: Writer) -> None:
    """All of it but its pages, which stay until the spider has requested them again."""
    for table in ("seeds", "scrapy_requests", "scrapy_items"):
        writer.run(f"DELETE FROM {table}")
    writer.run("DELETE FROM items WHERE NOT task")
    writer.run("DELETE FROM problems WHERE task IS NULL")
    writer.run(f"UPDATE items SET scrapy_item = {_OF_AN_EARLIER_CRAWL}")


def outdate_ways(writer: Writer) -> None:
    """Scrapy gets to an outdated page only through the callbacks of the pages before it.

    A POST or a repeated request is known only by its turn, so those are all made again.
    """
    writer.run("""
        WITH RECURSIVE way(task) AS (
            SELECT task FROM visits JOIN tasks ON id = task WHERE outdated OR variant != ''
            UNION SELECT parent FROM way JOIN verdicts USING (task) WHERE parent NOT NULL
        ) UPDATE visits SET outdated = 1 WHERE task IN way""")


def is_up_to_date(writer: Writer, url: str) -> bool:
    sql = """SELECT 1 FROM tasks JOIN visits ON task = id
             WHERE url = ? AND variant = '' AND NOT outdated AND change IS NULL"""
    return bool(writer.value(sql, url))


class ScrapyRequestRow(NamedTuple):
    id: int
    task: int
    url: str
    variant: str
    parent: int | None
    key: str
    fingerprint: bytes | None
    request: str | None
    has_secret: bool
    is_done: bool = False


class ScrapyRequests:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    def __iter__(self) -> Iterator[ScrapyRequestRow]:
        return map(ScrapyRequestRow._make, self._writer.rows(f"{_ROWS} ORDER BY r.id"))

    def row(self, id: int) -> ScrapyRequestRow:
        return ScrapyRequestRow._make(self._writer.row(f"{_ROWS} WHERE r.id = ?", id))

    def add(self, row: ScrapyRequestRow) -> None:
        sql = "INSERT INTO scrapy_requests VALUES (?, ?, ?, ?, ?, ?, ?, 0)"
        values = row.id, row.task, row.parent, row.key, row.fingerprint, row.request, row.has_secret
        self._writer.db.execute(sql, values)

    def finish(self, id: int, *, keep_request: bool) -> None:
        sql = "UPDATE scrapy_requests SET is_done = 1, request = iif(?, request, NULL) WHERE id = ?"
        self._writer.db.execute(sql, (keep_request, id))

    def reopen_failed(self) -> None:
        """What their errbacks gave stays until they have been made again."""
        failed = "SELECT task FROM visits WHERE state = 'failed' OR stale NOT NULL"
        self._writer.run(f"UPDATE scrapy_requests SET is_done = 0 WHERE task IN ({failed})")

    def still_queued(self) -> list[tuple[str, str]]:
        """The URL and variant of each task that the graph is waiting for."""
        sql = "SELECT url, variant FROM verdicts JOIN tasks ON id = task WHERE state = 'queued'"
        return list(self._writer.rows(sql))


class ScrapyItemRow(NamedTuple):
    position: int
    request: int | None
    task: int
    url: str | None
    encrypted: bytes | None
    is_lost: bool


class ScrapyItems:
    """What entered the pipelines, and what left them."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    def last_position(self) -> int:
        return int(self._writer.value("SELECT max(position) FROM scrapy_items") or 0)

    def put(
        self, position: int, request: int | None, encrypted: bytes | None, *, is_lost: bool
    ) -> None:
        sql = "INSERT OR REPLACE INTO scrapy_items VALUES (?, ?, ?, ?)"
        self._writer.run(sql, position, request, encrypted, is_lost)

    def up_to(self, last: int, *, only_lost: bool = False) -> Iterator[ScrapyItemRow]:
        """But for those of a request that is retried. The table may be written meanwhile."""
        sql = """
            SELECT position, i.request, coalesce(task, 0), url, encrypted, is_lost
            FROM scrapy_items i
            LEFT JOIN scrapy_requests r ON r.id = i.request LEFT JOIN tasks t ON t.id = task
            WHERE position > ? AND position <= ? AND is_lost >= ? AND is_done IS NOT 0
            ORDER BY position LIMIT 100"""
        after = 0
        while rows := list(self._writer.rows(sql, after, last, only_lost)):
            yield from map(ScrapyItemRow._make, rows)
            after = rows[-1][0]

    def forget_request(self, request: int) -> None:
        self._writer.run("DELETE FROM scrapy_items WHERE request = ?", request)

    def forget_all(self) -> None:
        """When no run is left that could replay them."""
        self._writer.run("DELETE FROM scrapy_items")

    def add_results(self, position: int | None, task: int, results: Iterable[Result]) -> None:
        sql = "INSERT INTO items (scrapy_item, task, item, typed) VALUES (?, ?, ?, ?)"
        self._writer.db.executemany(sql, ((position, task, *each) for each in results))

    def results(self, position: int) -> Iterator[Result]:
        sql = "SELECT item, typed FROM items WHERE scrapy_item = ? ORDER BY id"
        return self._writer.rows(sql, position)

    def forget_results(self, position: int) -> None:
        self._writer.run("DELETE FROM items WHERE scrapy_item = ?", position)

    def results_of_kept_pages(self) -> Iterator[Result]:
        """Of the pages whose copy an update has kept."""
        sql = "SELECT item, typed FROM items JOIN visited USING (task) WHERE scrapy_item = ?"
        return self._writer.rows(f"{sql} ORDER BY id", _OF_AN_EARLIER_CRAWL)

    def results_without_source(self) -> Iterator[Result]:
        return self._writer.rows("""
            SELECT item, typed FROM items WHERE scrapy_item IS NULL
            AND task NOT IN (SELECT task FROM scrapy_requests WHERE task AND NOT is_done)
            ORDER BY id
        """)
