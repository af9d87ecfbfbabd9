"""A worker process. It lives until its coordinator closes the channel, or dies."""

import asyncio
import gc
import pickle
import socket
import sys
from contextlib import ExitStack
from functools import partial
from typing import Any

from linksieve.core.errors import LinksieveError
from linksieve.core.fetch.fetcher import Fetcher
from linksieve.core.fetch.hooks import in_use
from linksieve.core.fetch.task import FetchTask
from linksieve.core.system import parents_socket, raise_open_files
from linksieve.core.text import describe_error
from linksieve.core.workers.channel import Channel, Numbered
from linksieve.core.workers.tuning import tune_process


def main(descriptor: int) -> None:
    tune_process()
    gc.enable()
    asyncio.run(_serve(parents_socket(descriptor)))


async def _serve(end: socket.socket) -> None:
    inbox: asyncio.Queue[Any] = asyncio.Queue()
    channel = Channel(end, inbox.put_nowait, lambda: inbox.put_nowait(None))
    if (setup := await inbox.get()) is None:
        return
    with ExitStack() as stack:
        sys.path[:] = setup.sys_path
        try:
            config = pickle.loads(setup.packed_config)
            stack.enter_context(in_use(config.hooks))
        except Exception as error:
            channel.send(LinksieveError(f"a worker cannot load your code: {describe_error(error)}"))
            await inbox.get()
            return
        raise_open_files(config.open_files)  # a spare was forked before its parent did so
        fetcher = Fetcher(config)
        running: set[asyncio.Task[None]] = set()

        async def fetch(task: Numbered[FetchTask]) -> None:
            sent = (
                partial(channel.send, Numbered(task.number, None)) if task.value.is_paced else None
            )
            try:
                channel.send(Numbered(task.number, await fetcher.visit(task.value, sent)))
            except LinksieveError as error:
                channel.send(error)

        channel.send(None)  # ready
        while message := await inbox.get():
            running.add(started := asyncio.create_task(fetch(message)))
            started.add_done_callback(running.discard)
        for unfinished in running:
            unfinished.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await fetcher.close()
