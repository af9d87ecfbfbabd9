"""`linksieve explain`: what became of one URL."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from linksieve.cli.flags import AsJson, CrawlFile
from linksieve.cli.output import show, show_json
from linksieve.core.rules.readable import with_readable_urls
from linksieve.reports.graph.explain import Explanation
from linksieve.reports.graph.graph import Graph

_REFERRERS_SHOWN = 10


def command(
    file: CrawlFile,
    url: Annotated[str, typer.Argument(metavar="URL", help="A URL, or a path such as /about.")],
    as_json: AsJson = False,
) -> None:
    """Say what became of a URL, which rule decided, and how the crawl came to it."""
    with Graph.open(file) as graph:
        explanation = graph.explain(url)
    if as_json:
        show_json(asdict(explanation))
    else:
        show(*map(with_readable_urls, _lines(explanation)))


def _lines(explanation: Explanation) -> Iterator[str]:
    status, depth = explanation.response_status, explanation.depth
    facts = [explanation.reason, status and f"HTTP {status}"]
    facts.append(None if depth is None else f"depth {depth}")
    details = ", ".join(str(fact) for fact in facts if fact)
    referrers = explanation.referrers[:_REFERRERS_SHOWN]
    if more := len(explanation.referrers) - len(referrers):
        referrers.append(f"and {more:,} more (--json lists them)")
    yield explanation.url
    for heading, lines in {
        "state": [f"{explanation.state} ({details})" if details else explanation.state],
        "why": [explanation.detail] if explanation.detail else [],
        "link check": [explanation.link_check] if explanation.link_check else [],
        "due": [explanation.due] if explanation.due else [],
        "problems": explanation.problems,
        "linked from": referrers,
        "path": [f"> {url}" if step else url for step, url in enumerate(explanation.path)],
        "nearest": explanation.nearest,
    }.items():
        for number, line in enumerate(lines):
            yield f"  {'' if number else heading:<12} {line}"
