"""Scheduling a request: first our rules, then the project's signals and duplicate filter."""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from scrapy import Request
from scrapy.crawler import Crawler

from linksieve.core.rules.verdicts import REDIRECT, START, Verdict
from linksieve.scrapy import internals
from linksieve.scrapy.duplicates import Duplicates
from linksieve.scrapy.exchange import Offer, PackedRequest, ScrapyExchange
from linksieve.scrapy.packing import Packer, Unstorable
from linksieve.scrapy.reasons import Reasons
from linksieve.scrapy.rules import RequestRules, graph_url
from linksieve.scrapy.secrets import ProjectSecrets

logger = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class Admission:
    _crawler: Crawler
    _push: Callable[[Request], object]
    _rules: RequestRules
    duplicates: Duplicates
    _reasons: Reasons
    _packer: Packer
    _secrets: ProjectSecrets
    _is_up_to_date: Callable[[str], bool]

    def __post_init__(self) -> None:
        assert self._crawler.engine and self._crawler.spider
        self._spider = self._crawler.spider
        self._engine_crawl = self._crawler.engine.crawl
        self._last_id = 0
        self._plainly_scheduled: set[str] = set()  # URLs whose variant "" is taken
        self._scheduled: defaultdict[Request, list[ScrapyExchange]] = defaultdict(list)
        self._answers: dict[Request, bool | None] = {}
        self._named_unstorable: set[str] = set()

    def offer(self, request: Request, kind: str, key: str, parent: ScrapyExchange | None) -> Offer:
        """Schedule a new request, unless something refuses it."""
        self._secrets.learn(request, is_start=kind == START)
        offer = Offer(request.url, kind, internals.rule_index(request, self._spider))
        unfollowed = parent and self._rules.link_refusal(parent.url, request, kind)
        judged = unfollowed or self._rules.apply(request, kind)
        if isinstance(judged, Verdict):
            offer.refusal = judged
            return offer
        request, url = judged, graph_url(self._secrets.redactor.text(judged.url))
        if url and (over := self._rules.over_budget(url)):
            offer.refusal = over
            return offer
        is_plain = request.method == "GET" and not (request.body or request.dont_filter)
        if url and is_plain and kind != START and self._is_up_to_date(url):
            return offer  # it is a link to that page
        if kind != REDIRECT:  # which has the priority of the request that it follows
            request.priority += self._rules.added_priority(request)
        offer.refusal = self._submit(request)
        if offer.refusal is None:
            offer.scheduled = self._new_exchange(request, key, parent, is_plain=is_plain)
        elif offer.refusal.reason == "duplicate" and is_plain and url in self._plainly_scheduled:
            offer.refusal = None  # it is a link to that page
        return offer

    def retry(self, exchange: ScrapyExchange, request: Request) -> Verdict | None:
        """Go on with an exchange under another request, or say what refused that."""
        refusal = self._submit(request)
        if refusal is None:
            self._scheduled[request].append(exchange)
        return refusal

    def requeue(self, exchange: ScrapyExchange, request: Request) -> None:
        """For a request that was admitted in an earlier run."""
        self._secrets.learn(request)
        self._scheduled[request].append(exchange)
        self._push(request)

    def remember(self, exchange: ScrapyExchange) -> None:
        self._last_id = exchange.id
        if url := graph_url(exchange.url):
            self._rules.spend(url)
            if not exchange.variant:
                self._plainly_scheduled.add(url)

    def is_scheduled(self, request: Request) -> bool:
        return request in self._scheduled

    def is_repeated(self, request: Request) -> bool:
        """Whether an earlier run finished it, and it is repeated only for its unstorable output."""
        return any(each.lost_children is not None for each in self._scheduled.get(request, ()))

    def take(self, request: Request) -> ScrapyExchange:
        """The exchange of a request that has left the downloader."""
        self._secrets.learn_from_middlewares(request)
        exchanges = self._scheduled[request]  # several, if one object was yielded several times
        if len(exchanges) == 1:
            del self._scheduled[request]
        return exchanges.pop()

    # The scheduler's side

    def is_submitting(self, request: Request) -> bool:
        return request in self._answers

    def enqueue(self, request: Request) -> bool:
        is_new = self._answers[request] = not self.duplicates.is_duplicate(request)
        if is_new:
            self._push(request)
        return is_new

    def _submit(self, request: Request) -> Verdict | None:
        """The engine sends its signals, and calls `enqueue` unless a handler ignores it."""
        self._answers[request] = None
        try:
            self._engine_crawl(request)
        finally:
            is_new = self._answers.pop(request)
        if is_new is None:
            return self._reasons.ignored_when_scheduled(request)
        return None if is_new else self._reasons.duplicate(self.duplicates.first_url(request))

    def _new_exchange(
        self, request: Request, key: str, parent: ScrapyExchange | None, *, is_plain: bool
    ) -> ScrapyExchange:
        id, url = self._last_id + 1, self._secrets.redactor.text(request.url)
        is_first = is_plain and graph_url(url) not in self._plainly_scheduled
        exchange = ScrapyExchange(
            id,
            url,
            variant="" if is_first else f"{request.method}-{id}",
            key=key,
            fingerprint=None if request.dont_filter else self.duplicates.fingerprint(request),
            packed=self._packed(request),
            parent=parent,
        )
        self.remember(exchange)
        self._scheduled[request].append(exchange)
        return exchange

    def _packed(self, request: Request) -> PackedRequest | None:
        try:
            return self._packer.pack_request(request, self._secrets.redactor)
        except Unstorable as unstorable:
            if (what := str(unstorable)) not in self._named_unstorable:
                self._named_unstorable.add(what)
                logger.warning(
                    "The request for %s contains %s, which cannot be stored. If the crawl resumes, "
                    "such requests are made again from their parent pages.",
                    graph_url(request.url) or request.url[:200],
                    what,
                )
            return None
