"""Handing committed pages to one consumer, and pausing the crawl when it falls behind."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.recorder import Stop
from linksieve.core.fetch.task import FetchResult
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.store.reader import Reader

Page = TypeVar("Page")
ReadPage = Callable[[Reader, int, str], Page | None]  # given a task and its URL

_NAME = "stream"
_AHEAD = 16  # pages that may wait for a commit, and as many again for the consumer


class Delivery(Extension, Generic[Page]):
    """Each page is committed with an undelivered mark, so a later stream can still yield it."""

    unshardable = "a stream of pages"

    def __init__(self, read: ReadPage[Page]) -> None:
        self._read = read
        self.is_closing = False
        self._uncommitted: list[tuple[int, str]] = []  # each page's task and URL
        self._ready: deque[tuple[int, str]] = deque()
        self._consumer_left = False
        self._changed = asyncio.Event()

    # For the consumer, on the crawl's event loop

    async def next_page(self) -> Page | None:
        """The same page until it is acknowledged, and None at the end."""
        while True:
            await self._until(lambda: self._ready or self.is_closing)
            if not self._ready:
                return None
            if page := self._read(self.crawl.store, *self._ready[0]):
                return page
            self.acknowledge()  # the rules refuse it now

    def acknowledge(self) -> None:
        if self._ready:  # `end` may have emptied it, as when the crawl fails
            task, _ = self._ready.popleft()
            self.crawl.store.forget_extension_state(_NAME, str(task))
            self._changed.set()

    def leave(self) -> None:
        self._consumer_left = True
        self._changed.set()

    def end(self) -> None:
        """Deliver no more pages."""
        self.is_closing = True
        self._ready.clear()
        self._changed.set()

    # For the crawl

    async def opened(self) -> None:
        left_over = self.crawl.store.extension_state(_NAME)
        self._uncommitted = sorted((int(task), url) for task, url in left_over.items())
        await self.committed()

    def recorded(self, record: UrlRecord, result: FetchResult) -> None:
        self.crawl.store.set_extension_state(_NAME, str(record.id), record.url)
        self._uncommitted.append((record.id, record.url))
        if len(self._uncommitted) >= _AHEAD:
            self.crawl.commit_soon()

    async def committed(self) -> None:
        await self._release(leaving=_AHEAD)

    async def closed(self, stop: Stop) -> None:
        self.is_closing = True
        try:
            if stop.reason != "interrupted":
                await self._release(leaving=0)
        finally:
            if self._ready:  # a finished crawl could not be resumed to deliver these
                self.crawl.stop("interrupted")
            self.end()

    async def _release(self, leaving: int) -> None:
        self._ready += self._uncommitted
        self._uncommitted = []
        self._changed.set()
        await self._until(lambda: len(self._ready) <= leaving or self._consumer_left)

    async def _until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()
