"""The Graph: a crawl file, read lazily."""

import weakref
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

from linksieve.core.errors import InputError
from linksieve.core.rules.verdicts import REQUESTED, State
from linksieve.core.store import nodes
from linksieve.core.store.nodes import Node, Problem
from linksieve.core.store.reader import Reader
from linksieve.core.text import suggestion
from linksieve.reports.graph import frames, tables
from linksieve.reports.graph.diff import Change, differences
from linksieve.reports.graph.explain import Explanation, explain
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.graph.values import Edge, Rows

if TYPE_CHECKING:
    import networkx
    import pandas


class Graph:
    """Iterating gives the nodes: every URL met that was not skipped, in the order of finding."""

    def __init__(self, reader: Reader) -> None:
        self._crawl = StoredCrawl(reader)
        self._reader = reader
        # Nodes and sequences hold the reader, so they stay usable after the Graph is dropped.
        self._cleanups: list[Callable[[], object]] = [weakref.finalize(reader, reader.db.close)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for cleanup in self._cleanups:
            cleanup()

    def __repr__(self) -> str:
        return f"<Graph of {self._crawl.meta.home}: {len(self):,} nodes>"

    def __len__(self) -> int:
        return len(self.nodes)

    def __iter__(self) -> Iterator[Node]:
        return nodes.nodes(self._reader)

    def __contains__(self, node: object) -> bool:
        return (node.url if isinstance(node, Node) else node) in self.nodes

    @property
    def path(self) -> Path:
        return self._reader.path

    @property
    def nodes(self) -> Mapping[str, Node]:
        return _Nodes(self._crawl)

    @property
    def skipped(self) -> Sequence[Node]:
        """The URLs that were refused, each with its `reason` and `detail`."""
        return Rows(lambda: nodes.nodes(self._reader, skipped=True))

    @property
    def links(self) -> Sequence[Edge]:
        """Every link of every fetched page, followed or not."""
        return Rows(lambda: _edges(self._crawl.links()))

    @property
    def edges(self) -> Sequence[Edge]:
        """The followed links between nodes that the edge rules keep."""
        return Rows(lambda: _edges(self._crawl.edges()))

    @property
    def items(self) -> Sequence[dict[str, Any]]:
        """What `extract`, or a spider's callbacks, gave."""
        return Rows(lambda: nodes.items(self._reader))

    @property
    def problems(self) -> Sequence[Problem]:
        return Rows(lambda: nodes.problems(self._reader))

    def get_node_by_url(self, url: str) -> Node | None:
        return self.nodes.get(url)

    def get_stats(self) -> dict[str, int]:
        """The number of URLs in each state, and the graph's totals."""
        states = self._crawl.counts()
        total = states.total() - states["skipped"]
        scanned = sum(states[state] for state in REQUESTED)
        return {
            "total_nodes": total,
            "scanned_nodes": scanned,
            "unscanned_nodes": total - scanned,
            "total_edges": sum(1 for _ in self._crawl.edges()),
            **{state: states[state] for state in get_args(State)},
        }

    def explain(self, url: str) -> Explanation:
        return explain(self._crawl, url)

    def links_from(self, url: str) -> list[Edge]:
        return list(_edges(self._crawl.links(self._crawl.identify(url) or url)))

    def links_to(self, url: str) -> list[Edge]:
        return list(_edges(self._crawl.links_to(self._crawl.identify(url) or url)))

    def shortest_path(self, source: str, target: str) -> list[str] | None:
        """The URLs along the fewest edges from one node to another; None if there is no way."""
        start, goal = self.nodes.get(source), self.nodes.get(target)
        if start is None or goal is None:
            return None
        came_from: dict[str, str | None] = {start.url: None}
        waiting = deque([start.url])
        while waiting and goal.url not in came_from:
            for page, url, *_ in self._crawl.edges(waiting.popleft()):
                if url not in came_from:
                    came_from[url] = page
                    waiting.append(url)
        if goal.url not in came_from:
            return None
        path = [goal.url]
        while previous := came_from[path[-1]]:
            path.append(previous)
        return path[::-1]

    def diff(self, other: "Graph") -> list[Change]:
        """What changed from this crawl, the older, to `other`."""
        return list(differences(self._crawl, other._crawl))

    def to_networkx(self) -> "networkx.DiGraph[str]":
        with self._reader.snapshot():
            return frames.to_networkx(self, self.edges)

    def to_pandas(self, table: str = "pages") -> "pandas.DataFrame":
        """One of pages, skipped, links, edges or items."""
        with self._reader.snapshot():
            return frames.to_pandas(self._table(table))

    def _table(self, name: str) -> tables.Table:
        if name == "pages":
            return tables.page_table(self._crawl)
        if name == "skipped":
            return tables.node_table(self.skipped)
        if name in ("links", "edges"):
            return tables.edge_table(self.links if name == "links" else self.edges)
        if name == "items":
            return tables.item_table(self.items)
        hint = suggestion(name, tables.TABLES) or f"; there are {', '.join(tables.TABLES)}"
        raise InputError(f"there is no table '{name}'{hint}")


class _Nodes(Mapping[str, Node]):
    def __init__(self, crawl: StoredCrawl) -> None:
        self._crawl = crawl

    def __getitem__(self, url: str) -> Node:
        known = self._crawl.identify(url) if isinstance(url, str) else None
        if not known or not (node := nodes.node(self._crawl.reader, known)):
            raise KeyError(url)
        return node

    def __iter__(self) -> Iterator[str]:
        return nodes.node_urls(self._crawl.reader)

    def __len__(self) -> int:
        return sum(count for state, count in self._crawl.counts().items() if state != "skipped")


def _edges(rows: Iterator[Any]) -> Iterator[Edge]:
    return (Edge._make(row[:5]) for row in rows)
