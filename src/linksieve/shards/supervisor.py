"""The process that has the crawl file: it starts the shards, and merges what they report.

The crawl file is all that lasts. A shard that is lost is replaced by one that starts from that
file, as is a whole run. Once all are idle, the file's own coordinator does what needs the whole
graph, such as link checks and redirect cycles, and the shards make its requests.
"""

import asyncio
import itertools
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Self

from linksieve.core import urls
from linksieve.core.engine.context import Progress
from linksieve.core.engine.coordinator import COMMIT_INTERVAL, Coordinator
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.errors import InputError, LinksieveError
from linksieve.core.fetch.config import WorkerConfig
from linksieve.core.fetch.session import Entry
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.store import batches, refresh
from linksieve.core.workers.protocol import Done, Sent, WorkerLost
from linksieve.extensions.learn import STATE as LEARNED
from linksieve.shards.assignment import Assignments
from linksieve.shards.messages import (
    Begin,
    ExtensionsFor,
    Halt,
    News,
    Renewal,
    Report,
    Request,
    Response,
    Rows,
)
from linksieve.shards.processes import Connection, ShardProcess
from linksieve.shards.slot import Slot

if TYPE_CHECKING:
    from linksieve.shards.on_dask import DaskShards

LEASE = 10.0  # seconds
MOST_LOSSES = 5  # of one shard in a row, with nothing stored in between
_LAST_REPORTS = 5.0  # seconds that a run which is stopping waits for them


class Supervisor:
    on_failure: Callable[[BaseException], None]

    def __init__(self, assignments: Assignments, cluster: "DaskShards | None") -> None:
        self._assignments = assignments
        self._ownership = assignments.ownership
        self._cluster = cluster
        self._numbers = itertools.count()
        self._changed = asyncio.Event()
        self._all_are_loaded = asyncio.Event()
        self._loaded: set[Slot] = set()
        self._warned: set[str] = set()
        self._is_crawling = True  # or the coordinator has the crawl file back
        self._is_halted = False
        self._failure: BaseException | None = None

    @classmethod
    async def open(
        cls,
        extensions_for: ExtensionsFor,
        plan: Plan,
        config: WorkerConfig,
        extensions: Sequence[Extension],
    ) -> Self:
        if what := next(filter(None, (each.unshardable for each in extensions)), None):
            raise InputError(
                f"{what} cannot be split into shards; without shards, workers or a cluster can "
                "still share the fetching"
            )
        if plan.settings.workers:
            raise InputError("give workers or shards, not both")
        if not batches.CAN_SERIALIZE:
            raise InputError("shards need a Python whose SQLite is 3.36 or later")
        cluster = None
        if plan.settings.cluster:
            from linksieve.core.workers.cluster import Cluster
            from linksieve.shards.on_dask import DaskShards

            cluster = DaskShards(await Cluster.connect(plan.settings.cluster))
        return cls(Assignments(plan, config, extensions_for), cluster)

    # As the coordinator's pool

    def start(self, task: FetchTask, done: Done, sent: Sent) -> None:
        known = self._crawl.recorder.judge.policy.of(urls.origin_of(task.url))
        self._request(task, known.crawl_delay, done)

    def review(self, waiting_pages: int) -> None:
        pass

    async def close(self) -> None:
        if self._cluster:
            await self._cluster.close()

    # The run

    @asynccontextmanager
    async def working_for(self, crawl: Coordinator) -> AsyncIterator[None]:
        self._crawl, meta, shards = crawl, crawl.plan.meta, self._assignments.shards
        self._needs_judging, meta.unsettled = meta.unsettled, True
        quotas = crawl.recorder.judge.policy.budgets.quotas()
        shares = {limit: pages // shards for limit, pages in quotas.items()}
        self._quiet_until = crawl.began + crawl.plan.quiet_for
        self._slots = [Slot(number, shares, self._quiet_until) for number in range(shards)]
        keeping = [asyncio.create_task(self._keep(slot)) for slot in self._slots]
        try:
            try:
                await self._until_idle(crawl.deadline, lambda: bool(crawl.context.stopping))
            finally:
                await self._end_crawling()
            yield
        finally:
            for task in keeping:
                task.cancel()
            await asyncio.gather(*keeping, return_exceptions=True)
            if self._cluster is None or all(slot.is_idle for slot in self._slots):
                meta.leased_until = time.time()

    async def _until_idle(self, deadline: float, gives_up: Callable[[], bool] = bool) -> None:
        crawl = self._crawl
        while not (all(slot.is_idle for slot in self._slots) or gives_up()):
            if self._failure:
                raise self._failure
            if time.monotonic() >= deadline:
                crawl.context.stop("time-limit")
                return
            counts, seconds = crawl.context.counts, time.monotonic() - crawl.began
            crawl.on_progress(
                Progress(counts, crawl.dispatcher.requests, seconds, counts["queued"])
            )
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout_at(min(deadline, time.monotonic() + COMMIT_INTERVAL)):
                    await self._changed.wait()

    async def _end_crawling(self) -> None:
        """Give the crawl file back to its coordinator."""
        crawl, recorder, meta = self._crawl, self._crawl.recorder, self._crawl.plan.meta
        try:
            if not (self._failure or all(slot.is_idle for slot in self._slots)):
                self._is_halted, stop = True, crawl.context.stopping
                for slot in self._slots:
                    slot.post(Halt())
                await self._until_idle(time.monotonic() + _LAST_REPORTS)
                crawl.context.stopping = stop
        finally:
            self._is_crawling = False
            meta.unsettled = any(slot.is_unsettled or not slot.is_idle for slot in self._slots)
            meta.unanswered = refresh.count_unanswered(recorder.writer)
            (judge := recorder.new_judge()).resume()
            judge.judge_again(batches.chained_redirects(recorder.writer))
            crawl.use_new_judge()
            crawl.hosts.recall()

    # Each shard

    async def _keep(self, slot: Slot) -> None:
        """Keep a shard running for the slot."""
        try:
            while True:
                try:
                    await self._run_shard(slot)
                except WorkerLost as lost:
                    self._note_loss(slot, lost)
        except Exception as error:
            self._failure = self._failure or error
            self.on_failure(error)
            self._changed.set()

    def _note_loss(self, slot: Slot, lost: WorkerLost) -> None:
        slot.is_idle, slot.losses = False, slot.losses + 1
        if slot.losses >= MOST_LOSSES:
            raise LinksieveError(
                f"shard {slot.number} was lost {MOST_LOSSES} times in a row, and at last {lost}; "
                "the crawl is saved and can be resumed"
            )
        self._crawl.context.warn(f"shard {slot.number} is started again, since {lost}")
        if self._cluster is None:  # so we know that it is dead
            slot.leased_until = min(slot.leased_until, max(time.monotonic(), self._quiet_until))

    async def _run_shard(self, slot: Slot) -> None:
        folder = str(self._crawl.plan.path.resolve().parent)
        shard = await self._cluster.start() if self._cluster else ShardProcess(folder)
        try:
            await self._brief(slot, shard)
            merger = batches.Merger(self._crawl.recorder.writer, slot.number)
            await _until_one_fails(self._send(slot, shard), self._receive(slot, shard, merger))
        finally:
            await shard.close()

    async def _brief(self, slot: Slot, shard: Connection) -> None:
        meta = self._crawl.plan.meta
        slot.start_over()
        if self._is_halted:
            slot.post(Halt())
        for message in self._briefing(slot):
            await shard.send([message])
            for answer in filter(None, await shard.receive()):
                raise answer
        # One that began sooner could bring a page nearer while another is reading its links.
        self._loaded.add(slot)
        if len(self._loaded) == len(self._slots):
            self._all_are_loaded.set()
        await self._all_are_loaded.wait()
        pauses = {
            host: until - time.time()
            for host, until in meta.retry_after.items()
            if self._ownership.of_host(host) == slot.number
        }
        quiet_for = slot.leased_until - time.monotonic()
        begin = Begin(self._is_crawling, self._needs_judging, slot.quotas, quiet_for, pauses)
        await shard.send([begin])

    def _briefing(self, slot: Slot) -> Iterable[object]:
        recorder = self._crawl.recorder
        yield self._assignments.of(slot.number, recorder.session)
        if not self._is_crawling:
            return
        files = [recorder.writer]
        # Learned rules go by the last run's graph, since a draft's begins anew.
        learns = self._crawl.plan.settings.learn_rules or recorder.writer.extension_state(LEARNED)
        files += [recorder.files.published] if learns and recorder.files.published else []
        for file in files:
            for batch in batches.split(file, lambda url: self._ownership.of(url) == slot.number):
                yield Rows(batch, is_published=file is not recorder.writer)

    async def _send(self, slot: Slot, shard: Connection) -> None:
        while True:
            await shard.send(await slot.take_mail())

    async def _receive(self, slot: Slot, shard: Connection, merger: batches.Merger) -> None:
        generation = slot.generation

        def respond(number: int, result: FetchResult) -> None:
            if slot.generation == generation:
                slot.post(Response(number, result))

        while True:
            for message in await shard.receive():
                match message:
                    case Report():
                        self._take_report(slot, message, merger)
                    case Request(number, task, crawl_delay):
                        self._request(task, crawl_delay, partial(respond, number))
                    case Response(number, result, session):
                        self._take_session(slot, session)
                        slot.requests.pop(number)[1](result)
                    case _:
                        raise message

    # What the shards send

    def _request(self, task: FetchTask, crawl_delay: float, done: Done) -> None:
        owner = self._slots[self._ownership.of(task.url)]
        request = Request(next(self._numbers), task, crawl_delay)
        owner.requests[request.number] = request, done
        owner.post(request)

    def _take_report(self, slot: Slot, report: Report, merger: batches.Merger) -> None:
        crawl, meta = self._crawl, self._crawl.plan.meta
        self._take_session(slot, report.session)
        slot.leased_until = max(slot.leased_until, time.monotonic() + LEASE)
        if self._cluster:  # a shard here ends with this process
            meta.leased_until = time.time() + LEASE
        if self._is_crawling:
            self._note_outcomes(slot, report)
        crawl.recorder.commit()  # a page needs its secrets and the wider scope, and not the reverse
        if self._is_crawling and report.batch:
            counts = crawl.recorder.judge.table.counts
            for verdict, more in merger.merge(report.batch).items():
                counts[verdict.state] += more
            self._needs_judging = True
            for owner, links in report.links.items():
                self._slots[owner].post(News(links=links))
        slot.post(Renewal(report.stamp, LEASE))
        slot.note_idle_after(report.idle_after)
        if report.answers or (slot.is_idle and not slot.requests):
            slot.losses = 0
        self._changed.set()

    def _note_outcomes(self, slot: Slot, report: Report) -> None:
        crawl, meta = self._crawl, self._crawl.plan.meta
        slot.quotas, slot.is_unsettled = report.quotas, report.is_unsettled
        crawl.dispatcher.requests += report.requests
        crawl.results.answers += report.answers
        crawl.hosts.note_answers(report.went_down)
        meta.shut_out_by += (each for each in report.shut_out_by if each not in meta.shut_out_by)
        for host, left in report.retry_after.items():
            meta.retry_after[host] = max(meta.retry_after.get(host, 0), time.time() + left)
        if joined := list(filter(crawl.plan.sieve.widen_scope, report.joined_origins)):
            meta.joined_origins += joined
            for other in self._slots:
                other.post(News(joined_origins=joined))
        if report.stop and not self._is_halted:
            crawl.context.stop(*report.stop)
        for warning in set(report.warnings) - self._warned:
            self._warned.add(warning)
            crawl.context.warn(warning)
        for name, level, message in report.log:
            logging.getLogger(name).log(level, "%s", message)

    def _take_session(self, slot: Slot, entries: Sequence[Entry]) -> None:
        self._crawl.recorder.session.apply(entries)
        by_owner: defaultdict[int | None, list[Entry]] = defaultdict(list)
        for entry in entries:
            by_owner[self._ownership.of_entry(entry)].append(entry)
        for owner, theirs in by_owner.items():
            if owner is not None and owner != slot.number:
                marks = self._assignments.marks_for(theirs)
                self._slots[owner].post(News(session=theirs, marks=marks))


async def _until_one_fails(*work: Awaitable[None]) -> None:
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
