"""Fetching in worker processes on this machine."""

import asyncio
import itertools
import sys
from collections.abc import Callable
from functools import partial

from linksieve.core.errors import LinksieveError
from linksieve.core.fetch.config import WorkerConfig, pack_config
from linksieve.core.fetch.task import FetchResult, FetchTask, lost_result
from linksieve.core.workers import process_worker, spares
from linksieve.core.workers.channel import Channel, Numbered, Setup
from linksieve.core.workers.protocol import Done, Lease, Sent


class ProcessPool:
    def __init__(self, config: WorkerConfig, size: int) -> None:
        self._ready: asyncio.Future[BaseException | None] = asyncio.Future()
        self.on_failure: Callable[[BaseException], None] = self._end_wait
        self.on_ready: Callable[[], None] = lambda: self._end_wait(None)
        self._setup = Setup(sys.path, pack_config(config))
        self._numbers = itertools.count()
        self._workers = [self._start_worker() for _ in range(size)]

    @property
    def load(self) -> int:
        return sum(len(worker.leases) for worker in self._workers)

    async def wait_until_ready(self) -> None:
        try:
            if error := await self._ready:
                raise error
        except BaseException:
            await self.close()
            raise

    def start(self, task: FetchTask, done: Done, sent: Sent) -> None:
        worker = min(self._workers, key=lambda worker: len(worker.leases))
        number = next(self._numbers)
        worker.leases[number] = Lease(task, done, sent)
        worker.channel.send(Numbered(number, task))

    def review(self, waiting_pages: int) -> None:
        pass

    async def close(self) -> None:
        workers, self._workers = self._workers, []
        await asyncio.gather(*(worker.close() for worker in workers))

    def _start_worker(self) -> "_WorkerProcess":
        worker = _WorkerProcess(self._receive, self._replace)
        worker.channel.send(self._setup)
        return worker

    def _end_wait(self, error: BaseException | None) -> None:
        if not self._ready.done():
            self._ready.set_result(error)

    def _receive(
        self, worker: "_WorkerProcess", message: Numbered[FetchResult | None] | BaseException | None
    ) -> None:
        if isinstance(message, Numbered):
            if message.value:
                worker.leases.pop(message.number).done(message.value)
            elif sent := worker.leases[message.number].sent:
                sent()
        elif message is not None:
            self.on_failure(message)
        else:
            worker.is_ready = True
            if all(each.is_ready for each in self._workers):
                self.on_ready()

    def _replace(self, worker: "_WorkerProcess") -> None:
        if worker not in self._workers:
            return  # the pool is closing
        worker.process.kill()
        status = worker.process.wait()
        if not worker.is_ready:
            self.on_failure(LinksieveError(f"a worker process could not start (status {status})"))
            return
        self._workers[self._workers.index(worker)] = self._start_worker()
        for lease in worker.leases.values():
            lease.done(lost_result(lease.task, f"its worker process died (status {status})"))


class _WorkerProcess:
    def __init__(self, on_message: Callable[..., None], on_exit: Callable[..., None]) -> None:
        self.leases: dict[int, Lease] = {}
        self.is_ready = False
        self.process, ours = spares.start(process_worker.main)
        self.channel = Channel(ours, partial(on_message, self), partial(on_exit, self))

    async def close(self) -> None:
        self.channel.close()
        if not self.is_ready:
            self.process.kill()
        await spares.end(self.process)
