import logging
import os
import shutil
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linksieve.cli import running
from linksieve.cli.feeds import check_feeds, write_feeds
from linksieve.cli.flags import ConfigFile, Quiet, Verbose, chosen_settings, with_settings
from linksieve.cli.inputs import files_of_settings, refuse_replacing
from linksieve.cli.output import SaidLines, say
from linksieve.core.engine.context import Progress
from linksieve.core.engine.plan import AlreadyFinished
from linksieve.core.errors import InputError
from linksieve.core.settings.model import Settings
from linksieve.core.store import spider_runs
from linksieve.core.system import is_closed_pipe, shell_word
from linksieve.reports.diagnose.spider_runs import why_failed
from linksieve.reports.export.feeds import Feed
from linksieve.reports.graph.graph import Graph
from linksieve.spider.extension import SpiderExtension
from linksieve.spider.loading import load_spider
from linksieve.spider.options import READ_BY_COMMAND, SpiderSettings
from linksieve.spider.runner import SpiderRunner

if TYPE_CHECKING:
    from linksieve.scrapy.command import ScrapyCommand


def _repeatable(*names: str, metavar: str, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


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
        _repeatable(
            *("--overwrite-output", "-O"),
            metavar="ITEMS",
            help="Write the items to this .jsonl, .json, .csv or .xml file, or to PATH:FORMAT.",
        ),
    ] = None,
    appended: Annotated[
        list[str] | None,
        _repeatable("--output", "-o", metavar="ITEMS", help="Add the items to this file."),
    ] = None,
    arguments: Annotated[
        list[str] | None,
        _repeatable("-a", metavar="NAME=VALUE", help="An argument for the spider's constructor."),
    ] = None,
    named_settings: Annotated[
        list[str] | None,
        _repeatable("--set", "-s", metavar="NAME=VALUE", help="A setting of Scrapy's, or of ours."),
    ] = None,
    log_level: Annotated[
        str | None,
        typer.Option(
            *("--loglevel", "-L"), metavar="LEVEL", help="Set LOG_LEVEL.", show_default=False
        ),
    ] = None,
    no_log: Annotated[bool, typer.Option("--nolog", help="Turn the spider's log off.")] = False,
    config: ConfigFile = None,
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
        raise typer.Exit(_run_with_scrapy(scrapy, quiet=quiet))
    feeds = [Feed.parse(typed, appends=False) for typed in overwritten or ()]
    feeds += [Feed.parse(typed, appends=True) for typed in appended or ()]
    runner = SpiderRunner(spider, given)
    settings = Settings.checked(runner.settings(layers, _warn, READ_BY_COMMAND))
    if not (feeds or settings.store):
        feeds = [Feed(None, "jsonl")]
    for feed in feeds:
        if feed.path:
            check_output(feed.path, not feed.appends)
    check_feeds(feeds, settings.store)
    _show_logs(runner, quiet=quiet)
    raise typer.Exit(_run(runner, settings, feeds, quiet=quiet))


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
    if is_overwritten:  # a spider may well read the feed that it adds to
        values = [*arguments.values(), *(str(named[name]) for name in named if name.isupper())]
        refuse_replacing(output, map(Path, filter(os.path.isfile, values)))


def _run_with_scrapy(scrapy: "ScrapyCommand", *, quiet: bool) -> int:
    temporary = Path(tempfile.mkdtemp(prefix="linksieve-"), "spider.crawl")
    is_worth_keeping = False
    try:
        store, requests, seconds, failure, spared = scrapy.run(temporary)
        with Graph.open(store, "after writing") as graph:
            shown = None if store == temporary else str(store)
            status = running.report(graph, Progress({}, requests, seconds), shown, quiet=quiet)
            is_worth_keeping = _is_worth_keeping(graph, spared)
        _say_failure(failure, spared)
        return status or int(failure is not None)
    finally:
        if is_worth_keeping and temporary.exists():
            say(f"The crawl so far is kept. To go on, add --store {shell_word(str(temporary))}")
        else:
            shutil.rmtree(temporary.parent)


def _run(runner: SpiderRunner, settings: Settings, feeds: list[Feed], *, quiet: bool) -> int:
    is_temporary = settings.store is None
    path = settings.store or Path(tempfile.mkdtemp(prefix="linksieve-"), "spider.crawl")
    is_worth_keeping = True
    try:
        try:
            own = [SpiderExtension(runner)]
            status = running.run(
                [], settings, path, quiet=quiet, own=own, is_temporary=is_temporary
            )
        except AlreadyFinished:
            # The last run may have been killed between its last page and its feeds.
            _write_feeds(feeds, path, runner.spider.settings, 0, quiet=quiet)
            raise
        status, is_worth_keeping = _write_feeds(
            feeds, path, runner.spider.settings, status, quiet=quiet
        )
        return status
    except OSError as error:
        is_worth_keeping &= not is_closed_pipe(error)
        raise
    finally:
        if is_temporary and is_worth_keeping and path.exists():
            say(f"The crawl so far is kept. To resume, add --store {shell_word(str(path))}")
        elif is_temporary:
            shutil.rmtree(path.parent)


def _write_feeds(
    feeds: list[Feed], store: Path, settings: SpiderSettings, status: int, *, quiet: bool
) -> tuple[int, bool]:
    """Give the exit status, and whether the crawl file is worth keeping."""
    with Graph.open(store, "after writing") as graph:
        failure = why_failed(graph.stored)
        has_failed = failure or running.has_failed(graph.stored)
        spared = [feed.path for feed in feeds if has_failed and feed.path and feed.replaces_file]
        is_worth_keeping = _is_worth_keeping(graph, spared)
    written = [feed for feed in feeds if feed.path not in spared]
    if written or not spared:
        lines = write_feeds(written, store, settings.getlist("FEED_EXPORT_FIELDS"))
        say(*(() if quiet else ("", *lines)))
    _say_failure(failure, spared)
    return status or int(failure is not None), is_worth_keeping


def _is_worth_keeping(graph: Graph, spared: Sequence[Path]) -> bool:
    """If it was cut short, or holds items that went to no feed."""
    is_interrupted = graph.stored.meta.stop_reason == "interrupted"
    return is_interrupted or bool(spared and spider_runs.has_items(graph.stored.reader))


def _say_failure(failure: str | None, spared: Sequence[Path]) -> None:
    if failure:
        say(f"error: the run failed: {failure}")
    say(*(f"{path} is left as it was." for path in spared))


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
