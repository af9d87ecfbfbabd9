"""Bringing a stored crawl up to date with a run's settings, and ending its refresh.

Stored pages are fetched again in a draft, where the crawl runs as a fresh one would.
"""

from collections.abc import Sequence

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.recorder import Recorder
from linksieve.core.frontier.judge import Judge
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.parse.facts import Extras
from linksieve.core.rules.verdicts import START
from linksieve.core.settings.declaring import OnChange
from linksieve.core.store import drafts, refresh, runs
from linksieve.core.store.records import Notes, Seed
from linksieve.core.store.writer import Writer
from linksieve.core.text import to_json


def take_up(plan: Plan, extensions: Sequence[Extension], recorder: Recorder) -> None:
    """Leaves the recorder with a judge that is ready for the run."""
    meta, files = plan.meta, recorder.files
    files.begin(_kind_of(plan), continues_update=meta.updating and not plan.begins_update)
    failures = [] if meta.refreshing else _outdate(plan, extensions, files.writer)
    if meta.refreshing:
        files.turn_to_draft()
        _outdate(plan, extensions, files.writer)
    if plan.start_list and (plan.is_new or plan.begins_update or plan.replaces_starts):
        _add_starts(plan, recorder)
    if meta.refreshing:
        begin_refresh(recorder, rules_changed=plan.rules_changed)
        if meta.updating and (run := runs.last(files.writer)) and run.kind == "due":
            recorder.new_judge().resume()  # most of the graph stands, so it is not built anew
            recorder.request_again(refresh.outdated_tasks(files.writer))
        else:
            recorder.new_judge().replay(with_copies=False)
    elif plan.is_new or plan.rules_changed:
        (recorder.judge if plan.is_new else recorder.new_judge()).replay(with_copies=False)
    else:
        judge = recorder.new_judge()
        judge.resume()
        for task in failures:
            judge.requeue(judge.table.get(task))


def begin_refresh(recorder: Recorder, *, rules_changed: bool) -> None:
    """Note which of the stored pages the run's rules keep, so that a loss can be measured."""
    if rules_changed:
        _judge_with_copies(recorder)
    drafts.note_pages(recorder.writer, rules_changed=rules_changed)


def end_refresh(recorder: Recorder, *, keeps_unreached: bool) -> None:
    """Give the draft the graph that readers are to see. Copies stand in for what is outdated."""
    recorder.commit()
    recorder.judge.table.evict(())  # or two caches would be full at once
    judge = _judge_with_copies(recorder)
    for page in drafts.unreached_pages(recorder.writer) if keeps_unreached else ():
        judge.keep(page)
    judge.take_admitted()  # the extensions have heard of them
    judge.settle()
    judge.table.save()
    recorder.meta.refreshing = keeps_unreached or refresh.shown_outdated(recorder.writer) > 0


def _judge_with_copies(recorder: Recorder) -> Judge:
    judge = recorder.new_judge()
    judge.replay(with_copies=True)
    judge.settle()
    judge.table.save()
    return judge


def _kind_of(plan: Plan) -> str:
    if plan.begins_update:
        return "due" if plan.settings.due else "update"
    return "crawl" if plan.is_new else "rules" if plan.rules_changed else "resume"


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


def _outdate(plan: Plan, extensions: Sequence[Extension], writer: Writer) -> list[int]:
    """Mark the facts that this run has to learn again. Returns the failures that need no draft."""
    refresh.begin_run(writer, keeps_depth="max_depth" not in plan.changed)
    if not plan.is_new:
        _outdate_visits(plan, writer)
    for extension in extensions:
        extension.outdate(plan, writer)
    failures = [] if plan.meta.refreshing else refresh.bare_failures(writer)
    plan.meta.refreshing = plan.meta.refreshing or refresh.shown_outdated(writer) > len(failures)
    return failures


def _outdate_visits(plan: Plan, writer: Writer) -> None:
    meta, stored = plan.meta, plan.stored
    refresh.outdate_unanswered(writer)
    if plan.begins_update:
        refresh.begin_update(writer, outdates_all=not plan.settings.due or plan.restarts_update)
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
