"""Writing a spider's items to files: anew, or after what a file already holds."""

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
from linksieve.reports.graph.tables import Row
from linksieve.reports.graph.values import Rows

_FORMATS = {**formats.JSON_LINES_NAMES, **{name: name for name in ("json", "csv", "xml")}}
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
                ".csv or .xml, or add one as in items.txt:jsonl"
            )
        return cls(None if place == "-" else Path(place), _FORMATS[named.lower()], appends)

    @property
    def replaces_file(self) -> bool:
        return not self.appends and self.path is not None and self.path.is_file()

    def check(self) -> None:
        """Raise now what would otherwise be raised after the crawl."""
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
            self._write(io.StringIO(), [], (), self._held())

    def write(self, items: Sequence[Row], store: Path, fields: Sequence[str] = ()) -> int:
        """Give the number written. What this crawl has appended before is not appended again."""
        if self.path is not None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.path is None or (self.path.exists() and not self.path.is_file()):
            with formats.text_output(self.path) as out:
                self._write(out, items, fields, "")
            return len(items)
        held = self._held() if self.appends else ""
        with (
            _not_yet_written(items, store, self.path, held) as (fresh, count),
            formats.text_output(self.path) as out,
        ):
            self._write(out, fresh, fields, held)
        return count

    def _held(self) -> str:
        if self.path is None or not self.path.is_file():
            return ""
        try:
            return self.path.read_bytes().decode()
        except UnicodeDecodeError:
            raise InputError(f"cannot append to {self.path}: it is not UTF-8 text") from None

    def _write(self, out: TextIO, items: Iterable[Row], fields: Sequence[str], held: str) -> None:
        # Excel reads UTF-8 only after a byte-order mark.
        is_new_csv = self.format == "csv" and self.path and not held
        if is_new_csv or held.startswith("\ufeff"):
            out.write("\ufeff")
        held = held.lstrip("\ufeff") if held.strip("\ufeff \t\r\n") else ""
        if self.format == "csv":
            self._write_csv(out, items, fields or formats.columns_of(items), held)
            return
        if fields:
            items = ({name: item[name] for name in fields if name in item} for item in items)
        if self.format == "jsonl":
            out.write(held if held.endswith("\n") or not held else f"{held}\n")
            formats.write_jsonl(items, out)
        elif self.format == "json":
            formats.write_json(itertools.chain(self._json_list(held or "[]"), items), out)
        elif not held:
            formats.write_xml(items, out)
        elif end := _XML_END.search(held):
            out.write(held[: end.start()])
            out.writelines(f"{formats.xml_element('item', item)}\n" for item in items)
            out.write("</items>\n")
        else:
            raise InputError(f"cannot append to {self.path}: it does not end in </items>")

    def _json_list(self, held: str) -> list[Row]:
        try:
            rows = json.loads(held)
        except ValueError as error:
            raise InputError(f"cannot append to {self.path}: it is not JSON: {error}") from None
        if not isinstance(rows, list):
            raise InputError(f"cannot append to {self.path}: it does not hold a JSON list")
        return rows

    def _write_csv(
        self, out: TextIO, items: Iterable[Row], columns: Sequence[str], held: str
    ) -> None:
        """The cells that are there stay as they are, and new columns go to their right."""
        csv.field_size_limit(max(csv.field_size_limit(), len(held)))
        try:
            header, *rows = list(csv.reader(io.StringIO(held, newline=""), strict=True)) or [[]]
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
    items: Sequence[Row], store: Path, feed: Path, held: str
) -> Iterator[tuple[Sequence[Row], int]]:
    """The items that a file lacks and their number, recorded as written if the block ends well."""
    name = path_from(store.resolve().parent, feed.resolve())  # the two may be moved together
    before = xxhash.xxh3_128_hexdigest(held.encode())
    with AppendLog.open(store, name) as log:
        hashes = log.written(before, is_empty=not held)
        written = Counter(
            hashes[at : at + _HASH_LENGTH] for at in range(0, len(hashes), _HASH_LENGTH)
        )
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
