"""What is decided just before a request: robots.txt, the address guard and the limits."""

import math
from collections import Counter

from linksieve.core import urls
from linksieve.core.rules.robots import Robots, parse_robots
from linksieve.core.rules.sieve import Ruling
from linksieve.core.rules.verdicts import Step, Verdict, hold, refusal
from linksieve.core.settings.model import Settings
from linksieve.core.store.records import OriginFacts
from linksieve.core.text import moment


class FetchPolicy:
    def __init__(self, settings: Settings) -> None:
        self.origins: dict[str, OriginFacts] = {}
        self.robots: dict[str, Robots] = {}
        # Origins where nothing is requested in this run.
        self.closed: dict[str, Verdict] = {}
        # Hosts that asked for a longer pause than max_wait.
        self.paused: dict[str, Verdict] = {}
        self.requested = 0
        self.has_budgets = any(rule.max_pages is not None for rule in settings.url_rules)
        self._settings = settings
        self._spent: Counter[int | None] = Counter()
        self._too_deep = hold("max-depth", f"deeper than max_depth ({settings.max_depth})")
        self._too_many = hold("max-pages", f"max_pages ({settings.max_pages}) was reached")

    def learn(self, origin: str, facts: OriginFacts) -> None:
        self.origins[origin] = facts
        if facts.robots is not None:
            self.robots[origin] = parse_robots(facts.robots, self._settings.user_agent)
        if facts.reason == "address":
            self.closed[origin] = refusal(Step.FETCH, facts.reason, facts.detail or "")
        elif facts.reason:
            self.closed[origin] = hold(facts.reason, facts.detail or "")
        elif (delay := self.crawl_delay(origin)) > self._settings.max_wait:
            limit = f"max_wait ({self._settings.max_wait:g} s)"
            self.closed[origin] = hold("robots", f"Crawl-delay {delay:g} is over {limit}")

    def pause(self, host: str, until: float, now: float) -> bool:
        """Take in a Retry-After. False if it is short enough to wait for."""
        if is_long := until - now > self._settings.max_wait:
            detail = f"{host} asked for no requests before {moment(until)}, beyond max_wait"
            self.paused[host] = hold("retry-after", detail)
        return is_long

    def knows(self, origin: str) -> bool:
        return origin in self.robots or origin in self.closed or not self._settings.respect_robots

    def closure(self, origin: str) -> Verdict | None:
        """Why nothing is requested there in this run."""
        paused = self.paused.get(urls.host_of(origin)) if self.paused else None
        return paused or self.closed.get(origin)

    def crawl_delay(self, origin: str) -> float:
        robots = self.robots.get(origin) if self._settings.respect_robots else None
        return robots.crawl_delay if robots and not self._settings.is_on_disk(origin) else 0.0

    def forbids(self, url: str, *, needs_request: bool = True) -> Verdict | None:
        origin = urls.origin_of(url)
        robots = self.robots.get(origin) if self._settings.respect_robots else None
        if robots and (line := robots.refuses(url)):
            return refusal(Step.FETCH, "robots", line)
        return self.closure(origin) if needs_request else None

    def too_deep(self, level: int) -> Verdict | None:
        limit = self._settings.max_depth
        return self._too_deep if limit is not None and level > limit else None

    @property
    def exhausted(self) -> bool:
        limit = self._settings.max_pages
        return limit is not None and self.requested >= limit

    @property
    def remaining(self) -> float:
        limit = self._settings.max_pages
        return math.inf if limit is None else max(0, limit - self.requested)

    def over_budget(self, ruling: Ruling | None) -> Verdict | None:
        budget = ruling.rule.max_pages if ruling and ruling.rule else None
        if ruling and budget is not None and self._spent[ruling.rule_index] >= budget:
            return hold("max-pages", f"max_pages ({budget}) of {ruling.label} was reached")
        return self._too_many if self.exhausted else None

    def spend(self, ruling: Ruling | None, pages: int) -> None:
        self.requested += pages
        if ruling:
            self._spent[ruling.rule_index] += pages
