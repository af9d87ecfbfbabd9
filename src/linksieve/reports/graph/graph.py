"""The Graph: a crawl file, read lazily."""

import shutil
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack, get_args

from linksieve.core.errors import InputError
from linksieve.core.rules.verdicts import REQUESTED, State
from linksieve.core.store import items, nodes, runs
from linksieve.core.store.database import Occasion
from linksieve.core.store.nodes import Problem
from linksieve.core.store.reader import Reader
from linksieve.core.store.runs import PageEvent, Run
from linksieve.core.text import suggestion
from linksieve.reports.graph import frames, tables
from linksieve.reports.graph.diff import Change, differences
from linksieve.reports.graph.explain import Explanation, explain
from linksieve.reports.graph.history import after_run, run_to_compare
from linksieve.reports.graph.node import Node
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.graph.values import Edge, Rows
from linksieve.reports.markdown.options import ContentChoices, ContentOptions

if TYPE_CHECKING:
    import networkx
    import pandas


class Graph:
    """Iterating gives the nodes: every URL that was not skipped, in the order of discovery."""

    def __init__(self, reader: Reader, temporary_folder: Path | None = None) -> None:
        """`temporary_folder` is deleted when the file is closed."""
        self.stored = StoredCrawl(reader)  # for our reports and commands; not public
        # Nodes and sequences refer to the reader, so they stay usable after the Graph is dropped.
        self._close = weakref.finalize(reader, _close, reader.db.close, temporary_folder)

    @classmethod
    def open(cls, path: Path, occasion: Occasion = "reading") -> Self:
        return cls(Reader.open(path, occasion))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._close()

    def __repr__(self) -> str:
        return f"<Graph of {self.stored.meta.home}: {len(self):,} nodes>"

    def __len__(self) -> int:
        return len(self.nodes)

    def __iter__(self) -> Iterator[Node]:
        return _nodes(self.stored)

    def __contains__(self, node: object) -> bool:
        return (node.url if isinstance(node, Node) else node) in self.nodes

    @property
    def path(self) -> Path:
        return self.stored.reader.path

    @property
    def nodes(self) -> Mapping[str, Node]:
        return _Nodes(self.stored)

    @property
    def skipped(self) -> Sequence[Node]:
        """The URLs that were refused, each with its `reason` and `detail`."""
        return Rows(lambda: _nodes(self.stored, skipped=True))

    @property
    def links(self) -> Sequence[Edge]:
        """Every link of every fetched page, followed or not."""
        return Rows(lambda: _edges(self.stored.links()))

    @property
    def edges(self) -> Sequence[Edge]:
        """The followed links between nodes that the edge rules keep."""
        return Rows(lambda: _edges(self.stored.edges()))

    @property
    def items(self) -> Sequence[dict[str, Any]]:
        """What `extract`, or a spider's callbacks, gave."""
        return Rows(lambda: items.shown(self.stored.reader))

    @property
    def problems(self) -> Sequence[Problem]:
        return Rows(lambda: nodes.problems(self.stored.reader))

    def get_node_by_url(self, url: str) -> Node | None:
        return self.nodes.get(url)

    def get_stats(self) -> dict[str, int]:
        """The number of URLs in each state, and the graph's totals."""
        states = self.stored.counts()
        total = states.total() - states["skipped"]
        scanned = sum(states[state] for state in REQUESTED)
        return {
            "total_nodes": total,
            "scanned_nodes": scanned,
            "unscanned_nodes": total - scanned,
            "total_edges": sum(1 for _ in self.stored.edges()),
            **{state: states[state] for state in get_args(State)},
        }

    def explain(self, url: str) -> Explanation:
        return explain(self.stored, url)

    def links_from(self, url: str) -> list[Edge]:
        return list(_edges(self.stored.links(self.stored.identify(url) or url)))

    def links_to(self, url: str) -> list[Edge]:
        return list(_edges(self.stored.links_to(self.stored.identify(url) or url)))

    def shortest_path(self, source: str, target: str) -> list[str] | None:
        """The URLs along the fewest edges from one node to another; None if there is no way."""
        start, goal = self.nodes.get(source), self.nodes.get(target)
        if start is None or goal is None:
            return None
        came_from: dict[str, str | None] = {start.url: None}
        waiting = deque([start.url])
        while waiting and goal.url not in came_from:
            for page, url, *_ in self.stored.edges(waiting.popleft()):
                if url not in came_from:
                    came_from[url] = page
                    waiting.append(url)
        if goal.url not in came_from:
            return None
        path = [goal.url]
        while previous := came_from[path[-1]]:
            path.append(previous)
        return path[::-1]

    def diff(self, other: "Graph | None" = None, *, since: int | None = None) -> list[Change]:
        """What changed from this crawl to a later one; or else in its last run, or since a run."""
        if other is None:
            reader = self.stored.reader
            with reader.snapshot(), self.as_of(run_to_compare(reader, since)) as old:
                return old.diff(self)
        if since is not None:
            raise InputError("since is for the runs of one crawl, and not for two crawls")
        return list(differences(self.stored, other.stored))

    @property
    def runs(self) -> Sequence[Run]:
        """Those that the file keeps, the oldest first."""
        return runs.kept(self.stored.reader)

    def history(self, url: str) -> list[PageEvent]:
        """What each kept run changed at this URL."""
        explained = self.explain(url)
        events = list(runs.events_of(self.stored.reader, explained.url))
        if not events and explained.state == "unseen" and not explained.reason:
            hint = f"; did you mean {explained.nearest[0]}?" if explained.nearest else ""
            raise InputError(f"the crawl has never met {explained.url}{hint}")
        return events

    def as_of(self, run: int) -> "Graph":
        """The crawl as it was after one of its kept runs. It is read from a temporary copy."""
        return Graph(after_run(self.stored.reader, run))

    def markdown(self, **options: Unpack[ContentChoices]) -> Iterator[tables.Row]:
        """The rows of `export markdown`, one for each page."""
        return self._content(ContentOptions.of(**options))

    def chunks(
        self, size: int | None = None, *, overlap: int = 0, **options: Unpack[ContentChoices]
    ) -> Iterator[tables.Row]:
        """The rows of `export markdown --chunks`, each within `size` characters."""
        return self._content(
            ContentOptions.of(chunks=True, chunk_size=size, chunk_overlap=overlap, **options)
        )

    def _content(self, options: ContentOptions) -> Iterator[tables.Row]:
        from linksieve.reports.markdown import corpus  # the HTML parser is slow to import

        corpus.check_html_was_kept(self.stored.reader)
        return corpus.Corpus(self.stored.reader, options).rows()

    def to_networkx(self) -> "networkx.DiGraph[str]":
        with self.stored.reader.snapshot():
            return frames.to_networkx(self, self.edges)

    def to_pandas(self, table: str = "pages") -> "pandas.DataFrame":
        """One of pages, skipped, links, edges, items or hosts."""
        with self.stored.reader.snapshot():
            return frames.to_pandas(self.table(table))

    def table(self, name: str) -> tables.Table:
        if name == "pages":
            return tables.page_table(self.stored)
        if name == "skipped":
            return tables.node_table(self.skipped)
        if name in ("links", "edges"):
            return tables.edge_table(self.links if name == "links" else self.edges)
        if name == "items":
            return tables.item_table(self.items)
        if name == "hosts":
            return tables.host_table(self.stored)
        hint = suggestion(name, tables.TABLES) or f"; there are {', '.join(tables.TABLES)}"
        raise InputError(f"there is no table '{name}'{hint}")


class _Nodes(Mapping[str, Node]):
    def __init__(self, crawl: StoredCrawl) -> None:
        self._crawl = crawl

    def __getitem__(self, url: str) -> Node:
        known = self._crawl.identify(url) if isinstance(url, str) else None
        if not known or not (node := nodes.node(self._crawl.reader, known)):
            raise KeyError(url)
        return Node.of(node, self._crawl)

    def __iter__(self) -> Iterator[str]:
        return nodes.node_urls(self._crawl.reader)

    def __len__(self) -> int:
        return sum(count for state, count in self._crawl.counts().items() if state != "skipped")


def _close(close_file: Callable[[], None], temporary_folder: Path | None) -> None:
    close_file()  # first, because Windows cannot delete an open file
    if temporary_folder:
        shutil.rmtree(temporary_folder, ignore_errors=True)


def _nodes(crawl: StoredCrawl, *, skipped: bool = False) -> Iterator[Node]:
    return (Node.of(node, crawl) for node in nodes.nodes(crawl.reader, skipped=skipped))


def _edges(rows: Iterator[Any]) -> Iterator[Edge]:
    return (Edge._make(row[:5]) for row in rows)
