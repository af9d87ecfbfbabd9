"""Writing rows as JSON Lines, JSON, CSV, XML or Parquet. Page text stays text in each."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, TextIO

from linksieve.core.errors import InputError, require
from linksieve.core.store.database import starts_like_sqlite
from linksieve.core.text import json_text
from linksieve.reports.export.drafts import draft_of, remove_abandoned_drafts
from linksieve.reports.graph import frames
from linksieve.reports.graph.tables import Row, Table

JSON_LINES_NAMES = dict.fromkeys(("jsonl", "jsonlines", "jl", "ndjson"), "jsonl")

# A spreadsheet runs a cell that starts like this, unless it is a plain number.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# Where lists are separated by semicolons, Excel starts a new cell after one.
_INNER_FORMULA = re.compile(r"(?<=[;\t])(?=[\s\"]*(?:[=@]|[+-](?![0-9.,]+(?:;|$))))")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
_TERMINAL_CODES = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_XML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;"})
_XML_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all, and keep the old one until then."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    if path.is_file():
        refuse_database(path)
    real = path.resolve()
    remove_abandoned_drafts(real.parent)
    try:
        with draft_of(real) as draft, draft.open("wb") as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def text_output(path: Path | None, *, for_excel: bool = False) -> Iterator[TextIO]:
    """A file, or standard output for None. Excel reads UTF-8 only after a byte-order mark."""
    if path is None:
        yield sys.stdout
        return
    with replacing(path) as file:
        encoding = "utf-8-sig" if for_excel else "utf-8"
        text = io.TextIOWrapper(file, encoding, errors="backslashreplace", newline="")
        yield text
        text.detach()


def write_text(text: str, path: Path | None) -> None:
    with text_output(path) as out:
        out.write(text)


def write_jsonl(rows: Iterable[Row], out: TextIO) -> None:
    for row in rows:
        # Many readers split lines at these two as well.
        out.write(json_text(row).replace("\u2028", "\\u2028").replace("\u2029", "\\u2029") + "\n")


def write_json(rows: Iterable[Row], out: TextIO) -> None:
    out.write("[")
    for number, row in enumerate(rows):
        out.write(f"{',' if number else ''}\n{json_text(row)}")
    out.write("\n]\n")


def write_csv(rows: Iterable[Row], out: TextIO, columns: Sequence[str]) -> None:
    writer = csv.writer(out)
    if columns:
        writer.writerow(map(csv_cell, columns))
    writer.writerows([csv_cell(row.get(name)) for name in columns] for row in rows)


def columns_of(rows: Iterable[Row]) -> list[str]:
    """Every row's keys, in the order of their first use."""
    return list(dict.fromkeys(name for row in rows for name in row))


def csv_cell(value: object) -> str:
    if isinstance(value, list) and not any(isinstance(each, dict | list) for each in value):
        value = ",".join("" if each is None else str(each) for each in value)
    elif isinstance(value, dict | list):
        value = json_text(value)
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = _INNER_FORMULA.sub("'", _TERMINAL_CODES.sub("\ufffd", value))
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def xml_text(value: object) -> str:
    return _NOT_XML.sub("\ufffd", str(value)).translate(_XML_ESCAPES)


def xml_element(name: str, value: object) -> str:
    """In the shape of Scrapy's item feeds. A key that is no XML name becomes an attribute."""
    if isinstance(value, Mapping):
        content = "".join(xml_element(key, each) for key, each in value.items())
    elif isinstance(value, list):
        content = "".join(xml_element("value", each) for each in value)
    else:
        content = "" if value is None else xml_text(value)
    if _XML_NAME.fullmatch(name):
        return f"<{name}>{content}</{name}>"
    return f'<field name="{xml_text(name)}">{content}</field>'


def write_xml(rows: Iterable[Row], out: TextIO) -> None:
    out.write('<?xml version="1.0" encoding="utf-8"?>\n<items>\n')
    out.writelines(f"{xml_element('item', row)}\n" for row in rows)
    out.write("</items>\n")


def check_parquet(out: Path | None) -> None:
    require("pyarrow", "parquet")
    if out is None and sys.stdout.isatty():
        raise InputError("parquet cannot be printed; say where it goes with -o")


def write_parquet(table: Table, out: Path | None) -> None:
    check_parquet(out)
    with replacing(out) if out else nullcontext(sys.stdout.buffer) as file:
        frames.write_parquet(table, file)


def refuse_database(path: Path) -> None:
    if starts_like_sqlite(path):
        raise InputError(f"{path} is a crawl file or another database, and will not be overwritten")
