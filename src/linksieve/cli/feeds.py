"""`-O` and `-o`, for the commands that give items."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from linksieve.cli.inputs import files_of_crawl, refuse_replacing
from linksieve.cli.output import say
from linksieve.cli.running import has_failed
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import AlreadyFinished, Plan
from linksieve.core.errors import InputError
from linksieve.core.store import drafts
from linksieve.core.system import is_closed_pipe
from linksieve.core.text import counted
from linksieve.reports.export.feeds import Feed
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.tables import Row
from linksieve.reports.graph.values import Rows


class Outcome(NamedTuple):
    status: int
    spared: Sequence[Path]  # the feeds that a failed run left as they were


class FieldsRequired(Extension):
    """Checked when the crawl is planned, since the fields may be among its stored settings."""

    async def plan(self, plan: Plan) -> None:
        if not plan.settings.extracts:
            raise InputError(
                "-O and -o write items, and this crawl extracts none: add --extract NAME=SELECTOR. "
                "For its pages, use --jsonl or linksieve export"
            )


def parse_feeds(overwritten: Sequence[str] | None, appended: Sequence[str] | None) -> list[Feed]:
    feeds = [Feed.parse(typed, appends=False) for typed in overwritten or ()]
    return feeds + [Feed.parse(typed, appends=True) for typed in appended or ()]


def check_feeds(
    feeds: Sequence[Feed], store: Path | None, inputs: Iterable[Path | None] = ()
) -> None:
    inputs = [*inputs, *(files_of_crawl(store) if store else ())]
    taken = {store.resolve()} if store else set()
    for feed in feeds:
        if feed.path and feed.path.resolve() in taken:
            raise InputError(f"{feed.path} is named twice; each feed and the store need their own")
        taken |= {feed.path.resolve()} if feed.path else set()
        refuse_replacing(feed.path, inputs)
        feed.check()


def with_feeds(
    run: Callable[[], int], feeds: list[Feed], store: Path, fields: Sequence[str], *, quiet: bool
) -> Outcome:
    """Run a crawl, and then write its items."""
    try:
        status = run()
    except Exception as error:
        # The file still has items: the last run may have been killed before it wrote its feeds.
        if isinstance(error, AlreadyFinished) or is_closed_pipe(error):
            _write_feeds(feeds, store, fields, quiet=quiet)
        raise
    return Outcome(status, _write_feeds(feeds, store, fields, quiet=quiet))


def say_spared(paths: Sequence[Path]) -> None:
    say(*(f"warning: {path} is left as it was, because the crawl failed" for path in paths))


def _write_feeds(
    feeds: Sequence[Feed], store: Path, fields: Sequence[str], *, quiet: bool
) -> list[Path]:
    """A run that failed replaces no file. Returns the files that were left alone."""
    with Graph.open(drafts.of_last_run(store), "after writing") as graph:
        failed = has_failed(graph.stored)
    spared = [feed.path for feed in feeds if failed and feed.path and feed.replaces_file]
    items = Rows(partial(_items_in, store))
    lines = [] if feeds else [f"{counted(len(items), 'item')} in {store}"]
    for feed in (each for each in feeds if each.path not in spared):
        count = feed.write(items, store, fields)
        verb = "added to" if feed.appends and feed.path else "written to"
        lines.append(f"{counted(count, 'item')} {verb} {feed.path or 'standard output'}")
    if lines and not quiet:
        say("", *lines)
    say_spared(spared)
    return spared


def _items_in(store: Path) -> Iterator[Row]:
    """The file is open only while it is read, since SQLite keeps the WAL for an open reader."""
    with Graph.open(store, "after writing") as graph:
        yield from graph.items
