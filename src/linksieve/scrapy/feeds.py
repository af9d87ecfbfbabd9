"""Local feed files. They are replaced atomically, and a resumed crawl duplicates no item."""

import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import xxhash
from scrapy import Spider
from scrapy.extensions.feedexport import FileFeedStorage
from scrapy.settings import BaseSettings

from linksieve.core.system import path_from
from linksieve.reports.export.formats import replacing
from linksieve.scrapy.run import ScrapyRun

_CHUNK = 1 << 20


class _Block(NamedTuple):
    """Bytes that a run of this crawl put in the file."""

    length: int
    offset: int
    digest: str


def local_feeds(settings: BaseSettings) -> dict[Path, bool]:
    """Each file, and whether it is overwritten."""
    return {
        Path(FileFeedStorage(str(uri)).path): bool(options.get("overwrite"))
        for uri, options in settings.getdict("FEEDS").items()
    }


def is_text(feed_options: Mapping[str, Any]) -> bool:
    """Whether a secret can be replaced in what the exporter writes."""
    is_plain = feed_options.get("format") in ("json", "jsonlines", "jsonl", "jl", "csv", "xml")
    return is_plain and not feed_options.get("postprocessing")


class RedactedOutput(io.RawIOBase):
    """A feed storage for standard output. Exporters never split a value across writes."""

    def __init__(self, run: Callable[[], ScrapyRun]) -> None:
        self._run = run

    def open(self, spider: Spider) -> Self:
        return self

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        sys.stdout.buffer.write(self._run().secrets.redactor.binary(bytes(data)))
        return len(data)

    def store(self, file: Self) -> None:
        sys.stdout.buffer.flush()


class LocalFeed:
    """A feed storage. The exporter writes a draft, and the file changes only when that is whole."""

    def __init__(self, path: str, run: Callable[[], ScrapyRun], *, is_text: bool) -> None:
        self._is_text = is_text
        self._path = Path(path).resolve()
        self._run = run  # Scrapy makes a storage before there is one, to check its settings

    @staticmethod
    def can_replace(path: str) -> bool:
        """False for a pipe or a device."""
        return os.path.isfile(path) or not os.path.exists(path)

    def open(self, spider: Spider) -> IO[bytes]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        (drafts := self._run().drafts).mkdir(0o700, exist_ok=True)
        # With a name, since some exporters open the file again by it.
        self._draft = Path(tempfile.mkdtemp(dir=drafts), self._path.name)
        return self._draft.open("wb")

    def store(self, file: IO[bytes]) -> None:
        file.close()
        if self._is_text and (redactor := self._run().secrets.redactor):
            with replacing(self._draft) as redacted, self._draft.open("rb") as exported:
                redacted.writelines(map(redactor.binary, exported))
        with self._draft.open("rb") as exported:
            self._publish(exported)
        shutil.rmtree(self._draft.parent)

    def _publish(self, exported: IO[bytes]) -> None:
        raise NotImplementedError


class OverwrittenFeed(LocalFeed):
    def _publish(self, exported: IO[bytes]) -> None:
        if (run := self._run()).failure and self._path.exists():
            run.spared_feeds.append(self._path)
            return
        with replacing(self._path) as new:
            shutil.copyfileobj(exported, new)


class AppendedFeed(LocalFeed):
    """Each run exports all the items, in place of what the last run added.

    The rest of the file is kept, even what another crawl added between two runs of this one.
    """

    def _publish(self, exported: IO[bytes]) -> None:
        crawl_file = self._run().file
        # Relative, since the crawl file and the feed may be moved together.
        key = f"feed {path_from(crawl_file.path.resolve().parent, self._path)}"
        self._path.touch()
        with replacing(self._path) as draft, self._path.open("rb") as old:
            size, length = old.seek(0, os.SEEK_END), exported.seek(0, os.SEEK_END)
            earlier = (_Block(*each) for each in crawl_file.state(key, []))
            intact = (b for b in earlier if _digest(old, b.offset, b.length) == b.digest)
            replaced = max(intact, default=_Block(0, size, ""))
            # The record comes first, and names both blocks: a kill may leave either in the file.
            added = _Block(length, replaced.offset, _digest(exported, 0, length))
            crawl_file.set_state(key, [replaced, added])
            crawl_file.commit()
            end = replaced.offset + replaced.length
            draft.writelines(_chunks(old, 0, replaced.offset))
            draft.writelines(_chunks(exported, 0, length))
            draft.writelines(_chunks(old, end, size - end))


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
