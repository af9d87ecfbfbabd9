"""The plain values that go out to a fetch and come back from it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from linksieve.core.fetch.cookies import Cookie, CookieChanges
from linksieve.core.fetch.response import HttpRequest, HttpResponse
from linksieve.core.parse.facts import PageFacts
from linksieve.core.parse.page import Page
from linksieve.core.portable import Portable
from linksieve.core.rules.verdicts import Verdict

# page: fetch and parse. head: ask whether a page is HTML. file: fetch any body, unparsed.
# probe and probe-get: learn the status alone.
Purpose = Literal["page", "head", "file", "probe", "probe-get"]


class Validators(NamedTuple):
    """What a conditional request needs of the stored copy."""

    etag: str | None
    last_modified: str | None
    headers: str | None  # as in `PageFacts`


class PageActions(NamedTuple):
    """What is done in a rendered page before it is read. It travels in `FetchTask.contexts`."""

    wait_for: str | None = None
    scroll: int = 0


@dataclass(slots=True)
class FetchTask(Portable):
    url: str
    purpose: Purpose
    id: int = 0
    depth: int | None = None
    extras: int = 0
    cookies: Sequence[Cookie] = ()
    validators: Validators | None = None
    last_try: bool = True
    is_paced: bool = False  # its host has a delay
    max_size: int | None = None  # a file is cut here
    accept: str = "*/*"  # of a side request
    # A value for each page hook that needs one, under the value's own class.
    contexts: dict[type, Any] = field(default_factory=dict)
    # Make no request, and only tell the page hooks of this.
    refusal: Verdict | None = None
    # User code stays with the sender: only make this request, and give back the response and page.
    request: HttpRequest | None = None
    # For the address guard, if its host is a start host that may have been looked up lately.
    address_kinds: frozenset[str] | None = None


@dataclass(slots=True)
class FetchResult(Portable):
    facts: PageFacts
    # Seconds from sending the request to handing this value back; None if none was sent.
    sent_ago: float | None = None
    retry: bool = False
    retry_after: float | None = None
    # The response was not conclusive: ask again with this purpose. It does not count as a retry.
    ask_as: Purpose | None = None
    unchanged: bool = False  # 304
    location: str | None = None
    body: bytes = b""  # of a file
    cookies: CookieChanges | None = None
    secrets: dict[str, str] | None = None  # of the page's requests; never in a crawl file
    tokens: Collection[str] = ()  # the page's own anti-forgery tokens
    unredacted: dict[str, str] | None = None  # the real text of links' URLs and spider requests
    callback_failed: bool = False  # it raised an exception, and gave nothing
    stop: str | None = None  # user code asks to end the crawl
    contexts: dict[type, Any] | None = None  # they replace the task's, for the next try
    # For a task that came with its request. A probe has its response too.
    response: HttpResponse | None = None
    page: Page | None = None

    @property
    def is_final(self) -> bool:
        """Whether it is to be stored, and so shown to user code."""
        return not (self.retry or self.ask_as or self.unchanged)


def lost_result(task: FetchTask, why: str) -> FetchResult:
    """The result of a fetch whose worker was lost. Its request may already have been sent."""
    return FetchResult(PageFacts("failed", "error", why), sent_ago=0.0, retry=not task.last_try)
