"""Redirect chains: where a visitor who asks for a URL ends up."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from linksieve.rules.verdicts import REQUESTED
from linksieve.store.audit import Answer

BROWSER_REDIRECTS = 20  # the Fetch standard gives up after these


class RedirectChain(NamedTuple):
    outcome: Literal["fine", "broken", "loop", "unknown"]
    # The URLs after the first, one for each redirect. A loop's last is one that came before.
    hops: list[str]
    status: int | None  # of the last answer
    summary: str

    @property
    def fails(self) -> bool:
        return self.outcome in ("broken", "loop")


def follow(url: str, answer_to: Callable[[str], Answer]) -> RedirectChain:
    hops: list[str] = []
    while (answer := answer_to(hops[-1] if hops else url)).location:
        hops.append(answer.location)
        if answer.location in (url, *hops[:-1]):
            return RedirectChain("loop", hops, answer.status, "its redirects go round in a circle")
        if len(hops) > BROWSER_REDIRECTS:
            summary = f"over {BROWSER_REDIRECTS} redirects in a row, where browsers give up"
            return RedirectChain("loop", hops, answer.status, summary)
    summary = f"redirects to {hops[-1]}" if hops else ""
    if answer.state == "failed":
        cause = answer.detail or "it failed"
        return RedirectChain(
            "broken", hops, answer.status, f"{summary} ({cause})" if hops else cause
        )
    return RedirectChain(
        "fine" if answer.state in REQUESTED else "unknown", hops, answer.status, summary
    )
