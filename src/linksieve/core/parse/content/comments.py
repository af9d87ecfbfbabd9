"""Readers' comments on an article, and buyers' reviews of a product."""

import re
from collections.abc import Iterator

from turbohtml import Element

from linksieve.core.parse.content import blocks
from linksieve.core.parse.content.kinds import Kind

_NAME = re.compile(
    r"\b(?:comments?|comment(?:list|form)|respond|disqus|kommentare?|commentaires?|comentarios?)\b"
)
_MAY_BE_NAMED = ", ".join(
    f"[{attribute}*={part} i]"
    for attribute in ("class", "id", "itemtype", "itemprop")
    for part in ("oment", "omment", "respond", "disqus", "review", "testimonial")
)
_REVIEWS = re.compile(r"\b(?:reviews?|testimonials?)\b")
# Most European languages have the word from Latin.
_HEADING = re.compile(
    r"[ck]omm?ent(?:s\b|i\b|[aá]i?[rř])|ком+ентар|コメント|댓글|评论|評論|留言|reacties|yorumlar|التعليقات",
    re.IGNORECASE,
)
_OF_A_THREAD = "form, time, [class*=avatar], [class*=reply]"


def threads(body: Element, title: Element | None, kind: Kind) -> Iterator[Element]:
    """Nothing where the comments may be the page, as on a forum or in an issue tracker."""
    if kind is Kind.THREAD:
        return
    headed = {
        block
        for heading in body.select(blocks.HEADINGS)
        if len(blocks.words(heading.text)) <= 3 and _HEADING.search(heading.text)
        for block in blocks.opened_by(heading)
    }
    candidates = body.select(f":is({blocks.CONTAINERS}):not(:is(pre, code) *)")
    found = blocks.outermost(
        block
        for block in candidates
        if _is_thread(block, kind, is_headed=block in headed)
        and not blocks.contains(block, title)
        and not block.select_one(f"{blocks.MAIN}, th")
    )
    if found:
        text = blocks.running_text(body)
        if text[body] - sum(text[block] for block in found) > blocks.CAPTION:
            yield from found


def _is_thread(block: Element, kind: Kind, *, is_headed: bool) -> bool:
    if not is_headed and not block.matches(_MAY_BE_NAMED):
        return False
    name = blocks.names(block)
    if kind is Kind.PRODUCT and (_REVIEWS.search(name) or block.matches("[itemprop=review]")):
        return blocks.size(block) > blocks.CAPTION and not block.select_one("[itemprop=price]")
    is_named = _NAME.search(name) or (block.attr("itemtype") or "").endswith("/Comment")
    if not (is_named or is_headed) or block.matches(blocks.MAIN):
        return False
    has_posts = block.select_one(_OF_A_THREAD) is not None
    # The manual of a programming language has a section on comments too.
    if not has_posts and (blocks.is_section(block) or block.select_one("pre, code")):
        return False
    if kind is Kind.ARTICLE:
        is_in_text = any(other.tag == "p" for other in blocks.neighbours(block))
        return is_headed or has_posts or not is_in_text
    return is_headed
