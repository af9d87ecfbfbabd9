"""One page in one tab: loading it, waiting until it settles, and reading it."""

import asyncio
import json
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from playwright.async_api import Browser, BrowserContext, CDPSession, Error

from linksieve.core import urls
from linksieve.core.fetch import completeness, tab_scripts
from linksieve.core.fetch.completeness import Missing, RenderedCopy, Rendering
from linksieve.core.fetch.cookies import Cookie, CookieChanges
from linksieve.core.fetch.response import XHTML, FetchFailure, HttpResponse
from linksieve.core.fetch.tab_requests import TabRequests
from linksieve.core.fetch.task import PageActions
from linksieve.core.parse import markup

_POLL = 0.1  # seconds between looks for the selector of `wait_for`
_SHARE_FOR_SETTLING = 0.8  # of request_timeout; the rest is for reading a page that never does
_SHARE_FOR_POLLS = 1 / 6  # of request_timeout, for which a page that polls must stay the same
_LOOK_EVERY = 0.5  # seconds, while requests are open


class Tab:
    """Each tab has its own browser context, so pages share no process, storage or cookies."""

    _session: CDPSession

    def __init__(self, requests: TabRequests) -> None:
        self.requests = requests
        self._task, self._visit, self._settings = requests.task, requests.visit, requests.settings
        self._context: BrowserContext | None = None
        self._poll_patience = _SHARE_FOR_POLLS * self._settings.request_timeout
        self._unfinished = ""  # what to say if the time runs out

    async def open(self, browser: Browser) -> None:
        self._context = await browser.new_context(
            user_agent=self._settings.user_agent, service_workers="block", accept_downloads=False
        )
        page = await self._context.new_page()
        fail = self.requests.fail
        page.on("crash", lambda _: fail(FetchFailure("error", "the page crashed its tab")))
        page.on("close", lambda _: fail(FetchFailure("error", "the page's tab was closed")))
        self._session = await self._context.new_cdp_session(page)
        await self.requests.intercept(self._session)

    async def render(self, reply: HttpResponse, encoding: str) -> tuple[str, list[str]]:
        self.requests.serve(reply, encoding)
        limit = self._settings.request_timeout
        loading = asyncio.create_task(self._load())
        try:
            either: list[asyncio.Future[Any]] = [loading, self.requests.failure]
            await asyncio.wait(either, timeout=limit, return_when=asyncio.FIRST_COMPLETED)
        finally:
            await _cancel([loading])
        if self.requests.failure.done():
            raise self.requests.failure.result()
        if loading.cancelled():
            raise FetchFailure("limit", f"the page hung its tab for request_timeout ({limit:g} s)")
        html, navigations = loading.result()
        is_xhtml = (self.requests.reloaded or reply).media_type == XHTML
        return markup.from_xhtml(html) if is_xhtml else html, navigations

    async def close(self) -> None:
        try:
            if self._context:
                await self._context.close()
        finally:
            await _cancel(self.requests.answering)

    async def _load(self) -> tuple[str, list[str]]:
        patience = _SHARE_FOR_SETTLING * self._settings.request_timeout
        deadline = asyncio.get_running_loop().time() + patience
        added, removed = self._visit.cookies or CookieChanges()
        jar = [cookie for cookie in (*self._task.cookies, *added) if cookie not in removed]
        await asyncio.gather(*map(self._set_cookie, jar))
        cookies_before = await self._cookies()
        opened = await self._session.send("Page.navigate", {"url": self._task.url})
        if refusal := opened.get("errorText"):
            raise FetchFailure("error", f"the browser would not open the page: {refusal}")
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline) as settling:
                await self._get_ready(opened["frameId"])
        self.requests.is_being_read = True
        html, frames = await self._read(opened["frameId"])
        if settling.expired():
            self.requests.report("limit", f"{self._unfinished} after {patience:g} s, and was read")
        long_ago = time.monotonic() - self._poll_patience
        missing = [each for each in self.requests.missing.values() if each.open_since <= long_ago]

        cookies = await self._cookies()
        changed = [cookie for key, cookie in cookies.items() if cookie != cookies_before.get(key)]
        gone = [cookie for cookie in jar if cookie.key in cookies_before.keys() - cookies.keys()]
        if changed or gone:
            kept = [cookie for cookie in added if cookie not in gone]
            self._visit.cookies = CookieChanges([*kept, *changed], [*removed, *gone])
        if needed := self._rendering(html).needed(missing):  # temporary, like a body cut short
            raise FetchFailure("body", f"the page is incomplete, as {needed}", retry=True)
        for each in missing:
            self.requests.report("render", str(each))
        # The parser finds these in the HTML, and gives them their own kinds.
        known = {self._task.url, *self.requests.refreshes, *map(urls.resolve, frames)}
        return html, [url for url in self.requests.navigations if url not in known]

    def _rendering(self, html: str) -> Rendering:
        url, copy, requests = self._task.url, self._task.contexts.get(RenderedCopy), self.requests
        has_left = bool(requests.navigations.keys() - {url})
        return Rendering(url, requests.served, html, copy, requests.got_data, has_left)

    async def _get_ready(self, frame: str) -> None:
        wait_for, scroll = self._task.contexts.get(PageActions, PageActions())
        if wait_for:
            self._unfinished = f"the page had no match for wait_for ({wait_for})"
            await self._wait_for(frame, wait_for)
        self._unfinished = completeness.STILL_LOADING
        await self._settle(frame)
        if not self.requests.runs_scripts:
            return
        for _ in range(scroll):
            self._unfinished = "the page was still being scrolled"
            extent = await self._evaluate(frame, tab_scripts.EXTENT)
            await self._evaluate(frame, tab_scripts.SCROLL)
            await self._settle(frame)
            if await self._evaluate(frame, tab_scripts.EXTENT) == extent:
                return
        if scroll:
            message = f"the page was still growing at the last scroll ({scroll})"
            self.requests.report("limit", message)

    async def _wait_for(self, frame: str, selector: str) -> None:
        while True:
            with suppress(Error):  # as in `_settle`
                if await self._evaluate(frame, f"({tab_scripts.MATCHES})({json.dumps(selector)})"):
                    return
            await asyncio.sleep(_POLL)

    async def _settle(self, frame: str) -> None:
        last_state, self.requests.progressed_at = None, time.monotonic()
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_EVERY):
                    while self.requests.answering:
                        await asyncio.wait(self.requests.answering)
            self.requests.was_active = bool(self.requests.answering)
            with suppress(Error):  # the document is not in its frame yet, or is being replaced
                if self.requests.runs_scripts:
                    state = await self._evaluate(frame, tab_scripts.STATE_AFTER_PAUSE)
                else:  # without scripts no timer fires, so the pause is made here
                    await asyncio.sleep(_POLL)
                    state = await self._evaluate(frame, tab_scripts.STATE)
                if state != last_state:
                    last_state, self.requests.progressed_at = state, time.monotonic()
                is_quiet = not self.requests.was_active
                if state[0] != "loading" and (is_quiet or await self._only_polls(frame)):
                    return

    async def _only_polls(self, frame: str) -> bool:
        """Whether the page has long stayed the same, and seems to need no open request."""
        if time.monotonic() - self.requests.progressed_at < self._poll_patience:
            return False
        missing = self.requests.missing.values()
        waiting = [each for each in missing if each.cause == completeness.UNANSWERED]
        if any(not each.is_data and each.is_own(self._task.url) for each in waiting):
            return False
        html, _ = await self._read(frame)
        # Between two polls no request is open, and an empty page may be waiting for a later one.
        return not self._rendering(html).needed(waiting or [Missing(self._task.url, True)])

    async def _read(self, frame: str) -> tuple[str, list[str]]:
        limit = self._settings.max_body
        call = f"({tab_scripts.READ})({json.dumps(self._task.url.partition('#')[0])}, {limit})"
        address, html, length, frames = await self._evaluate(frame, call)
        if not urls.resolve(address):
            raise FetchFailure("error", f"the page replaced itself with {address:.200}")
        if max(length, len(html.encode())) > limit:
            raise FetchFailure("limit", f"the rendered page is over max_body ({limit:,} bytes)")
        return html, frames

    async def _evaluate(self, frame: str, expression: str) -> Any:
        """Runs a script in an isolated world, where the page cannot have redefined anything."""
        world = await self._session.send("Page.createIsolatedWorld", {"frameId": frame})
        script = {"contextId": world["executionContextId"], "expression": expression}
        options = {"awaitPromise": True, "returnByValue": True}
        answer = await self._session.send("Runtime.evaluate", script | options)
        if "exceptionDetails" in answer:
            cause = answer["result"].get("description", "").partition("\n")[0]
            raise FetchFailure("error", f"the rendered page could not be read: {cause}")
        return answer["result"].get("value")

    # Cookies

    async def _set_cookie(self, cookie: Cookie) -> None:
        name, value = (
            text.encode(errors="surrogateescape").decode(errors="replace")
            for text in (cookie.name, cookie.value)
        )
        told = {
            "domain": "." * cookie.for_subdomains + cookie.domain,
            "path": cookie.path,
            "name": name,
            "value": value,
            "secure": cookie.secure,
            "httpOnly": cookie.http_only,
            "expires": cookie.expires or -1,
        }
        try:
            await self._session.send("Network.setCookie", told)
        except Error:
            self.requests.report("render", f"the browser refused the cookie '{name:.100}'")

    async def _cookies(self) -> dict[object, Cookie]:
        """The cookies of the page's own domain. Third-party cookies are dropped with the tab."""
        assert self._context is not None
        own = urls.domain_of(urls.host_of(self._task.url))
        cookies = map(_from_chromium, await self._context.cookies())
        return {cookie.key: cookie for cookie in cookies if cookie.site == own}


def _from_chromium(told: Any) -> Cookie:
    return Cookie(
        told["domain"].strip(".[]"),
        told["name"],
        told["value"].encode(errors="replace").decode(),
        told["path"],
        for_subdomains=told["domain"].startswith("."),
        secure=told["secure"],
        http_only=told["httpOnly"],
        expires=max(0, int(told["expires"])),
    )


async def _cancel(tasks: Iterable[asyncio.Task[Any]]) -> None:
    tasks = list(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
