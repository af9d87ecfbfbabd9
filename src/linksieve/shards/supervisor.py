"""The process that has the crawl file. It starts the shards, and replaces those that are lost.

The crawl file is all that lasts: a new shard starts from it, as does a new run. Once all shards are
idle, the file's own coordinator does what needs the whole graph, such as link checks and redirect
cycles, and the shards make its requests.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Self

from linksieve.core import urls
from linksieve.core.engine.context import Progress
from linksieve.core.engine.coordinator import COMMIT_INTERVAL, Coordinator
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.errors import InputError, LinksieveError
from linksieve.core.fetch.config import WorkerConfig
from linksieve.core.fetch.task import FetchTask
from linksieve.core.store import batches, refresh
from linksieve.core.workers.protocol import Done, Sent, WorkerLost
from linksieve.extensions.learn import STATE as LEARNED
from linksieve.shards.assignment import Assignments
from linksieve.shards.exchange import Exchange
from linksieve.shards.messages import Begin, ExtensionsFor, Rows
from linksieve.shards.processes import Connection, LocalShards, Machines
from linksieve.shards.slot import Slot

MOST_LOSSES = 5  # of one shard in a row, with no answer from a site in between
_LAST_REPORTS = 5.0  # seconds that a run which is stopping waits for them


class Supervisor:
    on_failure: Callable[[BaseException], None]

    def __init__(self, assignments: Assignments, machines: Machines) -> None:
        self._assignments = assignments
        self._machines = machines
        self._changed = asyncio.Event()
        self._loaded: set[Slot] = set()
        self._all_are_loaded = asyncio.Event()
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
            raise InputError(f"{what} cannot be split into shards; use workers in their place")
        if plan.settings.workers:
            raise InputError("give workers or shards, not both")
        if not batches.CAN_SERIALIZE:
            raise InputError("shards need a Python whose SQLite is 3.36 or later")
        assignments = Assignments(plan, config, extensions_for)
        if plan.settings.cluster:
            from linksieve.shards.on_dask import DaskShards

            return cls(assignments, await DaskShards.connect(plan.settings.cluster))
        return cls(assignments, LocalShards(str(plan.path.resolve().parent)))

    # As the coordinator's pool

    def start(self, task: FetchTask, done: Done, sent: Sent) -> None:
        known = self._crawl.recorder.judge.policy.of(urls.origin_of(task.url))
        self._exchange.request(task, known.crawl_delay, done)

    def review(self, waiting_pages: int) -> None:
        pass

    async def close(self) -> None:
        await self._machines.close()

    # The run

    @asynccontextmanager
    async def working_for(self, crawl: Coordinator) -> AsyncIterator[None]:
        self._crawl, meta, shards = crawl, crawl.plan.meta, self._assignments.shards
        quotas = crawl.recorder.judge.policy.budgets.quotas()
        shares = {limit: pages // shards for limit, pages in quotas.items()}
        self._quiet_until = crawl.began + crawl.plan.quiet_for
        self._slots = [Slot(number, shares, self._quiet_until) for number in range(shards)]
        self._exchange = Exchange(crawl, self._assignments, self._slots)
        meta.unsettled = True
        keeping = [asyncio.create_task(self._keep(slot)) for slot in self._slots]
        try:
            try:
                await self._crawl_pages()
            finally:
                self._hand_back()
            yield
        finally:
            for task in keeping:
                task.cancel()
            await asyncio.gather(*keeping, return_exceptions=True)
            if self._are_idle() or not crawl.plan.settings.cluster:
                meta.leased_until = time.time()

    async def _crawl_pages(self) -> None:
        context = self._crawl.context
        try:
            if not await self._until(
                lambda: self._are_idle() or context.stopping, self._crawl.deadline
            ):
                context.stop("time-limit")
        finally:
            if not (self._failure or self._are_idle()):
                for slot in self._slots:
                    slot.halt()
                await self._until(self._are_idle, time.monotonic() + _LAST_REPORTS)

    def _are_idle(self) -> bool:
        return all(slot.is_idle for slot in self._slots)

    async def _until(self, condition: Callable[[], object], deadline: float) -> bool:
        """False if the time ran out first."""
        crawl = self._crawl
        while True:
            counts, now = crawl.context.counts, time.monotonic()
            requests, seconds = crawl.dispatcher.requests, now - crawl.began
            crawl.on_progress(Progress(counts, requests, seconds, counts["queued"]))
            if self._failure:
                raise self._failure
            if condition() or now >= deadline:
                return bool(condition())
            self._changed.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), min(deadline - now, COMMIT_INTERVAL))

    def _hand_back(self) -> None:
        """Let the crawl file's coordinator go on from all that was merged."""
        crawl, recorder, meta = self._crawl, self._crawl.recorder, self._crawl.plan.meta
        self._exchange.is_merging = False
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
        if not self._crawl.plan.settings.cluster:  # so it is known to be dead
            slot.leased_until = min(slot.leased_until, max(time.monotonic(), self._quiet_until))

    async def _run_shard(self, slot: Slot) -> None:
        shard, tasks = await self._machines.start(), []
        try:
            await self._brief(slot, shard)
            tasks = [asyncio.create_task(each(slot, shard)) for each in (self._send, self._receive)]
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await shard.close()

    async def _brief(self, slot: Slot, shard: Connection) -> None:
        exchange = self._exchange
        slot.start_over()
        for message in self._briefing(slot):
            await shard.send([message])
            for error in filter(None, await shard.receive()):
                raise error
        # One that began sooner could bring a page nearer while another is reading its links.
        self._loaded.add(slot)
        if len(self._loaded) == len(self._slots):
            self._all_are_loaded.set()
        await self._all_are_loaded.wait()
        pauses = {
            host: until - time.time()
            for host, until in self._crawl.plan.meta.retry_after.items()
            if self._assignments.ownership.of_host(host) == slot.number
        }
        quiet_for = slot.leased_until - time.monotonic()
        begin = Begin(exchange.is_merging, exchange.needs_judging, slot.quotas, quiet_for, pauses)
        await shard.send([begin])

    def _briefing(self, slot: Slot) -> Iterator[object]:
        recorder = self._crawl.recorder
        yield self._assignments.of(slot.number, recorder.session)
        if not self._exchange.is_merging:
            return
        owns = partial(self._assignments.ownership.has, slot.number)
        for batch in batches.split(recorder.writer, owns):
            yield Rows(batch, is_published=False)
        # Learned rules go by the last run's graph, since a draft's begins anew.
        learns = self._crawl.plan.settings.learn_rules or recorder.writer.extension_state(LEARNED)
        if learns and recorder.files.published:
            for batch in batches.split(recorder.files.published, owns):
                yield Rows(batch, is_published=True)

    async def _send(self, slot: Slot, shard: Connection) -> None:
        while True:
            await shard.send(await slot.take_mail())

    async def _receive(self, slot: Slot, shard: Connection) -> None:
        merger = batches.Merger(self._crawl.recorder.writer, slot.number)
        while True:
            for message in await shard.receive():
                self._exchange.take(message, slot, merger)
            self._changed.set()
