from pathlib import Path
from typing import Annotated

import typer

from linksieve.cli.flags import CrawlFile, Quiet
from linksieve.cli.inputs import files_of_crawl, refuse_replacing
from linksieve.cli.markdown_flags import Amount, Content, Drop, Keep, LinkTargets, flag
from linksieve.cli.output import say
from linksieve.core.errors import InputError
from linksieve.reports.audit.tables import audit_table
from linksieve.reports.export.sitemap import write_sitemap
from linksieve.reports.export.targets import (
    EXPORTS,
    FORMATS,
    OF_AUDIT,
    OF_CONTENT,
    choose_format,
    export,
)
from linksieve.reports.graph.graph import Graph
from linksieve.reports.markdown.options import ContentOptions
from linksieve.reports.sitemap import sitemap_of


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
            help=f"One of {', '.join(each.names[0] for each in FORMATS)}.",
        ),
    ] = None,
    since: Annotated[
        int | None,
        typer.Option(
            metavar="RUN",
            min=0,
            help="For changes and items: the pages that differ from what they were after this run. "
            "By default every page is new. linksieve history lists the runs.",
        ),
    ] = None,
    content: Content = Amount.MAIN,
    keep: Keep = None,
    drop: Drop = None,
    changed: Annotated[
        bool, flag("--changed", "Only pages whose content is new or changed in the last update.")
    ] = False,
    indexable: Annotated[bool, flag("--indexable", "Leave out noindex pages and copies.")] = False,
    chunks: Annotated[bool, flag("--chunks", "Split each page at its headings.")] = False,
    chunk_size: Annotated[
        int | None,
        flag("--chunk-size", "Keep each chunk within this many characters. Implies --chunks.", "N"),
    ] = None,
    chunk_overlap: Annotated[
        int,
        flag(
            "--chunk-overlap",
            "Where a section is split, repeat up to this many characters in the next chunk.",
            "N",
        ),
    ] = 0,
    link_targets: LinkTargets = True,
    quiet: Quiet = False,
) -> None:
    """Write a crawl's pages, links, items, graph, content or sitemap for other tools."""
    out = None if str(out) == "-" else out
    refuse_replacing(out, files_of_crawl(file))
    chosen_format = choose_format(what, out, asked_format)
    options = ContentOptions.of(
        content,
        keep or (),
        drop or (),
        changed=changed,
        indexable=indexable,
        link_targets=link_targets,
        chunks=chunks,
        chunk_size=chunk_size,
        chunk_overlap=chunk_overlap,
    )
    if options != ContentOptions() and what not in OF_CONTENT:
        raise InputError(f"the options for Markdown do not apply to {what}")
    if what == "dropped" and options != ContentOptions(
        options.everything, options.keep, options.drop
    ):
        raise InputError("dropped takes only --content, --keep and --drop")
    if since is not None and what not in ("changes", "items"):
        raise InputError(f"--since is for changes and items, and not for {what}")
    with Graph.open(file) as graph:
        if what in OF_AUDIT and chosen_format.write_table:
            chosen_format.write_table(audit_table(graph, what), out)
        elif what == "sitemap":
            write_sitemap(sitemap_of(graph), out)
        else:
            export(graph, what, chosen_format, out, options, since)
    if out and not quiet:
        say(f"Wrote {what} to {out}")
