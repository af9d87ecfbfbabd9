from pathlib import Path
from typing import Annotated

import typer

from linksieve.audit.tables import audit_table
from linksieve.cli.flags import CrawlFile
from linksieve.cli.output import say
from linksieve.export.targets import EXPORTS, FORMATS, OF_AUDIT, choose_format, export
from linksieve.graph.graph import Graph
from linksieve.store.reader import Reader


def command(
    file: CrawlFile,
    what: Annotated[str, typer.Argument(metavar="WHAT", help=f"One of {', '.join(EXPORTS)}.")],
    out: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A file, whose extension gives the format, or a folder for markdown. "
            "By default, standard output.",
        ),
    ] = None,
    asked_format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help=f"One of {', '.join(dict.fromkeys(each.names[0] for each in FORMATS))}.",
        ),
    ] = None,
) -> None:
    """Write a crawl's pages, links, items, graph or content for other tools."""
    out = None if str(out) == "-" else out
    chosen_format = choose_format(what, out, asked_format)
    with Graph(Reader.open(file)) as graph:
        if what in OF_AUDIT and chosen_format.write_table:
            chosen_format.write_table(audit_table(graph, what), out)
        else:
            export(graph, what, chosen_format, out)
    if out:
        say(f"Wrote {what} to {out}")
