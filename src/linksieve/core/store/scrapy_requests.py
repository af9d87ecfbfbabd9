"""The requests of a crawl that Scrapy runs."""

from collections.abc import Iterator
from typing import NamedTuple

from linksieve.core.store.writer import Writer

NO_TASK = 0  # for an item with no page, and a request whose URL is not http or https

_ROWS = """
    SELECT r.id, task, coalesce(url, ''), coalesce(variant, ''), parent, key, fingerprint, request,
           has_secret, is_done
    FROM scrapy_requests r LEFT JOIN tasks t ON t.id = task
"""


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
        self._writer.db.execute(
            "INSERT INTO scrapy_requests VALUES (?, ?, ?, ?, ?, ?, ?, 0)",
            (row.id, row.task, row.parent, row.key, row.fingerprint, row.request, row.has_secret),
        )

    def finish(self, id: int, *, keep_request: bool) -> None:
        sql = "UPDATE scrapy_requests SET is_done = 1, request = iif(?, request, NULL) WHERE id = ?"
        self._writer.db.execute(sql, (keep_request, id))

    def reopen_failed(self) -> None:
        """What their errbacks gave stays until they have been made again."""
        failed = "SELECT task FROM visits WHERE state = 'failed'"
        self._writer.run(f"UPDATE scrapy_requests SET is_done = 0 WHERE task IN ({failed})")

    def still_queued(self) -> list[tuple[str, str]]:
        """The URL and variant of each task that the graph is waiting for."""
        sql = "SELECT url, variant FROM verdicts JOIN tasks ON id = task WHERE state = 'queued'"
        return list(self._writer.rows(sql))
