"""One run of a crawl, from opening its file to saying why it stopped."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, closing
from pathlib import Path

from linksieve.core.engine import access, resume
from linksieve.core.engine.coordinator import Coordinator, Stop
from linksieve.core.engine.extension import Listener
from linksieve.core.engine.plan import ExtensionsFor, Start, make_plan
from linksieve.core.errors import LinksieveError
from linksieve.core.fetch.hooks import in_use
from linksieve.core.fetch.session import SessionStore
from linksieve.core.frontier.state import CrawlState
from linksieve.core.settings.model import Settings
from linksieve.core.store import database, refresh
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import Meta
from linksieve.core.store.writer import Writer
from linksieve.core.workers.pools import open_pool


async def run_crawl(
    path: Path,
    starts: Sequence[Start],
    given: Settings,
    listener: Listener,
    extensions_for: ExtensionsFor,
) -> None:
    """Nothing is written, or discarded, until everything that can be checked has been."""
    async with AsyncExitStack() as stack:
        stack.enter_context(database.write_lock(path))
        stored = Meta()
        if not given.fresh and database.holds_crawl(path):
            with closing(Reader.open(path, "before writing")) as reader:
                stored = reader.meta()
        plan = await make_plan(path, starts, given, stored, extensions_for)
        cookies = access.given_cookies(plan)
        config = await access.make_config(plan, cookies)
        if plan.settings.renders:
            from linksieve.core.fetch.browser import require_browser

            await require_browser()
        for warning in plan.warnings:
            listener.on_warning(warning)
        stack.enter_context(in_use(config.hooks))
        pool = await open_pool(config, plan.settings)
        stack.push_async_callback(pool.close)

        if plan.is_new:
            database.discard(path)
        stack.enter_context(database.explained(path))
        writer = stack.enter_context(closing(Writer(path, plan.redactor)))
        session = SessionStore(
            database.beside(path, "-session"), cookies, access.typed_cookies(plan)
        )
        crawl = Coordinator(plan, writer, resume.take_up(plan, writer), pool, session, listener)
        stack.push_async_callback(crawl.dispatcher.close)
        crawl.keep_secrets(plan.secrets)
        crawl.commit()
        try:
            stop = await _carry_out(crawl)
        except (asyncio.CancelledError, LinksieveError) as error:
            # These arrive only where the loop waits, so the state is whole and can be kept.
            await _close(crawl, Stop("interrupted", str(error) or None))
            raise
        await _close(crawl, stop)
        # A failed request's secrets are needed to make it again.
        may_be_retried = session.secrets and crawl.state.table.counts["failed"]
        if plan.meta.stop_reason == "done" and not (may_be_retried or plan.meta.unanswered):
            session.end()


async def _carry_out(crawl: Coordinator) -> Stop:
    meta = crawl.plan.meta
    for extension in crawl.plan.extensions:
        await extension.opened()
    await crawl.crawl()
    reason = _why_drained(crawl.state)
    is_complete = not crawl.stopping and (not meta.refreshing or await resume.end_refresh(crawl))
    if meta.updating and not crawl.recorder.answers:  # an earlier run may have had them all
        is_down = not (is_complete or crawl.stopping)
        meta.reached_nothing = is_down or not refresh.update_has_answer(crawl.writer)
    if not crawl.stopping:
        for extension in crawl.plan.extensions:
            await extension.after_pages()
        await crawl.finish_background()
    meta.updating &= bool(crawl.stopping) or not is_complete
    return crawl.stopping or Stop(reason)


async def _close(crawl: Coordinator, stop: Stop) -> None:
    meta = crawl.plan.meta
    crawl.commit()
    meta.stop_reason, meta.stop_detail = stop
    try:
        for extension in crawl.plan.extensions:
            await extension.closed()
    finally:
        crawl.commit()


def _why_drained(state: CrawlState) -> str:
    holds = state.reasons_to_wait()
    if holds - {"max-pages", "max-depth"}:
        return "blocked"
    return "max-pages" if "max-pages" in holds else "max-depth" if holds else "done"
