"""One fetch: the request, the HTML gate, parsing, and the page hooks around them."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

import xxhash

from linksieve.core import urls
from linksieve.core.errors import LinksieveError
from linksieve.core.fetch.config import WorkerConfig
from linksieve.core.fetch.hooks import Exchange, Proceed
from linksieve.core.fetch.http import Client
from linksieve.core.fetch.outcome import judge
from linksieve.core.fetch.response import XHTML, HttpRequest, HttpResponse, WantedBodies
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.parse import actions, json_page, markup, redaction, references, routes
from linksieve.core.parse.facts import Extras, PageFacts
from linksieve.core.parse.page import Page
from linksieve.core.parse.records import FoundLink, Links
from linksieve.core.rules.challenges import CHALLENGE, challenge_on
from linksieve.core.rules.file_types import DOCUMENT_TYPES, JSON
from linksieve.core.rules.redactor import Redactor
from linksieve.core.rules.robots import product_token
from linksieve.core.rules.secrets import is_secret, secrets_of_body, secrets_of_header
from linksieve.core.text import describe_error, to_json

if TYPE_CHECKING:
    from linksieve.core.fetch.browser import Browser

# Flag arithmetic is slow.
_HTML, _TEXT, _JSON = int(Extras.HTML), int(Extras.TEXT), int(Extras.JSON)
_REFERENCES, _RENDERED = int(Extras.REFERENCES), int(Extras.RENDERED)
_LONGEST_TURN = 0.05  # seconds
_SMALL_PAGE = 1 << 18  # characters; the trees of all pages in flight may be in memory at once


class Fetcher:
    def __init__(self, config: WorkerConfig) -> None:
        # Makes a task's request and reads its page in another process, while user code runs here.
        self.helper: (
            Callable[[FetchTask, Callable[[], None] | None], Awaitable[FetchResult]] | None
        ) = None
        self._config = config
        self._settings = config.settings
        self._has_user_code = config.has_user_code
        self._keeps_wire = any(hook.needs_wire for hook in config.hooks)
        self._robot = product_token(config.settings.user_agent)
        self._client = Client(config)
        self._browser: Browser | None = None
        self._turn_ends: float | None = None

    async def visit(
        self, task: FetchTask, on_send: Callable[[], None] | None = None
    ) -> FetchResult:
        """Whatever goes wrong with one page fails that page alone."""
        began = time.monotonic()
        if task.address_kinds:
            self._config.guard.by_host[urls.host_of(task.url)] = task.address_kinds
        request = _request_for(task, documents=self._config.converter is not None)
        request.on_send, request.is_paced = on_send, task.is_paced
        request.keeps_wire |= self._keeps_wire
        try:
            exchange = await self._exchange(task, request)
        except LinksieveError:
            raise
        except Exception as error:
            failed = PageFacts("failed", "error", describe_error(error))
            exchange = Exchange(FetchResult(failed), HttpResponse(sent_at=began))
        # The process that delegated a request does this, once its user code has seen the page.
        if not task.request:
            result, redactor = exchange.result, self._redactor_for(task, request, exchange)
            if redactor:
                result.unredacted = redaction.redact_facts(result.facts, redactor)
                result.stop = result.stop and redactor.text(result.stop)
            for hook in self._config.hooks:
                hook.answered(task, request, exchange, redactor)
            exchange.response.wire = None
        if (sent_at := exchange.response.sent_at) is not None:
            exchange.result.sent_ago = time.monotonic() - sent_at
        return exchange.result

    async def close(self) -> None:
        if self._browser:
            await self._browser.close()
        await self._client.close()

    async def _exchange(self, task: FetchTask, request: HttpRequest) -> Exchange:
        if task.purpose not in ("page", "head"):
            response = await self._client.fetch(request)
            result = judge(task, response, self._settings.max_wait)
            result.body = response.body or b""
            result.response = None if task.purpose == "file" else response
            if response.cut:
                result.facts.reason = "limit"
            return Exchange(result, response)

        if task.request:
            exchange = await self._fetch_here(task, request)
            exchange.result.response, exchange.result.page = exchange.response, exchange.page
            return exchange

        proceed: Proceed = partial(self._fetch, task, request)
        for hook in reversed(self._config.hooks):
            proceed = partial(hook.handle, task, request, proceed)
        exchange = await proceed()
        facts = exchange.result.facts
        if exchange.page and task.extras & _TEXT:
            given = json.loads(facts.user_data or "{}")
            facts.user_data = to_json({"text_content": exchange.page.text} | given)
        return exchange

    def _redactor_for(self, task: FetchTask, request: HttpRequest, exchange: Exchange) -> Redactor:
        """Adds the secrets that user code sent, and the session cookies that the site set."""
        redactor, result = self._config.redactor, exchange.result
        values = [
            secret
            for header in request.headers.items()
            for secret in secrets_of_header(*header, by_name_only=True)
        ]
        values += secrets_of_body(request.body or b"")
        if redactor.logged_in:
            jar = (*task.cookies, *(result.cookies.added if result.cookies else ()))
            values += (c.value for c in jar if is_secret(c.name, c.value, by_name_only=True))
            values += result.tokens
        return redactor.including(values) if values else redactor

    async def _fetch(self, task: FetchTask, request: HttpRequest) -> Exchange:
        if refusal := task.refusal:
            return Exchange(FetchResult(PageFacts("skipped", refusal.reason, refusal.detail)))
        # A page's text needs its tree, and the browser is here.
        stays = task.purpose != "page" or task.extras & (_RENDERED | _TEXT)
        if stays or not self.helper:
            return await self._fetch_here(task, request)
        delegated = FetchTask(task.url, "page", extras=task.extras, request=request)
        delegated.validators, delegated.last_try = task.validators, task.last_try
        delegated.address_kinds = task.address_kinds
        delegated.is_paced, on_send, request.on_send = task.is_paced, request.on_send, None
        result = await self.helper(delegated, on_send)
        # There is no response from a helper that died, perhaps just after sending the request.
        response = result.response or HttpResponse(sent_at=time.monotonic())
        page, result.response, result.page = result.page, None, None
        await self._await_turn()
        return Exchange(result, response, page)

    async def _fetch_here(self, task: FetchTask, request: HttpRequest) -> Exchange:
        response = await self._client.fetch(request)
        result = judge(
            task, response, self._settings.max_wait, documents=bool(self._config.converter)
        )
        exchange = Exchange(result, response)
        if not result.is_final:
            return exchange
        if self._has_user_code:
            await self._await_turn()
        if result.facts.state == "fetched":
            exchange.page = await self._parse(task, response, result)
        if self._has_user_code and exchange.page and len(exchange.page.html) <= _SMALL_PAGE:
            # Parsing several pages and then calling back for them keeps the CPU's caches warm.
            await asyncio.sleep(0)
            await self._await_turn()
        return exchange

    async def _await_turn(self) -> None:
        """Lets the event loop run between pages, so that slow user code delays no commit."""
        while self._turn_ends is not None and time.monotonic() > self._turn_ends:
            await asyncio.sleep(0)
        if self._turn_ends is None:
            self._turn_ends = time.monotonic() + _LONGEST_TURN
            asyncio.get_running_loop().call_soon(setattr, self, "_turn_ends", None)

    async def _parse(
        self, task: FetchTask, response: HttpResponse, result: FetchResult
    ) -> Page | None:
        facts, body = result.facts, response.body or b""
        is_xhtml = response.media_type == XHTML
        navigations: list[str] = []
        convert = self._config.converter if facts.content_type in DOCUMENT_TYPES else None
        if is_json := facts.content_type == JSON:
            html, encoding = json_page.html_of(body, response.charset, response.headers), "UTF-8"
        elif convert is None:
            html, encoding = markup.decode(body, response.charset)
        elif (converted := await convert(task.url, response, facts)) is None:
            return None
        else:
            html, encoding = converted, "UTF-8"
        is_converted = is_json or convert
        if task.extras & _RENDERED and not is_converted:
            browser = self._browser_for_use()
            if (
                rendered := await browser.render(task, response, result, encoding=encoding)
            ) is None:
                return None
            html, navigations = rendered
            body = html.encode()
        elif is_xhtml:
            html = markup.from_xhtml(html)
        facts.size, facts.content_hash = len(body), xxhash.xxh3_128_hexdigest(body)
        facts.extras = task.extras
        limit = self._settings.max_links
        page = Page(html, task.url, encoding, response.headers, max_links=limit, robot=self._robot)
        is_rewritten = is_xhtml or is_converted or task.extras & _RENDERED
        needs_bytes = self._has_user_code or task.request  # for selectors, or to travel
        if needs_bytes and not is_rewritten and markup.is_plain_utf8(body, html, encoding):
            page.utf8 = body
        if not is_converted and (
            challenge := challenge_on(page.url, page.title or "", page.text, page.links.urls)
        ):
            facts.state, facts.reason, facts.detail = "failed", CHALLENGE, challenge
            return None
        if task.extras & _RENDERED:
            routes.add_to_links(page)
        self._read(page, result)
        if convert:
            facts.anchors = None  # a reader's program takes #page=3, which names no element
        if navigations:
            facts.links = Links.of(
                [*facts.links, *(FoundLink(url, "script") for url in navigations)]
            )
        return page

    def _read(self, page: Page, result: FetchResult) -> None:
        facts, logged_in = result.facts, self._config.redactor.logged_in
        facts.read(page)
        result.tokens = redaction.tokens_of(page) if logged_in else ()
        facts.links = actions.with_actions_refused(page, result.tokens, logged_in=logged_in)
        if facts.extras & _REFERENCES:
            facts.assets, facts.anchors = references.assets_of(page), references.anchors_of(page)
            facts.fragment_links = references.fragment_links_of(page)
        elif page.url.startswith("https:"):
            facts.assets = references.insecure_assets_of(page)
        if facts.extras & _HTML:
            facts.keep_html(page.html)

    def _browser_for_use(self) -> "Browser":
        if self._browser is None:
            from linksieve.core.fetch.browser import Browser

            self._browser = Browser(self._client, self._settings)
        return self._browser


def _request_for(task: FetchTask, *, documents: bool) -> HttpRequest:
    if task.request:
        return task.request
    if task.purpose == "head":
        return HttpRequest(task.url, lambda _: False, "HEAD", cookies=task.cookies)
    if task.purpose != "page":
        return HttpRequest(
            task.url,
            lambda response: response.ok and task.purpose == "file",
            "HEAD" if task.purpose == "probe" else "GET",
            {"Accept": task.accept},
            cookies=task.cookies,
            cut_at=task.max_size,
        )
    wanted = WantedBodies(documents=documents, json=bool(task.extras & _JSON))
    request = HttpRequest(task.url, wanted, cookies=task.cookies)
    request.html_only, request.documents = not wanted.json, documents
    if stored := task.validators:
        conditions = {"If-None-Match": stored.etag, "If-Modified-Since": stored.last_modified}
        # They are sent back with exactly the bytes that were received.
        request.headers = {
            name: value.encode("latin-1").decode(errors="surrogateescape")
            for name, value in conditions.items()
            if value
        }
    return request
