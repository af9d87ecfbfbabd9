"""Fetching on a Dask distributed cluster.

Left to itself, Dask runs a dead worker's tasks again at once, whatever a host's delay says. So each
batch is pinned to one worker, and what is lost with it goes back to the coordinator, to be paced.
"""

import asyncio
import logging
import math
import pickle
import sys
import sysconfig
import time
import uuid
import warnings
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType
from typing import Any, Self, TypeVar

import cloudpickle

from linksieve.core.errors import InputError, LinksieveError, LinksieveWarning, require
from linksieve.core.fetch.config import WorkerConfig, pack_config
from linksieve.core.fetch.task import FetchTask, lost_result
from linksieve.core.version import __version__
from linksieve.core.workers.cluster_worker import BatchResult, DaskWorkerPlugin, fetch_batch
from linksieve.core.workers.protocol import Done, Lease, Sent

distributed = require("distributed", "cluster")

T = TypeVar("T")
Batch = list[Lease]
Answer = asyncio.Future[BatchResult]

_POLL_INTERVAL = 0.5  # seconds
_CONNECT_TIMEOUT = 10  # seconds
_GIVE_UP_AFTER = 60  # seconds with a silent scheduler, or with no worker
_LARGEST_BATCH = 32  # a Dask task costs as much as a dozen pages
_MOST_LOSSES = 3  # workers that may die on one page before that page fails
_DASK_LOGGERS = [logging.getLogger(f"distributed.{name}") for name in ("client", "batched")]


@dataclass(eq=False)
class _DaskWorker:
    address: str
    # Known once it has answered. A restarted worker may have the same address, but not the same id.
    id: str | None = None
    leased: dict[Answer, Batch] = field(default_factory=dict)

    @property
    def load(self) -> int:
        return sum(map(len, self.leased.values()))


class ClusterPool:
    on_failure: Callable[[BaseException], None]

    def __init__(self, client: Any, *, owned: bool) -> None:
        self._client = client
        self._owned = owned
        self._is_lost = False
        self._plugin = f"linksieve-{uuid.uuid4().hex}"
        self._loop = asyncio.get_running_loop()
        self._workers: dict[str, _DaskWorker] = {}
        self._waiting: list[Lease] = []
        self._losses: Counter[tuple[int, str]] = Counter()
        self._had_workers_at = time.monotonic()
        self._polling: asyncio.Task[None] | None = None

    @classmethod
    async def connect(cls, config: WorkerConfig, cluster: Any) -> Self:
        plugin = DaskWorkerPlugin(_pack_with_own_modules(config), __version__)
        if isinstance(cluster, str):
            pool = cls(await _client_for(cluster), owned=True)
        elif not isinstance(cluster, distributed.Client):
            raise InputError("cluster should be a scheduler's address, or a Dask Client")
        elif cluster.status != "running":
            raise InputError(f"the Dask Client given as cluster is {cluster.status}")
        else:
            pool = cls(cluster, owned=False)
        try:
            await pool._install(plugin)
        except BaseException:
            await pool.close()
            raise
        return pool

    def start(self, task: FetchTask, done: Done, sent: Sent) -> None:
        if not self._waiting:
            self._loop.call_soon(self._submit)
        self._waiting.append(Lease(task, done))

    def review(self, waiting_pages: int) -> None:
        if self._client.status != "running":
            self._lose_scheduler()
        elif self._polling is None:
            self._polling = self._loop.create_task(self._poll_workers())

    async def close(self) -> None:
        if self._polling:
            self._polling.cancel()
        self._waiting.clear()
        for worker in self._workers.values():
            _cancel_leases(worker)
        try:
            if self._client.status == "running" and not self._is_lost:
                remove = partial(self._client.unregister_worker_plugin, self._plugin)
                await asyncio.wait_for(self._ask(remove), _CONNECT_TIMEOUT)
        except Exception as error:
            message = f"the plugin {self._plugin} may be left on the Dask workers: {error!r}"
            warnings.warn(message, LinksieveWarning, stacklevel=1)
        if self._owned:
            await _disconnect(self._client)

    def _ask(self, call: Callable[[], Awaitable[T]]) -> "asyncio.Future[T]":
        """On its own loop every Client is asynchronous, a caller's blocking one too."""

        async def answer() -> T:
            return await call()

        asked = asyncio.run_coroutine_threadsafe(answer(), self._client.loop.asyncio_loop)
        return asyncio.wrap_future(asked)

    async def _install(self, plugin: DaskWorkerPlugin) -> None:
        try:
            await self._ask(partial(self._client.register_plugin, plugin, self._plugin))
            present = await self._addresses()
            if present:  # an empty batch, on any worker, shows whether the user's code loads there
                check = partial(self._client.submit, fetch_batch, self._plugin, None, b"")
                await asyncio.wait_for(self._ask(partial(check, pure=False)), _GIVE_UP_AFTER)
        except LinksieveError:
            raise
        except Exception as error:
            raise InputError(
                f"the cluster cannot load this crawl ({error!r}); "
                f"its scheduler and workers need linksieve {__version__}"
            ) from None
        if not present:
            message = f"the cluster has no worker yet; waiting up to {_GIVE_UP_AFTER} s"
            warnings.warn(message, LinksieveWarning, stacklevel=1)

    async def _addresses(self) -> set[str]:
        identity: Any = await self._ask(partial(self._client.scheduler.identity, n_workers=-1))
        return set(identity["workers"])

    async def _poll_workers(self) -> None:
        try:
            present = await asyncio.wait_for(self._addresses(), _GIVE_UP_AFTER)
        except Exception:
            self._lose_scheduler()
            return
        for address in self._workers.keys() - present:
            for batch in _cancel_leases(self._workers.pop(address)):
                self._lose(batch)
        for address in present - self._workers.keys():
            self._workers[address] = _DaskWorker(address)
            self._lease(self._workers[address], [])  # to learn its id
        if present:
            self._had_workers_at = time.monotonic()
        elif time.monotonic() - self._had_workers_at > _GIVE_UP_AFTER:
            self.on_failure(_ended(f"the cluster has had no worker for {_GIVE_UP_AFTER} s"))
        await asyncio.sleep(_POLL_INTERVAL)
        self._polling = None

    def _submit(self) -> None:
        workers = [worker for worker in self._workers.values() if worker.id]
        if not (workers and self._waiting):
            return
        waiting, self._waiting = self._waiting, []
        # Two batches for each worker, so that it has one to work on while the other travels.
        total = len(waiting) + sum(worker.load for worker in workers)
        size = min(_LARGEST_BATCH, math.ceil(total / (2 * len(workers))))
        batches = [[lease] for lease in waiting if self._goes_alone(lease.task)]
        rest = [lease for lease in waiting if not self._goes_alone(lease.task)]
        batches += (rest[start : start + size] for start in range(0, len(rest), size))
        for batch in batches:
            self._lease(min(workers, key=lambda worker: worker.load), batch)

    def _goes_alone(self, task: FetchTask) -> bool:
        """A host with a delay must not wait for a batch, and a crash must not lose other pages."""
        return task.is_paced or (task.id, task.url) in self._losses

    def _lease(self, worker: _DaskWorker, batch: Batch) -> None:
        # Packed, so that Dask does not search the values for futures, link by link.
        arguments = (self._plugin, worker.id, pickle.dumps([lease.task for lease in batch]))
        submit = partial(self._client.submit, pure=False, workers=[worker.address])
        running: Answer = self._ask(lambda: submit(fetch_batch, *arguments))
        worker.leased[running] = batch
        running.add_done_callback(partial(self._batch_ended, worker))

    def _batch_ended(self, worker: _DaskWorker, running: Answer) -> None:
        error = None if running.cancelled() else running.exception()
        if (batch := worker.leased.pop(running, None)) is None:
            return  # its lease was cancelled
        if isinstance(error, LinksieveError):
            self.on_failure(error)
        elif isinstance(error, OSError) or self._client.status != "running":
            # Results come through the scheduler, and may fail before the client has noticed why.
            self._lose_scheduler()
        elif running.cancelled() or isinstance(error, distributed.KilledWorker):
            self._lose(batch)
        elif error:
            self.on_failure(_ended(f"the Dask cluster failed: {error!r}"))
        else:
            worker.id, packed = running.result()
            if packed is None:
                self._lose(batch)
                self._submit()
                return
            for (task, done, _), result in zip(batch, pickle.loads(packed), strict=True):
                self._losses.pop((task.id, task.url), None)
                done(result)

    def _lose_scheduler(self) -> None:
        self._is_lost = True
        self.on_failure(_ended("the Dask scheduler was lost"))

    def _lose(self, batch: Batch) -> None:
        for task, done, _ in batch:
            self._losses[task.id, task.url] += 1
            result = lost_result(task, f"its Dask worker died {_MOST_LOSSES} times")
            result.retry = self._losses[task.id, task.url] < _MOST_LOSSES  # even with retries=0
            done(result)


def _cancel_leases(worker: _DaskWorker) -> list[Batch]:
    leased, worker.leased = worker.leased, {}
    for running in leased:
        running.cancel()
    return list(leased.values())


async def _client_for(address: str) -> Any:
    client = None
    for logger in _DASK_LOGGERS:
        logger.addFilter(_is_worth_logging)
    try:
        client = distributed.Client(
            address, timeout=_CONNECT_TIMEOUT, asynchronous=True, set_as_default=False
        )
        return await client
    except BaseException as error:
        if client is not None:
            await _disconnect(client)
        if not isinstance(error, Exception):  # Dask has many for a bad address or certificate
            raise
        cause = f"{error} ({error.__cause__})" if error.__cause__ else error
        raise InputError(f"cannot reach the Dask scheduler at {address}: {cause}") from None


async def _disconnect(client: Any) -> None:
    with suppress(TimeoutError):  # a scheduler that does not answer is not waited for
        await client.close(timeout=2)
    for logger in _DASK_LOGGERS:
        logger.removeFilter(_is_worth_logging)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Dask logs tracebacks as it loses its scheduler, which the crawl's own error explains."""
    error = record.exc_info and record.exc_info[1]
    return not isinstance(error, OSError | asyncio.CancelledError)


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


def _ended(why: str) -> LinksieveError:
    return LinksieveError(f"{why}; the crawl is saved and can be resumed")
