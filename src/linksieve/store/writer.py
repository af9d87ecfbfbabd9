"""Writing a crawl file. Rows gather in memory, and become durable together at each commit."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from functools import cache
from itertools import takewhile
from operator import attrgetter
from pathlib import Path
from typing import Any

from linksieve.store import database
from linksieve.store.reader import Reader
from linksieve.store.records import Meta, Notes, OriginFacts, PageFacts

_VISIT_COLUMNS = [f.name for f in takewhile(lambda f: f.name != "links", fields(PageFacts))]
_visit_values = attrgetter(*_VISIT_COLUMNS)
_OF_A_VISIT = {
    **dict.fromkeys(("links", "link_verdicts", "assets", "fragment_links"), "source"),
    **dict.fromkeys(("bodies", "anchors", "items", "problems"), "task"),
}


class _Batch:
    """Rows for one table, sent many to a statement: twice as fast as `executemany`."""

    def __init__(self, table: str, columns: str, **constants: str) -> None:
        self.values: list[Any] = []
        self.width = len(columns.split())
        names = ", ".join([*columns.split(), *constants])
        self._head = f"INSERT OR REPLACE INTO {table} ({names}) VALUES "
        self._row = f"({','.join([*'?' * self.width, *constants.values()])})"
        self.statement = cache(self._statement)

    def _statement(self, rows: int) -> str:
        return self._head + ",".join([self._row] * rows)


class Writer(Reader):
    """Always inside a transaction. Anything not committed is lost as a whole, never in part."""

    def __init__(self, path: Path) -> None:
        super().__init__(database.open_for_writing(path), path)
        link_columns = "source position target anchor_text"
        self._tasks = _Batch("tasks", "id url variant spelling")
        self._visits = _Batch("visits", f"task change {' '.join(_VISIT_COLUMNS)}")
        # Binding values is most of the cost, and nearly every link has the same kind and rel.
        self._plain_links = _Batch("links", link_columns, kind="'a'", rel="''")
        self._other_links = _Batch("links", f"{link_columns} kind rel remark")
        self._link_verdicts = _Batch("link_verdicts", "source position target refusal")
        self._items = _Batch("items", "task item")
        self._verdicts = _Batch(
            "verdicts", "task node step state reason detail depth level hops priority parent claim"
        )
        self._batches = [value for value in vars(self).values() if isinstance(value, _Batch)]
        self._meta: dict[str, Any] = {}
        self._may_replace = self._updating = False

    def close(self) -> None:
        database.close_after_writing(self.db)

    # Facts

    def add_task(self, task: int, url: str, variant: str, spelling: str | None) -> None:
        self._tasks.values += (task, url, variant, spelling)

    def add_seed(self, task: int, sitemap: str | None, remark: str | None) -> None:
        self._run("INSERT INTO seeds VALUES (NULL, ?, ?, ?)", task, sitemap, remark)

    def add_visit(self, task: int, url: str, facts: PageFacts, targets: Sequence[int]) -> None:
        """`targets` holds the task of each of the page's links."""
        change = self._replace_visit(task, facts) if self._may_replace else None
        self._visits.values += (task, change, *_visit_values(facts))
        plain, other = self._plain_links.values, self._other_links.values
        for position, (_, kind, text, rel, remark) in enumerate(facts.links):
            if rel or remark or kind != "a":
                other += (task, position, targets[position], text, kind, rel, remark)
            else:
                plain += (task, position, targets[position], text)
        if facts.html is not None:
            self._run("INSERT INTO bodies VALUES (?, ?)", task, facts.html)
        if facts.anchors is not None:
            self._run("INSERT INTO anchors VALUES (?, ?)", task, facts.anchors)
        if facts.assets:
            assets = ((task, *asset) for asset in facts.assets.items())
            self.db.executemany("INSERT INTO assets VALUES (?, ?, ?)", assets)
        if facts.fragment_links:
            links = ((task, *link, text) for link, text in facts.fragment_links.items())
            self.db.executemany("INSERT INTO fragment_links VALUES (?, ?, ?, ?)", links)
        for item in facts.items:
            self._items.values += (task, item)
        for source, message in facts.problems:
            self.add_problem(url, source, message, task)

    def keep_visit(self, task: int) -> None:
        """The server says that an outdated page has not changed."""
        self._run("UPDATE visits SET outdated = 0, change = 'unchanged' WHERE task = ?", task)

    def add_problem(self, url: str, source: str, message: str, task: int | None = None) -> None:
        self._run("INSERT INTO problems VALUES (?, ?, ?, ?)", task, url, source, message)

    def set_notes(self, task: int, notes: Notes, *, greeted: bool) -> None:
        self._run("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?)", task, greeted, *notes)

    def set_origin(self, origin: str, facts: OriginFacts) -> None:
        self._run("INSERT OR REPLACE INTO origins VALUES (?, ?, ?, ?, ?, ?)", origin, *facts)

    def add_probe(self, url: str, facts: PageFacts, location: str | None) -> None:
        sql = "INSERT OR REPLACE INTO probes VALUES (?, ?, ?, ?, ?)"
        self._run(sql, url, facts.state, facts.status, location, facts.detail)

    # Judgements

    def add_verdict(self, *row: object) -> None:
        self._verdicts.values += row

    def add_link_verdict(self, source: int, position: int, target: int, why: str | None) -> None:
        self._link_verdicts.values += (source, position, target, why)

    def clear_judgements(self) -> None:
        self._run("DELETE FROM verdicts")
        self._run("DELETE FROM link_verdicts")

    # Between runs

    def begin_run(self, *, updating: bool) -> None:
        """Forget what held only for the last run: its limits, and the hosts that it gave up on."""
        self._run(
            "UPDATE verdicts SET step = 0, reason = NULL, detail = NULL"
            " WHERE state = 'queued' AND reason IS NOT NULL"
        )
        self._run("DELETE FROM origins WHERE reason != 'address'")
        self._run("DELETE FROM problems WHERE task IS NULL AND source LIKE 'plugin%'")
        self.forget_probes("skipped")
        self._updating = updating
        self._may_replace = updating or bool(self.value("SELECT 1 FROM visits WHERE outdated"))

    def outdate_all(self) -> None:
        self._run("UPDATE visits SET outdated = 1, change = NULL")
        self._run("DELETE FROM origins")
        self._run("DELETE FROM probes")
        self._run("DELETE FROM notes")

    def outdate(self, tasks: Iterable[int]) -> None:
        """Have these tasks requested again, in full."""
        sql = "UPDATE visits SET outdated = 1, etag = NULL, last_modified = NULL WHERE task = ?"
        self.db.executemany(sql, [(task,) for task in tasks])

    def forget_refusals(self) -> None:
        """Drop what robots.txt and the address guard said, to ask them again."""
        refused = "SELECT task FROM visits WHERE reason IN ('robots', 'address')"
        self.outdate(task for (task,) in self.rows(refused))
        self._run("DELETE FROM origins WHERE reason IS NOT NULL")

    def forget_probes(self, state: str) -> None:
        self._run("DELETE FROM probes WHERE state = ?", state)

    def forget_sitemaps(self) -> None:
        self._run("DELETE FROM seeds WHERE sitemap IS NOT NULL")
        self._run("DELETE FROM problems WHERE source = 'sitemap'")

    def forget_start_urls(self) -> None:
        self._run("DELETE FROM seeds WHERE sitemap IS NULL")

    # Making it durable

    @property
    def backlog(self) -> int:
        """Roughly how many values wait in memory."""
        return len(self._plain_links.values) + len(self._other_links.values)

    def links_of(self, task: int) -> list[tuple[int, str, str, str | None]]:
        if self.backlog:
            self.flush()
        return super().links_of(task)

    def flush(self) -> None:
        for batch in self._batches:
            values, at = batch.values, 0
            # A few fixed sizes, so that each statement is prepared once.
            for rows in (256, 16, 1):
                size = rows * batch.width
                while len(values) - at >= size:
                    self.db.execute(batch.statement(rows), values[at : at + size])
                    at += size
            values.clear()

    def commit(self, meta: Meta) -> None:
        self.flush()
        for key, value in vars(meta).items():
            if key not in self._meta or self._meta[key] != value:
                self._run("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, json.dumps(value))
        if self._meta != vars(meta):
            self._meta = asdict(meta)
        self._run("COMMIT")
        self._run("BEGIN IMMEDIATE")

    def _replace_visit(self, task: int, facts: PageFacts) -> str | None:
        """Clear the way for a new visit, and say how it differs from the old one."""
        old = self.row("SELECT state, status, content_hash FROM visits WHERE task = ?", task)
        if old is not None:
            for table, column in _OF_A_VISIT.items():
                self._run(f"DELETE FROM {table} WHERE {column} = ?", task)
        if not self._updating:
            return None
        if old is None:
            return "new"
        if old == (facts.state, facts.status, facts.content_hash):
            return "unchanged"
        return "gone" if facts.state == "failed" and old[0] != "failed" else "changed"

    def _run(self, sql: str, *parameters: object) -> None:
        self.db.execute(sql, parameters)
