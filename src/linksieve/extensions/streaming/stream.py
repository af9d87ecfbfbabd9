"""A crawl as an iterator.

The crawl runs on a thread of its own, so that no request times out while the consumer works.
"""

import asyncio
import threading
import weakref
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import Future
from typing import Any, Generic, Self

from linksieve.core import system
from linksieve.core.engine.extension import Extension
from linksieve.core.errors import LinksieveError
from linksieve.extensions.streaming.delivery import Delivery, Page, ReadPage

Crawl = Callable[[Extension], Coroutine[Any, Any, None]]


class Stream(Generic[Page]):
    """The crawl starts with the first page asked for, and stops when a loop over it is left."""

    def __init__(self, _crawl: Crawl, _read: ReadPage[Page]) -> None:
        self._run = _Run(_crawl, Delivery(_read))
        weakref.finalize(self, self._run.stop)

    def __iter__(self) -> Iterator[Page]:
        with self:
            while page := next(self, None):
                yield page

    def __next__(self) -> Page:
        try:
            self._run.ask().exception()
        except KeyboardInterrupt:
            self.close()
            raise
        if page := self._run.take():
            return page
        raise StopIteration

    def __aiter__(self) -> AsyncIterator[Page]:
        # An async generator would be closed only later, while a new crawl found its file locked.
        loop = _AsyncLoop(self)
        weakref.finalize(loop, self.close)
        return loop

    async def __anext__(self) -> Page:
        # Cancelling `wait` does not cancel the future, so a timeout loses no page.
        await asyncio.wait([asyncio.wrap_future(self._run.ask())])
        if page := self._run.take():
            return page
        raise StopAsyncIteration

    def close(self) -> None:
        """Stop the crawl, and wait until its file is ready to resume."""
        self._run.stop()

    async def aclose(self) -> None:
        await asyncio.to_thread(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class _AsyncLoop(AsyncIterator[Page]):
    def __init__(self, stream: Stream[Page]) -> None:
        self._stream = stream

    async def __anext__(self) -> Page:
        return await anext(self._stream)


class _Run(Generic[Page]):
    """The crawl's thread. The consumer's thread calls `ask`, `take` and `stop`."""

    def __init__(self, crawl: Crawl, delivery: Delivery[Page]) -> None:
        self._crawl = crawl
        self._delivery = delivery
        self._thread = threading.Thread(target=self._serve, name="linksieve", daemon=True)
        self._asked: Future[Page | None] | None = None
        self._holds_page = self._is_stopped = self._is_exhausted = False

    def ask(self) -> Future[Page | None]:
        """Asking for a page says that the consumer is done with the one before."""
        if self._is_stopped and not self._is_exhausted:
            raise LinksieveError("this stream was stopped; to resume, start another with its store")
        if self._thread.ident is None:
            self._loop = system.new_loop()
            self._task = self._loop.create_task(self._crawl(self._delivery))
            self._task.add_done_callback(lambda _: self._delivery.end())
            self._thread.start()
        if self._asked is None:
            self._acknowledge()
            self._asked = asyncio.run_coroutine_threadsafe(self._delivery.next_page(), self._loop)
        return self._asked

    def take(self) -> Page | None:
        """The page that was asked for. At the end, what the crawl raised is raised here."""
        assert self._asked is not None
        if page := self._asked.result():
            self._asked, self._holds_page = None, True
        else:
            self._is_exhausted = True
            self.stop()
        return page

    def stop(self) -> None:
        was_running = self._thread.ident is not None and not self._is_stopped
        self._is_stopped = True
        if was_running:
            self._acknowledge()
            self._loop.call_soon_threadsafe(self._leave)
            if threading.current_thread() is not self._thread:  # a finalizer may run on it
                self._thread.join()
                if not self._task.cancelled():
                    self._task.result()

    def _acknowledge(self) -> None:
        if self._holds_page:
            self._holds_page = False
            self._loop.call_soon_threadsafe(self._delivery.acknowledge)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()

    def _leave(self) -> None:
        self._delivery.leave()
        if not self._delivery.is_closing:
            self._task.cancel()
        self._task.add_done_callback(lambda _: self._loop.stop())
