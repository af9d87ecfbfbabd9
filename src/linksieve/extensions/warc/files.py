"""One process's WARC files, which are rotated and are whole after a kill.

An exchange is appended in one write, with nothing buffered. Only a kill within that very write can
leave a part of it. So a hidden file says where the write begins and ends, and the next process to
use the folder on this machine cuts such a part off.
"""

import os
import socket
import struct
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path

from linksieve.core.errors import LinksieveError
from linksieve.core.store.database import InUse, write_lock
from linksieve.core.system import file_stem, open_private

ROTATED_AT = 1_000_000_000  # bytes, as the standard advises
_SPAN = struct.Struct("<QQ")
_MARK = ".writing"


class WarcFiles:
    def __init__(self, folder: Path, *, is_private: bool) -> None:
        self._folder = folder
        self._is_private = is_private
        self._ending = f"{file_stem(socket.gethostname())}.warc.gz"
        self._stack = ExitStack()
        self._file: FileIO | None = None
        with self._explained():
            folder.mkdir(parents=True, exist_ok=True)
            self._mend_abandoned()

    def write(self, records: bytes) -> None:
        with self._explained():
            if self._file is None or self._file.tell() >= ROTATED_AT:
                records = self._begin_file() + records
            assert self._file is not None
            start, rest = self._file.tell(), memoryview(records)
            self._mark.seek(0)
            self._mark.write(_SPAN.pack(start, start + len(records)))
            try:
                while rest:  # a write is short only when the disk is full
                    rest = rest[self._file.write(rest) :]
            except OSError:
                self._file.truncate(self._file.seek(start))
                raise

    def close(self) -> None:
        with self._explained():
            self._stack.close()
            self._mend_abandoned()  # by a worker or a shard that was killed in this run

    def _begin_file(self) -> bytes:
        from linksieve.extensions.warc import records

        self._stack.close()
        self._file, now = None, time.strftime("%Y%m%d%H%M%S", time.gmtime())
        name = f"linksieve-{now}-{uuid.uuid4().hex[:8]}-{self._ending}"
        mark, enter = self._folder / f".{name}{_MARK}", self._stack.enter_context
        enter(write_lock(mark))
        self._stack.callback(_mend, mark)
        self._mark = enter(FileIO(mark, "x"))
        opener = open_private if self._is_private else None
        self._file = enter(FileIO(self._folder / name, "x", opener=opener))
        return records.info(name).packed

    def _mend_abandoned(self) -> None:
        for mark in list(self._folder.glob(f".linksieve-*-{self._ending}{_MARK}")):
            with suppress(InUse), write_lock(mark):
                _mend(mark)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"WARC files cannot be written to {self._folder}: {error.strerror}"
            raise LinksieveError(message) from None


def _mend(mark: Path) -> None:
    file = mark.with_name(mark.name[1:].removesuffix(_MARK))
    with suppress(FileNotFoundError):  # it was never made, or another process has just done this
        start, end = _SPAN.unpack(mark.read_bytes() or bytes(_SPAN.size))
        if file.stat().st_size < end:
            os.truncate(file, start)
        if not file.stat().st_size:
            file.unlink()
    mark.unlink(missing_ok=True)
