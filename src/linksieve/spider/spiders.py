"""The classes that a spider's author builds on."""

import logging
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from linksieve.spider.extractor import LinkExtractor
from linksieve.spider.options import SpiderSettings
from linksieve.spider.requests import Callback, Request
from linksieve.spider.responses import Response


class CloseSpider(Exception):
    """Raise it in a callback to end the crawl. What was yielded before it is kept."""

    def __init__(self, reason: str = "cancelled") -> None:
        super().__init__(reason)
        self.reason = reason


class Spider:
    """A crawl that its callbacks steer, by the requests that they yield."""

    name: str = ""
    start_urls: Iterable[str] = ()
    allowed_domains: Iterable[str] | None = None
    custom_settings: Mapping[str, Any] | None = None
    settings: SpiderSettings = SpiderSettings()

    def __init__(self, name: str | None = None, **arguments: Any) -> None:
        self.name = name or self.name
        if self.start_urls == ():
            self.start_urls = []  # a subclass may append to it
        vars(self).update(arguments)

    @property
    def logger(self) -> logging.Logger:
        return logging.getLogger(self.name or type(self).__name__)

    @property
    def crawler(self) -> NoReturn:
        raise AttributeError(
            "Scrapy's crawler object, with its stats and signals, is not supported"
        )

    def log(self, message: object, level: int = logging.DEBUG, **options: Any) -> None:
        self.logger.log(level, message, **options)

    async def start(self) -> AsyncIterator[Request]:
        for request in self.start_requests():
            yield request

    def start_requests(self) -> Iterable[Request]:
        if isinstance(self.start_urls, str):
            raise TypeError("start_urls should be a list of URLs, not one string")
        return [Request(url, dont_filter=True) for url in self.start_urls]

    def parse(self, response: Response, *args: Any, **kwargs: Any) -> Any:
        """The callback of requests that name none."""
        raise NotImplementedError(f"{type(self).__name__} has no parse method")


class Rule:
    """Which links to take, and what to do with their pages.

    `follow` says whether the rules run on those pages too. By default they do if there is no
    callback.
    """

    def __init__(
        self,
        link_extractor: LinkExtractor | None = None,
        callback: Callback | None = None,
        cb_kwargs: Mapping[str, Any] | None = None,
        follow: bool | None = None,
        process_links: Callback | None = None,
        process_request: Callback | None = None,
        errback: Callback | None = None,
    ) -> None:
        self.link_extractor = link_extractor or LinkExtractor()
        self.callback = callback
        self.cb_kwargs = dict(cb_kwargs or {})
        self.follow = not callback if follow is None else follow
        self.process_links = process_links
        self.process_request = process_request
        self.errback = errback


class CrawlSpider(Spider):
    """A crawl that `rules` steer. The first rule to keep a link owns it."""

    rules: Sequence[Rule] = ()

    def parse_start_url(self, response: Response, **kwargs: Any) -> Any:
        """The callback of start pages, and of requests that name none."""

    def process_results(self, response: Response, results: list[Any]) -> Iterable[Any]:
        """Change what a rule's callback, or `parse_start_url`, gave for one page."""
        return results

    def _compile_rules(self) -> None:
        """Constructors written for Scrapy call this. Here the rules are read after they return."""
