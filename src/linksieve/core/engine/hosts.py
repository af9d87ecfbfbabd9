"""Whether a host may be asked for anything: its robots.txt, its Retry-After, and whether it is up.

A URL that got no answer is not failed at once. It waits until its host answers something else, or
until a health check shows that the host is down.
"""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple

from linksieve.core import urls
from linksieve.core.engine.dispatcher import Dispatcher
from linksieve.core.engine.recorder import Recorder
from linksieve.core.engine.redirects import follow_redirects
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.frontier import Frontier
from linksieve.core.frontier.health import (
    FEW,
    Diagnosis,
    HostHealth,
    Streak,
    got_no_answer,
    may_be_outage,
)
from linksieve.core.frontier.policy import FetchPolicy
from linksieve.core.frontier.queues import Job
from linksieve.core.parse.facts import PageFacts
from linksieve.core.rules import robots
from linksieve.core.rules.challenges import CHALLENGE
from linksieve.core.rules.verdicts import Verdict
from linksieve.core.settings.model import Settings
from linksieve.core.store.records import OriginFacts

ROBOTS_LIFETIME = 24 * 3600  # RFC 9309, section 2.4
_ROBOTS_REDIRECTS = 10  # section 2.3.1.2 asks for at least five
_CHECKS_PER_SLOT = 8  # most of a dead host's check is spent between its tries
_SUSPECT_AFTER = 8  # failed tries in a row, after which a health check is made
# Seconds of nothing but failures after which a host is given up, even if it passes the check.
GIVE_UP_AFTER = 60.0


class _Undiagnosed(NamedTuple):
    streak: Streak
    then: Callable[[Diagnosis], None]


class HostStatus(NamedTuple):
    domain: str  # whose pace it shares
    max_in_flight: int
    has_answered: bool  # in any run
    has_failed: bool  # so that nothing more is requested there in this run


class Hosts:
    def __init__(
        self, settings: Settings, recorder: Recorder, dispatcher: Dispatcher, frontier: Frontier
    ) -> None:
        self._settings = settings
        self._recorder = recorder
        self._dispatcher = dispatcher
        self._frontier = frontier
        self._writer = recorder.writer
        self._retry_after = recorder.meta.retry_after
        self._checks: dict[str, asyncio.Task[None]] = {}
        self._health: defaultdict[str, HostHealth] = defaultdict(HostHealth)
        self._undiagnosed: dict[str, list[_Undiagnosed]] = {}
        # Origins whose first page is due: those that wait to be asked for robots.txt, and those
        # that have been, and so are about to spend a page of max_pages.
        self._deferred: deque[str] = deque()
        self._opening: set[str] = set()
        dispatcher.on_attempt = self._note_attempt
        frontier.on_new_origin = self._apply_crawl_delay

    def recall(self) -> None:
        """Take in what the file says of the hosts."""
        for host, until in self._retry_after.items():
            if host not in self._policy.paused:
                moment = time.monotonic() + until - time.time()
                self._frontier.queue(f"http://{host}").pause_until(moment)
        for url in self._recorder.meta.start_urls[: self._frontier.capacity]:
            start = self._recorder.judge.table.lookup(url)
            if start and start.verdict.state == "fetched":
                self._health[urls.origin_of(url)].good_url = url

    def forget_idle(self) -> None:
        for origin in self._frontier.forget_idle(time.monotonic()):
            if not (self._has_gone_down(origin) or origin in self._undiagnosed):
                self._health.pop(origin, None)
                self._opening.discard(origin)

    @property
    def _policy(self) -> FetchPolicy:
        return self._recorder.judge.policy

    @property
    def is_checking(self) -> bool:
        return bool(self._checks)

    def status(self, url: str) -> HostStatus:
        origin = urls.origin_of(url)
        facts, health = self._policy.of(origin).facts, self._health[origin]
        queue = self._frontier.queue(origin)
        return HostStatus(
            queue.domain,
            queue.max_in_flight,
            has_answered=bool(health.has_answered or health.good_url or (facts and facts.answered)),
            has_failed=bool(facts and facts.reason),
        )

    def went_down(self) -> set[str]:
        """The origins that answered in this run, and are now closed."""
        return set(filter(self._has_gone_down, self._health))

    def note_answers(self, origins: Iterable[str]) -> None:
        """These answered a shard."""
        for origin in origins:
            self._health[origin].has_answered = True

    def _has_gone_down(self, origin: str) -> bool:
        has_answered = origin in self._health and self._health[origin].has_answered
        return has_answered and self._policy.closure(origin) is not None

    # robots.txt

    def takes_pages(self, origin: str) -> bool:
        """If not, its pages stay queued until its robots.txt has been read."""
        if origin in self._checks:
            return False
        if self._settings.respect_robots and self._lacks_robots(origin):
            self._frontier.queue(origin).begin_check()
            self._deferred.append(origin)
            if len(self._deferred) == 1:
                self.begin_deferred()
            return False
        self._opening.discard(origin)
        return True

    def begin_deferred(self) -> None:
        while self._deferred and self._has_room_to_open():
            origin = self._deferred.popleft()
            if self._lacks_robots(origin) and not self._policy.budgets.exhausted:
                self._opening.add(origin)
                self._begin_check(origin, of_health=False)
            self._frontier.queue(origin).end_check()

    def _has_room_to_open(self) -> bool:
        if self._policy.budgets.exhausted:
            return True
        if len(self._opening) >= self._policy.budgets.remaining:
            self._opening = set(filter(self._will_request, self._opening))
        is_in_budget = len(self._opening) < self._policy.budgets.remaining
        return is_in_budget and len(self._checks) < _CHECKS_PER_SLOT * self._settings.concurrency

    def _will_request(self, origin: str) -> bool:
        """Not if robots.txt refused all its pages, or they wait behind another origin."""
        queue = self._frontier.queue(origin)
        return origin in self._checks or bool(queue.next_origin and not queue.checks)

    async def forbids(self, url: str) -> Verdict | None:
        """For side requests: why the URL must not be requested, once that can be said."""
        origin = urls.origin_of(url)
        if self._settings.respect_robots and self._lacks_robots(origin):
            self._begin_check(origin, of_health=False)
        if origin in self._checks:
            await asyncio.shield(self._checks[origin])
        return self._policy.forbids(url)

    async def robots_of(self, origin: str) -> robots.Robots | None:
        """Even if it is not obeyed."""
        if self._lacks_robots(origin):
            await asyncio.shield(self._begin_check(origin, of_health=False))
        return self._policy.of(origin).robots

    # Failures

    def diagnose(self, url: str, then: Callable[[Diagnosis], None]) -> None:
        """For a URL whose last try got no answer."""
        origin = urls.origin_of(url)
        if self._policy.closure(origin):
            then(Diagnosis.HOST_DOWN)
        elif (streak := self._health[origin].streak) is None:
            then(Diagnosis.OWN_FAULT)
        else:
            waiting = self._undiagnosed.setdefault(origin, [])
            waiting.append(_Undiagnosed(streak, then))
            if len(waiting) >= FEW:
                self._begin_check(origin, of_health=True)

    async def diagnosis(self, url: str) -> Diagnosis:
        """The same for a side request, which does not wait for other URLs to fail."""
        told: asyncio.Queue[Diagnosis] = asyncio.Queue()
        self.diagnose(url, told.put_nowait)
        if told.empty():
            self._begin_check(urls.origin_of(url), of_health=True)
        return await told.get()

    def diagnose_the_rest(self) -> bool:
        """With no request left that could tell whether a host is up. False if no URL waits."""
        for origin in self._undiagnosed:
            self._begin_check(origin, of_health=True)
        return bool(self._undiagnosed)

    def _note_attempt(self, job: Job, result: FetchResult) -> None:
        facts, url = result.facts, job.task.url
        origin = urls.origin_of(url)
        health = self._health[origin]
        if result.retry_after:
            self._pause(urls.host_of(url), result.retry_after)
        if job.is_check:
            health.check_failed |= may_be_outage(facts)
        elif may_be_outage(facts):
            if not result.ask_as:
                streak = health.failed(url, facts.status, job.started, time.monotonic())
                self._watch(origin, streak, facts)
        # A server may go on serving files while its application is down.
        elif facts.status and job.task.purpose != "file":
            is_good = facts.status < 400 and not (job.record and job.record.variant)
            health.answered(job.started, url if is_good else None)
            if origin in self._undiagnosed and not (health.streak or origin in self._checks):
                self._conclude(origin, None)

    def _pause(self, host: str, seconds: float) -> None:
        now = time.time()
        until = self._retry_after[host] = max(self._retry_after.get(host, now), now + seconds)
        self._policy.pause(host, until, now)

    def _watch(self, origin: str, streak: Streak, last: PageFacts) -> None:
        if streak.failures % _SUSPECT_AFTER or self._policy.closure(origin):
            return
        if streak.failures > _SUSPECT_AFTER and time.monotonic() - streak.since > GIVE_UP_AFTER:
            detail = f"{streak.failures} requests in a row failed, the last with: {last.detail}"
            self._close(origin, "host-down", detail, last)
            self._conclude(origin, Diagnosis.HOST_DOWN)
        else:
            self._begin_check(origin, of_health=True)

    def _conclude(self, origin: str, diagnosis: Diagnosis | None) -> None:
        for streak, then in self._undiagnosed.pop(origin, ()):
            then(diagnosis or streak.diagnosis)

    # Checks: one at a time for an origin

    def _lacks_robots(self, origin: str) -> bool:
        facts = self._policy.of(origin).facts
        is_fresh = facts is not None and time.time() - facts.fetched_at < ROBOTS_LIFETIME
        return not (is_fresh or self._policy.closure(origin))

    def _begin_check(self, origin: str, *, of_health: bool) -> asyncio.Task[None]:
        if origin not in self._checks:
            self._frontier.queue(origin).begin_check()
            self._checks[origin] = self._dispatcher.spawn(self._check(origin, of_health))
        return self._checks[origin]

    async def _check(self, origin: str, of_health: bool) -> None:
        health = self._health[origin]
        health.check_failed = False
        last = await (self._check_health(origin) if of_health else self._read_robots(origin))
        if last.reason == "address":
            self._close(origin, "address", last.detail or "", last)
        elif got_no_answer(last) and not self._policy.closure(origin):
            if of_health:
                self._close(origin, "host-down", f"the host is not answering: {last.detail}", last)
            elif self._settings.respect_robots:
                self._close(origin, "robots", f"robots.txt got no answer: {last.detail}", last)
        del self._checks[origin]
        self._frontier.queue(origin).end_check()
        if self._policy.closure(origin):
            self._opening.discard(origin)
            self._conclude(origin, Diagnosis.HOST_DOWN)
        else:
            self._conclude(origin, Diagnosis.RECOVERED if health.check_failed else None)

    async def _check_health(self, origin: str) -> PageFacts:
        """Request a URL that has answered before."""
        health = self._health[origin]
        page = health.good_url
        if page is None or self._policy.of(origin).robots is not None:
            last = await self._read_robots(origin)
            if page is None or got_no_answer(last) or not health.has_many_failing:
                return last
        return (await self._dispatcher.ask(FetchTask(page, "probe-get"), is_check=True)).facts

    async def _read_robots(self, origin: str) -> PageFacts:
        """Learn the file, which is empty if there is none, and give the last response."""

        def ask(url: str) -> Awaitable[FetchResult]:
            task = FetchTask(url, "file", max_size=robots.MAX_SIZE)
            return self._dispatcher.ask(task, is_check=True)

        url, result = await follow_redirects(f"{origin}/robots.txt", ask, _ROBOTS_REDIRECTS)
        facts, content = result.facts, result.body
        if facts.reason == CHALLENGE:  # the host is up, so its last robots.txt still applies
            earlier = self._policy.of(origin).facts
            facts, content = PageFacts("not_html"), (earlier and earlier.robots) or b""
        if facts.state == "skipped" or got_no_answer(facts):
            return facts
        if facts.reason == "limit":
            message = f"only its first {robots.MAX_SIZE // 1024} KiB were read"
            self._writer.add_problem(url, "robots.txt", message)
            content = content[: max(content.rfind(b"\n"), content.rfind(b"\r"), 0)]
        if not self._policy.of(origin).closure:
            self._learn(origin, OriginFacts(content, time.time()))
        return facts

    def _close(self, origin: str, reason: str, detail: str, last: PageFacts) -> None:
        earlier = self._policy.of(origin).facts
        answered = bool(last.status) or self.status(f"{origin}/").has_answered
        content = earlier.robots if earlier else None
        self._learn(origin, OriginFacts(content, time.time(), reason, detail, answered))

    def _learn(self, origin: str, facts: OriginFacts) -> None:
        self._policy.learn(origin, facts)
        self._writer.set_origin(origin, facts)
        self._apply_crawl_delay(origin)

    def _apply_crawl_delay(self, origin: str) -> None:
        if delay := self._policy.of(origin).crawl_delay:
            self._frontier.queue(origin).keep_delay(delay)
