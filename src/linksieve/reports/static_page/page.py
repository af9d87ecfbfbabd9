"""One HTML page of URLs in sections, with no script. Text from a site is never markup here."""

from collections.abc import Iterable, Sequence
from string import Template
from typing import NamedTuple

from linksieve.core.version import __version__
from linksieve.reports.html_pages import html_text, policy_hash, read_asset


class Section(NamedTuple):
    name: str  # its id, and its class in the style sheet
    heading: str
    entries: Sequence[str]  # HTML


def static_page(
    title: str, subtitle: str, sections: Iterable[Section], notes: Iterable[str], if_empty: str
) -> str:
    shown = [section for section in sections if section.entries]
    totals = (
        f'<a href="#{name}" class="{name}"><b>{len(entries):,}</b> {heading}</a>'
        for name, heading, entries in shown
    )
    bodies = (
        "\n".join(
            [f'<section id="{name}" class="{name}"><h2>{heading}</h2>', *entries, "</section>"]
        )
        for name, heading, entries in shown
    )
    style = read_asset("static_page/page.css")
    return Template(read_asset("static_page/page.html")).substitute(
        title=html_text(title),
        subtitle=html_text(subtitle),
        version=__version__,
        style=style,
        style_hash=policy_hash(style),
        totals="\n".join(totals) or f"<p>{if_empty}</p>",
        notes="\n".join(f'<p class="note">{html_text(note)}</p>' for note in notes),
        sections="\n".join(bodies),
    )


def entry(url: str, fields: Iterable[tuple[str, str]]) -> str:
    """Each field is a name, and its value as HTML."""
    rows = "".join(f"<dt>{html_text(name)}<dd>{value}" for name, value in fields)
    return f"<article><h3>{link(url)}</h3>{f'<dl>{rows}</dl>' if rows else ''}</article>"


def link(url: str) -> str:
    href = url.replace("&", "&amp;").replace('"', "%22")
    return f'<a href="{href}">{html_text(url)}</a>'
