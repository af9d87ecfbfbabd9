"""The limits on pages, and how much of each is spent: the crawl's, a rule's and a host's."""

import math
from collections import Counter
from collections.abc import Mapping

from linksieve.core import urls
from linksieve.core.rules.sieve import Ruling
from linksieve.core.rules.verdicts import Verdict, hold
from linksieve.core.settings.model import Settings
from linksieve.core.store.spilling import Spilling

# The pages that may still be requested under each rule's index, and under None for the crawl.
Quotas = Mapping[int | None, int]


class Budgets:
    def __init__(self, settings: Settings) -> None:
        rules = enumerate(settings.url_rules)
        limits = {None: settings.max_pages} | {index: rule.max_pages for index, rule in rules}
        self._limits = {key: limit for key, limit in limits.items() if limit is not None}
        self._spent: Counter[int | None] = Counter()
        self._of_crawl, self._of_host = settings.max_pages, settings.max_pages_per_host
        self._spent_by_host = Spilling[int]()
        self.has_rules = bool(self._limits.keys() - {None})
        self.go_by_url = self.has_rules or self._of_host is not None
        self._too_many = hold("max-pages", f"max_pages ({self._of_crawl}) was reached")
        self._host_is_full = hold("max-pages", f"max_pages_per_host ({self._of_host}) was reached")

    @property
    def remaining(self) -> float:
        return math.inf if self._of_crawl is None else max(0, self._of_crawl - self._spent[None])

    @property
    def exhausted(self) -> bool:
        return self._of_crawl is not None and self._spent[None] >= self._of_crawl

    def over(self, url: str, ruling: Ruling | None = None) -> Verdict | None:
        """Why a URL, or every URL of an origin, has to wait."""
        budget = ruling.rule.max_pages if ruling and ruling.rule else None
        if ruling and budget is not None and self._spent[ruling.rule_index] >= budget:
            return hold("max-pages", f"max_pages ({budget}) of {ruling.label} was reached")
        if self._of_host is not None and self._spent_on(urls.host_of(url)) >= self._of_host:
            return self._host_is_full
        return self._too_many if self.exhausted else None

    def spend(self, pages: int, url: str = "", ruling: Ruling | None = None) -> None:
        self._spent[None] += pages
        if ruling and ruling.rule:
            self._spent[ruling.rule_index] += pages
        if self._of_host is not None:
            host = urls.host_of(url)
            self._spent_by_host[host] = self._spent_on(host) + pages

    def _spent_on(self, host: str) -> int:
        return self._spent_by_host.get(host) or 0

    def quotas(self) -> Quotas:
        return {key: max(0, limit - self._spent[key]) for key, limit in self._limits.items()}

    def leave(self, quotas: Quotas) -> None:
        """Count all but these as spent."""
        for key, quota in quotas.items():
            self._spent[key] = self._limits[key] - quota
