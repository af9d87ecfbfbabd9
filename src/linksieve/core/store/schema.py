"""The format of a crawl file, and bringing an older file up to it.

Formats only add: tables, columns with a default, indexes and views. So the difference between a
file and `schema.sql` is its migration, and a reader makes up that difference in temporary views.
"""

import sqlite3
from contextlib import closing
from dataclasses import fields
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, get_args

from linksieve.core.parse.facts import FACTS, PageFacts
from linksieve.core.store import old_formats

FORMAT_VERSION = 3

_FIELDS = list(takewhile(lambda field: field.name != "links", fields(PageFacts)))
_SQL_TYPES: dict[object, str] = {int: "INTEGER", bool: "INTEGER", float: "REAL", bytes: "BLOB"}
VISIT_COLUMNS = [field.name for field in _FIELDS]
# The tables that hold a response, each with its column for the task.
OF_A_PAGE = {
    **dict.fromkeys(("visits", "bodies", "anchors", "items"), "task"),
    **dict.fromkeys(("links", "assets", "fragment_links"), "source"),
}
OF_A_VISIT = OF_A_PAGE | {"link_verdicts": "source", "problems": "task"}


class _Definition(NamedTuple):
    kind: str
    name: str
    sql: str


class _Column(NamedTuple):
    name: str
    type: str
    default: str


@cache
def script() -> str:
    columns = (
        f"{field.name} {_SQL_TYPES.get((get_args(field.type) or [field.type])[0], 'TEXT')}"
        for field in _FIELDS
    )
    facts = ", ".join(f"v.{name}" for name in FACTS)
    template = Path(__file__).with_name("schema.sql").read_text()
    return template.format(visit_columns=",\n    ".join(columns), facts=facts)


def migrate(db: sqlite3.Connection) -> None:
    """Add what the file lacks, within the caller's transaction."""
    present = {each.name: each for each in _definitions(db)}
    for wanted, columns in _current().items():
        if wanted.name not in present:
            db.execute(wanted.sql)
        elif wanted.kind == "table":
            for name, kind, default in _lacking(db, wanted.name, columns):
                db.execute(f"ALTER TABLE {wanted.name} ADD COLUMN {name} {kind} DEFAULT {default}")
        elif present[wanted.name] != wanted:
            db.execute(f"DROP {wanted.kind} {wanted.name}")
            db.execute(wanted.sql)
    if "runs" not in present:
        old_formats.add_runs(db)
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def present_as_current(db: sqlite3.Connection) -> None:
    """Let a reader see the current format. Temporary names hide those of the file."""
    present = {each.name: each for each in _definitions(db)}
    if _current().keys() <= set(present.values()):
        return
    for wanted, columns in _current().items():
        if wanted.kind == "index":
            continue
        if wanted.kind == "view" or (wanted.name not in present and wanted.name not in _ORIGINAL):
            db.execute(wanted.sql.replace("CREATE", "CREATE TEMP", 1))
        elif lacking := _lacking(db, wanted.name, columns):
            shown = (f"{c.default} AS {c.name}" if c in lacking else c.name for c in columns)
            select = f"SELECT {', '.join(shown)} FROM main.{wanted.name}"
            db.execute(f"CREATE TEMP VIEW {wanted.name} AS {select}")
    if "runs" not in present:
        old_formats.add_runs(db)


# A file that lacks one of these is damaged, and is not to pass for an empty crawl.
_ORIGINAL = ("meta", "tasks", "seeds", "visits", "links", "verdicts")


@cache
def _current() -> dict[_Definition, list[_Column]]:
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(script())
        return {each: _columns(db, each.name) for each in _definitions(db)}


def _definitions(db: sqlite3.Connection) -> list[_Definition]:
    rows = db.execute("SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL")
    return list(map(_Definition._make, rows))


def _columns(db: sqlite3.Connection, table: str) -> list[_Column]:
    rows = db.execute(f"PRAGMA main.table_info({table})")
    return [_Column(name, kind, default or "NULL") for _, name, kind, _, default, _ in rows]


def _lacking(db: sqlite3.Connection, table: str, wanted: list[_Column]) -> list[_Column]:
    names = {column.name for column in _columns(db, table)}
    return [column for column in wanted if column.name not in names]
