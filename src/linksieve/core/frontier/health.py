"""Telling temporary failures from lasting ones, and a failing page from a failing host."""

import math
from dataclasses import dataclass, field
from enum import Enum, auto

from linksieve.core.parse.facts import PageFacts
from linksieve.core.rules.challenges import CHALLENGE

# Fewer failing URLs in a row than this are checked against robots.txt, and more against a page
# too, since a web server may go on serving files while its application is down.
FEW = 3
MOST_OUTAGES = 3  # that one URL waits out in a run
BUSY = (429, 503)


def is_unanswered(state: str, reason: str | None, status: int | None) -> bool:
    """The one rule, for pages, robots.txt, sitemaps and link checks. 407 is a proxy's refusal."""
    if state != "failed":
        return False
    if reason == "status":
        return status in (407, 408, 429) or 500 <= (status or 0) < 600
    return reason in ("no-answer", "tls", "body", "error", CHALLENGE)


def got_no_answer(facts: PageFacts) -> bool:
    return is_unanswered(facts.state, facts.reason, facts.status)


def may_be_outage(facts: PageFacts) -> bool:
    """A host that sets a challenge is up. An `error` is ours: user code, a browser or a worker."""
    return got_no_answer(facts) and facts.reason not in ("error", CHALLENGE)


def is_broken(facts: PageFacts) -> bool:
    """On a host that is up: any visitor would get this failure, and not only a crawler."""
    return may_be_outage(facts) and facts.status not in (407, 429)


def is_denial(reason: str | None, status: int | None) -> bool:
    return reason == CHALLENGE or (reason == "status" and status in (401, 403))


class Diagnosis(Enum):
    """Why a URL got no answer in any of its tries."""

    OWN_FAULT = auto()  # the host answers other requests
    DOUBTFUL = auto()  # it does now, but it was failing or busy then
    RECOVERED = auto()  # it was down, and is back
    HOST_DOWN = auto()


@dataclass(slots=True)
class Streak:
    """The requests to one origin that got no answer, with no answer between them."""

    since: float
    urls: set[str] = field(default_factory=set)
    failures: int = 0
    was_busy: bool = False

    @property
    def diagnosis(self) -> Diagnosis:
        """For its URLs, once the host has answered."""
        return Diagnosis.DOUBTFUL if self.was_busy or len(self.urls) > 1 else Diagnosis.OWN_FAULT


@dataclass(slots=True)
class HostHealth:
    """How one origin has been answering in this run."""

    good_url: str | None = None
    has_answered: bool = False
    streak: Streak | None = None
    check_failed: bool = False
    _last_failure: float = -math.inf
    _last_failed_url: str = ""

    def answered(self, started: float, good_url: str | None) -> None:
        self.has_answered, self.good_url = True, good_url or self.good_url
        if self.streak and started >= self.streak.since:  # or it may predate an outage
            self.streak = None

    def failed(self, url: str, status: int | None, started: float, now: float) -> Streak:
        self.streak = streak = self.streak or Streak(now)
        # They failed together, though an answer came before this one.
        if started < self._last_failure:
            streak.urls.add(self._last_failed_url)
        self._last_failure, self._last_failed_url = now, url
        streak.urls.add(url)
        streak.failures += 1
        streak.was_busy |= status in BUSY
        return streak

    @property
    def has_many_failing(self) -> bool:
        return self.streak is not None and len(self.streak.urls) >= FEW
