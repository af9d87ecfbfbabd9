"""The runs of a crawl file, and what each one changed."""

import json
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from linksieve.core.store import tasks, totals
from linksieve.core.store.reader import Reader

HELD_BACK = "held-back"
WHOLE_SITE = 0  # in place of a task, for an edit of the template
UPDATES = ("update", "due")  # kinds of run


class Run(NamedTuple):
    """One run of a crawl. The counts are of what it changed since the run before."""

    number: int
    kind: str  # crawl, resume, rules, update or due
    started_at: float | None  # None for a run of release 1.0 or 1.1
    ended_at: float | None  # None while it runs, or if it was killed
    outcome: str | None  # why it stopped, or held-back
    detail: str | None
    is_published: bool
    base: int | None  # the last published run before it, or before the update that it continues
    requests: int | None
    pages: int | None
    new: int
    changed: int
    gone: int
    failing: int


class PageEvent(NamedTuple):
    """What one run did to a URL. `changes` has the old and new value of each field."""

    run: int
    change: str  # new, changed, gone or failing
    changes: dict[str, list[Any]]
    lines: list[str]


_COUNTED = ("new", "changed", "gone", "failing")
_COLUMNS = ", ".join(Run._fields[: -len(_COUNTED)])


def kept(reader: Reader) -> list[Run]:
    """The oldest first."""
    return _runs(reader, "ORDER BY number")


def last(reader: Reader, *, published: bool = False) -> Run | None:
    clauses = "WHERE is_published >= ? ORDER BY number DESC LIMIT 1"
    return next(iter(_runs(reader, clauses, published)), None)


def last_update(reader: Reader, *, published: bool = False) -> Run | None:
    clauses = f"WHERE is_published >= ? AND kind IN {UPDATES} ORDER BY number DESC LIMIT 1"
    return next(iter(_runs(reader, clauses, published)), None)


def _runs(reader: Reader, clauses: str, *parameters: object) -> list[Run]:
    def with_counts(row: tuple[Any, ...]) -> Run:
        sql = "SELECT change, count(*) FROM changes WHERE run = ? GROUP BY 1"
        counts = dict(reader.rows(sql, row[0]))
        run = Run._make([*row, *(counts.get(change, 0) for change in _COUNTED)])
        new = run.pages or 0 if run.kind == "crawl" else run.new  # whose pages have no rows
        return run._replace(is_published=bool(run.is_published), new=new)

    sql = f"SELECT {_COLUMNS} FROM runs {clauses}"
    return list(map(with_counts, reader.rows(sql, *parameters)))


def begin(writer: Reader, number: int, kind: str, base: int | None) -> None:
    sql = """INSERT INTO runs (number, kind, started_at, is_published, base, last_task)
             VALUES (?, ?, ?, 0, ?, ?)"""
    writer.row(sql, number, kind, time.time(), base, tasks.last_id(writer))


def set_published(writer: Reader, number: int, is_published: bool) -> None:
    writer.row("UPDATE runs SET is_published = ? WHERE number = ?", is_published, number)


def end(writer: Reader, number: int, outcome: str, detail: str | None, requests: int) -> None:
    sql = "UPDATE runs SET ended_at = ?, outcome = ?, detail = ?, requests = ? WHERE number = ?"
    writer.row(sql, time.time(), outcome, detail, requests, number)


def count_pages(writer: Reader, number: int) -> None:
    pages = totals.states(writer)["fetched"]
    writer.row("UPDATE runs SET pages = ? WHERE number = ?", pages, number)


def copy(source: Reader, target: Reader) -> None:
    for row in source.rows("SELECT * FROM runs"):
        target.row(f"INSERT OR REPLACE INTO runs VALUES ({','.join('?' * len(row))})", *row)


def add_change(
    writer: Reader, run: int, task: int, change: str, details: Mapping[str, object]
) -> None:
    sql = "INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?)"
    writer.row(sql, run, task, change, json.dumps({k: v for k, v in details.items() if v}))


def mark_unchanged(writer: Reader, base: int) -> None:
    """A response that differed only in noise or in the template has not changed."""
    sql = """UPDATE visits SET change = 'unchanged'
             WHERE change = 'changed' AND task NOT IN (SELECT task FROM changes WHERE run > ?)"""
    writer.row(sql, base)


def changes_since(reader: Reader, base: int) -> dict[str, int]:
    """The number of URLs with each kind of change, and that were unchanged or not due."""
    sql = """SELECT change, count(DISTINCT task) FROM changes WHERE run > ? GROUP BY 1
             UNION ALL SELECT coalesce(change, 'not due'), count(*)
             FROM visits CROSS JOIN visited USING (task) WHERE node = task AND (
                 change = 'unchanged'
                 OR (change IS NULL AND NOT outdated AND stale IS NULL AND state != 'skipped')
             ) GROUP BY 1"""
    return dict(reader.rows(sql, base))


def events_of(reader: Reader, url: str) -> Iterator[PageEvent]:
    """The oldest first. The pages of a first crawl have none."""
    sql = """SELECT number, change, details FROM runs CROSS JOIN tasks t ON t.url = ?
             CROSS JOIN changes ON run = number AND task = t.id ORDER BY number"""
    for run, change, text in reader.rows(sql, url):
        details = json.loads(text or "{}")
        yield PageEvent(run, change, details.get("changes", {}), details.get("lines", []))
