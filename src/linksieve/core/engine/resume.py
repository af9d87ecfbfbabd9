"""Bringing a stored crawl up to date with a run's settings, and ending its refresh.

While pages are fetched again the crawl runs as a fresh one would, and readers go on seeing the old
copies. What is no longer linked leaves the graph only at the end.
"""

from linksieve.core import urls
from linksieve.core.engine.coordinator import Coordinator
from linksieve.core.engine.plan import Plan
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.frontier.state import CrawlState
from linksieve.core.parse.facts import Extras
from linksieve.core.rules.verdicts import START
from linksieve.core.settings.declaring import OnChange
from linksieve.core.store import refresh, tasks
from linksieve.core.store.records import Notes, Seed
from linksieve.core.store.writer import Writer
from linksieve.core.text import to_json

_MOST_PUT_OFF = 3  # runs; a sitemap that always fails must not keep unlinked pages for good


def take_up(plan: Plan, writer: Writer) -> CrawlState:
    refresh.begin_run(writer, keeps_depth="max_depth" not in plan.changed)
    if not plan.is_new:
        _outdate(plan, writer)
    for extension in plan.extensions:
        extension.outdate(plan, writer)
    meta = plan.meta
    failures = [] if meta.refreshing else refresh.bare_failures(writer)
    meta.refreshing = meta.refreshing or refresh.shown_outdated(writer) > len(failures)
    if plan.starts and (plan.is_new or plan.begins_update or plan.replaces_starts):
        _add_starts(plan, state := _load(plan, writer), writer)
    if not plan.is_new:
        state = _load(plan, writer)
    if plan.is_new or plan.rules_changed:
        _judge_again(state, writer, with_copies=meta.refreshing)
        if meta.refreshing:
            state.settle()
            state.table.save()
    elif not meta.refreshing:
        state.resume()
        for task in failures:
            state.requeue(state.table.get(task))
    return _begin_refresh(plan, writer) if meta.refreshing else state


def _begin_refresh(plan: Plan, writer: Writer) -> CrawlState:
    state = _load(plan, writer, in_memory=True)
    refresh.forget_totals(writer)
    state.recall(with_copies=False)
    state.table.shown = tasks.shown_states(writer)
    state.replay()
    return state


async def end_refresh(crawl: Coordinator) -> bool:
    """With no page left to request. False if an outage leaves the refresh to be resumed."""
    plan, writer, policy = crawl.plan, crawl.writer, crawl.state.policy
    waiting = {
        urls.origin_of(each.url)
        for each in crawl.state.table.cached()
        if each.verdict.state == "queued"
    }
    down = {origin: closure for origin in waiting if (closure := policy.closure(origin))}
    for origin, closure in down.items():
        refresh.mark_stale(writer, origin, closure.detail or "")
    # A lesser host that is gone for good must not keep the others from their next update.
    went_down = any(crawl.hosts.health[origin].has_answered for origin in down)
    homes = plan.meta.joined_origins or map(urls.origin_of, plan.meta.start_urls)
    if went_down or all(origin in down for origin in homes):
        return False
    # What gave no answer may by now be the only way to a stored page.
    if plan.meta.unanswered and plan.stored.endings_put_off < _MOST_PUT_OFF:
        plan.meta.endings_put_off = plan.stored.endings_put_off + 1
        return True
    plan.meta.endings_put_off = 0
    crawl.commit()
    state = _load(plan, writer)
    crawl.use(state)
    _judge_again(state, writer, with_copies=True)
    state.admitted = []
    state.settle()
    state.table.save()
    plan.meta.refreshing = refresh.shown_outdated(writer) > 0
    await crawl.crawl()
    return True


def _load(plan: Plan, writer: Writer, *, in_memory: bool = False) -> CrawlState:
    writer.flush()
    return CrawlState(writer, writer, plan.sieve, plan.settings, plan.meta, in_memory=in_memory)


def _judge_again(state: CrawlState, writer: Writer, *, with_copies: bool) -> None:
    state.recall(with_copies=with_copies)
    writer.clear_verdicts()
    state.replay()


def _add_starts(plan: Plan, state: CrawlState, writer: Writer) -> None:
    refresh.forget_start_urls(writer)
    for start in plan.starts:
        found = state.table.find(start.url, start.annotation.variant if start.annotation else "")
        writer.add_seed(Seed(found.id, None, start.annotation))
        record = state.target(found, START)
        if start.metadata and isinstance(record, UrlRecord):
            writer.set_notes(record.id, Notes(None, to_json(start.metadata)), announced=False)


def _outdate(plan: Plan, writer: Writer) -> None:
    """Mark the facts that this run has to learn again."""
    meta, stored = plan.meta, plan.stored
    refresh.outdate_unanswered(writer)
    if plan.begins_update:
        refresh.outdate_all(writer)
        refresh.forget_notes(writer, of_start_urls=bool(plan.starts))
    if plan.changes(OnChange.ASK_AGAIN):
        refresh.outdate_refusals(writer)
    for limit in plan.changes(OnChange.FETCH_IF_RAISED):
        refresh.outdate_cut_by(writer, limit)
    if plan.settings.retry_failed:
        refresh.outdate_failed(writer)
    if meta.credentials and not stored.credentials:
        refresh.outdate_denied(writer)
    if meta.credentials or plan.settings.proxy:
        refresh.expire_absent_robots(writer)
    if plan.rules_changed or plan.begins_update:
        lack_facts = plan.begins_update and not set(meta.facts) <= set(stored.facts)
        lacking = (
            page.task
            for page in refresh.fetched_pages(writer)
            if lack_facts or _lacks(page.extras, plan.extras_for(plan.sieve.ruling(page.url)))
        )
        refresh.outdate(writer, lacking)


def _lacks(has: int, wanted: int) -> bool:
    return has != wanted and bool(wanted & ~has or (wanted ^ has) & Extras.RENDERED)
