"""A shard's process: an ordinary coordinator, on a private file that has only its own domains.

It lives until its socket closes. Nothing that only it has is needed again, so it may die any time.
"""

import asyncio
import gc
import logging
import math
import pickle
import socket
import time
import traceback
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from linksieve.core import urls
from linksieve.core.engine.context import Listener
from linksieve.core.engine.coordinator import Coordinator
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.publishing import RunFiles
from linksieve.core.engine.recorder import Recorder
from linksieve.core.errors import LinksieveError
from linksieve.core.fetch.hooks import in_use
from linksieve.core.fetch.session import Session
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.queues import Job
from linksieve.core.store import batches, database
from linksieve.core.store.writer import Writer
from linksieve.core.system import parents_socket, raise_open_files
from linksieve.core.workers.channel import Channel
from linksieve.core.workers.tuning import tune_process
from linksieve.shards.messages import (
    Assignment,
    Begin,
    Halt,
    News,
    Renewal,
    Request,
    Response,
    Rows,
)
from linksieve.shards.ownership import Ownership
from linksieve.shards.reporting import Reporter
from linksieve.shards.routing import RoutingPool


def main(descriptor: int) -> None:
    tune_process()
    gc.enable()
    with suppress(asyncio.CancelledError):
        asyncio.run(_serve(parents_socket(descriptor)))


async def _serve(end: socket.socket) -> None:
    inbox: asyncio.Queue[Any] = asyncio.Queue()
    serving = cast(asyncio.Task[None], asyncio.current_task())
    channel = Channel(end, inbox.put_nowait, serving.cancel)
    assignment = await inbox.get()
    try:
        with database.explained(Path(assignment.folder, f"(shard {assignment.number})")):
            await Shard(assignment, inbox, channel).run()
    except LinksieveError as error:
        channel.send(error)
    except Exception:  # a fault of ours, which another shard would meet again
        channel.send(RuntimeError(f"in shard {assignment.number}:\n{traceback.format_exc()}"))
    await asyncio.Event().wait()


class _Files(RunFiles):
    def __init__(self, writer: Writer) -> None:
        self.writer, self.awaits_page = writer, False


class Shard(Extension):
    def __init__(self, assignment: Assignment, inbox: asyncio.Queue[Any], channel: Channel) -> None:
        self._assignment = assignment
        self._inbox = inbox
        self._channel = channel
        self._ownership = Ownership(assignment.shards)
        self._owns = partial(self._ownership.has, assignment.number)
        self._news = 0  # the messages of news that it has taken
        self._idle_after: int | None = None  # how many, when it last ran out of work
        self._is_halted = False
        self._woken = asyncio.Event()

    async def run(self) -> None:
        for name, level in self._assignment.log_levels.items():
            logging.getLogger(name).setLevel(level)
        plan, extensions = await self._make_plan()
        files, begin = await self._load_files()
        hooks = [extension.page_hook for extension in extensions if extension.page_hook]
        config = replace(self._assignment.config, hooks=hooks)
        raise_open_files(config.open_files)
        async with AsyncExitStack() as stack:
            stack.enter_context(in_use(hooks))
            self._pool = RoutingPool(config, plan.settings.concurrency, self._owns, self._forward)
            stack.push_async_callback(self._pool.close)
            extensions = extensions if begin.crawls else []
            self._coordinator = crawl = self._make_coordinator(plan, extensions, files, begin)
            stack.push_async_callback(crawl.dispatcher.close)
            if begin.is_unsettled:
                crawl.recorder.judge.settle()
            for extension in extensions:
                await extension.opened()
            self._report()  # which brings the first lease
            tasks = [asyncio.create_task(each()) for each in (self._listen, self._work)]
            for task in tasks:
                stack.callback(task.cancel)
            await asyncio.gather(*tasks)

    # Starting

    async def _make_plan(self) -> tuple[Plan, list[Extension]]:
        given = self._assignment
        plan = Plan(given.store, given.settings, given.meta, (), given.meta, owns=self._owns)
        plan.redactor = given.config.redactor
        extensions = list(given.extensions_for(given.settings, given.meta))
        for extension in extensions:
            await extension.plan(plan)
        for extension in extensions:
            await extension.check(plan)
        return plan, extensions

    async def _load_files(self) -> tuple[RunFiles, Begin]:
        given = self._assignment
        files = _Files(Writer.on_temporary_file(given.folder, given.config.redactor))
        self._channel.send(None)
        while isinstance(message := await self._inbox.get(), Rows):
            if message.is_published:
                if files.published is None:
                    files.published = Writer.on_temporary_file(given.folder, given.config.redactor)
                batches.load(files.published, message.batch)
            # The two files must agree on their ids.
            batches.load(files.writer, message.batch, only_tasks=message.is_published)
            self._channel.send(None)
        for writer in filter(None, (files.writer, files.published)):
            batches.finish_loading(writer, self._owns)
            writer.commit(given.meta)
        return files, message

    def _make_coordinator(
        self, plan: Plan, extensions: list[Extension], files: RunFiles, begin: Begin
    ) -> Coordinator:
        given, meta = self._assignment, plan.meta
        plan.quiet_for, meta.unsettled, meta.shut_out_by = begin.quiet_for, begin.is_unsettled, []
        meta.retry_after = {host: time.time() + left for host, left in begin.retry_after.items()}
        (session := Session()).apply(given.session)
        session.take_changes()
        recorder = Recorder(files, meta, plan.settings, plan.sieve, session)
        (judge := recorder.new_judge()).resume()
        judge.policy.budgets.leave(begin.quotas)
        listener = Listener(lambda warning: self._reporter.warnings.append(warning))
        crawl = Coordinator(plan, [*extensions, self], recorder, self._pool, listener)
        self._reporter = Reporter(crawl, given.number, self._ownership)
        judge.hand_over = self._reporter.hand_over
        note_attempt = crawl.dispatcher.on_attempt

        def on_attempt(job: Job, result: FetchResult) -> None:
            note_attempt(job, result)
            if result.retry_after:
                crawl.context.commit_soon()

        crawl.dispatcher.on_attempt = on_attempt
        for logger in map(logging.getLogger, given.log_levels):
            logger.handlers, logger.propagate = [self._reporter], False
        return crawl

    # Working

    async def _work(self) -> None:
        crawl = self._coordinator
        while True:
            self._woken.clear()
            if (news := self._news) != self._idle_after:
                await crawl.request_all_pages()
                self._idle_after = news
                self._report()
            else:
                if not crawl.context.stopping:
                    await crawl.run_until_idle()  # for the requests of other shards
                await self.committed()
            with suppress(TimeoutError):
                async with asyncio.timeout_at(self._reporter.due_at):
                    await self._woken.wait()

    async def committed(self) -> None:
        if self._reporter.is_due:
            self._report()

    def _report(self) -> None:
        self._channel.send(self._reporter.report(self._idle_after, is_halted=self._is_halted))
        self._channel.flush()

    async def _listen(self) -> None:
        while True:
            self._take(await self._inbox.get())
            self._coordinator.dispatcher.wake()

    def _take(self, message: object) -> None:
        crawl = self._coordinator
        match message:
            case Renewal(stamp, seconds):
                if not self._is_halted:
                    self._pool.lease_until(stamp + seconds)
                return
            case Response():
                self._pool.take(message)
            case Request():
                crawl.dispatcher.spawn(self._relay(message))
            case News():
                self._take_news(message)
            case Halt():
                self._news += 1
                self._is_halted, crawl.deadline = True, -math.inf
                self._pool.lease_until(-math.inf)
        self._woken.set()

    def _take_news(self, news: News) -> None:
        recorder = self._coordinator.recorder
        self._news += 1
        cast(dict[str, str], self._assignment.config.redactor.marks).update(news.marks)
        recorder.session.apply(news.session)
        for origin in news.joined_origins:
            recorder.judge.widen_scope(origin)
        if news.links:
            recorder.judge.take_over(pickle.loads(news.links))

    # Requests between shards

    def _forward(self, number: int, task: FetchTask) -> None:
        known = self._coordinator.recorder.judge.policy.of(urls.origin_of(task.url))
        self._channel.send(Request(number, task, known.crawl_delay))

    async def _relay(self, request: Request) -> None:
        crawl = self._coordinator
        result = await crawl.dispatcher.relay(request.task, request.crawl_delay)
        result.cookies = None  # they stay with their domain
        self._channel.send(Response(request.number, result, crawl.recorder.session.take_changes()))
