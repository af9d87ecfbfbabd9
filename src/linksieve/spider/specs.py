"""Storing a request: its spec goes in the crawl file, and its secrets in the session file."""

import base64
import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self
from urllib.parse import unquote_to_bytes, urlsplit

from linksieve.core import urls
from linksieve.core.rules import secrets
from linksieve.core.rules.verdicts import DEFAULT_PRIORITY, LinkAnnotation
from linksieve.core.settings.model import header_name, one_line
from linksieve.spider.requests import Request
from linksieve.spider.unsupported import REFUSED_META
from linksieve.spider.values import LostValue, Values

# Stands for the callback and the errback of the rule that `meta["rule"]` names.
BY_RULE = "<rule>"

_METHOD = re.compile(r"[A-Z_-]+")
_SLOW_HASH_ROUNDS = 100_000


class RequestSpec(NamedTuple):
    """Most specs have only `rule` and `text`, for a link that a rule took without changes.

    Any other has the whole request, and names a rule only for the statistics. The names of
    the fields are part of the crawl file's format.
    """

    rule: int | None = None
    text: str | None = None
    callback: Any = None  # these four as `Values.dump` gives them
    errback: Any = None
    meta: Any = {}
    cb_kwargs: Any = {}
    method: str = "GET"
    encoding: str = "utf-8"
    headers: Mapping[str, str] = {}
    priority: int = 0
    flags: list[str] = []
    repeat: str = ""  # sets a `dont_filter` request apart from every other for its URL
    variant: str = ""  # the request's fingerprint, beyond its URL
    secrets: str = ""  # their key in the session file

    @classmethod
    def load(cls, text: str | None) -> Self:
        return cls(**json.loads(text or "{}"))

    def dump(self) -> str:
        defaults = self._field_defaults
        return json.dumps({name: v for name, v in self._asdict().items() if v != defaults[name]})


class RequestSecrets(NamedTuple):
    headers: Mapping[str, str] = {}
    cookies: Sequence[dict[str, str]] = ()
    body: str = ""  # in base64

    @classmethod
    def load(cls, text: str | None) -> Self:
        return cls(**json.loads(text or "{}"))

    @property
    def logs_in(self) -> bool:
        return bool(self.cookies or self.headers or any(self.values()))

    def values(self) -> Iterator[str]:
        for header in self.headers.items():
            yield from secrets.secrets_of_header(*header, by_name_only=True)
        yield from (c["value"] for c in self.cookies if secrets.is_secret(c["name"], c["value"]))
        yield from secrets.secrets_of_body(base64.b64decode(self.body))


class EncodedRequest(NamedTuple):
    url: str
    annotation: LinkAnnotation
    secrets: dict[str, str]


class RequestCodec:
    def __init__(self, spider: object) -> None:
        self.values = Values(spider)
        # The salt keeps a secret from being guessed from its key.
        self._salt = os.urandom(16)

    def encode(
        self, request: Request, *, repeat: str, rule: int | None = None, secrets_key: str = ""
    ) -> EncodedRequest:
        url = urls.resolve(request.url)
        if url is None:
            raise ValueError(f"only http and https URLs are supported, not '{request.url:.200}'")
        for key in sorted(REFUSED_META.keys() & request.meta.keys()):
            if request.meta[key] not in (None, False):
                raise ValueError(f"meta['{key}'] is not supported: {REFUSED_META[key]}")
        if not _METHOD.fullmatch(request.method):
            raise ValueError(f"{request.method!r} is not a valid method")
        headers = _checked_headers(request)
        shown = {name: value for name, value in headers.items() if secrets.is_plain_header(name)}
        hidden = RequestSecrets(
            {name: value for name, value in headers.items() if name not in shown},
            _checked_cookies(request),
            base64.b64encode(request.body).decode(),
        )
        private = {}
        if any(hidden):
            text = json.dumps(hidden._asdict())
            digest = hashlib.blake2b(text.encode(), key=self._salt).hexdigest()[:24]
            private[secrets_key or digest] = text
        meta = {key: value for key, value in request.meta.items() if key != "depth"}
        spec = RequestSpec(
            rule,
            callback=self.values.dump(request.callback),
            errback=self.values.dump(request.errback),
            meta=self.values.dump(meta),
            cb_kwargs=self.values.dump(request.cb_kwargs),
            method=request.method,
            encoding=request.encoding,
            headers=shown,
            priority=request.priority,
            flags=request.flags,
            repeat=repeat,
            variant=_fingerprint(request, url, repeat),
            secrets=next(iter(private), ""),
        )
        priority = min(10, max(1, DEFAULT_PRIORITY + request.priority))
        annotation = LinkAnnotation(
            forced=bool(meta.get("allow_offsite")),
            priority=priority if request.priority else None,
            variant=spec.variant,
            claim=spec.dump(),
        )
        return EncodedRequest(url, annotation, private)

    def decode(self, spec: RequestSpec, url: str, private: str | None) -> Request:
        if spec.rule is not None and spec.text is not None:
            return rule_request(spec.rule, url, spec.text)
        if spec.secrets and private is None:
            raise LostValue(
                "the request's body or credentials were in the private file beside the crawl "
                "file, which is gone; use --update to make the request again"
            )
        hidden, load = RequestSecrets.load(private), self.values.load
        return Request(
            url,
            callback=load(spec.callback),
            errback=load(spec.errback),
            meta=load(spec.meta),
            cb_kwargs=load(spec.cb_kwargs),
            method=spec.method,
            encoding=spec.encoding,
            headers={**spec.headers, **hidden.headers},
            priority=spec.priority,
            flags=spec.flags,
            body=base64.b64decode(hidden.body),
            cookies=list(hidden.cookies),
            dont_filter=bool(spec.repeat),
        )


def rule_spec(rule: int, text: str) -> str:
    """`RequestSpec(rule, text).dump()`, at a fifth of the cost, since every link has one."""
    return f'{{"rule": {rule}, "text": {json.dumps(text)}}}'


def rule_request(rule: int, url: str, text: str) -> Request:
    return Request(url, BY_RULE, errback=BY_RULE, meta={"rule": rule, "link_text": text})


def repeat_tag(*origin: object) -> str:
    """The same in every run, so that a resumed crawl recognizes a `dont_filter` request."""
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
        if is_stale or (is_elsewhere and (name == "Host" or not secrets.is_plain_header(name))):
            del moved.headers[name]
    return moved


def _fingerprint(request: Request, url: str, repeat: str) -> str:
    if request.method == "GET" and not request.body:
        return repeat
    return f"{request.method}-{repeat or _body_hash(request.body, urls.identity(url))}"


def _body_hash(body: bytes, url: str) -> str:
    # The hash is in the crawl file, where guesses at a password could be tried against it.
    if secrets.may_have_password(body):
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
            raise ValueError(f"the cookie {cookie['name']!r} has a control character or a ';'")
    return cookies
