"""Visits on a Dask distributed cluster.

Dask may run a task twice after a worker dies, but each visit is taken back once, and only the
coordinator stores anything. So nothing is doubled.
"""

import asyncio
import logging
import pickle
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Self

from linksieve.engine.pools import Done, Sent
from linksieve.errors import InputError, LinksieveError, require
from linksieve.visit.plugins import in_use
from linksieve.visit.task import Kit, Task, Visit, lost_visit, pack_kit
from linksieve.visit.visitor import Visitor

distributed = require("distributed", "cluster")

_CONNECT_TIMEOUT = 10  # seconds
_NO_WORKERS_TIMEOUT = 60
_LARGEST_BATCH = 16  # a Dask task costs as much as several visits


class _Station(distributed.WorkerPlugin):  # type: ignore[name-defined, misc]
    """What a Dask worker keeps for one crawl: its connections, and its copy of the user's code."""

    def __init__(self, packed_kit: bytes) -> None:
        self._packed_kit = packed_kit

    def setup(self, worker: Any) -> None:
        kit = pickle.loads(self._packed_kit)
        self._stack = ExitStack()
        self._stack.enter_context(in_use(kit.plugins))
        self.visitor = Visitor(kit)

    async def teardown(self, worker: Any) -> None:
        if hasattr(self, "visitor"):
            await self.visitor.close()
            self._stack.close()


async def _visit_batch(station: str, packed_tasks: bytes) -> bytes:
    """Packed, so that Dask does not search the values for futures, link by link."""
    visitor = distributed.get_worker().plugins[station].visitor
    return pickle.dumps(await asyncio.gather(*map(visitor.visit, pickle.loads(packed_tasks))))


class ClusterPool:
    """Dask's blocking client is driven from threads, so a caller's own `Client` works too."""

    on_failure: Callable[[BaseException], None]

    def __init__(self, client: Any, *, owned: bool) -> None:
        self._client = client
        self._owned = owned
        self._station = f"linksieve-{uuid.uuid4().hex}"
        self._loop = asyncio.get_running_loop()
        self._threads = ThreadPoolExecutor(4, "linksieve-cluster")
        self._waiting: list[tuple[Task, Done]] = []
        self._futures: set[Any] = set()
        self._workers = 1
        self._had_workers_at = time.monotonic()
        self._counting: asyncio.Future[Any] | None = None

    @classmethod
    async def connect(cls, kit: Kit, cluster: Any) -> Self:
        packed_kit = pack_kit(kit)
        if isinstance(cluster, str):
            connect = partial(distributed.Client, timeout=_CONNECT_TIMEOUT, set_as_default=False)
            try:
                pool = cls(await asyncio.to_thread(connect, cluster), owned=True)
            except (OSError, ValueError, RuntimeError) as error:
                raise InputError(f"cannot reach the Dask scheduler at {cluster}: {error}") from None
        elif isinstance(cluster, distributed.Client) and not cluster._asynchronous:
            pool = cls(cluster, owned=False)
        else:
            raise InputError("cluster should be a scheduler's address, or a blocking Dask Client")
        try:
            register = partial(pool._client.register_plugin, _Station(packed_kit), pool._station)
            await asyncio.to_thread(register)
        except Exception as error:
            await pool.close()
            raise InputError(f"the cluster's workers cannot load this crawl: {error!r}") from None
        return pool

    def start(self, task: Task, done: Done, sent: Sent) -> None:
        if not self._waiting:
            self._loop.call_soon(self._submit)
        self._waiting.append((task, done))

    def review(self, waiting_pages: int) -> None:
        if self._client.status != "running":
            self.on_failure(_scheduler_lost())
        elif time.monotonic() - self._had_workers_at > _NO_WORKERS_TIMEOUT:
            message = (
                f"the cluster has had no worker for {_NO_WORKERS_TIMEOUT} s; the crawl can go on"
            )
            self.on_failure(LinksieveError(message))
        elif self._counting is None or self._counting.done():
            self._counting = self._loop.run_in_executor(self._threads, self._count_workers)

    async def close(self) -> None:
        self._futures.clear()
        await asyncio.to_thread(self._disconnect)
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _count_workers(self) -> None:
        with suppress(Exception):  # a lost scheduler shows in the client's status
            if count := len(self._client.nthreads()):
                self._workers, self._had_workers_at = count, time.monotonic()

    def _submit(self) -> None:
        waiting, self._waiting = self._waiting, []
        # At least a batch for each worker, so that slow plugins spread out.
        size = min(_LARGEST_BATCH, -(-len(waiting) // self._workers))
        for start in range(0, len(waiting), size):
            batch = waiting[start : start + size]
            tasks = pickle.dumps([task for task, _ in batch])
            try:
                future = self._client.submit(_visit_batch, self._station, tasks, pure=False)
            except Exception:
                self.on_failure(_scheduler_lost())
                return
            self._futures.add(future)
            future.add_done_callback(partial(self._on_done, batch))

    def _on_done(self, batch: list[tuple[Task, Done]], future: Any) -> None:
        """Runs on Dask's one callback thread, which must not wait for the result."""
        if future in self._futures:
            with suppress(RuntimeError):  # the run has ended
                self._threads.submit(self._collect, batch, future)

    def _collect(self, batch: list[tuple[Task, Done]], future: Any) -> None:
        outcome: list[Visit] | BaseException
        try:
            outcome = pickle.loads(future.result())
        except distributed.KilledWorker:
            outcome = [lost_visit(task, "it kept killing its Dask worker") for task, _ in batch]
        except LinksieveError as error:
            outcome = error
        except BaseException as error:  # a cancelled future's error is not an Exception
            lost = future.cancelled() or self._client.status != "running"
            outcome = (
                _scheduler_lost() if lost else LinksieveError(f"the cluster failed: {error!r}")
            )
        with suppress(RuntimeError):  # the run has ended
            self._loop.call_soon_threadsafe(self._deliver, batch, future, outcome)

    def _deliver(
        self, batch: list[tuple[Task, Done]], future: Any, outcome: list[Visit] | BaseException
    ) -> None:
        # Dask would run a finished task again if its worker died while the future was held.
        self._futures.discard(future)
        if isinstance(outcome, BaseException):
            self.on_failure(outcome)
        else:
            for (_, done), visit in zip(batch, outcome, strict=True):
                done(visit)

    def _disconnect(self) -> None:
        try:
            if self._client.status == "running":
                self._client.unregister_worker_plugin(self._station)
        except Exception as error:
            logging.getLogger(__name__).warning("could not tidy up the cluster: %r", error)
        if self._owned:
            with suppress(TimeoutError):
                self._client.close(timeout=2)


def _scheduler_lost() -> LinksieveError:
    return LinksieveError("the Dask scheduler was lost; the crawl is saved and can go on")
