"""An update of a Scrapy crawl. The spider runs from its start in a draft, as ours do."""

import logging
import time
from collections.abc import Callable
from contextlib import closing

from linksieve.core.engine import results, resume
from linksieve.core.engine.publishing import Draft
from linksieve.core.engine.recorder import Recorder
from linksieve.core.frontier.health import got_no_answer, is_broken
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.rules.verdicts import Verdict
from linksieve.core.store import database, refresh, schedule, totals
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import StoredCopy
from linksieve.core.store.scrapy import ScrapyRequests, forget_last_crawl, outdate_ways
from linksieve.core.store.writer import Writer
from linksieve.scrapy.exchange import ScrapyExchange
from linksieve.scrapy.jobs import EXTENSION

logger = logging.getLogger(__name__)

_NOT_REQUESTED = "a run that did not get as far as this page"


def begin(recorder: Recorder, max_age: float | None, *, rules_changed: bool) -> None:
    """With `max_age`, only the pages that are due are outdated."""
    recorder.files.turn_to_draft()
    writer = recorder.writer
    refresh.index_verdicts(writer)
    schedule.add_pages(writer)
    refresh.begin_update(writer, outdates_all=max_age is None)
    resume.begin_refresh(recorder, rules_changed=rules_changed)
    if max_age is not None:
        schedule.outdate_due(writer, time.time(), max_age * schedule.DAY)
        outdate_ways(writer)
    writer.clear_verdicts()
    writer.forget_extension_state(EXTENSION)
    forget_last_crawl(writer)


def keeps_copy(
    recorder: Recorder, record: UrlRecord, exchange: ScrapyExchange, copy: StoredCopy
) -> bool:
    """Keep the stored copy if the request failed for now and gave nothing in its place.

    The variant of a POST or a repeat may have stood for another request in the last crawl.
    """
    facts = exchange.outcome
    if (
        facts is None
        or exchange.items
        or exchange.children
        or record.variant[:4] not in ("", "GET-")
    ):
        return False
    has_raised = any(problem.source == "callback" for problem in exchange.problems)
    if got_no_answer(facts) and results.is_good(copy):
        status = facts.status or 0 if is_broken(facts) else None
        recorder.writer.keep_stale_copy(record.id, facts.detail or "no answer", status)
    elif has_raised and copy.state == facts.state == "fetched":
        recorder.writer.keep_stale_copy(record.id, results.CALLBACK_RAISED, None)
        recorder.writer.replace_problems(record.id, record.url, facts.problems)
    else:
        return False
    recorder.follow_copy(record, copy)
    return True


def keep_unrequested(recorder: Recorder, over_budget: Callable[[str], Verdict | None]) -> None:
    """Only a callback leads Scrapy on, so the pages behind a stale one keep their copies too."""
    writer, has_more = recorder.writer, True
    while has_more:
        recorder.commit()
        has_more = False
        for url, variant in ScrapyRequests(writer).still_queued():
            record = recorder.judge.table.find(url, variant)
            copy = writer.copy_of(record.id)
            if copy and results.is_good(copy) and not over_budget(url):
                writer.keep_stale_copy(record.id, _NOT_REQUESTED, None)
                recorder.follow_copy(record, copy)
                has_more = True


def why_unanswered(writer: Writer) -> str | None:
    """Stale copies must not make a run that reached next to nothing look like a good one."""
    failed = totals.stale_pages(writer, but=_NOT_REQUESTED)
    pages = totals.states(writer)["fetched"] - totals.stale_pages(writer) + failed
    if failed and not refresh.update_has_answer(writer):
        return "no page answered"
    return f"{failed:,} of {pages:,} pages failed" if 2 * failed > pages else None


def keep_previous(draft: Draft) -> None:
    """The last of the reviews."""
    store = draft.published.path
    previous = store.with_suffix(f".previous{store.suffix}")
    database.remove(previous)
    database.create_like(store, previous)
    with closing(Reader.open(store, "after writing")) as reader:
        database.copy(reader.db, previous)
    logger.info("The last crawl is kept as %s", previous)
