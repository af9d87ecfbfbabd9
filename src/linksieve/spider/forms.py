"""Reading an HTML form as a browser would submit it. Forms are lxml's elements."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from parsel import Selector


def find(
    page: "Selector",
    name: str | None,
    id: str | None,
    number: int,
    xpath: str | None,
    css: str | None,
) -> Any:
    if name is not None:
        found, sought = page.xpath("//form[@name=$name]", name=name), f"named '{name}'"
    elif id is not None:
        found, sought = page.xpath("//form[@id=$id]", id=id), f"with the id '{id}'"
    elif css or xpath:
        inside = page.css(css) if css else page.xpath(xpath or "")
        found, sought = inside.xpath("ancestor-or-self::form[1]"), f"at '{css or xpath}'"
    else:
        found, sought = page.xpath("//form")[number:], f"number {number}"
    if not found:
        raise ValueError(f"the page has no form {sought}")
    return found[0].root


def fields(form: Any) -> list[tuple[str, Any]]:
    return [(name, value or "") for name, value in form.form_values()]


def clicked(form: Any, clickdata: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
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
