"""Where a run writes, and when readers get to see it.

A run that only adds to the crawl, or judges it again, writes to the crawl file. One that fetches
stored pages again writes to a draft, and so does a fresh crawl until it has a page.
"""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from linksieve.core.errors import CrawlFileError
from linksieve.core.rules.redactor import Redactor
from linksieve.core.settings.model import Settings
from linksieve.core.store import database, drafts, past, runs, search_index, totals
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import Meta
from linksieve.core.store.writer import Writer


class Draft(NamedTuple):
    """A draft that is about to be published. Its queries can name the tables of `published`."""

    writer: Writer
    published: Reader
    meta: Meta
    run: runs.Run


Review = Callable[[Draft], str | None]  # a sentence holds the draft back


def file_to_resume(store: Path, given: Settings) -> Path | None:
    """The crawl file or its draft, unless the run is to begin a new crawl."""
    if given.fresh or not database.holds_crawl(store):
        return None
    accepts_draft = not given.update and (
        given.accept_loss or (given.extracts and drafts.awaits_fields(store))
    )
    return drafts.path_of(store) if drafts.can_resume(store, if_held_back=accepts_draft) else store


class RunFiles:
    writer: Writer
    published: Writer | None = None  # the crawl file, while `writer` is its draft

    def __init__(self, store: Path, resumed: Path | None, redactor: Redactor | None) -> None:
        """`resumed` is what `file_to_resume` gave."""
        self.store = store
        self.awaits_page = False  # before it replaces an old crawl
        self._resumes_draft = resumed not in (None, store)
        self._redactor = redactor
        self._earlier_runs = 0
        if not self._resumes_draft:
            database.remove(drafts.path_of(store))
        self.writer = Writer(store if resumed else self._make_room(), redactor)

    @property
    def session_path(self) -> Path:
        return database.beside(self.writer.path if self.awaits_page else self.store, "-session")

    def close(self) -> None:
        with ExitStack() as stack:
            for writer in filter(None, (self.published, self.writer)):
                stack.callback(writer.close)

    def _make_room(self) -> Path:
        """The new crawl's runs go on from the old one's, so that no loader mistakes them."""
        with suppress(CrawlFileError), closing(Reader.open(self.store)) as old:
            self._earlier_runs = last.number if (last := runs.last(old)) else 0
            self.awaits_page = totals.has_page(old, counts_files=True)
        if self.awaits_page:
            return drafts.create(self.store)
        self._discard()
        return self.store

    def begin(self, kind: str, *, continues_update: bool = False) -> None:
        writer = self.writer
        last, base = runs.last(writer), runs.last(writer, published=True)
        if base and base.pages is None:  # it was killed
            self._tally(base)
        since = base and base.number
        continued = last if self._resumes_draft else base if continues_update else None
        if continued:
            kind, since = kind if kind in runs.UPDATES else continued.kind, continued.base
        self.number = (last.number if last else self._earlier_runs) + 1
        runs.begin(writer, self.number, kind, since)
        if base:
            writer.checkpoint()
            writer.keep_past(self.number)
        runs.set_published(writer, self.number, not self.awaits_page)
        if self._resumes_draft:
            self.turn_to_draft()

    def turn_to_draft(self) -> None:
        """Whatever has been written since `begin` is undone."""
        if self.published:
            return
        published = self.published = self.writer
        published.stand_by()
        if not self._resumes_draft:
            published.copy_to(drafts.create(self.store))
        self.writer = Writer(drafts.path_of(self.store), self._redactor)
        runs.copy(published, self.writer)

    def replace_old_crawl(self) -> None:
        """With the fresh one, which is committed. Its draft's session file is the caller's."""
        runs.set_published(self.writer, self.number, True)
        self.writer.checkpoint()
        self._discard()
        self.writer.move_to(self.store)
        self.awaits_page = False

    def _discard(self) -> None:
        database.discard(self.store)
        search_index.remove_beside(self.store)

    def end(
        self, meta: Meta, requests: int, keep_runs: int, reviews: Iterable[Review] | None
    ) -> None:
        """Everything has been committed. With None for `reviews`, a draft is not published."""
        writer, published, outcome = self.writer, self.published, meta.stop_reason
        run = runs.last(writer)
        assert run and outcome
        runs.end(writer, run.number, outcome, meta.stop_detail, requests)
        if published is None:
            self._tally(run)
            past.keep_last(writer, keep_runs)
        elif reviews is not None:
            with drafts.beside_published(writer, self.store):
                draft = Draft(writer, published, meta, run)
                if objection := next(filter(None, (review(draft) for review in reviews)), None):
                    runs.end(writer, run.number, runs.HELD_BACK, objection, requests)
                else:
                    self._seal(meta, keep_runs)
            if not objection:
                self._publish(published)
                return
        writer.commit(meta)
        if published:
            runs.copy(writer, published)
            published.checkpoint()

    def _tally(self, run: runs.Run) -> None:
        runs.count_pages(self.writer, run.number)
        if run.base:
            past.end_log(self.writer, run.number)
            past.note_new_and_gone(self.writer, run.number)

    def _seal(self, meta: Meta, keep_runs: int) -> None:
        writer = self.writer
        runs.set_published(writer, self.number, True)
        runs.count_pages(writer, self.number)
        past.keep_last(writer, keep_runs)
        drafts.take_over_appended(writer)
        if not meta.updating:
            drafts.forget_pages(writer)

    def _publish(self, published: Writer) -> None:
        draft = self.writer
        published.replace_with(draft)
        self.writer, self.published = published, None
        draft.close()
        database.remove(draft.path)
