"""Choosing where pages are fetched and parsed, and the pools that start in this process."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from linksieve.core.errors import InputError
from linksieve.core.fetch.config import WorkerConfig
from linksieve.core.fetch.fetcher import Fetcher
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.settings.model import Settings
from linksieve.core.system import usable_cores
from linksieve.core.workers import spares
from linksieve.core.workers.process_pool import ProcessPool
from linksieve.core.workers.protocol import Done, Pool, Sent

__all__ = ["Pool", "open_pool"]

# Workers start once the waiting pages need this many CPU seconds, twice a worker's start-up.
_WORTH_WORKERS = 0.5
_SAMPLE = 40  # pages between two estimates of that
_IDLE_SPARES = 5.0  # seconds for one sample, which show that a delay limits the crawl
_BUSY = 0.6  # of one core
_MOST_WORKERS = 4  # beyond this the coordinator is the limit
# One worker cannot keep this process busy, so the two share the pages. It gets this many for each
# one here, or it would run out while this process stores results.
_LONE_SHARE = 3
# Pages given to user code in one loop iteration. With no limit, new requests would go out in
# bursts, and the workers and this process would each wait while the other works.
_PAGES_PER_TURN = 4


async def open_pool(config: WorkerConfig, settings: Settings) -> Pool:
    if settings.cluster and settings.workers:
        raise InputError("give workers or cluster, not both")
    if settings.cluster:
        from linksieve.core.workers.cluster_pool import ClusterPool

        return await ClusterPool.connect(config, settings.cluster)
    if settings.workers:
        pool = ProcessPool(config, settings.workers)
        await pool.wait_until_ready()
        return pool
    # A parsed tree cannot be pickled, and parsing twice would cost all that a worker saves.
    needs_trees = config.has_user_code and any(hook.needs_tree for hook in config.hooks)
    if settings.workers == 0 or needs_trees or usable_cores() < 2:
        return LocalPool(config)
    return GrowingPool(config)


def automatic_workers() -> int:
    return min(usable_cores() - 1, _MOST_WORKERS)


class LocalPool:
    """Fetches on this event loop."""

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
        # Cancelled on closing, or by user code. The crawl must still get a result.
        if running.cancelled():
            self.on_failure(asyncio.CancelledError())
        elif error := running.exception():
            self.on_failure(error)
        else:
            done(running.result())


class GrowingPool(LocalPool):
    """Starts out local, and adds worker processes once this one is busy with much left to do.

    User code never moves to them: they only fetch and parse the pages that it is given here.
    """

    def __init__(self, config: WorkerConfig) -> None:
        super().__init__(config)
        self._has_user_code = config.has_user_code
        self._workers_config = replace(config, hooks=()) if config.has_user_code else config
        self._size = automatic_workers()
        self._workers: ProcessPool | None = None
        self._workers_take_tasks = False
        self._pages_this_turn = asyncio.Semaphore(_PAGES_PER_TURN)
        self._sample_size = 0
        self._sample_began, self._sample_cpu = time.monotonic(), time.process_time()

    def start(self, task: FetchTask, done: Done, sent: Sent) -> None:
        self._sample_size += 1
        workers = self._workers if self._workers_take_tasks else None
        if workers and (self._size > 1 or workers.load <= _LONE_SHARE * len(self._running)):
            workers.start(task, done, sent)
        else:
            super().start(task, done, sent)

    def review(self, waiting_pages: int) -> None:
        if self._workers:
            return
        if (seconds := time.monotonic() - self._sample_began) > _IDLE_SPARES:
            spares.dismiss()
        # A spare costs nothing to start, so it is worth using sooner, and for any work.
        sample, worth = (_SAMPLE // 4, 0.0) if spares.waiting else (_SAMPLE, _WORTH_WORKERS)
        if self._sample_size < sample:
            return
        cpu = time.process_time() - self._sample_cpu
        if cpu >= _BUSY * seconds and waiting_pages * cpu > worth * self._sample_size:
            self._workers = ProcessPool(self._workers_config, self._size)
            self._workers.on_failure = lambda error: self.on_failure(error)
            self._workers.on_ready = self._use_workers
        self._sample_size = 0
        self._sample_began, self._sample_cpu = time.monotonic(), time.process_time()

    async def close(self) -> None:
        await super().close()
        if self._workers:
            await self._workers.close()

    def _use_workers(self) -> None:
        if self._has_user_code:
            self._fetcher.helper = self._ask_workers
        else:
            self._workers_take_tasks = True

    async def _ask_workers(self, task: FetchTask, sent: Sent) -> FetchResult:
        assert self._workers is not None
        answers: asyncio.Queue[FetchResult] = asyncio.Queue()
        self._workers.start(task, answers.put_nowait, sent)
        result = await answers.get()
        await self._pages_this_turn.acquire()
        asyncio.get_running_loop().call_soon(self._pages_this_turn.release)
        return result
