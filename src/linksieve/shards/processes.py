"""A shard's process, as whoever started it sees it: the supervisor, or a Dask worker."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import psutil

from linksieve.core.workers import spares
from linksieve.core.workers.channel import Channel
from linksieve.core.workers.protocol import WorkerLost
from linksieve.shards import shard
from linksieve.shards.messages import Assignment

HUNG_AFTER = 30  # seconds in which it neither answers nor computes


class Connection(Protocol):
    """Its methods raise WorkerLost."""

    async def send(self, messages: Sequence[object]) -> None: ...

    async def receive(self) -> list[Any]:
        """At least one message."""

    async def close(self) -> None: ...


class Machines(Protocol):
    """Where shards run."""

    async def start(self) -> Connection: ...

    async def close(self) -> None: ...


class LocalShards(NamedTuple):
    folder: str  # for their files

    async def start(self) -> Connection:
        return ShardProcess(self.folder)

    async def close(self) -> None:
        pass


class ShardProcess:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._inbox: list[Any] = []
        self._has_ended = False
        self._changed = asyncio.Event()
        self._process, ours = spares.start(shard.main)
        self._channel = Channel(ours, self._take, self._end)

    async def send(self, messages: Sequence[object]) -> None:
        for message in messages:
            if isinstance(message, Assignment):
                message = message._replace(folder=self._folder)
            self._channel.send(message)

    async def receive(self) -> list[Any]:
        still_for, cpu = 0, None
        while not self._inbox:
            if self._has_ended or still_for > HUNG_AFTER:
                self._process.kill()
                how = f"died (status {self._process.wait()})" if self._has_ended else "hangs"
                raise WorkerLost(f"its process {how}", has_died=True)
            self._changed.clear()
            try:
                await asyncio.wait_for(self._changed.wait(), 1)
            except TimeoutError:
                before, cpu = cpu, self._cpu_times()
                still_for = still_for + 1 if cpu == before else 0
        messages, self._inbox = self._inbox, []
        return messages

    async def close(self) -> None:
        self._channel.close()
        await spares.end(self._process)

    def _cpu_times(self) -> object:
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).cpu_times()
        return None

    def _take(self, message: object) -> None:
        self._inbox.append(message)
        self._changed.set()

    def _end(self) -> None:
        self._has_ended = True
        self._changed.set()
