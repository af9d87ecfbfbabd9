"""The part of a long queue that is kept only in the crawl file."""

import heapq

from linksieve.core.frontier.judge import Judge
from linksieve.core.frontier.queues import DomainQueue, Frontier
from linksieve.core.frontier.record import ID_BITS, id_at
from linksieve.core.store import tasks
from linksieve.core.store.tasks import Waiting
from linksieve.core.store.writer import Writer

# Pages, over all domains.
MOST_IN_MEMORY = 100_000
READ_AT_ONCE = 20_000


class Backlog:
    def __init__(self, frontier: Frontier, judge: Judge, writer: Writer) -> None:
        self._frontier = frontier
        self._judge = judge
        self._writer = writer
        self._share = READ_AT_ONCE
        self._limit = MOST_IN_MEMORY
        self.is_in_use = False

    def take_up(self) -> None:
        """Queue what waits in the file."""
        self._save()
        queues = {self._frontier.queue(each): None for each in tasks.waiting_origins(self._writer)}
        self._share_out(len(queues))
        for queue in queues:
            self._refill(queue, 0)

    def tend(self) -> None:
        """Between rounds of the loop: keep memory within bounds, and refill the empty queues."""
        frontier = self._frontier
        if frontier.pages > self._limit:
            self._share_out(sum(bool(queue.sort_keys) for queue in frontier.queues()))
            frontier.shorten(self._share)
            self.is_in_use = True
            self._limit = max(MOST_IN_MEMORY, 2 * frontier.pages)  # there may be very many domains
        self._judge.trim()
        for queue in frontier.take_emptied():
            self._save()
            self._refill(queue, queue.horizon)

    def put_off(self) -> bool:
        """With nothing left in memory: say why each origin's pages wait. False if some need not."""
        self._save()
        policy = self._judge.policy
        holds = {
            origin: policy.closure(origin) or policy.over_budget(None)
            for origin in tasks.waiting_origins(self._writer)
        }
        for origin, hold in holds.items():
            if hold and hold.state == "queued":
                self._writer.set_hold(origin, hold)
            else:
                self.take_up()
                return False
        return True

    def _refill(self, queue: DomainQueue, horizon: int | None) -> None:
        if horizon is None:
            return
        first, share = Waiting(horizon >> ID_BITS, id_at(horizon)), self._share
        closure = self._judge.policy.closure
        found = (
            each.place << ID_BITS | each.task
            for origin in queue.origins
            if not ((closed := closure(origin)) and closed.state == "queued")
            for each in tasks.waiting(self._writer, origin, first, share + 1)
        )
        keys = heapq.nsmallest(share + 1, found)
        self._frontier.refill(queue, keys[:share], keys[share] if keys[share:] else None)
        self.is_in_use |= queue.horizon is not None
        self._judge.readmit(list(map(id_at, keys[:share])))

    def _share_out(self, queues: int) -> None:
        self._share = max(2, READ_AT_ONCE // max(1, queues))

    def _save(self) -> None:
        self._judge.table.save()
        self._writer.flush()
