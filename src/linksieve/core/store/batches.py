"""Moving rows between a crawl file and the private files of its shards.

A batch is a small database, as bytes. A shard begins with a copy of its domains' rows, under the
crawl file's ids, and sends back what changes. Verdicts only ever move one way, so those of several
shards are merged by taking the furthest, and no link has to be judged twice.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice

from linksieve.core import urls
from linksieve.core.rules.verdicts import ELSEWHERE, State, Step, Verdict
from linksieve.core.store import refresh, tasks
from linksieve.core.store.reader import Reader
from linksieve.core.store.schema import OF_A_PAGE, OF_A_VISIT
from linksieve.core.store.writer import Writer

CAN_SERIALIZE = hasattr(sqlite3.Connection, "serialize")  # from SQLite 3.36

_TASKS_AT_ONCE = 1000
_BY_TASK = "extension IN ('extract', 'stream', 'warc')"  # the keys of their states are ids
_LISTED = "(SELECT value FROM json_each(?))"
# What a shard never reads again, and so need not keep.
_ONLY_SENT = {table: task for table, task in OF_A_PAGE.items() if table not in ("visits", "links")}


# From the crawl file to a shard


def split(source: Writer, owns: Callable[[str], bool]) -> Iterator[bytes]:
    """All that a shard needs. The file may be written between the batches."""
    with _new_batch(source) as made:
        _select(source, "extension_state", f"NOT {_BY_TASK}")
        _select(source, "problems", "task IS NULL")
    yield made[0]
    owned = _owned_tasks(source, owns)
    while some := dict(islice(owned, _TASKS_AT_ONCE)):
        ids = json.dumps(list(some))
        with _new_batch(source) as made:
            for table in ("visits", "problems"):
                _select(source, table, f"task IN {_LISTED}", ids)
            keys = "(SELECT CAST(value AS TEXT) FROM json_each(?))"
            _select(source, "extension_state", f"{_BY_TASK} AND key IN {keys}", ids)
            _select(source, "seeds", f"task IN {_LISTED} AND NOT outdated", ids)
            _select(source, "origins", f"origin IN {_LISTED}", json.dumps(list({*some.values()})))
            for table in ("links", "link_verdicts"):
                _select(source, table, f"source IN {_LISTED}", ids)
            targets = "SELECT target FROM batch.links UNION SELECT target FROM batch.link_verdicts"
            _select(source, "tasks", f"id IN (SELECT value FROM json_each(?) UNION {targets})", ids)
            _select(source, "verdicts", "task IN (SELECT id FROM batch.tasks)")
        yield made[0]


def _owned_tasks(reader: Reader, owns: Callable[[str], bool]) -> Iterator[tuple[int, str]]:
    """Each with its origin. The URLs of a large origin of another shard are not read."""
    sql = "SELECT url, variant, id FROM tasks WHERE (url, variant) > (?, ?) ORDER BY 1, 2 LIMIT 64"
    after = ("", "")
    while rows := list(reader.rows(sql, *after)):
        yield from ((task, urls.origin_of(url)) for url, _, task in rows if owns(url))
        last, variant, _ = rows[-1]
        after = (last, variant) if owns(last) else (f"{urls.origin_of(last)}0", "")


def load(shard: Writer, batch: bytes, *, only_tasks: bool = False) -> None:
    with _opened_batch(shard, batch):
        for (table,) in list(shard.rows("SELECT name FROM batch.sqlite_master")):
            if table == "tasks" or not only_tasks:
                _copy(shard, table, conflict="IGNORE")


def finish_loading(shard: Writer, owns: Callable[[str], bool]) -> None:
    shard.run("UPDATE verdicts SET parent = NULL WHERE parent NOT IN (SELECT task FROM verdicts)")
    # Whatever a lost shard's URLs waited for is found out again.
    shard.run("""UPDATE verdicts SET step = 0, reason = NULL, detail = NULL
                 WHERE state = 'queued' AND reason != 'max-depth'""")
    shard.db.create_function("owns", 1, owns)
    sql = """UPDATE verdicts SET step = ?, state = ?, reason = ?, detail = ?, node = task
             WHERE level NOT NULL AND NOT owns((SELECT url FROM tasks WHERE id = task))"""
    shard.run(sql, *ELSEWHERE)
    refresh.index_verdicts(shard)


# From a shard to the crawl file


class Changes:
    """Notes what is written to a shard's file from now on."""

    def __init__(self, shard: Writer) -> None:
        self._shard = shard
        self._last_task = tasks.last_id(shard)
        shard.run("CREATE TEMP TABLE changed (kind, key, PRIMARY KEY (kind, key)) WITHOUT ROWID")
        state = "json_array({0}.extension, {0}.key)"
        noted = [
            ("page", "INSERT ON visits", "NEW.task"),
            ("visit", "UPDATE ON visits", "NEW.task"),
            ("verdict", "INSERT ON verdicts", "NEW.task"),
            ("verdict", "UPDATE ON verdicts", "NEW.task"),
            ("links", "INSERT ON link_verdicts", "NEW.source"),
            ("seed", "INSERT ON seeds", "NEW.id"),
            ("origin", "INSERT ON origins", "NEW.origin"),
            ("problem", "INSERT ON problems WHEN NEW.task IS NULL", "NEW.url"),
            ("problem", "DELETE ON problems WHEN OLD.task IS NULL", "OLD.url"),
            ("state", "INSERT ON extension_state", state.format("NEW")),
            ("state", "DELETE ON extension_state", state.format("OLD")),
        ]
        for number, (kind, event, key) in enumerate(noted):
            shard.run(f"""CREATE TEMP TRIGGER note_{number} AFTER {event}
                          BEGIN INSERT OR IGNORE INTO changed VALUES ('{kind}', {key}); END""")

    def take(self) -> bytes | None:
        """Those since the last call, which must all have been flushed."""
        shard = self._shard
        if not shard.value("SELECT 1 FROM changed"):
            return None
        with _new_batch(shard) as made:
            shard.run("""CREATE TABLE batch.keys AS
                         SELECT * FROM changed WHERE kind IN ('page', 'problem')""")
            _select(shard, "tasks", "id > ?", self._last_task)
            _select(shard, "visits", f"task IN {_changed('page', 'visit')}")
            for table, task in (_ONLY_SENT | {"links": "source"}).items():
                _select(shard, table, f"{task} IN {_changed('page')}")
            _select(shard, "link_verdicts", f"source IN {_changed('links')}")
            _select(shard, "verdicts", f"task IN {_changed('verdict')}")
            _select(shard, "seeds", f"id IN {_changed('seed')}")
            _select(shard, "origins", f"origin IN {_changed('origin')}")
            of_no_page = f"task IS NULL AND url IN {_changed('problem')}"
            _select(shard, "problems", f"task IN {_changed('page')} OR ({of_no_page})")
            shard.run(f"""CREATE TABLE batch.extension_state AS SELECT * FROM (
                SELECT json_extract(key, '$[0]') AS extension, json_extract(key, '$[1]') AS key
                FROM {_changed("state")}) LEFT JOIN main.extension_state USING (extension, key)""")
            for table in (*_ONLY_SENT, "changed"):
                shard.run(f"DELETE FROM {table}")
        self._last_task = tasks.last_id(shard)
        return made[0]


def _changed(*kinds: str) -> str:
    return f"(SELECT key FROM changed WHERE kind IN ({', '.join(map(repr, kinds))}))"


_STANDING = ("node", "step", "state", "reason", "detail", "priority", "origin", "place")
_IS_NEARER = "excluded.level < coalesce(level, excluded.level + 1)"
_IS_FROM_OWNER = f"level NOT NULL AND reason IS NOT '{ELSEWHERE.reason}'"
# A shard's share of max_pages is not the crawl's limit.
_ONLY_WAITS = f"(reason = '{ELSEWHERE.reason}' OR state = 'queued' AND detail GLOB 'max_pages (*')"


class Merger:
    """Merges one shard's batches, in their order. It keeps the ids of the tasks that they add."""

    def __init__(self, writer: Writer, shard: int) -> None:
        self._writer = writer
        self._ids = f"temp.ids_of_shard_{shard}"
        writer.run(f"DROP TABLE IF EXISTS {self._ids}")
        writer.run(f"CREATE TABLE {self._ids} (theirs INTEGER PRIMARY KEY, ours INTEGER)")

    def merge(self, batch: bytes) -> Counter[str]:
        """It commits, and gives the gain in URLs of each state."""
        writer = self._writer
        with _opened_batch(writer, batch):
            writer.run("""INSERT OR IGNORE INTO main.tasks (url, variant, spelling)
                          SELECT url, variant, spelling FROM batch.tasks""")
            writer.run(f"""INSERT INTO {self._ids} SELECT b.id, t.id
                           FROM batch.tasks b CROSS JOIN main.tasks t USING (url, variant)""")
            self._remove_replaced()
            for table, task in (OF_A_VISIT | {"seeds": "task"}).items():
                _copy(writer, table, self._with_our_ids(task, "target") | {"id": "NULL"})
            _copy(writer, "origins")
            self._merge_states()
            gains = Counter[str]()
            for verdict, more in self._merge_verdicts().items():
                gains[verdict.state] += more
        return gains

    def _with_our_ids(self, *columns: str) -> dict[str, str]:
        return {name: self._ours(f"b.{name}") for name in columns}

    def _ours(self, theirs: str) -> str:
        return f"coalesce((SELECT ours FROM {self._ids} WHERE theirs = {theirs}), {theirs})"

    def _remove_replaced(self) -> None:
        writer = self._writer
        pages = f"SELECT {self._ours('key')} FROM batch.keys WHERE kind = 'page'"
        for (task,) in list(writer.rows(f"SELECT task FROM main.visits WHERE task IN ({pages})")):
            writer.remove_visit(task)
        visits = f"SELECT {self._ours('b.task')} FROM batch.visits b"
        writer.run(f"DELETE FROM main.visits WHERE task IN ({visits})")
        if writer.value(changed := "SELECT key FROM batch.keys WHERE kind = 'problem'"):
            writer.run(f"DELETE FROM main.problems WHERE task IS NULL AND url IN ({changed})")

    def _merge_states(self) -> None:
        key = f"iif({_BY_TASK}, CAST({self._ours('CAST(b.key AS INTEGER)')} AS TEXT), b.key)"
        rows = "FROM batch.extension_state b WHERE value"
        self._writer.run(f"""INSERT OR REPLACE INTO main.extension_state
                             SELECT extension, {key}, value {rows} NOT NULL""")
        self._writer.run(f"""DELETE FROM main.extension_state
                             WHERE (extension, key) IN (SELECT extension, {key} {rows} IS NULL)""")

    def _merge_verdicts(self) -> Counter[Verdict]:
        """As `Judge` would. Only its own shard says what became of an admitted task."""
        writer = self._writer
        writer.run(f"UPDATE batch.verdicts AS b SET task = {self._ours('b.task')}")
        before = self._count_verdicts()
        values = self._with_our_ids("node", "parent")
        values |= {name: f"iif({_ONLY_WAITS}, NULL, {name})" for name in ("reason", "detail")}
        values["step"] = f"iif({_ONLY_WAITS}, {Step.NONE}, step)"
        is_later = "(excluded.step, excluded.reason, excluded.detail) > (step, reason, detail)"
        refuses = f"""SET step = excluded.step, reason = excluded.reason, detail = excluded.detail
                      WHERE level IS NULL AND {is_later}"""
        links_to = _admission(f"level IS NULL OR state = 'queued' AND {_IS_NEARER}")
        # It may not have heard yet of a link that brings the task within max_depth.
        owns = _admission("excluded.state != 'queued' OR level IS NULL OR excluded.level <= level")
        for rows, update in (
            ("level IS NULL", refuses),
            (f"reason = '{ELSEWHERE.reason}'", links_to),
            (_IS_FROM_OWNER, owns),
        ):
            on_conflict = f"WHERE {rows} ON CONFLICT (task) DO UPDATE {update}"
            _copy(writer, "verdicts", values, clauses=on_conflict)
        (gains := self._count_verdicts()).subtract(before)
        writer.add_to_totals({verdict: more for verdict, more in gains.items() if more})
        return gains

    def _count_verdicts(self) -> Counter[Verdict]:
        sql = """SELECT j.state, j.reason, j.detail, count(*) FROM batch.verdicts
                 CROSS JOIN main.verdicts j USING (task) WHERE j.node = j.task GROUP BY 1, 2, 3"""
        rows: Iterator[tuple[State, str | None, str | None, int]] = self._writer.rows(sql)
        return Counter({Verdict(0, state, why, detail): n for state, why, detail, n in rows})


def _admission(takes_standing: str) -> str:
    """Distances only fall, and a parent gives way only to a nearer one."""
    is_better = f"""iif(depth IS NULL, excluded.depth NOT NULL OR {_IS_NEARER},
                        excluded.depth < depth)"""
    changes = [f"{name} = iif({takes_standing}, excluded.{name}, {name})" for name in _STANDING]
    changes += (
        f"{name} = coalesce(min({name}, excluded.{name}), {name}, excluded.{name})"
        for name in ("depth", "level", "hops")
    )
    return f"SET {', '.join(changes)}, parent = iif({is_better}, excluded.parent, parent)"


def chained_redirects(reader: Reader) -> list[int]:
    """Those that lead to another redirect, and so may be on a cycle that no one shard has seen."""
    sql = """SELECT j.task FROM verdicts j CROSS JOIN links l ON l.source = j.task
             LEFT JOIN link_verdicts r USING (source, position)
             CROSS JOIN verdicts t ON t.task = coalesce(r.target, l.target)
             WHERE j.state = 'redirect' AND t.state = 'redirect'"""
    return [task for (task,) in reader.rows(sql)]


# Batches


@contextmanager
def _new_batch(writer: Writer) -> Iterator[list[bytes]]:
    """The list has the batch once the block has ended."""
    made: list[bytes] = []
    with writer.attached(":memory:", "batch"):
        yield made
        writer.run("COMMIT")
        made.append(writer.db.serialize(name="batch"))
        writer.run("BEGIN")


@contextmanager
def _opened_batch(writer: Writer, batch: bytes) -> Iterator[None]:
    with writer.attached(":memory:", "batch"):
        writer.db.deserialize(batch, name="batch")
        yield


def _select(writer: Writer, table: str, condition: str, *parameters: object) -> None:
    sql = f"CREATE TABLE batch.{table} AS SELECT * FROM main.{table} WHERE {condition}"
    writer.run(sql, *parameters)


def _copy(
    writer: Writer,
    table: str,
    values: Mapping[str, str] = {},
    *,
    conflict: str = "",
    clauses: str = "",
) -> None:
    """From the batch, as `b`. By name, since a migrated file has its columns in another order."""
    # Unlike REPLACE or ABORT, FAIL needs no journal for the statement.
    conflict = conflict or ("REPLACE" if table in ("link_verdicts", "origins") else "FAIL")
    names = [name for _, name, *_ in writer.rows(f"PRAGMA batch.table_info({table})")]
    chosen = ", ".join(values.get(name, name) for name in names)
    writer.run(f"""INSERT OR {conflict} INTO main.{table} ({", ".join(names)})
                   SELECT {chosen} FROM batch.{table} b {clauses}""")
