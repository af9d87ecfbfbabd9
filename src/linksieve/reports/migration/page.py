"""The rows of a migration as one HTML page."""

from collections.abc import Iterator, Sequence

from linksieve.reports.html_pages import html_text
from linksieve.reports.migration.verdicts import UNCHECKED, MovedUrl, Verdict
from linksieve.reports.static_page.page import Section, entry, link, static_page

HEADINGS: dict[Verdict | None, str] = {
    "loop": "Redirect in a loop",
    "broken": "End in an error",
    "missing": "Not found",
    "to-home": "Lead to the home page",
    "wrong-page": "Lead to another page",
    "noindex": "Kept out of search",
    "text-lost": "Lost their text",
    "refresh": "Move by a meta refresh",
    "temporary": "Redirect only for now",
    "chain": "Take several redirects",
    None: "Not checked",
    "fine": "Fine",
}


def html_page(old: str, new: str, rows: Sequence[MovedUrl], notes: Sequence[str]) -> str:
    sections = [
        Section(verdict or UNCHECKED, heading, [_entry(r) for r in rows if r.verdict == verdict])
        for verdict, heading in HEADINGS.items()
    ]
    return static_page(f"The move to {new}", f"Each URL of {old}", sections, notes, "")


def _entry(row: MovedUrl) -> str:
    return entry(row.url, _fields(row))


def _fields(row: MovedUrl) -> Iterator[tuple[str, str]]:
    yield "now", html_text(row.detail)
    if row.proposed_url:
        evidence = html_text(f"confidence {row.confidence}: {', '.join(row.evidence)}")
        yield "belongs at", f"{link(row.proposed_url)} ({evidence})"
    elif row.verdict != "fine":
        yield "belongs at", "no page is a good match"
    yield from ((name, html_text(value)) for name, value in row.columns.items())
