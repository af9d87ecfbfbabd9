"""Which items have been appended to each feed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

from linksieve.core.store.database import explained, write_lock
from linksieve.core.store.writer import Writer


class AppendLog:
    """A feed and its record cannot change at one instant. So the record comes first, with a hash of
    the old feed, and after a kill in between that hash shows whether the feed was replaced.
    """

    def __init__(self, writer: Writer, feed: str) -> None:
        self._writer = writer
        self._feed = feed

    @classmethod
    @contextmanager
    def open(cls, store: Path, feed: str) -> Iterator[Self]:
        with write_lock(store), explained(store), closing(Writer(store)) as writer:
            yield cls(writer, feed)

    def written(self, feed_hash: str, *, is_empty: bool) -> bytes:
        """The joined hashes of the items that the feed holds, given how it is now."""
        sql = "DELETE FROM appended WHERE feed = ? AND (unless_still = ? OR ?)"
        self._writer.run(sql, self._feed, feed_hash, is_empty)
        self.confirm()
        rows = self._writer.rows("SELECT items FROM appended WHERE feed = ?", self._feed)
        return b"".join(hashes for (hashes,) in rows)

    def announce(self, hashes: bytes, feed_hash: str) -> None:
        self._writer.run("INSERT INTO appended VALUES (?, ?, ?)", self._feed, hashes, feed_hash)
        self._writer.run("COMMIT")

    def confirm(self) -> None:
        self._writer.run("UPDATE appended SET unless_still = NULL WHERE feed = ?", self._feed)
