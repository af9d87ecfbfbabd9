"""Whether an origin may be asked for anything: its robots.txt, and whether it is up at all."""

import asyncio
import time
from dataclasses import dataclass

from linksieve import urls
from linksieve.engine.dispatcher import Dispatcher
from linksieve.fetch.task import FetchResult, FetchTask
from linksieve.frontier.policy import FetchPolicy
from linksieve.frontier.queues import DomainQueue, Frontier, Job
from linksieve.rules import robots
from linksieve.rules.verdicts import Verdict
from linksieve.settings.model import Settings
from linksieve.store.records import OriginFacts, PageFacts
from linksieve.store.writer import Writer

ROBOTS_LIFETIME = 24 * 3600  # RFC 9309, section 2.4
_ROBOTS_REDIRECTS = 10  # section 2.3.1.2 asks for at least five
# After this many failures in a row, robots.txt is asked for, to tell a dead host from bad pages.
_SUSPECT_AFTER = 8
# Seconds of nothing but failures after which a host is given up, even if its robots.txt answers.
GIVE_UP_AFTER = 60.0
_UNAVAILABLE = (429, 502, 503, 504)


@dataclass(slots=True)
class _Trouble:
    since: float
    count: int = 0


class Origins:
    def __init__(
        self,
        policy: FetchPolicy,
        dispatcher: Dispatcher,
        frontier: Frontier,
        writer: Writer,
        settings: Settings,
    ) -> None:
        self.checks: dict[str, asyncio.Task[None]] = {}
        self._policy = policy
        self._dispatcher = dispatcher
        self._frontier = frontier
        self._writer = writer
        self._settings = settings
        self._troubles: dict[str, _Trouble] = {}
        dispatcher.on_attempt = self._note_attempt
        for origin in policy.origins:
            self._apply_crawl_delay(origin)

    def is_known(self, origin: str) -> bool:
        """If not, finding out begins, and the origin's lane holds its pages until that ends."""
        if self._settings.respect_robots and not self._has_fresh_facts(origin):
            self._begin_check(origin, suspect=False)
        return origin not in self.checks

    async def forbids(self, url: str) -> Verdict | None:
        """For errands: why the URL must not be requested, once that can be said."""
        origin = urls.origin_of(url)
        if not self.is_known(origin):
            await asyncio.shield(self.checks[origin])
        return self._policy.forbids(url)

    async def sitemaps_of(self, origin: str) -> list[str]:
        if not self._has_fresh_facts(origin):
            await asyncio.shield(self._begin_check(origin, suspect=False))
        known = self._policy.robots.get(origin)
        return known.sitemaps if known else []

    def _has_fresh_facts(self, origin: str) -> bool:
        facts = self._policy.origins.get(origin)
        return facts is not None and time.time() - facts.fetched_at < ROBOTS_LIFETIME

    def _begin_check(self, origin: str, *, suspect: bool) -> asyncio.Task[None]:
        if origin not in self.checks:
            queue = self._frontier.queue(origin)
            queue.checks += 1
            self.checks[origin] = self._dispatcher.spawn(self._check(origin, queue, suspect))
        return self.checks[origin]

    async def _check(self, origin: str, queue: DomainQueue, suspect: bool) -> None:
        content, last = await self._fetch_robots(origin)
        if content is not None:
            self._learn(origin, OriginFacts(content, time.time()))
        elif last.reason == "address":
            self._close(origin, "address", last.detail or "", last)
        elif suspect:
            self._close(origin, "host-down", f"the host stopped answering: {last.detail}", last)
        elif self._settings.respect_robots:
            self._close(origin, "robots", f"robots.txt cannot be had: {last.detail}", last)
        del self.checks[origin]
        queue.checks -= 1
        self._frontier.reschedule(queue)

    async def _fetch_robots(self, origin: str) -> tuple[bytes | None, PageFacts]:
        """The file, which is empty if there is none; None if the server cannot say."""
        url = f"{origin}/robots.txt"
        for _ in range(_ROBOTS_REDIRECTS + 1):
            result = await self._dispatcher.ask(FetchTask(url, "file", max_size=robots.MAX_SIZE))
            if not result.location:
                break
            url = result.location
        facts, content = result.facts, result.body
        if facts.state in ("failed", "skipped"):
            absent = facts.reason == "status" and (facts.status or 0) < 500
            return b"" if absent and facts.status not in (408, 429) else None, facts
        if facts.reason == "limit":
            message = f"only its first {robots.MAX_SIZE // 1024} KiB were read"
            self._writer.add_problem(url, "robots.txt", message)
            content = content[: max(content.rfind(b"\n"), content.rfind(b"\r"), 0)]
        return content, facts

    def _note_attempt(self, job: Job, result: FetchResult) -> None:
        facts = result.facts
        failing = facts.reason == "no-answer" or facts.status in _UNAVAILABLE
        if job.task.purpose == "file" or not (failing or self._troubles):
            return
        origin = urls.origin_of(job.task.url)
        if not failing:
            if facts.status:
                self._troubles.pop(origin, None)
            return
        trouble = self._troubles.setdefault(origin, _Trouble(time.monotonic()))
        trouble.count += 1
        if trouble.count % _SUSPECT_AFTER or origin in self._policy.closed:
            return
        if trouble.count > _SUSPECT_AFTER and time.monotonic() - trouble.since > GIVE_UP_AFTER:
            detail = f"{trouble.count} requests in a row failed, the last with: {facts.detail}"
            self._close(origin, "host-down", detail, facts)
        else:
            self._begin_check(origin, suspect=True)

    def _close(self, origin: str, reason: str, detail: str, last: PageFacts) -> None:
        earlier = self._policy.origins.get(origin)
        content = earlier.robots if earlier else None
        self._learn(origin, OriginFacts(content, time.time(), reason, detail, bool(last.status)))

    def _learn(self, origin: str, facts: OriginFacts) -> None:
        if facts.reason or origin not in self._policy.closed:
            self._policy.learn(origin, facts)
            self._writer.set_origin(origin, facts)
            self._apply_crawl_delay(origin)

    def _apply_crawl_delay(self, origin: str) -> None:
        if origin not in self._policy.closed and (delay := self._policy.crawl_delay(origin)):
            queue = self._frontier.queue(origin)
            queue.delay = max(queue.delay, delay)
