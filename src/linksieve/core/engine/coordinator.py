"""The crawl's one loop: record what came back, start what may start, commit."""

import asyncio
import math
import time
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from linksieve.core import urls
from linksieve.core.engine.dispatcher import Dispatcher
from linksieve.core.engine.extension import Extension, Listener, Progress
from linksieve.core.engine.hosts import Hosts
from linksieve.core.engine.logins import Logins
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.recorder import Recorder
from linksieve.core.fetch.session import SessionStore
from linksieve.core.fetch.task import FetchResult, FetchTask, Validators
from linksieve.core.frontier.backlog import Backlog
from linksieve.core.frontier.health import Diagnosis, may_be_outage
from linksieve.core.frontier.queues import DomainQueue, Frontier, Job
from linksieve.core.frontier.record import UrlRecord, id_at
from linksieve.core.frontier.state import CrawlState
from linksieve.core.parse.facts import Extras, PageFacts
from linksieve.core.rules.actions import ACTION
from linksieve.core.rules.verdicts import WAITING, Verdict, hold
from linksieve.core.store.writer import Writer
from linksieve.core.workers.pools import Pool

COMMIT_INTERVAL = 0.5  # seconds
_FLUSH_AT = 8000  # values; small writes keep the loop answering
_MOST_OUTAGES = 3  # that one page waits out in a run
_WALLED = hold("login", "the site asks for a login")


class Stop(NamedTuple):
    """Why a run is ending early, and who said so."""

    reason: str
    detail: str | None = None


class Coordinator:
    """Extensions use what has no underscore."""

    def __init__(
        self,
        plan: Plan,
        writer: Writer,
        state: CrawlState,
        pool: Pool,
        session: SessionStore,
        listener: Listener,
    ) -> None:
        settings = plan.settings
        self.plan, self.writer, self.session, self.listener = plan, writer, session, listener
        self.frontier = Frontier(settings)
        self.dispatcher = Dispatcher(self.frontier, pool, session, settings, plan.redactor)
        self.hosts = Hosts(plan, state.policy, self.dispatcher, self.frontier, writer)
        self.recorder = Recorder(state, writer, plan.meta, self._having(Extension.recorded))
        self.stopping: Stop | None = None
        self._pool = pool
        self._logins = Logins(self.dispatcher, plan.meta.start_urls, partial(self.stop, "login"))
        self._greeters = self._having(Extension.admitted)
        self._rankers = self._having(Extension.rank)
        self._refusers = self._having(Extension.refusal)
        self._preparers = self._having(Extension.prepare)
        self._began = self._committed = time.monotonic()
        self._deadline = self._began + (settings.time_limit or math.inf)
        self.use(state)
        for extension in plan.extensions:
            extension.crawl = self
        for url in plan.meta.start_urls:
            if (start := state.table.lookup(url)) and start.verdict.state == "fetched":
                self.hosts.health[urls.origin_of(url)].good_url = url

    def use(self, state: CrawlState) -> None:
        self.state = self.recorder.state = state
        self.hosts.policy = state.policy
        self._backlog = Backlog(self.frontier, state, self.writer)

    def stop(self, reason: str, detail: str | None = None) -> None:
        """End the run once the requests in flight are done. It can be resumed."""
        self.stopping = self.stopping or Stop(reason, detail)

    def redacted(self, url: str) -> str:
        """The URL as it may be stored. A request for that goes to the real one."""
        if (kept := self.plan.redactor.text(url)) != url:
            self.keep_secrets({kept: url})
        return kept

    def keep_secrets(self, real: Mapping[str, str]) -> None:
        """The session file keeps the real text of each redacted one, and of its rewritten URL."""
        meant_by, are_urls = self.plan.sieve.meant_by, ("http://", "https://")
        rewritten = {
            meant_by(k): meant_by(url) for k, url in real.items() if k.startswith(are_urls)
        }
        self.session.add_secrets({**rewritten, **real})

    async def crawl(self) -> None:
        """Until no page may be requested, and no background task is left."""
        while not self.stopping:
            await self._run()
            if self.stopping or self.hosts.diagnose_the_rest():
                continue
            if self._logins.walled:
                self.dispatcher.spawn(self._logins.decide(partial(self._record, is_walled=True)))
                continue
            for extension in self.plan.extensions:
                await extension.drained()
            if self.dispatcher.is_idle:
                self.state.settle()
                is_drained = (
                    not (self.state.ready or self.state.admitted) and self._backlog.put_off()
                )
                if is_drained and not self.recorder.settle_denials():
                    return

    async def finish_background(self) -> None:
        if not (self.stopping or self.dispatcher.is_idle):
            await self._run()

    def commit(self) -> None:
        self.state.table.save()
        self.session.save()
        self.writer.commit(self.plan.meta)
        self._committed = now = time.monotonic()
        counts, budget = self.state.table.counts, self.state.policy.remaining
        is_long = self._backlog.is_in_use
        left = min(counts["queued"] if is_long else self.frontier.pages, budget)
        seconds, asleep = now - self._began, self.frontier.first_asleep
        waits_for = asleep.gap if asleep and self.dispatcher.has_room else 0.0
        self.listener.on_progress(
            Progress(counts, self.dispatcher.requests, seconds, int(left), waits_for)
        )

    def commit_soon(self) -> None:
        """In this round of the loop, and not only when the interval is over."""
        self._committed -= COMMIT_INTERVAL

    async def commit_if_due(self) -> None:
        if time.monotonic() - self._committed >= COMMIT_INTERVAL:
            self.commit()
            for extension in self.plan.extensions:
                await extension.committed()
            await asyncio.sleep(0)
        elif self.writer.backlog >= _FLUSH_AT:
            self.state.table.save()
            self.writer.flush()

    async def _run(self) -> None:
        dispatcher, state = self.dispatcher, self.state
        while True:
            if state.queue_is_stored:
                state.queue_is_stored = False
                self._backlog.take_up()
            for job, result in dispatcher.finished_pages():
                self._take_result(job, result)
            while (state.admitted or state.ready) and await self._announce():
                self._queue_pages()
            if time.monotonic() >= self._deadline:
                self.stopping = Stop("time-limit")
                return
            if not self.stopping:
                self._start_what_may()
            elif not dispatcher.in_flight:
                return
            if not (state.admitted or state.ready):
                self._backlog.tend()
            self._pool.review(self.frontier.pages)
            await self.commit_if_due()
            if state.admitted or state.ready:
                await dispatcher.wait(until=0)
            elif dispatcher.is_idle and not self.frontier.pages:
                return
            else:
                await dispatcher.wait(min(self._committed + COMMIT_INTERVAL, self._deadline))

    async def _announce(self) -> bool:
        """Extensions hear of each URL before it can be requested. False if the time is up."""
        state = self.state
        while state.admitted and self._greeters:
            admitted, state.admitted = state.admitted, []
            deadline = None if self._deadline == math.inf else self._deadline
            try:
                async with asyncio.timeout_at(deadline):
                    for extension in self._greeters:
                        await extension.admitted(admitted)
            except TimeoutError:
                self._deadline = -math.inf
                return False
        state.admitted = []
        return True

    def _queue_pages(self) -> None:
        state = self.state
        ready, state.ready = state.ready, []
        if state.policy.exhausted:  # what is left waits for a later run, not for its host's delay
            ready = [record for record in ready if not state.blocker(record)]
        for record in ready:
            if self._rankers:
                state.table.set_rank(record, sum(each.rank(record) for each in self._rankers))
            self.frontier.add_page(record)

    # Starting requests

    def _start_what_may(self) -> None:
        # One at a time, the order is exact, so no page overtakes one that waits for robots.txt.
        in_order = self.plan.settings.concurrency == 1
        self.hosts.begin_deferred()
        while self.dispatcher.has_room and not self.state.admitted:
            popped = self.frontier.pop(
                time.monotonic(),
                side_requests_only=in_order and bool(self.hosts.checks),
                fast_only=not self.dispatcher.has_room_for_slow,
            )
            if popped is None:
                return
            queue, next_up = popped
            if isinstance(next_up, Job):
                self._start_job(next_up)
            else:
                self._take_turn(queue, next_up)
            self.frontier.reschedule(queue)

    def _start_job(self, job: Job) -> None:
        closure = self.state.policy.closure(urls.origin_of(job.task.url))
        if closure is None:
            self.dispatcher.start(job)
        else:
            self.dispatcher.abandon(job, PageFacts("failed", "no-answer", closure.detail))
            if job.record:
                self.state.release(job.record)
                self.state.conclude(job.record, closure)

    def _take_turn(self, queue: DomainQueue, sort_key: int) -> None:
        state = self.state
        record = state.table.get(id_at(sort_key))
        if record.verdict is not WAITING or record in state.leased or sort_key != record.sort_key:
            return  # it has since been queued again, further ahead
        # An old robots.txt is read again before it refuses a URL, as before it allows one.
        blocker = state.blocker(record)
        needs_robots = blocker is None or (blocker.reason == "robots" and not record.outcome)
        if needs_robots and not self.hosts.takes_pages(urls.origin_of(record.url)):
            self.frontier.put_back(queue, sort_key)
            return
        for extension in () if record.outcome else self._refusers:
            blocker = blocker or extension.refusal(record)
        if (verdict := blocker or record.outcome) and not self._is_heard(record, verdict):
            state.conclude(record, state.table.shared(verdict))
            return
        had_room = not state.policy.exhausted
        state.lease(record)
        self.dispatcher.start(Job(self._task_for(record, blocker), queue, record))
        if had_room and state.policy.exhausted:
            self.frontier.drop_pages()

    def _is_heard(self, record: UrlRecord, verdict: Verdict) -> bool:
        refused_now = verdict.state == "skipped" and record.outcome is None
        return refused_now and any(each.hears_refusal(record) for each in self.plan.extensions)

    def _task_for(self, record: UrlRecord, refusal: Verdict | None) -> FetchTask:
        plan, url = self.plan, self.session.secrets.get(record.request_url, record.request_url)
        purpose: Any = "head" if plan.settings.html_check == "head" else "page"
        extras = plan.extras_for(self.state.ruling(record))
        task = FetchTask(url, purpose, record.id, record.click_depth, extras, refusal=refusal)
        copy = self.recorder.copy_of(record)
        is_cacheable = copy and copy.state == "fetched" and (copy.etag or copy.last_modified)
        # A script may fetch something new into the same page.
        if copy and is_cacheable and not extras & Extras.RENDERED:
            task.purpose = "page"
            task.validators = Validators(copy.etag, copy.last_modified, copy.headers)
        for extension in self._preparers:
            extension.prepare(record, task)
        return task

    # Taking results

    def _take_result(self, job: Job, result: FetchResult) -> None:
        assert job.record is not None
        if result.stop:
            self.stop("stopped", result.stop)
        if may_be_outage(result.facts):
            self.hosts.diagnose(job.task.url, partial(self._failed, job, result), at_once=False)
        elif self.plan.meta.credentials and self._logins.holds_back(job, result):
            self.state.conclude(job.record, _WALLED)
        else:
            self._record(job, result)

    def _failed(self, job: Job, result: FetchResult, diagnosis: Diagnosis) -> None:
        assert job.record is not None
        # The second doubt about a page is settled now, since no later run will ask.
        may_retry = diagnosis is Diagnosis.RECOVERED or (
            diagnosis is Diagnosis.DOUBTFUL
            and not job.outages
            and self.recorder.failed_before(job.record)
        )
        if not self.hosts.has_ever_answered(urls.origin_of(job.task.url)):
            self._record(job, result, is_unreached=True)
        elif diagnosis is Diagnosis.HOST_DOWN or (may_retry and job.outages < _MOST_OUTAGES):
            self.dispatcher.start_over(job, result)  # if its host is closed, it stays queued
        else:
            self._record(job, result, is_doubtful=diagnosis is not Diagnosis.OWN_FAULT)

    def _record(self, job: Job, result: FetchResult, **circumstances: bool) -> None:
        assert job.record is not None
        if result.secrets:
            self.session.add_secrets(result.secrets)
        if real := self._needed(result.unredacted or {}):
            self.keep_secrets(real)
            # A later run can learn these URLs only from the page, so a 304 would not do.
            result.facts.etag = result.facts.last_modified = None
        self.recorder.record(job.record, result, **circumstances)

    def _needed(self, real: dict[str, str]) -> dict[str, str]:
        """Less the links that act, which may have a new token on every page."""
        sieve = self.plan.sieve
        if not real or sieve.links_are_chosen:
            return real
        return {
            kept: url
            for kept, url in real.items()
            if all(refused.reason != ACTION for refused in sieve.ruling(kept).refusals)
        }

    def _having(self, hook: Any) -> list[Extension]:
        """The extensions that have their own version of a hook which is called for every URL."""
        return [e for e in self.plan.extensions if getattr(type(e), hook.__name__) is not hook]
