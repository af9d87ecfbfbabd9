"""Why Scrapy did not follow a link or get a page, as verdicts."""

import traceback
from collections.abc import Callable, Iterator
from functools import lru_cache
from urllib.parse import urlsplit

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.offsite import OffsiteMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Rule
from scrapy.utils.url import url_is_from_any_domain
from twisted.python.failure import Failure

from linksieve.core import urls
from linksieve.core.rules.robots import Robots
from linksieve.core.rules.verdicts import Step, Verdict, refusal
from linksieve.core.text import inert
from linksieve.reports.diagnose.lint import lint_link_patterns
from linksieve.scrapy import internals

_HOOKS = ("process_links", "process_request")
_UNMATCHED = "no spider rule matches it"


def rule_labels(spider: Spider) -> list[str]:
    return [_label(index, rule) for index, rule in enumerate(internals.rules_of(spider))]


def pattern_warnings(spider: Spider) -> Iterator[str]:
    for label, rule in zip(rule_labels(spider), internals.rules_of(spider), strict=True):
        if isinstance(extractor := rule.link_extractor, LinkExtractor):
            yield from lint_link_patterns(label, [*extractor.allow_res, *extractor.deny_res])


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
        self._rules = list(
            zip(rule_labels(self._spider), internals.rules_of(self._spider), strict=True)
        )
        self._robots: dict[str, bytes] = {}
        self._unclaimed = lru_cache(20_000)(self._why_unclaimed)

    def note_robots(self, url: str, body: bytes) -> None:
        self._robots[urlsplit(url).netloc] = body

    def for_links_of(self, request: Request, *, was_parsed: bool) -> Callable[[str], Verdict]:
        """Says of each link on a request's page why no request was made for it."""
        index = internals.rule_index(request, self._spider)
        if not was_parsed:
            verdict = refusal(Step.FOLLOW, "not-followed", "the page's callback raised an error")
        elif index is not None and not self._rules[index][1].follow:
            verdict = refusal(
                Step.FOLLOW, "not-followed", f"{self._rules[index][0]} does not follow links"
            )
        elif self._rules and (index is not None or request.callback is None):
            return self._unclaimed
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
        return refusal(
            Step.FETCH, "middleware", "a spider middleware dropped or replaced the request"
        )

    def ignored_when_scheduled(self, request: Request) -> Verdict:
        offsite = self._crawler.get_downloader_middleware(OffsiteMiddleware)
        if offsite and not offsite.should_follow(request, self._spider):
            return _offsite(request)
        detail = "a handler of the signal request_scheduled raised IgnoreRequest"
        return refusal(Step.FETCH, "middleware", detail)

    def duplicate(self, first_url: str | None) -> Verdict:
        detail = (
            f"Scrapy takes it for {first_url}" if first_url else "the duplicate filter dropped it"
        )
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
        return Robots(body, agent).refuses(url) if body and url else None

    def _why_unclaimed(self, url: str) -> Verdict:
        """The rule that came nearest to taking a link says most."""
        found = (_why_left(url, label, rule) for label, rule in self._rules)
        return max(filter(None, found), default=refusal(Step.LINK, "no-rule", _UNMATCHED))


def _why_left(url: str, label: str, rule: Rule) -> Verdict | None:
    """None if the rule is not for such URLs."""
    extractor = rule.link_extractor
    if isinstance(extractor, LinkExtractor):
        if extractor.allow_res and not any(each.search(url) for each in extractor.allow_res):
            return None
        if extractor.allow_domains and not url_is_from_any_domain(url, extractor.allow_domains):
            return None
        denials = [each.pattern for each in extractor.deny_res if each.search(url)]
        denials += [d for d in sorted(extractor.deny_domains) if url_is_from_any_domain(url, [d])]
        if denials:
            return refusal(Step.LINK, "no-rule", f"{_UNMATCHED}; {label} denies it by {denials[0]}")
        path = urlsplit(url).path.lower()
        if suffix := max(filter(path.endswith, extractor.deny_extensions), default=None):
            return refusal(
                Step.EXTENSION, "extension", f"{suffix} is in the deny_extensions of {label}"
            )
    causes = " or ".join(_narrowings(rule))
    return refusal(
        Step.LINK, "no-rule", f"{label} matches the URL, but its {causes} left the link out"
    )


def _narrowings(rule: Rule) -> Iterator[str]:
    """What else a rule picks links by."""
    hooks = [name for name in _HOOKS if internals.has_hook(rule, name)]
    if getattr(rule.link_extractor, "restrict_xpaths", None):
        yield "region"
    elif getattr(rule.link_extractor, "restrict_text", None):
        yield "restrict_text"
    elif not hooks:
        yield "link extractor"
    yield from hooks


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
        said.append(f"callback={getattr(rule.callback, '__name__', type(rule.callback).__name__)}")
    return f"spider rule {index + 1} ({', '.join(said) or 'any link'})"
