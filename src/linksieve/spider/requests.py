"""What a spider asks to have fetched."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeAlias
from urllib.parse import urlencode, urlsplit

from linksieve import urls
from linksieve.spider import forms
from linksieve.spider.headers import GivenHeaders, Headers

if TYPE_CHECKING:
    from linksieve.spider.responses import Response

# A function, or the name of one of the spider's methods.
Callback: TypeAlias = Callable[..., Any] | str
FormData: TypeAlias = Mapping[str, Any] | Iterable[tuple[str, Any]]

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


class FormRequest(Request):
    """A request that sends `formdata`: as the body of a POST, or as the query of a GET."""

    def __init__(
        self, url: str, *args: Any, formdata: FormData | None = None, **kwargs: Any
    ) -> None:
        if formdata and len(args) < 2:
            kwargs["method"] = kwargs.get("method") or "POST"
        super().__init__(url, *args, **kwargs)
        if not formdata:
            return
        query = urlencode(_pairs(formdata), doseq=True, encoding=self.encoding)
        if self.method in ("GET", "HEAD"):
            self.url = urlsplit(self.url)._replace(query=query).geturl()
        else:
            self.headers.setdefault("Content-Type", b"application/x-www-form-urlencoded")
            self.body = query.encode()

    @classmethod
    def from_response(
        cls,
        response: "Response",
        formname: str | None = None,
        formid: str | None = None,
        formnumber: int = 0,
        formdata: FormData | None = None,
        clickdata: Mapping[str, Any] | None = None,
        dont_click: bool = False,
        formxpath: str | None = None,
        formcss: str | None = None,
        **kwargs: Any,
    ) -> Self:
        """Submit one of the page's forms. `formdata` replaces its fields, and None drops one."""
        form = forms.find(response.selector, formname, formid, formnumber, formxpath, formcss)
        given = _pairs(formdata or {})
        fields = forms.fields(form) + ([] if dont_click else forms.clicked(form, clickdata))
        replaced = {name for name, _ in given}
        fields = [field for field in fields if field[0] not in replaced]
        fields += [field for field in given if field[1] is not None]
        action = kwargs.pop("url", None) or form.get("action", "").strip()
        kwargs.setdefault("method", "POST" if form.method == "POST" else "GET")
        kwargs.setdefault("encoding", response._query_encoding)
        return cls(response.urljoin(action) if action else response.url, formdata=fields, **kwargs)


def _pairs(formdata: FormData) -> list[tuple[str, Any]]:
    return list(formdata.items() if isinstance(formdata, Mapping) else formdata)
