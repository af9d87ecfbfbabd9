"""Visits in other processes of this machine."""

import asyncio
import itertools
import os
import socket
import sys
from collections.abc import Callable
from typing import Any

from linksieve.errors import InputError, LinksieveError
from linksieve.fetch.config import WorkerConfig, pack_config
from linksieve.fetch.task import FetchTask, lost_result
from linksieve.workers.channel import Channel
from linksieve.workers.pools import Done, Sent
from linksieve.workers.processes import start_worker


class WorkerPool:
    def __init__(self, config: WorkerConfig, size: int) -> None:
        if os.name != "posix":
            raise InputError("workers need Linux or macOS")
        self._ready: asyncio.Future[BaseException | None] = asyncio.Future()
        self.on_failure: Callable[[BaseException], None] = self._settle
        self.on_ready: Callable[[], None] = lambda: self._settle(None)
        self._config = config
        self._greeting = (sys.path, pack_config(config))
        self._numbers = itertools.count()
        self._workers = [_Worker(self) for _ in range(size)]

    async def wait_until_ready(self) -> None:
        try:
            if error := await self._ready:
                raise error
        except BaseException:
            await self.close()
            raise

    def start(self, task: FetchTask, done: Done, sent: Sent) -> None:
        worker = min(self._workers, key=lambda worker: len(worker.leased))
        number = next(self._numbers)
        worker.leased[number] = (task, done)
        worker.channel.send((number, task))

    def review(self, waiting_pages: int) -> None:
        pass

    async def close(self) -> None:
        workers, self._workers = self._workers, []
        await asyncio.gather(*(worker.close() for worker in workers))

    def _settle(self, error: BaseException | None) -> None:
        if not self._ready.done():
            self._ready.set_result(error)

    def _worker_is_ready(self) -> None:
        if all(worker.is_ready for worker in self._workers):
            self.on_ready()

    def _worker_is_gone(self, worker: "_Worker") -> None:
        if worker not in self._workers:
            return
        worker.process.kill()
        status = worker.process.wait()
        if not worker.is_ready:
            self.on_failure(LinksieveError(f"a worker process could not start (status {status})"))
            return
        self._workers[self._workers.index(worker)] = _Worker(self)
        for task, done in worker.leased.values():
            done(lost_result(task, f"its worker process died (status {status})"))


class _Worker:
    def __init__(self, pool: WorkerPool) -> None:
        self.leased: dict[int, tuple[FetchTask, Done]] = {}
        self.is_ready = False
        self._pool = pool
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = start_worker(pool._config, theirs)
        self.channel = Channel(ours, self._receive, lambda: pool._worker_is_gone(self))
        self.channel.send(pool._greeting)

    async def close(self) -> None:
        self.channel.close()
        if not self.is_ready:
            self.process.kill()
        for _ in range(2500):  # time for plugins to tear down and a browser to close
            if self.process.poll() is not None:
                return
            await asyncio.sleep(0.002)
        self.process.kill()
        self.process.wait()

    def _receive(self, message: Any) -> None:
        if message is None:
            self.is_ready = True
            self._pool._worker_is_ready()
        elif isinstance(message, BaseException):
            self._pool.on_failure(message)
        else:
            number, result = message
            self.leased.pop(number)[1](result)
