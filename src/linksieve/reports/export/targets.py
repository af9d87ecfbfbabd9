"""What can be exported, and in which formats. The help and the manual are made from this."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TextIO

from linksieve.core.errors import InputError
from linksieve.core.text import suggestion
from linksieve.reports.export import folder, formats, networks
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.tables import TABLES, Table
from linksieve.reports.markdown.options import ContentOptions

OF_AUDIT = ("findings", "redirects", "resources")  # their tables are in audit/tables.py
OF_CONTENT = ("markdown", "dropped", "changes", "gone")
_ROWS = (*TABLES, *OF_AUDIT, *OF_CONTENT)
_AS_JSON = (*_ROWS, "graph")
EXPORTS = (*_AS_JSON, "sitemap")
_DEFAULTS = ContentOptions()

TableWriter = Callable[[Table, Path | None], None]


class Format(NamedTuple):
    names: tuple[str, ...]  # for `--format`, and as extensions; the first is the one shown
    exports: tuple[str, ...]
    write_table: TableWriter | None = None
    write_graph: Callable[[Graph, TextIO], None] | None = None


def _text(write: Callable[..., None]) -> TableWriter:
    def write_table(table: Table, out: Path | None) -> None:
        with formats.text_output(out) as text:
            write(table.rows(), text)

    return write_table


def _csv(table: Table, out: Path | None) -> None:
    with formats.text_output(out, for_excel=True) as text:
        formats.write_csv(table.flat_rows(), text, list(table.columns()))


_JSON_LINES = tuple(formats.JSON_LINES_NAMES)
FORMATS = (
    Format(_JSON_LINES, _AS_JSON, _text(formats.write_jsonl), networks.write_lines),
    Format(("json",), _AS_JSON, _text(formats.write_json), networks.write_node_link),
    Format(("csv",), _ROWS, _csv),
    Format(("parquet",), _ROWS, formats.write_parquet),
    Format(("xml",), ("items", "sitemap"), _text(formats.write_xml)),
    Format(("graphml",), ("graph",), write_graph=networks.write_graphml),
    Format(("dot", "gv"), ("graph",), write_graph=networks.write_dot),
    Format(("md",), ("markdown",), folder.write),
)
_BY_NAME = {name: each for each in FORMATS for name in each.names}


def formats_of(what: str) -> list[str]:
    return [each.names[0] for each in FORMATS if what in each.exports]


def choose_format(what: str, out: Path | None, asked: str | None) -> Format:
    """The format that was asked for, else that of the extension, else the first that fits."""
    if what not in EXPORTS:
        hint = suggestion(what, EXPORTS) or f"; choose one of {', '.join(EXPORTS)}"
        raise InputError(f"cannot export '{what}'{hint}")
    name = (asked or (out.suffix[1:] if out else "")).lower()
    if what == "markdown" and out and not asked and (out.is_dir() or name not in _BY_NAME):
        name = "md"
    chosen = _BY_NAME.get(name or formats_of(what)[0])
    if chosen is None or what not in chosen.exports:
        hint = f"; {name} is for {', '.join(chosen.exports)}" if chosen else ""
        raise InputError(
            f"{what} cannot be written as '{name}': give -o the extension, or --format the "
            f"name, of one of {', '.join(formats_of(what))}{hint}"
        )
    return chosen


def export(
    graph: Graph,
    what: str,
    chosen: Format,
    out: Path | None,
    options: ContentOptions = _DEFAULTS,
    since: int | None = None,
) -> None:
    """Write to `out`, or to standard output for None."""
    with graph.stored.reader.snapshot():
        if what == "graph" and chosen.write_graph:
            with formats.text_output(out) as text:
                chosen.write_graph(graph, text)
        elif chosen.write_table:
            chosen.write_table(_table(graph, what, options, since), out)


def _table(graph: Graph, what: str, options: ContentOptions, since: int | None) -> Table:
    if what in TABLES and since is None:
        return graph.table(what)
    from linksieve.reports.export import changes, markdown  # the HTML parser is slow to import

    if what == "items":
        return changes.item_feed(graph, since or 0)
    if what == "changes":
        return changes.page_feed(graph, since or 0, options)
    if what == "gone":
        return changes.gone_table(graph, options)
    if what == "dropped":
        return markdown.dropped_table(graph.stored, options)
    if options.changed:
        return changes.changed_table(graph, options)
    return markdown.markdown_table(graph.stored, options)
