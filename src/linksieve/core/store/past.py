"""What each run replaced, so that the file can be read as it was after an earlier run."""

import sys
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from linksieve.core.store import old_formats, page_versions
from linksieve.core.store.reader import Reader
from linksieve.core.store.schema import OF_A_PAGE, VISIT_COLUMNS


class _Logged(NamedTuple):
    """A table of `past_rows`."""

    name: str
    key: str
    rest: str = ""
    # Rows of the tasks that a run found are not logged, since their ids tell them apart.
    task: str = "0"

    @property
    def columns(self) -> str:
        return f"{self.key}, {self.rest}" if self.rest else self.key


_VERDICTS = _Logged(
    "verdicts",
    "task",
    "state, node, step, reason, detail, depth, level, hops, priority, parent, claim",
    task="task",
)
_LINK_VERDICTS = _Logged("link_verdicts", "source, position", "target, refusal", task="source")
_LOGGED = (
    _VERDICTS,
    _LINK_VERDICTS,
    _Logged("meta", "key", "value"),
    _Logged("seeds", "task, sitemap", "remark, hreflang", task="task"),
    _Logged("problems", "task, url, source, message"),
    _Logged("probes", "url", "state, status, location, detail, size, wall"),
    _Logged("sheet_assets", "sheet, url", "kind"),
)
_OF_EVERY_ANSWER = ("elapsed", "fetched_at", "etag", "last_modified", "headers")
_LASTING_FACTS = ", ".join(name for name in VISIT_COLUMNS if name not in _OF_EVERY_ANSWER)
_SCHEMAS = ("published", "main")
_UNCHANGED_SINCE = "extension = 'history' AND key = 'unchanged since'"


# A run that writes to the crawl file itself


def log_writes(writer: Reader, run: int) -> None:
    """From now on, each row is logged before this connection first changes it."""
    writer.row("PRAGMA recursive_triggers = ON")  # so that REPLACE counts as a DELETE
    last_task = _last_task_before(writer, run)
    for table in _LOGGED:
        for event, row in (("DELETE", "OLD"), ("UPDATE", "OLD"), ("INSERT", "NEW")):
            key = _json(table.key, row)
            earlier = "NULL" if row == "NEW" else _json(table.columns, row)
            task = table.task if table.task == "0" else f"{row}.{table.task}"
            writer.row(f"""
                CREATE TEMP TRIGGER log_{table.name}_{event} AFTER {event} ON main.{table.name}
                WHEN {task} <= {last_task} AND NOT EXISTS (SELECT 1 FROM past_rows p
                    WHERE p.run = {run} AND p.source = '{table.name}' AND p.key = {key})
                BEGIN INSERT INTO past_rows VALUES ({run}, '{table.name}', {key}, {earlier}); END
            """)


def end_log(writer: Reader, run: int) -> None:
    """Drop the verdicts that were only written again."""
    for table in (_VERDICTS, _LINK_VERDICTS):
        key = _elements("past_rows.key", table.key)
        now = f"SELECT {_json(table.columns)} FROM {table.name} WHERE ({table.key}) = ({key})"
        sql = f"DELETE FROM past_rows WHERE run = ? AND source = ? AND row IS ({now})"
        writer.row(sql, run, table.name)


def note_new_and_gone(writer: Reader, run: int) -> None:
    """From the logged verdicts, add to `changes` each page that came or went and is not there."""
    sql = """
        INSERT OR IGNORE INTO changes (run, task, change)
        SELECT ?, task, iif(was_page, 'gone', 'new') FROM (
            SELECT json_extract(key, '$[0]') AS task, json_extract(row, '$[1]') IS 'fetched'
                   AND json_extract(row, '$[2]') = json_extract(key, '$[0]') AS was_page
            FROM past_rows WHERE run = ? AND source = 'verdicts'
            UNION ALL SELECT task, 0 FROM visits WHERE task > ?
        ) LEFT JOIN verdicts USING (task) WHERE was_page != (state IS 'fetched' AND node = task)"""
    writer.row(sql, run, run, _last_task_before(writer, run))


# A run that writes to a draft, to which the crawl file is attached as `published`


def log_differences(
    draft: Reader, published: Reader, run: int, is_only_noise: Callable[[str], bool]
) -> None:
    """A response that differs only in noise is not logged: the new one stands for both."""
    last_task = _last_task_before(draft, run)
    for table in _LOGGED:
        insert = f"INSERT OR IGNORE INTO past_rows SELECT ?, ?, {_json(table.key)}"
        old, new = (f"SELECT {table.columns} FROM {db}.{table.name}" for db in _SCHEMAS)
        added = f"{new} WHERE {table.task} <= {last_task} EXCEPT {old}"
        draft.row(f"{insert}, {_json(table.columns)} FROM ({old} EXCEPT {new})", run, table.name)
        draft.row(f"{insert}, NULL FROM ({added})", run, table.name)
    for (task, url), rows in groupby(draft.rows(_differing_pages()), itemgetter(0, 1)):
        tables = {table for *_, table in rows}
        if "visits" in tables and is_only_noise(url):
            tables.remove("visits")
        tables |= {"bodies"} if "visits" in tables else set()
        if tables:
            page_versions.add(draft, published, run, task, sorted(tables))


def _differing_pages() -> str:
    """Each stored task, its URL, and each table in which its rows are not what they were."""
    compared = {
        table: f"SELECT {task} AS page, * FROM {{}}.{table}" for table, task in OF_A_PAGE.items()
    }
    del compared["bodies"]  # they differ where the visits do
    compared["visits"] = f"SELECT task AS page, {_LASTING_FACTS}, failing FROM {{}}.visits"
    compared["items"] = "SELECT task AS page, json_group_array(item) FROM {}.items GROUP BY task"
    differences = " UNION ".join(
        f"SELECT page, '{table}' AS name FROM ({rows.format(one)} EXCEPT {rows.format(other)})"
        for table, rows in compared.items()
        for one, other in (_SCHEMAS, _SCHEMAS[::-1])
    )
    return f"""SELECT page, url, name FROM ({differences}) LEFT JOIN main.tasks ON id = page
               WHERE NOT page OR page IN (SELECT task FROM published.visits) ORDER BY page"""


# Reading and forgetting


def undo_after(copy: Reader, run: int) -> None:
    """Make a private copy of the file what it was after this run, which must be kept."""
    last_task = _last_task_before(copy, run + 1)
    for table in _LOGGED:
        logged = f"FROM past_rows WHERE run > {run} AND source = '{table.name}'"
        copy.row(f"DELETE FROM {table.name} WHERE {_json(table.key)} IN (SELECT key {logged})")
        copy.row(f"""INSERT INTO {table.name} ({table.columns})
                     SELECT {_elements("row", table.columns)}
                     FROM (SELECT row, min(run) {logged} GROUP BY key)
                     WHERE row NOT NULL""")
        copy.row(f"DELETE FROM {table.name} WHERE {table.task} > {last_task}")
    page_versions.restore(copy, run)
    if run == 1:
        old_formats.undo_update(copy.db)
    for sql in ("DELETE FROM totals", "DELETE FROM holds", "UPDATE visits SET change = NULL"):
        copy.row(sql)
    copy.row("DELETE FROM runs WHERE number > ?", run)
    copy.row("DELETE FROM changes WHERE run > ?", run)


def unchanged_since(reader: Reader) -> int:
    """The first run after which the pages and items were as after the oldest one that is kept."""
    known = reader.value(f"SELECT value FROM extension_state WHERE {_UNCHANGED_SINCE}")
    return int(known or reader.value("SELECT min(number) FROM runs WHERE is_published") or 0)


def keep_last(writer: Reader, runs: int) -> None:
    """Forget all but so many published runs."""
    sql = "SELECT number FROM runs WHERE is_published ORDER BY number DESC LIMIT 2 OFFSET ?"
    numbers = [number for (number,) in writer.rows(sql, runs - 1)]
    if len(numbers) < 2:
        return
    oldest, since = numbers[0], unchanged_since(writer)
    since = max(since, writer.value("SELECT max(run) FROM changes WHERE run <= ?", oldest) or 0)
    since = max(since, page_versions.forget_until(writer, oldest))
    sql = "INSERT OR REPLACE INTO extension_state VALUES ('history', 'unchanged since', ?)"
    writer.row(sql, since)
    writer.row("DELETE FROM past_rows WHERE run <= ?", oldest)
    writer.row("DELETE FROM changes WHERE run < ?", oldest)
    writer.row("DELETE FROM runs WHERE number < ?", oldest)
    writer.row("DELETE FROM previous_pages")


def _last_task_before(reader: Reader, run: int) -> int:
    sql = "SELECT min(last_task) FROM runs WHERE number >= ?"
    known: int | None = reader.value(sql, run)
    return sys.maxsize if known is None else known


def _json(columns: str, row: str = "") -> str:
    names = (f"{row}.{name}" if row else name for name in columns.split(", "))
    return f"json_array({', '.join(names)})"


def _elements(array: str, columns: str) -> str:
    return ", ".join(f"json_extract({array}, '$[{at}]')" for at in range(len(columns.split(","))))
