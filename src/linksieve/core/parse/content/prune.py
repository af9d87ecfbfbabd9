"""A page's main content.

Scoring blocks and keeping the best one loses text without a trace. Here everything is kept
unless there is a reason to drop it, and each reason is a function that names the blocks to drop.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Protocol

from turbohtml import Element, Node

from linksieve.core.parse.content import (
    article,
    blocks,
    boilerplate,
    comments,
    controls,
    hidden,
    kinds,
    posts,
    teasers,
)
from linksieve.core.parse.content.blocks import HEADINGS, MAIN, PHRASE, size
from linksieve.core.parse.content.kinds import Kind
from linksieve.core.parse.content.template import Template
from linksieve.core.parse.content.visible import visible_body
from linksieve.core.parse.markup import parse
from linksieve.core.parse.places import DOCUMENT


class Selector(Protocol):
    @property
    def source(self) -> str: ...
    def elements(self, context: Node) -> list[Element]: ...


@dataclass(frozen=True)
class ContentRules:
    """The user's choices, which override the heuristics."""

    everything: bool = False
    keep: Sequence[Selector] = ()
    drop: Sequence[Selector] = ()


_NEAR = 20  # empty siblings between a heading and its text
_NO_RULES, _NO_TEMPLATE = ContentRules(), Template()


class DroppedBlock(NamedTuple):
    reason: str
    element: str  # as a CSS selector, for `--keep`
    text: str


class PrunedPage:
    """Drops blocks, except for what the user keeps, and then the headings that are left bare."""

    def __init__(self, html: str, url: str, rules: ContentRules) -> None:
        document = parse(html)
        self.url, self.base_url = url, document.base_url(url)
        self.is_document = document.select_one(f"html[{DOCUMENT}]") is not None
        self.kind = kinds.declared(document)  # before its JSON-LD goes with the scripts
        self.body = visible_body(document)
        head_title = document.select_one("head > title")
        self.title = blocks.title_heading(self.body, head_title.text if head_title else "")

        found = {selector: selector.elements(document) for selector in (*rules.keep, *rules.drop)}
        self.matched = {selector.source for selector in found if found[selector]}
        self.unwanted = dict.fromkeys(e for selector in rules.drop for e in found[selector])
        self._kept = {e for each in rules.keep for e in found[each]} - self.unwanted.keys()
        self._around_kept = {ancestor for element in self._kept for ancestor in element.ancestors}
        self._headings_of_dropped: list[Element] = []
        self._dropped: list[tuple[str, Node]] = []

    @property
    def dropped(self) -> list[DroppedBlock]:
        """Each word that the page shows is either in its body or in one of these."""
        found = (
            DroppedBlock(reason, blocks.selector_of(node), blocks.plain_text(node))
            if isinstance(node, Element)
            else DroppedBlock(reason, "", " ".join(node.text.split()))
            for reason, node in self._dropped
        )
        return [block for block in found if block.text]

    def drop(self, reason: str, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if not self._kept or self._kept.isdisjoint((node, *node.ancestors)):
                if size(node) and (heading := _heading_before(node)):
                    self._headings_of_dropped.append(heading)
                self.cut(reason, node)

    def cut(self, reason: str, node: Node) -> None:
        """Remove all of a node but the kept elements within it."""
        is_around = blocks.contains(node, self.body)
        if node in self._kept or not (is_around or blocks.contains(self.body, node)):
            return
        if is_around or node in self._around_kept:
            for child in list(node):
                self.cut(reason, child)
        else:
            is_block = isinstance(node, Element) and node.tag in blocks.BLOCK_TAGS
            if is_block and blocks.is_between_words(node):
                node.insert_before(Element("div"))  # or they would join
            self._dropped.append((reason, node.extract()))

    def drop_bare_headings(self) -> None:
        while self._headings_of_dropped:
            heading = self._headings_of_dropped.pop()
            is_content = heading == self.title or heading.matches("h1, :has(button)")
            if not is_content and _is_bare(heading):
                self.drop("bare-heading", [heading])


def main_content(
    html: str, url: str, rules: ContentRules = _NO_RULES, template: Template = _NO_TEMPLATE
) -> PrunedPage:
    page = PrunedPage(html, url, rules)
    if not rules.everything and not page.is_document:
        _drop_by_evidence(page, template)
        if _is_empty(page.body):  # on a site map or an index, the navigation is the content
            page = PrunedPage(html, url, rules)
            page.drop("outside-main", article.outside_main(page.body, page.title, page.kind))
    for element in page.unwanted:
        page.cut("drop", element)
    return page


def _drop_by_evidence(page: PrunedPage, template: Template) -> None:
    body, title, kind = page.body, page.title, page.kind
    hosts = teasers.site_hosts(body, page.url)
    repeated = template.repeated(body, title)  # while the blocks are as the survey saw them
    # Outer and surer blocks go first, since the later steps weigh what is left.
    page.drop("skip-link", controls.skip_links(body))
    for reason, block in boilerplate.marked(body, title, kind):
        page.drop(reason, [block])
    page.drop("consent", boilerplate.consent_notices(body, title))
    page.drop("no-script", controls.script_requests(body))
    thread = posts.find(body, is_declared=kind is Kind.THREAD)
    if thread and (kind is Kind.THREAD or posts.are_the_page(thread, body)):
        kind = page.kind = Kind.THREAD
    page.drop("comments", comments.threads(body, title, kind))
    page.drop("form", controls.forms(body, title))
    page.drop("template", template.droppable(repeated, body, title))
    if body.select_one(MAIN):
        page.drop("outside-main", article.outside_main(body, title, kind))
    else:
        page.drop("navigation", boilerplate.unmarked(body, title))
    page.drop("filter", controls.filters(body, title))
    page.drop("copy", hidden.copies(body, title))
    if kind in (Kind.THREAD, Kind.PRODUCT, Kind.LISTING):
        page.drop("copy", hidden.second_showings(body))
    page.drop("hidden", hidden.unreachable(body, title))
    page.drop("hidden", hidden.link_hints(body))
    page.drop("edit-link", controls.edit_links(body))
    if kind is not Kind.THREAD:
        page.drop("teaser", teasers.cards(body, title, kind))
    if kind is Kind.THREAD and thread:
        page.drop("post-details", posts.details(thread, title))
        page.drop("quotation", posts.long_quotations(thread))
        page.drop("beside-text", posts.around(thread, body, title))
    else:
        page.drop("beside-text", article.around_article(body, title, kind))
    if kind is Kind.ARTICLE:
        page.drop("links", teasers.link_blocks(body, title, hosts))
        page.drop("byline", article.bylines(body, title))
        page.drop("credit", article.credits(body))
        page.drop_bare_headings()
        page.drop("label", article.edges(body, title))
    page.drop("control", controls.buttons(body))
    page.drop("control", controls.fields(body, kind))
    page.drop_bare_headings()


def _is_empty(body: Element) -> bool:
    headings = sum(map(size, body.select(HEADINGS))) if body.select_one(MAIN) else 0
    return size(body) <= headings and not body.select_one("img")


def _heading_before(node: Node) -> Element | None:
    """The heading, or the "See also:", that comes before a node with no text between them."""
    for place in (node, *node.ancestors):
        if (before := next(filter(size, islice(place.previous_siblings, _NEAR)), None)) is None:
            continue
        if not isinstance(before, Element):
            return None
        if before.tag == "p" and size(before) < 2 * PHRASE and before.text.rstrip().endswith(":"):
            return before
        heading = before if before.matches(HEADINGS) else before.select_one(HEADINGS)
        return heading if heading and size(heading) == size(before) else None
    return None


def _is_bare(heading: Element) -> bool:
    """Whether nothing follows a heading but another of its rank or above."""
    for place in (heading, *heading.ancestors):
        for after in place.next_siblings:
            if isinstance(after, Element) and blocks.has(after, "img"):
                return False
            if size(after):
                following = blocks.opening_heading(after)
                return following is not None and following.tag <= heading.tag
    return True
