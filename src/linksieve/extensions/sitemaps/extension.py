"""Each sitemap's entries are stored as it is read, so a later pass requests only the others."""

import asyncio
import json
import re

from linksieve.core import urls
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.redirects import follow_redirects
from linksieve.core.errors import without_passwords
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.health import got_no_answer
from linksieve.core.parse import sitemaps
from linksieve.core.parse.sitemaps import BrokenOff, NoSitemap, SitemapError
from linksieve.core.rules.verdicts import Verdict
from linksieve.core.store import refresh
from linksieve.core.store.records import Listing
from linksieve.core.store.writer import Writer
from linksieve.core.text import counted
from linksieve.extensions.sitemaps import ALL_READ

MAX_INDEX_DEPTH = 4  # the protocol allows one index above a sitemap, and some sites use two
MAX_SITEMAPS = 50_000  # as many as the protocol lets one index list
_NAME = "sitemap"  # of its problems, and of its stored state
_PROVEN = "sitemap-proven"  # the stored state that lists the URLs that have returned a sitemap
# Typed with no scheme, "sitemap.xml" and "maps/a.xml" are paths, and "example.com/a.xml" is not.
_RELATIVE = re.compile(r"[^/:]*\.(xml|gz|txt)(\?|$)|(?!localhost/)[^/:.]*(/|$)", re.IGNORECASE)


class _Unanswered(SitemapError):
    """A temporary failure. The next run requests the sitemap again."""


class _Gone(NoSitemap):
    """The server says that there is none."""


class Sitemaps(Extension):
    def __init__(self) -> None:
        self._is_paused = False
        self._may_be_absent: set[str] = set()  # guessed by an audit, so a 404 is no problem
        self._unanswered: set[str] = set()

    async def plan(self, plan: Plan) -> None:
        if isinstance(plan.settings.sitemap, str):
            plan.typed_urls.append(plan.settings.sitemap)

    def outdate(self, plan: Plan, writer: Writer) -> None:
        meta, stored = plan.meta, plan.stored
        is_now_logged_in = meta.credentials and not stored.credentials
        has_changed = plan.changed & {"sitemap", "audit"}  # an audit reads more of each entry
        starts_over = plan.begins_update or has_changed or is_now_logged_in
        meta[ALL_READ] = stored[ALL_READ] and not starts_over
        if starts_over:
            _remember_proven(writer)
            writer.forget_extension_state(_NAME)
            writer.forget_problems(_NAME)
            refresh.outdate_sitemap_entries(writer)
        if not plan.settings.sitemap:
            refresh.forget_outdated_entries(writer)

    async def opened(self) -> None:
        plan = self.crawl.plan
        if plan.settings.sitemap and not plan.meta[ALL_READ]:
            self.crawl.spawn(self._read_all())

    async def drained(self) -> None:
        if self._is_paused and not self._is_limit_spent():
            self.crawl.spawn(self._read_all())

    async def _read_all(self) -> None:
        """One pass, which pauses once max_pages needs no more entries."""
        crawl, store, meta = self.crawl, self.crawl.store, self.crawl.plan.meta
        # For each sitemap that was read, a JSON list of those that it names.
        self._read_before = store.extension_state(_NAME)
        self._proven = store.extension_state(_PROVEN)
        self._seen, self._is_paused = set(self._unanswered), False
        self._entries = 0  # that this pass has added
        self._pages_left = crawl.pages_left
        if named := named_sitemap(crawl.plan):
            await self._read(named, 0)
        else:
            starts = filter(crawl.plan.owns, meta.start_urls)
            await asyncio.gather(*map(self._read_site, dict.fromkeys(map(urls.origin_of, starts))))
        meta[ALL_READ] = not (self._unanswered or self._is_paused)
        # A sitemap that was not read keeps its entries from earlier runs.
        crawl.drop_old_seeds(None if meta[ALL_READ] else store.extension_state(_NAME))

    def _has_enough(self) -> bool:
        if not (self._entries and self.crawl.counts["queued"]):
            return False
        return self._entries >= self._pages_left or self._is_limit_spent()

    def _is_limit_spent(self) -> bool:
        """False while nothing is queued: with an empty queue, the crawl would look finished."""
        return self.crawl.counts["queued"] > 0 and not self.crawl.pages_left

    async def _read_site(self, origin: str) -> None:
        robots = await self.crawl.robots_of(origin)
        named = robots.sitemaps if robots else None
        if not named and self.crawl.plan.settings.audit:
            self._may_be_absent.add(f"{origin}/sitemap.xml")
        for href in named or ["/sitemap.xml"]:
            await self._read(urls.resolve(href, f"{origin}/") or without_passwords(href), 0)

    async def _read(self, url: str, depth: int) -> None:
        if (url := self.crawl.redacted(url)) in self._seen:
            return
        self._seen.add(url)
        if not (before := self._read_before.get(url)) and self._has_enough():
            self._is_paused = True
            return
        for child in json.loads(before) if before else await self._read_anew(url, depth):
            if self._is_paused:
                break
            if len(self._seen) >= MAX_SITEMAPS:
                self._report(url, f"sitemaps after the first {MAX_SITEMAPS:,} were not read")
                break
            await self._read(child, depth + 1)

    async def _read_anew(self, url: str, depth: int) -> list[str]:
        writer = self.crawl.store
        nested: list[str] = []
        found_at, is_whole = url, True
        writer.forget_problems(_NAME, url)
        try:
            if depth > MAX_INDEX_DEPTH:
                raise SitemapError(f"it is over {MAX_INDEX_DEPTH} indexes deep")
            found_at, content, is_whole = await self._fetch(url)
            await self._take_entries(found_at, content, nested)
            writer.set_extension_state(_PROVEN, url, "")
        except SitemapError as error:
            is_temporary = is_whole and self._is_temporary(error, url, found_at)
            if is_temporary or not (isinstance(error, NoSitemap) and url in self._may_be_absent):
                self._report(url, str(error))
            if is_temporary:
                self._unanswered.add(url)
                self.crawl.leave_for_next_run(1)
                return nested
            if isinstance(error, _Gone):
                writer.forget_extension_state(_PROVEN, url)
        writer.set_extension_state(_NAME, url, json.dumps(nested))
        return nested

    def _is_temporary(self, error: SitemapError, url: str, found_at: str) -> bool:
        """An error page where there was a sitemap does not mean that its entries are gone."""
        if isinstance(error, _Gone) or not isinstance(error, NoSitemap | BrokenOff):
            return isinstance(error, _Unanswered)
        if self.crawl.plan.settings.is_on_disk(urls.origin_of(found_at)):
            return False  # a file on disk has no temporary failures
        return isinstance(error, BrokenOff) or url in self._proven or found_at in self._proven

    async def _fetch(self, url: str) -> tuple[str, bytes, bool]:
        """Where it was found, its content, and whether all of that fits the size limit."""
        if urls.resolve(url) != url:
            raise SitemapError("it is not an http or https URL")
        url, result = await follow_redirects(url, self._ask, self.crawl.plan.settings.max_redirects)
        facts = result.facts
        if result.location:
            raise SitemapError("it redirects more often than max_redirects")
        if facts.status in (404, 410):
            raise _Gone(facts.detail)
        if facts.state in ("failed", "skipped"):
            needs_login = facts.status == 401 and self.crawl.plan.meta.credentials
            if needs_login or got_no_answer(facts):
                raise _Unanswered(facts.detail)
            raise (NoSitemap if facts.reason == "status" else SitemapError)(facts.detail)
        if facts.reason == "limit":
            self._report(url, f"only its first {sitemaps.MAX_SIZE >> 20} MiB were read")
            return url, sitemaps.whole_entries(result.body), False
        return url, result.body, True

    async def _ask(self, url: str) -> FetchResult:
        result = await self.crawl.request(FetchTask(url, "file", max_size=sitemaps.MAX_SIZE))
        if isinstance(result, Verdict):
            error = _Unanswered if result.state == "queued" else SitemapError
            raise error(f"not requested: {result.detail}")
        result.location = result.location and self.crawl.redacted(result.location)
        return result

    async def _take_entries(self, sitemap: str, content: bytes, nested: list[str]) -> None:
        unusable = 0
        pages: dict[str, Listing] = {}
        try:
            for count, listed in enumerate(sitemaps.read_sitemap(content, sitemap), 1):
                href = listed.url.strip()
                url = urls.resolve(href, sitemap if href.startswith("/") else None)
                if url is None or "\ufffd" in href:  # its bytes were not in the declared encoding
                    unusable += 1
                elif not listed.is_sitemap:
                    pages[self.crawl.redacted(url)] = self._listing(listed, sitemap)
                    self._entries += 1
                elif self._may_list(sitemap, url):
                    nested.append(self.crawl.redacted(url))
                else:
                    self._report(url, "not requested: it is out of scope")
                if count % 5000 == 0:
                    self.crawl.add_seeds(sitemap, pages)
                    pages.clear()
                    await asyncio.sleep(0)
        finally:  # the entries before a fault stand
            self.crawl.add_seeds(sitemap, pages)
        if unusable:
            raise SitemapError(f"{counted(unusable, 'entry has', 'entries have')} no http(s) URL")

    def _listing(self, entry: sitemaps.SitemapEntry, sitemap: str) -> Listing:
        plan = self.crawl.plan
        if not (entry.alternates and plan.settings.audit):
            return Listing(entry.lastmod)
        named = ((code, urls.resolve(href, sitemap)) for code, href in entry.alternates)
        versions = [(code, plan.redactor.text(urls.identity(url))) for code, url in named if url]
        return Listing(entry.lastmod, json.dumps(versions))

    def _may_list(self, index: str, sitemap: str) -> bool:
        origin = urls.origin_of(sitemap)
        return origin == urls.origin_of(index) or self.crawl.plan.sieve.scope.covers(origin)

    def _report(self, url: str, message: str) -> None:
        self.crawl.store.add_problem(url, _NAME, message)


def named_sitemap(plan: Plan) -> str | None:
    """The URL of the one that the settings name, if they do."""
    if not isinstance(chosen := plan.settings.sitemap, str):
        return None
    href = chosen if _RELATIVE.match(chosen) else urls.complete(chosen)
    return urls.resolve(href, plan.meta.start_urls[0]) or without_passwords(chosen)


def _remember_proven(writer: Writer) -> None:
    """Also mark the sitemaps that were read in part, or by a release that did not store this."""
    indexes = {url for url, nested in writer.extension_state(_NAME).items() if json.loads(nested)}
    for url in indexes | refresh.sitemaps_with_entries(writer):
        writer.set_extension_state(_PROVEN, url, "")
