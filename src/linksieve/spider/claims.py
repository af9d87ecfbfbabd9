"""A request as the engine holds it: a claim in the crawl file, and secrets that are kept apart.

A claim is a JSON object. The usual one is `{"rule": 0, "text": "Next"}`: a link just as that rule
took it. Any other spells its request out, and names a rule only to give it the credit.
"""

import base64
import hashlib
import json
import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

from linksieve import urls
from linksieve.rules.verdicts import DEFAULT_PRIORITY, LinkAnnotation
from linksieve.settings.model import header_name, one_line
from linksieve.spider.requests import Request
from linksieve.spider.unsupported import REFUSED_META
from linksieve.spider.values import LostValue, Values

# Stands for the callback and the errback of the rule that `meta["rule"]` names.
BY_RULE = "<rule>"

# Any header but these may be a credential.
OPEN_HEADER = re.compile(
    r"Accept(-.*)?|Content-.*|Sec-.*|User-Agent|Referer|Origin|Range|Cache-Control|X-Requested-With"
)
_METHOD = re.compile(r"[A-Z_-]+")
_PASSWORD = re.compile(rb"pass(?:w|phrase|\b)|pwd|secret", re.IGNORECASE)
_SLOW_HASH_ROUNDS = 100_000
_DEFAULTS = {"method": "GET", "encoding": "utf-8"}


class Claimed(NamedTuple):
    url: str
    remark: LinkAnnotation
    secrets: dict[str, str]


class Claims:
    def __init__(self, spider: object) -> None:
        self.values = Values(spider)
        # With it, the name under which a secret is filed tells nothing of the secret.
        self._salt = os.urandom(16)

    def make(
        self, request: Request, *, repeat: str, rule: int | None = None, filed_as: str = ""
    ) -> Claimed:
        """`repeat` sets a deliberate repeat apart from every other request for its URL."""
        url = urls.resolve(request.url)
        if url is None:
            raise ValueError(f"only http and https URLs are supported, not '{request.url:.200}'")
        for key in sorted(REFUSED_META.keys() & request.meta.keys()):
            if request.meta[key] not in (None, False):
                raise ValueError(f"meta['{key}'] is not supported: {REFUSED_META[key]}")
        if not _METHOD.fullmatch(request.method):
            raise ValueError(f"{request.method!r} is not a valid method")
        headers = _checked_headers(request)
        shown = {name: value for name, value in headers.items() if OPEN_HEADER.fullmatch(name)}
        hidden = {
            "headers": {name: value for name, value in headers.items() if name not in shown},
            "cookies": _checked_cookies(request),
            "body": base64.b64encode(request.body).decode(),
        }
        secrets = {}
        if any(hidden.values()):
            text = json.dumps(hidden)
            filed_as = filed_as or hashlib.blake2b(text.encode(), key=self._salt).hexdigest()[:24]
            secrets[filed_as] = text
        meta = {key: value for key, value in request.meta.items() if key != "depth"}
        variant = _variant(request, url, repeat)
        said = {
            "callback": self.values.dump(request.callback),
            "errback": self.values.dump(request.errback),
            "meta": self.values.dump(meta),
            "cb_kwargs": self.values.dump(request.cb_kwargs),
            "method": request.method,
            "encoding": request.encoding,
            "headers": shown,
            "priority": request.priority,
            "flags": request.flags,
            "repeat": repeat,
            "variant": variant,
            "secrets": secrets and filed_as,
        }
        said = {key: value for key, value in said.items() if value and value != _DEFAULTS.get(key)}
        remark = LinkAnnotation(
            forced=bool(meta.get("allow_offsite")),
            priority=min(10, max(1, DEFAULT_PRIORITY + request.priority))
            if request.priority
            else None,
            variant=variant,
            claim=json.dumps(said if rule is None else {"rule": rule, **said}),
        )
        return Claimed(url, remark, secrets)

    def request(self, claim: Mapping[str, Any], url: str, secrets: str | None) -> Request:
        if "text" in claim:
            return rule_request(claim["rule"], url, claim["text"])
        if "secrets" in claim and secrets is None:
            raise LostValue(
                "the request's body or credentials were in the private file beside the crawl "
                "file, which is gone; use --update to make the request again"
            )
        hidden = json.loads(secrets or "{}")
        carried = ("callback", "errback", "meta", "cb_kwargs")
        return Request(
            url,
            headers=claim.get("headers", {}) | hidden.get("headers", {}),
            body=base64.b64decode(hidden.get("body", "")),
            cookies=hidden.get("cookies"),
            dont_filter="repeat" in claim,
            **{key: self.values.load(claim[key]) for key in carried if key in claim},
            **{key: claim[key] for key in (*_DEFAULTS, "priority", "flags") if key in claim},
        )


def rule_claim(rule: int, text: str) -> str:
    return f'{{"rule": {rule}, "text": {json.dumps(text)}}}'


def rule_request(rule: int, url: str, text: str) -> Request:
    return Request(url, BY_RULE, errback=BY_RULE, meta={"rule": rule, "link_text": text})


def repeat_tag(*origin: object) -> str:
    """The same for the same origin in every run, so that a resumed crawl repeats nothing twice."""
    return hashlib.blake2b(ascii(origin).encode(), digest_size=10).hexdigest()


def redirected(request: Request, target: str, reason: int | str) -> Request:
    """The request that follows a redirect's status, or a meta refresh."""
    moved = request.replace(url=target, cookies=None)  # they are in the jar by now
    meta = moved.meta
    meta["redirect_times"] = meta.get("redirect_times", 0) + 1
    meta["redirect_urls"] = [*meta.get("redirect_urls", ()), request.url]
    meta["redirect_reasons"] = [*meta.get("redirect_reasons", ()), reason]
    keeps_method = request.method in ("GET", "HEAD") or reason in (307, 308)
    if not (keeps_method or (reason in (301, 302) and request.method != "POST")):
        moved.method, moved.body = "GET", b""
    source = urls.origin_of(request.url)
    secure = source.replace("http:", "https:", 1) if urls.port_of(source) is None else source
    is_elsewhere = urls.origin_of(target) not in (source, secure)
    for name in moved.headers.to_unicode_dict():
        is_stale = name.startswith("Content-") and moved.method != request.method
        if is_stale or (is_elsewhere and not OPEN_HEADER.fullmatch(name)):
            del moved.headers[name]
    return moved


def _variant(request: Request, url: str, repeat: str) -> str:
    if request.method == "GET" and not request.body:
        return repeat
    return f"{request.method}-{repeat or _body_hash(request.body, urls.identity(url))}"


def _body_hash(body: bytes, url: str) -> str:
    # The hash is in the crawl file, where guesses at a password could be tried against it.
    if _PASSWORD.search(body):
        return _slow_hash(hashlib.sha256(body).digest(), url)
    return hashlib.blake2b(body, digest_size=10).hexdigest()


@lru_cache(maxsize=64)
def _slow_hash(digest: bytes, url: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", digest, url.encode(), _SLOW_HASH_ROUNDS, 10).hex()


def _checked_headers(request: Request) -> dict[str, str]:
    headers = request.headers.to_unicode_dict()
    headers.pop("Content-Length", None)  # a copied one would not fit this body
    for name, value in headers.items():
        try:
            header_name(name), one_line(value)
        except ValueError as error:
            raise ValueError(f"the header {name!r}: {error}") from None
    if "@" in request.url and (parts := urlsplit(request.url)).username:
        pair = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        headers.setdefault("Authorization", f"Basic {base64.b64encode(pair).decode()}")
    return headers


def _checked_cookies(request: Request) -> list[dict[str, str]]:
    given: Any = request.cookies
    if isinstance(given, Mapping):
        given = [{"name": name, "value": value} for name, value in given.items()]
    cookies = [
        {
            key: value.decode() if isinstance(value, bytes) else str(value)
            for key in ("name", "value", "domain", "path", "secure")
            if (value := cookie.get(key)) is not None and (value or key == "value")
        }
        for cookie in given
    ]
    for cookie in cookies:
        if not cookie.keys() >= {"name", "value"}:
            raise ValueError("a cookie needs a name and a value")
        if re.search(r"[\x00-\x1f;]", "".join(cookie.values())):
            raise ValueError(f"the cookie {cookie['name']!r} holds a control or a semicolon")
    return cookies
