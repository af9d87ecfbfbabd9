"""Reading a crawl file."""

import itertools
import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

from linksieve.errors import CrawlFileError
from linksieve.store import database
from linksieve.store.records import Meta, Notes, OriginFacts

_URLS_AT_ONCE = 5000


class Reader:
    def __init__(self, db: sqlite3.Connection, path: Path) -> None:
        self.db = db
        self.path = path

    @classmethod
    def open(cls, path: Path, occasion: database.Occasion = "reading") -> Self:
        return cls(database.open_for_reading(path, occasion), path)

    def close(self) -> None:
        self.db.close()

    def rows(self, sql: str, *parameters: object) -> Iterator[Any]:
        """Stream a query's rows."""
        with database.explained(self.path):
            cursor = self.db.execute(sql, parameters)
            while batch := cursor.fetchmany(1000):
                yield from batch

    def row(self, sql: str, *parameters: object) -> Any:
        """The first row, or None."""
        with database.explained(self.path):
            return self.db.execute(sql, parameters).fetchone()

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        row = self.row(sql, *parameters)
        return row[0] if row else None

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Let many queries see one state of a file that is being written."""
        self.row("SAVEPOINT snapshot")
        try:
            with database.explained(self.path):
                yield
        finally:
            self.row("RELEASE snapshot")

    def meta(self) -> Meta:
        known = {field.name for field in fields(Meta)}
        rows = self.rows("SELECT key, value FROM meta")
        try:
            return Meta(**{key: json.loads(value) for key, value in rows if key in known})
        except ValueError as error:
            raise CrawlFileError(f"{self.path} is damaged: its settings: {error}") from None

    def origins(self) -> dict[str, OriginFacts]:
        return {row[0]: OriginFacts(*row[1:]) for row in self.rows("SELECT * FROM origins")}

    def task_urls(self) -> Iterator[str]:
        """In the order of their ids. Many to a row is four times as fast, and no URL has a tab."""
        sql = """SELECT group_concat(url, char(9))
                 FROM (SELECT url FROM tasks WHERE id > ? ORDER BY id LIMIT ?)"""
        for after in itertools.count(0, _URLS_AT_ONCE):
            if not (joined := self.value(sql, after, _URLS_AT_ONCE)):
                return
            yield from joined.split("\t")

    def links_of(self, task: int) -> list[tuple[int, str, str, str | None]]:
        """Target, kind, rel and remark of each link, in the page's order."""
        sql = "SELECT target, kind, rel, remark FROM links WHERE source = ? ORDER BY position"
        return self.db.execute(sql, (task,)).fetchall()

    def html_of(self, task: int) -> str | None:
        packed = self.value("SELECT html FROM bodies WHERE task = ?", task)
        return zlib.decompress(packed).decode() if packed else None

    def notes_of(self, task: int) -> Notes:
        return Notes(*self.row("SELECT user_data, metadata FROM notes WHERE task = ?", task) or ())

    def was_greeted(self, task: int) -> bool:
        """Whether plugins have been shown this node."""
        return bool(self.value("SELECT greeted FROM notes WHERE task = ?", task))

    def validators_of(self, task: int) -> tuple[str | None, str | None]:
        """The ETag and Last-Modified of an outdated page."""
        sql = "SELECT etag, last_modified FROM visits WHERE task = ? AND state = 'fetched'"
        return self.row(sql, task) or (None, None)
