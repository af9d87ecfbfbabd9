"""The part of a long queue that is kept only in the crawl file.

That is the end of each origin's queue. With very many origins it is all the pages of most of them,
and the origins are then read in turn, a few pages of each.
"""

from collections.abc import Iterator
from itertools import islice

from linksieve.core.frontier.frontier import Frontier
from linksieve.core.frontier.judge import Judge
from linksieve.core.frontier.queues import OriginQueue
from linksieve.core.frontier.record import ID_BITS, id_at
from linksieve.core.rules.verdicts import Verdict
from linksieve.core.store import tasks
from linksieve.core.store.tasks import Waiting
from linksieve.core.store.writer import Writer

# Pages, over all origins.
MOST_IN_MEMORY = 100_000
READ_AT_ONCE = 20_000
_PAGES_IN_A_TURN = 4


class Backlog:
    def __init__(self, frontier: Frontier, judge: Judge, writer: Writer) -> None:
        self._frontier = frontier
        self._judge = judge
        self._writer = writer
        self._share = READ_AT_ONCE
        self._limit = MOST_IN_MEMORY
        self._last_in_turn = ""
        self.is_in_use = False

    def take_up(self) -> None:
        """Queue what waits in the file, unless the origins are being read in turn."""
        frontier = self._frontier
        if frontier.is_overfull:
            return
        self._judge.table.flush()
        origins = list(islice(self._open_origins(), frontier.capacity + 1))
        frontier.is_overfull = len(origins) > frontier.capacity
        self._share_out(len(origins))
        for origin in () if frontier.is_overfull else origins:
            self._refill(frontier.pages_of(origin), 0)

    def tend(self) -> None:
        """Between rounds of the loop: keep memory within bounds, and refill the empty queues."""
        frontier = self._frontier
        if frontier.pages > self._limit:
            self._share_out(frontier.origins_with_pages)
            frontier.shorten(self._share)
            self.is_in_use = True
            self._limit = max(MOST_IN_MEMORY, 2 * frontier.pages)  # there may be very many origins
        self._judge.trim()
        for pages in frontier.take_emptied():
            horizon, pages.horizon = pages.horizon, None
            if not (frontier.is_overfull or horizon is None or self._hold(pages.origin)):
                self._judge.table.flush()
                self._refill(pages, horizon)
        while frontier.is_overfull and frontier.origins_with_pages <= frontier.capacity // 2:
            self._read_next_turns()

    def put_off(self) -> bool:
        """With nothing left in memory: say why each origin's pages wait. False if some need not."""
        self._judge.table.flush()
        for origin in tasks.waiting_origins(self._writer):
            if (hold := self._hold(origin)) is None:
                self.take_up()
                return False
            self._writer.set_hold(origin, hold)
        return True

    def _read_next_turns(self) -> None:
        frontier, self.is_in_use = self._frontier, True
        self._judge.table.flush()
        room = frontier.capacity - frontier.origins_with_pages
        origins = list(islice(self._open_origins(after=self._last_in_turn), room))
        for pages in map(frontier.pages_of, origins):
            if not pages.sort_keys:
                self._queue(pages, self._waiting(pages.origin, 0, _PAGES_IN_A_TURN), None)
        self._last_in_turn = origins[-1] if len(origins) == room else ""
        if not self._last_in_turn:  # all have had their turn, and by now they may fit in memory
            frontier.is_overfull = False
            self.take_up()

    def _open_origins(self, after: str = "") -> Iterator[str]:
        if not self._judge.policy.budgets.exhausted:
            waiting = tasks.waiting_origins(self._writer, after)
            yield from (origin for origin in waiting if not self._hold(origin))

    def _hold(self, origin: str) -> Verdict | None:
        """Why all its pages stay queued."""
        policy = self._judge.policy
        verdict = policy.closure(origin) or policy.budgets.over(origin)
        return verdict if verdict and verdict.state == "queued" else None

    def _refill(self, pages: OriginQueue, horizon: int) -> None:
        share = self._share
        keys = self._waiting(pages.origin, horizon, share + 1)
        self._queue(pages, keys[:share], keys[share] if keys[share:] else None)

    def _waiting(self, origin: str, first: int, most: int) -> list[int]:
        found = tasks.waiting(self._writer, origin, Waiting(first >> ID_BITS, id_at(first)), most)
        return [each.place << ID_BITS | each.task for each in found]

    def _queue(self, pages: OriginQueue, sort_keys: list[int], horizon: int | None) -> None:
        self._frontier.refill(pages, sort_keys, horizon)
        self.is_in_use |= horizon is not None
        self._judge.readmit(list(map(id_at, sort_keys)))

    def _share_out(self, queues: int) -> None:
        self._share = max(2, READ_AT_ONCE // max(1, queues))
