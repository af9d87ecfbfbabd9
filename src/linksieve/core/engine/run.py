"""One run of a crawl, from opening its file to saying why it stopped."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, closing, nullcontext
from pathlib import Path
from typing import Protocol

from linksieve.core.engine import access, resume
from linksieve.core.engine.context import Listener
from linksieve.core.engine.coordinator import Coordinator
from linksieve.core.engine.ending import run_to_end
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.lookups import with_lookups
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.planning import complete_plan
from linksieve.core.engine.publishing import RunFiles, file_to_resume
from linksieve.core.engine.recorder import Recorder, Stop
from linksieve.core.engine.starts import Start
from linksieve.core.errors import LinksieveError
from linksieve.core.fetch.config import WorkerConfig
from linksieve.core.fetch.hooks import in_use
from linksieve.core.fetch.session import SessionStore
from linksieve.core.settings.model import Settings
from linksieve.core.store import database
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import Meta
from linksieve.core.workers.pools import Pool, open_pool


class Shards(Pool, Protocol):
    def working_for(self, crawl: Coordinator) -> AbstractAsyncContextManager[None]:
        """It is entered once they have crawled all that they can. They are then its pool."""


OpenShards = Callable[[Plan, WorkerConfig, Sequence[Extension]], Awaitable[Shards]]


async def run_crawl(
    path: Path,
    starts: Iterable[Start],
    given: Settings,
    listener: Listener,
    extensions_for: Callable[[Settings, Meta], Iterable[Extension]],
    open_shards: OpenShards | None = None,
) -> None:
    """Nothing is written, or discarded, until everything that can be checked has been."""
    async with AsyncExitStack() as stack:
        stack.enter_context(database.write_lock(path))
        stored = Meta()
        if resumed := file_to_resume(path, given):
            with closing(Reader.open(resumed, "before writing")) as reader:
                stored = reader.meta()
        settings = given.over(stored.settings) if stored.start_urls else given
        extensions = list(extensions_for(settings, stored))
        plan = Plan(path, settings, stored, starts, given=given.model_fields_set)
        plan.resumes_draft = resumed not in (None, path)
        stack.callback(plan.start_list.close)
        await complete_plan(plan, extensions)
        cookies = access.given_cookies(plan)
        hooks = [extension.page_hook for extension in extensions if extension.page_hook]
        config = await access.make_config(plan, hooks, cookies)
        if plan.settings.renders:
            from linksieve.core.fetch.browser import require_browser

            await require_browser()
        for warning in plan.warnings:
            listener.on_warning(warning)
        stack.enter_context(in_use(hooks))
        shards = await open_shards(plan, config, extensions) if open_shards else None
        pool = shards or with_lookups(
            await open_pool(config, plan.settings), config.guard, plan.settings.concurrency
        )
        stack.push_async_callback(pool.close)

        stack.enter_context(database.explained(path))
        files = RunFiles(path, None if plan.is_new else resumed, plan.redactor)
        stack.callback(files.close)
        meta = plan.meta
        session = SessionStore(files.session_path, cookies, access.typed_cookies(plan))
        recorder = Recorder(files, meta, plan.settings, plan.sieve, session)
        resume.take_up(plan, extensions, recorder)
        recorder.keep_secrets(plan.secrets)
        crawl = Coordinator(plan, extensions, recorder, pool, listener)
        stack.push_async_callback(crawl.dispatcher.close)
        crawl.commit()
        try:
            async with shards.working_for(crawl) if shards else nullcontext():
                for extension in extensions:
                    await extension.opened()
                stop = await run_to_end(crawl)
        except (asyncio.CancelledError, LinksieveError) as error:
            # These arrive only where the loop waits, so the state is whole and can be kept.
            await _close(crawl, Stop("interrupted", str(error) or None))
            raise
        await _close(crawl, stop)
        # A failed request's secrets are needed to make it again.
        may_be_retried = session.secrets and recorder.judge.table.counts["failed"]
        if meta.stop_reason == "done" and meta.finished and not may_be_retried:
            session.end()


async def _close(crawl: Coordinator, stop: Stop) -> None:
    meta = crawl.plan.meta
    crawl.commit()
    meta.stop_reason, meta.stop_detail = stop
    try:
        for extension in crawl.extensions:
            await extension.closed(stop)
    finally:
        if meta.finished and crawl.context.stopping == Stop("interrupted"):
            meta.stop_reason = "interrupted"
        crawl.commit()
    reviews = [extension.review for extension in crawl.extensions]
    is_interrupted = meta.stop_reason == "interrupted"
    crawl.recorder.end_run(crawl.dispatcher.requests, None if is_interrupted else reviews)
