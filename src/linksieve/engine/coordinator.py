"""The crawl's one loop: record what came back, start what may start, commit."""

import math
import time
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, NamedTuple

from linksieve import urls
from linksieve.engine.dispatcher import Dispatcher
from linksieve.engine.origins import Origins
from linksieve.engine.plan import Plan
from linksieve.fetch.cookies import CookieStore
from linksieve.fetch.task import FetchResult, FetchTask
from linksieve.frontier.queues import DomainQueue, Frontier, Job, id_at, sort_key_of
from linksieve.frontier.state import CrawlState
from linksieve.frontier.table import UrlRecord
from linksieve.plugins.base import NodePluginType, Pipeline, PluginRun
from linksieve.rules.verdicts import WAITING, Step, Verdict
from linksieve.store.records import Extras, PageFacts
from linksieve.store.writer import Writer
from linksieve.workers.pools import Pool

COMMIT_INTERVAL = 0.5  # seconds
_FLUSH_AT = 8000  # values; small writes keep the loop answering


class Progress(NamedTuple):
    counts: Mapping[str, int]  # by state
    requests: int  # in this run
    seconds: float


class Coordinator:
    def __init__(
        self,
        plan: Plan,
        writer: Writer,
        state: CrawlState,
        pool: Pool,
        cookies: CookieStore,
        on_progress: Callable[[Progress], None],
    ) -> None:
        settings = plan.settings
        self.frontier = Frontier(settings)
        self.dispatcher = Dispatcher(self.frontier, pool, cookies, settings)
        self.origins = Origins(state.policy, self.dispatcher, self.frontier, writer, settings)
        # Why the run is ending early, and who said so.
        self.stop: tuple[str, str | None] | None = None
        self._plan = plan
        self._writer = writer
        self._state = state
        self._pool = pool
        self._cookies = cookies
        self._on_progress = on_progress
        self._pipeline = Pipeline(plan.plugins)
        self._began = self._committed = time.monotonic()
        self._deadline = self._began + (settings.time_limit or math.inf)

    async def crawl(self) -> None:
        """Visit pages until none may be requested."""
        while not self.stop:
            await self._run(with_pages=True)
            if not self.stop:
                self._state.settle()
                if not (self._state.ready or self._state.admitted):
                    return

    async def do(self, background: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run a chore's errands, such as reading sitemaps, and no pages."""
        if not self.stop:
            self.dispatcher.spawn(background())
            await self._run(with_pages=False)

    def commit(self) -> None:
        self._state.table.save()
        self._cookies.save()
        self._writer.commit(self._plan.meta)
        self._committed = now = time.monotonic()
        counts = self._state.table.counts
        self._on_progress(Progress(counts, self.dispatcher.requests, now - self._began))

    async def _run(self, *, with_pages: bool) -> None:
        dispatcher = self.dispatcher
        while True:
            for job, result in dispatcher.finished_pages():
                self._record(job, result)
            while self._state.admitted or (with_pages and self._state.ready):
                await self._greet_new_nodes()
                if with_pages:
                    self._line_up_pages()
            if time.monotonic() >= self._deadline:
                self.stop = ("time-limit", None)
                return
            if not self.stop:
                self._start_what_may()
            elif not dispatcher.in_flight:
                return
            self._pool.review(self.frontier.pages)
            if time.monotonic() - self._committed >= COMMIT_INTERVAL:
                self.commit()
            elif self._writer.backlog >= _FLUSH_AT:
                self._state.table.save()
                self._writer.flush()
            if self._state.admitted or (with_pages and self._state.ready):
                await dispatcher.wait(until=0)
            elif dispatcher.is_idle and not self.frontier.pages:
                return
            else:
                await dispatcher.wait(min(self._committed + COMMIT_INTERVAL, self._deadline))

    def _line_up_pages(self) -> None:
        state = self._state
        ready, state.ready = state.ready, []
        if state.policy.exhausted:  # what is left waits for a later run, not for its lane's delay
            ready = [record for record in ready if not state.blocker(record)]
        for record in ready:
            self.frontier.add_page(record)

    def _start_what_may(self) -> None:
        # One at a time, the order is exact, so no page overtakes one that waits for robots.txt.
        in_order = self._plan.settings.concurrency == 1
        while self.dispatcher.has_room and not self._state.admitted:
            side_requests_only = in_order and bool(self.origins.checks)
            if not (
                popped := self.frontier.pop(time.monotonic(), side_requests_only=side_requests_only)
            ):
                return
            queue, next_up = popped
            if isinstance(next_up, Job):
                self._start_job(next_up)
            else:
                self._take_turn(queue, next_up)
            self.frontier.reschedule(queue)

    def _start_job(self, job: Job) -> None:
        closed = job.record and self._state.policy.closed.get(urls.origin_of(job.record.url))
        if job.record and closed:
            self.dispatcher.abandon(job)
            self._state.release(job.record)
            self._state.conclude(job.record, closed)
        else:
            self.dispatcher.start(job)

    def _take_turn(self, queue: DomainQueue, sort_key: int) -> None:
        state = self._state
        record = state.table.by_id[id_at(sort_key)]
        if (
            record.verdict is not WAITING
            or sort_key != sort_key_of(record)
            or record in state.leased
        ):
            return  # it has moved up the line since
        blocker = state.blocker(record)
        if blocker is None and not self.origins.is_known(urls.origin_of(record.url)):
            self.frontier.add_page(record)
        elif (verdict := blocker or record.outcome) and not self._errback_awaits(record, verdict):
            state.conclude(record, verdict)
        else:
            had_room = not state.policy.exhausted
            state.lease(record)
            self.dispatcher.start(Job(self._task_for(record, blocker), queue, record))
            if had_room and state.policy.exhausted:
                self.frontier.drop_pages()

    def _errback_awaits(self, record: UrlRecord, verdict: Verdict) -> bool:
        spider = self._plan.spider
        refused_now = verdict.state == "skipped" and record.outcome is None
        return bool(spider and refused_now and spider.has_errback(record.claim))

    def _task_for(self, record: UrlRecord, refusal: Verdict | None) -> FetchTask:
        plan, ruling = self._plan, self._state.ruling(record)
        by_head = plan.settings.html_check == "head" and not plan.spider
        task = FetchTask(
            self._state.table.spelling(record), "head" if by_head else "page", record.id
        )
        task.depth = record.click_depth
        task.extras = plan.extras_for(ruling)
        if plan.spider:
            task.must_follow, task.claim = bool(ruling.follows), record.claim
            task.secrets = self._cookies.secrets.get(plan.spider.secrets_key(record.claim))
            task.referrer = record.parent.url if record.parent else None
            task.refusal = refusal and (refusal.reason or "", refusal.detail or "")
        # A callback needs the body, and a script may fetch something new into the same page.
        elif plan.meta.updating and not task.extras & Extras.RENDERED:
            task.validators = self._writer.validators_of(record.id)
            if any(task.validators):
                task.purpose = "page"
        if plan.plugins or plan.has_seed_notes:
            task.notes = self._writer.notes_of(record.id)
        return task

    def _record(self, job: Job, result: FetchResult) -> None:
        assert job.record is not None
        if result.unchanged:
            self._writer.keep_visit(job.record.id)
            self._state.complete(job.record, Verdict(Step.TURN, "fetched"), None)
        else:
            self._store(job.record, result.facts)
        if result.secrets:
            self._cookies.add_secrets(result.secrets)
        if result.stop:
            self.stop = self.stop or ("stopped", result.stop)

    def _store(self, record: UrlRecord, facts: PageFacts) -> None:
        targets = self._state.targets(facts.links)
        self._writer.add_visit(record.id, record.url, facts, targets)
        links = [
            (target, kind, rel, remark)
            for target, (_, kind, _, rel, remark) in zip(targets, facts.links, strict=True)
        ]
        self._state.complete(
            record, Verdict(Step.TURN, facts.state, facts.reason, facts.detail), links
        )

    async def _greet_new_nodes(self) -> None:
        """Plugins see each node once, before it can be requested."""
        admitted, self._state.admitted = self._state.admitted, []
        if not self._pipeline.has(NodePluginType.ON_NODE_CREATED):
            return
        for record in admitted:
            if record.outcome or self._writer.was_greeted(record.id):
                continue
            run = PluginRun.begin(record.url, record.click_depth, self._writer.notes_of(record.id))
            await self._pipeline.run(NodePluginType.ON_NODE_CREATED, run)
            self._writer.set_notes(record.id, run.notes(), greeted=True)
            if not run.context.should_scan:
                self._store(record, PageFacts("skipped", "plugin", f"vetoed by {run.vetoed_by}"))
            for source, message in run.problems:
                self._writer.add_problem(record.url, source, message, record.id)
            if run.stop:
                self.stop = self.stop or ("stopped", run.stop)
            if time.monotonic() - self._committed >= COMMIT_INTERVAL:
                self.commit()
