"""Our URL rules, applied to the requests that a project makes. They refuse, and never add."""

from functools import lru_cache

from scrapy import Request
from scrapy.exceptions import IgnoreRequest

from linksieve.core import urls
from linksieve.core.frontier.budgets import Budgets
from linksieve.core.rules import verdicts
from linksieve.core.rules.sieve import WAIVED_FOR_STARTS, Sieve
from linksieve.core.rules.verdicts import LinkAnnotation, Step, Verdict
from linksieve.core.settings.model import Settings

_RULE_SETTINGS = ("url_rules", "include", "exclude", "drop_params", "allowed_domains")


@lru_cache(maxsize=20_000)
def graph_url(url: str) -> str | None:
    """A request's URL as the graph has it; None unless it is http or https."""
    resolved = urls.resolve(url)
    return resolved and urls.identity(resolved)


class RequestRules:
    def __init__(self, sieve: Sieve, settings: Settings) -> None:
        self.any = bool(sieve.filters or any(getattr(settings, name) for name in _RULE_SETTINGS))
        self._sieve = sieve
        self._budgets = Budgets(settings)
        self._counted: set[str] = set()  # each URL counts once, however often it is requested

    def link_refusal(self, source: str, request: Request, kind: str) -> Verdict | None:
        """Why this page's request does not count, whatever its URL."""
        page, url = graph_url(source), graph_url(request.url)
        if not (self.any and page and url):
            return None
        unfollowed = self._sieve.page_refusal(self._sieve.ruling(page))
        if unfollowed and kind != verdicts.REDIRECT:
            return unfollowed
        return self._sieve.link_refusal(page, url, kind, "", LinkAnnotation())

    def apply(self, request: Request, kind: str) -> Request | Verdict:
        """The request with its URL rewritten, or why it is not made."""
        found = urls.resolve(request.url) if self.any else None
        if found is None:
            return request
        url = self._sieve.rewrite(found, kind)
        if isinstance(url, Verdict):
            return url
        is_start = request.meta.get("is_start_request") and not request.meta.get("depth")
        waived = WAIVED_FOR_STARTS if kind == verdicts.START or is_start else ()
        if refused := self._sieve.ruling(urls.identity(url)).first_refusal(waived):
            return refused
        return request if url == found else request.replace(url=url)

    def added_priority(self, request: Request) -> int:
        url = self.any and graph_url(request.url)
        return self._sieve.ruling(url).priority - verdicts.DEFAULT_PRIORITY if url else 0

    def over_budget(self, url: str) -> Verdict | None:
        return self._budgets.over(url, self._sieve.ruling(url)) if self._would_count(url) else None

    def spend(self, url: str) -> None:
        if self._would_count(url):
            self._counted.add(url)
            self._budgets.spend(1, url, self._sieve.ruling(url))

    def _would_count(self, url: str) -> bool:
        return self._budgets.go_by_url and url not in self._counted

    def check_direct_download(self, request: Request) -> None:
        """Only a rule that names a URL keeps a file from a pipeline. None stops robots.txt."""
        url = self.any and graph_url(request.url)
        if url and urls.target_of(url) != "/robots.txt":
            for refused in self._sieve.ruling(url).refusals:
                if refused.step == Step.URL_RULE:
                    raise IgnoreRequest(f"refused by linksieve: {refused.detail}")
