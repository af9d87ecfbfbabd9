"""Opening a crawl file: telling it from other files, migrations, and the write lock."""

import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from linksieve.core.errors import CrawlFileError, warn
from linksieve.core.store import schema
from linksieve.core.store.schema import FORMAT_VERSION
from linksieve.core.system import make_private

APPLICATION_ID = int.from_bytes(b"LSiv")
OLDEST_SQLITE = (3, 32)  # the first with iif(), and with more than 999 variables in a statement

Occasion = Literal["reading", "before writing", "after writing"]

_SQLITE_MAGIC = b"SQLite format 3\0"
# Checking every page takes about a second for each 100 MB. Beyond these sizes, damage is reported
# when a query meets it.
_CHECKED_UP_TO: dict[Occasion, int] = {
    "reading": 8 << 20,
    "before writing": 64 << 20,
    "after writing": 0,
}


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's errors about the file into one line that says what to do."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            message = f"cannot be written ({error}); with room on the disk, the crawl can resume"
        elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "no such" in str(error):
            message = f"is damaged: {error}"
        elif code == sqlite3.SQLITE_BUSY:
            message = "is locked by another program"
        elif code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
            message = "cannot be opened: the file or its folder is missing or not writable"
        else:
            raise
        raise CrawlFileError(f"{path} {message}") from None


def holds_crawl(path: Path) -> bool:
    """False for no file or an empty one, as a run killed at its very start leaves."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return False
    with explained(path), closing(_connect_as_it_is(path)) as db:
        return bool(_pragma(db, "application_id") or _pragma(db, "schema_version"))


def open_for_reading(path: Path, occasion: Occasion = "reading") -> sqlite3.Connection:
    """A connection that cannot change the file. An older format reads like the current one."""
    if not path.exists():
        raise CrawlFileError(f"{path} does not exist")
    with explained(path):
        db = _connect_as_it_is(path)
        try:
            _verify(db, path, occasion)
            schema.present_as_current(db)
        except BaseException:
            db.close()
            raise
        return db


def open_for_writing(path: Path, *, private: bool = False) -> sqlite3.Connection:
    """Open a verified or new file. Its schema or migration commits with the first transaction."""
    if private:  # SQLite gives its mode to the files that it makes beside it
        make_private(path)
    with explained(path):
        db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        # In WAL mode readers work during a crawl, and a power cut loses commits but not the file.
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA cache_size = -32000")
        db.execute("PRAGMA wal_autocheckpoint = 8000")
        if _pragma(db, "schema_version"):
            db.execute("BEGIN IMMEDIATE")
            schema.migrate(db)
        else:
            db.executescript(
                f"BEGIN IMMEDIATE; PRAGMA application_id = {APPLICATION_ID};"
                f"PRAGMA user_version = {FORMAT_VERSION}; {schema.script()}"
            )
        return db


def open_temporary(folder: str) -> sqlite3.Connection:
    """This process's other temporary files go to that folder too."""
    db = sqlite3.connect("", isolation_level=None)
    db.execute("PRAGMA temp_store_directory = '{}'".format(folder.replace("'", "''")))
    db.execute("PRAGMA cache_size = -32000")
    db.executescript(f"BEGIN; {schema.script()}")
    return db


def open_for_overflow(owner: object, table: str) -> sqlite3.Connection:
    """A temporary file with one table, which lasts as long as its owner."""
    db = sqlite3.connect("", check_same_thread=False)
    db.execute(f"CREATE TABLE {table}")
    weakref.finalize(owner, db.close)
    return db


def copy_temporary_tables(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    for name, sql in source.execute(
        "SELECT name, sql FROM sqlite_temp_master WHERE type = 'table'"
    ):
        target.execute(sql.replace("CREATE", "CREATE TEMP", 1))
        rows = source.execute(f"SELECT * FROM temp.{name}")
        values = ", ".join("?" * len(rows.description))
        target.executemany(f"INSERT INTO temp.{name} VALUES ({values})", rows)


def close_after_writing(db: sqlite3.Connection, path: Path) -> None:
    """Leave one whole file. An open reader keeps the WAL from going away, but not from emptying."""
    with closing(db), suppress(sqlite3.OperationalError):  # on a full disk the WAL stays
        db.rollback()
        db.execute("PRAGMA busy_timeout = 2000")
        _, frames, copied = db.execute("PRAGMA wal_checkpoint(FULL)").fetchone()
        if copied < frames:
            message = (
                f"another program is in the middle of reading {path}, so the last pages are in "
                f"{path.name}-wal: keep the two files together"
            )
            warn(message)
        db.execute("PRAGMA busy_timeout = 0")
        db.execute("PRAGMA journal_mode = DELETE")


def discard(path: Path) -> None:
    """Empty a crawl's file, which keeps its mode."""
    mode = _mode_of(path) if path.is_file() else None
    remove(path)
    if mode is not None:
        make_private(path)
        path.chmod(mode)


def remove(path: Path) -> None:
    """Even a damaged crawl, but never a file that is something else."""
    # The id of a killed first run is still in its WAL.
    if path.is_file() and application_id(path) != APPLICATION_ID and holds_crawl(path):
        open_for_reading(path).close()
    # The crawl goes first: Windows refuses while it is open, and then nothing has been lost.
    try:
        path.resolve().unlink(missing_ok=True)
    except PermissionError as error:
        raise CrawlFileError(
            f"{path} cannot be replaced ({error.strerror}): close any program or Graph that has "
            "it open, or store the crawl elsewhere"
        ) from None
    for suffix in ("-wal", "-shm", "-session"):
        beside(path, suffix).unlink(missing_ok=True)


def application_id(path: Path) -> int:
    """From the file's header, which a damaged database may still have."""
    with path.open("rb") as file:
        return int.from_bytes(file.read(72)[68:])


def create_like(model: Path, path: Path) -> None:
    make_private(path)
    path.chmod(_mode_of(model))


def _mode_of(path: Path) -> int:
    return path.stat().st_mode & 0o777 | 0o600


def copy(db: sqlite3.Connection, path: Path) -> None:
    """Into an empty file."""
    with explained(path), closing(sqlite3.connect(path)) as target:
        db.backup(target)


def private_copy(db: sqlite3.Connection) -> sqlite3.Connection:
    """In the current format, in a temporary file that goes when it is closed."""
    target = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    db.backup(target)
    target.execute("PRAGMA trusted_schema = OFF")
    target.execute("BEGIN")
    schema.migrate(target)
    return target


def beside(path: Path, suffix: str) -> Path:
    return Path(f"{path.resolve()}{suffix}")


class InUse(CrawlFileError):
    """Another crawl holds the file's lock."""


@contextmanager
def write_lock(path: Path) -> Iterator[None]:
    """Held for a whole run. As an SQLite lock it ends with its process, however that ends."""
    _require_usable(path)
    lock_path = beside(path, "-lock")
    with explained(path):
        lock = sqlite3.connect(lock_path, timeout=0, isolation_level=None, check_same_thread=False)
    with closing(lock):
        with explained(path):
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise InUse(f"{path} is in use: another crawl is writing to it") from None
        try:
            yield
        finally:
            try:
                lock_path.unlink(missing_ok=True)  # while locked, so that no other run holds it
            except PermissionError:  # Windows deletes only a file that nobody has open
                lock.close()
                with suppress(PermissionError):  # the next run has it
                    lock_path.unlink(missing_ok=True)


def _require_usable(path: Path) -> None:
    if path.is_dir():
        raise CrawlFileError(f"{path} is a folder, not a crawl file")
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        lack = "is too old"
    elif not _has_json():
        lack = "was built without JSON"
    else:
        return
    oldest = ".".join(map(str, OLDEST_SQLITE))
    raise CrawlFileError(
        f"this Python's SQLite, {sqlite3.sqlite_version}, {lack}: linksieve needs {oldest} or "
        "later, with JSON, which a Python from python.org, conda-forge or uv has"
    )


@cache
def _has_json() -> bool:
    with closing(sqlite3.connect(":memory:")) as db, suppress(sqlite3.OperationalError):
        return bool(db.execute("SELECT json_valid('1')").fetchone())
    return False


def _connect_as_it_is(path: Path) -> sqlite3.Connection:
    _require_usable(path)
    # A journal is left only by a kill while the mode was being switched, and must be rolled back.
    mode = "rw" if beside(path, "-journal").exists() else "ro"
    # Not `as_uri`, which makes a network share's server the URI's host, and SQLite refuses that.
    uri = f"file:{quote(bytes(path.resolve()), safe='')}?mode={mode}"
    db = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
    try:
        db.execute("PRAGMA trusted_schema = OFF")
        _pragma(db, "schema_version")
    except sqlite3.DatabaseError as error:
        db.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB and not starts_like_sqlite(path):
            raise CrawlFileError(f"{path} is not a crawl file") from None
        raise
    return db


def starts_like_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC


def _verify(db: sqlite3.Connection, path: Path, occasion: Occasion) -> None:
    version = _pragma(db, "user_version")
    if path.stat().st_size and not _pragma(db, "schema_version"):
        raise CrawlFileError(
            f"{path} is empty. If it is a copy of a crawl that was killed or is running, "
            "copy the -wal file beside that one too"
        )
    if _pragma(db, "application_id") != APPLICATION_ID or version < 1:
        raise CrawlFileError(f"{path} is not a crawl file")
    if version > FORMAT_VERSION:
        raise CrawlFileError(
            f"{path} is from a newer linksieve (format {version}; this one reads up to "
            f"{FORMAT_VERSION}): upgrade to open it"
        )
    if path.stat().st_size <= _CHECKED_UP_TO[occasion]:
        (finding,) = db.execute("PRAGMA quick_check(1)").fetchone()
        if finding != "ok":
            raise CrawlFileError(f"{path} is damaged: {finding.splitlines()[-1]}")


def _pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])
