"""Fetching on a Dask cluster. What is lost with a worker goes back to be paced again."""

import asyncio
import math
import pickle
import sys
import sysconfig
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from types import ModuleType
from typing import Any, Self

import cloudpickle

from linksieve.core.errors import InputError
from linksieve.core.fetch.config import WorkerConfig, pack_config
from linksieve.core.fetch.fetcher import Fetcher
from linksieve.core.fetch.hooks import in_use
from linksieve.core.fetch.task import FetchResult, FetchTask, lost_result
from linksieve.core.workers.cluster import Cluster, Remote, Worker
from linksieve.core.workers.protocol import Done, Lease, Sent, WorkerLost
from linksieve.core.workers.services import Answerer

_LARGEST_BATCH = 32  # a Dask task costs as much as a dozen pages
_MOST_DEATHS = 3  # of workers on one page, before that page fails


class ClusterPool:
    on_failure: Callable[[BaseException], None]

    def __init__(self, cluster: Cluster, packed_config: bytes) -> None:
        self._cluster = cluster
        self._service = partial(_fetching, packed_config)
        self._loads: dict[Remote, int] = {}  # in pages
        self._waiting: list[Lease] = []
        self._deaths: Counter[tuple[int, str]] = Counter()
        self._deaths_in_opening = 0
        self._running: set[asyncio.Task[None]] = set()
        self._failure: BaseException | None = None

    @classmethod
    async def connect(cls, config: WorkerConfig, address: Any) -> Self:
        packed = _pack_with_own_modules(config)
        pool = cls(cluster := await Cluster.connect(address), packed)
        cluster.on_worker = lambda worker: pool._spawn(pool._open(worker))
        try:  # whether the user's code loads there shows before any request
            await asyncio.gather(*map(pool._open, cluster.workers))
        except BaseException:
            await pool.close()
            raise
        return pool

    def start(self, task: FetchTask, done: Done, sent: Sent) -> None:
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._submit)
        self._waiting.append(Lease(task, done))

    def review(self, waiting_pages: int) -> None:
        if failure := self._failure or self._cluster.failure:
            self.on_failure(failure)

    async def close(self) -> None:
        self._waiting.clear()
        for running in self._running:
            running.cancel()
        await asyncio.gather(*(remote.close() for remote in self._loads))
        await self._cluster.close()

    async def _open(self, worker: Worker) -> None:
        try:
            await (remote := Remote(self._cluster, worker)).open(self._service)
        except WorkerLost as lost:
            self._deaths_in_opening += lost.has_died
            if self._deaths_in_opening >= _MOST_DEATHS:
                raise InputError("the Dask workers die as they load this crawl") from None
        else:
            self._loads[remote] = self._deaths_in_opening = 0
            self._submit()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._running.add(running := asyncio.create_task(work))
        running.add_done_callback(self._ended)

    def _ended(self, running: asyncio.Task[None]) -> None:
        self._running.discard(running)
        if not running.cancelled() and (error := running.exception()):
            self._failure = self._failure or error

    def _submit(self) -> None:
        loads = self._loads = {r: load for r, load in self._loads.items() if not r.worker.lost}
        if not (loads and self._waiting):
            return
        waiting, self._waiting = self._waiting, []
        # Two batches for each worker, so that it has one to work on while the other travels.
        total = len(waiting) + sum(loads.values())
        size = min(_LARGEST_BATCH, math.ceil(total / (2 * len(loads))))
        batches = [[lease] for lease in waiting if self._goes_alone(lease.task)]
        rest = [lease for lease in waiting if not self._goes_alone(lease.task)]
        batches += (rest[start : start + size] for start in range(0, len(rest), size))
        for batch in batches:
            loads[remote := min(loads, key=loads.__getitem__)] += len(batch)
            self._spawn(self._fetch(remote, batch))

    def _goes_alone(self, task: FetchTask) -> bool:
        """A host with a delay must not wait for a batch, and a crash must not lose other pages."""
        return task.is_paced or (task.id, task.url) in self._deaths

    async def _fetch(self, remote: Remote, batch: list[Lease]) -> None:
        try:
            results = await remote.call([lease.task for lease in batch])
        except WorkerLost as lost:
            results = [self._lost(lease.task, lost) for lease in batch]
        else:
            for task, *_ in batch:
                self._deaths.pop((task.id, task.url), None)
        if remote in self._loads:
            self._loads[remote] -= len(batch)
        for lease, result in zip(batch, results, strict=True):
            lease.done(result)

    def _lost(self, task: FetchTask, lost: WorkerLost) -> FetchResult:
        self._deaths[task.id, task.url] += lost.has_died
        result = lost_result(task, f"its Dask worker died {_MOST_DEATHS} times")
        result.retry = self._deaths[task.id, task.url] < _MOST_DEATHS  # even with retries=0
        return result


@asynccontextmanager
async def _fetching(packed_config: bytes, _folder: str) -> AsyncIterator[Answerer]:
    """What a worker keeps for one crawl: its connections, and its copy of the user's code."""
    config = pickle.loads(packed_config)
    with in_use(config.hooks):
        fetcher = Fetcher(config)
        try:
            yield lambda tasks: asyncio.gather(*map(fetcher.visit, tasks))
        finally:
            await fetcher.close()


def _pack_with_own_modules(config: WorkerConfig) -> bytes:
    """Another machine has the installed packages, but not the modules beside a user's script."""
    registered = cloudpickle.list_registry_pickle_by_value()
    installed = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()) if config.has_user_code else ():
            about = vars(module) if isinstance(module, ModuleType) else {}
            file = about.get("__file__") or ""
            own = file.endswith(".py") and not (file.startswith(installed) or "-packages" in file)
            ours = name.partition(".")[0] == "linksieve"
            if own and not ours and name == about.get("__name__") and name not in registered:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return pack_config(config)
