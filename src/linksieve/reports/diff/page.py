"""The diff as one HTML page, which has no script. Text from a crawled page is never markup here."""

import itertools
import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from string import Template

from linksieve.core.version import __version__
from linksieve.extensions.comparison.alignment import opcodes
from linksieve.reports.audit.report import html_text, policy_hash
from linksieve.reports.diff.details import Detail, details_of, shown
from linksieve.reports.graph.diff import Change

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
    by_kind = {kind: [change for change in changes if change.kind == kind] for kind in _HEADINGS}
    by_kind = {kind: found for kind, found in by_kind.items() if found}
    totals = (
        f'<a href="#{kind}" class="{kind}"><b>{len(found):,}</b> {_HEADINGS[kind]}</a>'
        for kind, found in by_kind.items()
    )
    sections = itertools.chain.from_iterable(itertools.starmap(_section, by_kind.items()))
    style = _asset("diff.css")
    return Template(_asset("diff.html")).substitute(
        site=html_text(site),
        old=html_text(sides[0]),
        new=html_text(sides[1]),
        version=__version__,
        style=style,
        style_hash=policy_hash(style),
        totals="\n".join(totals) or "<p>No differences.</p>",
        notes="\n".join(f'<p class="note">{html_text(note)}</p>' for note in notes),
        sections="\n".join(sections),
    )


def _section(kind: str, changes: Sequence[Change]) -> Iterator[str]:
    yield f'<section id="{kind}" class="{kind}"><h2>{_HEADINGS[kind]}</h2>'
    for change in changes:
        href = change.url.replace("&", "&amp;").replace('"', "%22")
        link = f'<a href="{href}">{html_text(change.url)}</a>'
        rows = "".join(
            f"<dt>{html_text(detail.field.rstrip(':'))}<dd>{_values(detail)}"
            for detail in details_of(change)
        )
        yield f"<article><h3>{link}</h3>{f'<dl>{rows}</dl>' if rows else ''}</article>"
    yield "</section>"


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


def _asset(name: str) -> str:
    return (files("linksieve.reports.diff") / name).read_text(encoding="utf-8")
