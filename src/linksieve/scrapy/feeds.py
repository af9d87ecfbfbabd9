"""A feed that is appended to, with each item once however often the crawl resumes."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import xxhash
from scrapy import Spider

from linksieve.export.formats import replacing
from linksieve.scrapy.crawlfile import CrawlFile
from linksieve.system import path_from

_CHUNK = 1 << 20


class _Block(NamedTuple):
    """Bytes that a run of this crawl put in the file."""

    length: int
    offset: int
    digest: str


class AppendedFeed:
    """A feed storage. Each run exports all the items, in place of what the last run added.

    The file changes only when the run ends, and at one stroke. Whatever else it holds stays, even
    if another crawl added it between two runs of this one.
    """

    def __init__(self, path: str, crawl_file: CrawlFile) -> None:
        self._path = Path(path).resolve()
        self._crawl_file = crawl_file

    @staticmethod
    def can_replace(path: str) -> bool:
        """A pipe or a device cannot be."""
        return os.path.isfile(path) or not os.path.exists(path)

    def open(self, spider: Spider) -> IO[bytes]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=self._path.parent)

    def store(self, exported: IO[bytes]) -> None:
        # Relative, since the crawl file and the feed may be moved together.
        key = f"feed {path_from(self._crawl_file.path.resolve().parent, self._path)}"
        self._path.touch()
        with exported, replacing(self._path) as draft, self._path.open("rb") as old:
            size, length = old.seek(0, os.SEEK_END), exported.seek(0, os.SEEK_END)
            earlier = (_Block(*each) for each in self._crawl_file.state(key, []))
            held = (b for b in earlier if _digest(old, b.offset, b.length) == b.digest)
            replaced = max(held, default=_Block(0, size, ""))
            # The record comes first, and names both blocks: a kill may leave either in the file.
            added = _Block(length, replaced.offset, _digest(exported, 0, length))
            self._crawl_file.set_state(key, [replaced, added])
            self._crawl_file.commit()
            end = replaced.offset + replaced.length
            draft.writelines(_chunks(old, 0, replaced.offset))
            draft.writelines(_chunks(exported, 0, length))
            draft.writelines(_chunks(old, end, size - end))
            shutil.copymode(self._path, draft.name)


def _chunks(file: IO[bytes], offset: int, length: int) -> Iterator[bytes]:
    file.seek(offset)
    while chunk := file.read(min(length, _CHUNK)):
        length -= len(chunk)
        yield chunk


def _digest(file: IO[bytes], offset: int, length: int) -> str:
    digest = xxhash.xxh3_128()
    for chunk in _chunks(file, offset, length):
        digest.update(chunk)
    return digest.hexdigest()
