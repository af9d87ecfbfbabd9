"""Answering a rendered page's requests with the crawl's client, and noting those that fail.

Requests are intercepted through the DevTools protocol. Playwright's own routing would miss
redirects, and turns off the same-origin policy for the responses that it gives.
"""

import asyncio
import base64
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.async_api import CDPSession, Error

from linksieve.core import urls
from linksieve.core.fetch import completeness, subresources
from linksieve.core.fetch.completeness import Missing
from linksieve.core.fetch.config import FetchSettings
from linksieve.core.fetch.response import HttpResponse
from linksieve.core.fetch.subresources import DATA_KINDS, Subresources, headers_of, is_loaded
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.parse import markup
from linksieve.core.parse.records import PageProblem
from linksieve.core.rules.actions import NOT_SENT
from linksieve.core.rules.script_guard import ScriptGuard

_MOST_RELOADS = 3
_REQUESTS_AT_ONCE = 6  # as browsers allow for one host
_MOST_REQUESTS = 1000  # of one page, several times what a heavy one makes
_UNDONE_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
_NOT_FOR_DOCUMENTS = ("content-type", "content-disposition", "refresh")
_SANDBOX = re.compile(r"(?:^|[;,])\s*sandbox(?![^\s;,])([^;,]*)")


@dataclass(eq=False)
class TabRequests:
    """The tab reads the public attributes to decide when its page has settled."""

    task: FetchTask
    visit: FetchResult
    loader: Subresources
    settings: FetchSettings

    def __post_init__(self) -> None:
        self._document: HttpResponse | None = None  # until Chromium has asked for it
        self.served = HttpResponse()
        self.runs_scripts = True
        self._frame = ""
        self._reloads = 0
        self.is_being_read = False
        self.reloaded: HttpResponse | None = None  # the answer to the page's last reload
        self.missing: dict[object, Missing] = {}  # requests that are open, or have failed
        self.got_data = False
        self._paths: set[str] = set()
        self.progressed_at = time.monotonic()
        self.navigations: dict[str, None] = {}
        self.refreshes: set[str | None] = set()
        self.answering: set[asyncio.Task[None]] = set()
        self._slots = asyncio.Semaphore(_REQUESTS_AT_ONCE)
        self._requests = 0
        self.was_active = False  # whether the network was used since the tab last reset this
        self.failure: asyncio.Future[BaseException] = asyncio.Future()

    async def intercept(self, session: CDPSession) -> None:
        self._session = session
        session.on("Fetch.requestPaused", self._on_request)
        session.on("Page.windowOpen", lambda event: self._note_navigation(event["url"]))
        session.on("Page.frameRequestedNavigation", self._on_leaving)
        for event in ("requestWillBeSent", "responseReceived", "loadingFinished"):
            session.on(f"Network.{event}", self._note_activity)
        await asyncio.gather(*(session.send(f"{d}.enable") for d in ("Fetch", "Page", "Network")))

    def serve(self, reply: HttpResponse, encoding: str) -> None:
        """Sets the page that the tab opens. Its cookies reach the tab with the crawl's."""
        self._document = self._as_document(reply, encoding)
        self._document.headers.pop("set-cookie", None)

    def _on_request(self, event: dict[str, Any]) -> None:
        self._note_activity(event)
        answering = asyncio.create_task(self._answer(event))
        self.answering.add(answering)
        answering.add_done_callback(self._answered)

    def _answered(self, answering: asyncio.Task[None]) -> None:
        self.answering.discard(answering)
        if not answering.cancelled() and (error := answering.exception()):
            self.fail(error)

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
        headers = headers_of(asked)
        if kind == "Document":
            document, self._document = self._document, None
            if document is None and asked["method"] == "GET":
                self._note_navigation(asked["url"] + asked.get("urlFragment", ""))
            return document
        if not is_loaded(kind, headers) or not (url := urls.resolve(asked["url"])):
            return None
        guard, method = self.task.contexts.get(ScriptGuard), asked["method"]
        if guard and guard.refuses(method, url, headers, asked.get("postData", "")):
            self.report(NOT_SENT, f"a script's {method} of {url:.200}")
            return None
        self._requests += 1
        if self._requests > _MOST_REQUESTS:
            self.report("limit", f"the page's requests past {_MOST_REQUESTS:,} were not made")
            return None
        return await self._fetch(url, kind, asked)

    async def _fetch(self, url: str, kind: str, asked: dict[str, Any]) -> HttpResponse | None:
        if (path := url.partition("?")[0]) not in self._paths:
            self._paths.add(path)
            self.progressed_at = time.monotonic()
        # A reload replaces `self.missing`. The old document's requests must not change the new one.
        missing, key = self.missing, (url, asked["method"], asked.get("postData"))
        is_data, may_fill = kind in DATA_KINDS, kind != "Stylesheet"
        if may_fill:
            missing.setdefault(key, Missing(url, is_data, open_since=time.monotonic()))
        async with self._slots:
            reply = await self.loader.fetch(url, kind, asked)
        if may_fill and (cause := completeness.failure_of(reply, is_data=is_data)):
            missing[key] = Missing(url, is_data, cause)
        else:
            missing.pop(key, None)
            self.got_data |= is_data and reply.ok and bool(reply.body)
            if reply.fault:
                self.report("render", str(Missing(url, is_data, reply.fault.detail)))
        return None if reply.fault or subresources.is_media(reply) else reply

    def _is_self(self, asked: dict[str, Any]) -> bool:
        """Whether the page asks for its own URL again, after it was served."""
        route = urls.route_of(asked["url"] + asked.get("urlFragment", ""))
        is_same = f"{urls.resolve(asked['url'])}{route}" == self.task.url
        return is_same and asked["method"] == "GET" and self._document is None

    async def _reload(self, asked: dict[str, Any]) -> HttpResponse | None:
        if self.is_being_read:
            return None
        self._reloads += 1
        self.progressed_at = time.monotonic()
        if self._reloads > _MOST_RELOADS:
            self.report("limit", f"the page's reloads past {_MOST_RELOADS} were not made")
            return None
        url = self.task.url.partition("#")[0]
        reply = await self.loader.fetch(url, "Document", asked)
        self.progressed_at = time.monotonic()
        if self.is_being_read:
            return None
        self.reloaded, self.missing, self.got_data = reply, {}, False
        if reply.fault or not (reply.ok and reply.is_html):  # the tab takes only its cookies
            cookies = {"set-cookie": reply.headers.get("set-cookie", [])}
            reply = HttpResponse(200, cookies, body=b"")
        return self._as_document(reply, markup.decode(reply.body or b"", reply.charset)[1])

    def _as_document(self, reply: HttpResponse, encoding: str) -> HttpResponse:
        policies = ",".join(reply.headers.get("content-security-policy", ())).lower()
        self.runs_scripts = all("allow-scripts" in s.split() for s in _SANDBOX.findall(policies))
        self.served = reply
        headers = {n: values for n, values in reply.headers.items() if n not in _NOT_FOR_DOCUMENTS}
        headers["content-type"] = [f"{reply.media_type or 'text/html'}; charset={encoding}"]
        return HttpResponse(200, headers, body=reply.body)

    def _on_leaving(self, event: dict[str, Any]) -> None:
        if event["reason"] == "metaTagRefresh":
            self.refreshes.add(urls.resolve(event["url"]))

    def _note_navigation(self, target: str) -> None:
        if len(self.navigations) >= self.settings.max_links:
            self.report("limit", "navigations past max_links were left")
        elif url := urls.resolve(target):
            self.navigations[url + urls.route_of(target)] = None

    def _note_activity(self, _event: object) -> None:
        self.was_active = True

    def fail(self, error: BaseException) -> None:
        if not self.failure.done():
            self.failure.set_result(error)

    def report(self, source: str, message: str) -> None:
        if (source, message) not in self.visit.facts.problems:
            self.visit.facts.problems.append(PageProblem(source, message))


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
