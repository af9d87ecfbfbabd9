"""The crawl's one loop: record what came back, start what may start, commit."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from linksieve.core import urls
from linksieve.core.engine.context import CrawlContext, Listener, Progress
from linksieve.core.engine.dispatcher import Dispatcher
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.hosts import Hosts
from linksieve.core.engine.logins import Logins
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.recorder import Recorder, Stop
from linksieve.core.engine.results import Results
from linksieve.core.fetch.task import FetchResult, FetchTask, Validators
from linksieve.core.frontier.backlog import Backlog
from linksieve.core.frontier.frontier import Frontier
from linksieve.core.frontier.health import MOST_OUTAGES, Diagnosis, may_be_outage
from linksieve.core.frontier.queues import DomainQueue, Job
from linksieve.core.frontier.record import UrlRecord, id_at
from linksieve.core.parse.facts import Extras, PageFacts
from linksieve.core.rules.actions import ACTION
from linksieve.core.rules.verdicts import WAITING, Verdict, hold
from linksieve.core.workers.pools import Pool

COMMIT_INTERVAL = 0.5  # seconds
_FLUSH_AT = 8000  # values; small writes keep the loop answering
_WALLED = hold("login", "the site asks for a login")
_RENDERED = int(Extras.RENDERED)  # flag arithmetic is slow


class Coordinator:
    def __init__(
        self,
        plan: Plan,
        extensions: Sequence[Extension],
        recorder: Recorder,
        pool: Pool,
        listener: Listener,
    ) -> None:
        settings = plan.settings
        self.plan, self.extensions, self.recorder = plan, extensions, recorder
        self._frontier = frontier = Frontier(settings, time.monotonic() + plan.quiet_for)
        self.dispatcher = Dispatcher(frontier, pool, recorder.session, plan)
        self.hosts = Hosts(settings, recorder, self.dispatcher, frontier)
        self.results = Results(recorder, self._hooks(Extension.recorded))
        self.context = context = CrawlContext(
            plan, recorder, self.results, self.hosts, self.dispatcher, listener
        )
        self._pool = pool
        self.on_progress = listener.on_progress
        self._logins = Logins(self.dispatcher, plan.meta.start_urls, partial(context.stop, "login"))
        self._greeters = self._hooks(Extension.admitted)
        self._rankers = self._hooks(Extension.rank)
        self._refusers = self._hooks(Extension.refusal)
        self._preparers = self._hooks(Extension.prepare)
        self.began = self._committed = time.monotonic()
        self.deadline = self.began + (settings.time_limit or math.inf)
        self.use_new_judge()
        self.hosts.recall()
        for extension in extensions:
            extension.crawl = context

    def use_new_judge(self) -> None:
        self._judge = self.recorder.judge
        self._backlog = Backlog(self._frontier, self._judge, self.recorder.writer)

    async def request_all_pages(self) -> None:
        while not self.context.stopping:
            await self.run_until_idle()
            if self.context.stopping or not await self._find_more_work():
                return

    async def run_until_idle(self) -> None:
        """Or until the run is told to stop, or its time is up."""
        dispatcher, judge = self.dispatcher, self._judge
        while True:
            if judge.take_stored_queue() and not judge.policy.budgets.exhausted:
                self._backlog.take_up()
            for job, result in dispatcher.finished_pages():
                self._take_result(job, result)
            while judge.has_new_tasks and await self._announce():
                self._queue_pages()
            if time.monotonic() >= self.deadline:
                self.context.stopping = Stop("time-limit")
                return
            if not self.context.stopping:
                self._start_what_may()
            elif not dispatcher.in_flight:
                return
            if not judge.has_new_tasks:
                self._backlog.tend()
            self.hosts.forget_idle()
            self._pool.review(self._frontier.pages)
            await self._commit_if_due()
            if judge.has_new_tasks:
                await dispatcher.wait(until=0)
            elif dispatcher.is_idle and not self._frontier.pages:
                return
            else:
                await dispatcher.wait(min(self._committed + COMMIT_INTERVAL, self.deadline))

    async def _find_more_work(self) -> bool:
        """Once the loop is idle, settle all that waited for that. False if nothing comes of it."""
        if self.hosts.diagnose_the_rest():
            return True
        if self._logins.walled:
            self.dispatcher.spawn(self._logins.decide(partial(self._record, is_walled=True)))
            return True
        for extension in self.extensions:
            await extension.drained()
        if not self.dispatcher.is_idle:
            return True
        self._judge.settle()
        has_pages = self._judge.has_new_tasks or not self._backlog.put_off()
        return has_pages or self.results.settle_denials()

    def commit(self) -> None:
        self.recorder.commit()
        self._committed, self.context.wants_commit = time.monotonic(), False
        counts, budget = self._judge.table.counts, self._judge.policy.budgets.remaining
        left = min(counts["queued"] if self._backlog.is_in_use else self._frontier.pages, budget)
        seconds, asleep = self._committed - self.began, self._frontier.first_asleep
        waits_for = asleep.gap if asleep and self.dispatcher.has_room else 0.0
        self.on_progress(Progress(counts, self.dispatcher.requests, seconds, int(left), waits_for))

    async def _commit_if_due(self) -> None:
        if self.context.wants_commit or time.monotonic() - self._committed >= COMMIT_INTERVAL:
            self.commit()
            for extension in self.extensions:
                await extension.committed()
            await asyncio.sleep(0)
        elif self.recorder.writer.backlog >= _FLUSH_AT:
            self._judge.table.flush()

    async def _announce(self) -> bool:
        """Extensions hear of each URL before it can be requested. False if the time is up."""
        while (admitted := self._judge.take_admitted()) and self._greeters:
            try:
                async with asyncio.timeout_at(self.deadline if self.deadline < math.inf else None):
                    for record in admitted:
                        for greet in self._greeters:
                            await greet(record)
                        await self._commit_if_due()
            except TimeoutError:
                self.deadline = -math.inf
                return False
        return True

    def _queue_pages(self) -> None:
        judge = self._judge
        ready = judge.take_ready()
        # What is left waits for a later run, and not for its host's delay.
        if judge.policy.budgets.exhausted:
            ready = [record for record in ready if not judge.leases.blocker(record)]
        for record in ready:
            if self._rankers:
                judge.table.set_rank(record, sum(rank(record) for rank in self._rankers))
            self._frontier.add_page(record)

    # Starting requests

    def _start_what_may(self) -> None:
        # One at a time, the order is exact, so no page overtakes one that waits for robots.txt.
        in_order = self.plan.settings.concurrency == 1
        self.hosts.begin_deferred()
        while self.dispatcher.has_room and not self._judge.has_admitted:
            popped = self._frontier.pop(
                time.monotonic(),
                side_requests_only=in_order and self.hosts.is_checking,
                fast_only=not self.dispatcher.has_room_for_slow,
            )
            if popped is None:
                return
            queue, next_up = popped
            if isinstance(next_up, Job):
                self._start_job(next_up)
            else:
                self._start_page(queue, next_up)

    def _start_job(self, job: Job) -> None:
        closure = self._judge.policy.closure(urls.origin_of(job.task.url))
        if closure is None:
            self.dispatcher.start(job)
        else:
            self.dispatcher.abandon(job, PageFacts("failed", "no-answer", closure.detail))
            if job.record:
                self._judge.leases.release(job.record)
                self._judge.conclude(job.record, closure)

    def _start_page(self, queue: DomainQueue, sort_key: int) -> None:
        judge, leases = self._judge, self._judge.leases
        record = judge.table.get(id_at(sort_key))
        if record.verdict is not WAITING or record in leases.records or sort_key != record.sort_key:
            return  # it has since been queued again, further ahead
        # An old robots.txt is read again before it refuses a URL, as before it allows one.
        blocker = leases.blocker(record)
        needs_robots = blocker is None or (blocker.reason == "robots" and not record.outcome)
        if needs_robots and not self.hosts.takes_pages(urls.origin_of(record.url)):
            self._frontier.put_back(record)
            return
        for refusal in () if record.outcome else self._refusers:
            blocker = blocker or refusal(record)
        if (verdict := blocker or record.outcome) and not self._is_heard(record, verdict):
            judge.conclude(record, judge.table.shared(verdict))
            return
        had_room = not judge.policy.budgets.exhausted
        leases.take(record)
        self.dispatcher.start(Job(self._task_for(record, blocker), queue, record))
        if had_room and judge.policy.budgets.exhausted:
            self._frontier.drop_pages()

    def _is_heard(self, record: UrlRecord, verdict: Verdict) -> bool:
        refused_now = verdict.state == "skipped" and record.outcome is None
        return refused_now and any(each.hears_refusal(record) for each in self.extensions)

    def _task_for(self, record: UrlRecord, refusal: Verdict | None) -> FetchTask:
        plan, url = self.plan, self.context.secret(record.request_url) or record.request_url
        purpose: Any = "head" if plan.settings.html_check == "head" else "page"
        extras = plan.extras_for(record.ruling_by(plan.sieve))
        task = FetchTask(url, purpose, record.id, record.click_depth, extras, refusal=refusal)
        copy = self.results.copy_of(record)
        is_cacheable = copy and copy.state == "fetched" and (copy.etag or copy.last_modified)
        # A script may fetch something new into the same page.
        if copy and is_cacheable and not extras & _RENDERED:
            task.purpose = "page"
            task.validators = Validators(copy.etag, copy.last_modified, copy.headers)
        for prepare in self._preparers:
            prepare(record, task)
        return task

    # Taking results

    def _take_result(self, job: Job, result: FetchResult) -> None:
        assert job.record is not None
        if result.stop:
            self.context.stop("stopped", result.stop)
        if may_be_outage(result.facts):
            self.hosts.diagnose(job.task.url, partial(self._failed, job, result))
        elif self.plan.meta.credentials and self._logins.holds_back(job, result):
            self._judge.conclude(job.record, _WALLED)
        else:
            self._record(job, result)

    def _failed(self, job: Job, result: FetchResult, diagnosis: Diagnosis) -> None:
        assert job.record is not None
        # A page that also failed in the last run gets more tries now, since no later run will ask.
        may_retry = diagnosis is Diagnosis.RECOVERED or (
            diagnosis is Diagnosis.DOUBTFUL
            and not job.outages
            and self.results.failed_before(job.record)
        )
        if not self.hosts.status(job.task.url).has_answered:
            self._record(job, result, is_unreached=True)
        elif diagnosis is Diagnosis.HOST_DOWN or (may_retry and job.outages < MOST_OUTAGES):
            self.dispatcher.start_over(job, result)  # if its host is closed, it stays queued
        else:
            self._record(job, result, is_doubtful=diagnosis is not Diagnosis.OWN_FAULT)

    def _record(self, job: Job, result: FetchResult, **circumstances: bool) -> None:
        assert job.record is not None
        if result.secrets:
            self.recorder.session.add_secrets(result.secrets)
        if real := self._needed(result.unredacted or {}):
            self.recorder.keep_secrets(real)
            # A later run can learn these URLs only from the page, so a 304 would not do.
            result.facts.etag = result.facts.last_modified = None
        self.results.record(job.record, result, **circumstances)

    def _needed(self, real: dict[str, str]) -> dict[str, str]:
        """All but the action links, which may have a new token on every page."""
        sieve = self.plan.sieve
        if not real or sieve.links_are_chosen:
            return real
        return {
            kept: url
            for kept, url in real.items()
            if all(refused.reason != ACTION for refused in sieve.ruling(kept).refusals)
        }

    def _hooks(self, hook: Any) -> list[Callable[..., Any]]:
        """Each extension's own version of a hook that is called for every URL."""
        own = (each for each in self.extensions if getattr(type(each), hook.__name__) is not hook)
        return [getattr(each, hook.__name__) for each in own]
