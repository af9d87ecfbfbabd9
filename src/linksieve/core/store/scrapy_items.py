"""The items of a crawl that Scrapy runs: what entered its pipelines, and what left them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from linksieve.core.store.writer import Writer

Result = tuple[str, str | None]  # an item in its plain and its typed form


class ScrapyItemRow(NamedTuple):
    position: int
    request: int | None
    task: int
    url: str | None
    encrypted: bytes | None
    is_lost: bool


class ScrapyItems:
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

    def results_without_source(self) -> Iterator[Result]:
        return self._writer.rows("""
            SELECT item, typed FROM items WHERE scrapy_item IS NULL
            AND task NOT IN (SELECT task FROM scrapy_requests WHERE task AND NOT is_done)
            ORDER BY id
        """)
