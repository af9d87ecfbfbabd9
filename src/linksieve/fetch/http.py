"""One HTTP exchange through libcurl. It follows no redirect: every hop goes through the sieve."""

import os
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import pycurl

from linksieve import urls
from linksieve.fetch.response import (
    SNIFF_LENGTH,
    BodyError,
    FetchError,
    HttpResponse,
    decompress,
    starts_like_html,
    too_large,
)
from linksieve.fetch.task import WorkerConfig
from linksieve.store.records import Portable

_BASE_HEADERS = {
    "accept": "Accept: text/html,application/xhtml+xml,*/*;q=0.8",
    "accept-encoding": "Accept-Encoding: gzip, deflate, br",
    "expect": "Expect:",
}
# An unwanted redirect or error body this small costs less to read than a new connection does.
_WORTH_DRAINING = 16 * 1024
_HEADER_LIMIT = "the headers are over 100 KB a line or 300 KB in all"  # libcurl's own limits
_E_TOO_LARGE = 100
_NOT_RETRIED = {
    pycurl.E_URL_MALFORMAT: "no-answer",
    pycurl.E_PEER_FAILED_VERIFICATION: "tls",
    pycurl.E_SSL_CACERT_BADFILE: "tls",
}


@dataclass(slots=True)
class Request(Portable):
    url: str
    # Asked once the headers are in. An unwanted body is not downloaded.
    wants_body: Callable[[HttpResponse], bool]
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    cookies: Sequence[str] = ()
    html_only: bool = False  # drop an untyped body as soon as it shows that it is not HTML
    cut_at: int | None = None  # keep the start of a longer body, rather than refuse it
    on_send: Callable[[], None] | None = None
    is_paced: bool = False  # so it may be sent again only as a retry, after the host's delay


class _Socket(socket.socket):
    """pycurl keeps a duplicate and lets go of this one, which is no cause for a warning."""

    def __del__(self) -> None:
        self.close()


class _Route(NamedTuple):
    """How requests to one origin are made."""

    host: str
    proxy: str
    headers: dict[str, str]
    refusal: str | None


def proxy_for(origin: str, chosen: str | None) -> str:
    """The proxy to use, or the empty string."""
    if chosen is not None:
        return chosen
    if not any(name.lower().endswith("_proxy") for name in os.environ):
        return ""
    from urllib import request

    proxies = request.getproxies_environment()
    scheme, _, authority = origin.partition("://")
    if request.proxy_bypass_environment(authority, proxies):  # type: ignore[attr-defined]
        return ""
    return proxies.get(scheme) or proxies.get("all", "")


class Client:
    def __init__(self, config: WorkerConfig) -> None:
        self._config = config
        self._multi = pycurl.AsyncCurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, max(128, 2 * config.settings.concurrency))
        self._idle: list[_Handle] = []
        self._route = lru_cache(maxsize=4096)(self._plan_route)

    async def fetch(self, request: Request) -> HttpResponse:
        route = self._route(urls.origin_of(request.url))
        if route.refusal:
            return HttpResponse(fault=FetchError("address", route.refusal))
        handle = self._idle.pop() if self._idle else _Handle(self._config)
        error = await self._perform(handle, request, route, fresh=False)
        if handle.sends > 1 and request.method in ("GET", "HEAD") and not request.is_paced:
            # A kept-alive connection died unanswered. libcurl would try every other idle one.
            error = await self._perform(handle, request, route, fresh=True)
        response = handle.finish(error)
        self._idle.append(handle)
        return response

    async def close(self) -> None:
        await self._multi.aclose()
        for handle in self._idle:
            handle.curl.close()

    async def _perform(
        self, handle: "_Handle", request: Request, route: _Route, *, fresh: bool
    ) -> tuple[int, str] | None:
        handle.begin(request, route, fresh)
        try:
            await self._multi.add_handle(handle.curl)
        except pycurl.error as error:
            details: Any = error.args
            return details[0], details[1]
        return None

    def _plan_route(self, origin: str) -> _Route:
        host, config = urls.host_of(origin), self._config
        # Behind a proxy, a name that spells its own address is all that can be judged.
        spelled = urls.address_of(host) or ("127.0.0.1" if urls.is_loopback(host) else None)
        extra = _header_lines(config.headers.get(origin, {}))
        return _Route(
            host,
            proxy_for(origin, config.settings.proxy),
            _BASE_HEADERS | extra,
            config.guard.refuses(host, str(spelled)) if spelled else None,
        )


class _Handle:
    """A reusable libcurl handle, and the state of its current transfer."""

    def __init__(self, config: WorkerConfig) -> None:
        settings = config.settings
        self._guard = config.guard
        self._max_body = settings.max_body
        self._options: dict[int, Any] = {}
        self._has_cookies = False
        self.sends = 0
        self.curl = curl = pycurl.Curl()
        curl.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        curl.setopt(pycurl.USERAGENT, settings.user_agent.encode())
        curl.setopt(pycurl.TIMEOUT_MS, max(1, int(min(settings.request_timeout, 1e6) * 1000)))
        curl.setopt(pycurl.NOSIGNAL, 1)
        curl.setopt(pycurl.NOPROXY, "")
        curl.setopt(pycurl.PATH_AS_IS, 1)
        curl.setopt(pycurl.COOKIEFILE, "")
        curl.setopt(pycurl.BUFFERSIZE, 128 * 1024)
        # libcurl gives up on bodies that browsers read, such as gzip with a byte after its end.
        curl.setopt(pycurl.HTTP_CONTENT_DECODING, 0)
        curl.setopt(pycurl.OPENSOCKETFUNCTION, self._on_connect)
        curl.setopt(pycurl.PREREQFUNCTION, self._on_send)
        curl.setopt(pycurl.HEADERFUNCTION, self._on_header)
        curl.setopt(pycurl.WRITEFUNCTION, self._on_body)
        if ca_file := settings.ca_file or os.environ.get("SSL_CERT_FILE"):
            curl.setopt(pycurl.CAINFO, os.fsencode(ca_file))
            curl.setopt(pycurl.PROXY_CAINFO, os.fsencode(ca_file))

    def begin(self, request: Request, route: _Route, fresh: bool) -> None:
        self._request, self._route = request, route
        self._response = HttpResponse()
        self._lines: list[bytes] = []
        self._chunks: list[bytes] = []
        self._size = self.sends = self._status = 0
        self._limit = request.cut_at or self._max_body
        self._wanted = self._sniffing = self._connected = False
        self._refusal: str | None = None
        self._began = time.monotonic()

        headers = route.headers | _header_lines(request.headers)
        # As an option, a Cookie header is merged with the jar's cookies rather than sent twice.
        cookie = headers.pop("cookie", "").partition(":")[2].strip()
        self.curl.setopt(pycurl.URL, request.url)
        self._set(pycurl.HTTPHEADER, [line.encode() for line in headers.values()])
        self._set(pycurl.COOKIE, cookie.encode() or None)
        self._set(pycurl.PROXY, route.proxy)
        self._set(pycurl.FRESH_CONNECT, fresh)
        self._set(pycurl.PIPEWAIT, request.url.startswith("https"))  # share one HTTP/2 connection
        is_implied = request.method == "HEAD" or (request.method == "GET" and not request.body)
        self._set(pycurl.CUSTOMREQUEST, None if is_implied else request.method)
        self.curl.setopt(pycurl.HTTPGET, 1)
        if request.method == "HEAD":
            self.curl.setopt(pycurl.NOBODY, 1)
        elif request.body or request.method in ("POST", "PUT", "PATCH"):
            self.curl.setopt(pycurl.POSTFIELDS, request.body)
        if self._has_cookies:
            self.curl.setopt(pycurl.COOKIELIST, "ALL")
        self._has_cookies = bool(request.cookies)
        for line in request.cookies:
            self.curl.setopt(pycurl.COOKIELIST, line.encode("latin-1"))

    def finish(self, error: tuple[int, str] | None) -> HttpResponse:
        response, chunks = self._response, self._chunks
        self._chunks = []
        response.elapsed = time.monotonic() - self._began
        if "set-cookie" in response.headers:
            response.cookies = self._cookie_changes()
        if response.status is None:
            response.fault = self._fault(*error or (pycurl.E_GOT_NOTHING, "no complete headers"))
        elif self._wanted and not response.fault:
            if error and not response.cut:
                response.fault = self._fault(*error)
            else:
                self._take_body(b"".join(chunks))
        return response

    def _set(self, option: int, value: Any) -> None:
        if self._options.get(option) != value:
            self._options[option] = value
            self.curl.setopt(option, value)

    def _take_body(self, body: bytes) -> None:
        response = self._response
        try:
            if codings := response.headers.get("content-encoding"):
                body = decompress(body, codings, self._limit)
        except BodyError as error:
            response.fault = error.fault
            return
        response.cut = len(body) > self._limit
        if response.cut and not self._request.cut_at:
            response.fault = too_large(self._limit)
        else:
            response.body = body[: self._limit]

    def _fault(self, code: int, message: str) -> FetchError:
        if self._refusal and not self._connected:
            return FetchError("address", self._refusal)
        if code == _E_TOO_LARGE or "Too large response headers" in message:
            return FetchError("limit", _HEADER_LIMIT)
        if self.sends > 1:
            message = "the connection was closed with no answer"
        if self._route.proxy:
            message = message.replace(self._route.proxy, "the proxy")  # it may hold a password
        reason = _NOT_RETRIED.get(code)
        kind = "body" if self._response.status else "no-answer"
        return FetchError(reason or kind, message or f"libcurl error {code}", retry=not reason)

    def _cookie_changes(self) -> tuple[list[str], list[str]]:
        self._has_cookies = True
        raw: Any = self.curl.getinfo_raw(pycurl.INFO_COOKIELIST)
        now, before = [line.decode("latin-1") for line in raw], set(self._request.cookies)
        return [line for line in now if line not in before], list(before.difference(now))

    # libcurl's callbacks. A count other than the length given ends the transfer.

    def _on_connect(self, _purpose: int, address: Any) -> socket.socket | int:
        if not self._route.proxy:
            refusal = self._guard.refuses(self._route.host, address.addr[0])
            if refusal:
                self._refusal = refusal
                return pycurl.SOCKET_BAD
        self._connected = True
        try:
            return _Socket(address.family, address.socktype, address.protocol)
        except OSError:  # libcurl goes on to the next address, or reports that none worked
            return pycurl.SOCKET_BAD

    def _on_send(self, *_addresses: object) -> int:
        self.sends += 1
        if self.sends > 1:
            return pycurl.PREREQFUNC_ABORT
        self._response.sent_at = time.monotonic()
        if self._request.on_send:
            self._request.on_send()
        return pycurl.PREREQFUNC_OK

    def _on_header(self, line: bytes) -> int | None:
        if not self.sends:  # a proxy's answer to CONNECT
            return None
        if len(line) > 2:
            if self._status:
                self._lines.append(line)
            elif line[:5].upper() == b"HTTP/":
                code = line.split()[1:2]
                self._status = int(code[0][:3]) if code and code[0][:3].isdigit() else 0
            return None
        if self._status < 200:  # an interim response, such as 103 Early Hints
            self._status, self._lines = 0, []
            return None
        response, request = self._response, self._request
        if response.status is None:
            response.read_head(self._status, self._lines)
            self._wanted = request.wants_body(response)
        if request.method == "HEAD" or response.status in (204, 304):
            return None
        declared = response.header("content-length") or ""
        length = int(declared) if declared.isdecimal() and len(declared) < 20 else None
        if not self._wanted:
            drained = not response.ok and length is not None and length <= _WORTH_DRAINING
            return None if drained else 0
        if length and length > self._limit and response.media_type and not request.cut_at:
            response.fault = too_large(self._limit)
            return 0
        self._sniffing = (
            request.html_only
            and not response.media_type
            and "content-encoding" not in response.headers
        )
        return None

    def _on_body(self, chunk: bytes) -> int | None:
        if not self._wanted:
            return None
        self._chunks.append(chunk)
        self._size += len(chunk)
        if self._sniffing and self._size >= SNIFF_LENGTH:
            self._sniffing = False
            self._wanted = starts_like_html(b"".join(self._chunks))
        self._response.cut = self._size > self._limit
        return None if self._wanted and not self._response.cut else 0


def _header_lines(headers: Mapping[str, str]) -> dict[str, str]:
    # libcurl's spelling of an empty header ends in a semicolon.
    return {n.lower(): f"{n}: {value}" if value else f"{n};" for n, value in headers.items()}
