"""What the coordinator asks of a pool, which gives each task back exactly once."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from linksieve.core.errors import LinksieveError
from linksieve.core.fetch.task import FetchResult, FetchTask

Done = Callable[[FetchResult], None]
Sent = Callable[[], None] | None


class WorkerLost(LinksieveError):
    """A process takes no more work, so what it had goes to another."""

    def __init__(self, why: str, *, has_died: bool = False) -> None:
        super().__init__(why)
        self.has_died = has_died  # perhaps of that work


class Pool(Protocol):
    # Called with an error that ends the whole run. A failed page is not such an error.
    on_failure: Callable[[BaseException], None]

    def start(self, task: FetchTask, done: Done, sent: Sent) -> None:
        """`sent` is called as the request leaves, if the pool can tell."""

    def review(self, waiting_pages: int) -> None:
        """Called on each iteration of the crawl's loop, and at least twice a second."""

    async def close(self) -> None: ...


class Lease(NamedTuple):
    """A task that was given to a worker and has not come back yet."""

    task: FetchTask
    done: Done
    sent: Sent = None
