"""What to request next. Each domain has a queue of its own, so its delay stops no other."""

import asyncio
import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from linksieve.core import urls
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.pace import AutoPace
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.settings.model import Settings

_SIDE_REQUEST, _RETRY, _ASLEEP = -2, -1, -3  # in place of a page's sort key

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
    tries: int = 0
    outages: int = 0  # that it has waited out in this run
    started: float = 0.0
    unsent: bool = False
    is_fast: bool = False  # its domain was, when it started


@dataclass(slots=True, eq=False)
class DomainQueue:
    """Only its own methods and the frontier change it, and it tells the frontier of each change."""

    on_change: Callable[["DomainQueue"], None]
    domain: str
    delay: float
    max_in_flight: int
    auto: AutoPace | None = None
    origins: list[str] = field(default_factory=list)
    sort_keys: list[int] = field(default_factory=list)  # a heap
    horizon: int | None = None  # the pages from this sort key on are only in the crawl file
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
    def head(self) -> int | None:
        """The sort key of what would start next, time aside."""
        if self.in_flight >= self.max_in_flight or self.unsent:
            return None
        page = None
        if not self.checks:
            page = _RETRY if self.retries else self.sort_keys[0] if self.sort_keys else None
        if self.side_requests and (page is None or not self.is_page_due):
            return _SIDE_REQUEST
        return page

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


class Frontier:
    def __init__(self, settings: Settings) -> None:
        self.pages = 0  # in memory
        self._emptied: list[DomainQueue] = []
        self._settings = settings
        self._by_origin: dict[str, DomainQueue] = {}
        self._by_domain: dict[str, DomainQueue] = {}
        # Heaps of queues. An item is void once its queue has been rescheduled.
        self._ready: list[tuple[int, int, DomainQueue]] = []
        self._fast_and_ready: list[tuple[int, int, DomainQueue]] = []
        self._asleep: list[tuple[float, int, DomainQueue]] = []
        self._ticket = itertools.count()

    def queue(self, origin: str) -> DomainQueue:
        if queue := self._by_origin.get(origin):
            return queue
        host = urls.host_of(origin)
        if self._settings.is_on_disk(origin):
            queue = DomainQueue(self._reschedule, origin, 0.0, 16)
            self._by_domain[origin] = self._by_origin[origin] = queue
            return queue
        domain = urls.domain_of(host)
        if domain not in self._by_domain:
            delay, max_in_flight = (0.0, 16) if urls.is_loopback(host) else (1.0, 2)
            chosen = self._settings
            queue = DomainQueue(self._reschedule, domain, delay, chosen.per_domain or max_in_flight)
            if chosen.delay == "auto":
                queue.delay, queue.auto = 0.0, AutoPace()
            elif chosen.delay is not None:
                queue.delay = chosen.delay
            self._by_domain[domain] = queue
        self._by_domain[domain].origins.append(origin)
        return self._by_origin.setdefault(origin, self._by_domain[domain])

    def queues(self) -> Iterable[DomainQueue]:
        return self._by_domain.values()

    def add_page(self, record: UrlRecord) -> None:
        self.put_back(self.queue(urls.origin_of(record.url)), record.sort_key)

    def put_back(self, queue: DomainQueue, sort_key: int) -> None:
        if queue.horizon is not None and sort_key >= queue.horizon:
            return
        heapq.heappush(queue.sort_keys, sort_key)
        self.pages += 1
        if queue.sort_keys[0] == sort_key:
            self._reschedule(queue)

    def drop_pages(self) -> None:
        self.pages = 0
        for queue in self._by_domain.values():
            queue.sort_keys, queue.horizon = [], None
            self._reschedule(queue)

    def shorten(self, most: int) -> None:
        """Leave all but the first pages of each domain to the crawl file."""
        for queue in self._by_domain.values():
            if len(keys := queue.sort_keys) > most:
                queue.sort_keys = heapq.nsmallest(most + 1, keys)
                queue.horizon = queue.sort_keys.pop()
                self.pages -= len(keys) - most

    def take_emptied(self) -> Iterator[DomainQueue]:
        """The queues that have run out in memory, and have more pages in the crawl file."""
        while self._emptied:
            yield self._emptied.pop()

    def refill(self, queue: DomainQueue, sort_keys: Iterable[int], horizon: int | None) -> None:
        queue.horizon = horizon
        for sort_key in sort_keys:
            self.put_back(queue, sort_key)

    def _reschedule(self, queue: DomainQueue) -> None:
        head = queue.head
        if head != queue.scheduled_as and queue.scheduled_as != _ASLEEP:
            queue.scheduled_as = head
            if head is not None:
                ready = self._fast_and_ready if queue.is_fast else self._ready
                heapq.heappush(ready, (head, next(self._ticket), queue))

    def pop(
        self, now: float, *, side_requests_only: bool = False, fast_only: bool = False
    ) -> tuple[DomainQueue, Job | int] | None:
        """The best job or page that may start now."""
        while self._asleep and self._asleep[0][0] <= now:
            queue = heapq.heappop(self._asleep)[2]
            queue.scheduled_as = None
            self._reschedule(queue)
        fast, others = self._fast_and_ready, [] if fast_only else self._ready
        while ready := (fast if fast and not (others and others[0] < fast[0]) else others):
            if side_requests_only and ready[0][0] != _SIDE_REQUEST:
                break
            head, _, queue = heapq.heappop(ready)
            if head != queue.scheduled_as:
                continue
            queue.scheduled_as = None
            if head != queue.head:
                self._reschedule(queue)
            elif (wakes_at := queue.wakes_at) > now:
                queue.scheduled_as = _ASLEEP
                heapq.heappush(self._asleep, (wakes_at, next(self._ticket), queue))
            else:
                taken = self._take_head(queue, head)
                self._reschedule(queue)
                return queue, taken
        return None

    def _take_head(self, queue: DomainQueue, head: int) -> Job | int:
        queue.is_page_due = head == _SIDE_REQUEST
        if head < 0:
            return (queue.side_requests if head == _SIDE_REQUEST else queue.retries).pop(0)
        self.pages -= 1
        if queue.horizon is not None and len(queue.sort_keys) == 1:
            self._emptied.append(queue)
        return heapq.heappop(queue.sort_keys)

    @property
    def first_asleep(self) -> DomainQueue | None:
        return self._asleep[0][2] if self._asleep else None

    @property
    def next_wake(self) -> float:
        return self._asleep[0][0] if self._asleep else math.inf
