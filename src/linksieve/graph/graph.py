"""The Graph: a crawl file, read lazily."""

import json
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

from linksieve.graph.diff import Change, differences
from linksieve.graph.explain import Explanation, explain
from linksieve.graph.stored import StoredCrawl
from linksieve.graph.values import NODE_COLUMNS, Edge, Node, Problem, Rows, node_from
from linksieve.rules.verdicts import REQUESTED, State
from linksieve.store.reader import Reader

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
        return f"<Graph of {self._crawl.meta.start_urls[0]}: {len(self):,} nodes>"

    def __len__(self) -> int:
        return len(self.nodes)

    def __iter__(self) -> Iterator[Node]:
        return _nodes(self._reader, "state != 'skipped'")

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
        return Rows(lambda: _nodes(self._reader, "state = 'skipped'"))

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
        """What a spider's callbacks gave."""
        # With IN, SQLite would sort every item before it gave the first.
        sql = """
            SELECT item FROM items i
            WHERE EXISTS (SELECT 1 FROM visited v WHERE v.task = i.task) ORDER BY id
        """
        return Rows(lambda: (json.loads(item) for (item,) in self._reader.rows(sql)))

    @property
    def problems(self) -> Sequence[Problem]:
        sql = """
            SELECT url, source, message FROM problems p WHERE task IS NULL
            OR EXISTS (SELECT 1 FROM visited v WHERE v.task = p.task)
            OR (SELECT state FROM verdicts j WHERE j.task = p.task) = 'queued'
        """
        return Rows(lambda: map(Problem._make, self._reader.rows(sql)))

    def get_node_by_url(self, url: str) -> Node | None:
        return self.nodes.get(url)

    def get_stats(self) -> dict[str, int]:
        """The number of URLs in each state, and the graph's totals."""
        states = self._crawl.counts()
        nodes = sum(states.values()) - states["skipped"]
        scanned = sum(states[state] for state in REQUESTED)
        return {
            "total_nodes": nodes,
            "scanned_nodes": scanned,
            "unscanned_nodes": nodes - scanned,
            "total_edges": sum(1 for _ in self._crawl.edges()),
            **{state: states[state] for state in get_args(State)},
        }

    def explain(self, url: str) -> Explanation:
        return explain(self._crawl, url)

    def links_from(self, url: str) -> list[Edge]:
        return list(_edges(self._crawl.links_from(self._crawl.identify(url) or url)))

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
            for page, url, *_ in self._crawl.edges_from(waiting.popleft()):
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
        from linksieve.graph.frames import to_networkx

        return to_networkx(self)

    def to_pandas(self, table: str = "pages") -> "pandas.DataFrame":
        """One of pages, skipped, links, edges or items."""
        from linksieve.graph.frames import to_pandas

        return to_pandas(self, table)


class _Nodes(Mapping[str, Node]):
    def __init__(self, crawl: StoredCrawl) -> None:
        self._crawl = crawl

    def __getitem__(self, url: str) -> Node:
        known = self._crawl.identify(url) if isinstance(url, str) else None
        row = known and self._crawl.url_row(known, NODE_COLUMNS)
        if not row or row[2] == "skipped":
            raise KeyError(url)
        return node_from(self._crawl.reader, row)

    def __iter__(self) -> Iterator[str]:
        sql = "SELECT url FROM urls WHERE state != 'skipped'"
        return (url for (url,) in self._crawl.reader.rows(sql))

    def __len__(self) -> int:
        sql = "SELECT count(*) FROM verdicts WHERE state != 'skipped' AND node = task"
        return int(self._crawl.reader.value(sql))


def _nodes(reader: Reader, condition: str) -> Iterator[Node]:
    sql = f"SELECT {NODE_COLUMNS} FROM pages WHERE {condition}"
    return (node_from(reader, row) for row in reader.rows(sql))


def _edges(rows: Iterator[Any]) -> Iterator[Edge]:
    return (Edge._make(row[:5]) for row in rows)
