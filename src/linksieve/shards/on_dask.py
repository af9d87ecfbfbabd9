"""Shards on Dask. Each is a child process of a worker, and short tasks carry its messages."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, Self

from linksieve.core.workers.cluster import Cluster, Remote, Worker
from linksieve.core.workers.services import Answerer
from linksieve.shards.processes import Connection, ShardProcess


class DaskShards:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._shards: Counter[Worker] = Counter()

    @classmethod
    async def connect(cls, address: Any) -> Self:
        return cls(await Cluster.connect(address))

    async def start(self) -> Connection:
        """On the worker that has the fewest."""
        await self._cluster.wait_for_workers()
        worker = min(self._cluster.workers, key=self._shards.__getitem__)
        connection = _RemoteShard(Remote(self._cluster, worker), self._shards)
        self._shards[worker] += 1
        await connection.remote.open(_shard_process)
        return connection

    async def close(self) -> None:
        await self._cluster.close()


class _RemoteShard:
    def __init__(self, remote: Remote, shards: Counter[Worker]) -> None:
        self.remote = remote
        self._shards = shards

    async def send(self, messages: Sequence[object]) -> None:
        await self.remote.call(messages)

    async def receive(self) -> list[Any]:
        messages: list[Any] = await self.remote.call(())
        return messages

    async def close(self) -> None:
        self._shards[self.remote.worker] -= 1
        await self.remote.close()


@asynccontextmanager
async def _shard_process(folder: str) -> AsyncIterator[Answerer]:
    process = ShardProcess(folder)
    try:
        yield lambda messages: process.send(messages) if messages else process.receive()
    finally:
        await process.close()
