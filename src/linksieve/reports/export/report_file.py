"""Writing the result of `audit`, `diff` or `migration`, in the format that a file's name says."""

from collections.abc import Callable
from pathlib import Path

from linksieve.core.errors import InputError
from linksieve.reports.export import formats
from linksieve.reports.graph.tables import Table

_FORMATS = formats.JSON_LINES_NAMES | {"json": "json", "csv": "csv", "html": "html", "htm": "html"}


def format_of(path: Path) -> str:
    if (name := path.suffix[1:].lower()) not in _FORMATS:
        raise InputError(f"cannot write the rows to {path}: name it .csv, .html, .json or .jsonl")
    return _FORMATS[name]


def write_report(table: Table, page: Callable[[], str], path: Path) -> None:
    name = format_of(path)
    with formats.text_output(path, for_excel=name == "csv") as out:
        if name == "html":
            out.write(page())
        elif name == "csv":
            formats.write_csv(table.flat_rows(), out, list(table.columns()))
        else:
            (formats.write_json if name == "json" else formats.write_jsonl)(table.rows(), out)
