"""What a page's result does to the crawl. No answer never replaces a good fact."""

from collections.abc import Sequence

from linksieve.engine.extension import Extension
from linksieve.fetch.task import FetchResult
from linksieve.frontier.health import got_no_answer, is_unanswered
from linksieve.frontier.record import UrlRecord
from linksieve.frontier.state import CrawlState
from linksieve.parse.facts import PageFacts
from linksieve.rules.verdicts import Step, Verdict
from linksieve.store import refresh
from linksieve.store.records import Meta, StoredCopy, StoredLinks
from linksieve.store.writer import Writer


class Recorder:
    def __init__(
        self, state: CrawlState, writer: Writer, meta: Meta, listeners: Sequence[Extension]
    ) -> None:
        self.state = state
        self.answers = 0
        self._writer = writer
        self._meta = meta
        self._listeners = listeners
        self._has_copies = refresh.has_outdated(writer)

    def copy_of(self, record: UrlRecord) -> StoredCopy | None:
        return self._writer.copy_of(record.id) if self._has_copies else None

    def failed_before(self, record: UrlRecord) -> bool:
        copy = self.copy_of(record)
        return bool(copy and (copy.stale or not _is_good(copy)))

    def record(
        self,
        record: UrlRecord,
        result: FetchResult,
        *,
        is_doubtful: bool = False,
        is_unreached: bool = False,
        is_walled: bool = False,
    ) -> None:
        """The flags: it may have failed in an outage; its host has never answered; it asks for a
        login.
        """
        facts, copy = result.facts, self.copy_of(record)
        failed = not result.unchanged and got_no_answer(facts)
        self.answers += not failed
        # One more run settles a doubt. Without its start URL a crawl is never finished.
        asks_again = failed and (
            record.depth == 0 or is_unreached or (is_doubtful and not self.failed_before(record))
        )
        if copy and result.unchanged:
            self._writer.confirm_copy(
                record.id, facts, "unchanged" if self._meta.updating else None
            )
            self._follow_copy(record, copy)
        elif copy and ((failed and _is_good(copy)) or (is_walled and copy.state == "fetched")):
            self._writer.keep_stale_copy(record.id, facts.detail or "a redirect to a login page")
            self._follow_copy(record, copy)
        else:
            self._store(record, facts, copy)
            for extension in self._listeners:
                extension.recorded(record, result)
        if asks_again:
            self._writer.ask_again(record.id)
            self._meta.unanswered += 1

    def _follow_copy(self, record: UrlRecord, copy: StoredCopy) -> None:
        self.state.complete(record, Verdict(Step.TURN, copy.state, copy.reason, copy.detail), None)

    def _store(self, record: UrlRecord, facts: PageFacts, copy: StoredCopy | None) -> None:
        links, targets = facts.links, self.state.targets(facts.links)
        change = _change(copy, facts) if self._meta.updating else None
        self._writer.add_visit(record.id, record.url, facts, targets, copy, change)
        self.state.complete(
            record,
            Verdict(Step.TURN, facts.state, facts.reason, facts.detail),
            StoredLinks(targets, links.kinds, links.rels, links.annotations),
        )


def _is_good(copy: StoredCopy) -> bool:
    return copy.state != "skipped" and not is_unanswered(copy.state, copy.reason, copy.status)


def _change(old: StoredCopy | None, new: PageFacts) -> str:
    if old is None:
        return "new"
    if (old.state, old.status, old.content_hash) == (new.state, new.status, new.content_hash):
        return "unchanged"
    return "gone" if new.state == "failed" and old.state != "failed" else "changed"
