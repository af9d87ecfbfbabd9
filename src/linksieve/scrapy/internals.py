"""Every use of a name that Scrapy does not document. A new release of it is checked against these.

No signal or middleware says when all of a response's output has been dealt with, or which response
an errback's request came from. A commit needs both, so five methods of the engine are wrapped.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from types import SimpleNamespace
from typing import Any, Protocol

from pydispatch import dispatcher
from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http import Response
from scrapy.link import Link
from scrapy.linkextractors import LinkExtractor
from scrapy.settings import SETTINGS_PRIORITIES
from scrapy.spiders import CrawlSpider, Rule
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.asyncio import is_asyncio_available
from scrapy.utils.defer import aiter_errback
from twisted.python.failure import Failure

Downloaded = Response | Failure
_RULE_METHODS = ("_callback", "_requests_to_follow", "_build_request", "parse_with_rules")


class EngineObserver(Protocol):
    def schedule(self, request: Request, source: Downloaded | None) -> None:
        """In place of `engine.crawl`. `source` is what the callback or errback was given."""

    def reschedule(self, request: Request, successor: Request) -> None:
        """A downloader middleware answered with another request: a redirect or a retry."""

    def begin(self, request: Request, result: Downloaded) -> Downloaded:
        """Gives what is to go to the request's callback or errback."""

    def finish(self, result: Downloaded) -> None:
        """All of its requests are scheduled, and all of its items have left the pipelines."""

    async def process_item(
        self, source: Downloaded | None, pipelines: Callable[[], Awaitable[None]]
    ) -> None: ...


def observe_engine(
    crawler: Crawler, observer: EngineObserver, on_error: Callable[[Exception], None]
) -> None:
    """`on_error` gets what the observer raises, which the engine would only log."""
    engine: Any = crawler.engine
    scraper = engine.scraper
    handle_download, start_pipelines = (
        engine._handle_downloader_output,
        scraper.start_itemproc_async,
    )

    def guarded(call: Callable[..., None], *arguments: object) -> None:
        try:
            call(*arguments)
        except Exception as error:
            on_error(error)

    def on_download(result: Downloaded | Request, request: Request) -> Any:
        if isinstance(result, Request):
            return guarded(observer.reschedule, request, result)
        given = observer.begin(request, result)
        return handle_download(given, request).addCallback(
            lambda _: guarded(observer.finish, given)
        )

    async def on_output(output: Any, response: Downloaded) -> None:
        if isinstance(output, Request):
            guarded(observer.schedule, output, response)
        elif output is not None:
            await on_item(output, response=response)

    async def on_item(item: Any, *, response: Downloaded | None) -> None:
        await observer.process_item(response, lambda: start_pipelines(item, response=response))

    async def on_outputs(outputs: Any, request: Request, response: Downloaded) -> None:
        await _for_each(
            aiter_errback(
                as_async_generator(outputs), scraper.handle_spider_error, request, response
            ),
            lambda output: on_output(output, response),
            at_once=scraper.concurrent_items,
        )

    if is_asyncio_available():
        scraper.handle_spider_output_async = on_outputs
    engine.crawl = lambda request: observer.schedule(request, None)
    engine._handle_downloader_output = on_download
    scraper._process_spidermw_output_async = on_output
    scraper.start_itemproc_async = on_item


async def _for_each(
    outputs: AsyncIterator[Any], process: Callable[[Any], Coroutine[Any, Any, None]], at_once: int
) -> None:
    """A task for each output. Scrapy starts CONCURRENT_ITEMS of them for every response."""
    room = asyncio.Semaphore(at_once)
    running: set[asyncio.Task[None]] = set()

    def on_done(task: asyncio.Task[None]) -> None:
        running.remove(task)
        room.release()

    async for output in outputs:
        await room.acquire()
        running.add(task := asyncio.create_task(process(output)))
        task.add_done_callback(on_done)
    if running:
        await asyncio.wait(running)


def wake_engine(crawler: Crawler) -> None:
    """Have it look at the queue now, and not at its next heartbeat."""
    engine: Any = crawler.engine
    engine._slot.nextcall.schedule()


def is_debugging_command(crawler: Crawler) -> bool:
    """`scrapy shell`, `fetch`, `parse` and `check` load add-ons too, and must not touch a crawl."""
    replaces_start = crawler.spidercls.start.__module__.startswith("scrapy.commands.")
    set_by_shell = map(crawler.settings.getpriority, ("DUPEFILTER_CLASS", "LOGSTATS_INTERVAL"))
    return replaces_start or SETTINGS_PRIORITIES["command"] in set_by_shell


def cookie_jars(middleware: CookiesMiddleware) -> Any:
    """Maps each `cookiejar` key to an object whose `jar` is the standard library's CookieJar."""
    return middleware.jars


def is_downloading(crawler: Crawler, request: Request) -> bool:
    """True until the last downloader middleware has seen its response."""
    assert crawler.engine
    return request in crawler.engine.downloader.active


# CrawlSpider


def rules_of(spider: Spider) -> Sequence[Rule]:
    """With their callbacks bound."""
    return getattr(spider, "_rules", ()) if isinstance(spider, CrawlSpider) else ()


def rule_index(request: Request, spider: Spider) -> int | None:
    """The rule that made a request, if one did."""
    if isinstance(spider, CrawlSpider) and request.callback == spider._callback:
        index: int | None = request.meta.get("rule")
        return index
    return None


def has_hook(rule: Rule, name: str) -> bool:
    """Whether a rule has its own `process_links` or `process_request`."""
    return getattr(rule, name) is not getattr(Rule(), name)


def skip_rule_links(spider: Spider, skips: Callable[[Response, int, Link], bool]) -> None:
    """Have a CrawlSpider's rules make no request for the links that `skips` picks."""
    if not isinstance(spider, CrawlSpider) or any(
        getattr(getattr(spider, name), "__func__", None) is not getattr(CrawlSpider, name)
        for name in _RULE_METHODS
    ):
        return
    no_hook = Rule().process_request

    async def _callback(response: Response, **cb_kwargs: Any) -> AsyncIterator[Any]:
        def build(index: int, link: Link) -> Request | None:
            is_skipped = spider._rules[index].process_request is no_hook and skips(
                response, index, link
            )
            return None if is_skipped else spider._build_request(index, link)

        rule: Any = spider._rules[response.meta["rule"]]
        arguments = rule.cb_kwargs | cb_kwargs
        async for output in spider.parse_with_rules(response, rule.callback, arguments, False):
            yield output
        if rule.follow and spider._follow_links:
            # The spider's own code may call its methods too, and must get every request.
            stand_in: Any = SimpleNamespace(_rules=spider._rules, _build_request=build)
            for request in filter(None, CrawlSpider._requests_to_follow(stand_in, response)):
                yield request

    vars(spider)["_callback"] = _callback


def project_sees_duplicates(crawler: Crawler) -> bool:
    """Whether any code but Scrapy's and ours meets a request before the duplicate filter does."""
    assert crawler.engine
    receivers = [
        getattr(receiver, "__self__", receiver)
        for signal in (signals.request_scheduled, signals.request_dropped)
        for receiver in dispatcher.liveReceivers(dispatcher.getAllReceivers(crawler, signal))
    ]
    components = [*crawler.engine.scraper.spidermw.middlewares, *receivers]
    return not all(
        type(each).__module__.startswith(("scrapy.", "linksieve.")) for each in components
    )


# LinkExtractor


def replace_link_steps(
    extractor: LinkExtractor,
    find: Callable[[Any, str, str, str], list[Link]],
    allows: Callable[[Link], bool],
) -> LinkExtractor:
    """A copy that finds the links under a selector, and filters them, with these functions."""
    copy = object.__new__(LinkExtractor)
    vars(copy).update(vars(extractor), _extract_links=find, _link_allowed=allows)
    return copy


def tags_of(parser: Any) -> set[str]:
    """The `tags` that an extractor's parser was made with."""
    return set(parser.scan_tag.args[0])


def link_filter(extractor: LinkExtractor) -> Callable[[Link], bool]:
    return extractor._link_allowed


def has_process_value(extractor: LinkExtractor) -> bool:
    return extractor.link_extractor.process_attr is not LinkExtractor().link_extractor.process_attr
