"""What a rendered page may load, and fetching it with the crawl's own client."""

import base64
import re
from collections.abc import Mapping
from typing import Any

from linksieve.core.fetch.http import Client
from linksieve.core.fetch.response import HttpRequest, HttpResponse

# Chromium's names for the kinds of request. "Other" takes in the script of a web worker.
_SHARED_KINDS = ("Script", "Stylesheet")
DATA_KINDS = ("XHR", "Fetch", "Preflight")
_LOADED_KINDS = (*_SHARED_KINDS, *DATA_KINDS, "Other")
_LEFT_TO_THE_CLIENT = ("accept-encoding", "content-length", "user-agent")
_NOT_REUSABLE = re.compile(r"no-store|no-cache|private|max-age=0", re.IGNORECASE)
_CACHE_BYTES = 64 << 20


def headers_of(asked: Mapping[str, Any]) -> dict[str, str]:
    return {name.lower(): value for name, value in asked["headers"].items()}


def is_loaded(kind: str, headers: Mapping[str, str]) -> bool:
    """Not fonts, media, beacons, prefetches, event streams, or images that are only shown."""
    prefetch = "prefetch" in headers.get("sec-purpose", "") + headers.get("purpose", "")
    accept = headers.get("accept", "")
    is_endless = accept.startswith("text/event-stream")
    is_icon = kind == "Other" and accept.startswith("image/")
    return kind in _LOADED_KINDS and not (prefetch or is_icon or is_endless)


def is_media(reply: HttpResponse) -> bool:
    """A player would fetch a whole film, piece by piece."""
    return (reply.media_type or "").startswith(("audio/", "video/"))


def is_reusable(reply: HttpResponse) -> bool:
    """Whether the server presents this as the same file for every page."""
    caching, varies = (",".join(reply.headers.get(n, ())) for n in ("cache-control", "vary"))
    is_static = "max-age" in caching or "etag" in reply.headers or "last-modified" in reply.headers
    personal = "set-cookie" in reply.headers or varies.lower() not in ("", "accept-encoding")
    whole = reply.status == 200 and not reply.fault
    return whole and is_static and not personal and not _NOT_REUSABLE.search(caching)


class Subresources:
    """Tabs share no cache, so a site's scripts and styles are kept here, and not asked for anew."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._kept: dict[tuple[str, str | None], HttpResponse] = {}
        self._kept_bytes = 0

    async def fetch(self, url: str, kind: str, asked: Mapping[str, Any]) -> HttpResponse:
        """One hop. Chromium follows a redirect by asking again."""
        headers = headers_of(asked)
        key = (url, headers.get("origin"))
        shared = kind in _SHARED_KINDS
        if shared and key in self._kept:
            return self._kept[key]
        parts = asked.get("postDataEntries", ())
        request = HttpRequest(
            url,
            lambda reply: not is_media(reply),
            asked["method"],
            {name: value for name, value in headers.items() if name not in _LEFT_TO_THE_CLIENT},
            b"".join(base64.b64decode(part.get("bytes", "")) for part in parts),
        )
        reply = await self._client.fetch(request)
        if shared and key not in self._kept and is_reusable(reply):
            self._kept[key] = reply
            self._kept_bytes += _weight(reply)
            while self._kept_bytes > _CACHE_BYTES:
                self._kept_bytes -= _weight(self._kept.pop(next(iter(self._kept))))
        return reply


def _weight(reply: HttpResponse) -> int:
    return len(reply.body or b"") + 2000  # and its headers
