"""A crawl's pages as Markdown: the rows of `export markdown`."""

import heapq
import re
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import xxhash

from linksieve.core import urls
from linksieve.core.errors import InputError, LinksieveWarning
from linksieve.core.parse import directives
from linksieve.core.store import content, fates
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


class Converted(NamedTuple):
    page: StoredPage
    chunks: list[Chunk]  # one, unless the page is split

    @property
    def markdown(self) -> str:
        return "\n".join(chunk.markdown for chunk in self.chunks)

    @property
    def labels(self) -> tuple[str | None, ...]:
        """All that an index would store beside the text."""
        page = self.page
        return page.title, page.description, page.language, *(each.link for each in self.chunks)

    @property
    def fingerprint(self) -> str:
        """A hash of everything that a search index would store."""
        return _hash(ascii((self.labels, self.chunks)))


class Corpus:
    def __init__(self, reader: Reader, options: ContentOptions) -> None:
        self.reader, self._options = reader, options
        keep, drop = _parsed("--keep", options.keep), _parsed("--drop", options.drop)
        self._rules = ContentRules(options.everything, keep, drop)
        self._template_of_group = cache(self._survey)
        self.left_out: dict[str, str] = {}  # why a URL is not indexable
        self._matched: set[str] = set()  # the selectors that have found something

    def pages(self) -> Iterator[StoredPage]:
        return content.pages(self.reader)

    def converted(self, skipped: Container[int] = ()) -> Iterator[Converted]:
        texts: set[str] = set()
        for page in self.pages():
            if page.id in skipped or not page.has_html:
                continue
            if self._options.indexable and (why := self._why_not_indexed(page)):
                self.left_out[page.url] = why
                continue
            converted = self.convert(page)
            if self._options.indexable:
                if (text := text_hash(converted.markdown)) in texts:
                    self.left_out[page.url] = "copy"
                    continue
                texts.add(text)
            yield converted

    def template_for(self, page: StoredPage) -> Template:
        if self._options.everything:
            return Template()
        site, folder = _groups_of(page.url)
        template = self._template_of_group(site)
        is_part = len(self._groups[folder]) < len(self._groups[site])
        return template | self._template_of_group(folder) if is_part else template

    def convert(self, page: StoredPage) -> Converted:
        found = main_content(self._html(page), page.url, self._rules, self.template_for(page))
        self._matched.update(selector.source for selector in found.matched)
        if self._options.chunks:
            return Converted(page, chunks.split(found.body, page.url, found.base_url))
        return Converted(page, [Chunk([], page.url, render(found.body, page.url, found.base_url))])

    def report(self, *, has_seen_all: bool) -> None:
        """Warn of the pages that were left out, and of the selectors that found nothing."""
        if reasons := Counter(self.left_out.values()):
            counts = ", ".join(f"{count:,} {why}" for why, count in reasons.items())
            warn(f"left out as not indexable: {counts}")
        for flag, selectors in (("--keep", self._options.keep), ("--drop", self._options.drop)):
            for selector in selectors if has_seen_all else ():
                if selector.strip() not in self._matched:
                    warn(f"{flag} '{selector}' matched nothing on any page")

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

    def _html(self, page: StoredPage) -> str:
        return self.reader.html_of(page.id) or ""


def markdown_of(html: str, url: str) -> str:
    """One page's main content, with nothing known of its site."""
    found = main_content(html, url, ContentRules(), Template())
    return render(found.body, url, found.base_url)


def markdown_table(graph: Graph, options: ContentOptions) -> Table:
    check_html_was_kept(graph.stored)
    corpus = Corpus(graph.stored.reader, options)

    def rows() -> Iterator[Row]:
        for page in corpus.converted():
            yield from rows_of(page, options)
        corpus.report(has_seen_all=True)

    return Table(
        rows, partial(columns, options), rows, partial(is_gone, graph.stored, corpus.left_out)
    )


def rows_of(page: Converted, options: ContentOptions) -> Iterator[dict[str, Any]]:
    for number, part in enumerate(page.chunks):
        place = {"chunk": number, "headings": part.headings, "link": part.link}
        facts = _facts(page.page, part.markdown)
        yield facts | (place if options.chunks else {}) | {"markdown": part.markdown}


def columns(options: ContentOptions) -> Columns:
    facts: Columns = dict.fromkeys(_FACTS, str)
    return facts | (_CHUNK_COLUMNS if options.chunks else {}) | {"markdown": str}


def is_gone(crawl: StoredCrawl, left_out: Container[str], url: str) -> bool:
    """Whether an earlier export of this URL is outdated, and is not that of another crawl."""
    fate = fates.fate_of(crawl.reader, url)
    if fate and fate.state in ("fetched", "queued"):
        return url in left_out
    if fates.was_requested(crawl.reader, url):
        return True
    # After --fresh the file has no trace of it, but a whole crawl of its section would have met it.
    meta = crawl.meta
    is_whole = meta.stop_reason == "done" and crawl.settings.follow_links and not crawl.spider.name
    sections = [start.partition("?")[0].rpartition("/")[0] for start in meta.start_urls]
    is_within = url.startswith(tuple(f"{each}/" for each in (*sections, *meta.joined_origins)))
    return is_whole and is_within and not crawl.sieve.ruling(url).first_refusal()


def text_hash(markdown: str) -> str:
    """Link targets are left out, since they differ between copies of a page at different URLs."""
    return _hash(" ".join(_LINK_TARGET.sub("", markdown).split()))


def _hash(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode())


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


def check_html_was_kept(crawl: StoredCrawl) -> None:
    pages, kept = crawl.counts()["fetched"], content.count_pages_with_html(crawl.reader)
    if pages and not kept:
        raise InputError(f"{crawl.reader.path} has no HTML; run its crawl again with --keep-html")
    if kept < pages:
        warn(f"left out: {counted(pages - kept, 'page')} crawled without --keep-html")


def warn(message: str) -> None:
    warnings.warn(message, LinksieveWarning, stacklevel=1)
