"""What is decided just before a request: robots.txt, the address guard and the limits."""

from typing import NamedTuple

from linksieve.core import urls
from linksieve.core.frontier.budgets import Budgets
from linksieve.core.rules.robots import Robots, parse_robots
from linksieve.core.rules.verdicts import Step, Verdict, hold, refusal
from linksieve.core.settings.model import Settings
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import OriginFacts
from linksieve.core.text import moment

MOST_CACHED = 50_000  # origins


class KnownOrigin(NamedTuple):
    facts: OriginFacts | None = None
    robots: Robots | None = None
    crawl_delay: float = 0.0
    closure: Verdict | None = None  # why nothing is requested there in this run


_UNKNOWN = KnownOrigin()


class FetchPolicy:
    def __init__(self, settings: Settings, stored: Reader) -> None:
        self.budgets = Budgets(settings)
        # Hosts that asked for a longer pause than max_wait.
        self.paused: dict[str, Verdict] = {}
        self._settings = settings
        self._stored = stored
        self._origins: dict[str, KnownOrigin] = {}  # a cache
        self._too_deep = hold("max-depth", f"deeper than max_depth ({settings.max_depth})")

    def of(self, origin: str) -> KnownOrigin:
        return self._origins.get(origin) or self.learn(origin, self._stored.origin(origin))

    def learn(self, origin: str, facts: OriginFacts | None) -> KnownOrigin:
        """The caller stores the facts."""
        if len(self._origins) >= MOST_CACHED:
            self._origins.clear()
        known = self._origins[origin] = self._judge(origin, facts) if facts else _UNKNOWN
        return known

    def _judge(self, origin: str, facts: OriginFacts) -> KnownOrigin:
        settings, closure = self._settings, None
        robots = None if facts.robots is None else parse_robots(facts.robots, settings.user_agent)
        is_obeyed = settings.respect_robots and not settings.is_on_disk(origin)
        delay = robots.crawl_delay if robots and is_obeyed else 0.0
        if facts.reason == "address":
            closure = refusal(Step.FETCH, facts.reason, facts.detail or "")
        elif facts.reason:
            closure = hold(facts.reason, facts.detail or "")
        elif delay > settings.max_wait:
            limit = f"max_wait ({settings.max_wait:g} s)"
            closure = hold("robots", f"Crawl-delay {delay:g} is over {limit}")
        return KnownOrigin(facts, robots, 0.0 if closure else delay, closure)

    def pause(self, host: str, until: float, now: float) -> None:
        """Take in a Retry-After. One that is short enough is only waited for."""
        if until - now > self._settings.max_wait:
            detail = f"{host} asked for no requests before {moment(until)}, beyond max_wait"
            self.paused[host] = hold("retry-after", detail)

    def knows(self, origin: str) -> bool:
        if not self._settings.respect_robots:
            return True
        known = self.of(origin)
        return known.robots is not None or known.closure is not None

    def closure(self, origin: str) -> Verdict | None:
        """Why nothing is requested there in this run."""
        paused = self.paused.get(urls.host_of(origin)) if self.paused else None
        return paused or self.of(origin).closure

    def forbids(self, url: str, *, needs_request: bool = True) -> Verdict | None:
        origin = urls.origin_of(url)
        robots = self.of(origin).robots if self._settings.respect_robots else None
        if robots and (line := robots.refuses(url)):
            return refusal(Step.FETCH, "robots", line)
        return self.closure(origin) if needs_request else None

    def too_deep(self, level: int) -> Verdict | None:
        limit = self._settings.max_depth
        return self._too_deep if limit is not None and level > limit else None
