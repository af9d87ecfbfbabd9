"""What Scrapy downloaded, as the facts and links that our own crawl would store."""

import time
from collections.abc import Callable
from functools import lru_cache

import xxhash
from scrapy import Request
from scrapy.http import Response, TextResponse
from w3lib.url import safe_url_string

from linksieve.core import urls
from linksieve.core.fetch.outcome import judge
from linksieve.core.fetch.response import HttpResponse
from linksieve.core.fetch.task import FetchTask
from linksieve.core.parse import references
from linksieve.core.parse.facts import Extras, PageFacts
from linksieve.core.parse.page import Page
from linksieve.core.parse.records import FoundLink, Links
from linksieve.core.rules.robots import product_token
from linksieve.core.rules.verdicts import LinkAnnotation, Step, Verdict
from linksieve.core.settings.model import Settings
from linksieve.extensions.comparison.ignoring import IgnoredParts
from linksieve.scrapy.exchange import Offer, ScrapyExchange
from linksieve.scrapy.rules import graph_url

# These refusals are not stored with a link. They follow from the settings, which `check` can vary.
_JUDGED_BY_SIEVE = (Step.URL_RULE, Step.INCLUDE, Step.FILTERS)


class PageReader:
    def __init__(self, settings: Settings, user_agent: str) -> None:
        self._settings = settings
        self._robot = product_token(user_agent)
        self._ignored = IgnoredParts(settings.ignore_changes)

    def no_response(self, verdict: Verdict, exchange: ScrapyExchange) -> PageFacts:
        facts = PageFacts(verdict.state, verdict.reason, verdict.detail, fetched_at=time.time())
        facts.links = Links.of(_link_for(each) for each in exchange.offers if graph_url(each.url))
        return facts

    def redirect(self, request: Request, cause: object, exchange: ScrapyExchange) -> PageFacts:
        """`cause` is a status or "meta refresh"; None if a middleware changed the URL."""
        facts = self.no_response(Verdict(Step.FETCH, "redirect"), exchange)
        facts.elapsed = request.meta.get("download_latency")
        if isinstance(cause, int):
            facts.status = cause
        else:
            facts.detail = f"by {cause or 'a downloader middleware'}"
        return facts

    def response(
        self, response: Response, exchange: ScrapyExchange, why_left: Callable[[str], Verdict]
    ) -> PageFacts:
        """`why_left` explains a link for which the project made no request."""
        url = graph_url(response.url) or graph_url(exchange.url)
        if url is None:  # a local file, which is no part of the graph
            return self.no_response(Verdict(Step.FETCH, "not_html"), exchange)
        ours = HttpResponse(body=response.body, elapsed=response.meta.get("download_latency", 0))
        headers = response.headers.items()
        ours.read_head(response.status, [b"%s: %s\n" % (n, v) for n, vs in headers for v in vs])
        facts = judge(FetchTask(url, "page"), ours, max_wait=0).facts
        if ours.ok:
            facts.size = len(response.body)
            facts.content_hash = xxhash.xxh3_128_hexdigest(response.body)
        if facts.state == "fetched" and isinstance(response, TextResponse):
            limit = self._settings.max_links
            text, encoding = response.text, response.encoding
            page = Page(text, url, encoding, ours.headers, max_links=limit, robot=self._robot)
            facts.read(page)
            self._ignored.note(page, facts)
            if page.url.startswith("https:"):
                facts.assets = references.insecure_assets_of(page)
            if self._settings.keep_html:
                facts.keep_html(page.html)
                facts.extras = Extras.HTML
        facts.links = _with_offers(facts.links, exchange.offers, why_left)
        return facts


def annotation_of(offer: Offer) -> LinkAnnotation | None:
    refusal = offer.refusal
    if refusal and (refusal.step in _JUDGED_BY_SIEVE or refusal.state == "queued"):
        refusal = None
    return _annotation(refusal, offer.rule, offer.scheduled.variant if offer.scheduled else "")


@lru_cache(maxsize=1024)
def _annotation(
    refusal: Verdict | None, rule: int | None = None, variant: str = ""
) -> LinkAnnotation | None:
    annotation = LinkAnnotation(
        refused=refusal and refusal.reason,
        detail=refusal and refusal.detail,
        variant=variant,
        rule=rule,
        claim=None if rule is None else f'{{"rule": {rule}}}',
    )
    return annotation if annotation.dump() else None


def _link_for(offer: Offer) -> FoundLink:
    return FoundLink(graph_url(offer.url) or "", offer.kind, annotation=annotation_of(offer))


def _with_offers(links: Links, offers: list[Offer], why_left: Callable[[str], Verdict]) -> Links:
    """The page's links, each with what became of it, and then the requests for anything else."""
    by_url: dict[str, Offer] = {}
    others: list[Offer] = []
    # If a URL was requested several times, the link shows the request that got furthest.
    for offer in sorted(offers, key=lambda each: (not each.scheduled, bool(each.refusal))):
        url = graph_url(offer.url)
        if url and by_url.setdefault(url, offer) is not offer and offer.scheduled:
            others.append(offer)
    unplaced = dict(by_url)
    has_other_spellings = not by_url.keys() <= set(map(urls.identity, links.urls))
    annotated = []
    for url, kind, text, rel, _ in links:
        known = urls.identity(url)
        if has_other_spellings and known not in by_url and _as_scrapy_spells(url) in by_url:
            url = known = _as_scrapy_spells(url)
        unplaced.pop(known, None)
        said = annotation_of(by_url[known]) if known in by_url else _annotation(why_left(url))
        annotated.append((url, kind, text, rel, said))
    return Links.of([*annotated, *map(_link_for, (*unplaced.values(), *others))])


@lru_cache(maxsize=4096)
def _as_scrapy_spells(url: str) -> str:
    """Scrapy escapes a few characters that a browser leaves as they are."""
    try:
        return graph_url(safe_url_string(url)) or url
    except ValueError:
        return url
