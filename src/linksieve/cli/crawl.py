import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any

import typer

from linksieve.cli import running
from linksieve.cli.default_store import store_of_folder, store_of_site
from linksieve.cli.flags import (
    ConfigFile,
    Quiet,
    SummaryAsJson,
    Verbose,
    chosen_settings,
    with_settings,
)
from linksieve.cli.inputs import files_of_settings, files_of_url_list
from linksieve.core import urls
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.starts import Start
from linksieve.core.errors import InputError
from linksieve.core.settings.groups import HelpGroup
from linksieve.core.settings.model import Settings
from linksieve.core.workers import pools, process_worker, spares


@with_settings()
def command(
    start_urls: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="URL",
            help="Where to start, or a built folder such as ./public. The scheme may be left out.",
        ),
    ] = None,
    url_list: Annotated[
        Path | None,
        typer.Option(
            "--urls",
            metavar="PATH",
            help="Start URLs: a list, a CSV table, a Nutch seed folder, or - for standard input. "
            "Paths are on the site of the first start URL.",
        ),
    ] = None,
    url_column: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The heading or number of the column that --urls means.",
            rich_help_panel=HelpGroup.SCOPE,
        ),
    ] = None,
    config: ConfigFile = None,
    fail_on: Annotated[
        str | None,
        typer.Option(
            metavar="KINDS",
            help="Exit 1 on these audit findings, such as 'broken'.",
            rich_help_panel=HelpGroup.AUDIT,
        ),
    ] = None,
    overwritten: Annotated[
        list[str] | None,
        typer.Option(
            *("--overwrite-output", "-O"),
            metavar="ITEMS",
            help="Write the extracted items to this .jsonl, .json, .csv, .xml or .parquet file.",
            rich_help_panel=HelpGroup.CONTENT,
        ),
    ] = None,
    appended: Annotated[
        list[str] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="ITEMS",
            help="Add the items to this file.",
            rich_help_panel=HelpGroup.CONTENT,
        ),
    ] = None,
    jsonl: Annotated[
        bool,
        typer.Option(
            "--jsonl",
            help="Print each page as a line of JSON, as it is stored.",
            rich_help_panel=HelpGroup.CONTENT,
        ),
    ] = False,
    as_json: SummaryAsJson = False,
    quiet: Quiet = False,
    verbose: Verbose = 0,
    **flags: Any,
) -> None:
    """Crawl a site into a crawl file, by default HOST.crawl. Run it again to resume."""
    chosen, file = chosen_settings(config, flags)
    settings = Settings.checked(chosen)
    site = next(iter(start_urls or file.start_urls), None)
    listed = _listed_starts(url_list, url_column, site) if url_list else iter(())
    first = [*map(Start, start_urls or ()), *islice(listed, 1)]
    first = first or [Start(typed, str(config)) for typed in file.start_urls]
    starts: Iterable[Start] = chain(first, listed)
    if not (first or settings.store):
        raise InputError("no start URL was given; try: linksieve crawl example.com")
    own: list[Extension] = []
    inputs = [config, *files_of_settings(settings)]
    inputs += files_of_url_list(url_list) if url_list else []
    if folder := next(filter(_is_folder, start_urls or ()), None):
        from linksieve.extensions.folder.extension import BuiltFolder

        if len(first) > 1:
            raise InputError(f"{folder} is a folder, which is crawled by itself")
        built = BuiltFolder(folder)
        own, starts = [built], []
        inputs += built.crawler_files()
        path = settings.store or store_of_folder(Path(folder))
    else:
        path = settings.store or store_of_site(urls.typed_url(first[0].url, first[0].where))
    if jsonl:
        from linksieve.cli.json_lines import JsonLines

        own.append(JsonLines())
    kinds: Collection[str] = ()
    if fail_on is not None:
        from linksieve.reports.audit.selection import failing_kinds

        kinds = failing_kinds(fail_on)
    if settings.workers is None and not settings.cluster:
        _fork_spares(settings.shards)
    crawl = partial(running.run, starts, settings, path, quiet=quiet, own=own, as_json=as_json)
    if overwritten or appended:
        from linksieve.cli.feeds import FieldsRequired, check_feeds, parse_feeds, with_feeds

        check_feeds(feeds := parse_feeds(overwritten, appended), path, inputs)
        own.append(FieldsRequired())
        status = with_feeds(crawl, feeds, path, (), quiet=quiet).status
    else:
        status = crawl()
    if not status and (fail_on is not None or settings.audit):
        from linksieve.cli.audit import after_crawl

        status = after_crawl(path, kinds, quiet=quiet or as_json)
    raise typer.Exit(status)


def _fork_spares(shards: int | None) -> None:
    if shards:
        from linksieve.shards import shard

        spares.fork(shards, shard.main)
    else:
        spares.fork(pools.automatic_workers(), process_worker.main)


def _is_folder(typed: str) -> bool:
    """Anything that could be a host name is one, even if wget left a folder of that name."""
    first = re.split(r"[/\\]", typed)[0]
    if first in (".", "..") or (os.path.isabs(typed) and not typed.startswith("//")):
        return True
    return not re.search("[.:]|^localhost$", first) and os.path.exists(typed)


def _listed_starts(path: Path, column: str | None, site: str | None) -> Iterator[Start]:
    from linksieve.url_list import read_url_list

    return (
        Start(each.url, each.where, each.metadata) for each in read_url_list(path, column, site)
    )
