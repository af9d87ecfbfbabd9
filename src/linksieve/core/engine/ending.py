"""When a run is over, and how much of the crawl it has finished."""

from linksieve.core import urls
from linksieve.core.engine import resume
from linksieve.core.engine.coordinator import Coordinator
from linksieve.core.engine.recorder import Stop
from linksieve.core.store import refresh, tasks

_MOST_PUT_OFF = 3  # runs; a sitemap that always fails must not keep unlinked pages for good


async def run_to_end(crawl: Coordinator) -> Stop:
    """The one place that decides what is finished. `Meta.finished` only reads what it says."""
    plan, context, meta = crawl.plan, crawl.context, crawl.plan.meta
    await crawl.request_all_pages()
    drained = crawl.recorder.why_drained()

    is_cut_off = not context.stopping and meta.refreshing and _met_outage(crawl)
    is_complete = not (context.stopping or is_cut_off)
    if meta.refreshing:
        # What gave no answer may by now be the only way to a stored page.
        is_put_off = bool(meta.unanswered) and plan.stored.endings_put_off < _MOST_PUT_OFF
        if is_complete:
            meta.endings_put_off = plan.stored.endings_put_off + 1 if is_put_off else 0
        resume.end_refresh(crawl.recorder, keeps_unreached=is_put_off or not is_complete)
        crawl.use_new_judge()
        if is_complete:
            await crawl.request_all_pages()
    if meta.updating and not crawl.results.answers:  # an earlier run may have had them all
        meta.reached_nothing = is_cut_off or not refresh.update_has_answer(crawl.recorder.writer)

    for extension in () if context.stopping else crawl.extensions:
        await extension.after_pages()
    if not (context.stopping or crawl.dispatcher.is_idle):
        await crawl.run_until_idle()
    meta.updating &= bool(context.stopping) or not is_complete
    return context.stopping or drained


def _met_outage(crawl: Coordinator) -> bool:
    """Mark the copies of the hosts that are down as stale. True if the refresh must resume."""
    judge, meta = crawl.recorder.judge, crawl.plan.meta
    writer = crawl.recorder.writer
    waiting = {*tasks.waiting_origins(writer), *tasks.held_origins(writer)}
    down = {origin: closure for origin in waiting if (closure := judge.policy.closure(origin))}
    for origin, closure in down.items():
        refresh.mark_stale(writer, origin, closure.detail or "")
    # A lesser host that is gone for good must not keep the others from their next update.
    went_down = not crawl.hosts.went_down().isdisjoint(down)
    homes = meta.joined_origins or map(urls.origin_of, meta.start_urls)
    return went_down or all(origin in down for origin in homes)
