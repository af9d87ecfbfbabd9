"""Writing items to a feed file, either replacing it or appending to it."""

import csv
import io
import itertools
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TextIO

import xxhash

from linksieve.core.errors import InputError
from linksieve.core.store.appended import AppendLog
from linksieve.core.system import path_from
from linksieve.reports.export import formats
from linksieve.reports.graph.tables import Row, item_table
from linksieve.reports.graph.values import Rows

_FORMATS = formats.JSON_LINES_NAMES | {name: name for name in ("json", "csv", "xml", "parquet")}
_HASH_LENGTH = 16
_XML_END = re.compile(r"</items>\s*$")


@dataclass(frozen=True)
class Feed:
    path: Path | None  # None for standard output
    format: str
    appends: bool = False

    @classmethod
    def parse(cls, typed: str, *, appends: bool) -> Self:
        """From PATH or PATH:FORMAT, where - is standard output."""
        if "://" in typed or "%(" in typed:
            raise InputError(f"{typed}: a feed is a plain path; URIs and %(...)s are not supported")
        place, colon, named = typed.rpartition(":")
        if not (colon and named.isalpha()):
            place, named = typed, "jsonl" if typed == "-" else Path(typed).suffix[1:]
        if named.lower() not in _FORMATS:
            raise InputError(
                f"{typed}: the format '{named}' is not supported; end the name in .jsonl, .json, "
                ".csv, .xml or .parquet, or add one as in items.txt:jsonl"
            )
        if named.lower() == "parquet" and appends:
            raise InputError(f"{typed}: Parquet cannot be appended to; write it whole with -O")
        return cls(None if place == "-" else Path(place), _FORMATS[named.lower()], appends)

    @property
    def replaces_file(self) -> bool:
        return not self.appends and self.path is not None and self.path.is_file()

    def check(self) -> None:
        """Raise now what would otherwise be raised after the crawl."""
        if self.format == "parquet":
            formats.check_parquet(self.path)
        if (path := self.path) is None:
            return
        if path.is_dir():
            raise InputError(f"{path} is a folder")
        if path.exists() and not path.is_file():
            return
        folder = next(each for each in path.resolve().parents if each.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"cannot write {path}: {folder} is not a folder that may be written")
        if path.is_file():
            formats.refuse_database(path)
        if self.appends:
            self._write(io.StringIO(), [], (), self._old_text())

    def write(self, items: Sequence[Row], store: Path, fields: Sequence[str] = ()) -> int:
        """Returns the number written. Items that this crawl appended earlier are left out."""
        if self.path is not None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.format == "parquet":
            formats.write_parquet(item_table(items, fields), self.path)
            return len(items)
        if self.path is None or (self.path.exists() and not self.path.is_file()):
            with formats.text_output(self.path) as out:
                self._write(out, items, fields, "")
            return len(items)
        old = self._old_text() if self.appends else ""
        with (
            _not_yet_written(items, store, self.path, old) as (fresh, count),
            formats.text_output(self.path) as out,
        ):
            self._write(out, fresh, fields, old)
        return count

    def _old_text(self) -> str:
        if self.path is None or not self.path.is_file():
            return ""
        try:
            return self.path.read_bytes().decode()
        except UnicodeDecodeError:
            raise InputError(f"cannot append to {self.path}: it is not UTF-8 text") from None

    def _write(self, out: TextIO, items: Iterable[Row], fields: Sequence[str], old: str) -> None:
        # Excel reads UTF-8 only after a byte-order mark.
        is_new_csv = self.format == "csv" and self.path and not old
        if is_new_csv or old.startswith("\ufeff"):
            out.write("\ufeff")
        old = old.lstrip("\ufeff") if old.strip("\ufeff \t\r\n") else ""
        if self.format == "csv":
            self._write_csv(out, items, fields or formats.columns_of(items), old)
            return
        if fields:
            items = ({name: item[name] for name in fields if name in item} for item in items)
        if self.format == "jsonl":
            out.write(old if old.endswith("\n") or not old else f"{old}\n")
            formats.write_jsonl(items, out)
        elif self.format == "json":
            formats.write_json(itertools.chain(self._json_list(old or "[]"), items), out)
        elif not old:
            formats.write_xml(items, out)
        elif end := _XML_END.search(old):
            out.write(old[: end.start()])
            out.writelines(f"{formats.xml_element('item', item)}\n" for item in items)
            out.write("</items>\n")
        else:
            raise InputError(f"cannot append to {self.path}: it does not end in </items>")

    def _json_list(self, old: str) -> list[Row]:
        try:
            rows = json.loads(old)
        except ValueError as error:
            raise InputError(f"cannot append to {self.path}: it is not JSON: {error}") from None
        if not isinstance(rows, list):
            raise InputError(f"cannot append to {self.path}: it is not a JSON list")
        return rows

    def _write_csv(
        self, out: TextIO, items: Iterable[Row], columns: Sequence[str], old: str
    ) -> None:
        """The cells that are there stay as they are, and new columns go to their right."""
        csv.field_size_limit(max(csv.field_size_limit(), len(old)))
        try:
            header, *rows = list(csv.reader(io.StringIO(old, newline=""), strict=True)) or [[]]
        except csv.Error as error:
            raise InputError(f"cannot append to {self.path}: it is not CSV: {error}") from None
        names = {formats.csv_cell(name): name for name in columns}
        header += [cell for cell in names if cell not in header]
        writer = csv.writer(out)
        writer.writerows([header] if header else [])
        writer.writerows(row + [""] * (len(header) - len(row)) for row in rows if row)
        writer.writerows(
            [formats.csv_cell(item.get(names[cell])) if cell in names else "" for cell in header]
            for item in items
        )


@contextmanager
def _not_yet_written(
    items: Sequence[Row], store: Path, feed: Path, old: str
) -> Iterator[tuple[Sequence[Row], int]]:
    """The items missing from a feed, and their count. On success they are recorded as written."""
    name = path_from(store.resolve().parent, feed.resolve())  # the two may be moved together
    before = xxhash.xxh3_128_hexdigest(old.encode())
    with AppendLog.open(store, name) as log:
        hashes = log.written(before, is_empty=not old)
        starts = range(0, len(hashes), _HASH_LENGTH)
        written = Counter(hashes[at : at + _HASH_LENGTH] for at in starts)
        is_fresh, added = bytearray(), bytearray()
        for item in items:
            digest = xxhash.xxh3_128_digest(json.dumps(item).encode())
            is_fresh.append(not written[digest])
            if written[digest]:
                written[digest] -= 1
            else:
                added += digest
        log.announce(bytes(added), before)
        yield Rows(lambda: itertools.compress(items, is_fresh)), sum(is_fresh)
        log.confirm()
