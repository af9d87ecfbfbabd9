"""A JSON response as a page, so that it is stored, updated and compared as any other is."""

from collections.abc import Mapping, Sequence
from html import escape

from linksieve.core.parse import markup, relations
from linksieve.core.parse.places import DOCUMENT

JSON_TEXT = f"html[{DOCUMENT}] > body > pre[data-json]"


def html_of(body: bytes, charset: str | None, headers: Mapping[str, Sequence[str]]) -> str:
    """The Link header becomes link elements, where a selector can find the next page."""
    text = escape(markup.decode(body, charset or "utf-8")[0], quote=False)
    links = "".join(
        f'<link rel="{escape(" ".join(link.rels))}" href="{escape(link.href)}">'
        for link in relations.of_header(headers.get("link", ()))
    )
    return f"<!doctype html><html {DOCUMENT}>{links}<pre data-json>{text}</pre></html>"
