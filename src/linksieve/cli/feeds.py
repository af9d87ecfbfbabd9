"""`-O` and `-o`, for the commands that give items."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from linksieve.cli.inputs import files_of_crawl, refuse_replacing
from linksieve.cli.output import say
from linksieve.cli.running import has_failed
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import AlreadyFinished, Plan
from linksieve.core.errors import InputError
from linksieve.core.system import is_closed_pipe
from linksieve.core.text import counted
from linksieve.reports.export.feeds import Feed
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.tables import Row
from linksieve.reports.graph.values import Rows


class FieldsRequired(Extension):
    """Only the plan knows the stored settings."""

    async def plan(self, plan: Plan) -> None:
        if not plan.settings.extracts:
            raise InputError(
                "-O and -o write items, and this crawl extracts none: add --extract NAME=SELECTOR. "
                "For its pages, use --jsonl or linksieve export"
            )


def with_feeds(
    run: Callable[[], int],
    overwritten: Sequence[str],
    appended: Sequence[str],
    store: Path,
    inputs: Sequence[Path | None],
    *,
    quiet: bool,
) -> int:
    """Run a crawl that extracts fields, and then write its items."""
    feeds = [Feed.parse(typed, appends=False) for typed in overwritten]
    feeds += [Feed.parse(typed, appends=True) for typed in appended]
    check_feeds(feeds, store, inputs)
    try:
        status = run()
    except Exception as error:
        # The file has items all the same: the last run may have been killed before its feeds.
        if isinstance(error, AlreadyFinished) or is_closed_pipe(error):
            write_feeds(_unless_failed(feeds, store), store)
        raise
    lines = write_feeds(_unless_failed(feeds, store), store)
    say(*(() if quiet else ("", *lines)))
    return status


def _unless_failed(feeds: Sequence[Feed], store: Path) -> list[Feed]:
    """The feeds to write. A run that failed replaces no file."""
    with Graph.open(store, "after writing") as graph:
        kept = [feed for feed in feeds if feed.replaces_file] if has_failed(graph.stored) else []
    say(*(f"warning: {feed.path} is left as it was, because the crawl failed" for feed in kept))
    return [feed for feed in feeds if feed not in kept]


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


def write_feeds(feeds: Sequence[Feed], store: Path, fields: Sequence[str] = ()) -> list[str]:
    """Give a line on each, or on the crawl file if there is none."""
    items = Rows(partial(_items_in, store))
    lines = [] if feeds else [f"{counted(len(items), 'item')} in {store}"]
    for feed in feeds:
        count = feed.write(items, store, fields)
        verb = "added to" if feed.appends and feed.path else "written to"
        lines.append(f"{counted(count, 'item')} {verb} {feed.path or 'standard output'}")
    return lines


def _items_in(store: Path) -> Iterator[Row]:
    """The file is open only while it is read, since a reader would keep its WAL from going away."""
    with Graph.open(store, "after writing") as graph:
        yield from graph.items
