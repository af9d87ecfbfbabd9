"""Choosing an export's format, and writing it."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from linksieve.errors import InputError, LinksieveWarning
from linksieve.export import formats, networks
from linksieve.export.formats import Row
from linksieve.graph import frames
from linksieve.graph.graph import Graph
from linksieve.graph.tables import Columns, Table, table_of
from linksieve.text import counted, suggestion

if TYPE_CHECKING:
    from linksieve.export.markdown import StoredPage

_FOR_ROWS = ("jsonl", "json", "csv", "parquet")
_FOLDER = "md"
FORMATS = {
    **dict.fromkeys(("pages", "skipped", "links", "edges"), _FOR_ROWS),
    "items": (*_FOR_ROWS, "xml"),
    "graph": ("jsonl", "json", "graphml", "dot"),
    "markdown": (*_FOR_ROWS, _FOLDER),
}
_EVERY_FORMAT = {name for names in FORMATS.values() for name in names}
_OTHER_NAMES = {**formats.JSON_LINES_NAMES, "gv": "dot"}
_GRAPH_WRITERS = {
    "jsonl": networks.write_lines,
    "json": networks.write_node_link,
    "graphml": networks.write_graphml,
    "dot": networks.write_dot,
}
_ROW_WRITERS = {"jsonl": formats.write_jsonl, "json": formats.write_json, "xml": formats.write_xml}
_MARKDOWN_COLUMNS: Columns = dict.fromkeys(("url", "title", "hash", "markdown"), str)


def choose_format(what: str, out: Path | None, asked: str | None) -> str:
    """The format that was asked for, else that of the extension, else JSON Lines."""
    if what not in FORMATS:
        hint = suggestion(what, FORMATS) or f"; choose one of {', '.join(FORMATS)}"
        raise InputError(f"cannot export '{what}'{hint}")
    named = (asked or (out.suffix[1:] if out else "")).lower()
    named = _OTHER_NAMES.get(named, named)
    if what == "markdown" and out and not asked and (out.is_dir() or named not in _EVERY_FORMAT):
        return _FOLDER
    chosen = named or "jsonl"
    if chosen not in FORMATS[what]:
        others = [other for other, names in FORMATS.items() if chosen in names]
        hint = f"; {chosen} is for {', '.join(others)}" if others else ""
        raise InputError(
            f"{what} cannot be written as '{chosen}': give -o the extension, or --format the "
            f"name, of one of {', '.join(FORMATS[what])}{hint}"
        )
    if out is None and (chosen == _FOLDER or (chosen == "parquet" and sys.stdout.isatty())):
        raise InputError(f"{chosen} cannot be printed; say where it goes with -o")
    return chosen


def export(graph: Graph, what: str, chosen_format: str, out: Path | None) -> None:
    """Write to `out`, or to standard output for None."""
    with graph._reader.snapshot():
        if what == "graph":
            with formats.text_output(out) as text:
                _GRAPH_WRITERS[chosen_format](graph, text)
        elif what == "markdown":
            _write_markdown(graph, chosen_format, out)
        else:
            _write_table(table_of(graph, what), chosen_format, out)


def _write_table(table: Table, chosen_format: str, out: Path | None) -> None:
    if chosen_format == "parquet":
        with formats.replacing(out) if out else nullcontext(sys.stdout.buffer) as file:
            frames.write_parquet(table, file)
        return
    with formats.text_output(out, for_excel=chosen_format == "csv") as text:
        if chosen_format == "csv":
            formats.write_csv(table.flat_rows(), text, list(table.columns()))
        else:
            _ROW_WRITERS[chosen_format](table.rows(), text)


def _write_markdown(graph: Graph, chosen_format: str, out: Path | None) -> None:
    from linksieve.export import markdown

    _check_html_was_kept(graph)

    def rows() -> Iterator[Row]:
        return markdown.rows(_stored_pages(graph))

    if out and chosen_format == _FOLDER:
        markdown.write_folder(_stored_pages(graph), out)
    else:
        _write_table(Table(rows, lambda: _MARKDOWN_COLUMNS, rows), chosen_format, out)


def _check_html_was_kept(graph: Graph) -> None:
    pages, kept = graph._reader.row(
        "SELECT count(*), count(task) FROM urls LEFT JOIN bodies ON task = id"
        " WHERE state = 'fetched'"
    )
    if pages and not kept:
        raise InputError(f"{graph.path} holds no HTML; run its crawl again with --keep-html")
    if kept < pages:
        message = f"left out: {counted(pages - kept, 'page')} crawled without --keep-html"
        warnings.warn(message, LinksieveWarning, stacklevel=1)


def _stored_pages(graph: Graph) -> Iterator["StoredPage"]:
    from linksieve.export.markdown import StoredPage

    sql = "SELECT id, url, title, content_hash FROM urls WHERE state = 'fetched'"
    for task, url, title, content_hash in graph._reader.rows(sql):
        # One body at a time, since a batch of rows could hold gigabytes of them.
        if (html := graph._reader.html_of(task)) is not None:
            yield StoredPage(url, title, content_hash, html)
