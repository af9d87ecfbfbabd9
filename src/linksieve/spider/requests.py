"""What a spider asks to have fetched."""

from collections.abc import Callable, Mapping
from typing import Any, Self, TypeAlias

from linksieve.core import urls
from linksieve.spider.headers import GivenHeaders, Headers

# A function, or the name of one of the spider's methods.
Callback: TypeAlias = Callable[..., Any] | str

_FIELDS = (
    *("url", "callback", "method", "headers", "body", "cookies", "meta", "encoding"),
    *("priority", "dont_filter", "errback", "flags", "cb_kwargs"),
)


class Resolved(str):
    """A URL that comes from the engine, and needs no parsing."""


class Request:
    """A URL to fetch, and what is to be done with the answer."""

    def __init__(
        self,
        url: str,
        callback: Callback | None = None,
        method: str = "GET",
        headers: GivenHeaders = None,
        body: bytes | str | None = None,
        cookies: Mapping[str, Any] | list[dict[str, Any]] | None = None,
        meta: Mapping[str, Any] | None = None,
        encoding: str = "utf-8",
        priority: int = 0,
        dont_filter: bool = False,
        errback: Callback | None = None,
        flags: list[str] | None = None,
        cb_kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(url, str):
            raise TypeError(f"a request's URL should be a str, not {type(url).__name__}")
        absolute = str(url) if type(url) is Resolved else urls.join(url, None, encoding)
        if absolute is None:
            raise ValueError(f"'{url}' is not an absolute URL; response.follow takes relative ones")
        for role, function in (("callback", callback), ("errback", errback)):
            if not (function is None or isinstance(function, str) or callable(function)):
                kind = type(function).__name__
                raise TypeError(f"{role} should be a function or a method's name, not {kind}")
        if not isinstance(priority, int):
            raise TypeError(f"priority should be a whole number, not {priority!r}")
        if not isinstance(body, bytes | str | None):
            raise TypeError(f"body should be bytes or a str, not {type(body).__name__}")
        self.url = absolute
        self.callback = callback
        self.method = method.upper()
        self.headers = Headers(headers)
        self.body = body.encode(encoding) if isinstance(body, str) else body or b""
        self.cookies = cookies or {}
        self.meta = dict(meta or {})
        self.encoding = encoding
        self.priority = priority
        self.dont_filter = dont_filter
        self.errback = errback
        self.flags = list(flags or ())
        self.cb_kwargs = dict(cb_kwargs or {})

    def __repr__(self) -> str:
        return f"<{self.method} {self.url}>"

    def replace(self, **changes: Any) -> Self:
        return type(self)(**{name: getattr(self, name) for name in _FIELDS} | changes)

    def copy(self) -> Self:
        return self.replace()
