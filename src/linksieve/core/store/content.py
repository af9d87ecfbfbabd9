"""The stored pages and items, as an export of their content needs them."""

from collections.abc import Iterator
from typing import NamedTuple

from linksieve.core.store.reader import Reader


class StoredPage(NamedTuple):
    id: int
    url: str
    title: str | None
    description: str | None
    language: str | None
    content_type: str | None
    robots: str | None
    canonical_url: str | None
    fetched_at: float
    content_hash: str
    has_html: bool

    @property
    def version(self) -> tuple[str, bool]:
        return self.content_hash, self.has_html


_PAGES = f"""SELECT {", ".join(StoredPage._fields[:-1])},
             EXISTS (SELECT 1 FROM bodies WHERE task = id) FROM urls WHERE state = 'fetched'"""


def pages(reader: Reader) -> Iterator[StoredPage]:
    return map(StoredPage._make, reader.rows(_PAGES))


def page(reader: Reader, task: int) -> StoredPage:
    return StoredPage._make(reader.row(f"{_PAGES} AND id = ?", task))


def count_pages(reader: Reader) -> tuple[int, int]:
    """All, and those with their HTML."""
    sql = """SELECT count(*), count(*) FILTER (WHERE EXISTS (SELECT 1 FROM bodies WHERE task = id))
             FROM urls WHERE state = 'fetched'"""
    pages, kept = reader.row(sql)
    return pages, kept


def why_gone(reader: Reader, url: str) -> str | None:
    """None if it is a page."""
    sql = "SELECT state, status, reason FROM urls WHERE url = ?"
    state, status, reason = reader.row(sql, url) or ("not linked", None, None)
    if state == "fetched":
        return None
    return f"status {status}" if status and status >= 300 else reason or state
