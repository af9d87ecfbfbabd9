"""A crawl's pages as Markdown, each without the template of its site."""

import heapq
import re
import time
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import asdict
from functools import cache, cached_property
from typing import Any, NamedTuple

import xxhash

from linksieve.core import urls
from linksieve.core.errors import InputError, warn
from linksieve.core.parse import directives
from linksieve.core.parse.content.prune import ContentRules, PrunedPage, main_content
from linksieve.core.parse.content.template import Template
from linksieve.core.rules.file_types import DOCUMENT_TYPES
from linksieve.core.store import content
from linksieve.core.store.content import StoredPage
from linksieve.core.store.reader import Reader
from linksieve.core.text import counted
from linksieve.extensions.extract.selectors import Selector, SelectorError
from linksieve.reports.markdown import chunks, conversion
from linksieve.reports.markdown.chunks import Chunk
from linksieve.reports.markdown.options import ContentOptions

_SURVEYED = 100  # pages sampled from a site, and from each top folder, to find the template
_LINK_TARGET = re.compile(r"(?<=\])\(<?(?:https?|ftp|mailto|tel):[^\s\]]*\)")
FACTS = ("url", "title", "description", "language", "fetched_at", "hash", "text_hash")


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
        if self._options.everything or page.content_type in DOCUMENT_TYPES:
            return Template()
        site, folder = _groups_of(page.url)
        template = self._template_of_group(site)
        is_part = len(self._groups[folder]) < len(self._groups[site])
        return template | self._template_of_group(folder) if is_part else template

    def rows(self) -> Iterator[dict[str, Any]]:
        for page in self.converted():
            yield from self.rows_of(page)
        self.report(has_seen_all=True)

    def rows_of(self, page: Converted) -> Iterator[dict[str, Any]]:
        for number, part in enumerate(page.chunks):
            is_split = self._options.chunks
            own = {"chunk": number, **asdict(part)} if is_split else {"markdown": part.markdown}
            yield _facts(page.page, part.markdown) | own

    def pruned(self, page: StoredPage) -> PrunedPage:
        found = main_content(self._html(page), page.url, self._rules, self.template_for(page))
        self._matched.update(found.matched)
        return found

    def convert(self, page: StoredPage, options: ContentOptions | None = None) -> Converted:
        """Other `options` can change only how the page is written."""
        options, found = options or self._options, self.pruned(page)
        if not options.chunks:
            whole = conversion.markdown(found, link_targets=options.link_targets)
            return Converted(page, [Chunk("", [], page.url, None, whole)])
        sections = conversion.sections(found, link_targets=options.link_targets)
        size, overlap = options.chunk_size, options.chunk_overlap
        return Converted(page, chunks.chunks(sections, page.url, size, overlap))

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
        for page in (each for each in self.pages() if each.content_type not in DOCUMENT_TYPES):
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
    return dict(zip(FACTS, (*values, text_hash(markdown)), strict=True))


def _is_noindex(page: StoredPage) -> bool:
    return directives.says(page.robots, "noindex")


def _groups_of(url: str) -> tuple[str, str]:
    """A site, and its top folder: a shop's blog or manual often has a template of its own."""
    site, (top, *below) = urls.origin_of(url), urls.target_of(url).partition("?")[0][1:].split("/")
    return site, f"{site}/{top if below else ''}"


def check_html_was_kept(reader: Reader) -> None:
    pages, kept = content.count_pages(reader)
    if pages and not kept:
        raise InputError(f"{reader.path} has no HTML; run its crawl again with --keep-html")
    if kept < pages:
        warn(f"left out: {counted(pages - kept, 'page')} crawled without --keep-html")
