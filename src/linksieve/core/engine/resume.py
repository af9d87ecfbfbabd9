"""Bringing a stored crawl up to date with a run's settings, and ending its refresh.

While pages are fetched again the crawl runs as a fresh one would, and readers go on seeing the old
copies. What is no longer linked leaves the graph only at the end.
"""

from collections.abc import Sequence

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.recorder import Recorder
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.parse.facts import Extras
from linksieve.core.rules.verdicts import START
from linksieve.core.settings.declaring import OnChange
from linksieve.core.store import refresh, tasks
from linksieve.core.store.records import Notes, Seed
from linksieve.core.store.writer import Writer
from linksieve.core.text import to_json


def take_up(plan: Plan, extensions: Sequence[Extension], recorder: Recorder) -> None:
    """Leaves the recorder with a judge that is ready for the run."""
    meta, writer = plan.meta, recorder.writer
    refresh.begin_run(writer, keeps_depth="max_depth" not in plan.changed)
    if not plan.is_new:
        _outdate(plan, writer)
    for extension in extensions:
        extension.outdate(plan, writer)
    failures = [] if meta.refreshing else refresh.bare_failures(writer)
    meta.refreshing = meta.refreshing or refresh.shown_outdated(writer) > len(failures)
    if plan.start_list and (plan.is_new or plan.begins_update or plan.replaces_starts):
        _add_starts(plan, recorder)
    judge = recorder.judge if plan.is_new else recorder.new_judge()
    if plan.is_new or plan.rules_changed:
        judge.replay(with_copies=meta.refreshing)
        if meta.refreshing:
            judge.settle()
            judge.table.save()
    elif not meta.refreshing:
        judge.resume()
        for task in failures:
            judge.requeue(judge.table.get(task))
    if meta.refreshing:
        judge = recorder.new_judge(in_memory=True)
        refresh.forget_totals(writer)
        judge.table.shown = tasks.shown_states(writer)
        judge.replay(with_copies=False)


def end_refresh(recorder: Recorder) -> None:
    """Judge the file anew, so that the pages which are no longer linked leave the graph."""
    recorder.commit()
    judge = recorder.new_judge()
    judge.replay(with_copies=True)
    judge.take_admitted()  # the extensions have heard of them
    judge.settle()
    judge.table.save()
    recorder.meta.refreshing = refresh.shown_outdated(recorder.writer) > 0


def _add_starts(plan: Plan, recorder: Recorder) -> None:
    judge, writer = recorder.new_judge(), recorder.writer
    refresh.forget_start_urls(writer)
    for starts in plan.start_list.batches():
        variants = [start.annotation.variant if start.annotation else "" for start in starts]
        found = judge.table.find_all([start.url for start in starts], variants)
        for start, task in zip(starts, found, strict=True):
            writer.add_seed(Seed(task, None, start.annotation))
            record = start.metadata and judge.target(judge.table.get(task), START)
            if isinstance(record, UrlRecord):
                writer.set_notes(record.id, Notes(None, to_json(start.metadata)), announced=False)
        judge.trim()


def _outdate(plan: Plan, writer: Writer) -> None:
    """Mark the facts that this run has to learn again."""
    meta, stored = plan.meta, plan.stored
    refresh.outdate_unanswered(writer)
    if plan.begins_update:
        refresh.outdate_all(writer)
        refresh.forget_notes(writer, of_start_urls=bool(plan.start_list))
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
