"""When each page was last requested, what its sitemap said then, and when it is next due."""

import json
from collections.abc import Collection, Iterator
from typing import NamedTuple

from linksieve.core.store.expressions import ORIGIN
from linksieve.core.store.reader import Reader

DAY = 86400.0
# As in Nutch's adaptive schedule, an interval grows after no change and shrinks after one.
_FIRST_INTERVAL, _GROWTH, _SHRINKAGE = DAY, 1.4, 0.5

_LISTED = "(SELECT task, max(lastmod) AS listed FROM seeds WHERE lastmod NOT NULL GROUP BY task)"
_CHECKED_AT = "coalesce(confirmed_at, fetched_at, 0)"
_IS_BELIEVED = "(lastmod NOT NULL AND doubted_until < checked_at)"
# Each page is due a little early: so pages that were fetched together spread out, and none misses
# a nightly run by minutes.
_DUE_AT = f"""checked_at + (0.95 - task * 37 % 100 * 0.0015)
              * iif({_IS_BELIEVED}, :max_age, min(interval, :max_age))"""
# A page may be edited twice within the time that one lastmod stands for. A bare date may be that
# of any time zone.
_MAY_HAVE_MOVED = """(listed IS NOT lastmod OR coalesce(
    checked_at - strftime('%s', listed) BETWEEN -14 * 3600 AND
    CASE WHEN length(listed) <= 10 THEN 36 * 3600 WHEN listed LIKE '%T__:__:%' THEN 1 ELSE 60 END,
    0))"""
_UNREQUESTED = f"""
    FROM schedule JOIN visited USING (task) JOIN visits v USING (task) JOIN tasks ON id = task
    LEFT JOIN {_LISTED} USING (task) WHERE change IS NULL AND NOT outdated AND stale IS NULL
    AND state != 'skipped'"""


class NextVisit(NamedTuple):
    due_at: float
    follows_sitemap: bool  # so it is due sooner if its lastmod moves


def add_pages(writer: Reader) -> None:
    """Those that no update has seen, before the sitemaps are read again."""
    writer.row(f"""
        INSERT OR IGNORE INTO schedule (task, checked_at, interval, lastmod)
        SELECT task, {_CHECKED_AT}, {_FIRST_INTERVAL}, listed
        FROM visits LEFT JOIN {_LISTED} USING (task)""")


def note_answers(writer: Reader, run: int) -> None:
    """Adapt the interval of each page that has answered since its row was written."""
    writer.row(f"""
        INSERT OR REPLACE INTO schedule (task, checked_at, interval, lastmod, doubted_until)
        SELECT task, {_CHECKED_AT}, iif(
            task IN (SELECT task FROM changes WHERE run = {run}),
            min(interval, {_CHECKED_AT} - checked_at) * {_SHRINKAGE},
            max(interval, ({_CHECKED_AT} - checked_at) * {_GROWTH})
        ), listed, doubted_until
        FROM schedule JOIN visits USING (task) LEFT JOIN {_LISTED} USING (task)
        WHERE {_CHECKED_AT} > checked_at""")
    add_pages(writer)


def outdate_due(writer: Reader, now: float, max_age: float) -> None:
    """Also the start pages, and those that gave no answer the last time."""
    sql = f"""UPDATE visits SET outdated = 1 WHERE stale NOT NULL
              OR task IN (SELECT task FROM verdicts WHERE depth = 0)
              OR task IN (SELECT task FROM schedule WHERE {_DUE_AT} <= :now)"""
    writer.db.execute(sql, {"now": now, "max_age": max_age})


def next_visit(reader: Reader, task: int, max_age: float) -> NextVisit | None:
    sql = f"SELECT {_DUE_AT}, {_IS_BELIEVED} FROM schedule WHERE task = :task"
    row = reader.db.execute(sql, {"task": task, "max_age": max_age}).fetchone()
    return NextVisit(row[0], bool(row[1])) if row else None


# Of the pages that the update under way has not requested


def with_moved_lastmod(reader: Reader) -> list[int]:
    return [task for (task,) in reader.rows(f"SELECT task {_UNREQUESTED} AND {_MAY_HAVE_MOVED}")]


def longest_unchecked(reader: Reader) -> Iterator[tuple[str, int, int]]:
    """Each origin, how many such pages it has, and one of them. Ties are not in order of id."""
    sql = f"""SELECT {ORIGIN} AS origin, count(*) OVER (PARTITION BY {ORIGIN}), task
              {_UNREQUESTED} AND state = 'fetched'
              ORDER BY origin, CAST(checked_at / 3600 AS INTEGER), task * 2654435761 % 4294967296"""
    return reader.rows(sql)


def of_origin(reader: Reader, origin: str) -> list[int]:
    sql = f"SELECT task {_UNREQUESTED} AND url >= ? AND url < ?"
    return [task for (task,) in reader.rows(sql, f"{origin}/", f"{origin}0")]


# Sitemaps that are wrong


def unannounced(reader: Reader, changed: Collection[int]) -> Iterator[tuple[str, bool]]:
    """For each of these pages whose lastmod did not move: its origin, and if that was believed.

    A start page is left out, since it is requested every time.
    """
    sql = f"""SELECT {ORIGIN}, {_IS_BELIEVED} FROM schedule JOIN {_LISTED} USING (task)
              JOIN tasks ON id = task JOIN verdicts USING (task)
              WHERE task IN (SELECT value FROM json_each(?))
              AND depth IS NOT 0 AND NOT {_MAY_HAVE_MOVED}"""
    return reader.rows(sql, json.dumps(list(changed)))


def doubt(writer: Reader, origin: str, until: float) -> None:
    sql = """UPDATE schedule SET doubted_until = ?
             WHERE task IN (SELECT id FROM tasks WHERE url >= ? AND url < ?)"""
    writer.row(sql, until, f"{origin}/", f"{origin}0")
