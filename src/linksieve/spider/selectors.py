"""Making parsel's selectors, with one parser for every HTML page."""

from functools import cache
from typing import Any

from lxml import etree, html
from parsel import Selector

_FORM_ELEMENTS = {
    "form": html.FormElement,
    "input": html.InputElement,
    "label": html.LabelElement,
    "select": html.SelectElement,
    "textarea": html.TextareaElement,
}


def of(text: str, kind: str, url: str) -> Selector:
    if kind != "html":
        return Selector(text, "xml" if kind == "xml" else None, base_url=url)
    # The same tree as `Selector(text)` would have.
    return _of_html(text.strip().replace("\0", "").encode(), url)


def of_utf8(body: bytes, url: str) -> Selector:
    """`of` for HTML, with no decoding where that would change nothing."""
    data = body.strip()
    if data.startswith(b"<") and data.endswith(b">") and 0 not in data:
        return _of_html(data, url)
    return of(body.decode(), "html", url)


def _of_html(data: bytes, url: str) -> Selector:
    root = etree.fromstring(data, _parser(), base_url=url) if data else None
    return Selector("<html/>", "html") if root is None else Selector(root=root, type="html")


@cache
def _parser() -> Any:
    """lxml.html's own parser runs Python code to choose the class of each element that is met."""
    usual = etree.ElementDefaultClassLookup(
        html.HtmlElement, html.HtmlComment, html.HtmlProcessingInstruction, html.HtmlEntity
    )
    lookup = etree.ElementNamespaceClassLookup(usual)
    lookup.get_namespace(None).update(_FORM_ELEMENTS)
    parser = etree.HTMLParser(recover=True, encoding="utf-8", huge_tree=True)
    parser.set_element_class_lookup(lookup)
    return parser
