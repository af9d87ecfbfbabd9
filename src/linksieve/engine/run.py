"""One run of a crawl, from opening its file to saying why it stopped."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linksieve.diagnose.review import lint_before
from linksieve.engine.access import make_config
from linksieve.engine.coordinator import Coordinator, Progress
from linksieve.engine.plan import Plan, Start, make_plan
from linksieve.errors import LinksieveError
from linksieve.fetch.cookies import CookieStore
from linksieve.frontier.state import CrawlState
from linksieve.frontier.table import UrlRecord
from linksieve.graph.graph import Graph
from linksieve.plugins.base import NodePluginContext, NodePluginType, Pipeline, PluginRun, in_use
from linksieve.rules.verdicts import START
from linksieve.settings.model import Settings
from linksieve.store import database
from linksieve.store.reader import Reader
from linksieve.store.records import Extras, Notes
from linksieve.store.writer import Writer
from linksieve.text import counted, to_json
from linksieve.workers.pools import open_pool

if TYPE_CHECKING:
    from linksieve.spider.runner import SpiderRunner

_FAULTS_SHOWN = 8


@dataclass(frozen=True)
class Listener:
    on_warning: Callable[[str], None]
    on_progress: Callable[[Progress], None] = lambda progress: None


async def run_crawl(
    starts: Sequence[Start],
    given: Settings,
    path: Path,
    listener: Listener,
    spider: "SpiderRunner | None" = None,
) -> None:
    """Nothing is written, or discarded, until everything that can be checked has been."""
    secrets: dict[str, str] = {}
    if spider:
        requests, secrets = await spider.start()
        starts = [Start(url, remark=remark) for url, remark in requests]
    async with AsyncExitStack() as stack:
        stack.enter_context(database.write_lock(path))
        stored = None
        if not given.fresh and database.holds_crawl(path):
            with closing(Reader.open(path, "before writing")) as reader:
                stored = reader.meta()
        plan = make_plan(starts, given, stored, spider, path)
        config = await make_config(plan)
        if plan.renders:
            from linksieve.fetch.browser import require_browser

            await require_browser()
        _warn_briefly(plan, listener)
        stack.enter_context(in_use(plan.plugins))
        pool = await open_pool(config, plan.settings)
        stack.push_async_callback(pool.close)

        if stored is None:
            database.discard(path)
        stack.enter_context(database.explained(path))
        writer = stack.enter_context(closing(Writer(path)))
        cookies = CookieStore(path)
        cookies.add_secrets(secrets)
        state = _take_up(plan, writer)
        coordinator = Coordinator(plan, writer, state, pool, cookies, listener.on_progress)
        stack.push_async_callback(coordinator.dispatcher.close)
        coordinator.commit()
        try:
            await _carry_out(plan, coordinator, state, writer)
        except (asyncio.CancelledError, LinksieveError) as error:
            # These arrive only where the loop waits, so the ledger is whole and can be kept.
            plan.meta.stop_reason, plan.meta.stop_detail = "interrupted", str(error) or None
            coordinator.commit()
            raise
        coordinator.commit()
        if plan.meta.stop_reason == "done" and not (spider and state.table.counts["failed"]):
            cookies.end()


def _warn_briefly(plan: Plan, listener: Listener) -> None:
    faults = lint_before(plan.sieve, plan.settings, plan.meta.start_urls)
    for warning in [*plan.warnings, *faults[:_FAULTS_SHOWN]]:
        listener.on_warning(warning)
    if more := len(faults[_FAULTS_SHOWN:]):
        listener.on_warning(f"the rules have {counted(more, 'more fault')}: see linksieve check")


def _take_up(plan: Plan, writer: Writer) -> CrawlState:
    """Bring the file's judgements up to date with this run's settings."""
    _outdate(plan, writer)
    writer.begin_run(updating=plan.meta.updating)
    state = CrawlState(writer, writer, plan.sieve, plan.settings, plan.meta)
    if not (plan.is_new or plan.needs_replay):
        state.resume()
        state.admitted = list(state.ready)  # a kill may have come before plugins saw them
        return state
    writer.clear_judgements()
    if plan.starts and (plan.is_new or plan.begins_update):
        writer.forget_start_urls()
        for start in plan.starts:
            (found,) = state.targets([(start.url, START, "", "", start.remark)])
            writer.add_seed(found, None, start.remark)
            record = state.target(state.table.by_id[found], START)
            if start.metadata and isinstance(record, UrlRecord):
                writer.set_notes(record.id, Notes(None, to_json(start.metadata)), greeted=False)
    state.replay()
    return state


def _outdate(plan: Plan, writer: Writer) -> None:
    """Mark the facts that this run has to learn again."""
    if plan.begins_update:
        writer.outdate_all()
    if not plan.meta.sitemaps_read:
        writer.forget_sitemaps()
    if plan.changed & {"respect_robots", "allow_private", "user_agent"}:
        writer.forget_refusals()
    if plan.settings.retry_failed:
        failed = writer.rows("SELECT task FROM visits WHERE state = 'failed'")
        writer.outdate(task for (task,) in failed)
        writer.forget_probes("failed")
    if plan.needs_replay:
        unseen_by_plugins = plan.begins_update and "plugins" in plan.changed
        pages = writer.rows(
            "SELECT id, url, extras FROM visits JOIN tasks ON id = task WHERE state = 'fetched'"
        )
        writer.outdate(
            task
            for task, url, extras in pages
            if unseen_by_plugins or _lacks(extras, plan.extras_for(plan.sieve.ruling(url)))
        )


def _lacks(has: int, wanted: int) -> bool:
    return has != wanted and bool(wanted & ~has or (wanted ^ has) & Extras.RENDERED)


async def _carry_out(
    plan: Plan, coordinator: Coordinator, state: CrawlState, writer: Writer
) -> None:
    settings, meta = plan.settings, plan.meta
    await _tell_plugins(NodePluginType.BEFORE_CRAWL, plan, coordinator, writer)
    if settings.sitemap and not meta.sitemaps_read:
        from linksieve.sitemaps.extension import SitemapReader

        await coordinator.do(SitemapReader(plan, coordinator, state, writer).read_all)
    await coordinator.crawl()
    if settings.check_links:
        from linksieve.linkcheck.extension import Prober

        await coordinator.do(Prober(plan, coordinator, state, writer).probe_all)
    meta.stop_reason, meta.stop_detail = coordinator.stop or (_why_drained(state), None)
    meta.updating &= bool(coordinator.stop)
    await _tell_plugins(NodePluginType.AFTER_CRAWL, plan, coordinator, writer)
    if plan.spider and (problem := await plan.spider.close(meta.stop_reason, meta.stop_detail)):
        writer.add_problem(meta.start_urls[0], "closed()", problem)


def _why_drained(state: CrawlState) -> str:
    holds = {record.verdict.reason for record in state.table if record.verdict.state == "queued"}
    if holds - {"max-pages", "max-depth"}:
        return "blocked"
    return "max-pages" if "max-pages" in holds else "max-depth" if holds else "done"


async def _tell_plugins(
    stage: NodePluginType, plan: Plan, coordinator: Coordinator, writer: Writer
) -> None:
    pipeline = Pipeline(plan.plugins)
    if not pipeline.has(stage):
        return
    coordinator.commit()
    with Graph(Reader.open(writer.path, "after writing")) as graph:
        stats = graph.get_stats()
        shown: dict[str, Any] = {"graph": graph, "config": plan.meta.settings, "stats": stats}
        shown["pages_crawled"] = stats["scanned_nodes"]
        run = PluginRun(NodePluginContext(plan.meta.start_urls[0], user_data=shown))
        await pipeline.run(stage, run, everywhere=True)
    for source, message in run.problems:
        writer.add_problem(plan.meta.start_urls[0], source, message)
    if run.stop:
        coordinator.stop = ("stopped", run.stop)
