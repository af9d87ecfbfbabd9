"""What to request next. Each domain has a lane of its own, so a domain waits and others go on."""

import asyncio
import heapq
import itertools
import math
from collections import deque
from dataclasses import dataclass, field

from linksieve import urls
from linksieve.replay.entries import Entry
from linksieve.settings.model import Settings
from linksieve.visit.task import Task, Visit

# A page's place in line is one integer: priority, then depth, then the order of finding.
_ID_BITS, _LEVEL_BITS = 32, 24
_ERRAND, _RETRY, _ASLEEP = -2, -1, -3

# Requests do not all take equally long to reach the server, so a delay is kept with a margin.
_MARGIN, _LEAST_MARGIN = 1.005, 0.003
_FIRST_PENALTY = 0.25


def place_of(entry: Entry) -> int:
    return ((10 - entry.priority) << _LEVEL_BITS | entry.level) << _ID_BITS | entry.id


def id_at(place: int) -> int:
    return place & (1 << _ID_BITS) - 1


@dataclass(slots=True)
class Job:
    """A task on its way: a page's, which has an entry, or an errand, which someone awaits."""

    task: Task
    lane: "Lane"
    entry: Entry | None = None
    answer: asyncio.Future[Visit] | None = None
    tries: int = 0
    started: float = 0.0
    unsent: bool = False


@dataclass(slots=True, eq=False)
class Lane:
    domain: str
    delay: float
    width: int
    places: list[int] = field(default_factory=list)  # a heap
    errands: deque[Job] = field(default_factory=deque)
    retries: deque[Job] = field(default_factory=deque)
    in_flight: int = 0
    # Pages wait while an origin here is being asked for its robots.txt.
    checks: int = 0
    # The delay counts from when a request really left, so none starts while one has yet to leave.
    unsent: int = 0
    last_sent: float = -math.inf
    not_before: float = -math.inf
    penalty: float = 0.0
    penalised_at: float = -math.inf
    filed_as: int | None = None

    @property
    def is_paced(self) -> bool:
        return bool(self.delay or self.penalty)

    @property
    def wakes_at(self) -> float:
        gap = max(self.delay, self.penalty)
        return max(self.last_sent + (gap and gap * _MARGIN + _LEAST_MARGIN), self.not_before)

    @property
    def head(self) -> int | None:
        """The place of what would start next, time aside."""
        if self.in_flight >= self.width or self.unsent:
            return None
        if self.errands:
            return _ERRAND
        if self.checks:
            return None
        return _RETRY if self.retries else self.places[0] if self.places else None

    def slow_down(self, started: float, now: float, wait: float) -> None:
        """The server is overloaded. Requests that were already under way count as one sign."""
        if started > self.penalised_at:
            ceiling = max(2.0, 8 * self.delay)
            self.penalty = min(max(2 * self.penalty, 2 * self.delay, _FIRST_PENALTY), ceiling)
            self.penalised_at = now
        self.not_before = max(self.not_before, now + max(wait, self.penalty))

    def speed_up(self, started: float) -> None:
        if started > self.penalised_at:
            self.penalty = self.penalty * 0.7 if self.penalty > max(0.02, self.delay) else 0.0


class Frontier:
    def __init__(self, settings: Settings) -> None:
        self.pages = 0
        self._settings = settings
        self._by_origin: dict[str, Lane] = {}
        self._by_domain: dict[str, Lane] = {}
        # Heaps of lanes. An item is void once its lane has been filed anew.
        self._ready: list[tuple[int, int, Lane]] = []
        self._asleep: list[tuple[float, int, Lane]] = []
        self._ticket = itertools.count()

    def lane(self, origin: str) -> Lane:
        if lane := self._by_origin.get(origin):
            return lane
        host = urls.host_of(origin)
        domain = urls.domain_of(host)
        if domain not in self._by_domain:
            delay, width = (0.0, 16) if urls.is_loopback(host) else (1.0, 2)
            chosen = self._settings
            self._by_domain[domain] = Lane(
                domain, delay if chosen.delay is None else chosen.delay, chosen.per_domain or width
            )
        return self._by_origin.setdefault(origin, self._by_domain[domain])

    def add_page(self, entry: Entry) -> None:
        lane, place = self.lane(urls.origin_of(entry.url)), place_of(entry)
        heapq.heappush(lane.places, place)
        self.pages += 1
        if lane.places[0] == place:
            self.file(lane)

    def drop_pages(self) -> None:
        self.pages = 0
        for lane in self._by_domain.values():
            lane.places.clear()
            self.file(lane)

    def file(self, lane: Lane) -> None:
        """Call after any change that may let a lane start something."""
        head = lane.head
        if head != lane.filed_as and lane.filed_as != _ASLEEP:
            lane.filed_as = head
            if head is not None:
                heapq.heappush(self._ready, (head, next(self._ticket), lane))

    def pop(self, now: float, *, errands_only: bool = False) -> tuple[Lane, Job | int] | None:
        """The best job or page that may start now. The caller files its lane again."""
        while self._asleep and self._asleep[0][0] <= now:
            lane = heapq.heappop(self._asleep)[2]
            lane.filed_as = None
            self.file(lane)
        while self._ready and not (errands_only and self._ready[0][0] != _ERRAND):
            head, _, lane = heapq.heappop(self._ready)
            if head != lane.filed_as:
                continue
            lane.filed_as = None
            if head != lane.head:
                self.file(lane)
            elif (wakes_at := lane.wakes_at) > now:
                lane.filed_as = _ASLEEP
                heapq.heappush(self._asleep, (wakes_at, next(self._ticket), lane))
            elif head < 0:
                return lane, (lane.errands if head == _ERRAND else lane.retries).popleft()
            else:
                self.pages -= 1
                return lane, heapq.heappop(lane.places)
        return None

    @property
    def next_wake(self) -> float:
        return self._asleep[0][0] if self._asleep else math.inf
