"""Taking secrets out of all that is stored of a page."""

import re
import zlib
from dataclasses import fields

from linksieve.core.parse.facts import PageFacts
from linksieve.core.parse.page import Page
from linksieve.core.parse.records import FoundLink, FragmentLink, Links, PageProblem
from linksieve.core.rules.redactor import Redactor
from linksieve.core.rules.tokens import REDACTED, is_token_name
from linksieve.core.rules.verdicts import REQUEST

_JSON_FACTS = (
    *("headers", "user_data", "metadata", "anchors", "link_texts"),
    *("canonical_urls", "hreflang", "images_without_alt", "json_ld_errors", "structured_data"),
    *("ignored_relations", "links_without_text", "mistyped_links"),
)
_TEXT_FACTS = [
    f.name for f in fields(PageFacts) if f.type == str | None and f.name not in _JSON_FACTS
]
# Scripts hold tokens in calls and in tables, at some distance from their name.
_NEAR_TOKEN_NAME = re.compile(r"(?i:nonce|csrf|xsrf)[^<>;}]+")
_QUOTED_HEX = re.compile(r"(?<=[\"'])[0-9a-f]{10,}(?=\\?[\"'])")
_TOKEN_VALUE = re.compile(r"(?![a-z]{,15}$)\S{6,}")


def tokens_of(page: Page) -> set[str]:
    """The anti-forgery tokens of its forms and its head."""
    found = (
        field.attr("value") or field.attr("content") or ""
        for field in page.tree.select("input[type=hidden i][name], meta[name]")
        if is_token_name(field.attr("name") or "")
    )
    return set(filter(_TOKEN_VALUE.fullmatch, found))


def redact_facts(facts: PageFacts, redactor: Redactor) -> dict[str, str]:
    """Gives the real text of each URL or claim that had a secret in it."""
    redact, canonical = redactor.text, facts.canonical_url
    for name in _TEXT_FACTS:
        setattr(facts, name, (text := getattr(facts, name)) and redact(text))
    for name in _JSON_FACTS:
        setattr(facts, name, (text := getattr(facts, name)) and redactor.json(text))
    facts.items = list(map(redactor.json, facts.items))
    real = dict(zip(redactor.each([*facts.assets]), facts.assets, strict=True))
    facts.assets = {kept: facts.assets[url] for kept, url in real.items()}
    facts.fragment_links = [FragmentLink(*redactor.each(link)) for link in facts.fragment_links]
    facts.problems = [PageProblem(source, redact(message)) for source, message in facts.problems]
    if facts.html:
        html = redact_html(zlib.decompress(facts.html).decode(), redactor)
        facts.keep_html(html)
    real[facts.canonical_url or ""] = canonical or ""
    facts.links = _redact_links(facts.links, redactor, real)
    return {kept: text for kept, text in real.items() if kept != text}


def _redact_links(links: Links, redactor: Redactor, real: dict[str, str]) -> Links:
    """A request that user code made keeps its tokens, which may tell it from another."""
    of_values = redactor.of_values
    columns = map(redactor.each, (links.urls, links.texts, links.rels))
    kept = []
    for link, url, text, rel in zip(links, *columns, strict=True):
        url = of_values.text(link.url) if link.kind == REQUEST else url
        real[url] = link.url
        if said := link.annotation:
            claim = said.claim and of_values.json(said.claim)
            real[claim or ""] = said.claim or ""
            said = said._replace(detail=said.detail and redactor.text(said.detail), claim=claim)
        kept.append(FoundLink(url, link.kind, text, rel, said))
    return Links.of(kept)


def redact_html(html: str, redactor: Redactor) -> str:
    html = redactor.text(html)
    if redactor.logged_in:
        return _NEAR_TOKEN_NAME.sub(lambda found: _QUOTED_HEX.sub(REDACTED, found[0]), html)
    return html
