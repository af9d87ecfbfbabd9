"""Reading an HTML form as a browser would submit it. Forms are lxml's elements."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeAlias
from urllib.parse import urlencode, urlsplit

from linksieve.spider.requests import Request
from linksieve.spider.responses import Response

FormData: TypeAlias = Mapping[str, Any] | Iterable[tuple[str, Any]]


_BUTTONS = ("submit", "image", "reset")


def _find(
    page: Response, name: str | None, id: str | None, number: int, xpath: str, css: str
) -> Any:
    if name is not None:
        found, sought = page.xpath("//form[@name=$name]", name=name), f"named '{name}'"
    elif id is not None:
        found, sought = page.xpath("//form[@id=$id]", id=id), f"with the id '{id}'"
    elif css or xpath:
        inside = page.css(css) if css else page.xpath(xpath)
        found, sought = inside.xpath("ancestor-or-self::form[1]"), f"at '{css or xpath}'"
    else:
        found, sought = page.xpath("//form")[number:], f"number {number}"
    if not found:
        raise ValueError(f"the page has no form {sought}")
    return found[0].root


def _fields(form: Any) -> list[tuple[str, Any]]:
    named = (each for each in form.inputs if each.name and "disabled" not in each.attrib)
    return [(each.name, value) for each in named for value in _values_of(each)]


def _values_of(field: Any) -> list[str]:
    if field.tag == "select":
        return list(field.value) if field.multiple else [field.value] if field.value_options else []
    if field.tag == "input" and (field.type in _BUTTONS or (field.checkable and not field.checked)):
        return []
    return [field.value or ""]


def _clicked(form: Any, clickdata: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    """The field that the pressed button adds: the first, or the one with these attributes."""
    buttons = [each for each in form.iter("input", "button") if _submits(each)]
    if clickdata and "nr" in clickdata:
        buttons = list(form.inputs)[clickdata["nr"] :]
    elif clickdata:
        buttons = [b for b in buttons if all(b.get(k) == str(v) for k, v in clickdata.items())]
    if clickdata and not buttons:
        raise ValueError(f"the form has no button that matches {dict(clickdata)}")
    return [(each.get("name"), each.get("value", "")) for each in buttons[:1] if each.get("name")]


def _submits(element: Any) -> bool:
    default = "submit" if element.tag == "button" else "text"
    return element.get("type", default).lower() in ("submit", "image")


class FormRequest(Request):
    """A request that sends `formdata`: as the body of a POST, or as the query of a GET."""

    def __init__(
        self, url: str, *args: Any, formdata: FormData | None = None, **kwargs: Any
    ) -> None:
        if len(args) < 2:
            kwargs["method"] = kwargs.get("method") or ("POST" if formdata else "GET")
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
        response: Response,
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
        form = _find(response, formname, formid, formnumber, formxpath or "", formcss or "")
        given = _pairs(formdata or {})
        fields = _fields(form) + ([] if dont_click else _clicked(form, clickdata))
        replaced = {name for name, _ in given}
        fields = [(name, value) for name, value in fields if name not in replaced]
        fields += [(name, value) for name, value in given if value is not None]
        action = kwargs.pop("url", None) or form.get("action", "").strip()
        kwargs.setdefault("method", "POST" if form.method == "POST" else "GET")
        kwargs.setdefault("encoding", response._query_encoding)
        return cls(response.urljoin(action) if action else response.url, formdata=fields, **kwargs)


def _pairs(formdata: FormData) -> list[tuple[str, Any]]:
    return list(formdata.items() if isinstance(formdata, Mapping) else formdata)
