"""A page's main content.

Scoring blocks and keeping the best one loses text without a trace. Here everything is kept
unless there is a reason to drop it, and each reason is a function that names the blocks to drop.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from turbohtml import Element, Node

from linksieve.core.parse.markup import parse
from linksieve.extensions.extract.selectors import Selector
from linksieve.reports.export.content import article, blocks, boilerplate, comments, teasers
from linksieve.reports.export.content.blocks import HEADINGS, MAIN, PHRASE, size
from linksieve.reports.export.content.template import Template
from linksieve.reports.export.content.visible import visible_body


@dataclass(frozen=True)
class ContentRules:
    """The user's choices, which override the heuristics."""

    everything: bool = False
    keep: Sequence[Selector] = ()
    drop: Sequence[Selector] = ()


class PrunedPage:
    """Drops blocks, except for what the user keeps, and then the headings that are left bare."""

    def __init__(self, html: str, url: str, rules: ContentRules) -> None:
        document = parse(html)
        self.url, self.base_url = url, document.base_url(url)
        self.is_article = article.is_declared(document)  # before its JSON-LD goes with the scripts
        self.body = visible_body(document)
        head_title = document.select_one("head > title")
        self.title = blocks.title_heading(self.body, head_title.text if head_title else "")

        found = {selector: selector.elements(document) for selector in (*rules.keep, *rules.drop)}
        self.matched = frozenset(filter(found.get, found))  # the selectors that found something
        self.unwanted = {element for selector in rules.drop for element in found[selector]}
        self._kept = {element for each in rules.keep for element in found[each]} - self.unwanted
        self._around_kept = {ancestor for element in self._kept for ancestor in element.ancestors}
        self._headings_of_dropped: list[Element] = []

    def drop(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if not self._kept or self._kept.isdisjoint((node, *node.ancestors)):
                if size(node) and (heading := _heading_before(node)):
                    self._headings_of_dropped.append(heading)
                self.cut(node)

    def cut(self, node: Node) -> None:
        """Remove all of a node but the kept elements within it."""
        if node in self._kept:
            return
        if node in self._around_kept or blocks.contains(node, self.body):
            for child in list(node):
                self.cut(child)
        else:
            node.extract()

    def drop_bare_headings(self) -> None:
        while self._headings_of_dropped:
            heading = self._headings_of_dropped.pop()
            is_content = heading == self.title or heading.matches("h1, :has(button)")
            if not is_content and _is_bare(heading):
                self.drop([heading])


def main_content(html: str, url: str, rules: ContentRules, template: Template) -> PrunedPage:
    page = PrunedPage(html, url, rules)
    if not rules.everything:
        _drop_by_guess(page, template)
        if _is_empty(page.body):  # on a site map or an index, the navigation is the content
            page = PrunedPage(html, url, rules)
            page.drop(article.outside_main(page.body, page.title))
    for element in page.unwanted:
        page.cut(element)
    return page


def _drop_by_guess(page: PrunedPage, template: Template) -> None:
    body, title, is_article = page.body, page.title, page.is_article
    hosts = teasers.site_hosts(body, page.url)
    repeated = template.repeated(body, title)  # while the blocks are as the survey saw them
    page.drop(boilerplate.declared(body, title))
    page.drop(boilerplate.consent_notices(body, title))
    page.drop(comments.reply_forms(body))
    page.drop(comments.threads(body, title))
    page.drop(template.droppable(repeated, body, title))
    if body.select_one(MAIN):
        page.drop(article.outside_main(body, title))
    else:
        page.drop(boilerplate.unmarked(body, title))
    page.drop(teasers.cards(body, title))
    page.drop(article.around_article(body, title, is_article=is_article))
    if is_article:
        page.drop(teasers.link_blocks(body, title, hosts))
        page.drop(article.bylines(body, title))
        page.drop(article.credits(body))
        page.drop_bare_headings()
        page.drop(article.edges(body, title))
    page.drop_bare_headings()


def _is_empty(body: Element) -> bool:
    headings = sum(map(size, body.select(HEADINGS))) if body.select_one(MAIN) else 0
    return size(body) <= headings and not body.select_one("img")


def _heading_before(node: Node) -> Element | None:
    """The heading, or the "See also:", that comes before a node with no text between them."""
    for place in (node, *node.ancestors):
        if (before := next(filter(size, place.previous_siblings), None)) is None:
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
            if isinstance(after, Element) and (after.tag == "img" or after.select_one("img")):
                return False
            if size(after):
                following = blocks.opening_heading(after)
                return following is not None and following.tag <= heading.tag
    return True
