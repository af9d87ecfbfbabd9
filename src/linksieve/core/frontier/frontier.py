"""What to request next. Among pages of one priority, the domains take turns."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator

from linksieve.core import urls
from linksieve.core.frontier.pace import AutoPace
from linksieve.core.frontier.queues import SIDE_REQUEST, DomainQueue, Job, OriginQueue
from linksieve.core.frontier.record import UrlRecord, urgency_at
from linksieve.core.settings.model import Settings

# With pages in memory. At the default delay, so many allow more requests than one process makes.
MOST_ORIGINS = 20_000
# A turn grows with the pages that its domain has had, so that a connection serves several.
_TURN_GROWTH, _LONGEST_TURN = 0.5, 32
_ASLEEP = -3  # in place of a page's urgency


class Frontier:
    def __init__(self, settings: Settings, last_sent: float = -math.inf) -> None:
        """`last_sent` is the latest time at which another process may have made a request."""
        self.pages = 0  # in memory
        self.origins_with_pages, self.capacity = 0, MOST_ORIGINS
        self.is_overfull = False  # so new pages are left to the crawl file
        self.on_new_origin: Callable[[str], None] = lambda origin: None
        self._emptied: list[OriginQueue] = []
        self._settings = settings
        self._last_sent = last_sent
        # Without a budget, the hosts of a domain are one site, which is crawled breadth first.
        self._hosts_take_turns = settings.max_pages_per_host is not None
        self._by_origin: dict[str, OriginQueue] = {}
        self._by_domain: dict[str, DomainQueue] = {}
        self._forgets_at = MOST_ORIGINS
        # Heaps of queues. An item is void once its queue has a newer ticket.
        self._ready: list[tuple[int, int, int, DomainQueue]] = []
        self._fast_and_ready: list[tuple[int, int, int, DomainQueue]] = []
        self._asleep: list[tuple[float, int, DomainQueue]] = []
        self._ticket = itertools.count()

    # Queues

    def queue(self, origin: str) -> DomainQueue:
        return self.pages_of(origin).domain

    def pages_of(self, origin: str) -> OriginQueue:
        if (pages := self._by_origin.get(origin)) is None:
            pages = self._by_origin[origin] = OriginQueue(origin, self._domain_queue(origin))
            pages.domain.origins.append(pages)
            self.on_new_origin(origin)
        return pages

    def _domain_queue(self, origin: str) -> DomainQueue:
        host, chosen = urls.host_of(origin), self._settings
        if chosen.is_on_disk(origin):
            return self._by_domain.setdefault(origin, DomainQueue(self._reschedule, origin, 0, 16))
        if (domain := urls.domain_of(host)) not in self._by_domain:
            delay, max_in_flight = (0.0, 16) if urls.is_loopback(host) else (1.0, 2)
            queue = DomainQueue(self._reschedule, domain, delay, chosen.per_domain or max_in_flight)
            queue.last_sent, queue.turn = self._last_sent, next(self._ticket)
            if chosen.delay == "auto":
                queue.delay, queue.auto = 0.0, AutoPace()
            elif chosen.delay is not None:
                queue.delay = chosen.delay
            self._by_domain[domain] = queue
        return self._by_domain[domain]

    def forget_idle(self, now: float) -> Iterator[str]:
        """Once there are many queues, drop those that are idle. Gives their origins."""
        if len(self._by_origin) <= self._forgets_at:
            return
        for queue in [each for each in self._by_domain.values() if each.is_idle(now)]:
            del self._by_domain[queue.domain]
            for pages in queue.origins:
                yield self._by_origin.pop(pages.origin).origin
            queue.origins.clear()
        self._forgets_at = len(self._by_origin) + max(MOST_ORIGINS, len(self._by_origin)) // 2

    # Pages

    def add_page(self, record: UrlRecord) -> None:
        self.is_overfull |= self.origins_with_pages > self.capacity
        if not self.is_overfull:
            self.put_back(record)

    def put_back(self, record: UrlRecord) -> None:
        self._add(self.pages_of(urls.origin_of(record.url)), record.sort_key)

    def refill(self, pages: OriginQueue, sort_keys: Iterable[int], horizon: int | None) -> None:
        pages.horizon = horizon
        for sort_key in sort_keys:
            self._add(pages, sort_key)

    def _add(self, pages: OriginQueue, sort_key: int) -> None:
        if pages.horizon is not None and sort_key >= pages.horizon:
            return
        self.pages += 1
        self.origins_with_pages += not pages.sort_keys
        heapq.heappush(pages.sort_keys, sort_key)
        if pages.sort_keys[0] == sort_key:
            self._line_up(pages)
            self._reschedule(pages.domain)

    def drop_pages(self) -> None:
        self.pages = self.origins_with_pages = 0
        for pages in self._by_origin.values():
            pages.sort_keys, pages.horizon, pages.scheduled_as = [], None, None
        for queue in self._by_domain.values():
            queue.ready.clear()
            self._reschedule(queue)

    def shorten(self, most: int) -> None:
        """Leave all but the first pages of each origin to the crawl file."""
        for pages in self._by_origin.values():
            if len(keys := pages.sort_keys) > most:
                pages.sort_keys = heapq.nsmallest(most + 1, keys)
                pages.horizon = pages.sort_keys.pop()
                self.pages -= len(keys) - most

    def take_emptied(self) -> Iterator[OriginQueue]:
        """The origins that have run out in memory, and have more pages in the crawl file."""
        while self._emptied:
            yield self._emptied.pop()

    # Scheduling

    def _line_up(self, pages: OriginQueue) -> None:
        first = pages.sort_keys[0]
        if (place := urgency_at(first) if self._hosts_take_turns else first) != pages.scheduled_as:
            pages.scheduled_as, pages.ticket = place, next(self._ticket)
            heapq.heappush(pages.domain.ready, (place, pages.ticket, pages))

    def _reschedule(self, queue: DomainQueue) -> None:
        head = queue.head
        if head != queue.scheduled_as and queue.scheduled_as != _ASLEEP:
            queue.scheduled_as, queue.ticket = head, next(self._ticket)
            if head is not None:
                ready = self._fast_and_ready if queue.is_fast else self._ready
                heapq.heappush(ready, (head, queue.turn, queue.ticket, queue))

    def pop(
        self, now: float, *, side_requests_only: bool = False, fast_only: bool = False
    ) -> tuple[DomainQueue, Job | int] | None:
        """The job, or the sort key of the page, whose turn it is."""
        while self._asleep and self._asleep[0][0] <= now:
            queue = heapq.heappop(self._asleep)[2]
            queue.scheduled_as = None
            self._reschedule(queue)
        fast, others = self._fast_and_ready, [] if fast_only else self._ready
        while ready := (fast if fast and not (others and others[0] < fast[0]) else others):
            if side_requests_only and ready[0][0] != SIDE_REQUEST:
                break
            head, _, ticket, queue = heapq.heappop(ready)
            if ticket != queue.ticket:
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
        queue.is_page_due = head == SIDE_REQUEST
        if head < 0:
            queue.turn = next(self._ticket)
            return (queue.side_requests if head == SIDE_REQUEST else queue.retries).pop(0)
        queue.pages_taken += 1
        if queue.pages_taken >= queue.turn_ends_at:
            length = min(int(_TURN_GROWTH * queue.pages_taken), _LONGEST_TURN)
            queue.turn, queue.turn_ends_at = next(self._ticket), queue.pages_taken + length
        pages = heapq.heappop(queue.ready)[2]
        sort_key, pages.scheduled_as = heapq.heappop(pages.sort_keys), None
        self.pages -= 1
        if pages.sort_keys:
            self._line_up(pages)
        else:
            self.origins_with_pages -= 1
            if pages.horizon is not None:
                self._emptied.append(pages)
        return sort_key

    @property
    def first_asleep(self) -> DomainQueue | None:
        return self._asleep[0][2] if self._asleep else None

    @property
    def next_wake(self) -> float:
        return self._asleep[0][0] if self._asleep else math.inf
