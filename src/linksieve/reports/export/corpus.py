"""A crawl's pages as Markdown: the rows of `export markdown`, and of `export gone`."""

import heapq
import re
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from functools import cache, cached_property
from typing import NamedTuple

import xxhash

from linksieve.core import urls
from linksieve.core.errors import InputError, LinksieveWarning
from linksieve.core.parse import directives
from linksieve.core.store import content
from linksieve.core.store.content import StoredPage
from linksieve.core.store.reader import Reader
from linksieve.core.text import counted
from linksieve.extensions.extract.selectors import Selector, SelectorError
from linksieve.reports.export import chunks
from linksieve.reports.export.chunks import Chunk
from linksieve.reports.export.content.prune import ContentRules, main_content
from linksieve.reports.export.content.template import Template
from linksieve.reports.export.html_to_markdown import render
from linksieve.reports.export.options import ContentOptions
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.graph.tables import Columns, Row, Table

_SURVEYED = 100  # pages sampled from a site, and from each top folder, to find the template
_LINK_TARGET = re.compile(r"(?<=\])\(<?(?:https?|ftp|mailto|tel):[^\s\]]*\)")
_FACTS = ("url", "title", "description", "language", "fetched_at", "hash", "text_hash")
_CHUNK_COLUMNS: Columns = {"chunk": int, "headings": str, "link": str}
_GONE_COLUMNS: Columns = {"url": str, "why": str}


class Converted(NamedTuple):
    page: StoredPage
    chunks: list[Chunk]  # one, unless the page is split

    @property
    def fingerprint(self) -> str:
        """A hash of everything that a search index would store."""
        return _hash(ascii((self.page.title, self.page.description, self.chunks)))


class Corpus:
    """The pages of a crawl as they are, or as they were before its last update."""

    def __init__(self, reader: Reader, options: ContentOptions, *, previous: bool = False) -> None:
        self._reader, self._options, self._previous = reader, options, previous
        keep, drop = _parsed("--keep", options.keep), _parsed("--drop", options.drop)
        self._rules = ContentRules(options.everything, keep, drop)
        self._template_of_group = cache(self._survey)
        self.left_out: dict[str, str] = {}  # why a URL is not indexable
        self.matched: set[str] = set()  # the selectors that have found something

    def pages(self) -> Iterator[StoredPage]:
        return content.pages(self._reader, previous=self._previous)

    def converted(self, skipped: Container[int] = ()) -> Iterator[Converted]:
        texts: set[str] = set()
        for page in self.pages():
            if page.id in skipped or (html := self._html(page)) is None:
                continue
            if self._options.indexable and (why := self._why_not_indexed(page)):
                self.left_out[page.url] = why
                continue
            parts = self._convert(page, html)
            if self._options.indexable:
                if (text := text_hash(" ".join(part.markdown for part in parts))) in texts:
                    self.left_out[page.url] = "copy"
                    continue
                texts.add(text)
            yield Converted(page, parts)

    def template_for(self, page: StoredPage) -> Template:
        if self._options.everything:
            return Template()
        site, folder = _groups_of(page.url)
        template = self._template_of_group(site)
        is_part = len(self._groups[folder]) < len(self._groups[site])
        return template | self._template_of_group(folder) if is_part else template

    def _convert(self, page: StoredPage, html: str) -> list[Chunk]:
        found = main_content(html, page.url, self._rules, self.template_for(page))
        self.matched.update(selector.source for selector in found.matched)
        if self._options.chunks:
            return chunks.split(found.body, page.url, found.base_url)
        return [Chunk([], page.url, render(found.body, page.url, found.base_url))]

    def _why_not_indexed(self, page: StoredPage) -> str | None:
        if _is_noindex(page):
            return "noindex"
        # A staging site names canonical URLs that were not crawled, and must not lose its text.
        if page.canonical_url != page.url and page.canonical_url in self._originals:
            return "canonical"
        return None

    @cached_property
    def _originals(self) -> set[str]:
        own = (page for page in self.pages() if page.canonical_url in (None, page.url))
        return {page.url for page in own if not _is_noindex(page)}

    @cached_property
    def _groups(self) -> dict[str, list[StoredPage]]:
        groups = defaultdict(list)
        for page in self.pages():
            for group in _groups_of(page.url):
                groups[group].append(page._replace(title=None, description=None))
        return groups

    def _survey(self, group: str) -> Template:
        # Chosen by hash, the sample stays nearly the same when pages come and go.
        sample = heapq.nsmallest(_SURVEYED, self._groups[group], key=lambda page: _hash(page.url))
        if len(sample) < Template.FEWEST_PAGES:
            return Template()
        return Template.of(filter(None, map(self._html, sample)))

    def _html(self, page: StoredPage) -> str | None:
        return content.html_of(self._reader, page, previous=self._previous)


def markdown_of(html: str, url: str) -> str:
    """One page's main content, with nothing known of its site."""
    found = main_content(html, url, ContentRules(), Template())
    return render(found.body, url, found.base_url)


def markdown_table(graph: Graph, options: ContentOptions) -> Table:
    _check_html_was_kept(graph.stored)
    corpus = Corpus(reader := graph.stored.reader, options)

    def rows() -> Iterator[Row]:
        found = _changed(reader, corpus, options) if options.changed else corpus.converted()
        for page, parts in found:
            for number, part in enumerate(parts):
                place = {"chunk": number, "headings": part.headings, "link": part.link}
                facts = _facts(page, part.markdown)
                yield facts | (place if options.chunks else {}) | {"markdown": part.markdown}
        _report(corpus, options)

    columns: Columns = dict.fromkeys(_FACTS, str)
    columns |= (_CHUNK_COLUMNS if options.chunks else {}) | {"markdown": str}
    return Table(rows, lambda: columns, rows)


def gone_table(graph: Graph, options: ContentOptions) -> Table:
    """What an index built before the last update should now remove."""
    reader = graph.stored.reader
    if options.indexable:
        _check_html_was_kept(graph.stored)

    def rows() -> Iterator[Row]:
        gone = {page.url: _why_gone(page) for page in content.gone(reader)}
        if options.indexable:
            before, now = (Corpus(reader, options, previous=p) for p in (True, False))
            indexed = [each.page.url for each in before.converted()]
            kept = {each.page.url for each in now.converted()}
            why = gone | now.left_out
            gone = {url: why[url] for url in indexed if url not in kept and url in why}
        return ({"url": url, "why": why} for url, why in gone.items())

    return Table(rows, lambda: _GONE_COLUMNS, rows)


def text_hash(markdown: str) -> str:
    """Link targets are left out, since they differ between copies of a page at different URLs."""
    return _hash(" ".join(_LINK_TARGET.sub("", markdown).split()))


def _hash(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode())


def _changed(reader: Reader, now: Corpus, options: ContentOptions) -> Iterator[Converted]:
    """Both versions are converted, so that a change in the boilerplate does not count."""
    before = Corpus(reader, options, previous=True)
    # Whether a page is a copy depends on all the others, so then all are converted.
    untouched = set() if options.indexable else content.untouched(reader)
    same = {
        page.id
        for page in now.pages()
        if page.id in untouched and now.template_for(page) == before.template_for(page)
    }
    earlier = {each.page.id: each.fingerprint for each in before.converted(same)}
    return (each for each in now.converted(same) if each.fingerprint != earlier.get(each.page.id))


def _why_gone(page: content.GonePage) -> str:
    if page.status and page.status >= 300:
        return f"status {page.status}"
    return page.reason or page.state or "not linked"


def _parsed(flag: str, selectors: tuple[str, ...]) -> list[Selector]:
    try:
        return list(map(Selector.parse_for_elements, selectors))
    except SelectorError as error:
        raise InputError(f"{flag}: {error}") from None


def _facts(page: StoredPage, markdown: str) -> dict[str, str | None]:
    fetched_at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(page.fetched_at))
    values = page.url, page.title, page.description, page.language, fetched_at, page.content_hash
    return dict(zip(_FACTS, (*values, text_hash(markdown)), strict=True))


def _is_noindex(page: StoredPage) -> bool:
    return directives.says(page.robots, "noindex")


def _groups_of(url: str) -> tuple[str, str]:
    """A site, and its top folder: a shop's blog or manual often has a template of its own."""
    site, (top, *below) = urls.origin_of(url), urls.target_of(url).partition("?")[0][1:].split("/")
    return site, f"{site}/{top if below else ''}"


def _check_html_was_kept(crawl: StoredCrawl) -> None:
    pages, kept = crawl.counts()["fetched"], content.count_pages_with_html(crawl.reader)
    if pages and not kept:
        raise InputError(f"{crawl.reader.path} has no HTML; run its crawl again with --keep-html")
    if kept < pages:
        _warn(f"left out: {counted(pages - kept, 'page')} crawled without --keep-html")


def _report(corpus: Corpus, options: ContentOptions) -> None:
    if reasons := Counter(corpus.left_out.values()):
        counts = ", ".join(f"{count:,} {why}" for why, count in reasons.items())
        _warn(f"left out as not indexable: {counts}")
    for flag, selectors in (("--keep", options.keep), ("--drop", options.drop)):
        for selector in () if options.changed else selectors:
            if selector.strip() not in corpus.matched:
                _warn(f"{flag} '{selector}' matched nothing on any page")


def _warn(message: str) -> None:
    warnings.warn(message, LinksieveWarning, stacklevel=1)
