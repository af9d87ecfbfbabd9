"""Following each request through Scrapy's engine, until all that came of it can be committed."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import xxhash
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.python.failure import Failure

from linksieve.core.parse.facts import PageFacts
from linksieve.core.parse.records import PageProblem
from linksieve.core.rules.verdicts import REDIRECT, REQUEST, START, Step, Verdict
from linksieve.core.text import describe_error
from linksieve.scrapy import internals
from linksieve.scrapy.admission import Admission
from linksieve.scrapy.exchange import Offer, ScrapyExchange, Starts
from linksieve.scrapy.internals import Downloaded
from linksieve.scrapy.pages import PageReader
from linksieve.scrapy.pipelines import Pipelines
from linksieve.scrapy.reasons import Reasons
from linksieve.scrapy.replay import Replay
from linksieve.scrapy.rules import RequestRules, graph_url

logger = logging.getLogger(__name__)

_NOT_MADE_AGAIN = Verdict(
    Step.FETCH, "failed", "error", "the request could not be stored, and was not made again"
)


@dataclass(slots=True)
class _Scrape:
    """A result that is with its callback or errback."""

    exchange: ScrapyExchange
    request: Request
    yielded: list[Request] = field(default_factory=list)
    times_made: Counter[str] = field(default_factory=Counter)
    has_raised: bool = False


@dataclass(eq=False, repr=False)
class Tracker:
    """Scrapy's order is unchanged. Only the writing of a result waits for that of its parent."""

    _crawler: Crawler
    _admission: Admission
    _rules: RequestRules
    _reasons: Reasons
    _pipelines: Pipelines
    _replay: Replay
    _pages: PageReader
    _starts: Starts

    def __post_init__(self) -> None:
        # To be written next, each after its parent.
        self.finished: list[ScrapyExchange] = []
        self.unfinished = 0
        self.start_error: str | None = None
        self._scrapes: dict[int, _Scrape] = {}  # by the id of the result
        self._starts_made: Counter[str] = Counter()
        self._has_skipped_start = self._has_warned_of_starts = False
        self._crawler.signals.connect(self._on_spider_error, signals.spider_error)

    # Requests

    def schedule(self, request: Request, source: Downloaded | None) -> None:
        if source is None:
            self._schedule_start(request)
            return
        scrape = self._scrapes[id(source)]
        parent, key = scrape.exchange, _key(_address(request), scrape.times_made)
        if parent.lost_children is None:
            self._keep(self._admission.offer(request, REQUEST, key, parent), parent.offers)
        elif lost := parent.lost_children.pop(key, None):
            self.resume(lost, request, REQUEST)
            internals.wake_engine(self._crawler)

    def reschedule(self, request: Request, successor: Request) -> None:
        exchange = self._admission.take(request)
        key = _key(_address(successor), Counter())
        hops = successor.meta.get("redirect_reasons", [])
        is_redirect = len(hops) > len(request.meta.get("redirect_reasons", []))
        if exchange.lost_children is not None:
            if lost := exchange.lost_children.pop(key, None):
                self.resume(lost, successor, REDIRECT)
            else:
                self._admission.requeue(exchange, successor)
        elif is_redirect or successor.url != request.url:
            self._keep(self._admission.offer(successor, REDIRECT, key, exchange), exchange.offers)
            outcome = self._pages.redirect(request, hops[-1] if is_redirect else None, exchange)
            self._conclude(exchange, outcome)
        elif refusal := self._admission.retry(exchange, successor):
            self._conclude(exchange, self._pages.no_response(refusal, exchange))

    def note_yield(self, request: Request, response: Response) -> None:
        if scrape := self._scrapes.get(id(response)):
            scrape.yielded.append(request)

    def _schedule_start(self, request: Request) -> None:
        """From `start`, or from a signal's handler. Every run makes these again."""
        key = _key(self._admission.duplicates.fingerprint(request).hex(), self._starts_made)
        starts = self._starts
        if key not in starts.known:
            self._keep(offer := self._admission.offer(request, START, key, None), starts.offers)
            if offer.scheduled and starts.known and not self._has_warned_of_starts:
                self._has_warned_of_starts = True
                logger.warning(
                    "The start requests are not those of the crawl that is being resumed, "
                    "and are added to it: %s",
                    graph_url(request.url),
                )
            return
        starts.known.remove(key)
        internals.wake_engine(self._crawler)
        if lost := starts.lost.pop(key, None):
            self.resume(lost, request, START)
        else:
            self._has_skipped_start = True

    def take_skipped_start(self) -> bool:
        """A handler of `spider_idle` whose requests were all known must be called again."""
        has_skipped, self._has_skipped_start = self._has_skipped_start, False
        return has_skipped

    def _keep(self, offer: Offer, offers: list[Offer]) -> None:
        offers.append(offer)
        self.unfinished += offer.scheduled is not None

    # Requests of an earlier run

    def resume(self, exchange: ScrapyExchange, request: Request, kind: str) -> None:
        """Queue a request again, under today's rules."""
        judged = self._rules.apply(request, kind)
        if isinstance(judged, Verdict):
            self.give_up(exchange, judged)
        else:
            self._admission.requeue(exchange, judged)

    def give_up(self, exchange: ScrapyExchange, verdict: Verdict = _NOT_MADE_AGAIN) -> None:
        waiting = [(exchange, verdict)]
        for each, why in waiting:
            if each.lost_children is None:
                self._conclude(each, self._pages.no_response(why, each))
            else:
                waiting += [(lost, _NOT_MADE_AGAIN) for lost in each.lost_children.values()]
                each.lost_children.clear()

    # Results

    def begin(self, request: Request, result: Downloaded) -> Downloaded:
        if id(result) in self._scrapes and isinstance(result, Response):
            result = result.replace()  # a middleware answers several requests with one object
        exchange = self._admission.take(request)
        self._scrapes[id(result)] = _Scrape(exchange, request)
        return result

    def finish(self, result: Downloaded) -> None:
        scrape = self._scrapes.pop(id(result))
        exchange, request = scrape.exchange, scrape.request
        if exchange.lost_children is not None:
            self.give_up(exchange)
            return
        for lost in scrape.yielded:
            if _address(lost) not in scrape.times_made:
                refusal = self._reasons.dropped_by_spider_middleware(lost)
                exchange.offers.append(Offer(lost.url, REQUEST, refusal=refusal))
        if isinstance(result, Failure):
            verdict = self._reasons.not_downloaded(request, result)
            outcome = self._pages.no_response(verdict, exchange)
        else:
            why_left = self._reasons.for_links_of(request, was_parsed=not scrape.has_raised)
            outcome = self._pages.response(result, exchange, why_left)
        self._conclude(exchange, outcome)

    def _conclude(self, exchange: ScrapyExchange, outcome: PageFacts) -> None:
        exchange.outcome = outcome
        if exchange.parent:
            exchange.parent.finished_children.append(exchange)
            return
        ready = [exchange]
        for each in ready:
            for child in each.children:
                child.parent = None
            ready += each.finished_children
        self.finished += ready
        self.unfinished -= len(ready)

    # Items and errors

    async def before_callback(self) -> None:
        await self._replay.wait()

    async def process_item(self, item: Any, response: Downloaded | None) -> None:
        """An item that an earlier run committed is left to the replay."""
        if scrape := self._scrapes.get(id(response)):
            exchange = scrape.exchange
            await self._replay.wait()
            if exchange.lost_children is None:
                exchange.items.append(await self._pipelines.send(item, response))
            else:
                await self._replay.send_if_lost(item, exchange.id, response)
            return
        starts = self._starts
        starts.items_begun += 1
        is_new = starts.items_begun > starts.items_committed
        starts.items_in_pipelines += 1
        await self._replay.wait()
        if is_new:
            starts.items.append(await self._pipelines.send(item, response))
        else:
            await self._replay.send_if_lost(item, None, response)
        starts.items_in_pipelines -= 1
        internals.wake_engine(self._crawler)

    def note_start_error(self, error: Exception) -> None:
        self.start_error = describe_error(error)
        self._starts.problems.append(PageProblem("start", self.start_error))

    def _on_spider_error(self, response: Downloaded | None, failure: Failure) -> None:
        assert failure.value
        if scrape := self._scrapes.get(id(response)):
            scrape.has_raised = True
            scrape.exchange.problems.append(PageProblem("callback", describe_error(failure.value)))


def _address(request: Request) -> str:
    """Not the body, which a page's new token would change."""
    return f"{request.method} {request.url}"


def _key(name: str, times_made: Counter[str]) -> str:
    times_made[name] += 1
    return xxhash.xxh3_64_hexdigest(f"{times_made[name]} {name}".encode(errors="replace"))
