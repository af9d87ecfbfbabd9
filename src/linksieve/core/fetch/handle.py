"""A libcurl handle: its options, and its callbacks during one transfer."""

import asyncio
import errno
import os
import re
import socket
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pycurl

from linksieve.core import system
from linksieve.core.errors import without_passwords
from linksieve.core.fetch.config import WorkerConfig
from linksieve.core.fetch.cookie_headers import cookie_header
from linksieve.core.fetch.response import (
    SNIFF_LENGTH,
    FetchError,
    FetchFailure,
    HttpRequest,
    HttpResponse,
    Wire,
    decompress,
    too_large,
)
from linksieve.core.rules.file_types import VAGUE_TYPES

# An unwanted redirect or error body this small costs less to read than a new connection does.
_WORTH_DRAINING = 16 * 1024
_HEADER_LIMIT = "the headers are over 100 KB a line or 300 KB in all"  # libcurl's own limits
_AT_CLOSE = re.compile("eof|close_notify", re.IGNORECASE)  # in OpenSSL's words, and Schannel's
_BROWSERS_READ_IT = ("Header without colon", "Invalid Content-Length")  # so no link is broken
_E_TOO_LARGE = 100
_E_HTTP2 = (16, 92)  # of the connection, and of one stream
_OF_THE_WIRE = (pycurl.INFOTYPE_HEADER_OUT, pycurl.INFOTYPE_DATA_IN)
_TLS_ADVICE = "trust it with --ca-file, or skip the check for the start hosts with --insecure"
_NOT_RETRIED = {
    pycurl.E_URL_MALFORMAT: "no-answer",
    pycurl.E_PEER_FAILED_VERIFICATION: "tls",
    pycurl.E_SSL_CACERT_BADFILE: "tls",
}


class CurlError(NamedTuple):
    code: int
    message: str


class _Socket(socket.socket):
    """pycurl keeps a duplicate and drops this socket, which should not cause a warning."""

    def __del__(self) -> None:
        self.close()


class Route(NamedTuple):
    """How requests to one origin are made."""

    host: str
    proxy: str
    headers: dict[str, str]
    typed_cookies: str  # the user's Cookie header
    refusal: str | None
    # The host's addresses, where a proxy keeps them from being checked at each connection.
    lookup: asyncio.Future[list[str]] | None
    verifies: bool


class Handle:
    """A reusable libcurl handle, and the state of its current transfer."""

    def __init__(self, config: WorkerConfig, certificates: bytes | None = None) -> None:
        """`certificates` replace the usual ones, and only the roots among them are trusted."""
        settings = config.settings
        self._guard, self._may_send = config.guard, config.may_send
        self._max_body = settings.max_body
        self._options: object = None  # of the last request, which the next often shares
        self._is_traced = False
        self.sends = 0
        self.on_send: Callable[[], object] | None = None
        self.curl = curl = pycurl.Curl()
        curl.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        curl.setopt(pycurl.USERAGENT, settings.user_agent.encode())
        curl.setopt(pycurl.TIMEOUT_MS, max(1, int(min(settings.request_timeout, 1e6) * 1000)))
        curl.setopt(pycurl.NOSIGNAL, 1)
        curl.setopt(pycurl.NOPROXY, "")
        curl.setopt(pycurl.PATH_AS_IS, 1)
        curl.setopt(pycurl.BUFFERSIZE, 128 * 1024)
        # libcurl gives up on bodies that browsers read, such as gzip with a byte after its end.
        curl.setopt(pycurl.HTTP_CONTENT_DECODING, 0)
        curl.setopt(pycurl.OPENSOCKETFUNCTION, self._on_connect)
        curl.setopt(pycurl.PREREQFUNCTION, self._on_send)
        curl.setopt(pycurl.HEADERFUNCTION, self._on_header)
        curl.setopt(pycurl.WRITEFUNCTION, self._on_body)
        curl.setopt(pycurl.DEBUGFUNCTION, self._on_traffic)
        if ca_file := ca_file_of(config):
            curl.setopt(pycurl.CAINFO, os.fsencode(ca_file))
            curl.setopt(pycurl.PROXY_CAINFO, os.fsencode(ca_file))
        if system.USES_SCHANNEL:
            # No revocation check, as on other systems: it fails for a private CA, and goes online.
            curl.setopt(pycurl.SSL_OPTIONS, pycurl.SSLOPT_NO_REVOKE)
            curl.setopt(pycurl.PROXY_SSL_OPTIONS, pycurl.SSLOPT_NO_REVOKE)
        elif not settings.ca_file and (folder := os.environ.get("SSL_CERT_DIR")):
            curl.setopt(pycurl.CAPATH, os.fsencode(folder))
            curl.setopt(pycurl.PROXY_CAPATH, os.fsencode(folder))
        if certificates:
            curl.setopt(pycurl.CAINFO_BLOB, certificates)
            curl.setopt(pycurl.SSL_OPTIONS, pycurl.SSLOPT_NO_PARTIALCHAIN)

    def begin(self, request: HttpRequest, route: Route, *, fresh: bool, http2: bool) -> None:
        self._request, self._route = request, route
        self._response = HttpResponse()
        self._lines: list[bytes] = []
        self._chunks: list[bytes] = []
        self._size = self.sends = self._status = 0
        self._limit = request.cut_at or self._max_body
        self._wanted = self._sniffing = self._connected = self._is_new_connection = False
        self._unconnected: FetchError | None = None  # why we opened no socket
        self._traffic: dict[int, list[bytes]] = {}
        if request.keeps_wire:
            self._traffic = {kind: [] for kind in _OF_THE_WIRE}
        if request.keeps_wire != self._is_traced:
            self._is_traced = request.keeps_wire
            self.curl.setopt(pycurl.VERBOSE, self._is_traced)
        self._began = time.monotonic()

        headers = route.headers
        if request.headers or request.cookies or route.typed_cookies:
            headers = headers | header_lines(request.headers)
        if request.cookies or route.typed_cookies:
            own = pop_cookies(headers)
            if cookies := cookie_header(request.url, request.cookies, own, route.typed_cookies):
                headers["cookie"] = f"Cookie: {cookies}"
        self.curl.setopt(pycurl.URL, request.url)
        is_implied = request.method == "HEAD" or (request.method == "GET" and not request.body)
        method = None if is_implied else request.method
        if (options := (list(headers.values()), method, route, fresh, http2)) != self._options:
            self._options = options
            self._set_options(*options)
        self.curl.setopt(pycurl.HTTPGET, 1)
        if request.method == "HEAD":
            self.curl.setopt(pycurl.NOBODY, 1)
        elif request.body or request.method in ("POST", "PUT", "PATCH"):
            self.curl.setopt(pycurl.POSTFIELDS, request.body)

    def failed_in_http2(self, error: CurlError | None) -> bool:
        """libcurl sends twice on a new connection only when the server asks for HTTP/1.1."""
        is_told = self.sends > 1 and self._is_new_connection
        return is_told or (error is not None and error.code in _E_HTTP2)

    def finish(self, error: CurlError | None) -> HttpResponse:
        response, chunks = self._response, self._chunks
        self._chunks = []
        response.elapsed = time.monotonic() - self._began
        if response.status is None:
            response.fault = self._fault(*error or (pycurl.E_GOT_NOTHING, "no complete headers"))
        elif self._wanted and not response.fault:
            if error and not response.cut and not self._ended_at_close(error):
                response.fault = self._fault(*error)
            else:
                self._take_body(b"".join(chunks))
        if self._traffic and response.status:
            response.wire = self._wire(chunks, error)
        return response

    def _wire(self, chunks: list[bytes], error: CurlError | None) -> Wire:
        sent, body = (b"".join(self._traffic.pop(kind)) for kind in _OF_THE_WIRE)
        headers = self._response.headers
        unchunked = b"".join(chunks) if "transfer-encoding" in headers else body
        has_its_length = headers.get("content-length") == [str(len(body))]
        is_whole = not error or has_its_length or self._ended_at_close(error)
        address = "" if self._route.proxy else self.curl.getinfo(pycurl.PRIMARY_IP)
        return Wire(sent, self._head, body, unchunked, is_whole, address)

    def _ended_at_close(self, error: CurlError) -> bool:
        """A body of no stated length ends at a close, and browsers need no TLS close_notify."""
        is_framed = self._response.headers.keys() & {"content-length", "transfer-encoding"}
        is_http1 = self.curl.getinfo(pycurl.INFO_HTTP_VERSION) <= pycurl.CURL_HTTP_VERSION_1_1
        is_close = error.code == pycurl.E_RECV_ERROR and bool(_AT_CLOSE.search(error.message))
        return is_close and is_http1 and not is_framed

    def _set_options(
        self, headers: list[str], method: str | None, route: Route, fresh: bool, http2: bool
    ) -> None:
        curl = self.curl
        curl.setopt(pycurl.HTTPHEADER, [_raw(line) for line in headers])
        curl.setopt(pycurl.CUSTOMREQUEST, method)
        curl.setopt(pycurl.PROXY, route.proxy)
        curl.setopt(pycurl.FRESH_CONNECT, fresh)
        version = pycurl.CURL_HTTP_VERSION_2TLS if http2 else pycurl.CURL_HTTP_VERSION_1_1
        curl.setopt(pycurl.HTTP_VERSION, version)
        curl.setopt(pycurl.PIPEWAIT, http2)  # share one connection
        curl.setopt(pycurl.SSL_VERIFYPEER, route.verifies)
        curl.setopt(pycurl.SSL_VERIFYHOST, 2 * route.verifies)

    def _take_body(self, body: bytes) -> None:
        response = self._response
        try:
            if codings := response.headers.get("content-encoding"):
                body = decompress(body, codings, self._limit)
        except FetchFailure as error:
            response.fault = error.fault
            return
        response.cut = len(body) > self._limit
        if response.cut and not self._request.cut_at:
            response.fault = too_large(self._limit)
        else:
            response.body = body[: self._limit]

    def _fault(self, code: int, message: str) -> FetchError:
        if self._unconnected and not self._connected:
            return self._unconnected
        if code == _E_TOO_LARGE or "Too large response headers" in message:
            return FetchError("limit", _HEADER_LIMIT)
        if message.startswith(_BROWSERS_READ_IT):
            return FetchError(
                "error", f"libcurl refuses the response's headers: {message}", retry=True
            )
        if self.sends > 1:
            message = "the connection was closed with no answer"
        if self._route.proxy:
            message = message.replace(self._route.proxy, "the proxy")  # it may have a password
        if code == pycurl.E_PEER_FAILED_VERIFICATION:
            message = f"{message}; if the certificate is your own, {_TLS_ADVICE}"
        reason = _NOT_RETRIED.get(code)
        kind = "body" if self._response.status else "no-answer"
        detail = without_passwords(message) or f"libcurl error {code}"
        return FetchError(reason or kind, detail, retry=not reason)

    # libcurl's callbacks. Returning any count but the length of the data aborts the transfer.

    def _on_connect(self, _purpose: int, address: Any) -> socket.socket | int:
        if not self._route.proxy:
            refusal = self._guard.refuses(self._route.host, address.addr[0])
            if refusal:
                self._unconnected = FetchError("address", refusal)
                return pycurl.SOCKET_BAD
        try:
            opened = _Socket(address.family, address.socktype, address.protocol)
        except OSError as error:  # libcurl goes on to the next address, or reports that none worked
            if error.errno in (errno.EMFILE, errno.ENFILE):
                self._unconnected = FetchError(
                    "error", "this process has too many open files", True
                )
            return pycurl.SOCKET_BAD
        self._connected = True
        return opened

    def _on_send(self, *_addresses: object) -> int:
        self.sends += 1
        if self.sends > 1 or (self._may_send and not self._may_send()):
            return pycurl.PREREQFUNC_ABORT
        self._response.sent_at, self._is_new_connection = time.monotonic(), self._connected
        if self.on_send:
            self.on_send()
        return pycurl.PREREQFUNC_OK

    def _on_header(self, line: bytes) -> int | None:
        if not self.sends:  # a proxy's answer to CONNECT
            return None
        if len(line) > 2:
            if self._status:
                self._lines.append(line)
            elif line[:5].upper() == b"HTTP/":
                self._head, code = line, line.split()[1:2]
                self._status = int(code[0][:3]) if code and code[0][:3].isdigit() else 0
            return None
        if self._status < 200:  # an interim response, such as 103 Early Hints
            self._status, self._lines = 0, []
            return None
        response, request = self._response, self._request
        if response.status is None:
            response.read_head(self._status, self._lines)
            self._head = b"".join([self._head, *self._lines, line]) if self._traffic else b""
            self._wanted = request.wants_body(response)
        if request.method == "HEAD" or response.status in (204, 304):
            return None
        declared = response.header("content-length") or ""
        length = int(declared) if declared.isdecimal() and len(declared) < 20 else None
        if not self._wanted:
            is_small = length is not None and length <= _WORTH_DRAINING
            return None if not response.ok and (is_small or self._traffic) else 0
        is_vague = (
            response.media_type in VAGUE_TYPES if request.documents else not response.media_type
        )
        if length and length > self._limit and not is_vague and not request.cut_at:
            response.fault = too_large(self._limit)
            return 0
        self._sniffing = (
            request.html_only and is_vague and "content-encoding" not in response.headers
        )
        return None

    def _on_body(self, chunk: bytes) -> int | None:
        if not (self._wanted or self._traffic):
            return None
        self._chunks.append(chunk)
        self._size += len(chunk)
        if not self._wanted:
            return None if self._size <= self._limit else 0
        if self._sniffing and self._size >= SNIFF_LENGTH:
            self._sniffing = False
            self._wanted = self._request.wants_start(
                self._response.media_type, b"".join(self._chunks)
            )
        self._response.cut = self._size > self._limit
        return None if self._wanted and not self._response.cut else 0

    def _on_traffic(self, kind: int, data: bytes) -> None:
        if self.sends and kind in self._traffic:  # before that, it is with a proxy
            self._traffic[kind].append(data)


def ca_file_of(config: WorkerConfig) -> Path | str | None:
    return config.settings.ca_file or os.environ.get("SSL_CERT_FILE")


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def pop_cookies(lines: dict[str, str]) -> str:
    return lines.pop("cookie", "").partition(":")[2]


def header_lines(headers: Mapping[str, str]) -> dict[str, str]:
    # libcurl's spelling of an empty header ends in a semicolon.
    return {n.lower(): f"{n}: {value}" if value else f"{n};" for n, value in headers.items()}
