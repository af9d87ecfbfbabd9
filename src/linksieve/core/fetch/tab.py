"""One page in one tab: answering its requests, waiting until it settles, and reading it.

Requests are taken over through the DevTools protocol. Playwright's own routing would let redirects
past it, and waives the same-origin policy for the answers that it gives.
"""

import asyncio
import base64
import json
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from playwright.async_api import Browser, BrowserContext, CDPSession, Error

from linksieve.core import urls
from linksieve.core.fetch import completeness, tab_scripts
from linksieve.core.fetch.completeness import Missing, RenderedCopy, Rendering
from linksieve.core.fetch.config import FetchSettings
from linksieve.core.fetch.cookies import Cookie, CookieChanges
from linksieve.core.fetch.response import XHTML, HttpResponse
from linksieve.core.fetch.subresources import DATA_KINDS, Subresources, is_loaded, is_media
from linksieve.core.fetch.task import FetchResult, FetchTask, PageActions
from linksieve.core.parse import markup
from linksieve.core.parse.records import PageProblem
from linksieve.core.rules.actions import NOT_SENT
from linksieve.core.rules.script_guard import ScriptGuard

_POLL = 0.1  # seconds between looks for the selector of `wait_for`
_SHARE_FOR_SETTLING = 0.8  # of request_timeout; the rest is for reading a page that never does
_SHARE_FOR_POLLS = 1 / 6  # of request_timeout, for which a page that polls must stay the same
_LOOK_EVERY = 0.5  # seconds, while requests are open
_MOST_RELOADS = 3
_REQUESTS_AT_ONCE = 6  # as browsers allow for one host
_MOST_REQUESTS = 1000  # of one page, several times what a heavy one makes
_UNDONE_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
_NOT_FOR_DOCUMENTS = ("content-type", "content-disposition", "refresh")
_SANDBOX = re.compile(r"(?:^|[;,])\s*sandbox(?![^\s;,])([^;,]*)")


class RenderError(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class IncompletePage(RenderError):
    """A temporary failure, like that of a body that is cut short."""

    def __init__(self, missing: Missing) -> None:
        super().__init__("body", f"the page is incomplete, as {missing}")


class Tab:
    """Each has a browser context of its own, so pages share no process, storage or cookies."""

    _session: CDPSession

    def __init__(
        self,
        task: FetchTask,
        visit: FetchResult,
        subresources: Subresources,
        settings: FetchSettings,
    ) -> None:
        self._task = task
        self._visit = visit
        self._subresources = subresources
        self._settings = settings
        self._context: BrowserContext | None = None
        self._document: HttpResponse | None = None  # until Chromium has asked for it
        self._served = HttpResponse()
        self._runs_scripts = True
        self._frame = ""
        self._reloads = 0
        self._is_being_read = False
        self._poll_patience = _SHARE_FOR_POLLS * settings.request_timeout
        self.reloaded: HttpResponse | None = None  # the answer to the page's last reload
        self._missing: dict[object, Missing] = {}  # requests that are open, or have failed
        self._got_data = False
        self._paths: set[str] = set()
        self._progressed_at = time.monotonic()
        self._navigations: dict[str, None] = {}
        self._refreshes: set[str | None] = set()
        self._answering: set[asyncio.Task[None]] = set()
        self._turns = asyncio.Semaphore(_REQUESTS_AT_ONCE)
        self._requests = 0
        self._stirred = False
        self._unfinished = ""  # what to say if the time runs out
        self._failure: asyncio.Future[BaseException] = asyncio.Future()

    async def open(self, browser: Browser) -> None:
        self._context = await browser.new_context(
            user_agent=self._settings.user_agent, service_workers="block", accept_downloads=False
        )
        page = await self._context.new_page()
        page.on("crash", lambda _: self._fail(RenderError("error", "the page crashed its tab")))
        page.on("close", lambda _: self._fail(RenderError("error", "the page's tab was closed")))
        self._session = session = await self._context.new_cdp_session(page)
        session.on("Fetch.requestPaused", self._on_request)
        session.on("Page.windowOpen", lambda event: self._note_navigation(event["url"]))
        session.on("Page.frameRequestedNavigation", self._on_leaving)
        for event in ("requestWillBeSent", "responseReceived", "loadingFinished"):
            session.on(f"Network.{event}", self._stir)
        await asyncio.gather(*(session.send(f"{d}.enable") for d in ("Fetch", "Page", "Network")))

    async def render(self, reply: HttpResponse, encoding: str) -> tuple[str, list[str]]:
        # The cookies that came with it reach the tab with the crawl's.
        self._document = self._as_document(reply, encoding)
        self._document.headers.pop("set-cookie", None)
        limit = self._settings.request_timeout
        loading = asyncio.create_task(self._load())
        try:
            either: list[asyncio.Future[Any]] = [loading, self._failure]
            await asyncio.wait(either, timeout=limit, return_when=asyncio.FIRST_COMPLETED)
        finally:
            await _cancel([loading])
        if self._failure.done():
            raise self._failure.result()
        if loading.cancelled():
            raise RenderError("limit", f"the page hung its tab for request_timeout ({limit:g} s)")
        html, navigations = loading.result()
        is_xhtml = (self.reloaded or reply).media_type == XHTML
        return markup.from_xhtml(html) if is_xhtml else html, navigations

    async def close(self) -> None:
        try:
            if self._context:
                await self._context.close()
        finally:
            await _cancel(self._answering)

    async def _load(self) -> tuple[str, list[str]]:
        patience = _SHARE_FOR_SETTLING * self._settings.request_timeout
        deadline = asyncio.get_running_loop().time() + patience
        added, removed = self._visit.cookies or CookieChanges()
        jar = [cookie for cookie in (*self._task.cookies, *added) if cookie not in removed]
        await asyncio.gather(*map(self._set_cookie, jar))
        cookies_before = await self._cookies()
        opened = await self._session.send("Page.navigate", {"url": self._task.url})
        if refusal := opened.get("errorText"):
            raise RenderError("error", f"the browser would not open the page: {refusal}")
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline) as settling:
                await self._get_ready(opened["frameId"])
        self._is_being_read = True
        html, frames = await self._read(opened["frameId"])
        if settling.expired():
            self._report("limit", f"{self._unfinished} after {patience:g} s, and was read")
        long_ago = time.monotonic() - self._poll_patience
        missing = [each for each in self._missing.values() if each.open_since <= long_ago]

        cookies = await self._cookies()
        changed = [cookie for key, cookie in cookies.items() if cookie != cookies_before.get(key)]
        gone = [cookie for cookie in jar if cookie.key in cookies_before.keys() - cookies.keys()]
        if changed or gone:
            kept = [cookie for cookie in added if cookie not in gone]
            self._visit.cookies = CookieChanges([*kept, *changed], [*removed, *gone])
        if needed := self._rendering(html).needed(missing):
            raise IncompletePage(needed)
        for each in missing:
            self._report("render", str(each))
        # The parser finds these in the HTML, and gives them their own kinds.
        known = {self._task.url, *self._refreshes, *map(urls.resolve, frames)}
        return html, [url for url in self._navigations if url not in known]

    def _rendering(self, html: str) -> Rendering:
        task, has_left = self._task, bool(self._navigations.keys() - {self._task.url})
        copy = task.contexts.get(RenderedCopy)
        return Rendering(task.url, self._served, html, copy, self._got_data, has_left)

    async def _get_ready(self, frame: str) -> None:
        wait_for, scroll = self._task.contexts.get(PageActions, PageActions())
        if wait_for:
            self._unfinished = f"the page had no match for wait_for ({wait_for})"
            await self._wait_for(frame, wait_for)
        self._unfinished = completeness.STILL_LOADING
        await self._settle(frame)
        if not self._runs_scripts:
            return
        for _ in range(scroll):
            self._unfinished = "the page was still being scrolled"
            extent = await self._evaluate(frame, tab_scripts.EXTENT)
            await self._evaluate(frame, tab_scripts.SCROLL)
            await self._settle(frame)
            if await self._evaluate(frame, tab_scripts.EXTENT) == extent:
                return
        if scroll:
            self._report("limit", f"the page was still growing at the last scroll ({scroll})")

    async def _wait_for(self, frame: str, selector: str) -> None:
        while True:
            with suppress(Error):  # as in `_settle`
                if await self._evaluate(frame, f"({tab_scripts.MATCHES})({json.dumps(selector)})"):
                    return
            await asyncio.sleep(_POLL)

    async def _settle(self, frame: str) -> None:
        last_state, self._progressed_at = None, time.monotonic()
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_EVERY):
                    while self._answering:
                        await asyncio.wait(self._answering)
            self._stirred = bool(self._answering)
            with suppress(Error):  # the document is not in its frame yet, or is being replaced
                if self._runs_scripts:
                    state = await self._evaluate(frame, tab_scripts.STATE_AFTER_PAUSE)
                else:  # so no timer would fire
                    await asyncio.sleep(_POLL)
                    state = await self._evaluate(frame, tab_scripts.STATE)
                if state != last_state:
                    last_state, self._progressed_at = state, time.monotonic()
                if state[0] != "loading" and (not self._stirred or await self._only_polls(frame)):
                    return

    async def _only_polls(self, frame: str) -> bool:
        """Whether the page has long stayed the same, and seems to need no open request."""
        if time.monotonic() - self._progressed_at < self._poll_patience:
            return False
        waiting = [each for each in self._missing.values() if each.cause == completeness.UNANSWERED]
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
            raise RenderError("error", f"the page replaced itself with {address:.200}")
        if max(length, len(html.encode())) > limit:
            raise RenderError("limit", f"the rendered page is over max_body ({limit:,} bytes)")
        return html, frames

    async def _evaluate(self, frame: str, expression: str) -> Any:
        """In a world of its own, where the page's scripts cannot have redefined anything."""
        world = await self._session.send("Page.createIsolatedWorld", {"frameId": frame})
        options = {"contextId": world["executionContextId"], "expression": expression}
        answer = await self._session.send(
            "Runtime.evaluate", options | {"awaitPromise": True, "returnByValue": True}
        )
        if "exceptionDetails" in answer:
            cause = answer["result"].get("description", "").partition("\n")[0]
            raise RenderError("error", f"the rendered page could not be read: {cause}")
        return answer["result"].get("value")

    # The page's requests.

    def _on_request(self, event: dict[str, Any]) -> None:
        self._stir(event)
        answering = asyncio.create_task(self._answer(event))
        self._answering.add(answering)
        answering.add_done_callback(self._answered)

    def _answered(self, answering: asyncio.Task[None]) -> None:
        self._answering.discard(answering)
        if not answering.cancelled() and (error := answering.exception()):
            self._fail(error)

    async def _answer(self, event: dict[str, Any]) -> None:
        request = {"requestId": event["requestId"]}
        kind, asked = event["resourceType"], event["request"]
        self._frame = self._frame or event["frameId"]
        is_reload = kind == "Document" and event["frameId"] == self._frame and self._is_self(asked)
        if reply := await (self._reload(asked) if is_reload else self._reply_to(kind, asked)):
            with suppress(Error):  # Chromium refuses the headers, so the request fails
                await self._session.send("Fetch.fulfillRequest", request | _response(reply))
                return
        with suppress(Error):  # the page has withdrawn the request
            await self._session.send("Fetch.failRequest", request | {"errorReason": "Aborted"})

    async def _reply_to(self, kind: str, asked: dict[str, Any]) -> HttpResponse | None:
        headers = _headers_of(asked)
        if kind == "Document":
            document, self._document = self._document, None
            if document is None and asked["method"] == "GET":
                self._note_navigation(asked["url"] + asked.get("urlFragment", ""))
            return document
        if not is_loaded(kind, headers) or not (url := urls.resolve(asked["url"])):
            return None
        guard, method = self._task.contexts.get(ScriptGuard), asked["method"]
        if guard and guard.refuses(method, url, headers, asked.get("postData", "")):
            self._report(NOT_SENT, f"a script's {method} of {url:.200}")
            return None
        self._requests += 1
        if self._requests > _MOST_REQUESTS:
            self._report("limit", f"the page's requests past {_MOST_REQUESTS:,} were not made")
            return None
        return await self._fetch(url, kind, headers, asked)

    async def _fetch(
        self, url: str, kind: str, headers: dict[str, str], asked: dict[str, Any]
    ) -> HttpResponse | None:
        if (path := url.partition("?")[0]) not in self._paths:
            self._paths.add(path)
            self._progressed_at = time.monotonic()
        # A reload starts a new table, which the old document's requests must not reach.
        missing, key = self._missing, (url, asked["method"], asked.get("postData"))
        is_data, may_fill = kind in DATA_KINDS, kind != "Stylesheet"
        if may_fill:
            missing.setdefault(key, Missing(url, is_data, open_since=time.monotonic()))
        async with self._turns:
            reply = await self._subresources.fetch(url, kind, headers, asked)
        if may_fill and (cause := completeness.failure_of(reply, is_data=is_data)):
            missing[key] = Missing(url, is_data, cause)
        else:
            missing.pop(key, None)
            self._got_data |= is_data and reply.ok and bool(reply.body)
            if reply.fault:
                self._report("render", str(Missing(url, is_data, reply.fault.detail)))
        return None if reply.fault or is_media(reply) else reply

    def _is_self(self, asked: dict[str, Any]) -> bool:
        """Whether the page, once it has been handed over, asks for its own URL."""
        route = urls.route_of(asked["url"] + asked.get("urlFragment", ""))
        is_same = f"{urls.resolve(asked['url'])}{route}" == self._task.url
        return is_same and asked["method"] == "GET" and self._document is None

    async def _reload(self, asked: dict[str, Any]) -> HttpResponse | None:
        if self._is_being_read:
            return None
        self._reloads += 1
        self._progressed_at = time.monotonic()
        if self._reloads > _MOST_RELOADS:
            self._report("limit", f"the page's reloads past {_MOST_RELOADS} were not made")
            return None
        url = self._task.url.partition("#")[0]
        reply = await self._subresources.fetch(url, "Document", _headers_of(asked), asked)
        self._progressed_at = time.monotonic()
        if self._is_being_read:
            return None
        self.reloaded, self._missing, self._got_data = reply, {}, False
        if reply.fault or not (reply.ok and reply.is_html):  # the tab takes only its cookies
            cookies = {"set-cookie": reply.headers.get("set-cookie", [])}
            reply = HttpResponse(200, cookies, body=b"")
        return self._as_document(reply, markup.decode(reply.body or b"", reply.charset)[1])

    def _as_document(self, reply: HttpResponse, encoding: str) -> HttpResponse:
        policies = ",".join(reply.headers.get("content-security-policy", ())).lower()
        self._runs_scripts = all("allow-scripts" in s.split() for s in _SANDBOX.findall(policies))
        self._served = reply
        headers = {n: values for n, values in reply.headers.items() if n not in _NOT_FOR_DOCUMENTS}
        headers["content-type"] = [f"{reply.media_type or 'text/html'}; charset={encoding}"]
        return HttpResponse(200, headers, body=reply.body)

    def _on_leaving(self, event: dict[str, Any]) -> None:
        if event["reason"] == "metaTagRefresh":
            self._refreshes.add(urls.resolve(event["url"]))

    def _note_navigation(self, target: str) -> None:
        if len(self._navigations) >= self._settings.max_links:
            self._report("limit", "navigations past max_links were left")
        elif url := urls.resolve(target):
            self._navigations[url + urls.route_of(target)] = None

    def _stir(self, _event: object) -> None:
        self._stirred = True

    def _fail(self, error: BaseException) -> None:
        if not self._failure.done():
            self._failure.set_result(error)

    def _report(self, source: str, message: str) -> None:
        if (source, message) not in self._visit.facts.problems:
            self._visit.facts.problems.append(PageProblem(source, message))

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
            self._report("render", f"the browser refused the cookie '{name:.100}'")

    async def _cookies(self) -> dict[object, Cookie]:
        """Those of the page's own domain. A third party's last as long as the tab."""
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


def _headers_of(asked: dict[str, Any]) -> dict[str, str]:
    return {name.lower(): value for name, value in asked["headers"].items()}


def _response(reply: HttpResponse) -> dict[str, Any]:
    lines = [
        f"{name}: {value}"
        for name, values in reply.headers.items()
        for value in values
        if name not in _UNDONE_HEADERS
    ]
    return {
        "responseCode": reply.status,
        "responsePhrase": "OK" if reply.ok else "-",  # Chromium has none for an unusual status
        "binaryResponseHeaders": base64.b64encode("\0".join(lines).encode("latin-1")).decode(),
        "body": base64.b64encode(reply.body or b"").decode(),
    }


async def _cancel(tasks: Iterable[asyncio.Task[Any]]) -> None:
    tasks = list(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
