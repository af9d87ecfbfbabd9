"""Archiving an exchange before its result goes back, so that every committed page is in a file."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import xxhash

from linksieve.core.fetch.hooks import Exchange, PageHook
from linksieve.core.fetch.response import HttpRequest, HttpResponse
from linksieve.core.fetch.task import FetchTask
from linksieve.core.rules.redactor import Redactor
from linksieve.extensions.warc.files import WarcFiles
from linksieve.extensions.warc.redaction import redacted

_PROFILE = "http://netpreserve.org/warc/1.1/revisit/"


class Original(NamedTuple):
    """The response record that has a page's body."""

    id: str
    date: str
    payload_digest: str
    content_hash: str  # of its decoded body, since the same page may be compressed differently


class WarcHook(PageHook):
    needs_wire = True

    def __init__(self, folder: Path, *, is_private: bool) -> None:
        self._folder = folder
        self._is_private = is_private  # so any cookie may be a credential
        self._files: WarcFiles | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_files": None}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with closing(WarcFiles(self._folder, is_private=self._is_private)) as self._files:
            yield

    def answered(
        self, task: FetchTask, request: HttpRequest, exchange: Exchange, redactor: Redactor
    ) -> None:
        from linksieve.extensions.warc import records

        response, result = exchange.response, exchange.result
        if not (response.wire and response.sent_at and self._files):
            return
        wire, has_other_body = redacted(response, redactor, hides_cookies=self._is_private)
        sent = datetime.fromtimestamp(time.time() - time.monotonic() + response.sent_at, UTC)
        url, date = redactor.text(request.url), f"{sent:%Y-%m-%dT%H:%M:%S.%fZ}"
        fields = {"WARC-Date": date, "WARC-IP-Address": wire.address}
        original, content_hash = task.contexts.get(Original), _hash_of_page(exchange)
        if original and (result.unchanged or content_hash == original.content_hash):
            profile = "server-not-modified" if result.unchanged else "identical-payload-digest"
            fields |= {
                "WARC-Profile": _PROFILE + profile,
                "WARC-Refers-To": original.id,
                "WARC-Refers-To-Target-URI": url,
                "WARC-Refers-To-Date": original.date,
                "WARC-Payload-Digest": original.payload_digest,
            }
            answer = records.http("revisit", url, wire.response_head, b"", fields)
        else:
            fields["WARC-Truncated"] = "" if wire.is_whole else _why_cut(response)
            fields["Linksieve-Redacted"] = "body" * has_other_body
            answer = records.http("response", url, wire.response_head, wire.body, fields)
            original = Original(answer.id, date, answer.payload_digest, content_hash)
        of_request = {"WARC-Date": date, "WARC-Concurrent-To": answer.id}
        sent_body = redactor.binary(request.body or b"")
        asked = records.http("request", url, wire.request_head, sent_body, of_request)
        self._files.write(asked.packed + answer.packed)
        if content_hash and result.is_final:
            result.contexts = (result.contexts or {}) | {Original: original}


def _hash_of_page(exchange: Exchange) -> str:
    response = exchange.response
    if exchange.result.facts.state != "fetched" or response.body is None:
        return ""
    coding = f"{response.status} {response.headers.get('content-encoding')}"
    return xxhash.xxh3_64_hexdigest(response.body, xxhash.xxh32_intdigest(coding.encode()))


def _why_cut(response: HttpResponse) -> str:
    if response.cut or (response.fault and response.fault.reason == "limit"):
        return "length"
    return "disconnect" if response.fault else "unspecified"
