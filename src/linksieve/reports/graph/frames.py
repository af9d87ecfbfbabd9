"""A crawl in the types of other libraries: networkx, pandas and Arrow. Each is optional."""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, BinaryIO

from linksieve.core.errors import require
from linksieve.core.store.nodes import StoredNode
from linksieve.reports.graph.tables import Table, column_values, flat
from linksieve.reports.graph.values import Edge

if TYPE_CHECKING:
    import networkx
    import pandas

# These types allow missing values, so a column of depths is not converted to floats.
_PANDAS_TYPES = {str: "string", int: "Int64", float: "Float64", bool: "boolean"}
_ARROW_TYPES = {str: "string", int: "int64", float: "float64", bool: "bool"}
_ROW_GROUP = 10_000  # rows in memory at once


def to_networkx(nodes: Iterable[StoredNode], edges: Iterable[Edge]) -> "networkx.DiGraph[str]":
    """An attribute with no value is left out, since networkx's own writers refuse None."""
    network: networkx.DiGraph[str] = require("networkx", "networkx").DiGraph()
    for node in nodes:
        known = {name: value for name, value in flat(node).items() if value is not None}
        network.add_node(node.url, **known)
    network.add_edges_from(
        (source, target, {"kind": kind, "anchor_text": text, "rel": rel})
        for source, target, kind, text, rel in edges
    )
    return network


def to_pandas(table: Table) -> "pandas.DataFrame":
    library = require("pandas", "pandas")
    rows, columns = list(table.flat_rows()), table.columns()
    arrays = {
        name: library.array(column_values(rows, name, kind), dtype=_PANDAS_TYPES[kind])
        for name, kind in columns.items()
    }
    frame: pandas.DataFrame = library.DataFrame(arrays)
    return frame


def write_parquet(table: Table, file: BinaryIO) -> None:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    columns = table.columns()
    schema = arrow.schema([(name, _ARROW_TYPES[kind]) for name, kind in columns.items()])
    rows = iter(table.flat_rows())
    with parquet.ParquetWriter(file, schema) as writer:
        while group := list(itertools.islice(rows, _ROW_GROUP)):
            values = {name: column_values(group, name, kind) for name, kind in columns.items()}
            writer.write_table(arrow.table(values, schema=schema))
