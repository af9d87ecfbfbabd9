"""The tools that only read the crawl file. Their docstrings are what the agent is told."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from linksieve import api
from linksieve.core.errors import InputError
from linksieve.core.text import suggestion
from linksieve.mcp_server import answers
from linksieve.mcp_server.answers import Answer
from linksieve.reports.audit.checks import CHECKS
from linksieve.reports.audit.findings import audit_graph
from linksieve.reports.graph.graph import Graph
from linksieve.reports.markdown.corpus import check_html_was_kept

Url = Annotated[str, Field(description="A URL, or a path such as /about.")]
Offset = Annotated[int, Field(ge=0, description="The next_offset of the answer before.")]
Limit = Annotated[int, Field(ge=1, le=100)]
Patterns = Annotated[list[str] | None, Field(description="Regular expressions, searched in URLs.")]


class StoredTools:
    """Each call opens the file, so it sees the latest run."""

    NAMES = ("overview", "search", "page", "explain", "findings", "changes", "what_if")

    def __init__(self, path: Path) -> None:
        self._path = path

    def overview(self) -> Answer:
        """What was crawled and when, and what failed or was skipped."""
        with Graph.open(self._path) as graph:
            starts = answers.bounded(list(graph.stored.meta.start_urls))
            runs = [answers.bounded(run._asdict()) for run in graph.runs[-3:]]
            summary = answers.summary(api.summary(graph))
            return {"start_urls": starts, "last_runs": runs, "summary": summary}

    def search(
        self, query: str, limit: Limit = 10, offset: Annotated[Offset, Field(le=1000)] = 0
    ) -> Answer:
        """Find the sections of the site's pages and documents that best match some words.

        The query is plain text, with no operators. Give a result's url to `page` for all its text.
        """
        with Graph.open(self._path) as graph:
            found = api.search(graph, query, limit=offset + limit + 1)
        return answers.rows("results", map(asdict, found), offset, limit)

    def page(self, url: Url, offset: Offset = 0) -> Answer:
        """The stored text of a page or document, as Markdown."""
        with Graph.open(self._path) as graph:
            url = graph.stored.final_url(graph.stored.identify(url) or url)
            node = graph.get_node_by_url(url)
            if node is None or node.state != "fetched":
                why = graph.explain(url)
                raise InputError(f"{why.url} is no page of the crawl ({why.state}): {why.detail}")
            if (markdown := node.markdown) is None:
                check_html_was_kept(graph.stored.reader)
                raise InputError(f"{node.url} was crawled without --keep-html")
            return {"url": node.url, "title": node.title} | answers.text(markdown, offset)

    def explain(self, url: Url) -> Answer:
        """Why a URL was or was not crawled: its state, the deciding rule, and what links to it."""
        with Graph.open(self._path) as graph:
            return dict(answers.bounded(asdict(graph.explain(url))))

    def findings(
        self,
        kind: Annotated[str | None, Field(description="One of the kinds in `counts`.")] = None,
        severity: Literal["error", "warning", "notice"] | None = None,
        limit: Limit = 20,
        offset: Offset = 0,
    ) -> Answer:
        """What an audit finds wrong with the site, such as broken links, the gravest first."""
        if kind is not None and kind not in CHECKS:
            raise InputError(f"there is no kind '{kind}'{suggestion(kind, CHECKS)}")
        with Graph.open(self._path) as graph:
            audit = audit_graph(graph)
            kinds = [each for each in audit.counts if kind in (None, each)]
            kinds = [each for each in kinds if severity in (None, CHECKS[each].severity)]
            found = ({"severity": each.severity, **asdict(each)} for each in audit.stream(kinds))
            gaps = answers.bounded([*audit.partial, *audit.notes])
            head = {"counts": dict(audit.counts), "not_checked": gaps}
            return head | answers.rows("findings", found, offset, limit)

    def changes(
        self,
        since: Annotated[int | None, Field(description="The number of a run.")] = None,
        limit: Limit = 20,
        offset: Offset = 0,
    ) -> Answer:
        """The pages that are new, changed or gone in the last update, or since an earlier run."""
        with Graph.open(self._path) as graph:
            found = (
                {k: v for k, v in asdict(each).items() if v} for each in graph.diff(since=since)
            )
            return answers.rows("changes", found, offset, limit)

    def what_if(
        self,
        exclude: Patterns = None,
        include: Patterns = None,
        drop_params: Annotated[list[str] | None, Field(description="Query parameters.")] = None,
        max_depth: int | None = None,
        limit: Limit = 50,
        offset: Offset = 0,
    ) -> Answer:
        """Which pages the crawl would gain or lose under other rules. It changes nothing.

        A setting that is given replaces the crawl's own, and an empty list lifts it.
        """
        given = {"exclude": exclude, "include": include, "drop_params": drop_params}
        settings = {k: v for k, v in (given | {"max_depth": max_depth}).items() if v is not None}
        with Graph.open(self._path) as graph:
            result = api.what_if(graph, **settings)  # type: ignore[arg-type]
        sides = {"gained": result.gained, "lost": result.lost}

        def pages() -> Iterator[Answer]:
            for change, by_rule in sides.items():
                for rule, urls in by_rule.items():
                    yield from ({"change": change, "url": url, "detail": rule} for url in urls)

        totals = {change: sum(map(len, by_rule.values())) for change, by_rule in sides.items()}
        return totals | {"caveats": result.caveats} | answers.rows("pages", pages(), offset, limit)
