"""The side of a cluster crawl that runs in each Dask worker."""

import asyncio
import concurrent.futures
import pickle
import threading
from contextlib import ExitStack, suppress
from typing import Any

from linksieve.core import system
from linksieve.core.errors import InputError, require
from linksieve.core.fetch.fetcher import Fetcher
from linksieve.core.fetch.hooks import in_use
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.text import describe_error
from linksieve.core.version import __version__

distributed = require("distributed", "cluster")

# The worker's id, and its pickled results. Those are None if it is shutting down, or the batch was
# leased to an earlier worker at its address.
BatchResult = tuple[str, bytes | None]


class DaskWorkerPlugin(distributed.WorkerPlugin):  # type: ignore[name-defined, misc]
    """What a worker keeps for one crawl: its connections, and its copy of the user's code.

    It has a loop and a thread of its own, so that a slow plugin does not block the worker.
    """

    def __init__(self, packed_config: bytes, version: str) -> None:
        self._packed_config = packed_config
        self._version = version

    def setup(self, worker: Any) -> None:
        self._fetcher: Fetcher | None = None
        self._load_error = ""
        self._batches: set[asyncio.Future[list[FetchResult]]] = set()
        self._ready = threading.Event()
        self._loop = system.new_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run_loop, name="linksieve", daemon=True)
        self._thread.start()

    async def teardown(self, worker: Any) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        await asyncio.to_thread(self._thread.join)

    def fetch_all(self, tasks: list[FetchTask]) -> list[FetchResult] | None:
        """None if the worker is shutting down."""
        self._ready.wait()
        if (fetcher := self._fetcher) is None:
            raise InputError(f"a Dask worker cannot load this crawl: {self._load_error}")

        async def fetch_together() -> list[FetchResult]:
            if self._closing.is_set():
                raise asyncio.CancelledError
            self._batches.add(batch := asyncio.gather(*map(fetcher.visit, tasks)))
            batch.add_done_callback(self._batches.discard)
            return await batch

        if not self._closing.is_set():
            with suppress(concurrent.futures.CancelledError):
                return asyncio.run_coroutine_threadsafe(fetch_together(), self._loop).result()
        return None

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        with ExitStack() as stack:
            # An error raised in `setup` would keep every new worker from joining the cluster.
            try:
                if self._version == __version__:
                    config = pickle.loads(self._packed_config)
                    stack.enter_context(in_use(config.hooks))
                    self._fetcher = Fetcher(config)
                else:
                    self._load_error = f"it has linksieve {__version__}, not {self._version}"
            except Exception as error:
                self._load_error = describe_error(error)
            self._ready.set()
            await self._closing.wait()
            for batch in self._batches:
                batch.cancel()
            await asyncio.gather(*self._batches, return_exceptions=True)
            if self._fetcher:
                await self._fetcher.close()


def fetch_batch(plugin: str, leased_to: str | None, packed_tasks: bytes) -> BatchResult:
    worker = distributed.get_worker()
    distributed.secede()  # waiting for the network needs none of the worker's few threads
    is_ours = worker.id == leased_to
    results = worker.plugins[plugin].fetch_all(pickle.loads(packed_tasks) if is_ours else [])
    return worker.id, pickle.dumps(results) if is_ours and results is not None else None
