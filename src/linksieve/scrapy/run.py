"""One run of a Scrapy crawl: opening the crawl file, committing as it goes, and closing it."""

import logging
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter
from scrapy.http import Response
from scrapy.utils.asyncio import create_looping_call
from scrapy.utils.defer import deferred_from_coro

from linksieve.core.engine.recorder import Stop
from linksieve.core.errors import LinksieveError
from linksieve.core.settings.model import Settings
from linksieve.core.store import drafts
from linksieve.core.store.database import beside, explained
from linksieve.core.text import counted
from linksieve.reports.diagnose.outcome import why_failed
from linksieve.reports.graph.graph import Graph
from linksieve.scrapy import internals
from linksieve.scrapy.admission import Admission
from linksieve.scrapy.crawlfile import CrawlFile
from linksieve.scrapy.duplicates import Duplicates
from linksieve.scrapy.exchange import Starts
from linksieve.scrapy.jobs import CLOSED_ITSELF, SpiderJob
from linksieve.scrapy.limits import Limits
from linksieve.scrapy.packing import Packer, Unstorable
from linksieve.scrapy.pages import PageReader
from linksieve.scrapy.pipelines import Pipelines
from linksieve.scrapy.reasons import Reasons, link_rules
from linksieve.scrapy.replay import Replay
from linksieve.scrapy.resume import Resumption
from linksieve.scrapy.rules import RequestRules
from linksieve.scrapy.saved_state import SavedCookies, SavedSpiderState
from linksieve.scrapy.secrets import ProjectSecrets
from linksieve.scrapy.tracker import Tracker
from linksieve.spider.unmatched import pattern_warnings

logger = logging.getLogger(__name__)

COMMIT_INTERVAL = 0.5  # seconds
_STOP_REASONS = {"finished": "done", "shutdown": "interrupted", "closespider_timeout": "time-limit"}


class ScrapyRun:
    admission: Admission
    replay: Replay
    tracker: Tracker

    def __init__(self, crawler: Crawler, settings: Settings, job: SpiderJob) -> None:
        assert crawler.spider
        self._crawler = crawler
        self._job = job
        self._spider = spider = crawler.spider
        labels = [rule.label for rule in link_rules(spider)]
        self.file = CrawlFile(job, settings, labels, lambda: self.secrets.redactor)
        self.secrets: ProjectSecrets = ProjectSecrets(crawler, self.file.make_private)
        self.drafts = beside(self.file.path, "-feeds")  # a folder
        shutil.rmtree(self.drafts, ignore_errors=True)  # of a run that was killed
        self.rules = RequestRules(self.file.sieve, self.file.settings)
        # What kept the crawl from being written. Nothing is committed after it.
        self.error: Exception | None = None
        # Why the run is not to replace a feed, and the feeds that it left alone.
        self.failure: str | None = None
        self.spared_feeds: list[Path] = []
        self._packer = Packer(spider)
        self._spider_state = SavedSpiderState(spider, self.file, self._packer)
        self._starts = Starts(items_committed=self.file.state("start items", 0))
        self._close_reason = "shutdown"
        self._is_closed = False
        self._warned: set[str] = set()

    def open(self, project_filter: BaseDupeFilter, push: Callable[[Request], object]) -> None:
        """The engine and its components exist, and nothing has been requested."""
        crawler, file, packer = self._crawler, self.file, self._packer
        self._timer = create_looping_call(self._commit)
        for handler in logging.root.handlers:
            handler.addFilter(self.secrets)
        for warning in pattern_warnings(link_rules(self._spider)):
            logger.warning("%s", warning)
        self._reasons = reasons = Reasons(crawler)
        self._cookies = SavedCookies(crawler, file, packer)
        duplicates = Duplicates(crawler, project_filter, self._salt)
        self.admission = Admission(
            crawler, push, self.rules, duplicates, reasons, packer, self.secrets, file.skips
        )
        pages = PageReader(file.settings, crawler.settings["USER_AGENT"] or "")
        starts, last_position = self._starts, file.items.last_position
        self._pipelines = pipelines = Pipelines(crawler, packer, last_position, starts.items.append)
        limits = Limits(crawler, self.admission.is_repeated, pipelines.is_replaying)
        self.replay = replay = Replay(crawler, file.items, packer, pipelines, limits, self.fail)
        self.tracker = Tracker(
            crawler, self.admission, self.rules, reasons, pipelines, replay, pages, starts
        )
        internals.observe_engine(crawler, self.tracker, self.fail)

        self._cookies.restore()
        self._spider_state.restore()
        resumption = Resumption(file, packer, self.admission, self.tracker, starts)
        resumption.take_up(file.requests, replay.lost)
        if file.is_resumed:
            left = counted(self.tracker.unfinished, "request")
            logger.info("Resuming the crawl in %s, with %s left", file.path, left)
        crawler.signals.connect(self._on_response, signals.response_received)
        crawler.signals.connect(self._on_engine_started, signals.engine_started)
        crawler.signals.connect(self.close, signals.engine_stopped)

    def has_work(self) -> bool:
        """Whether the spider must stay open although its queue is empty."""
        return (
            self.replay.is_pending()
            or self._starts.items_in_pipelines > 0
            or self.tracker.take_skipped_start()
        )

    def stop(self, reason: str) -> None:
        """Nothing is in flight. The feeds are stored after this, and then the file is closed."""
        self._close_reason = reason
        if self._timer.running:
            self._timer.stop()
        if reason == "finished":
            for lost in self._starts.lost.values():
                self.tracker.give_up(lost)
        self.replay.end()
        self._commit()
        is_over = reason == "finished" or (self._job.ends_when_closed and reason != "shutdown")
        is_over &= not (self.error or (reason == "finished" and self.tracker.unfinished))
        objection = self.file.end_update(self.rules.over_budget) if is_over else None
        self.failure = self._why_failed() or objection
        # Under `scrapy crawl`, a plain update's feeds are those of Scrapy alone.
        if is_over and (self.file.is_due or not self._job.ends_when_closed):
            self.replay.export_kept()

    def _why_failed(self) -> str | None:
        if self.error:
            return str(self.error)
        if self.tracker.start_error:
            return f"the spider's start raised {self.tracker.start_error}"
        error = self._pipelines.first_error
        with Graph.open(self.file.written_path, "after writing") as graph:
            return why_failed(graph.stored, error and f"{error.source}: {error.message}")

    def _salt(self) -> bytes:
        if "salt" not in self.file.secrets:
            self.file.add_secret("salt", os.urandom(16).hex())
        return bytes.fromhex(self.file.secrets["salt"])

    def _on_engine_started(self) -> None:
        self._timer.start(COMMIT_INTERVAL, now=False)

    def _on_response(self, response: Response, request: Request) -> None:
        if request.url.endswith("/robots.txt"):
            self._reasons.note_robots(request.url, response.body)

    def _commit(self) -> None:
        if self.error:
            return
        try:
            with explained(self.file.path):
                self._write()
        except Exception as error:
            self.fail(error)

    def _write(self) -> None:
        self._save("spider.state", self._spider_state.save)
        self._save("The key of a cookie jar", self._cookies.save)
        self._write_starts()
        finished, self.tracker.finished = self.tracker.finished, []
        for exchange in finished:
            self.file.add_exchange(exchange, keep_request=self.admission.duplicates.is_custom)
        self.file.commit()

    def _save(self, name: str, save: Callable[[], None]) -> None:
        try:
            save()
        except Unstorable as what:
            message = f"{name} has {what}, which cannot be stored and is lost on resume"
            if message not in self._warned:
                self._warned.add(message)
                logger.warning("%s", message)

    def _write_starts(self) -> None:
        starts = self._starts
        for offer in starts.offers:
            self.file.add_start(offer)
        starts.offers.clear()
        if not starts.items_in_pipelines:
            self.file.add_pageless(starts, None, "start")
            self.file.set_state("start items", max(starts.items_begun, starts.items_committed))
            starts.items.clear()
            starts.problems.clear()

    def fail(self, error: Exception) -> None:
        """Stop the crawl. Scrapy itself would log the error and go on, with nothing recorded."""
        if self.error:
            return
        self.error = error
        unexpected = None if isinstance(error, LinksieveError | OSError) else error
        logger.error("The crawl cannot be recorded, and stops: %s", error, exc_info=unexpected)
        assert self._crawler.engine
        if self._crawler.engine.running and self._crawler.engine.spider:
            deferred_from_coro(self._crawler.engine.close_spider_async(reason="linksieve_error"))

    def close(self) -> None:
        """Runs after the feeds are stored, so a crawl is never marked finished without them."""
        if self._is_closed:
            return
        self._is_closed = True
        assert self._crawler.stats
        stats = self._crawler.stats.get_stats()
        reason, fault = self._close_reason, None
        if any(name.startswith("feedexport/failed_count") for name in stats):
            fault = "a feed could not be stored"
        elif reason == "finished" and self.tracker.unfinished:
            fault = f"{counted(self.tracker.unfinished, 'request')} could not be recorded"
        reason, self.failure = fault or reason, self.failure or fault
        try:
            shutil.rmtree(self.drafts, ignore_errors=True)
            if not self.error:
                self.file.set_state(CLOSED_ITSELF, fault is None)
                stop_reason = _STOP_REASONS.get(reason, "stopped")
                stop = Stop(stop_reason, reason if stop_reason == "stopped" else None)
                requests = stats.get("downloader/request_count", 0)
                self.file.end_run(stop, self.rules.over_budget, requests, self.failure)
        finally:
            self.file.close()
        for pipeline, count in self._pipelines.dropped.most_common():
            logger.info("%s dropped %s", pipeline, counted(count, "item"))
        if self.failure and drafts.of_last_run(self.file.path) != self.file.path:
            logger.error("%s keeps its last good run, since %s", self.file.path, self.failure)
        logger.info("The crawl is in %s", self.file.path)
        for handler in logging.root.handlers:
            handler.removeFilter(self.secrets)
