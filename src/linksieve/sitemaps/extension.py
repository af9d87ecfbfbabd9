"""Finding and fetching a site's sitemaps, and passing their URLs through the sieve."""

import asyncio
import re

from linksieve import urls
from linksieve.engine.coordinator import Coordinator
from linksieve.engine.plan import Plan
from linksieve.fetch.task import FetchTask
from linksieve.frontier.state import CrawlState
from linksieve.parse.sitemaps import MAX_SIZE, SitemapError, read_sitemap
from linksieve.store.writer import Writer
from linksieve.text import counted

MAX_INDEX_DEPTH = 4  # the protocol allows one index above a sitemap, and some sites use two
MAX_SITEMAPS = 50_000  # as many as the protocol lets one index list
# Typed with no scheme, "sitemap.xml" and "maps/a.xml" are paths, and "example.com/a.xml" is not.
_RELATIVE = re.compile(r"[^/:]*\.(xml|gz|txt)(\?|$)|(?!localhost/)[^/:.]*(/|$)", re.IGNORECASE)


class SitemapReader:
    def __init__(
        self, plan: Plan, coordinator: Coordinator, state: CrawlState, writer: Writer
    ) -> None:
        self._plan = plan
        self._coordinator = coordinator
        self._state = state
        self._writer = writer
        self._seen: set[str] = set()
        self._was_put_off = False

    async def read_all(self) -> None:
        chosen, starts = self._plan.settings.sitemap, self._plan.meta.start_urls
        if isinstance(chosen, str):
            href = chosen if _RELATIVE.match(chosen) else urls.complete(chosen)
            await self._read(urls.resolve(href, starts[0]) or chosen, 0)
        else:
            await asyncio.gather(*map(self._read_site, dict.fromkeys(map(urls.origin_of, starts))))
        self._plan.meta.sitemaps_read = not self._was_put_off

    async def _read_site(self, origin: str) -> None:
        named = await self._coordinator.origins.sitemaps_of(origin)
        for href in named or ["/sitemap.xml"]:
            await self._read(urls.resolve(href, f"{origin}/") or href, 0)

    async def _read(self, url: str, depth: int) -> None:
        if url in self._seen:
            return
        self._seen.add(url)
        nested: list[str] = []
        try:
            if depth > MAX_INDEX_DEPTH:
                raise SitemapError(f"it is over {MAX_INDEX_DEPTH} indexes deep")
            await self._take_entries(*await self._fetch(url), nested)
        except SitemapError as error:
            self._writer.add_problem(url, "sitemap", str(error))
        for child in nested:
            if len(self._seen) >= MAX_SITEMAPS:
                self._writer.add_problem(url, "sitemap", f"those past {MAX_SITEMAPS:,} were left")
                break
            await self._read(child, depth + 1)

    async def _fetch(self, url: str) -> tuple[str, bytes]:
        if urls.resolve(url) != url:
            raise SitemapError("it is not an http or https URL")
        for _ in range(self._plan.settings.max_redirects + 1):
            if refused := await self._coordinator.origins.forbids(url):
                self._was_put_off |= refused.state == "queued"
                raise SitemapError(f"not requested: {refused.detail}")
            result = await self._coordinator.dispatcher.ask(
                FetchTask(url, "file", max_size=MAX_SIZE)
            )
            if result.location:
                url = result.location
            elif result.facts.state in ("failed", "skipped"):
                # What may work another time is asked for again by the next run.
                status = result.facts.status or 0
                self._was_put_off |= not 400 <= status < 500 or status in (408, 429)
                raise SitemapError(result.facts.detail)
            elif result.facts.reason == "limit":
                message = f"only its first {MAX_SIZE >> 20} MiB were read"
                self._writer.add_problem(url, "sitemap", message)
                # Half a line of a plain list would pass for a URL.
                return url, result.body[: max(map(result.body.rfind, (b"\n", b">"))) + 1]
            else:
                return url, result.body
        raise SitemapError("it redirects more often than max_redirects")

    async def _take_entries(self, sitemap: str, content: bytes, nested: list[str]) -> None:
        unusable = 0
        for count, listed in enumerate(read_sitemap(content), 1):
            href = listed.url.strip()
            url = urls.resolve(href, sitemap if href.startswith("/") else None)
            if url is None:
                unusable += 1
            elif not listed.is_sitemap:
                found = self._state.table.find(url)
                self._writer.add_seed(found.id, sitemap, None)
                self._state.add_sitemap_entry(found)
            elif self._may_list(sitemap, url):
                nested.append(url)
            else:
                self._writer.add_problem(url, "sitemap", "not requested: it is out of scope")
            if count % 5000 == 0:
                await asyncio.sleep(0)
        if unusable:
            raise SitemapError(f"{counted(unusable, 'entry holds', 'entries hold')} no http(s) URL")

    def _may_list(self, index: str, sitemap: str) -> bool:
        origin = urls.origin_of(sitemap)
        return origin == urls.origin_of(index) or self._plan.sieve.scope.covers(origin)
