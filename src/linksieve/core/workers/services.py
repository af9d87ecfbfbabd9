"""What a crawl keeps on a Dask worker, and the short tasks that open, call and close it.

A service lasts only while the worker has the result of the task that opened it. The scheduler drops
that result when the client goes, so nothing stays behind a coordinator that was killed.
"""

import asyncio
import concurrent.futures
import pickle
import threading
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from typing import Any

from linksieve.core import system
from linksieve.core.errors import InputError, require
from linksieve.core.text import describe_error
from linksieve.core.version import __version__

distributed = require("distributed", "cluster")

# Values travel pickled, so that Dask does not search them for futures.
Answerer = Callable[[Any], Awaitable[Any]]
Service = Callable[[str], AbstractAsyncContextManager[Answerer]]  # given the worker's folder

_WATCH_INTERVAL = 0.5  # seconds


def opening_key(name: str) -> str:
    return f"open-{name}"


def worker_id() -> str:
    """A restarted worker may have the same address, but not the same id."""
    return str(distributed.get_worker().id)


def open_service(name: str, meant_for: str, version: str, packed: bytes) -> bool:
    """False if Dask has run this again, on a later worker at the same address."""
    worker = distributed.get_worker()
    distributed.secede()  # waiting needs none of the worker's few threads
    if version != __version__:
        raise InputError(f"a Dask worker has linksieve {__version__}, and not {version}")
    if worker.id != meant_for:
        return False
    plugin = _ServicePlugin(name, packed)
    _on_loop_of(worker, worker.plugin_add(plugin, name))
    if error := plugin.opened.exception():
        _on_loop_of(worker, worker.plugin_remove(name))
        raise InputError(f"a Dask worker cannot load this crawl: {describe_error(error)}")
    return True


def call_service(name: str, packed: bytes) -> bytes | None:
    """None if the service is gone."""
    plugin = distributed.get_worker().plugins.get(name)
    distributed.secede()
    with suppress(concurrent.futures.CancelledError):
        return plugin and pickle.dumps(plugin.call(pickle.loads(packed)).result())
    return None


def close_service(name: str) -> None:
    worker = distributed.get_worker()
    distributed.secede()
    if name in worker.plugins:
        _on_loop_of(worker, worker.plugin_remove(name))


def _on_loop_of(worker: Any, work: Any) -> None:
    asyncio.run_coroutine_threadsafe(work, worker.loop.asyncio_loop).result()


class _ServicePlugin(distributed.WorkerPlugin):  # type: ignore[name-defined, misc]
    """It has a loop and a thread of its own, so that slow user code does not block the worker."""

    def __init__(self, name: str, packed: bytes) -> None:
        self.name = name
        self.opened: concurrent.futures.Future[Answerer] = concurrent.futures.Future()
        self._packed = packed
        self._calls: set[concurrent.futures.Future[Any]] = set()
        self._is_closing = False
        self._lock = threading.Lock()
        self._loop = system.new_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run_loop, name="linksieve", daemon=True)

    async def setup(self, worker: Any) -> None:
        self._folder = worker.local_directory
        self._thread.start()
        self._watching = asyncio.create_task(self._watch(worker))

    async def teardown(self, worker: Any) -> None:
        with self._lock:
            was_closing, self._is_closing = self._is_closing, True
        if not was_closing:
            for call in list(self._calls):
                call.cancel()
            self._loop.call_soon_threadsafe(self._closing.set)
        await asyncio.to_thread(self._thread.join)

    def call(self, value: object) -> "concurrent.futures.Future[Any]":
        async def answer() -> Any:
            return await self.opened.result()(value)

        with self._lock:
            if self._is_closing:
                raise concurrent.futures.CancelledError
            self._calls.add(call := asyncio.run_coroutine_threadsafe(answer(), self._loop))
        call.add_done_callback(self._calls.discard)
        return call

    async def _watch(self, worker: Any) -> None:
        while not self._is_closing:
            task = worker.state.tasks.get(opening_key(self.name))
            if task is None or task.state in ("released", "forgotten"):
                await worker.plugin_remove(self.name)
            await asyncio.sleep(_WATCH_INTERVAL)

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        async with AsyncExitStack() as stack:
            try:
                service: Service = pickle.loads(self._packed)
                self.opened.set_result(await stack.enter_async_context(service(self._folder)))
            except Exception as error:
                self.opened.set_exception(error)
            await self._closing.wait()
