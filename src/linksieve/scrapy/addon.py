"""The add-on, and the components that it puts into a project's settings."""

from collections.abc import AsyncIterator
from functools import cached_property, partial
from typing import Any, Self

from scrapy import Request
from scrapy.core.scheduler import Scheduler
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter
from scrapy.exceptions import CloseSpider, NotConfigured
from scrapy.extensions.feedexport import FileFeedStorage, StdoutFeedStorage
from scrapy.http import Response
from scrapy.settings import Settings as ScrapySettings
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware
from scrapy.utils.misc import load_object

from linksieve.core.errors import InputError
from linksieve.extensions.stored_spider import SCRAPY_MARK
from linksieve.scrapy import feeds, internals, options
from linksieve.scrapy.feeds import AppendedFeed, LocalFeed, OverwrittenFeed, RedactedOutput
from linksieve.scrapy.jobs import SpiderJob
from linksieve.scrapy.run import ScrapyRun
from linksieve.spider.arguments import digest_of

_INNERMOST = 1_000_000  # the order of a spider middleware that is next to the spider


class Addon:
    """`ADDONS = {"linksieve.scrapy.Addon": 0}`"""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: ScrapySettings) -> None:
        # Both let any local process run code in this one. A project's own setting beats these.
        settings.set("TELNETCONSOLE_ENABLED", False, "addon")
        settings.set("REMOTE_CONTROL_ENABLED", False, "addon")
        if internals.is_debugging_command(self._crawler):
            raise NotConfigured
        _refuse_conflicts(settings, expected=Scheduler)
        self._ours = ours = options.read(settings)
        options.hand_over(ours, settings)
        settings.set("SCHEDULER", RecordingScheduler, settings.getpriority("SCHEDULER") or "addon")
        settings["SPIDER_MIDDLEWARES"][YieldObserver] = _INNERMOST
        settings["DOWNLOADER_MIDDLEWARES"][DirectDownloadRules] = 0
        for scheme in ("", "file"):
            settings["FEED_STORAGES"].setdefault(scheme, LocalFeedStorage, "addon")
        if settings.getbool(options.BY_RUNSPIDER):
            settings["FEED_STORAGES"].setdefault("stdout", OutputStorage, "addon")

    @cached_property
    def run(self) -> ScrapyRun:
        """Made with the engine. A crawler that a project's test sets up may never get one."""
        crawler, spider, ours = self._crawler, self._crawler.spider, self._ours
        if spider is None:
            raise NotConfigured
        store = options.store_path(ours, spider)
        if store.resolve() in (path.resolve() for path in feeds.local_feeds(crawler.settings)):
            raise InputError(f"{store} is both a feed and the crawl file; each needs its own")
        is_runspider = crawler.settings.getbool(options.BY_RUNSPIDER)
        job = SpiderJob(
            spider.name + SCRAPY_MARK,
            digest_of(spider.name, internals.spider_arguments(crawler)),
            store,
            may_use_other_store=not (is_runspider and ours.store),
            ends_when_closed=not is_runspider,
        )
        return ScrapyRun(crawler, ours, job)


class RecordingScheduler(Scheduler):
    """Scrapy's own queues, and so its own order, behind a duplicate filter that can resume."""

    def __init__(self, dupefilter: BaseDupeFilter, *, crawler: Crawler, **arguments: Any) -> None:
        super().__init__(dupefilter, crawler=crawler, **arguments)
        self._run = run_of(crawler)

    def open(self, spider: Any) -> Any:
        opening = super().open(spider)
        self._run.open(self.df, self._push)
        return opening

    def close(self, reason: str) -> Any:
        self._run.stop(reason)
        return super().close(reason)

    def _push(self, request: Request) -> None:
        """Queue a request that the duplicate filter has already let through."""
        project_filter, self.df = self.df, BaseDupeFilter()
        try:
            super().enqueue_request(request)
        finally:
            self.df = project_filter

    def enqueue_request(self, request: Request) -> bool:
        if self._run.admission.is_submitting(request):
            return self._run.admission.enqueue(request)
        self._run.tracker.schedule(request, None)  # project code bypassed the engine
        return True

    def has_pending_requests(self) -> bool:
        return super().has_pending_requests() or self._run.has_work()


class YieldObserver(BaseSpiderMiddleware):
    """Sees a callback's requests before any other spider middleware can drop them."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        _refuse_conflicts(crawler.settings, expected=RecordingScheduler)  # by a later add-on
        self._run = run_of(crawler)

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        try:
            async for output in start:
                yield output
        except Exception as error:  # older releases of Scrapy send no signal for it
            if not isinstance(error, CloseSpider):
                self._run.tracker.note_start_error(error)
            raise

    def get_processed_request(self, request: Request, response: Response | None) -> Request:
        if response is not None:
            self._run.tracker.note_yield(request, response)
        return request


class DirectDownloadRules:
    """Applies the rules to requests that skip the scheduler, such as a files pipeline's."""

    def __init__(self, run: ScrapyRun) -> None:
        self._run = run

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler))

    def process_request(self, request: Request) -> None:
        if not self._run.admission.is_scheduled(request):
            self._run.rules.check_direct_download(request)


class LocalFeedStorage:
    """Under `scrapy crawl`, whose exit status hides a failure, Scrapy overwrites a feed itself."""

    @staticmethod
    def from_crawler(crawler: Crawler, uri: str, *, feed_options: dict[str, Any]) -> Any:
        plain, run = FileFeedStorage(uri, feed_options=feed_options), partial(run_of, crawler)
        if not LocalFeed.can_replace(plain.path):
            return plain
        if not feed_options.get("overwrite"):
            return AppendedFeed(plain.path, run, is_text=feeds.is_text(feed_options))
        if crawler.settings.getbool(options.BY_RUNSPIDER):
            return OverwrittenFeed(plain.path, run, is_text=feeds.is_text(feed_options))
        return plain


class OutputStorage:
    @staticmethod
    def from_crawler(crawler: Crawler, uri: str, *, feed_options: dict[str, Any]) -> Any:
        if feeds.is_text(feed_options):
            return RedactedOutput(partial(run_of, crawler))
        return StdoutFeedStorage(uri, feed_options=feed_options)


def run_of(crawler: Crawler) -> ScrapyRun:
    addon = crawler.get_addon(Addon)
    assert addon is not None
    return addon.run


def _refuse_conflicts(settings: ScrapySettings, expected: type[Scheduler]) -> None:
    if settings["JOBDIR"]:
        raise InputError(
            "JOBDIR cannot be used with linksieve, which resumes from its crawl file: "
            "remove the setting, or pass -s JOBDIR="
        )
    if (scheduler := load_object(settings["SCHEDULER"])) is not expected:
        raise InputError(
            f"SCHEDULER is {scheduler.__module__}.{scheduler.__qualname__}, but linksieve needs "
            "its own scheduler to record and resume the crawl: remove the setting"
        )
