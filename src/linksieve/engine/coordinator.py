"""The crawl's one loop: record what came back, start what may start, commit."""

import math
import time
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, NamedTuple

from linksieve import urls
from linksieve.engine.dispatcher import Dispatcher
from linksieve.engine.frontier import Frontier, Job, Lane, id_at, place_of
from linksieve.engine.origins import Origins
from linksieve.engine.plan import Plan
from linksieve.engine.pools import Pool
from linksieve.engine.session import Session
from linksieve.replay.entries import Entry
from linksieve.replay.ledger import Ledger
from linksieve.rules.verdicts import WAITING, Step, Verdict
from linksieve.store.records import Extras, PageFacts
from linksieve.store.writer import Writer
from linksieve.visit.plugins import NodePluginType, Passage, Pipeline
from linksieve.visit.task import Task, Visit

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
        ledger: Ledger,
        pool: Pool,
        session: Session,
        on_progress: Callable[[Progress], None],
    ) -> None:
        settings = plan.settings
        self.frontier = Frontier(settings)
        self.dispatcher = Dispatcher(self.frontier, pool, session, settings)
        self.origins = Origins(ledger.gates, self.dispatcher, self.frontier, writer, settings)
        # Why the run is ending early, and who said so.
        self.stop: tuple[str, str | None] | None = None
        self._plan = plan
        self._writer = writer
        self._ledger = ledger
        self._pool = pool
        self._session = session
        self._on_progress = on_progress
        self._pipeline = Pipeline(plan.plugins)
        self._began = self._committed = time.monotonic()
        self._deadline = self._began + (settings.time_limit or math.inf)

    async def crawl(self) -> None:
        """Visit pages until none may be requested."""
        while not self.stop:
            await self._run(with_pages=True)
            if not self.stop:
                self._ledger.settle()
                if not (self._ledger.ready or self._ledger.newborn):
                    return

    async def do(self, chore: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run a chore's errands, such as reading sitemaps, and no pages."""
        if not self.stop:
            self.dispatcher.spawn(chore())
            await self._run(with_pages=False)

    def commit(self) -> None:
        self._ledger.entries.save()
        self._session.save()
        self._writer.commit(self._plan.meta)
        self._committed = now = time.monotonic()
        counts = self._ledger.entries.counts
        self._on_progress(Progress(counts, self.dispatcher.requests, now - self._began))

    async def _run(self, *, with_pages: bool) -> None:
        dispatcher = self.dispatcher
        while True:
            for job, visit in dispatcher.finished_pages():
                self._record(job, visit)
            while self._ledger.newborn or (with_pages and self._ledger.ready):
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
                self._ledger.entries.save()
                self._writer.flush()
            if self._ledger.newborn or (with_pages and self._ledger.ready):
                await dispatcher.wait(until=0)
            elif dispatcher.is_idle and not self.frontier.pages:
                return
            else:
                await dispatcher.wait(min(self._committed + COMMIT_INTERVAL, self._deadline))

    def _line_up_pages(self) -> None:
        ledger = self._ledger
        ready, ledger.ready = ledger.ready, []
        if ledger.gates.exhausted:  # what is left waits for a later run, not for its lane's delay
            ready = [entry for entry in ready if not ledger.barrier(entry)]
        for entry in ready:
            self.frontier.add_page(entry)

    def _start_what_may(self) -> None:
        # One at a time, the order is exact, so no page overtakes one that waits for robots.txt.
        in_order = self._plan.settings.concurrency == 1
        while self.dispatcher.has_room and not self._ledger.newborn:
            errands_only = in_order and bool(self.origins.checks)
            if not (popped := self.frontier.pop(time.monotonic(), errands_only=errands_only)):
                return
            lane, next_up = popped
            if isinstance(next_up, Job):
                self._start_job(next_up)
            else:
                self._take_turn(lane, next_up)
            self.frontier.file(lane)

    def _start_job(self, job: Job) -> None:
        closed = job.entry and self._ledger.gates.closed.get(urls.origin_of(job.entry.url))
        if job.entry and closed:
            self.dispatcher.abandon(job)
            self._ledger.take_back(job.entry)
            self._ledger.conclude(job.entry, closed)
        else:
            self.dispatcher.start(job)

    def _take_turn(self, lane: Lane, place: int) -> None:
        ledger = self._ledger
        entry = ledger.entries.by_id[id_at(place)]
        if entry.verdict is not WAITING or place != place_of(entry) or entry in ledger.lent:
            return  # it has moved up the line since
        barrier = ledger.barrier(entry)
        if barrier is None and not self.origins.is_known(urls.origin_of(entry.url)):
            self.frontier.add_page(entry)
        elif (verdict := barrier or entry.outcome) and not self._errback_awaits(entry, verdict):
            ledger.conclude(entry, verdict)
        else:
            had_room = not ledger.gates.exhausted
            ledger.lend(entry)
            self.dispatcher.start(Job(self._task_for(entry, barrier), lane, entry))
            if had_room and ledger.gates.exhausted:
                self.frontier.drop_pages()

    def _errback_awaits(self, entry: Entry, verdict: Verdict) -> bool:
        spider = self._plan.spider
        refused_now = verdict.state == "skipped" and entry.outcome is None
        return bool(spider and refused_now and spider.has_errback(entry.claim))

    def _task_for(self, entry: Entry, refusal: Verdict | None) -> Task:
        plan, ruling = self._plan, self._ledger.ruling(entry)
        by_head = plan.settings.html_check == "head" and not plan.spider
        task = Task(self._ledger.entries.spelling(entry), "head" if by_head else "page", entry.id)
        task.depth = entry.click_depth
        task.extras = plan.extras_for(ruling)
        if plan.spider:
            task.must_follow, task.claim = bool(ruling.follows), entry.claim
            task.secrets = self._session.secrets.get(plan.spider.secrets_key(entry.claim))
            task.referrer = entry.parent.url if entry.parent else None
            task.refusal = refusal and (refusal.reason or "", refusal.detail or "")
        # A callback needs the body, and a script may fetch something new into the same page.
        elif plan.meta.updating and not task.extras & Extras.RENDERED:
            task.validators = self._writer.validators_of(entry.id)
            if any(task.validators):
                task.purpose = "page"
        if plan.plugins or plan.has_seed_notes:
            task.notes = self._writer.notes_of(entry.id)
        return task

    def _record(self, job: Job, visit: Visit) -> None:
        assert job.entry is not None
        if visit.unchanged:
            self._writer.keep_visit(job.entry.id)
            self._ledger.record(job.entry, Verdict(Step.TURN, "fetched"), None)
        else:
            self._store(job.entry, visit.facts)
        if visit.secrets:
            self._session.add_secrets(visit.secrets)
        if visit.stop:
            self.stop = self.stop or ("stopped", visit.stop)

    def _store(self, entry: Entry, facts: PageFacts) -> None:
        targets = self._ledger.targets(facts.links)
        self._writer.add_visit(entry.id, entry.url, facts, targets)
        links = [
            (target, kind, rel, remark)
            for target, (_, kind, _, rel, remark) in zip(targets, facts.links, strict=True)
        ]
        self._ledger.record(
            entry, Verdict(Step.TURN, facts.state, facts.reason, facts.detail), links
        )

    async def _greet_new_nodes(self) -> None:
        """Plugins see each node once, before it can be requested."""
        newborn, self._ledger.newborn = self._ledger.newborn, []
        if not self._pipeline.has(NodePluginType.ON_NODE_CREATED):
            return
        for entry in newborn:
            if entry.outcome or self._writer.was_greeted(entry.id):
                continue
            passage = Passage.begin(entry.url, entry.click_depth, self._writer.notes_of(entry.id))
            await self._pipeline.run(NodePluginType.ON_NODE_CREATED, passage)
            self._writer.set_notes(entry.id, passage.notes(), greeted=True)
            if not passage.context.should_scan:
                self._store(entry, PageFacts("skipped", "plugin", f"vetoed by {passage.vetoed_by}"))
            for source, message in passage.problems:
                self._writer.add_problem(entry.url, source, message, entry.id)
            if passage.stop:
                self.stop = self.stop or ("stopped", passage.stop)
            if time.monotonic() - self._committed >= COMMIT_INTERVAL:
                self.commit()
