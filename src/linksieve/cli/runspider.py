import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linksieve.cli import running
from linksieve.cli.feeds import Outcome, check_feeds, parse_feeds, say_spared, with_feeds
from linksieve.cli.flags import (
    ConfigFile,
    Quiet,
    SummaryAsJson,
    Verbose,
    chosen_settings,
    with_settings,
)
from linksieve.cli.inputs import files_of_settings, refuse_replacing
from linksieve.cli.output import SaidLines, say
from linksieve.core.errors import InputError
from linksieve.core.settings.model import Settings
from linksieve.core.store import drafts
from linksieve.core.store.database import holds_crawl
from linksieve.core.system import is_closed_pipe, shell_word
from linksieve.reports.export.feeds import Feed
from linksieve.reports.graph.graph import Graph
from linksieve.spider.extension import SpiderExtension
from linksieve.spider.loading import load_spider
from linksieve.spider.options import READ_BY_COMMAND
from linksieve.spider.runner import SpiderRunner

if TYPE_CHECKING:
    from linksieve.scrapy.command import ScrapyCommand


@with_settings()
def command(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="NAME_OR_FILE",
            help="A file with a spider in it, or a spider's name in this Scrapy project.",
        ),
    ],
    overwritten: Annotated[
        list[str] | None,
        typer.Option(
            *("--overwrite-output", "-O"),
            metavar="ITEMS",
            help="Write the items to this .jsonl, .json, .csv, .xml or .parquet file, or to "
            "PATH:FORMAT.",
        ),
    ] = None,
    appended: Annotated[
        list[str] | None,
        typer.Option("--output", "-o", metavar="ITEMS", help="Add the items to this file."),
    ] = None,
    arguments: Annotated[
        list[str] | None,
        typer.Option("-a", metavar="NAME=VALUE", help="An argument for the spider's constructor."),
    ] = None,
    named_settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", "-s", metavar="NAME=VALUE", help="A setting of Scrapy's, or of ours."
        ),
    ] = None,
    log_level: Annotated[
        str | None, typer.Option("--loglevel", "-L", metavar="LEVEL", help="Set LOG_LEVEL.")
    ] = None,
    no_log: Annotated[bool, typer.Option("--nolog", help="Turn the spider's log off.")] = False,
    config: ConfigFile = None,
    as_json: SummaryAsJson = False,
    quiet: Quiet = False,
    verbose: Verbose = 0,
    **flags: Any,
) -> None:
    """Run a spider. With no -O, -o or --store, its items go to standard output.

    Scrapy's own spiders take the flags for URL rules, limits, pace and the crawl file. The others,
    such as those for rendering, logins and workers, are only for spiders built on linksieve.
    """
    chosen, in_config = chosen_settings(config, flags)
    # A flag beats -s, which beats the config file.
    layers = [chosen, _pairs("-s", named_settings), chosen_settings(None, flags)[0]]
    layers.append(_log_settings(log_level, no_log=no_log))
    given = _pairs("-a", arguments)
    check_output = partial(_refuse_input, [file, config], given, layers)
    if in_config.start_urls:
        _warn(f"the start_urls of {config} are not used: a spider has its own")
    is_name = not (file.is_file() or file.suffix == ".py")
    if is_name or (spider := load_spider(file, _warn)) is None:
        from linksieve.scrapy.command import ScrapyCommand

        if verbose or quiet:
            layers.insert(-1, {"LOG_LEVEL": "DEBUG" if verbose else "WARNING"})
        scrapy = ScrapyCommand(
            spider=str(file) if is_name else file,
            arguments=given,
            settings={name: value for layer in layers for name, value in layer.items()},
            overwritten=overwritten or (),
            appended=appended or (),
            check_output=check_output,
        )
        run = partial(_run_with_scrapy, scrapy, quiet=quiet, as_json=as_json)
        raise typer.Exit(_with_temporary_store(run))
    feeds = parse_feeds(overwritten, appended)
    runner = SpiderRunner(spider, given)
    settings = Settings.checked(runner.settings(layers, _warn, READ_BY_COMMAND))
    if not (feeds or settings.store):
        feeds = [Feed(None, "jsonl")]
    for feed in feeds:
        if feed.path:
            check_output(feed.path, not feed.appends)
    check_feeds(feeds, settings.store)
    _show_logs(runner, quiet=quiet)
    run = partial(_run, runner, settings, feeds, quiet=quiet, as_json=as_json)
    raise typer.Exit(_with_temporary_store(run))


def _refuse_input(
    files: list[Path | None],
    arguments: dict[str, str],
    layers: list[dict[str, Any]],
    output: Path,
    is_overwritten: bool,
) -> None:
    named = {name: value for layer in layers for name, value in layer.items()}
    ours = {name: named[name] for name in named if name in ("cookies", "ca_file", "nutch_conf")}
    refuse_replacing(output, [*files, *files_of_settings(Settings.checked(ours))])
    if is_overwritten:  # a spider may legitimately read a feed that it appends to
        values = [*arguments.values(), *(str(named[name]) for name in named if name.isupper())]
        refuse_replacing(output, map(Path, filter(os.path.isfile, values)))


def _with_temporary_store(run: Callable[[Path], Outcome]) -> int:
    """The store is kept if the crawl was cut short, or if it has items that went to no feed."""
    path = Path(tempfile.mkdtemp(prefix="linksieve-"), "spider.crawl")
    is_worth_keeping = True
    try:
        status, spared = run(path)
        is_worth_keeping = status == running.INTERRUPTED
        if spared and path.exists():
            with Graph.open(path, "after writing") as graph:
                is_worth_keeping |= bool(graph.items)
        return status
    except OSError as error:
        is_worth_keeping = not is_closed_pipe(error)
        raise
    finally:
        if is_worth_keeping and holds_crawl(path):
            say(f"The crawl so far is kept. To resume, add --store {shell_word(str(path))}")
        else:
            shutil.rmtree(path.parent)


def _run_with_scrapy(
    scrapy: "ScrapyCommand", temporary: Path, *, quiet: bool, as_json: bool
) -> Outcome:
    run, progress = scrapy.run(temporary)
    with Graph.open(drafts.of_last_run(path := run.file.path), "after writing") as graph:
        store = None if path == temporary else running.name_of(graph, path)
        status = running.report(graph, progress, store, run.failure, quiet=quiet, as_json=as_json)
    say_spared(run.spared_feeds)
    return Outcome(status, run.spared_feeds)


def _run(
    runner: SpiderRunner,
    settings: Settings,
    feeds: list[Feed],
    temporary: Path,
    *,
    quiet: bool,
    as_json: bool,
) -> Outcome:
    path, own = settings.store or temporary, [SpiderExtension(runner)]
    crawl = partial(
        running.run,
        [],
        settings,
        path,
        quiet=quiet,
        as_json=as_json,
        own=own,
        is_temporary=not settings.store,
    )
    fields = runner.spider.settings.getlist("FEED_EXPORT_FIELDS")
    return with_feeds(crawl, feeds, path, fields, quiet=quiet)


def _pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    parts = [each.partition("=") for each in given or ()]
    if not all(name and equals for name, equals, _ in parts):
        raise InputError(f"{flag} takes NAME=VALUE")
    return {name: value for name, _, value in parts}


def _warn(message: str) -> None:
    say(f"warning: {message}")


def _log_settings(level: str | None, *, no_log: bool) -> dict[str, Any]:
    if level:
        return {"LOG_LEVEL": _checked_level(level), "LOG_ENABLED": not no_log}
    return {"LOG_ENABLED": False} if no_log else {}


def _checked_level(given: object) -> str | int:
    level = str(given).upper()
    if not (level.isdecimal() or level in logging.getLevelNamesMapping()):
        raise InputError("LOG_LEVEL should be DEBUG, INFO, WARNING, ERROR or CRITICAL")
    return int(level) if level.isdecimal() else level


def _show_logs(runner: SpiderRunner, *, quiet: bool) -> None:
    settings, logger = runner.spider.settings, runner.spider.logger
    logger.setLevel(_checked_level(settings.get("LOG_LEVEL", "WARNING" if quiet else "INFO")))
    logger.disabled = not settings.getbool("LOG_ENABLED", True)
    logging.basicConfig(format="[%(name)s] %(levelname)s: %(message)s", handlers=[SaidLines()])
