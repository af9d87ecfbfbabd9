"""Reading a crawl file."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from linksieve.core.errors import CrawlFileError
from linksieve.core.rules.verdicts import LinkAnnotation
from linksieve.core.store import database
from linksieve.core.store.records import Meta, Notes, OriginFacts, Seed, StoredCopy, StoredLinks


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

    def version(self) -> int | None:
        """It changes whenever another connection commits. None once this one is closed."""
        try:
            return int(self.value("PRAGMA data_version"))
        except sqlite3.ProgrammingError:
            return None

    def meta(self) -> Meta:
        rows = self.rows("SELECT key, value FROM meta")
        try:
            return Meta.from_rows({key: json.loads(value) for key, value in rows})
        except ValueError as error:
            raise CrawlFileError(f"{self.path} is damaged: its settings: {error}") from None

    def origin(self, origin: str) -> OriginFacts | None:
        sql = f"SELECT {', '.join(OriginFacts._fields)} FROM origins WHERE origin = ?"
        return OriginFacts._make(row) if (row := self.row(sql, origin)) else None

    def extension_state(self, extension: str) -> dict[str, str]:
        sql = "SELECT key, value FROM extension_state WHERE extension = ?"
        return dict(self.rows(sql, extension))

    def extension_value(self, extension: str, key: str) -> str | None:
        sql = "SELECT value FROM extension_state WHERE extension = ? AND key = ?"
        value: str | None = self.value(sql, extension, key)
        return value

    def seeds(self, *, outdated: bool) -> Iterator[Seed]:
        rows = self.rows("SELECT task, sitemap, remark FROM seeds WHERE outdated = ?", outdated)
        return (Seed(task, sitemap, _loaded(text)) for task, sitemap, text in rows)

    def start_urls(self) -> Iterator[str]:
        sql = """SELECT url FROM seeds s CROSS JOIN tasks t ON t.id = s.task
                 WHERE sitemap IS NULL ORDER BY s.id"""
        return (url for (url,) in self.rows(sql))

    def links_of(self, task: int) -> StoredLinks:
        sql = "SELECT target, kind, rel, remark FROM links WHERE source = ? ORDER BY position"
        if not (rows := self.db.execute(sql, (task,)).fetchall()):
            return StoredLinks()
        targets, kinds, rels, texts = zip(*rows, strict=True)
        return StoredLinks(targets, kinds, rels, list(map(_loaded, texts)) if any(texts) else texts)

    def html_of(self, task: int) -> str | None:
        packed = self.value("SELECT html FROM bodies WHERE task = ?", task)
        return zlib.decompress(packed).decode() if packed else None

    def notes_of(self, task: int) -> Notes:
        return Notes(*self.row("SELECT user_data, metadata FROM notes WHERE task = ?", task) or ())

    def was_announced(self, task: int) -> bool:
        """Whether user code has been told of this node."""
        return bool(self.value("SELECT greeted FROM notes WHERE task = ?", task))

    def copy_of(self, task: int) -> StoredCopy | None:
        row = self.row(f"SELECT {', '.join(StoredCopy._fields)} FROM visits WHERE task = ?", task)
        return StoredCopy._make(row) if row else None


def _loaded(text: str | None) -> LinkAnnotation | None:
    return LinkAnnotation.load(text) if text else None
