"""Whether a rendered page lacks its content because one of its requests failed. No I/O.

A request does not show whether it loads content or only counts visitors. So we compare what
scripts added to the served HTML this time with what they added to the stored copy.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from linksieve.core import urls
from linksieve.core.fetch.response import HttpResponse
from linksieve.core.parse import markup, shells
from linksieve.core.parse.facts import PageFacts

UNANSWERED = "it had not answered when the page was read"
STILL_LOADING = "the page was still loading"
_JITTER = 100  # bytes by which tokens and dates make two loads of one page differ


class RenderedCopy(NamedTuple):
    """What an earlier run stored of a page. It travels in `FetchTask.contexts`."""

    size: int
    headers: str | None  # as in `PageFacts`
    problems: Sequence[str]


def note_served_size(facts: PageFacts, reply: HttpResponse) -> None:
    """Stores the size before rendering, so that a later run can tell how much scripts added."""
    length = {"content-length": str(len(reply.body or b""))}
    facts.headers = json.dumps(json.loads(facts.headers or "{}") | length, sort_keys=True)


class Missing(NamedTuple):
    """A script or data that a page asked for and did not get."""

    url: str
    is_data: bool
    cause: str = UNANSWERED
    open_since: float = 0.0  # while it is unanswered

    def __str__(self) -> str:
        return f"{self.url:.200} was not loaded: {self.cause}"

    def is_own(self, page_url: str) -> bool:
        return urls.domain_of(urls.host_of(self.url)) == urls.domain_of(urls.host_of(page_url))

    def was_missing_from(self, copy: RenderedCopy) -> bool:
        # A long poll's URL is new each time, and so is the query of many trackers.
        marks = (UNANSWERED, STILL_LOADING) if self.cause == UNANSWERED else ()
        address = f"{self.url:.200}".partition("?")[0]
        return any(
            problem.startswith((f"{address} ", f"{address}?")) or any(m in problem for m in marks)
            for problem in copy.problems
        )


def failure_of(reply: HttpResponse, *, is_data: bool) -> str | None:
    """Describes a temporary failure. An API's 401 or 404 is not one: the page shows its result."""
    if reply.fault:
        return None if reply.fault.reason in ("address", "limit") else reply.fault.detail
    status = reply.status or 0
    has_failed = status >= 500 or (status in (403, 407, 408, 429) if is_data else status >= 400)
    return f"HTTP {status}" if has_failed else None


class Rendering(NamedTuple):
    url: str
    served: HttpResponse
    rendered: str  # HTML
    copy: RenderedCopy | None
    got_data: bool
    tried_to_leave: bool

    def needed(self, missing: Sequence[Missing]) -> Missing | None:
        """The first of these that the page seems to depend on."""
        if not missing:
            return None
        served, _ = markup.decode(self.served.body or b"", self.served.charset)
        before, after = (shells.content_of(markup.parse(html)) for html in (served, self.rendered))
        is_unfilled = before.is_shell and after.is_short
        is_bare = is_unfilled and not (after.has_links_or_media or self.tried_to_leave)
        gained_nothing = set(after.words) <= set(before.words)
        copy, lost = self.copy, self._lost_bytes()
        for each in sorted(missing, key=lambda each: not each.is_own(self.url)):
            is_own = each.is_own(self.url)
            fills_shell = is_own or not before.has_prose
            shows_error = each.is_data and each.cause != UNANSWERED and not self.got_data
            if is_bare and fills_shell and (gained_nothing or shows_error):
                return each
            if copy and not each.was_missing_from(copy):
                tolerated = _JITTER if is_own or is_unfilled else max(_JITTER, copy.size // 2)
                if lost > tolerated:
                    return each
        return None

    def _lost_bytes(self) -> int:
        """How many fewer bytes scripts added than in the stored copy, ignoring server edits."""
        if self.copy is None:
            return 0
        served_size = len(self.served.body or b"")
        noted_size = int(json.loads(self.copy.headers or "{}").get("content-length", 0))
        edited = served_size - (noted_size or served_size)
        return self.copy.size + edited - len(self.rendered.encode())
