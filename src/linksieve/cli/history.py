from collections.abc import Iterator
from typing import Annotated

import typer

from linksieve.cli.flags import AsJson, CrawlFile
from linksieve.cli.output import say, show, show_json
from linksieve.core.rules.readable import with_readable_urls
from linksieve.core.store.runs import PageEvent, Run
from linksieve.core.text import counted, moment
from linksieve.reports.graph.graph import Graph

_COUNTS = ("requests", "pages", "new", "changed", "gone", "failing")


def command(
    file: CrawlFile,
    url: Annotated[
        str | None, typer.Argument(metavar="URL", help="A page whose changes to list.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the runs that a crawl file keeps, or what they changed on one page."""
    with Graph.open(file) as graph:
        runs = {run.number: run for run in graph.runs}
        events = None if url is None else graph.history(url)
    if as_json:
        for each in runs.values() if events is None else events:
            show_json(each._asdict())
    elif events is None:
        counts = "".join(f"{name:>10}" for name in _COUNTS)
        show(f"{'run':>4}  {'started':<23}  {'kind':<6}{counts}  outcome")
        show(*map(_run_line, runs.values()))
    elif events:
        for event in events:
            show(*map(with_readable_urls, _event_lines(event, runs[event.run])))
    else:
        say(f"No change in the {counted(len(runs), 'run')} that the file keeps.")


def _run_line(run: Run) -> str:
    counts = (getattr(run, name) for name in _COUNTS)
    cells = "".join(f"{'' if count is None else f'{count:,}':>10}" for count in counts)
    outcome = ": ".join(filter(None, [run.outcome or "running, or killed", run.detail]))
    note = "" if run.is_published else "not published, "
    return f"{run.number:>4}  {_started(run):<23}  {run.kind:<6}{cells}  {note}{outcome}"


def _event_lines(event: PageEvent, run: Run) -> Iterator[str]:
    yield f"run {run.number}  {_started(run)}  {event.change}"
    for name, (old, new) in event.changes.items():
        if name != "content":
            yield f"    {name}: {old} -> {new}"
        elif not event.lines:
            yield "    content: the text differs"
    yield from (f"    {line}" for line in event.lines)


def _started(run: Run) -> str:
    return moment(run.started_at) if run.started_at else "unknown"
