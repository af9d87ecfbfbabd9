"""The graph as one document, streamed: GraphML, DOT, and nodes and edges in JSON."""

from collections.abc import Iterator, Mapping
from typing import TextIO

from linksieve.core import urls
from linksieve.core.text import inert
from linksieve.reports.export import formats
from linksieve.reports.export.formats import xml_text
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.tables import NODE_COLUMNS, Row, flat

_GRAPHML_TYPES = {str: "string", int: "long", float: "double", bool: "boolean"}
_EDGE_ATTRIBUTES = ("kind", "anchor_text", "rel")
_FILLS = {
    "fetched": "#dbeafe",
    "redirect": "#fde68a",
    "not_html": "#e9d5ff",
    "failed": "#fca5a5",
    "queued": "#e5e7eb",
}
_DOT_PIECE = 3000  # characters; Graphviz refuses a quoted string of over 16,384 bytes


def write_graphml(graph: Graph, out: TextIO) -> None:
    out.write('<?xml version="1.0" encoding="utf-8"?>\n')
    out.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
    # Gephi takes `size` for how large to draw a node, so the page's size needs another name.
    node_keys = {("bytes" if n == "size" else n): kind for n, kind in NODE_COLUMNS.items()}
    edge_keys = dict.fromkeys(_EDGE_ATTRIBUTES, str)
    for owner, keys in (("node", {"label": str, **node_keys}), ("edge", edge_keys)):
        for name, kind in keys.items():
            typed = f'attr.name="{name}" attr.type="{_GRAPHML_TYPES[kind]}"'
            out.write(f'<key id="{name}" for="{owner}" {typed}/>\n')
    out.write('<graph edgedefault="directed">\n')
    for row in map(flat, graph):
        row["label"], row["bytes"] = row["title"] or row["url"], row.pop("size")
        out.write(f'<node id="{xml_text(row["url"])}">{_data(row)}</node>\n')
    for source, target, *attributes in graph.edges:
        data = _data(dict(zip(_EDGE_ATTRIBUTES, attributes, strict=True)))
        out.write(f'<edge source="{xml_text(source)}" target="{xml_text(target)}">{data}</edge>\n')
    out.write("</graph>\n</graphml>\n")


def write_dot(graph: Graph, out: TextIO) -> None:
    out.write("digraph site {\n")
    out.write('graph [rankdir=LR, overlap=false];\nnode [shape=box, style="rounded,filled"];\n')
    home = (start := graph.stored.meta.home) and urls.origin_of(start)
    for row in map(flat, graph):
        url = row["url"]
        label = urls.target_of(url) if urls.origin_of(url) == home else url
        attributes = {
            "label": label.replace("&", "&amp;"),  # Graphviz reads entities in a label
            "fillcolor": _FILLS[row["state"]],
            **{name: row[name] for name in ("title", "state", "depth", "response_status")},
        }
        out.write(f"{_quoted(url)} [{_dot_attributes(attributes)}];\n")
    for edge in graph.edges:
        listed = _dot_attributes({"kind": edge.kind, "anchor_text": edge.anchor_text})
        out.write(f"{_quoted(edge.source_url)} -> {_quoted(edge.target_url)} [{listed}];\n")
    out.write("}\n")


def write_node_link(graph: Graph, out: TextIO) -> None:
    """The shape that networkx's `node_link_graph` reads."""
    out.write('{"directed": true, "multigraph": false, "graph": {},\n"nodes": ')
    formats.write_json(_nodes(graph), out)
    out.write(',\n"edges": ')
    formats.write_json(_edges(graph), out)
    out.write("}\n")


def write_lines(graph: Graph, out: TextIO) -> None:
    formats.write_jsonl(({"type": "node", **row} for row in _nodes(graph)), out)
    formats.write_jsonl(({"type": "edge", **row} for row in _edges(graph)), out)


def _nodes(graph: Graph) -> Iterator[Row]:
    return ({"id": node.url, **flat(node)} for node in graph)


def _edges(graph: Graph) -> Iterator[Row]:
    names = ("source", "target", *_EDGE_ATTRIBUTES)
    return (dict(zip(names, edge, strict=True)) for edge in graph.edges)


def _data(row: Row) -> str:
    return "".join(
        f'<data key="{name}">{xml_text(str(value).lower() if name == "scanned" else value)}</data>'
        for name, value in row.items()
        if value is not None and value != ""
    )


def _dot_attributes(attributes: Mapping[str, object]) -> str:
    return ", ".join(f"{n}={_quoted(str(v))}" for n, v in attributes.items() if v not in (None, ""))


def _quoted(text: str) -> str:
    text = inert(text)
    pieces = (text[at : at + _DOT_PIECE] for at in range(0, len(text), _DOT_PIECE))
    escaped = (piece.replace("\\", "\\\\").replace('"', '\\"') for piece in pieces)
    return '"' + '" + "'.join(escaped) + '"'
