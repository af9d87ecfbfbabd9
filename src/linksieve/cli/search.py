import re
from dataclasses import asdict
from typing import Annotated

import typer

from linksieve.cli.flags import AsJson, CrawlFile
from linksieve.cli.output import say, show, show_json
from linksieve.core.errors import InputError
from linksieve.core.rules.readable import with_readable_urls
from linksieve.reports.graph.graph import Graph
from linksieve.reports.search.results import search

_FLAG = re.compile(r"--?[a-zA-Z][\w-]*(=.*)?")


def command(
    file: CrawlFile,
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help="Words to look for. None is an operator.")
    ],
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="The most results.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Find the sections that best match a query. The first search builds an index, FILE-search."""
    if len(query) > 1 and (flag := next(filter(_FLAG.fullmatch, query), None)):
        raise InputError(
            f"search has no option {flag}. To look for that text, put the whole query in quotes"
        )
    with Graph.open(file) as graph:
        results = search(graph.stored, " ".join(query), limit, lambda: say(f"Indexing {file}…"))
    for number, result in enumerate(results):
        if as_json:
            show_json(asdict(result))
        else:
            heading = " > ".join(result.headings) or result.title or result.url
            link = with_readable_urls(result.link)
            show(*[""] * bool(number), heading, f"  {link}", f"  {result.snippet}")
    if not results:
        say("No section matches.")
