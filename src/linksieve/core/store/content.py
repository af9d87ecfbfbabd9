"""The stored pages as an export of their content needs them: now, and before the last update."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

from linksieve.core.store.reader import Reader


class StoredPage(NamedTuple):
    id: int
    url: str
    title: str | None
    description: str | None
    language: str | None
    robots: str | None
    canonical_url: str | None
    fetched_at: float
    content_hash: str


class GonePage(NamedTuple):
    url: str
    state: str | None  # None if nothing leads to it any more
    status: int | None
    reason: str | None


_COLUMNS = ", ".join(StoredPage._fields)


def pages(reader: Reader, *, previous: bool) -> Iterator[StoredPage]:
    source = "previous_pages" if previous else "urls WHERE state = 'fetched'"
    return map(StoredPage._make, reader.rows(f"SELECT {_COLUMNS} FROM {source}"))


def html_of(reader: Reader, page: StoredPage, *, previous: bool) -> str | None:
    if not previous:
        return reader.html_of(page.id)
    sql = """SELECT coalesce(p.html, b.html) FROM previous_pages p
             LEFT JOIN visits v ON v.task = p.id AND v.content_hash = p.content_hash
             LEFT JOIN bodies b ON b.task = v.task WHERE p.id = ?"""
    packed = reader.value(sql, page.id)
    return zlib.decompress(packed).decode() if packed else None


def count_pages_with_html(reader: Reader) -> int:
    sql = "SELECT count(*) FROM urls JOIN bodies ON task = id WHERE state = 'fetched'"
    return int(reader.value(sql))


def untouched(reader: Reader) -> set[int]:
    """The pages that the last update found just as they were."""
    sql = """SELECT id FROM previous_pages p JOIN urls u USING (id)
             WHERE state = 'fetched' AND p.html IS NULL AND p.content_hash = u.content_hash"""
    return {page for (page,) in reader.rows(sql)}


def gone(reader: Reader) -> Iterator[GonePage]:
    sql = """SELECT p.url, state, status, reason FROM previous_pages p LEFT JOIN urls USING (id)
             WHERE state IS NOT 'fetched'"""
    return map(GonePage._make, reader.rows(sql))


def remember_pages(writer: Reader) -> None:
    """An update begins. A page's HTML is copied only once it is about to be replaced."""
    writer.row("DELETE FROM previous_pages")
    sql = f"INSERT INTO previous_pages SELECT {_COLUMNS}, NULL FROM urls WHERE state = 'fetched'"
    writer.row(sql)


def remember_html(writer: Reader, page: int, replacement: bytes | None) -> None:
    sql = """UPDATE previous_pages SET html = (SELECT html FROM bodies WHERE task = ?
             AND html IS NOT ?) WHERE id = ? AND html IS NULL"""
    writer.row(sql, page, replacement, page)
