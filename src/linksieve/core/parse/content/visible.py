"""Turning a page's markup into what a browser would show."""

import re

from turbohtml import Comment, Document, Element, Node

from linksieve.core.parse.content import code, formulas, styles, symbols
from linksieve.core.parse.content.blocks import size

_NEVER_SHOWN = (
    "script, style, template, svg, canvas, datalist, dialog:not([open]), title, noembed, "
    "img[width='1'][height='1']:not([data-src])"
)
# Where lazy loaders keep a picture's address: data-src, data-lazy-src, data-original and the like.
_LAZY_ADDRESS = re.compile(r"data-(?:[\w-]+-)?(?:src|original|lazy|echo|url)")
_LAZY_SET = re.compile(r"(?:data-(?:[\w-]+-)?)?srcset")
_STREAMED_ID = re.compile(r"(.*)S:([0-9a-f]+)")


def visible_body(document: Document) -> Element:
    """The document's body, changed in place."""
    body = document.select_one("body") or Element("body")  # a frameset has none
    for shadow_root in reversed(body.select("template[data-shadowrootmode]")):
        _attach(shadow_root)
    for block in body.select("[hidden][id*='S:']"):
        _put_in_place(block, body)
    formulas.spell_out(body)
    symbols.spell_out(body)
    code.mark_blocks(body)
    code.drop_line_numbers(body)
    code.mark_lines(body)
    styles.apply(document, body)
    body.remove(_NEVER_SHOWN)
    for image in body.select("img"):
        image.attrs["src"] = _real_address(image)
    _settle_image_fallbacks(body)
    return body


def _attach(shadow_root: Element) -> None:
    """Fill the slots of a shadow root with its host's children, and put it in their place."""
    host = shadow_root.parent
    if not isinstance(host, Element):
        return
    slots = {slot.attr("name") or "": slot for slot in reversed(shadow_root.select("slot"))}
    filled = set()
    for child in [child for child in host if child != shadow_root]:
        slot = slots.get((child.attr("slot") or "") if isinstance(child, Element) else "")
        child.extract()
        if slot is not None and (isinstance(child, Element) or size(child)):
            if slot not in filled:
                slot.clear()
                filled.add(slot)
            slot.append(child)
    shadow_root.replace_with(*(node for fragment in shadow_root for node in fragment))


def _put_in_place(block: Element, body: Element) -> None:
    """React streams late content as a hidden block S:n, which replaces the stand-in at B:n."""
    named = _STREAMED_ID.fullmatch(block.attr("id") or "")
    if not named:
        return
    marker = body.find("template", id=[f"{named[1]}{kind}:{named[2]}" for kind in "BP"])
    if marker is not None:
        if marker.attr("id") == f"{named[1]}B:{named[2]}":
            _remove_stand_in(marker)
        marker.replace_with(block.extract())
    elif (main := body.select_one("main")) and block not in main.ancestors:
        main.append(block.extract())


def _remove_stand_in(marker: Element) -> None:
    """It ends at the comment `/$`, and may contain pairs of `$` and `/$` of its own."""
    depth = 1
    stand_in: list[Node] = []
    for node in marker.next_siblings:
        if isinstance(node, Comment):
            depth += node.data.startswith("$") - (node.data == "/$")
        if not depth:
            for part in stand_in:
                part.extract()
            return
        stand_in.append(node)


def _real_address(image: Element) -> str:
    lazy = [image.attr(name) for name in image.attrs if _LAZY_ADDRESS.fullmatch(name)]
    sets = [image.attr(name) or "" for name in image.attrs if _LAZY_SET.fullmatch(name)]
    first_of_sets = [candidates.split()[0].rstrip(",") for candidates in sets if candidates.strip()]
    paths = [value for value in lazy if value and re.search("[./]", value)]
    addresses = [*paths, image.attr("src"), *first_of_sets]
    return next((a for a in addresses if a and not a.startswith("data:")), "")


def _settle_image_fallbacks(body: Element) -> None:
    """A <noscript> with only an image stands in for a lazy one, or counts visitors."""
    for fallback in body.select("noscript"):
        if (image := fallback.select_one("img")) and not size(fallback):
            lazy = _lazy_image_beside(fallback)
            if lazy is not None:
                lazy.attrs["src"] = image.attr("src") or lazy.attr("src")
            if lazy is not None or not image.attr("alt"):
                fallback.extract()


def _lazy_image_beside(fallback: Element) -> Element | None:
    """The image next to a <noscript>, which a script would have filled in."""
    for side in (fallback.previous_siblings, fallback.next_siblings):
        nearest = next((node for node in side if isinstance(node, Element) or size(node)), None)
        if isinstance(nearest, Element) and not size(nearest) and nearest.tag != "noscript":
            image = nearest if nearest.tag == "img" else nearest.select_one("img")
            if image is not None and _is_lazy(image):
                return image
    return None


def _is_lazy(image: Element) -> bool:
    marked = any(name.startswith("data-") for name in image.attrs)
    return marked or not image.attr("src") or "lazy" in (image.attr("class") or "")
