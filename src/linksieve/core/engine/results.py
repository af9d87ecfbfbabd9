"""What a page's result does to the crawl. A temporary failure never overwrites a stored page."""

from collections.abc import Callable, Sequence

from linksieve.core.engine.denials import Denial, Denials
from linksieve.core.engine.recorder import Recorder
from linksieve.core.fetch.task import FetchResult
from linksieve.core.frontier.health import got_no_answer, is_broken, is_denial, is_unanswered
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.rules.challenges import CHALLENGE
from linksieve.core.store import refresh
from linksieve.core.store.records import StoredCopy

CALLBACK_RAISED = "its callback raised an exception"


class Results:
    def __init__(
        self, recorder: Recorder, listeners: Sequence[Callable[[UrlRecord, FetchResult], None]]
    ) -> None:
        self.answers = 0
        self._recorder = recorder
        self._writer = recorder.writer
        self._meta = recorder.meta
        self._listeners = listeners
        self._denials = Denials(self._writer)
        self._has_copies = self._meta.refreshing or refresh.has_outdated(self._writer)

    def copy_of(self, record: UrlRecord) -> StoredCopy | None:
        return self._writer.copy_of(record.id) if self._has_copies else None

    def failed_before(self, record: UrlRecord) -> bool:
        copy = self.copy_of(record)
        return bool(copy and (copy.stale or not is_good(copy)))

    def record(
        self,
        record: UrlRecord,
        result: FetchResult,
        *,
        is_doubtful: bool = False,
        is_unreached: bool = False,
        is_walled: bool = False,
    ) -> None:
        """`is_doubtful`: it may have failed in an outage. `is_unreached`: its host has never
        answered. `is_walled`: it asks for a login.
        """
        facts, copy = result.facts, self.copy_of(record)
        is_denied, is_start = is_denial(facts.reason, facts.status), record.depth == 0
        failed = not result.unchanged and (got_no_answer(facts) or (is_denied and is_start))
        self.answers += not (failed or is_denied)
        is_doubtful |= facts.reason == CHALLENGE
        # The next run asks once more in a case of doubt, and every run asks for a start URL.
        asks_again = failed and (
            is_start or is_unreached or (is_doubtful and not self.failed_before(record))
        )
        why_stale = copy and _why_stale(copy, result, is_walled=is_walled)
        if copy and result.unchanged:
            self._writer.confirm_copy(
                record.id, facts, "unchanged" if self._meta.updating else None
            )
            self._recorder.follow_copy(record, copy)
        elif copy and why_stale:
            status = facts.status or 0 if is_broken(facts) and not is_unreached else None
            self._writer.keep_stale_copy(record.id, why_stale, status)
            if result.callback_failed:
                self._writer.replace_problems(record.id, record.url, facts.problems)
            self._recorder.follow_copy(record, copy)
        else:
            self._store(record, result, copy)
        if asks_again:
            self._writer.ask_again(record.id)
            self._meta.unanswered += 1
        if is_denied and not (copy and is_denial(copy.reason, copy.status)):
            denial = Denial(record.id, result, bool(why_stale), failed or is_walled, asks_again)
            self._denials.add(record.url, denial)

    def settle_denials(self) -> bool:
        """With no page left to request. False if there were none."""
        settled = list(self._denials.settle(in_update=self._meta.updating))
        for origin, denials, is_shut_out in settled:
            self._meta.shut_out_by += [origin] * is_shut_out
            for denial in denials:
                if is_shut_out:
                    self._writer.ask_again(denial.task)
                    self._meta.unanswered += not denial.is_asked_again
                elif denial.may_be_gone:
                    judge = self._recorder.judge
                    judge.requeue(record := judge.table.get(denial.task))
                    self._store(record, denial.result, self.copy_of(record))
                    self.answers += 1
        return bool(settled)

    def _store(self, record: UrlRecord, result: FetchResult, copy: StoredCopy | None) -> None:
        self._recorder.add_visit(record, result.facts, copy)
        for listener in self._listeners:
            listener(record, result)


def is_good(copy: StoredCopy) -> bool:
    return copy.state != "skipped" and not is_unanswered(copy.state, copy.reason, copy.status)


def _why_stale(copy: StoredCopy, result: FetchResult, *, is_walled: bool) -> str | None:
    """Why the stored copy is kept in place of this result, if it is."""
    facts, was_page = result.facts, copy.state == "fetched"
    if is_denial(facts.reason, facts.status):
        return facts.detail if is_good(copy) and copy.state != "failed" else None
    if got_no_answer(facts):
        return (facts.detail or "no answer") if is_good(copy) else None
    if is_walled and was_page:
        return "a redirect to a login page"
    return CALLBACK_RAISED if result.callback_failed and was_page else None
