"""One HTTP exchange through libcurl. It follows no redirect: every hop goes through the sieve."""

import asyncio
import time
from contextlib import closing
from functools import lru_cache

import pycurl

from linksieve.core import urls
from linksieve.core.fetch import issuers
from linksieve.core.fetch.config import WorkerConfig
from linksieve.core.fetch.cookie_headers import cookie_changes
from linksieve.core.fetch.cookies import CookieChanges, pairs_of
from linksieve.core.fetch.handle import (
    CurlError,
    Handle,
    Route,
    ca_file_of,
    header_lines,
    pop_cookies,
)
from linksieve.core.fetch.proxies import local_addresses, proxy_for
from linksieve.core.fetch.response import (
    FetchError,
    HttpRequest,
    HttpResponse,
)
from linksieve.core.fetch.transfers import open_transfers

_BASE_HEADERS = {
    "accept": "Accept: text/html,application/xhtml+xml,*/*;q=0.8",
    "accept-encoding": "Accept-Encoding: gzip, deflate, br",
    # With no value, these stop libcurl from adding its own.
    "expect": "Expect:",
    "content-type": "Content-Type:",
}
_NO_ISSUER = "unable to get local issuer certificate"
_LARGEST_CERTIFICATE = 64 * 1024


class Client:
    def __init__(self, config: WorkerConfig) -> None:
        self._config = config
        self._transfers = open_transfers(config.kept_connections)
        self._without_http2: set[str] = set()
        self._idle: list[Handle] = []
        # For each origin whose chain of certificates was short, the ones that it needs.
        self._certificates: dict[str, asyncio.Task[bytes | None]] = {}
        self._route = lru_cache(maxsize=4096)(self._plan_route)
        self._typed_names = {
            (urls.host_of(origin), name)
            for origin, headers in config.headers.items()
            for name, _ in pairs_of(pop_cookies(header_lines(headers)))
        }

    async def fetch(self, request: HttpRequest) -> HttpResponse:
        origin = urls.origin_of(request.url)
        if serve := self._config.local_servers.get(origin):
            return serve(request)
        if (reachable := self._config.reachable) and not reachable.covers(origin):
            return HttpResponse(fault=FetchError("address", "it is outside the allowed hosts"))
        route = self._route(origin)
        refusal = route.refusal
        if route.lookup:
            for address in await asyncio.shield(route.lookup):
                refusal = refusal or self._config.guard.refuses(route.host, address)
        if refusal:
            return HttpResponse(fault=FetchError("address", refusal))
        if origin not in self._certificates:
            handle = self._idle.pop() if self._idle else Handle(self._config)
            response = await self._exchange(handle, request, route)
            self._idle.append(handle)
            if not (response.fault and _NO_ISSUER in response.fault.detail):
                return response
            if origin not in self._certificates:
                self._certificates[origin] = asyncio.create_task(self._complete_chain(origin))
        certificates = await asyncio.shield(self._certificates[origin])
        handle = Handle(self._config, certificates)
        with closing(handle.curl):
            return await self._exchange(handle, request, route)

    async def close(self) -> None:
        for task in self._certificates.values():
            task.cancel()
        await self._transfers.close()
        for handle in self._idle:
            handle.curl.close()

    async def _exchange(self, handle: Handle, request: HttpRequest, route: Route) -> HttpResponse:
        origin = urls.origin_of(request.url)
        handle.on_send = request.on_send and self._transfers.callback(request.on_send)
        is_safe = request.method in ("GET", "HEAD")
        for fresh in (False, True, True):
            http2 = origin.startswith("https") and origin not in self._without_http2
            handle.begin(request, route, fresh=fresh, http2=http2)
            error = await self._perform(handle)
            if falls_back := http2 and handle.failed_in_http2(error):
                self._without_http2.add(origin)
            # A kept-alive connection died unanswered. libcurl would try every other idle one.
            died = handle.sends > 1 and not fresh
            if request.is_paced or not (is_safe and (falls_back or died)):
                break
        response = handle.finish(error)
        response.needs_http1 = falls_back and is_safe
        if set_cookies := response.headers.get("set-cookie"):
            changes = cookie_changes(request.url, request.cookies, set_cookies)
            response.cookies = changes if route.typed_cookies else self._sparing_typed(changes)
        return response

    async def _complete_chain(self, origin: str) -> bytes | None:
        """Read the server's certificates on a connection that carries no request."""
        handle, route = Handle(self._config), self._route(origin)._replace(verifies=False)
        with closing(handle.curl) as curl:
            handle.begin(HttpRequest(f"{origin}/", bool), route, fresh=True, http2=False)
            curl.setopt(pycurl.CONNECT_ONLY, 1)
            curl.setopt(pycurl.OPT_CERTINFO, 1)
            if await self._perform(handle):
                return None
            named = issuers.issuer_urls(curl.getinfo(pycurl.INFO_CERTINFO))
        return await issuers.with_intermediates(
            ca_file_of(self._config), named, self._certificate_at
        )

    async def _certificate_at(self, href: str) -> bytes | None:
        """A stranger names the URL, so it is never one that gets the user's credentials."""
        url = urls.resolve(href)
        if url is None or url.startswith("https") or urls.origin_of(url) in self._config.headers:
            return None
        request = HttpRequest(url, lambda response: response.ok, cut_at=_LARGEST_CERTIFICATE)
        return (await self.fetch(request)).body

    async def _perform(self, handle: Handle) -> CurlError | None:
        try:
            await self._transfers.perform(handle.curl)
        except pycurl.error as error:
            return CurlError(*error.args)
        return None

    def _sparing_typed(self, changes: CookieChanges) -> CookieChanges:
        """An origin that was not sent the user's cookies must not overwrite them with its own."""
        added, now = changes.added, time.time()
        for host, name in self._typed_names:
            added = [each for each in added if not (each.name == name and each.is_for(host, now))]
        return changes._replace(added=added)

    def _plan_route(self, origin: str) -> Route:
        host, config = urls.host_of(origin), self._config
        proxy = proxy_for(origin, config.settings.proxy)
        spelled = urls.address_of(host) or ("127.0.0.1" if urls.is_loopback(host) else None)
        needs_lookup = proxy and not spelled and not config.guard.trusts_name(host)
        headers = _BASE_HEADERS | header_lines(config.headers.get(origin, {}))
        typed_cookies = pop_cookies(headers)
        return Route(
            host,
            proxy,
            headers,
            typed_cookies,
            config.guard.refuses(host, str(spelled)) if spelled else None,
            local_addresses(host) if needs_lookup else None,
            host not in config.unverified_hosts,
        )
