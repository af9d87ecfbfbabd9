"""The visit itself: fetch, the HTML gate, parse, plugins, callbacks."""

import asyncio
import time
import zlib
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import xxhash

from linksieve.errors import LinksieveError
from linksieve.fetch.http import Client, Request
from linksieve.fetch.outcome import judge
from linksieve.fetch.response import XHTML, HttpResponse, WantedBodies
from linksieve.fetch.task import FetchResult, FetchTask, WorkerConfig
from linksieve.parse import markup
from linksieve.parse.page import Page
from linksieve.plugins.base import NodePluginType, Pipeline, PluginRun
from linksieve.plugins.steering import PAGE_STAGES, show_page
from linksieve.store.records import Extras, PageFacts
from linksieve.text import describe_error

if TYPE_CHECKING:
    from linksieve.fetch.browser import Browser
    from linksieve.spider.callbacks import SpiderVisit

_HTML, _TEXT, _REFERENCES, _RENDERED = (int(flag) for flag in Extras)  # flag arithmetic is slow
_LONGEST_TURN = 0.05  # seconds
_SMALL_PAGE = 1 << 18  # characters; the trees of every page in flight may be held at once


class Fetcher:
    def __init__(self, config: WorkerConfig) -> None:
        # Makes a task's request and reads its page in another process, while user code runs here.
        self.helper: Callable[[FetchTask], Awaitable[FetchResult]] | None = None
        self._config = config
        self._settings = config.settings
        self._client = Client(config)
        self._pipeline = Pipeline(config.plugins)
        self._browser: Browser | None = None
        self._turn_ends: float | None = None

    async def visit(
        self, task: FetchTask, on_send: Callable[[], None] | None = None
    ) -> FetchResult:
        """Whatever goes wrong with one page fails that page alone."""
        began = time.monotonic()
        try:
            result, sent_at = await self._visit(task, on_send)
        except LinksieveError:
            raise
        except Exception as error:
            result, sent_at = (
                FetchResult(PageFacts("failed", "error", describe_error(error))),
                began,
            )
        if sent_at is not None:
            result.sent_ago = time.monotonic() - sent_at
        return result

    async def close(self) -> None:
        if self._browser:
            await self._browser.close()
        await self._client.close()

    async def _visit(
        self, task: FetchTask, on_send: Callable[[], None] | None
    ) -> tuple[FetchResult, float | None]:
        if task.purpose not in ("page", "head"):
            response = await self._client.fetch(_side_request(task, on_send))
            result = judge(task, response, self._settings.max_wait)
            result.body = response.body or b""
            if response.cut:
                result.facts.reason = "limit"
            return result, response.sent_at

        if task.request:
            result, response, page = await self._fetch_here(task, task.request)
            result.material = response, page
            return result, response.sent_at

        spider = self._spider_visit(task)
        if task.refusal:
            result = FetchResult(PageFacts("skipped", *task.refusal))
            if spider:
                await spider.finish(result, HttpResponse(), None)
            return result, None

        run = PluginRun.begin(task.url, task.depth, task.notes) if self._config.plugins else None
        if run and not task.screened:
            await self._pipeline.run(NodePluginType.ON_BEFORE_SCAN, run)
        if run and not run.context.should_scan:
            response = HttpResponse()
            result = FetchResult(PageFacts("skipped", "plugin", f"vetoed by {run.vetoed_by}"))
        else:
            request = _page_request(task)
            request.on_send, request.is_paced = on_send, task.is_paced
            if spider:
                spider.shape(request)
            result, response, page = await self._fetch(task, request)
            if _is_final(result):
                await self._show(task, response, result, page, run, spider)
        if run:
            self._keep(task, run, result)
        return result, response.sent_at

    async def _fetch(
        self, task: FetchTask, request: Request
    ) -> tuple[FetchResult, HttpResponse, Page | None]:
        # A paced request is cheap in time. A page's text needs its tree, and the browser is here.
        stays = task.is_paced or task.purpose != "page" or task.extras & (_RENDERED | _TEXT)
        if stays or not self.helper:
            return await self._fetch_here(task, request)
        errand = FetchTask(task.url, "page", extras=task.extras, request=request)
        errand.validators, errand.last_try = task.validators, task.last_try
        result = await self.helper(errand)
        # There is none from a helper that died, perhaps just after sending the request.
        response, page = result.material or (HttpResponse(sent_at=time.monotonic()), None)
        result.material = None
        await self._await_turn()
        return result, response, page

    async def _fetch_here(
        self, task: FetchTask, request: Request
    ) -> tuple[FetchResult, HttpResponse, Page | None]:
        response = await self._client.fetch(request)
        result = judge(task, response, self._settings.max_wait)
        if not _is_final(result):
            return result, response, None
        if self._config.has_user_code:
            await self._await_turn()
        page = (
            await self._parse(task, response, result) if result.facts.state == "fetched" else None
        )
        if self._config.spider and page and len(page.html) <= _SMALL_PAGE:
            # Parsing several pages and then calling back for them keeps the CPU's caches warm.
            await asyncio.sleep(0)
            await self._await_turn()
        return result, response, page

    async def _show(
        self,
        task: FetchTask,
        response: HttpResponse,
        result: FetchResult,
        page: Page | None,
        run: PluginRun | None,
        spider: "SpiderVisit | None",
    ) -> None:
        if page and run and self._pipeline.has(*PAGE_STAGES):
            await show_page(self._pipeline, run, page)
        if page and task.extras & _TEXT:
            run = run or PluginRun.begin(task.url, task.depth, task.notes)
            run.context.user_data.setdefault("text_content", page.text)
            result.facts.user_data = run.notes().user_data
        if spider:
            await spider.finish(result, response, page)

    async def _await_turn(self) -> None:
        """Pages share a turn of the loop only briefly, so that slow user code delays no commit."""
        while self._turn_ends is not None and time.monotonic() > self._turn_ends:
            await asyncio.sleep(0)
        if self._turn_ends is None:
            self._turn_ends = time.monotonic() + _LONGEST_TURN
            asyncio.get_running_loop().call_soon(setattr, self, "_turn_ends", None)

    async def _parse(
        self, task: FetchTask, response: HttpResponse, result: FetchResult
    ) -> Page | None:
        facts, body = result.facts, response.body or b""
        xhtml = response.media_type == XHTML
        html, encoding = markup.decode(body, response.charset, xhtml=xhtml)
        navigations: list[str] = []
        if task.extras & _RENDERED:
            rendered = await self._browser_for_use().render(
                task, response, result, encoding=encoding
            )
            if rendered is None:
                return None
            html, navigations = rendered
            body = html.encode()
        elif xhtml:
            html = markup.from_xhtml(html)
        facts.size, facts.content_hash = len(body), xxhash.xxh3_128_hexdigest(body)
        facts.etag, facts.last_modified = response.header("etag"), response.header("last-modified")
        facts.extras = task.extras
        limit = self._settings.max_links
        page = Page(html, task.url, encoding, facts, max_links=limit, headers=response.headers)
        is_rewritten = xhtml or task.extras & _RENDERED
        needs_bytes = self._config.spider or task.request  # for its selectors, or to travel
        if needs_bytes and not is_rewritten and markup.is_plain_utf8(body, html, encoding):
            page.utf8 = body
        facts.links += [(url, "script", "", "", None) for url in navigations]
        if task.extras & _REFERENCES:
            page.read_references()
        if task.extras & _HTML:
            facts.html = zlib.compress(html.encode(), 3)
        return page

    def _keep(self, task: FetchTask, run: PluginRun, result: FetchResult) -> None:
        if not task.extras & _TEXT:
            run.context.user_data.pop("text_content", None)
        result.facts.user_data, result.facts.metadata = run.notes()
        result.facts.problems += dict.fromkeys([*task.problems, *run.problems])
        result.stop = result.stop or run.stop

    def _spider_visit(self, task: FetchTask) -> "SpiderVisit | None":
        if self._config.spider is None:
            return None
        from linksieve.spider.callbacks import SpiderVisit

        return SpiderVisit(self._config.spider, task, self._settings)

    def _browser_for_use(self) -> "Browser":
        if self._browser is None:
            from linksieve.fetch.browser import Browser

            self._browser = Browser(self._client, self._settings)
        return self._browser


def _is_final(result: FetchResult) -> bool:
    return not (result.retry or result.inconclusive or result.unchanged)


def _page_request(task: FetchTask) -> Request:
    if task.purpose == "head":
        return Request(task.url, lambda _: False, "HEAD", cookies=task.cookies)
    conditions = zip(("If-None-Match", "If-Modified-Since"), task.validators, strict=True)
    headers = {name: value for name, value in conditions if value}
    return Request(task.url, WantedBodies(), headers=headers, cookies=task.cookies, html_only=True)


def _side_request(task: FetchTask, on_send: Callable[[], None] | None) -> Request:
    return Request(
        task.url,
        lambda response: response.ok and task.purpose == "file",
        "HEAD" if task.purpose == "probe" else "GET",
        {"Accept": "*/*"},
        cookies=task.cookies,
        cut_at=task.max_size,
        on_send=on_send,
        is_paced=task.is_paced,
    )
