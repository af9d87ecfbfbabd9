"""The seam: the plain values that go out to a visit and come back from it."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from linksieve.errors import InputError
from linksieve.rules.addresses import AddressGuard
from linksieve.settings.model import Settings
from linksieve.store.records import Notes, PageFacts, Portable

if TYPE_CHECKING:
    from linksieve.fetch.http import Request
    from linksieve.fetch.response import HttpResponse
    from linksieve.parse.page import Page
    from linksieve.plugins.base import BaseNodePlugin
    from linksieve.spider.runner import SpiderRunner

# page: fetch and parse. head: ask whether a page is HTML. file: fetch any body, unparsed.
# probe and probe-get: learn the status alone.
Purpose = Literal["page", "head", "file", "probe", "probe-get"]


@dataclass(frozen=True)
class WorkerConfig:
    """What every visit of one run has in common. It is sent to each worker once."""

    settings: Settings
    guard: AddressGuard
    # Extra headers for each start origin, and for no other.
    headers: Mapping[str, Mapping[str, str]]
    plugins: Sequence["BaseNodePlugin"] = ()
    spider: "SpiderRunner | None" = None

    @property
    def has_user_code(self) -> bool:
        return bool(self.plugins or self.spider)


@dataclass(slots=True)
class FetchTask(Portable):
    url: str
    purpose: Purpose
    id: int = 0
    depth: int | None = None
    extras: int = 0
    # A URL rule says that this page's links are followed, whatever a spider's rule says.
    must_follow: bool = False
    claim: str | None = None
    secrets: str | None = None  # the part of the claim that the crawl file must not hold
    referrer: str | None = None  # the page that led here, for a spider's Referer
    cookies: Sequence[str] = ()
    validators: tuple[str | None, str | None] = (None, None)  # ETag and Last-Modified
    notes: Notes = field(default_factory=Notes)
    problems: Sequence[tuple[str, str]] = ()  # from earlier tries
    screened: bool = False  # the plugins have had their chance to veto it
    last_try: bool = True
    is_paced: bool = False  # its host has a delay
    max_size: int | None = None  # a file is cut here
    # Make no request, and only tell the spider of this refusal: its reason and detail.
    refusal: tuple[str, str] | None = None
    # User code stays with the sender: only make this request, and give back the reply and page.
    request: "Request | None" = None


@dataclass(slots=True)
class FetchResult(Portable):
    facts: PageFacts
    # Seconds from sending the request to handing this value back; None if none was sent.
    sent_ago: float | None = None
    retry: bool = False
    retry_after: float | None = None
    inconclusive: bool = False  # a HEAD that settles nothing
    unchanged: bool = False  # 304
    location: str | None = None
    body: bytes = b""  # of a file
    cookies: tuple[Sequence[str], Sequence[str]] | None = None  # those set, and those removed
    secrets: dict[str, str] | None = None  # of the claims that this page's links carry
    stop: str | None = None  # user code asks to end the crawl
    material: "tuple[HttpResponse, Page | None] | None" = (
        None  # for a task that came with its request
    )


def lost_result(task: FetchTask, why: str) -> FetchResult:
    """Stands in for a visit whose worker went away. Its request may have just been sent."""
    return FetchResult(PageFacts("failed", "error", why), sent_ago=0.0, retry=not task.last_try)


def pack_config(config: WorkerConfig) -> bytes:
    """User code travels by value, so it may come from a script or a notebook."""
    if not config.has_user_code:
        return pickle.dumps(config)
    import cloudpickle

    try:
        packed: bytes = cloudpickle.dumps(config)
    except Exception as error:
        raise InputError(
            f"the plugins or the spider cannot be sent to other processes: {error}"
        ) from None
    return packed
