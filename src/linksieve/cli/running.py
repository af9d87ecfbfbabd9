"""Running a crawl from the command line: progress, signals, the summary and the exit status."""

import asyncio
import signal
import sys
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, NamedTuple

from linksieve.assembly import crawl_into
from linksieve.cli.output import say, show_json
from linksieve.core.engine.context import Listener, Progress
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.starts import Start
from linksieve.core.rules.readable import with_readable_urls
from linksieve.core.rules.verdicts import REQUESTED
from linksieve.core.settings.model import Settings
from linksieve.core.store import drafts, runs
from linksieve.core.system import STOP_SIGNALS, path_from
from linksieve.core.text import counted
from linksieve.core.workers.tuning import tune_process
from linksieve.reports.diagnose import summary
from linksieve.reports.diagnose.outcome import why_failed, why_nowhere
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.stored import StoredCrawl

if TYPE_CHECKING:
    from rich.live import Live


INTERRUPTED = 130
_LONG_WAIT = 30.0  # seconds
_TREND = 3.0  # seconds over which the queue has to shrink
_PLAIN_INTERVAL = 10.0  # seconds between progress lines in a log


class _Display(ExitStack):
    """One live line on a terminal, and a plain line now and then elsewhere."""

    def __init__(self, *, quiet: bool, may_advise: bool) -> None:
        super().__init__()
        self._may_advise = may_advise
        self.latest = Progress({}, 0, 0.0)
        self._quiet = quiet
        self._live: Live | None = None
        self._last_line_at = 0.0
        self._recent: deque[Progress] = deque([self.latest])

    def update(self, progress: Progress) -> None:
        self.latest = progress
        self._recent.append(progress)
        while self._recent[1].seconds < progress.seconds - _TREND:
            self._recent.popleft()
        if self._quiet or progress.seconds < 0.4:
            return
        self._advise(progress)
        if sys.stderr.isatty():
            self._draw(progress)
        elif progress.seconds - self._last_line_at >= _PLAIN_INTERVAL:
            self._last_line_at = progress.seconds
            say(_progress_line(progress, self._recent[0]))

    def _advise(self, progress: Progress) -> None:
        """Say once that the delay between requests is what makes a long crawl slow."""
        gap = progress.waits_for
        is_long = progress.seconds > 5 and progress.pages_left * gap > _LONG_WAIT
        if self._may_advise and is_long and progress.requests * gap < 2 * progress.seconds:
            self._may_advise = False
            say(
                f"The delay of {gap:.3g} s between requests is what limits this crawl. "
                "--delay auto adapts to the host's speed, and still obeys its Crawl-delay."
            )

    def _draw(self, progress: Progress) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        if self._live is None:
            live = Live(
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
            )
            self._live = self.enter_context(live)
        done = sum(progress.counts.get(state, 0) for state in REQUESTED)
        row = Table.grid(padding=(0, 1))
        row.add_row(
            ProgressBar(
                total=done + progress.counts.get("queued", 0) or 1, completed=done, width=12
            ),
            Text(_progress_line(progress, self._recent[0]), no_wrap=True),
        )
        self._live.update(row, refresh=True)


def _progress_line(progress: Progress, earlier: Progress) -> str:
    """While the queue grows faster than it is crawled, nobody can tell the time left."""
    states = ("fetched", "queued", "failed", "skipped")
    counts = ", ".join(f"{progress.counts.get(state, 0):,} {state}" for state in states)
    rate = progress.requests / progress.seconds
    left = (
        f", at least {_clock(progress.pages_left / rate)} left"
        if rate and 0 < progress.pages_left < earlier.pages_left
        else ""
    )
    return f"{_clock(progress.seconds)}  {counts}, {rate:,.{int(rate < 10)}f}/s{left}"


def _clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def run(
    starts: Iterable[Start],
    settings: Settings,
    path: Path,
    *,
    quiet: bool,
    own: Sequence[Extension] = (),
    is_temporary: bool = False,
    as_json: bool = False,
) -> int:
    """Crawl into `path`, say what came of it, and give the exit status."""
    crawl = partial(crawl_into, path, starts, settings, own=own)
    progress, _ = with_progress(crawl, settings, quiet=quiet)
    with Graph.open(drafts.of_last_run(path), "after writing") as graph:
        store = None if is_temporary else name_of(graph, path)
        failure = why_failed(graph.stored)
        return report(graph, progress, store, failure, quiet=quiet, as_json=as_json)


class Watched(NamedTuple):
    progress: Progress
    was_interrupted: bool


def with_progress(
    crawl: Callable[[Listener], Awaitable[None]], settings: Settings, *, quiet: bool
) -> Watched:
    """Show a crawl's progress and warnings. A signal ends it in good order."""
    tune_process()

    async def interruptible() -> None:
        task = asyncio.current_task()
        assert task is not None

        def interrupt(*_: object) -> None:
            _on_signals(signal.default_int_handler)  # a second signal stops at once
            task.get_loop().call_soon_threadsafe(task.cancel)

        _on_signals(interrupt)
        await crawl(Listener(lambda warning: say(f"warning: {warning}"), display.update))

    was_interrupted = False
    try:
        with _Display(quiet=quiet, may_advise=settings.delay != "auto") as display:
            asyncio.run(interruptible())
    except asyncio.CancelledError:
        if not display.latest.seconds:  # nothing had begun
            raise KeyboardInterrupt from None
        was_interrupted = True
    _on_signals(signal.default_int_handler)
    return Watched(display.latest, was_interrupted)


def name_of(graph: Graph, store: Path) -> str:
    """For the commands that a summary suggests. What an unpublished run found is in its draft."""
    return str(store) if graph.path == store else path_from(Path.cwd(), graph.path)


def _on_signals(handler: Callable[[int, FrameType | None], object]) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, handler)


def report(
    graph: Graph,
    progress: Progress,
    store: str | None,
    failure: str | None,
    *,
    quiet: bool,
    as_json: bool,
) -> int:
    """Print the summary and return the exit status. `failure` is why a spider's run failed."""
    crawl = graph.stored
    nowhere = why_nowhere(crawl)
    if as_json:
        show_json(summary.summary_data(graph) | {"failed": bool(failure) or has_failed(crawl)})
    if quiet or as_json:
        stops = ("blocked", "interrupted", "login")
        warnings = summary.warning_lines(graph, stops, is_kept=store is not None)
        say(*([nowhere] if nowhere else []), *(f"warning: {warning}" for warning in warnings))
    else:
        effort = f"{counted(progress.requests, 'request')} in {progress.seconds:,.1f} s"
        say(*map(with_readable_urls, summary.summary_lines(graph, store=store, effort=effort)))
    if failure:
        say(f"error: the run failed: {failure}")
    if crawl.meta.stop_reason == "interrupted":
        return INTERRUPTED
    return int(bool(failure) or has_failed(crawl))


def has_failed(crawl: StoredCrawl) -> bool:
    """Whether the last run failed, which sets the exit status and stops -O replacing a file."""
    is_held_back = (run := runs.last(crawl.reader)) and run.outcome == runs.HELD_BACK
    return bool(is_held_back or why_nowhere(crawl) or crawl.meta.has_failed or why_failed(crawl))
