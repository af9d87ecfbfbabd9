"""A crawl's tables as rows: nested for JSON, and flat and typed for tools that want columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from linksieve.core.store.hosts import Host, hosts
from linksieve.core.store.nodes import AuditedNode, StoredNode, audited_nodes
from linksieve.core.text import json_text
from linksieve.reports.graph.googlebot import Googlebot
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.graph.values import Edge

TABLES = ("pages", "skipped", "links", "edges", "items", "hosts")

Row = Mapping[str, Any]
Columns = dict[str, type]  # each is str, int, float or bool

_NODE_FIELDS: Columns = {
    "url": str,
    "state": str,
    "depth": int,
    "scanned": bool,
    "response_status": int,
    "content_type": str,
    "title": str,
    "reason": str,
    "detail": str,
}
_PAGE_FACTS: Columns = {
    **dict.fromkeys(("description", "h1", "canonical_url", "language", "robots"), str),
    "size": int,
    "elapsed": float,
    "content_hash": str,
}
NODE_COLUMNS: Columns = {**_NODE_FIELDS, **_PAGE_FACTS, "metadata": str, "user_data": str}
_HEADERS = {
    "x_robots_tag": "x-robots-tag",
    "cache_control": "cache-control",
    "content_language": "content-language",
    "link_header": "link",
    "refresh_header": "refresh",
}
_AUDIT_COLUMNS: Columns = {
    "indexable": bool,
    "indexability": str,
    "word_count": int,
    "in_links": int,
    **dict.fromkeys(_HEADERS, str),
}

_LARGEST_INT = 2**63 - 1
_LARGEST_EXACT_FLOAT = 2**53


@dataclass(frozen=True)
class Table:
    """Each function reads the file again, so a whole table is never in memory."""

    rows: Callable[[], Iterable[Row]]
    columns: Callable[[], Columns]
    flat_rows: Callable[[], Iterable[Row]]
    # For a folder, once the rows have been read: whether the file of an earlier export is to go.
    is_gone: Callable[[str], bool] = lambda url: False


def page_table(crawl: StoredCrawl) -> Table:
    """The nodes, each with what an audit needs of it."""

    def rows(shape: Callable[[StoredNode], Row]) -> Iterator[Row]:
        googlebot = Googlebot(crawl)
        for page in audited_nodes(crawl.reader):
            yield {**shape(page.node), **_for_audit(googlebot, page)}

    return Table(lambda: rows(_whole), lambda: NODE_COLUMNS | _AUDIT_COLUMNS, lambda: rows(flat))


def node_table(nodes: Iterable[StoredNode]) -> Table:
    return Table(lambda: map(_whole, nodes), lambda: NODE_COLUMNS, lambda: map(flat, nodes))


def edge_table(edges: Iterable[Edge]) -> Table:
    rows = partial(map, Edge._asdict, edges)
    return Table(rows, lambda: dict.fromkeys(Edge._fields, str), rows)


def host_table(crawl: StoredCrawl) -> Table:
    def rows() -> Iterator[Row]:
        return map(Host._asdict, hosts(crawl.reader))

    return Table(rows, lambda: Host.__annotations__ | {"reasons": str}, rows)


def item_table(items: Iterable[Row], fields: Sequence[str] = ()) -> Table:
    """With `fields`, only those have columns."""

    def columns() -> Columns:
        found = _columns_of(items)
        return {name: found.get(name, str) for name in fields} or found

    return Table(lambda: items, columns, lambda: items)


def flat(node: StoredNode) -> dict[str, Any]:
    """The page's own facts get columns. What user code added stays together, as JSON text."""
    row = {name: getattr(node, name) for name in _NODE_FIELDS}
    rest = dict(node.metadata)
    for name, kind in _PAGE_FACTS.items():
        # A plugin may have put a value of another type under the same name.
        row[name] = rest.pop(name) if type(rest.get(name)) is kind else None
    if isinstance(node.title, str):
        del rest["title"]
    else:
        row["title"] = None
    row["metadata"] = json_text(rest) if rest else None
    row["user_data"] = json_text(node.user_data) if node.user_data else None
    return row


def column_values(rows: Sequence[Row], name: str, kind: type) -> list[Any]:
    """One column, with every value of its type or None."""
    values = [row.get(name) for row in rows]
    convert = json_text if kind is str else kind
    return [v if v is None or type(v) is kind else convert(v) for v in values]


def _whole(node: StoredNode) -> Row:
    fields = {name: getattr(node, name) for name in _NODE_FIELDS}
    return fields | {"metadata": node.metadata, "user_data": node.user_data}


def _for_audit(googlebot: Googlebot, page: AuditedNode) -> Row:
    cause = googlebot.indexability(page.node, page.robots, page.canonical_url)
    return {
        "indexable": cause and cause == "indexable",
        "indexability": cause,
        "word_count": page.word_count,
        "in_links": page.in_links,
        **{column: page.headers.get(name) for column, name in _HEADERS.items()},
    }


def _columns_of(items: Iterable[Row]) -> Columns:
    """For each field, the narrowest type that represents all its values exactly, or else text."""
    seen: dict[str, set[type]] = {}
    too_large_for_float: set[str] = set()
    for item in items:
        for name, value in item.items():
            kinds = seen.setdefault(name, set())
            if type(value) is int and abs(value) > _LARGEST_EXACT_FLOAT:
                too_large_for_float.add(name)
                kinds.add(int if abs(value) <= _LARGEST_INT else str)
            elif value is not None:
                kinds.add(type(value))
    columns: Columns = {}
    for name, kinds in seen.items():
        if kinds == {int, float} and name not in too_large_for_float:
            kinds = {float}
        columns[name] = kinds.pop() if kinds in ({int}, {float}, {bool}) else str
    return columns
