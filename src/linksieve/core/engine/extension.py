"""The one protocol by which anything joins a crawl. Every hook is optional.

A `UrlRecord` is good only during the hook that is given it, since the cache may then drop it: keep
its id or its URL. These hooks run in the coordinator's process. What has to run beside a request,
perhaps in a worker, is the extension's `page_hook`.
"""

from linksieve.core.engine.context import CrawlContext
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.publishing import Draft
from linksieve.core.engine.recorder import Stop
from linksieve.core.fetch.hooks import PageHook
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.rules.verdicts import Verdict
from linksieve.core.store.writer import Writer


class Extension:
    page_hook: PageHook | None = None
    unshardable: str | None = None  # its name in the refusal, if it needs every page in one process
    crawl: CrawlContext  # from `opened` on

    # Before anything is written

    async def plan(self, plan: Plan) -> None:
        """Add start URLs or filters, set its own keys in `plan.meta`, or refuse the crawl."""

    async def check(self, plan: Plan) -> None:
        """The plan is complete. Add warnings, or refuse the crawl."""

    # While the crawl file is open

    def outdate(self, plan: Plan, writer: Writer) -> None:
        """Mark what this run has to learn again, before the stored links are judged."""

    async def opened(self) -> None:
        """Before the first request. Background tasks go to `self.crawl.spawn`."""

    async def admitted(self, record: UrlRecord) -> None:
        """This URL has joined the queue, and has not been requested. It may be told twice."""

    def rank(self, record: UrlRecord) -> int:
        """Among URLs of one priority, a lower rank goes first. Asked as a URL is queued."""
        return 0

    def refusal(self, record: UrlRecord) -> Verdict | None:
        """A reason not to request the URL that is next: a `refusal` at `Step.FETCH`."""
        return None

    def hears_refusal(self, record: UrlRecord) -> bool:
        """Whether the page hook is to be told that this URL is refused before its request."""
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

    async def closed(self, stop: Stop) -> None:
        """The run has ended, after Ctrl-C too. `crawl.stop` can still mark it as interrupted."""

    def review(self, draft: Draft) -> str | None:
        """The run's draft is about to be published. A sentence says why it must not be."""
        return None
