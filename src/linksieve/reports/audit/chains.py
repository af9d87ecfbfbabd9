"""Redirect chains: where a visitor who asks for a URL ends up."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from linksieve.core.rules.verdicts import REQUESTED
from linksieve.core.rules.walls import wall_at, wall_of_status
from linksieve.core.store.audit import Answer

BROWSER_REDIRECTS = 20  # the Fetch standard gives up after these
GONE = (404, 410)
TEMPORARY = (302, 303, 307)


class RedirectChain(NamedTuple):
    url: str  # the first
    outcome: Literal["fine", "broken", "loop", "unverified", "unknown"]
    # The URLs after the first, one for each redirect. In a loop, the last is a repeat.
    hops: list[str]
    status: int | None  # of the last answer
    summary: str

    @property
    def final_url(self) -> str:
        return self.hops[-1] if self.hops else self.url

    @property
    def fails(self) -> bool:
        return self.outcome in ("broken", "loop")


def follow(
    url: str, answer_to: Callable[[str], Answer], is_outside: Callable[[str], bool]
) -> RedirectChain:
    chain = _walk(url, answer_to)
    answer = answer_to(chain.final_url)
    if answer.state == "accepted" or answer.status in GONE:
        return chain
    if (wall := answer.wall or wall_of_status(answer.status)) and is_outside(chain.final_url):
        return chain._replace(outcome="unverified", summary=_summary(chain.hops, wall))
    for hop in chain.hops:
        # A link that itself points to a login page is meant to end at one.
        if (wall := wall_at(hop)) and is_outside(hop) and not wall_at(url):
            return chain._replace(outcome="unverified", summary=_summary([hop], wall))
    return chain


def _walk(url: str, answer_to: Callable[[str], Answer]) -> RedirectChain:
    hops: list[str] = []
    while (answer := answer_to(hops[-1] if hops else url)).location:
        hops.append(answer.location)
        if answer.location in (url, *hops[:-1]):
            return RedirectChain(url, "loop", hops, answer.status, "it redirects in a loop")
        if len(hops) > BROWSER_REDIRECTS:
            summary = f"over {BROWSER_REDIRECTS} redirects in a row, where browsers give up"
            return RedirectChain(url, "loop", hops, answer.status, summary)
    if answer.state == "failed":
        summary = _summary(hops, answer.detail or "it failed")
        return RedirectChain(url, "broken", hops, answer.status, summary)
    is_fine = answer.state in REQUESTED or answer.state == "accepted"
    summary = _summary(hops, "")
    return RedirectChain(url, "fine" if is_fine else "unknown", hops, answer.status, summary)


def _summary(hops: list[str], cause: str) -> str:
    if not hops:
        return cause
    return f"redirects to {hops[-1]}" + (f" ({cause})" if cause else "")
