"""The earlier versions of a page. They are compressed together, so each costs what differs."""

import io
import json
import sys
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from linksieve.core.store.reader import Reader
from linksieve.core.store.schema import OF_A_PAGE

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_Row = dict[str, Any]


class _Version(NamedTuple):
    """A line of `past_pages.versions`."""

    run: int  # that replaced it
    tables: bytes  # JSON: the page's rows in each table that the run changed


def add(writer: Reader, source: Reader, run: int, task: int, tables: Iterable[str]) -> None:
    """Keep the rows that `source` has for the task in these tables, as `run` found them."""
    rows = {table: list(_rows_of(source, table, task)) for table in tables}
    version = _Version(run, json.dumps(rows, default=lambda blob: [blob.hex()]).encode())
    _write(writer, task, chain(_read(writer, task), [version]))


def restore(writer: Reader, run: int) -> None:
    """Put each page back as it was after this run."""
    for task in replaced_after(writer, run):
        restored: set[str] = set()
        for version in _read(writer, task):
            for table, rows in json.loads(version.tables).items() if version.run > run else ():
                if table not in restored:
                    restored.add(table)
                    _set_rows(writer, table, task, rows)


def replaced_after(reader: Reader, run: int) -> set[int]:
    return {task for (task,) in reader.rows("SELECT task FROM past_pages WHERE last_run > ?", run)}


def forget_until(writer: Reader, run: int) -> int:
    """Those that this run or an earlier one replaced. Returns the last such run, or 0."""
    last = 0
    for (task,) in list(writer.rows("SELECT task FROM past_pages WHERE first_run <= ?", run)):
        last = max(last, *(each.run for each in _read(writer, task) if each.run <= run))
        _write(writer, task, (each for each in _read(writer, task) if each.run > run))
    return last


def _read(reader: Reader, task: int) -> Iterator[_Version]:
    if packed := reader.value("SELECT versions FROM past_pages WHERE task = ?", task):
        with zstd.open(io.BytesIO(packed)) as lines:
            for run, _, tables in (line.rstrip().partition(b" ") for line in lines):
                yield _Version(int(run), tables)


def _write(writer: Reader, task: int, versions: Iterable[_Version]) -> None:
    packed, runs = io.BytesIO(), []
    with zstd.open(packed, "w") as lines:
        for version in versions:
            lines.write(b"%d %s\n" % version)
            runs.append(version.run)
    writer.row("DELETE FROM past_pages WHERE task = ?", task)
    if runs:
        sql = "INSERT INTO past_pages VALUES (?, ?, ?, ?)"
        writer.row(sql, task, runs[0], runs[-1], packed.getvalue())


def _rows_of(reader: Reader, table: str, task: int) -> Iterator[_Row]:
    cursor = reader.db.execute(f"SELECT * FROM main.{table} WHERE {OF_A_PAGE[table]} = ?", [task])
    names = [name for name, *_ in cursor.description]
    for values in cursor:
        row = {name: value for name, value in zip(names, values, strict=True) if value is not None}
        row.pop("id", None)  # an item's, which another may have by then
        yield row | {"html": zlib.decompress(row["html"]).decode()} if "html" in row else row


def _set_rows(writer: Reader, table: str, task: int, rows: Iterable[_Row]) -> None:
    writer.row(f"DELETE FROM {table} WHERE {OF_A_PAGE[table]} = ?", task)
    for row in rows:
        if "html" in row:
            row["html"] = zlib.compress(row["html"].encode(), 1)
        values = [bytes.fromhex(each[0]) if type(each) is list else each for each in row.values()]
        names = ", ".join(name for name in row if name.isidentifier())
        writer.row(f"INSERT INTO {table} ({names}) VALUES ({','.join('?' * len(row))})", *values)
