"""Writing a crawl file. Rows gather in memory, and become durable together at each commit."""

import copy
import json
import math
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

from linksieve.core.parse.facts import PageFacts
from linksieve.core.parse.records import PageProblem
from linksieve.core.rules.redactor import Redactor
from linksieve.core.rules.verdicts import Verdict
from linksieve.core.store import database, page_versions, past
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import Meta, Notes, OriginFacts, Seed, StoredCopy, StoredLinks
from linksieve.core.store.schema import OF_A_PAGE, OF_A_VISIT, VISIT_COLUMNS
from linksieve.core.system import make_private

_visit_values = attrgetter(*VISIT_COLUMNS)


class _Batch:
    """Rows for one table, sent many to a statement: twice as fast as `executemany`."""

    def __init__(self, table: str, columns: str, **constants: str) -> None:
        self.values: list[Any] = []
        self.width = len(columns.split())
        names = ", ".join([*columns.split(), *constants])
        head = f"INSERT OR REPLACE INTO {table} ({names}) VALUES "
        row = f"({','.join([*'?' * self.width, *constants.values()])})"
        self.statement = cache(lambda rows: head + ",".join([row] * rows))


class Writer(Reader):
    """Always inside a transaction. Anything not committed is lost as a whole, never in part."""

    def __init__(
        self, path: Path, redactor: Redactor | None = None, db: sqlite3.Connection | None = None
    ) -> None:
        """A page's facts come redacted. `redactor` is for all else that a site has a say in."""
        self._redactor = redactor or Redactor()
        is_private = self._redactor.logged_in
        super().__init__(db or database.open_for_writing(path, private=is_private), path)
        link_columns = "source position target anchor_text"
        self._tasks = _Batch("tasks", "id url variant spelling")
        self._visits = _Batch("visits", f"task change {' '.join(VISIT_COLUMNS)}")
        # Binding values is most of the cost, and nearly every link has the same kind and rel.
        self._plain_links = _Batch("links", link_columns, kind="'a'", rel="''")
        self._other_links = _Batch("links", f"{link_columns} kind rel remark")
        self._link_verdicts = _Batch("link_verdicts", "source position target refusal")
        self._items = _Batch("items", "task item")
        standing = "step state reason detail depth level hops priority"
        self._verdicts = _Batch("verdicts", f"task node {standing} parent claim origin place")
        self._batches = [value for value in vars(self).values() if isinstance(value, _Batch)]
        self._meta: dict[str, Any] = {}
        self._logged_run = 0

    @classmethod
    def on_private_copy(cls, reader: Reader) -> Self:
        """Nothing that it writes reaches the file. Within `snapshot`, it copies that state."""
        with database.explained(reader.path):
            return cls(reader.path, db=database.private_copy(reader.db))

    @classmethod
    def on_temporary_file(cls, folder: str, redactor: Redactor) -> Self:
        """An empty one. It has no name, so it goes with the process, however that ends."""
        return cls(Path(folder), redactor, database.open_temporary(folder))

    def close(self) -> None:
        database.close_after_writing(self.db, self.path)

    # History

    def keep_past(self, run: int) -> None:
        """From now on, log what this run replaces. A draft is instead compared at its end."""
        self._logged_run = run
        past.log_writes(self, run)

    def before_replacing(self, task: int, tables: Iterable[str]) -> None:
        if self._logged_run:
            page_versions.add(self, self, self._logged_run, task, tables)

    # Facts

    def add_task(self, task: int, url: str, variant: str, request_url: str | None) -> None:
        self._tasks.values += (task, url, variant, request_url)

    def add_seed(self, seed: Seed) -> None:
        sql = "INSERT INTO seeds (task, sitemap, remark, lastmod, hreflang) VALUES (?, ?, ?, ?, ?)"
        remark = seed.annotation and seed.annotation.dump()
        self.run(sql, seed.task, seed.sitemap, remark, seed.lastmod, seed.hreflang)

    def add_visit(
        self,
        task: int,
        url: str,
        facts: PageFacts,
        targets: Sequence[int],
        replaces: StoredCopy | None = None,
        change: str | None = None,
    ) -> None:
        """`targets` holds the task of each of the page's links."""
        if replaces:
            self.remove_visit(task)
        self._visits.values += (task, change, *_visit_values(facts))
        plain, other, links = self._plain_links.values, self._other_links.values, facts.links
        columns = zip(targets, links.kinds, links.texts, links.rels, links.annotations, strict=True)
        for position, (target, kind, text, rel, annotation) in enumerate(columns):
            if rel or annotation or kind != "a":
                other += (task, position, target, text, kind, rel, annotation and annotation.dump())
            else:
                plain += (task, position, target, text)
        if facts.html is not None:
            self.run("INSERT INTO bodies VALUES (?, ?)", task, facts.html)
        if facts.anchors is not None:
            self.run("INSERT INTO anchors VALUES (?, ?)", task, facts.anchors)
        if facts.assets:
            assets = ((task, *asset) for asset in facts.assets.items())
            self.db.executemany("INSERT INTO assets VALUES (?, ?, ?)", assets)
        if facts.fragment_links:
            named = ((task, *link) for link in facts.fragment_links)
            self.db.executemany("INSERT OR IGNORE INTO fragment_links VALUES (?, ?, ?, ?)", named)
        for item in facts.items:
            self._items.values += (task, item)
        for source, message in facts.problems:
            self.add_problem(url, source, message, task)

    def remove_visit(self, task: int) -> None:
        self.before_replacing(task, OF_A_PAGE)
        for table, column in OF_A_VISIT.items():
            self.run(f"DELETE FROM {table} WHERE {column} = ?", task)

    def confirm_copy(self, task: int, facts: PageFacts, change: str | None) -> None:
        """The server said 304. Its headers replace the stored ones (RFC 9111, section 4.3.4)."""
        sql = """
            UPDATE visits SET outdated = 0, stale = NULL, stale_since = NULL, failing = NULL,
                change = ?, confirmed_at = ?,
                etag = coalesce(?, etag), last_modified = coalesce(?, last_modified),
                headers = coalesce(json_patch(headers, ?), headers, ?)
            WHERE task = ?"""
        validators = facts.etag, facts.last_modified
        self.run(sql, change, time.time(), *validators, facts.headers, facts.headers, task)

    def keep_stale_copy(self, task: int, failure: str, status: int | None) -> None:
        """A `status` says that the page is broken, and is 0 if there was no response."""
        sql = """UPDATE visits SET outdated = 0, stale = ?, stale_since = coalesce(stale_since, ?),
                 failing = coalesce(?, failing) WHERE task = ?"""
        self.run(sql, failure, time.time(), status, task)

    def ask_again(self, task: int) -> None:
        self.flush()
        self.run("UPDATE visits SET ask_again = 1 WHERE task = ?", task)

    def add_problem(self, url: str, source: str, message: str, task: int | None = None) -> None:
        url, message = self._redactor.each((url, message))
        self.run("INSERT INTO problems VALUES (?, ?, ?, ?)", task, url, source, message)

    def replace_problems(self, task: int, url: str, problems: Sequence[PageProblem]) -> None:
        self.run("DELETE FROM problems WHERE task = ?", task)
        for source, message in problems:
            self.add_problem(url, source, message, task)

    def forget_problems(self, source_prefix: str, url: str | None = None) -> None:
        """Those that concern no page."""
        sql = """DELETE FROM problems
                 WHERE task IS NULL AND instr(source, ?) = 1 AND url = coalesce(?, url)"""
        self.run(sql, source_prefix, url and self._redactor.text(url))

    def set_notes(self, task: int, notes: Notes, *, announced: bool) -> None:
        self.run("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?)", task, announced, *notes)

    def set_origin(self, origin: str, facts: OriginFacts) -> None:
        if facts.robots and self._redactor:
            facts = facts._replace(robots=self._redactor.of_values.binary(facts.robots))
        self.run("INSERT OR REPLACE INTO origins VALUES (?, ?, ?, ?, ?, ?)", origin, *facts)

    def set_extension_state(self, extension: str, key: str, value: str) -> None:
        self.run("INSERT OR REPLACE INTO extension_state VALUES (?, ?, ?)", extension, key, value)

    def forget_extension_state(self, extension: str, key: str | None = None) -> None:
        sql = "DELETE FROM extension_state WHERE extension = ?"
        if key is None:
            self.run(sql, extension)
        else:
            self.run(f"{sql} AND key = ?", extension, key)

    # Judgements

    def add_verdict(self, *row: object) -> None:
        self._verdicts.values += row

    def add_link_verdict(self, source: int, position: int, target: int, why: str | None) -> None:
        self._link_verdicts.values += (source, position, target, why)

    def add_to_totals(self, more: Mapping[Verdict, int]) -> None:
        sql = """INSERT INTO totals VALUES (?, ?, ?, ?)
                 ON CONFLICT (state, reason, detail) DO UPDATE SET urls = urls + excluded.urls"""
        rows = [(v.state, v.reason or "", v.detail or "", urls) for v, urls in more.items()]
        self.db.executemany(sql, rows)

    def set_hold(self, origin: str, hold: Verdict) -> None:
        self.run("INSERT OR REPLACE INTO holds VALUES (?, ?, ?)", origin, hold.reason, hold.detail)

    def set_node(self, task: int, node: int) -> None:
        self.run("UPDATE verdicts SET node = ? WHERE task = ?", node, task)

    def clear_verdicts(self) -> None:
        self.flush()
        for table in ("verdicts", "link_verdicts", "totals", "holds"):
            self.run(f"DELETE FROM {table}")

    # Making it durable

    @property
    def backlog(self) -> int:
        """Roughly how many values wait in memory."""
        return len(self._plain_links.values) + len(self._other_links.values)

    def links_of(self, task: int) -> StoredLinks:
        if self.backlog:
            self.flush()
        return super().links_of(task)

    def flush(self) -> None:
        for batch in self._batches:
            values, at = batch.values, 0
            if batch is not self._plain_links:  # which have no NULL
                # SQLite stores NaN as NULL, and sqlite3 looks for an adapter for every None.
                values = [math.nan if value is None else value for value in values]
            # A few fixed sizes, so that each statement is prepared once.
            for rows in (256, 16, 1):
                size = rows * batch.width
                while len(values) - at >= size:
                    self.db.execute(batch.statement(rows), values[at : at + size])
                    at += size
            batch.values.clear()

    def commit(self, meta: Meta) -> None:
        self.flush()
        for key, value in meta.rows().items():
            if key not in self._meta or self._meta[key] != value:
                self.set_meta(key, value)
        self.run("COMMIT")
        self.run("BEGIN IMMEDIATE")

    def set_meta(self, key: str, value: object) -> None:
        self.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, json.dumps(value))
        self._meta[key] = copy.deepcopy(value)

    def checkpoint(self) -> None:
        """Commit, and leave nothing in the WAL unless a reader needs it."""
        with self._between_transactions("COMMIT"):
            self.row("PRAGMA wal_checkpoint(TRUNCATE)")

    def stand_by(self) -> None:
        """Undo what is not committed, and leave the memory to the writer of a draft."""
        with self._between_transactions():
            self.run("PRAGMA cache_size = -2000")
            self._logged_run = 0
            for batch in self._batches:
                batch.values.clear()

    # Copying what has been committed

    def copy_to(self, path: Path) -> None:
        with self._between_transactions():
            database.copy(self.db, path)

    def move_to(self, path: Path) -> None:
        """Go on in a copy."""
        if self._redactor.logged_in:
            make_private(path)
        self.copy_to(path)
        moved = database.open_for_writing(path)
        database.copy_temporary_tables(self.db, moved)
        self.close()
        self.db, self.path = moved, path

    def replace_with(self, other: "Writer") -> None:
        """In one transaction, so a reader sees either file whole."""
        with self._between_transactions(), other._between_transactions():
            other.db.backup(self.db)

    @contextmanager
    def attached(self, path: str | bytes, name: str) -> Iterator[None]:
        """What is written within is committed, unless there is an exception."""
        self.run(f"ATTACH ? AS {name}", path)
        try:
            yield
            self.run("COMMIT")
        finally:
            self.db.rollback()
            self.run(f"DETACH {name}")
            self.run("BEGIN IMMEDIATE")

    @contextmanager
    def _between_transactions(self, ending: str = "ROLLBACK") -> Iterator[None]:
        self.run(ending)
        yield
        self.run("BEGIN IMMEDIATE")

    def run(self, sql: str, *parameters: object) -> None:
        self.db.execute(sql, parameters)
