"""The one protocol by which anything joins a crawl. Every hook is optional.

A `UrlRecord` is good only during the hook that is given it, since the cache may then drop it: keep
its id or its URL. These hooks run in the coordinator's process. What has to run beside a request,
perhaps in a worker, is the extension's `page_hook`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from linksieve.core.fetch.hooks import PageHook
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.rules.verdicts import Verdict
from linksieve.core.store.writer import Writer

if TYPE_CHECKING:
    from linksieve.core.engine.coordinator import Coordinator
    from linksieve.core.engine.plan import Plan


class Progress(NamedTuple):
    counts: Mapping[str, int]  # by state
    requests: int  # in this run
    seconds: float
    pages_left: int = 0  # that are known so far
    waits_for: float = 0.0  # the delay that keeps the next request back


@dataclass(frozen=True)
class Listener:
    on_warning: Callable[[str], None]
    on_progress: Callable[[Progress], None] = lambda progress: None


class Extension:
    page_hook: PageHook | None = None
    crawl: "Coordinator"  # from `opened` on

    # Before anything is written

    async def plan(self, plan: "Plan") -> None:
        """Add start URLs or filters, describe itself in `plan.meta`, or refuse the crawl."""

    async def check(self, plan: "Plan") -> None:
        """The plan is complete. Add warnings, or refuse the crawl."""

    # While the crawl file is open

    def outdate(self, plan: "Plan", writer: Writer) -> None:
        """Mark what this run has to learn again, before the stored links are judged."""

    async def opened(self) -> None:
        """Before the first request. Background tasks go to `self.crawl.dispatcher.spawn`."""

    async def admitted(self, records: Sequence[UrlRecord]) -> None:
        """These URLs have joined the queue, and none has been requested. One may be told twice."""

    def rank(self, record: UrlRecord) -> int:
        """Among URLs of one priority, a lower rank goes first. Asked as a URL is queued."""
        return 0

    def refusal(self, record: UrlRecord) -> Verdict | None:
        """A reason not to request a URL whose turn has come: a `refusal` at `Step.TURN`."""
        return None

    def hears_refusal(self, record: UrlRecord) -> bool:
        """Whether the page hook is to be told that this URL is refused at its turn."""
        return False

    def prepare(self, record: UrlRecord, task: FetchTask) -> None:
        """Amend a page's task, and put what the page hook needs in `task.contexts`."""

    def recorded(self, record: UrlRecord, result: FetchResult) -> None:
        """A page's result is stored, and will be durable with the next commit."""

    async def committed(self) -> None:
        """What was recorded is durable. No request starts until this returns."""

    async def drained(self) -> None:
        """No page is left to request. It is called again if this admits more."""

    async def after_pages(self) -> None:
        """The graph is final. The run lasts until the background tasks end."""

    async def closed(self) -> None:
        """The run has ended, for the reason in `meta.stop_reason`: after Ctrl-C too."""
