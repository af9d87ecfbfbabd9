"""Blocks that a visitor does not see, and that no click would reveal."""

import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Element

from linksieve.core.parse.content import blocks
from linksieve.core.parse.content.blocks import CAPTION, HEADINGS, PHRASE, contains, size

HIDDEN = f"{blocks.HIDDEN}, [aria-hidden=true], .hidden, .hide, .d-none"
_BLOCKS = "div, section, ul, li, aside, form"
_SHOWN_IF_WIDE = re.compile(r"\bd-\w\w-(?!none)|\w\w:(?:block|flex|grid|inline|table)")
_FOR_ONE_SCREEN = re.compile(r"\b(?:hidden|hide|mobile|desktop|cloned?|duplicate|sticky|none)\b")
_PANELS = "[role=tabpanel], [role=region], [aria-labelledby], [hidden=until-found], details *"
_OPENERS = f"{HEADINGS}, button, dt, label, [role=button], [aria-expanded], [onclick], a[href^='#']"
_NAMING_A_TARGET = ("aria-controls", "href", "data-target", "data-bs-target", "for")
_FOR_SCREEN_READERS = "[class*=sr-only], [class*=visually-hidden], [class*=screen-reader]"
_MOST_LOOKED_UP = 1000  # each takes a search of the page, so later ones are just kept


def copies(body: Element, title: Element | None) -> Iterator[Element]:
    """Blocks that are hidden, at least on some screens, and whose text is also elsewhere."""
    text = "".join(body.text.split())
    marked = (
        block
        for block in body.select(f":is({_BLOCKS}):is([class], {HIDDEN}):not(td *)")
        if block.matches(HIDDEN) or _FOR_ONE_SCREEN.search(blocks.names(block))
    )
    for block in islice(marked, _MOST_LOOKED_UP):
        own = "".join(block.text.split())
        if len(own) < PHRASE / 2 or text.count(own) < 2 or block.select_one("pre, h1"):
            continue
        if contains(body, block) and not contains(block, title):
            text = text.replace(own, "", 1)
            yield block


def second_showings(body: Element) -> Iterator[Element]:
    """Long blocks that a page of products or posts shows again, in a carousel or as a highlight."""
    seen: dict[str, Element] = {}
    for block in body.select(f":is({_BLOCKS}, article):not(td *, dd *)"):
        if len(own := "".join(block.text.split())) > CAPTION and not block.select_one("pre"):
            first = seen.setdefault(own, block)
            if not contains(first, block) and contains(body, first):
                yield block


def unreachable(body: Element, title: Element | None) -> Iterator[Element]:
    """A page that is mostly hidden is shown by a script, so there nothing is dropped."""
    named = ", ".join(f"[{attribute}]" for attribute in _NAMING_A_TARGET)
    targets = {
        name.rpartition("#")[2]
        for control in body.select(named)
        for attribute in _NAMING_A_TARGET
        for name in (control.attr(attribute) or "").split()
    }
    found = blocks.outermost(
        block
        for block in body.select(f":is({_BLOCKS}):is({HIDDEN}):not({_PANELS}, [id*='S:'])")
        if block.attr("id") not in targets
        and not _SHOWN_IF_WIDE.search(block.attr("class") or "")
        and not (contains(block, title) or block.select_one("h1, pre, th"))
        and not _is_folded(block)
    )
    shown = blocks.prose(body) - sum(map(blocks.prose, found))
    yield from found if shown > blocks.NOTICE else ()


def _is_folded(block: Element) -> bool:
    """An answer under its question, the rest of a text, or one of several tabs or slides."""
    before = next((node for node in block.previous_siblings if node.text.strip()), None)
    if before is not None and not isinstance(before, Element):
        return True
    is_short = before is not None and size(before) < CAPTION
    if before and is_short and ("?" in before.text or blocks.has(before, _OPENERS)):
        return True
    own = blocks.classes(block) - {"hidden", "hide", "d-none"}
    return any(
        other.tag == "p" or (other.tag == block.tag and own & blocks.classes(other))
        for other in blocks.neighbours(block)
    )


def link_hints(body: Element) -> Iterator[Element]:
    """What only a screen reader adds to a link that has a text, such as "opens in a new tab"."""
    for hint in body.select(f":is(a, button) :is({_FOR_SCREEN_READERS}):not(td *)"):
        if (control := hint.closest("a, button")) and size(control) > size(hint):
            yield hint
