"""Every use of a name that Scrapy does not document. A new release of it is checked against these.

No signal or middleware says when all of a response's output has been dealt with, or which response
an errback's request came from. A commit needs both, so methods of the engine are wrapped.
"""

import inspect
import sys
import traceback
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

from pydispatch import dispatcher
from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http import Response
from scrapy.settings import SETTINGS_PRIORITIES
from scrapy.spiders import CrawlSpider, Rule
from twisted.python.failure import Failure

Downloaded = Response | Failure


class EngineObserver(Protocol):
    def schedule(self, request: Request, source: Downloaded | None) -> None:
        """In place of `engine.crawl`. `source` is what the callback or errback was given."""

    def reschedule(self, request: Request, successor: Request) -> None:
        """A downloader middleware answered with another request: a redirect or a retry."""

    def begin(self, request: Request, result: Downloaded) -> Downloaded:
        """Gives what is to go to the request's callback or errback."""

    def finish(self, result: Downloaded) -> None:
        """All of its requests are scheduled, and all of its items have left the pipelines."""

    async def before_callback(self) -> None: ...

    async def process_item(self, item: Any, response: Downloaded | None) -> None:
        """In place of the pipelines. Scrapy gives `response` by name."""


def item_processor(crawler: Crawler) -> Callable[..., Awaitable[None]]:
    """Sends an item through the pipelines, with Scrapy's logging and signals."""
    assert crawler.engine
    return crawler.engine.scraper.start_itemproc_async


def observe_engine(
    crawler: Crawler, observer: EngineObserver, on_error: Callable[[Exception], None]
) -> None:
    """`on_error` gets what the observer raises, which the engine would only log."""
    engine: Any = crawler.engine
    scraper = engine.scraper
    handle_download, call_spider = engine._handle_downloader_output, scraper.call_spider_async

    def guarded(call: Callable[..., None], *arguments: object) -> None:
        try:
            call(*arguments)
        except Exception as error:
            on_error(error)

    def on_download(result: Downloaded | Request, request: Request) -> Any:
        if isinstance(result, Request):
            return guarded(observer.reschedule, request, result)
        given = observer.begin(request, result)
        handling = handle_download(given, request)
        return handling.addCallback(lambda _: guarded(observer.finish, given))

    async def on_output(output: Any, response: Downloaded) -> None:
        if isinstance(output, Request):
            guarded(observer.schedule, output, response)
        elif output is not None:
            await observer.process_item(output, response)

    async def on_callback(result: Downloaded, request: Request) -> Any:
        await observer.before_callback()
        return await call_spider(result, request)

    engine.crawl = lambda request: observer.schedule(request, None)
    engine._handle_downloader_output = on_download
    scraper._process_spidermw_output_async = on_output
    scraper.start_itemproc_async = observer.process_item
    scraper.call_spider_async = on_callback


def wake_engine(crawler: Crawler) -> None:
    """Have it look at the queue now, and not at its next heartbeat."""
    engine: Any = crawler.engine
    if engine._slot:  # it has none once the spider is closed
        engine._slot.nextcall.schedule()


def before_closing(crawler: Crawler, call: Callable[[], object]) -> None:
    """Call this just before the pipelines and downloader close. Scrapy has no signal for that."""
    engine: Any = crawler.engine
    close = engine._slot.close

    def closing() -> Any:
        call()
        return close()

    engine._slot.close = closing


def keep_open(crawler: Crawler) -> Callable[[], None]:
    """Keep the spider open, as a request in flight would, until the returned function is called."""
    engine: Any = crawler.engine
    engine._slot.add_request(placeholder := Request("data:,"))

    def release() -> None:
        wake_engine(crawler)
        engine._slot.remove_request(placeholder)

    return release


def handlers_of(component: object, crawler: Crawler, signal: object) -> list[Callable[..., Any]]:
    receivers = dispatcher.liveReceivers(dispatcher.getAllReceivers(crawler, signal))
    return [each for each in receivers if getattr(each, "__self__", None) is component]


def is_debugging_command(crawler: Crawler) -> bool:
    """`scrapy shell`, `fetch`, `parse` and `check` load add-ons too, and must not touch a crawl."""
    replaces_start = crawler.spidercls.start.__module__.startswith("scrapy.commands.")
    set_by_shell = map(crawler.settings.getpriority, ("DUPEFILTER_CLASS", "LOGSTATS_INTERVAL"))
    return replaces_start or SETTINGS_PRIORITIES["command"] in set_by_shell


def spider_arguments(crawler: Crawler) -> dict[str, Any]:
    """Works only while the crawler starts: Scrapy has them only in the stack frame of `crawl`."""
    crawls = (inspect.unwrap(Crawler.crawl).__code__, Crawler.crawl_async.__code__)
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_code in crawls and frame.f_locals["self"] is crawler:
            positional = {str(place): each for place, each in enumerate(frame.f_locals["args"])}
            named: dict[str, Any] = frame.f_locals["kwargs"]
            # Scrapyd gives each run an id of its own under this name.
            return positional | {name: named[name] for name in named if name != "_job"}
    return {}


def cookie_jars(middleware: CookiesMiddleware) -> Any:
    """Maps each `cookiejar` key to an object whose `jar` is the standard library's CookieJar."""
    return middleware.jars


def is_downloading(crawler: Crawler, request: Request) -> bool:
    """True until the last downloader middleware has seen its response."""
    assert crawler.engine
    return request in crawler.engine.downloader.active


# CrawlSpider


def rules_of(spider: Spider) -> Sequence[Rule]:
    """A CrawlSpider's rules, with their callbacks bound."""
    return getattr(spider, "_rules", ()) if isinstance(spider, CrawlSpider) else ()


def rule_index(request: Request, spider: Spider) -> int | None:
    """The rule that made a request, if one did."""
    if isinstance(spider, CrawlSpider) and request.callback == spider._callback:
        index: int | None = request.meta.get("rule")
        return index
    return None


def hooks_of(rule: Rule) -> tuple[str, ...]:
    """Which of `process_links` and `process_request` the rule was given."""
    names = ("process_links", "process_request")
    return tuple(name for name in names if getattr(rule, name) is not getattr(Rule(), name))
