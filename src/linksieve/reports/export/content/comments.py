"""Readers' comments, and the forms that ask for them."""

import re
from collections.abc import Iterator

from turbohtml import Element

from linksieve.reports.export.content import blocks

_NAME = re.compile(
    r"\b(?:comments?|comment(?:list|form)|respond|disqus|kommentare?|commentaires?|comentarios?)\b"
)
# Most European languages have the word from Latin.
_HEADING = re.compile(
    r"[ck]omm?ent(?:s\b|i\b|[aá]i?[rř])|ком+ентар|コメント|댓글|评论|評論|留言|reacties|yorumlar|التعليقات",
    re.IGNORECASE,
)
_OF_A_THREAD = "form, time, [class*=avatar], [class*=reply]"


def reply_forms(body: Element) -> Iterator[Element]:
    for form in body.select("form:has(textarea):not(:has(h1, pre))"):
        if blocks.prose(form) < 2 * blocks.NOTICE:  # some frameworks put the whole page in a form
            yield form


def threads(body: Element, title: Element | None) -> Iterator[Element]:
    """Yields nothing if little else would be left, since on a forum the comments are the page."""
    candidates = body.select(f":is({blocks.CONTAINERS}):not(:is(pre, code) *)")
    found = blocks.outermost(
        block
        for block in candidates
        if _is_thread(block)
        and not blocks.contains(block, title)
        and not block.select_one(f"{blocks.MAIN}, th")
    )
    if found and blocks.prose(body) - sum(map(blocks.prose, found)) > blocks.CAPTION / 2:
        yield from found


def _is_thread(block: Element) -> bool:
    if _NAME.search(blocks.names(block)) or (block.attr("itemtype") or "").endswith("/Comment"):
        return not block.matches(blocks.MAIN)
    heading = blocks.opening_heading(block)
    is_headed = heading and len(blocks.words(heading.text)) <= 3 and _HEADING.search(heading.text)
    if not (is_headed or (heading and _NAME.fullmatch(block.attr("id") or ""))):
        return False
    # The manual of a programming language has a section on comments too.
    is_chapter = blocks.is_section(block) or block.select_one("pre, code") is not None
    return not is_chapter or block.select_one(_OF_A_THREAD) is not None
