"""A shard's pool. It sends nothing without a lease, and nothing to another shard's domains.

A shard that is cut off may still be running when another has taken its place. Its lease counts from
a report that the supervisor has received, so both know by their own clocks when it is over.
"""

import itertools
import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from linksieve.core.engine.lookups import with_lookups
from linksieve.core.fetch.config import WorkerConfig
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.workers.pools import LocalPool
from linksieve.core.workers.protocol import Done, Lease, Sent
from linksieve.shards.messages import Response


class RoutingPool:
    on_failure: Callable[[BaseException], None]

    def __init__(
        self,
        config: WorkerConfig,
        concurrency: int,
        owns: Callable[[str], bool],
        forward: Callable[[int, FetchTask], None],
    ) -> None:
        local = LocalPool(replace(config, may_send=self._may_send))
        self._local = with_lookups(local, config.guard, concurrency)
        self._local.on_failure = lambda error: self.on_failure(error)
        self._owns = owns
        self._forward = forward
        self._leased_until = -math.inf
        self._refusals = 0
        self._waiting: list[Lease] = []  # for the lease to be renewed
        self._forwarded: dict[int, Done] = {}
        self._numbers = itertools.count()

    def lease_until(self, moment: float) -> None:
        self._leased_until = moment
        waiting, self._waiting = self._waiting, []
        for lease in waiting:
            self.start(*lease)

    def start(self, task: FetchTask, done: Done, sent: Sent) -> None:
        lease = Lease(task, done, sent)
        if time.monotonic() >= self._leased_until:
            self._waiting.append(lease)
        elif self._owns(task.url):
            self._local.start(task, partial(self._came_back, lease, self._refusals), sent)
        else:
            self._forwarded[number := next(self._numbers)] = done
            self._forward(number, task)

    def take(self, response: Response) -> None:
        self._forwarded.pop(response.number)(response.result)

    def review(self, waiting_pages: int) -> None:
        pass

    async def close(self) -> None:
        await self._local.close()

    def _may_send(self) -> bool:
        """Connecting takes time, and the process may have been frozen meanwhile."""
        is_leased = time.monotonic() < self._leased_until
        self._refusals += not is_leased
        return is_leased

    def _came_back(self, lease: Lease, refusals_before: int, result: FetchResult) -> None:
        if result.sent_ago is None and self._refusals > refusals_before:
            self.start(*lease)
        else:
            lease.done(result)
