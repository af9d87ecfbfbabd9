"""The search index: an SQLite file beside a crawl's, which can always be built again."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from linksieve.core.errors import CrawlFileError
from linksieve.core.store import database

SUFFIX = "-search"
COMMON = 10_000  # passages that have a word; counting stops there

_APPLICATION_ID = int.from_bytes(b"LSix")
_LONGEST_WAIT = 24 * 3600  # seconds, for another process that is building the index
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    "CREATE TABLE state (json TEXT)",
    "CREATE TABLE passages (id INTEGER PRIMARY KEY, url, title, headings, link, page, own, text)",
    "CREATE INDEX passages_by_url ON passages (url)",
    "CREATE TABLE headings (words, passage, PRIMARY KEY (words, passage)) WITHOUT ROWID",
    """CREATE VIRTUAL TABLE words USING fts5(own, outer, text, content = '',
       tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'")""",
)
_WEIGHTS = "8, 2, 1"  # of the columns of `words`


class Passage(NamedTuple):
    url: str
    title: str | None
    headings: list[str]
    link: str
    page: int | None
    own: int  # how many of the last headings stand at its start
    text: str


class Unwritable(Exception):
    """The index, or its folder."""


class SearchIndex:
    def __init__(self, db: sqlite3.Connection, path: Path, words: Callable[[str], str]) -> None:
        """`words` gives a text's words with spaces between them."""
        self._db, self._path, self._words = db, path, words

    @classmethod
    def beside(cls, store: Path, words: Callable[[str], str]) -> Self:
        """Nobody can read it who cannot read the crawl file."""
        path = database.beside(store, SUFFIX)
        if path.exists() and not _is_ours(path):
            raise CrawlFileError(f"{path} is no search index, and is in the way of one")
        try:
            if not path.exists() or path.stat().st_mode & ~store.stat().st_mode & 0o077:
                database.create_like(store, path)
        except OSError as error:
            raise Unwritable(error.strerror) from None
        return cls(_connect(path), path, words)

    @classmethod
    def temporary(cls, words: Callable[[str], str]) -> Self:
        return cls(_connect(""), Path("the search index"), words)

    def close(self) -> None:
        self._db.close()

    def state(self) -> object:
        """What was given to `mark`. None for an empty index."""
        with self._explained():
            if not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                return None
            return json.loads(*self._db.execute("SELECT json FROM state").fetchone())

    # Writing

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, after that of any other process."""
        with self._explained():
            self._db.execute("PRAGMA secure_delete = ON")
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield

    def empty(self) -> None:
        for table in ("state", "passages", "headings", "words"):
            self._db.execute(f"DROP TABLE IF EXISTS {table}")
        for statement in _SCHEMA:
            self._db.execute(statement)

    def mark(self, state: object) -> None:
        self._db.execute("DELETE FROM state")
        self._db.execute("INSERT INTO state VALUES (?)", [json.dumps(state)])

    def replace(self, url: str, passages: Iterable[Passage]) -> None:
        run = self._db.execute
        for number, old in self._passages("WHERE url = ?", url):
            # FTS5 keeps no copy of the words, and has to be told which to take out.
            sql = "INSERT INTO words (words, rowid, own, outer, text) VALUES ('delete', ?, ?, ?, ?)"
            run(sql, [number, *self._columns(old)])
            for heading in self._own_headings(old):
                run("DELETE FROM headings WHERE words = ? AND passage = ?", (heading, number))
        run("DELETE FROM passages WHERE url = ?", [url])
        for new in passages:
            row = new._replace(headings=json.dumps(new.headings))  # type: ignore[arg-type]
            added = run("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
            sql = "INSERT INTO words (rowid, own, outer, text) VALUES (?, ?, ?, ?)"
            run(sql, [added, *self._columns(new)])
            for heading in self._own_headings(new):
                run("INSERT OR IGNORE INTO headings VALUES (?, ?)", (heading, added))

    def _own_headings(self, passage: Passage) -> list[str]:
        return list(map(self._words, passage.headings[len(passage.headings) - passage.own :]))

    def _columns(self, passage: Passage) -> tuple[str, str, str]:
        outer = [passage.title or "", *passage.headings[: len(passage.headings) - passage.own]]
        own = " ".join(self._own_headings(passage))
        return own, self._words(" ".join(outer)), self._words(passage.text)

    # Reading

    def headed(self, words: str, most: int) -> list[Passage]:
        """Those that open with just this heading: a page of that name before a list that has it."""
        chosen = """WHERE id IN (SELECT passage FROM headings WHERE words = ?)
                    ORDER BY json_array_length(headings), id LIMIT ?"""
        return [passage for _, passage in self._passages(chosen, words, most)]

    def count(self, phrase: str) -> int:
        """Of the passages that have it, up to `COMMON`."""
        sql = f"SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT {COMMON})"
        with self._explained():
            return int(self._db.execute(sql, [_quoted(phrase)]).fetchone()[0])

    def best(self, needed: Sequence[str], ranking: Sequence[str], most: int) -> list[Passage]:
        """By BM25 of the `ranking` phrases: of those with all that are `needed`, or with any."""
        any_of = " OR ".join(map(_quoted, ranking))
        all_of = " AND ".join(map(_quoted, needed)) or any_of
        sql = f"""
            SELECT rowid FROM words
            WHERE words MATCH ? AND +rowid IN (SELECT rowid FROM words WHERE words MATCH ?)
            ORDER BY bm25(words, {_WEIGHTS}) LIMIT ?"""
        with self._explained():
            numbers = self._db.execute(sql, (any_of, all_of, most)).fetchall()
        return [found for (n,) in numbers for _, found in self._passages("WHERE id = ?", n)]

    def _passages(self, clauses: str, *parameters: object) -> list[tuple[int, Passage]]:
        with self._explained():
            rows = self._db.execute(f"SELECT * FROM passages {clauses}", parameters).fetchall()
        return [
            (number, Passage(url, title, json.loads(headings), *rest))
            for number, url, title, headings, *rest in rows
        ]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                raise Unwritable(str(error)) from None
            if "no such module" in str(error):
                raise CrawlFileError(
                    "search needs FTS5, which this Python's SQLite lacks"
                ) from None
            advice = "delete it, and the next search builds it again"
            raise CrawlFileError(f"{self._path} cannot be used ({error}); {advice}") from None


def remove_beside(store: Path) -> None:
    if (path := database.beside(store, SUFFIX)).exists() and _is_ours(path):
        path.unlink()


def _is_ours(path: Path) -> bool:
    """A build that was killed leaves an empty file, or one with a journal that will empty it."""
    if not path.is_file():
        return False
    is_unfinished = not path.stat().st_size or Path(f"{path}-journal").exists()
    return is_unfinished or database.application_id(path) == _APPLICATION_ID


def _connect(path: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(path, _LONGEST_WAIT, isolation_level=None, check_same_thread=False)
    db.execute("PRAGMA trusted_schema = OFF")
    return db


def _quoted(phrase: str) -> str:
    """A phrase is words and spaces, and may end in * to match the start of a word."""
    return f'"{phrase.removesuffix("*")}"' + "*" * phrase.endswith("*")
