"""Sending the items of earlier runs through the pipelines again.

After a kill, plain Scrapy crawls again, and its pipelines see every item. Their buffers, open
transactions and duplicate filters come out right only if they do so on resume too.
"""

import logging
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter
from scrapy.http import Response
from scrapy.utils.asyncio import call_later
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from twisted.internet.defer import Deferred

from linksieve.core.text import counted
from linksieve.scrapy import internals
from linksieve.scrapy.exchange import PackedItem
from linksieve.scrapy.limits import Limits
from linksieve.scrapy.packing import Packer
from linksieve.scrapy.pipelines import Pipelines
from linksieve.scrapy.stored_items import StoredItem, StoredItems
from linksieve.spider.values import LostValue

logger = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class Replay:
    """It begins as late as it can, since `start` may set up what the pipelines use."""

    _crawler: Crawler
    _stored: StoredItems
    _packer: Packer
    _pipelines: Pipelines
    _limits: Limits
    _on_error: Callable[[Exception], None]

    def __post_init__(self) -> None:
        crawler, stored = self._crawler, self._stored
        self._left = stored.in_order()
        self._may_begin = False
        self._is_done = not stored.last_position
        self._waiting: list[Deferred[None]] = []
        self._not_replayed = self._refused = 0
        # Items that could not be stored, by the request that is repeated to get them again.
        self.lost: defaultdict[int | None, deque[StoredItem]] = defaultdict(deque)
        for each in stored.lost():
            self.lost[each.request].append(each)
        crawler.signals.connect(self._on_engine_started, signals.engine_started)
        crawler.signals.connect(self._export_unsent, signals.spider_opened)
        internals.before_closing(crawler, self.is_pending)

    def is_pending(self) -> bool:
        """Begins the replay if it has not begun."""
        if self._may_begin and not self._is_done:
            self._may_begin = False
            deferred_from_coro(self._run(internals.keep_open(self._crawler)))
        return not self._is_done

    async def wait(self) -> None:
        if not self._is_done and not self._pipelines.is_replaying() and self.is_pending():
            self._waiting.append(Deferred())
            await maybe_deferred_to_future(self._waiting[-1])

    async def send_if_lost(
        self, item: Any, request: int | None, source: internals.Downloaded | None
    ) -> None:
        """For an item that an earlier run also made. It is sent only if it was not stored."""
        if self.lost.get(request) and self._packer.pack_exactly(item) is None:
            await self._send(self.lost[request].popleft(), item, source)

    def end(self) -> None:
        """Write the items that were not replayed straight to the feeds, which are still open."""
        left = (each for each in self._left if each.entered is not None)
        for items in (left, *self.lost.values()):
            for each in items:
                self._not_replayed += 1
                self._export(each.results)
        if self._not_replayed and self._crawler.settings.getwithbase("ITEM_PIPELINES"):
            logger.warning(
                "The pipelines did not get %s of earlier runs again, which the crawl file does "
                "not have in their original form. The feeds have the pipelines' earlier output.",
                counted(self._not_replayed, "item"),
            )
        if self._refused:
            logger.warning(
                "The pipelines refused %s that they let through in an earlier run. "
                "The feeds keep them.",
                counted(self._refused, "item"),
            )

    def export_kept(self) -> None:
        """Give the feeds the items of the pages that an update did not get anew."""
        self._export(self._stored.of_kept_pages())

    def _on_engine_started(self) -> None:
        self._may_begin = True

    def _export_unsent(self) -> None:
        for packed in self._stored.unsent():
            self._not_replayed += 1
            self._export([packed])

    async def _run(self, release: Callable[[], None]) -> None:
        self._limits.stop_clock()
        try:
            for batch in self._batches():
                for sending in [deferred_from_coro(self._send_stored(each)) for each in batch]:
                    await maybe_deferred_to_future(sending)
                pause: Deferred[None] = Deferred()  # for downloads, commits and signals
                call_later(0, pause.callback, None)
                await maybe_deferred_to_future(pause)
        except Exception as error:
            self._on_error(error)
        self._is_done = True
        self._limits.restart_clock()
        for waiting in self._waiting:
            waiting.callback(None)
        release()

    def _batches(self) -> Iterator[list[StoredItem]]:
        """An item that was refused waits for those before it, which it may be a duplicate of."""
        size = self._crawler.settings.getint("CONCURRENT_ITEMS")
        batch: list[StoredItem] = []
        for each in self._left:
            if batch and (len(batch) >= size or (batch[-1].results and not each.results)):
                yield batch
                batch = []
            if each.entered is not None:
                batch.append(each)
        yield batch

    async def _send_stored(self, stored: StoredItem) -> None:
        assert stored.entered is not None
        try:
            item = self._packer.unpack(stored.entered)
        except LostValue:
            self._not_replayed += 1
            self._export(stored.results)
            return
        # Handlers of the item signals often read the response's URL.
        url = stored.url or "data:,"
        source = None if stored.request is None else Response(url, request=Request(url))
        await self._send(stored, item, source)

    async def _send(
        self, stored: StoredItem, item: Any, source: internals.Downloaded | None
    ) -> None:
        record = await self._pipelines.send(item, source, is_replayed=True)
        if record.results:
            self._stored.replace_results(stored, record.results)
        elif stored.results:
            # A pipeline with a database of its own may refuse what it has already taken.
            self._refused += 1
            self._export(stored.results)

    def _export(self, items: Iterable[PackedItem]) -> None:
        if feeds := self._crawler.get_extension(FeedExporter):
            assert self._crawler.spider
            for packed in items:
                try:
                    feeds.item_scraped(self._packer.unpack_item(packed), self._crawler.spider)
                except Exception:  # as with Scrapy's signal, one bad item does not stop the rest
                    logger.exception("An item of an earlier run cannot be exported")
