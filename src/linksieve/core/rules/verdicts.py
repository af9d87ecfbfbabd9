"""The one kind of answer that every rule gives, and the vocabulary that it is given in."""

import json
from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple

State = Literal["queued", "fetched", "redirect", "not_html", "failed", "skipped"]
# The states of a URL that was requested.
REQUESTED = ("fetched", "not_html", "failed", "redirect")

# Kinds of link that are judged apart from the others, which are named after their element.
START, SITEMAP, REDIRECT, REQUEST = "start", "sitemap", "redirect", "request"
SELECTED = "selected"  # by a `follow` selector, which holds even where other links are not followed

# In place of a sitemap's URL, for the pages that only the listing of a built folder leads to.
FOLDER = "the folder"

DEFAULT_PRIORITY = 5
LEARNED = "learned"  # the reason of a refusal that no replay can make again


class Step(IntEnum):
    """The order of deciding. When every link to a URL is refused, the latest step is reported."""

    NONE = 0
    FOLLOW = 1
    LINK = 2
    TRAP = 3
    URL_RULE = 4
    INCLUDE = 5
    SCOPE = 6
    FILTERS = 7
    EXTENSION = 8
    FETCH = 9  # robots.txt, the address guard, limits, and the response itself


class Verdict(NamedTuple):
    step: int
    state: State
    reason: str | None = None
    detail: str | None = None


WAITING = Verdict(Step.NONE, "queued")


def refusal(step: Step, reason: str, detail: str) -> Verdict:
    return Verdict(step, "skipped", reason, detail)


def hold(reason: str, detail: str) -> Verdict:
    """The URL stays in the queue, for a later run."""
    return Verdict(Step.FETCH, "queued", reason, detail)


ELSEWHERE = hold("shard", "another shard has its domain")  # never in a crawl file


# How far a link got before user code's own machinery dropped it, if that was not at `Step.LINK`.
_STEP_OF_REASON: dict[str | None, Step] = {
    "not-followed": Step.FOLLOW,
    "trap": Step.TRAP,
    "scope": Step.SCOPE,
    **dict.fromkeys(("duplicate", "middleware", "max-depth", "max-pages"), Step.FETCH),
}


class LinkAnnotation(NamedTuple):
    """What a page or user code said about one link. It is stored, and replayed as it was said."""

    # A reason code, if the link was dropped.
    refused: str | None = None
    detail: str | None = None
    # The page as a whole asked that its links not be followed.
    nofollow: bool = False
    # User code admitted the link past the scope.
    forced: bool = False
    priority: int | None = None
    # Tells apart the tasks for one URL: a POST, a deliberate repeat. Empty for a plain GET.
    variant: str = ""
    # How to make the request, as JSON that only the extension that wrote it reads.
    claim: str | None = None
    # The link rule that owns the link, and the later ones that would have taken it.
    rule: int | None = None
    outranked: tuple[int, ...] = ()

    @property
    def refusal(self) -> Verdict | None:
        """An extension's refusal waits for its own step, where a URL rule may overrule it."""
        if self.refused in (None, "extension"):
            return None
        step = _STEP_OF_REASON.get(self.refused, Step.LINK)
        return Verdict(step, "skipped", self.refused, self.detail or "")

    @lru_cache(maxsize=4096)  # noqa: B019  # a site repeats most of its links
    def dump(self) -> str | None:
        defaults = self._field_defaults
        said = {name: value for name, value in self._asdict().items() if value != defaults[name]}
        return json.dumps(said) if said else None

    @staticmethod
    @lru_cache(maxsize=4096)
    def load(text: str) -> "LinkAnnotation":
        said = json.loads(text)
        return LinkAnnotation(**said | {"outranked": tuple(said.get("outranked", ()))})


UNANNOTATED = LinkAnnotation()
