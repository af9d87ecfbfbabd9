"""The half of an extension that runs beside each page's request, perhaps in another process."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field

from linksieve.core.fetch.response import HttpRequest, HttpResponse
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.parse.page import Page
from linksieve.core.rules.redactor import Redactor


@dataclass(slots=True)
class Exchange:
    """The outcome of a request. It has a page only if the response is final and is HTML."""

    result: FetchResult
    response: HttpResponse = field(default_factory=HttpResponse)
    page: Page | None = None


Proceed = Callable[[], Awaitable[Exchange]]


class PageHook:
    """It is pickled once for each worker."""

    # User code moves to a worker only when workers are asked for.
    is_user_code = False
    # A tree cannot be pickled, so such a hook runs wherever the page is parsed.
    needs_tree = False
    needs_wire = False  # in `answered`

    def in_use(self) -> AbstractContextManager[object]:
        """Each process stays inside this context for as long as it may call the hook."""
        return nullcontext()

    async def handle(self, task: FetchTask, request: HttpRequest, proceed: Proceed) -> Exchange:
        """Called for each try: change the request, `await proceed()`, and add to the result."""
        return await proceed()

    def answered(
        self, task: FetchTask, request: HttpRequest, exchange: Exchange, redactor: Redactor
    ) -> None:
        """Called last, for side requests too. `redactor` knows this exchange's own secrets."""


@contextmanager
def in_use(hooks: Iterable[PageHook]) -> Iterator[None]:
    with ExitStack() as stack:
        for hook in hooks:
            stack.enter_context(hook.in_use())
        yield
