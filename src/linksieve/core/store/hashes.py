"""A set of hashes that may grow too large for memory."""

import json
import sqlite3
from collections.abc import Iterable

from linksieve.core.store.database import open_for_overflow

_MOST_IN_MEMORY = 100_000


class Hashes:
    """The latest are in memory, and the others in a temporary file."""

    def __init__(self) -> None:
        self._latest: set[int] = set()
        self._db: sqlite3.Connection | None = None

    def __contains__(self, key: int) -> bool:
        if key in self._latest:
            return True
        sql = "SELECT 1 FROM hashes WHERE key = ?"
        return bool(self._db and self._db.execute(sql, (key,)).fetchone())

    def add(self, key: int) -> bool:
        """True if it is new."""
        return key not in self._latest and bool(self.update((key,)))

    def update(self, keys: Iterable[int]) -> set[int]:
        """Gives those that are new."""
        new = set(keys) - self._latest
        self._latest |= new
        if self._db and new:
            sql = "SELECT key FROM hashes WHERE key IN (SELECT value FROM json_each(?))"
            new -= {key for (key,) in self._db.execute(sql, (json.dumps(list(new)),))}
        if len(self._latest) > _MOST_IN_MEMORY:
            self._move_to_file()
        return new

    def _move_to_file(self) -> None:
        self._db = self._db or open_for_overflow(self, "hashes (key INTEGER PRIMARY KEY)")
        with self._db:
            sql = "INSERT OR IGNORE INTO hashes SELECT value FROM json_each(?)"
            self._db.execute(sql, (json.dumps(sorted(self._latest)),))
        self._latest = set()
