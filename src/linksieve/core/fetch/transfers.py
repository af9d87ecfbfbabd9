"""Running libcurl's transfers, which needs a loop that can watch sockets."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from functools import partial

import pycurl

from linksieve.core import system


def open_transfers(kept_connections: int) -> "Transfers":
    return (Transfers if system.loop_watches_sockets() else _OnThread)(kept_connections)


class Transfers:
    def __init__(self, kept_connections: int) -> None:
        self._multi = pycurl.AsyncCurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, kept_connections)

    def perform(self, curl: pycurl.Curl) -> Awaitable[object]:
        return self._multi.add_handle(curl)

    def callback(self, function: Callable[[], None]) -> Callable[[], object]:
        """What libcurl may call, so that `function` runs on the caller's loop."""
        return function

    async def close(self) -> None:
        await self._multi.aclose()


class _OnThread(Transfers):
    """Runs only libcurl on another thread. Plugins and the browser stay on the caller's loop."""

    def __init__(self, kept_connections: int) -> None:
        super().__init__(kept_connections)
        self._loop = asyncio.SelectorEventLoop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="libcurl", daemon=True)
        self._thread.start()

    def perform(self, curl: pycurl.Curl) -> Awaitable[object]:
        transfer = self._multi.perform(curl)
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(transfer, self._loop))

    def callback(self, function: Callable[[], None]) -> Callable[[], object]:
        return partial(asyncio.get_running_loop().call_soon_threadsafe, function)

    async def close(self) -> None:
        async def close_there() -> None:
            await self._multi.aclose()
            await asyncio.gather(
                *asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True
            )

        try:
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(close_there(), self._loop))
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
