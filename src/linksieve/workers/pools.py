"""Where visits run. The coordinator sees one interface, and a pool gives each task back once."""

import asyncio
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol

from linksieve.errors import InputError
from linksieve.fetch.config import WorkerConfig
from linksieve.fetch.fetcher import Fetcher
from linksieve.fetch.task import FetchResult, FetchTask
from linksieve.settings.model import Settings
from linksieve.workers.processes import can_fork

Done = Callable[[FetchResult], None]
Sent = Callable[[], None] | None

# Workers must win back their start. These are seconds of CPU that the waiting pages would take.
_WORTH_FORKING, _WORTH_SPAWNING = 0.1, 2.0
_SAMPLE = 40  # visits between two looks at that
_BUSY = 0.6  # of one core
_MOST_WORKERS = 4  # beyond this the coordinator is the limit
# Shown to user code in one turn of the loop. Were it all that had come back, new requests would go
# out in bursts, and the workers and this process would each wait while the other works.
_PAGES_IN_TURN = 4


class Pool(Protocol):
    # Told of what ends the whole run, as a failed page does not.
    on_failure: Callable[[BaseException], None]

    def start(self, task: FetchTask, done: Done, sent: Sent) -> None:
        """`sent` is called as the request leaves, if the pool can tell."""

    def review(self, waiting_pages: int) -> None:
        """Called on each turn of the crawl's loop, and at least twice a second."""

    async def close(self) -> None: ...


async def open_pool(config: WorkerConfig, settings: Settings) -> Pool:
    if settings.cluster and settings.workers:
        raise InputError("give workers or cluster, not both")
    if settings.cluster:
        from linksieve.workers.cluster_pool import ClusterPool

        return await ClusterPool.connect(config, settings.cluster)
    if settings.workers:
        from linksieve.workers.process_pool import WorkerPool

        pool = WorkerPool(config, settings.workers)
        await pool.wait_until_ready()
        return pool
    # A tree cannot travel, and building it twice would cost all that a worker saves.
    needs_trees = config.has_user_code and any(hook.needs_tree for hook in config.hooks)
    if settings.workers == 0 or needs_trees or usable_cores() < 2 or os.name != "posix":
        return LocalPool(config)
    return GrowingPool(config)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalPool:
    """Visits on this event loop."""

    on_failure: Callable[[BaseException], None]

    def __init__(self, config: WorkerConfig) -> None:
        self._fetcher = Fetcher(config)
        self._running: set[asyncio.Task[FetchResult]] = set()

    def start(self, task: FetchTask, done: Done, sent: Sent) -> None:
        running = asyncio.create_task(self._fetcher.visit(task, sent))
        self._running.add(running)
        running.add_done_callback(partial(self._ended, done))

    def review(self, waiting_pages: int) -> None:
        pass

    async def close(self) -> None:
        for running in self._running:
            running.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
        await self._fetcher.close()

    def _ended(self, done: Done, running: asyncio.Task[FetchResult]) -> None:
        self._running.discard(running)
        # On closing; or by user code, which must not leave the crawl waiting.
        if running.cancelled():
            self.on_failure(asyncio.CancelledError())
        elif error := running.exception():
            self.on_failure(error)
        else:
            done(running.result())


class GrowingPool(LocalPool):
    """Starts out local, and adds worker processes once this one is busy with much left to do.

    User code never moves to them. Beside it, they only fetch and read the pages that it is shown.
    """

    def __init__(self, config: WorkerConfig) -> None:
        super().__init__(config)
        self._has_user_code = config.has_user_code
        self._workers_config = replace(config, hooks=()) if config.has_user_code else config
        self._workers: Pool | None = None
        self._workers_visit = False
        self._places_in_turn = asyncio.Semaphore(_PAGES_IN_TURN)
        self._started = 0
        self._sampled = time.monotonic(), time.process_time()

    def start(self, task: FetchTask, done: Done, sent: Sent) -> None:
        self._started += not task.is_paced
        # A paced request is cheap in time, and is paced best from here.
        if self._workers and self._workers_visit and not task.is_paced:
            self._workers.start(task, done, sent)
        else:
            super().start(task, done, sent)

    def review(self, waiting_pages: int) -> None:
        if self._workers or self._started < _SAMPLE:
            return
        now = time.monotonic(), time.process_time()
        seconds, cpu = now[0] - self._sampled[0], now[1] - self._sampled[1]
        worth = _WORTH_FORKING if can_fork(self._workers_config) else _WORTH_SPAWNING
        if cpu > _BUSY * seconds and waiting_pages * cpu >= worth * self._started:
            from linksieve.workers.process_pool import WorkerPool

            free_cores = usable_cores() - self._has_user_code
            self._workers = workers = WorkerPool(
                self._workers_config, min(free_cores, _MOST_WORKERS)
            )
            workers.on_failure = lambda error: self.on_failure(error)
            workers.on_ready = self._put_workers_to_use
        self._sampled, self._started = now, 0

    async def close(self) -> None:
        await super().close()
        if self._workers:
            await self._workers.close()

    def _put_workers_to_use(self) -> None:
        if self._has_user_code:
            self._fetcher.helper = self._ask_workers
        else:
            self._workers_visit = True

    async def _ask_workers(self, task: FetchTask) -> FetchResult:
        assert self._workers is not None
        answers: asyncio.Queue[FetchResult] = asyncio.Queue()
        self._workers.start(task, answers.put_nowait, None)
        result = await answers.get()
        await self._places_in_turn.acquire()
        asyncio.get_running_loop().call_soon(self._places_in_turn.release)
        return result
