"""The visit itself: fetch, the HTML gate, parse, plugins, callbacks."""

import asyncio
import time
import zlib
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import xxhash

from linksieve import markup
from linksieve.errors import LinksieveError
from linksieve.store.records import Extras, PageFacts
from linksieve.text import describe_error
from linksieve.visit.http import Client, Request
from linksieve.visit.outcome import judge
from linksieve.visit.page import Page
from linksieve.visit.plugins import NodePluginType, Passage, Pipeline
from linksieve.visit.reply import XHTML, Reply, WantedBodies
from linksieve.visit.steering import PAGE_STAGES, show_page
from linksieve.visit.task import Kit, Task, Visit

if TYPE_CHECKING:
    from linksieve.visit.browser import Browser
    from linksieve.visit.callbacks import SpiderVisit

_HTML, _TEXT, _REFERENCES, _RENDERED = (int(flag) for flag in Extras)  # flag arithmetic is slow
_LONGEST_TURN = 0.05  # seconds
_SMALL_PAGE = 1 << 18  # characters; the trees of every page in flight may be held at once


class Visitor:
    def __init__(self, kit: Kit) -> None:
        # Makes a task's request and reads its page in another process, while user code runs here.
        self.helper: Callable[[Task], Awaitable[Visit]] | None = None
        self._kit = kit
        self._settings = kit.settings
        self._client = Client(kit)
        self._pipeline = Pipeline(kit.plugins)
        self._browser: Browser | None = None
        self._turn_ends: float | None = None

    async def visit(self, task: Task, on_send: Callable[[], None] | None = None) -> Visit:
        """Whatever goes wrong with one page fails that page alone."""
        began = time.monotonic()
        try:
            visit, sent_at = await self._visit(task, on_send)
        except LinksieveError:
            raise
        except Exception as error:
            visit, sent_at = Visit(PageFacts("failed", "error", describe_error(error))), began
        if sent_at is not None:
            visit.sent_ago = time.monotonic() - sent_at
        return visit

    async def close(self) -> None:
        if self._browser:
            await self._browser.close()
        await self._client.close()

    async def _visit(
        self, task: Task, on_send: Callable[[], None] | None
    ) -> tuple[Visit, float | None]:
        if task.purpose not in ("page", "head"):
            reply = await self._client.fetch(_errand_request(task, on_send))
            visit = judge(task, reply, self._settings.max_wait)
            visit.body = reply.body or b""
            if reply.cut:
                visit.facts.reason = "limit"
            return visit, reply.sent_at

        if task.request:
            visit, reply, page = await self._fetch_here(task, task.request)
            visit.material = reply, page
            return visit, reply.sent_at

        spider = self._spider_visit(task)
        if task.refusal:
            visit = Visit(PageFacts("skipped", *task.refusal))
            if spider:
                await spider.finish(visit, Reply(), None)
            return visit, None

        passage = Passage.begin(task.url, task.depth, task.notes) if self._kit.plugins else None
        if passage and not task.screened:
            await self._pipeline.run(NodePluginType.ON_BEFORE_SCAN, passage)
        if passage and not passage.context.should_scan:
            reply = Reply()
            visit = Visit(PageFacts("skipped", "plugin", f"vetoed by {passage.vetoed_by}"))
        else:
            request = _page_request(task)
            request.on_send, request.is_paced = on_send, task.is_paced
            if spider:
                spider.shape(request)
            visit, reply, page = await self._fetch(task, request)
            if _is_final(visit):
                await self._show(task, reply, visit, page, passage, spider)
        if passage:
            self._keep(task, passage, visit)
        return visit, reply.sent_at

    async def _fetch(self, task: Task, request: Request) -> tuple[Visit, Reply, Page | None]:
        # A paced request is cheap in time. A page's text needs its tree, and the browser is here.
        stays = task.is_paced or task.purpose != "page" or task.extras & (_RENDERED | _TEXT)
        if stays or not self.helper:
            return await self._fetch_here(task, request)
        errand = Task(task.url, "page", extras=task.extras, request=request)
        errand.validators, errand.last_try = task.validators, task.last_try
        visit = await self.helper(errand)
        # There is none from a helper that died, perhaps just after sending the request.
        reply, page = visit.material or (Reply(sent_at=time.monotonic()), None)
        visit.material = None
        await self._await_turn()
        return visit, reply, page

    async def _fetch_here(self, task: Task, request: Request) -> tuple[Visit, Reply, Page | None]:
        reply = await self._client.fetch(request)
        visit = judge(task, reply, self._settings.max_wait)
        if not _is_final(visit):
            return visit, reply, None
        if self._kit.has_user_code:
            await self._await_turn()
        page = await self._parse(task, reply, visit) if visit.facts.state == "fetched" else None
        if self._kit.spider and page and len(page.html) <= _SMALL_PAGE:
            # Parsing several pages and then calling back for them keeps the CPU's caches warm.
            await asyncio.sleep(0)
            await self._await_turn()
        return visit, reply, page

    async def _show(
        self,
        task: Task,
        reply: Reply,
        visit: Visit,
        page: Page | None,
        passage: Passage | None,
        spider: "SpiderVisit | None",
    ) -> None:
        if page and passage and self._pipeline.has(*PAGE_STAGES):
            await show_page(self._pipeline, passage, page)
        if page and task.extras & _TEXT:
            passage = passage or Passage.begin(task.url, task.depth, task.notes)
            passage.context.user_data.setdefault("text_content", page.text)
            visit.facts.user_data = passage.notes().user_data
        if spider:
            await spider.finish(visit, reply, page)

    async def _await_turn(self) -> None:
        """Pages share a turn of the loop only briefly, so that slow user code delays no commit."""
        while self._turn_ends is not None and time.monotonic() > self._turn_ends:
            await asyncio.sleep(0)
        if self._turn_ends is None:
            self._turn_ends = time.monotonic() + _LONGEST_TURN
            asyncio.get_running_loop().call_soon(setattr, self, "_turn_ends", None)

    async def _parse(self, task: Task, reply: Reply, visit: Visit) -> Page | None:
        facts, body = visit.facts, reply.body or b""
        xhtml = reply.media_type == XHTML
        html, encoding = markup.decode(body, reply.charset, xhtml=xhtml)
        navigations: list[str] = []
        if task.extras & _RENDERED:
            rendered = await self._browser_for_use().render(task, reply, visit, encoding=encoding)
            if rendered is None:
                return None
            html, navigations = rendered
            body = html.encode()
        elif xhtml:
            html = markup.from_xhtml(html)
        facts.size, facts.content_hash = len(body), xxhash.xxh3_128_hexdigest(body)
        facts.etag, facts.last_modified = reply.header("etag"), reply.header("last-modified")
        facts.extras = task.extras
        limit = self._settings.max_links
        page = Page(html, task.url, encoding, facts, max_links=limit, headers=reply.headers)
        is_rewritten = xhtml or task.extras & _RENDERED
        needs_bytes = self._kit.spider or task.request  # for its selectors, or to travel
        if needs_bytes and not is_rewritten and markup.is_plain_utf8(body, html, encoding):
            page.utf8 = body
        facts.links += [(url, "script", "", "", None) for url in navigations]
        if task.extras & _REFERENCES:
            page.read_references()
        if task.extras & _HTML:
            facts.html = zlib.compress(html.encode(), 3)
        return page

    def _keep(self, task: Task, passage: Passage, visit: Visit) -> None:
        if not task.extras & _TEXT:
            passage.context.user_data.pop("text_content", None)
        visit.facts.user_data, visit.facts.metadata = passage.notes()
        visit.facts.problems += dict.fromkeys([*task.problems, *passage.problems])
        visit.stop = visit.stop or passage.stop

    def _spider_visit(self, task: Task) -> "SpiderVisit | None":
        if self._kit.spider is None:
            return None
        from linksieve.visit.callbacks import SpiderVisit

        return SpiderVisit(self._kit.spider, task, self._settings)

    def _browser_for_use(self) -> "Browser":
        if self._browser is None:
            from linksieve.visit.browser import Browser

            self._browser = Browser(self._client, self._settings)
        return self._browser


def _is_final(visit: Visit) -> bool:
    return not (visit.retry or visit.inconclusive or visit.unchanged)


def _page_request(task: Task) -> Request:
    if task.purpose == "head":
        return Request(task.url, lambda _: False, "HEAD", cookies=task.cookies)
    conditions = zip(("If-None-Match", "If-Modified-Since"), task.validators, strict=True)
    headers = {name: value for name, value in conditions if value}
    return Request(task.url, WantedBodies(), headers=headers, cookies=task.cookies, html_only=True)


def _errand_request(task: Task, on_send: Callable[[], None] | None) -> Request:
    return Request(
        task.url,
        lambda reply: reply.ok and task.purpose == "file",
        "HEAD" if task.purpose == "probe" else "GET",
        {"Accept": "*/*"},
        cookies=task.cookies,
        cut_at=task.max_size,
        on_send=on_send,
        is_paced=task.is_paced,
    )
