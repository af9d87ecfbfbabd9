"""A mapping that keeps only its latest entries in memory, for what is known of each host."""

import pickle
import sqlite3
from collections.abc import Iterator
from typing import Generic, TypeVar

from linksieve.core.store.database import open_for_overflow

T = TypeVar("T")

MOST_IN_MEMORY = 20_000


class Spilling(Generic[T]):
    """The others are in a private temporary file. A value can be changed until the next call."""

    def __init__(self) -> None:
        self._latest: dict[str, T] = {}
        self._db: sqlite3.Connection | None = None

    def get(self, key: str) -> T | None:
        if self._db and key not in self._latest:
            row = self._db.execute("SELECT value FROM kept WHERE key = ?", [key]).fetchone()
            if row:
                self[key] = pickle.loads(row[0])
        return self._latest.get(key)

    def __setitem__(self, key: str, value: T) -> None:
        if len(self._latest) >= MOST_IN_MEMORY and key not in self._latest:
            self._spill()
        self._latest[key] = value

    def values(self) -> Iterator[T]:
        yield from self._latest.values()
        for key, packed in self._db.execute("SELECT * FROM kept") if self._db else ():
            if key not in self._latest:
                yield pickle.loads(packed)

    def _spill(self) -> None:
        self._db = self._db or open_for_overflow(self, "kept (key TEXT PRIMARY KEY, value BLOB)")
        with self._db:
            rows = ((key, pickle.dumps(value)) for key, value in self._latest.items())
            self._db.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?)", rows)
        self._latest.clear()
