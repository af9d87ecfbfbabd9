"""Keeping what a resumed run repeats from counting toward the CLOSESPIDER_ limits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions.closespider import CloseSpider
from scrapy.http import Response

from linksieve.scrapy import internals


@dataclass(eq=False, repr=False)
class Limits:
    """Stands between Scrapy's signals and the extension that counts them."""

    _crawler: Crawler
    _is_repeated: Callable[[Request], bool]
    _is_replaying: Callable[[], bool]

    def __post_init__(self) -> None:
        self._extension = self._crawler.get_extension(CloseSpider)
        self._has_new_page = self._is_clock_stopped = False
        self._page_counters = self._take_over(signals.response_received, self._on_response)
        self._item_counters = self._take_over(signals.item_scraped, self._on_item)

    def stop_clock(self) -> None:
        self._is_clock_stopped = True
        if self._extension:
            assert self._crawler.spider
            self._extension.spider_closed(self._crawler.spider)

    def restart_clock(self) -> None:
        self.stop_clock()
        self._is_clock_stopped = False
        for start_timer in self._handlers(signals.spider_opened):
            start_timer(self._crawler.spider)

    def _handlers(self, signal: object) -> list[Callable[..., Any]]:
        if not self._extension:
            return []
        return internals.handlers_of(self._extension, self._crawler, signal)

    def _take_over(self, signal: object, ours: Callable[..., None]) -> list[Callable[..., Any]]:
        theirs = self._handlers(signal)
        for handler in theirs:
            self._crawler.signals.disconnect(handler, signal)
        if self._extension:
            self._crawler.signals.connect(ours, signal)
        return theirs

    def _on_response(self, response: Response, request: Request, spider: Spider) -> None:
        if not self._is_repeated(request):
            self._has_new_page |= not request.meta.get("dont_obey_robotstxt")
            for count in self._page_counters:
                count(response, request, spider)
        elif not (self._has_new_page or self._is_clock_stopped):
            self.restart_clock()

    def _on_item(self, item: Any, spider: Spider) -> None:
        if not self._is_replaying():
            for count in self._item_counters:
                count(item, spider)
