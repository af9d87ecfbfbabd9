"""What every parser gives, and how it says that it cannot."""

from html import escape
from typing import NamedTuple

from linksieve.core.parse.places import DOCUMENT


class Document(NamedTuple):
    body: str  # HTML
    title: str | None = None
    problems: tuple[str, ...] = ()

    def page(self) -> str:
        title = f"<title>{escape(self.title)}</title>" if self.title else ""
        return f"<!doctype html><html {DOCUMENT}>{title}<main>\n{self.body}\n</main></html>"


class Unreadable(Exception):
    """The message is the whole reason, such as "the PDF is encrypted"."""
