"""The queue of one domain. Each has its own, so its delay stops no other."""

import asyncio
import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.pace import AutoPace
from linksieve.core.frontier.record import UrlRecord, urgency_at

SIDE_REQUEST, RETRY = -2, -1  # in place of a page's urgency

# Requests do not all take equally long to reach the server, so a delay is kept with a margin.
_MARGIN, _LEAST_MARGIN = 1.005, 0.003
_FIRST_PENALTY = 0.25
_FAST = 0.25  # seconds for an answer


@dataclass(slots=True)
class Job:
    """A task on its way: a page's, which has a record, or a side request, which is awaited."""

    task: FetchTask
    queue: "DomainQueue"
    record: UrlRecord | None = None
    answer: asyncio.Future[FetchResult] | None = None
    is_check: bool = False  # its answer tells whether the host is up
    is_relayed: bool = False  # it is one try of another coordinator's job
    tries: int = 0
    outages: int = 0  # that it has waited out in this run
    started: float = 0.0
    unsent: bool = False
    is_fast: bool = False  # its domain was, when it started


@dataclass(slots=True, eq=False)
class OriginQueue:
    """The pages of one origin that are in memory."""

    origin: str
    domain: "DomainQueue"
    sort_keys: list[int] = field(default_factory=list)  # a heap
    horizon: int | None = None  # the pages from this sort key on are only in the crawl file
    scheduled_as: int | None = None
    ticket: int = 0


@dataclass(slots=True, eq=False)
class DomainQueue:
    """Only its own methods and the frontier change it, and it tells the frontier of each change."""

    on_change: Callable[["DomainQueue"], None]
    domain: str
    delay: float
    max_in_flight: int
    auto: AutoPace | None = None
    origins: list[OriginQueue] = field(default_factory=list)
    # A heap of the origins that have pages. An item is void once its origin has a newer ticket.
    ready: list[tuple[int, int, OriginQueue]] = field(default_factory=list)
    side_requests: list[Job] = field(default_factory=list)
    retries: list[Job] = field(default_factory=list)
    in_flight: int = 0
    is_fast: bool = False
    # Pages wait while an origin here is being asked for its robots.txt.
    checks: int = 0
    # The delay counts from when a request really left, so none starts while one has yet to leave.
    unsent: int = 0
    last_sent: float = -math.inf
    not_before: float = -math.inf
    penalty: float = 0.0
    penalised_at: float = -math.inf
    scheduled_as: int | None = None
    ticket: int = 0
    # Its place among the domains, the pages that it has had, and at how many it gets a new place.
    turn: int = 0
    pages_taken: int = 0
    turn_ends_at: int = 1
    # Side requests and pages alternate, so that neither waits for all the others.
    is_page_due: bool = False

    @property
    def is_paced(self) -> bool:
        return bool(self.delay or self.penalty or self.auto)

    @property
    def gap(self) -> float:
        return max(self.delay, self.auto.gap if self.auto else self.penalty)

    @property
    def wakes_at(self) -> float:
        gap = self.gap
        return max(self.last_sent + (gap and gap * _MARGIN + _LEAST_MARGIN), self.not_before)

    @property
    def next_origin(self) -> OriginQueue | None:
        ready = self.ready
        while ready and ready[0][1] != ready[0][2].ticket:
            heapq.heappop(ready)
        return ready[0][2] if ready else None

    @property
    def head(self) -> int | None:
        """The urgency of what would start next, time aside."""
        if self.in_flight >= self.max_in_flight or self.unsent:
            return None
        page = None
        if self.retries and not self.checks:
            page = RETRY
        elif not self.checks and (origin := self.next_origin):
            page = urgency_at(origin.sort_keys[0])
        if self.side_requests and (page is None or not self.is_page_due):
            return SIDE_REQUEST
        return page

    def is_idle(self, now: float) -> bool:
        """Whether it has nothing to request, and nothing to wait for."""
        has_jobs = self.in_flight or self.checks or self.side_requests or self.retries
        has_pages = any(each.sort_keys or each.horizon is not None for each in self.origins)
        return not (has_jobs or has_pages) and self.wakes_at <= now

    def add_job(self, job: Job) -> None:
        (self.side_requests if job.answer else self.retries).append(job)
        self.on_change(self)

    def begin_check(self) -> None:
        self.checks += 1

    def end_check(self) -> None:
        self.checks -= 1
        self.on_change(self)

    def keep_delay(self, at_least: float) -> None:
        self.delay = max(self.delay, at_least)

    def pause_until(self, moment: float) -> None:
        self.not_before = max(self.not_before, moment)

    def start(self, job: Job, now: float) -> None:
        job.started, job.is_fast, job.unsent = now, self.is_fast, self.is_paced
        self.in_flight += 1
        self.unsent += job.unsent

    def sent(self, job: Job, moment: float) -> None:
        self.last_sent = max(self.last_sent, moment)
        if job.unsent:
            job.unsent = False
            self.unsent -= 1
            self.on_change(self)

    def finish(self, job: Job) -> None:
        self.in_flight -= 1
        self.unsent -= job.unsent
        job.unsent = False
        self.on_change(self)

    def slow_down(self, started: float, now: float, wait: float) -> None:
        """The server is overloaded. Requests that were already under way count as one sign."""
        if self.auto:
            self.auto.refused(started, now)
        elif started > self.penalised_at:
            ceiling = max(2.0, 8 * self.delay)
            self.penalty = min(max(2 * self.penalty, 2 * self.delay, _FIRST_PENALTY), ceiling)
            self.penalised_at = now
        self.pause_until(now + max(wait, self.penalty))

    def answered(self, started: float, latency: float) -> None:
        self.is_fast = latency < _FAST
        if self.auto:
            self.auto.answered(started, latency)
        elif self.penalty and started > self.penalised_at:
            self.penalty = self.penalty * 0.7 if self.penalty > max(0.02, self.delay) else 0.0

    def unanswered(self, started: float, now: float) -> None:
        self.is_fast = False
        if self.auto:
            self.auto.refused(started, now)
