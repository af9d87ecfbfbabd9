"""The diff as one HTML page."""

import re
from collections.abc import Sequence

from linksieve.extensions.comparison.alignment import opcodes
from linksieve.reports.diff.details import Detail, details_of, shown
from linksieve.reports.graph.diff import Change
from linksieve.reports.html_pages import html_text
from linksieve.reports.static_page.page import Section, entry, static_page

_HEADINGS = {
    "broken": "Newly broken",
    "blocked": "Blocked by robots.txt",
    "removed": "Removed",
    "template": "Template edits",
    "changed": "Changed",
    "added": "Added",
    "findings": "Other findings",
    "mended": "Mended",
}
_MOST_MARKED = 20_000  # characters; finding the words that differ can take their square


def html_page(
    site: str, sides: tuple[str, str], changes: Sequence[Change], notes: Sequence[str]
) -> str:
    sections = (
        Section(kind, heading, [_entry(change) for change in changes if change.kind == kind])
        for kind, heading in _HEADINGS.items()
    )
    subtitle = f"From {sides[0]} to {sides[1]}"
    return static_page(f"What changed on {site}", subtitle, sections, notes, "No differences.")


def _entry(change: Change) -> str:
    return entry(
        change.url, ((each.field.rstrip(":"), _values(each)) for each in details_of(change))
    )


def _values(detail: Detail) -> str:
    if detail.is_news:
        return html_text(detail.new)
    values = detail.old, detail.new
    old, new = ("\n".join(value) if detail.is_listing else shown(value) for value in values)
    marked = zip(("del", "ins"), _marked(old, new), strict=True)
    return "".join(f"<{tag}>{text}</{tag}>" for tag, text in marked if text)


def _marked(old: str, new: str) -> tuple[str, str]:
    """As HTML, with the words marked that the other lacks."""
    words = [re.findall(r"\S+|\s+", text) for text in (old, new)]
    whole = slice(None)
    is_marked = old and new and len(old) + len(new) <= _MOST_MARKED
    sides = ["", ""]
    for is_equal, *parts in opcodes(*words) if is_marked else [(True, whole, whole)]:
        for side, part in enumerate(parts):
            text = "\n".join(map(html_text, "".join(words[side][part]).split("\n")))
            sides[side] += text if is_equal or not text else f"<mark>{text}</mark>"
    return sides[0], sides[1]
