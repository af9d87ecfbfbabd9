"""Taking credentials out of an exchange. All else stays byte for byte."""

import re
from collections.abc import Callable
from dataclasses import replace

from linksieve.core.fetch.response import FetchFailure, HttpResponse, Wire, decompress
from linksieve.core.parse.redaction import redact_html
from linksieve.core.rules.redactor import Redactor
from linksieve.core.rules.secrets import is_plain_header, is_secret_key
from linksieve.core.rules.tokens import REDACTED

_HEADER = re.compile(rb"(?<=\n)([^\s:]+)[ \t]*:[^\n]*\n(?:[ \t][^\n]*\n)*")
_FRAMING = ("content-length", "content-encoding", "transfer-encoding")
_LARGEST_DECODED = 32 << 20  # bytes, of a body that the crawl itself did not read


def redacted(
    response: HttpResponse, redactor: Redactor, *, hides_cookies: bool
) -> tuple[Wire, bool]:
    """Its wire, and whether the body had to change. That body is decoded, and its head says so."""
    wire = response.wire
    assert wire is not None

    def is_secret_sent(name: str) -> bool:
        return hides_cookies if name == "cookie" else not is_plain_header(name)

    def is_secret_received(name: str) -> bool:
        return hides_cookies and (name == "set-cookie" or is_secret_key(name))

    wire = replace(
        wire,
        request_head=redactor.binary(_masked(wire.request_head, is_secret_sent)),
        response_head=redactor.binary(_masked(wire.response_head, is_secret_received)),
    )
    if not (redactor and wire.body):
        return wire, False
    if (body := _decoded(response, wire)) is None:  # so it cannot be searched
        return replace(wire, body=b"", is_whole=False), True
    text = body.decode(errors="surrogateescape")
    if (kept := redact_html(text, redactor)) == text:
        return wire, False
    body = kept.encode(errors="surrogateescape")
    head = _HEADER.sub(lambda found: found[0] * (_name(found) not in _FRAMING), wire.response_head)
    head = head.rstrip(b"\r\n") + b"\r\nContent-Length: %d\r\n\r\n" % len(body)
    return replace(wire, response_head=head, body=body), True


def _decoded(response: HttpResponse, wire: Wire) -> bytes | None:
    if not wire.is_whole:  # it may end in part of a secret
        return None
    if response.body is not None:
        return response.body
    try:
        codings = response.headers.get("content-encoding", [])
        body = decompress(wire.unchunked, codings, _LARGEST_DECODED)
    except FetchFailure:
        return None
    return body if len(body) <= _LARGEST_DECODED else None


def _masked(head: bytes, is_secret: Callable[[str], bool]) -> bytes:
    mask = f": {REDACTED}\r\n".encode()
    return _HEADER.sub(lambda found: found[1] + mask if is_secret(_name(found)) else found[0], head)


def _name(header: re.Match[bytes]) -> str:
    return header[1].decode("latin-1").lower()
