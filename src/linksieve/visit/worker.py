"""A worker process. It lives until its coordinator closes the channel, or dies."""

import asyncio
import pickle
import socket
import sys
from contextlib import ExitStack
from typing import Any

from linksieve.errors import LinksieveError
from linksieve.text import describe_error
from linksieve.visit.channel import Channel
from linksieve.visit.plugins import in_use
from linksieve.visit.task import Task
from linksieve.visit.tuning import tune_process
from linksieve.visit.visitor import Visitor


def main(descriptor: int) -> None:
    tune_process()
    asyncio.run(_serve(socket.socket(fileno=descriptor)))


async def _serve(end: socket.socket) -> None:
    inbox: asyncio.Queue[Any] = asyncio.Queue()
    channel = Channel(end, inbox.put_nowait, lambda: inbox.put_nowait(None))
    if (greeting := await inbox.get()) is None:
        return
    with ExitStack() as stack:
        sys.path[:], packed_kit = greeting
        try:
            kit = pickle.loads(packed_kit)
            stack.enter_context(in_use(kit.plugins))
        except Exception as error:
            channel.send(LinksieveError(f"a worker cannot load your code: {describe_error(error)}"))
            await inbox.get()
            return
        visitor = Visitor(kit)
        running: set[asyncio.Task[None]] = set()

        async def visit(number: int, task: Task) -> None:
            try:
                channel.send((number, await visitor.visit(task)))
            except LinksieveError as error:
                channel.send(error)

        channel.send(None)  # ready
        while message := await inbox.get():
            running.add(started := asyncio.create_task(visit(*message)))
            started.add_done_callback(running.discard)
        for unfinished in running:
            unfinished.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await visitor.close()
