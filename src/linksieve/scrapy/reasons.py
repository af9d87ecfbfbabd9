"""Why Scrapy did not follow a link or get a page, as verdicts."""

import traceback
from collections.abc import Callable
from urllib.parse import urlsplit

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.offsite import OffsiteMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.spiders import Rule
from twisted.python.failure import Failure

from linksieve.core import urls
from linksieve.core.rules.robots import parse_robots
from linksieve.core.rules.verdicts import Step, Verdict, refusal
from linksieve.core.text import inert
from linksieve.scrapy import internals
from linksieve.spider.unmatched import LinkRule, misses
from linksieve.spider.values import name_of


def link_rules(spider: Spider) -> tuple[LinkRule, ...]:
    return tuple(
        LinkRule(_label(index, rule), rule.link_extractor, internals.hooks_of(rule))
        for index, rule in enumerate(internals.rules_of(spider))
    )


def raiser_of(error: BaseException, *methods: str) -> str | None:
    """The class of the innermost component in whose method an exception was raised."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    for frame in reversed(frames):
        if frame.f_code.co_name in methods and "self" in frame.f_locals:
            return type(frame.f_locals["self"]).__name__
    return None


class Reasons:
    def __init__(self, crawler: Crawler) -> None:
        assert crawler.spider
        self._crawler = crawler
        self._spider = crawler.spider
        self._rules = internals.rules_of(self._spider)
        self._link_rules = link_rules(self._spider)
        self._robots: dict[str, bytes] = {}

    def note_robots(self, url: str, body: bytes) -> None:
        self._robots[urlsplit(url).netloc] = body

    def for_links_of(self, request: Request, *, was_parsed: bool) -> Callable[[str], Verdict]:
        """Says of each link on a request's page why no request was made for it."""
        index = internals.rule_index(request, self._spider)
        if not was_parsed:
            verdict = refusal(Step.FOLLOW, "not-followed", "the page's callback raised an error")
        elif index is not None and not self._rules[index].follow:
            detail = f"{self._link_rules[index].label} does not follow links"
            verdict = refusal(Step.FOLLOW, "not-followed", detail)
        elif self._rules and (index is not None or request.callback is None):
            return self._why_unmatched
        else:
            name = getattr(request.callback, "__name__", "parse")
            verdict = refusal(Step.LINK, "no-rule", f"the callback {name} made no request for it")
        return lambda _: verdict

    def dropped_by_spider_middleware(self, request: Request) -> Verdict:
        settings = self._crawler.settings
        if 0 < (limit := settings.getint("DEPTH_LIMIT")) < request.meta.get("depth", 0):
            return refusal(Step.FETCH, "max-depth", f"deeper than DEPTH_LIMIT ({limit})")
        if 0 < (limit := settings.getint("URLLENGTH_LIMIT")) < len(request.url):
            return refusal(Step.TRAP, "trap", f"over URLLENGTH_LIMIT ({limit})")
        detail = "a spider middleware dropped or replaced the request"
        return refusal(Step.FETCH, "middleware", detail)

    def ignored_when_scheduled(self, request: Request) -> Verdict:
        offsite = self._crawler.get_downloader_middleware(OffsiteMiddleware)
        if offsite and not offsite.should_follow(request, self._spider):
            return _offsite(request)
        detail = "a handler of the signal request_scheduled raised IgnoreRequest"
        return refusal(Step.FETCH, "middleware", detail)

    def duplicate(self, first: str | None) -> Verdict:
        detail = f"Scrapy takes it for {first}" if first else "the duplicate filter dropped it"
        return refusal(Step.FETCH, "duplicate", detail)

    def not_downloaded(self, request: Request, failure: Failure) -> Verdict:
        error = failure.value
        assert error is not None
        message = inert(str(error)[:500])
        if not isinstance(error, IgnoreRequest):
            name = type(error).__name__
            return Verdict(Step.FETCH, "failed", "error", f"{name}: {message}" if message else name)
        raiser = raiser_of(error, "process_request", "process_response", "process_exception")
        if message == "Forbidden by robots.txt":
            return refusal(Step.FETCH, "robots", self._robots_line(request) or message)
        if message == "max redirections reached":
            limit = self._crawler.settings.getint("REDIRECT_MAX_TIMES")
            return refusal(Step.FETCH, "trap", f"over REDIRECT_MAX_TIMES ({limit}) in a row")
        if raiser == OffsiteMiddleware.__name__:
            return _offsite(request)
        detail = f"{raiser or 'a downloader middleware'} raised IgnoreRequest"
        return refusal(Step.FETCH, "middleware", f"{detail}: {message}" if message else detail)

    def _robots_line(self, request: Request) -> str | None:
        settings = self._crawler.settings
        agent = settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"] or ""
        body, url = self._robots.get(urlsplit(request.url).netloc), urls.resolve(request.url)
        return parse_robots(body, agent).refuses(url) if body and url else None

    def _why_unmatched(self, url: str) -> Verdict:
        _, reason, detail, _ = misses(self._link_rules, url)[0]
        return refusal(Step.EXTENSION if reason == "extension" else Step.LINK, reason, detail)


def _offsite(request: Request) -> Verdict:
    host = urlsplit(request.url).hostname
    return refusal(Step.SCOPE, "scope", f"{host} is outside the spider's allowed_domains")


def _label(index: int, rule: Rule) -> str:
    extractor = rule.link_extractor
    said = []
    for name in ("allow", "deny"):
        # Sorted, since a set's order differs from run to run and a resumed crawl compares labels.
        if patterns := sorted(each.pattern for each in getattr(extractor, f"{name}_res", ())):
            said.append(f"{name}={' | '.join(patterns)}")
    if rule.callback:
        said.append(f"callback={name_of(rule.callback)}")
    return f"spider rule {index + 1} ({', '.join(said) or 'any link'})"
