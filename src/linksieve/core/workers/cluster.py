"""A connection to a Dask cluster: which of its workers take tasks, and services on them.

Left to itself, Dask runs a dead worker's tasks again at once, whatever a host's delay says, and
lets a task wait for ever on a worker that is paused or cut off. So each task is pinned to a worker,
and its caller is told as soon as that worker is lost.
"""

import asyncio
import logging
import pickle
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, TypeVar

from linksieve.core.errors import InputError, LinksieveError, require, warn
from linksieve.core.version import __version__
from linksieve.core.workers import services
from linksieve.core.workers.protocol import WorkerLost

distributed = require("distributed", "cluster")

T = TypeVar("T")

# Seconds
CONNECT_TIMEOUT = 10
GIVE_UP_AFTER = 60  # with a silent scheduler, or with no worker that takes tasks
SILENT_AFTER = 20  # for a worker to run an empty task
_POLL_INTERVAL, _PROBE_INTERVAL = 0.5, 3
_DASK_LOGGERS = [logging.getLogger(f"distributed.{name}") for name in ("client", "batched")]


@dataclass(eq=False)
class Worker:
    """One that is lost stays so. If it takes tasks again, it does so as a new one."""

    address: str
    id: str = ""
    lost: WorkerLost | None = None
    running: set[asyncio.Future[Any]] = field(default_factory=set)


class Cluster:
    def __init__(self, client: Any, *, owned: bool) -> None:
        self.on_worker: Callable[[Worker], None] = lambda worker: None  # as it first answers
        self.failure: LinksieveError | None = None
        self._client = client
        self._owned = owned
        self._probed: dict[Worker, asyncio.Task[None]] = {}
        self._polling: asyncio.Task[None] | None = None

    @classmethod
    async def connect(cls, cluster: Any) -> Self:
        """Returns once a worker takes tasks."""
        if isinstance(cluster, str):
            self = cls(await _client_for(cluster), owned=True)
        elif not isinstance(cluster, distributed.Client):
            raise InputError("cluster should be a scheduler's address, or a Dask Client")
        elif cluster.status != "running":
            raise InputError(f"the Dask Client given as cluster is {cluster.status}")
        else:
            self = cls(cluster, owned=False)
        try:
            if not await self._listed():
                warn(f"the cluster has no worker yet; waiting up to {GIVE_UP_AFTER} s")
            self._polling = asyncio.create_task(self._poll())
            await self.wait_for_workers()
        except BaseException:
            await self.close()
            raise
        return self

    @property
    def workers(self) -> list[Worker]:
        return [worker for worker in self._probed if worker.id]

    async def wait_for_workers(self) -> None:
        """For one, and a moment longer for the others that are listed."""
        patience = time.monotonic() + _PROBE_INTERVAL
        while not self.failure:
            answered = len(self.workers)
            if answered and (answered == len(self._probed) or time.monotonic() > patience):
                return
            await asyncio.sleep(0.01)
        raise self.failure

    async def close(self) -> None:
        if self._polling:
            self._polling.cancel()
        for worker in list(self._probed):
            self.lose(worker, "the crawl has ended")
        if self._owned:
            await _disconnect(self._client)

    async def submit(self, worker: Worker, function: Any, *arguments: Any, **options: Any) -> Any:
        """The finished Dask future of a task, and its result. Raises WorkerLost."""

        async def run() -> tuple[Any, Any]:
            pinned = {"pure": False, "workers": [worker.address]}
            future = self._client.submit(function, *arguments, **pinned, **options)
            return future, await future

        if not worker.lost:
            worker.running.add(running := self._ask(run))
            try:
                await asyncio.wait([running])
            finally:
                worker.running.remove(running)
                running.cancel()
            error = None if running.cancelled() else running.exception()
            if isinstance(error, LinksieveError):
                raise error
            if isinstance(error, OSError) or self._client.status != "running":
                # Results come through the scheduler, and may fail before the client notices why.
                self._fail("the Dask scheduler was lost")
            elif running.cancelled() or isinstance(error, distributed.KilledWorker):
                self.lose(worker, "its Dask worker died", has_died=True)
            elif error:
                needs = f"its scheduler and workers need linksieve {__version__}"
                self._fail(f"the Dask cluster failed ({error!r}); {needs}")
            else:
                return running.result()
        raise self.failure or worker.lost or WorkerLost("its Dask worker is lost")

    def lose(self, worker: Worker, why: str, *, has_died: bool = False) -> None:
        if probing := self._probed.pop(worker, None):
            worker.lost = WorkerLost(why, has_died=has_died)
            for running in (probing, *worker.running):
                running.cancel()

    def _ask(self, call: Callable[[], Awaitable[T]]) -> "asyncio.Future[T]":
        """On its own loop every Client is asynchronous, a caller's blocking one too."""

        async def answer() -> T:
            return await call()

        asked = asyncio.run_coroutine_threadsafe(answer(), self._client.loop.asyncio_loop)
        return asyncio.wrap_future(asked)

    async def _listed(self) -> dict[str, str]:
        """The status of the worker at each address."""
        try:
            identity = partial(self._client.scheduler.identity, n_workers=-1)
            listed: Any = await _within(GIVE_UP_AFTER, self._ask(identity))
        except Exception:  # Dask has many for a lost connection
            raise self._fail("the Dask scheduler was lost") from None
        return {address: about["status"] for address, about in listed["workers"].items()}

    async def _poll(self) -> None:
        polls_without = 0
        with suppress(LinksieveError):  # it is in `failure`
            while True:
                self._take_in(await self._listed())
                polls_without = 0 if self.workers else polls_without + 1
                if polls_without * _POLL_INTERVAL > GIVE_UP_AFTER:
                    raise self._fail(f"for {GIVE_UP_AFTER} s no Dask worker has taken tasks")
                await asyncio.sleep(_POLL_INTERVAL)

    def _take_in(self, listed: dict[str, str]) -> None:
        for worker in list(self._probed):
            if (status := listed.pop(worker.address, None)) is None:
                self.lose(worker, "its Dask worker died", has_died=True)
            elif status != "running":
                self.lose(worker, f"its Dask worker is {status.replace('_', ' ')}")
        for worker in (Worker(at) for at, status in listed.items() if status == "running"):
            self._probed[worker] = asyncio.create_task(self._probe(worker))

    async def _probe(self, worker: Worker) -> None:
        """A worker may be listed as running, and yet be cut off, frozen or taken by others."""
        with suppress(LinksieveError):  # it is lost, or the cluster is
            while True:
                try:
                    _, found = await _within(SILENT_AFTER, self.submit(worker, services.worker_id))
                except TimeoutError:
                    self.lose(worker, f"its Dask worker ran no task for {SILENT_AFTER} s")
                    return
                if not worker.id:
                    worker.id = found
                    self.on_worker(worker)
                elif worker.id != found:
                    self.lose(worker, "its Dask worker died", has_died=True)
                await asyncio.sleep(_PROBE_INTERVAL)

    def _fail(self, why: str) -> LinksieveError:
        if not self.failure:
            self.failure = LinksieveError(f"{why}; the crawl is saved and can be resumed")
            for worker in list(self._probed):
                self.lose(worker, why)
        return self.failure


class Remote:
    """A service on one worker. Its methods raise WorkerLost."""

    def __init__(self, cluster: Cluster, worker: Worker) -> None:
        self.worker = worker
        self._cluster = cluster
        self._name = f"linksieve-{uuid.uuid4().hex}"
        self._opening: object = None  # the service lasts as long as this Dask future

    async def open(self, service: services.Service) -> None:
        arguments = (self._name, self.worker.id, __version__, pickle.dumps(service))
        self._opening, is_open = await self._cluster.submit(
            self.worker, services.open_service, *arguments, key=services.opening_key(self._name)
        )
        if not is_open:
            raise self._gone()

    async def call(self, value: object) -> Any:
        arguments = (self._name, pickle.dumps(value))
        _, packed = await self._cluster.submit(self.worker, services.call_service, *arguments)
        if packed is None:
            raise self._gone()
        return pickle.loads(packed)

    async def close(self) -> None:
        """A worker that does not answer closes it by itself, once it hears from the scheduler."""
        try:
            with suppress(LinksieveError, TimeoutError):
                closing = self._cluster.submit(self.worker, services.close_service, self._name)
                await asyncio.wait_for(closing, CONNECT_TIMEOUT)
        finally:
            self._opening = None

    def _gone(self) -> WorkerLost:
        self._cluster.lose(self.worker, "its Dask worker died", has_died=True)
        return self.worker.lost or WorkerLost("its Dask worker is lost")


async def _within(seconds: float, work: Awaitable[T]) -> T:
    """Only the time in which this loop runs counts, since it cannot see an answer meanwhile."""
    running = asyncio.ensure_future(work)
    try:
        for _ in range(int(seconds / _POLL_INTERVAL)):
            if (await asyncio.wait([running], timeout=_POLL_INTERVAL))[0]:
                return running.result()
        raise TimeoutError
    finally:
        running.cancel()


async def _client_for(address: str) -> Any:
    client = None
    for logger in _DASK_LOGGERS:
        logger.addFilter(_is_worth_logging)
    try:
        client = distributed.Client(
            address, timeout=CONNECT_TIMEOUT, asynchronous=True, set_as_default=False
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
