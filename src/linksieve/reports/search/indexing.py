"""Keeping a crawl's search index up to date, from its change feed."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from linksieve.core.errors import InputError, warn
from linksieve.core.store import past, runs, search_index
from linksieve.core.store.reader import Reader
from linksieve.core.store.runs import Run
from linksieve.core.store.search_index import Passage, SearchIndex, Unwritable
from linksieve.core.version import __version__
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.search.words import words

if TYPE_CHECKING:
    from linksieve.core.store.content import StoredPage
    from linksieve.reports.markdown.corpus import Corpus

_PASSAGE_SIZE = 2000  # characters


@contextmanager
def current_index(crawl: StoredCrawl, on_building: Callable[[], None]) -> Iterator[SearchIndex]:
    with ExitStack() as opened:
        try:
            index = opened.enter_context(closing(SearchIndex.beside(crawl.reader.path, words)))
            _update(index, crawl, on_building)
        except Unwritable as error:
            warn(
                f"no index can be kept beside {crawl.reader.path} ({error}), so each search is slow"
            )
            index = opened.enter_context(closing(SearchIndex.temporary(words)))
            _update(index, crawl, on_building)
        except InputError:  # the crawl has no text
            opened.close()
            search_index.remove_beside(crawl.reader.path)
            raise
        yield index


def _update(index: SearchIndex, crawl: StoredCrawl, on_building: Callable[[], None]) -> None:
    if (last := runs.last(crawl.reader, published=True)) and index.state() == _state_after(last):
        return
    # These are slow to import, and a search needs them only now.
    from linksieve.reports.export.changes import PageChanges, feed_span
    from linksieve.reports.markdown.corpus import check_html_was_kept
    from linksieve.reports.markdown.options import ContentOptions

    check_html_was_kept(crawl.reader)
    with index.writing(), crawl.reader.snapshot():
        if not (since := _indexed_run(index, crawl.reader)):
            on_building()
            index.empty()
            index.mark(None)
        with feed_span(crawl.reader, since) as span:
            if span is None:
                return
            changes = PageChanges(crawl, span.before, span.now, ContentOptions())
            changed = (converted.page for _, converted in changes.to_load())
            for page in changed if since else changes.now.pages():
                index.replace(page.url, _passages(changes.now, page))
            for url, _ in changes.to_remove():
                index.replace(url, ())
            index.mark(
                _state_after(next(r for r in runs.kept(crawl.reader) if r.number == span.run))
            )


def _state_after(run: Run) -> list[object]:
    """Enough to tell it from a run of another crawl. Another release may index otherwise."""
    return [__version__, run.number, run.started_at, run.ended_at, run.pages]


def _indexed_run(index: SearchIndex, reader: Reader) -> int:
    """0 unless the feed can tell what has changed since."""
    state, oldest = index.state(), past.unchanged_since(reader)
    known = (run for run in runs.kept(reader) if run.is_published and run.number >= oldest)
    return next((run.number for run in known if _state_after(run) == state), 0)


def _passages(corpus: "Corpus", page: "StoredPage") -> Iterator[Passage]:
    from linksieve.reports.markdown import chunks, conversion

    if not page.has_html:
        return
    sections = conversion.sections(corpus.pruned(page), link_targets=False)
    for part in chunks.passages(sections, _PASSAGE_SIZE):
        own = min(len(part.section.lead), len(part.headings)) * part.is_first
        place = part.headings, part.link(page.url), part.section.page
        yield Passage(page.url, page.title, *place, own, part.text)
