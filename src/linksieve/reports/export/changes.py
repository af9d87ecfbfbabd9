"""What an index has to load and remove: the change feeds, `markdown --changed` and `gone`."""

import heapq
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from linksieve.core.errors import InputError, warn
from linksieve.core.rules.signatures import without_signatures
from linksieve.core.store import content, items, past, runs
from linksieve.core.store.reader import Reader
from linksieve.core.text import json_text
from linksieve.extensions.comparison.comparison import Comparison
from linksieve.reports.export import markdown
from linksieve.reports.graph import history
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.graph.tables import Columns, Row, Table
from linksieve.reports.markdown.corpus import Converted, Corpus, check_html_was_kept
from linksieve.reports.markdown.options import ContentOptions

_FEED_COLUMNS: Columns = {"run": int, "url": str, "change": str}
_GONE_COLUMNS: Columns = {"url": str, "why": str}


class Span(NamedTuple):
    before: Reader | None  # None for the time before any run
    now: Reader
    run: int


def page_feed(graph: Graph, since: int, options: ContentOptions) -> Table:
    if options.changed:
        raise InputError("--changed is for markdown; for changes, use --since")
    check_html_was_kept(graph.stored.reader)

    def rows() -> Iterator[Row]:
        with feed_span(graph.stored.reader, since) as span:
            if span is None:
                return
            changes = PageChanges(graph.stored, span.before, span.now, options)
            for change, page in changes.to_load():
                head = {"run": span.run, "url": page.page.url, "change": change}
                yield from (head | row for row in changes.now.rows_of(page))
            for url, why in changes.to_remove():
                yield {"run": span.run, "url": url, "change": "gone", "why": why}
            changes.now.report(has_seen_all=not span.before)

    return Table(rows, lambda: _FEED_COLUMNS | markdown.columns(options) | _GONE_COLUMNS, rows)


def item_feed(graph: Graph, since: int) -> Table:
    """A row has all the items of a page, since an item may have no key by which to replace it."""

    def rows() -> Iterator[Row]:
        with feed_span(graph.stored.reader, since) as span:
            if span is None:
                return
            for url, change, found in _item_changes(span.before, span.now):
                head = {"run": span.run, "url": url or None, "change": change}
                yield head | {"items": list(map(items.load, found))}

    def flat_rows() -> Iterator[Row]:
        return ({**row, "items": json_text(row["items"])} for row in rows())

    return Table(rows, lambda: _FEED_COLUMNS | {"items": str}, flat_rows)


def changed_table(graph: Graph, options: ContentOptions) -> Table:
    """The Markdown of the pages that are new or changed since before the last update."""
    check_html_was_kept(graph.stored.reader)
    left_out: set[str] = set()

    def rows() -> Iterator[Row]:
        with _last_update(graph.stored, options) as changes:
            for _, page in changes.to_load():
                yield from changes.now.rows_of(page)
            left_out.update(changes.now.left_out)
            changes.now.report(has_seen_all=False)

    is_gone = partial(markdown.is_gone, graph.stored, left_out)
    return Table(rows, partial(markdown.columns, options), rows, is_gone)


def gone_table(graph: Graph, options: ContentOptions) -> Table:
    """What an index built before the last update should now remove."""
    if options.indexable:
        check_html_was_kept(graph.stored.reader)

    def rows() -> Iterator[Row]:
        with _last_update(graph.stored, options) as changes:
            for _ in changes.to_load() if options.indexable else ():
                pass  # it finds the pages that are no longer indexable
            yield from ({"url": url, "why": why} for url, why in changes.to_remove())

    return Table(rows, lambda: _GONE_COLUMNS, rows)


class PageChanges:
    """Both versions of a page are converted, so that a change in the boilerplate does not count."""

    def __init__(
        self, crawl: StoredCrawl, before: Reader | None, now: Reader, options: ContentOptions
    ) -> None:
        self.now = Corpus(now, options)
        self._before = Corpus(before, options) if before else None
        self._options = options
        self._earlier: dict[int, str] = {}  # the fingerprint of each page that was converted
        ignored = crawl.settings.ignore_changes
        self._comparison = cache(lambda old: Comparison(old, now, ignored, pairs_origins=False))

    def to_load(self) -> Iterator[tuple[str, Converted]]:
        before, now = self._before, self.now
        if before is None:
            yield from (("new", page) for page in now.converted())
            return
        # Whether a page is a copy depends on all the others, so then all are converted.
        same = set() if self._options.indexable else self._untouched(before)
        self._earlier = {each.page.id: each.fingerprint for each in before.converted(same)}
        for each in now.converted(same):
            earlier = self._earlier.get(each.page.id)
            if earlier is None:
                yield "new", each
            elif earlier != each.fingerprint and not self._is_only_noise(before, each):
                yield "changed", each

    def to_remove(self) -> Iterator[tuple[str, str]]:
        """Each URL, and why. With `indexable`, `to_load` has to come first."""
        for page in self._before.pages() if self._before else ():
            if self._options.indexable and page.id not in self._earlier:
                continue
            why = self.now.left_out.get(page.url) or content.why_gone(self.now.reader, page.url)
            if why:
                yield page.url, why

    def _untouched(self, before: Corpus) -> set[int]:
        now = self.now
        earlier = {page.id: page.version for page in before.pages()}
        return {
            page.id
            for page in now.pages()
            if earlier.get(page.id) == page.version
            and now.template_for(page) == before.template_for(page)
        }

    def _is_only_noise(self, before: Corpus, new: Converted) -> bool:
        old = before.convert(content.page(before.reader, new.page.id))
        is_same = self._comparison(before.reader).is_same_but_for_noise
        return old.labels == new.labels and is_same(new.page.url, old.markdown, new.markdown)


def _item_changes(before: Reader | None, now: Reader) -> Iterator[tuple[str, str, list[str]]]:
    sides = _sided(before, 0), _sided(now, 1)
    for url, rows in groupby(heapq.merge(*sides, key=itemgetter(0)), itemgetter(0)):
        both: tuple[list[str], list[str]] = [], []
        for _, side, item in rows:
            both[side].append(item)
        old, new = (sorted(map(without_signatures, each)) for each in both)
        if old != new:
            yield url, "gone" if not new else "changed" if old else "new", both[1]


def _sided(reader: Reader | None, side: int) -> Iterator[tuple[str, int, str]]:
    return ((url, side, item) for url, item in (items.by_url(reader) if reader else ()))


@contextmanager
def feed_span(reader: Reader, since: int) -> Iterator[Span | None]:
    """A run that is still writing has no rows yet, or its later pages would never be loaded."""
    with reader.snapshot(), ExitStack() as copies:
        published = [run for run in runs.kept(reader) if run.is_published]
        is_open = bool(published) and published[-1].pages is None and not reader.meta().stop_reason
        if is_open:
            warn(f"run {published.pop().number} has not ended, so its changes are left out")
        elif unpublished := history.why_unpublished(reader):
            warn(unpublished)
        last = published[-1].number if published else 0
        if since and not past.unchanged_since(reader) <= since <= last:
            raise InputError(
                f"the changes since run {since} are not known, as {history.kept_runs(reader)}: "
                "empty the index and load everything, with --since 0"
            )
        if since == last:
            yield None
            return

        def after(run: int) -> Reader:
            return copies.enter_context(closing(history.after_run(reader, run)))

        before = after(max(since, published[0].number)) if since else None
        yield Span(before, after(last) if is_open else reader, last)


@contextmanager
def _last_update(crawl: StoredCrawl, options: ContentOptions) -> Iterator[PageChanges]:
    reader = crawl.reader
    with reader.snapshot(), ExitStack() as copies:
        base = update.base if (update := runs.last_update(reader, published=True)) else None
        before = copies.enter_context(closing(history.after_run(reader, base))) if base else None
        yield PageChanges(crawl, before, reader, options)
