"""Links, images and embedded media, with absolute addresses that run no script."""

import re

from turbohtml import Element, Text

from linksieve.core import urls
from linksieve.core.parse.content.blocks import HEADINGS, first_text

_ANCHOR_MARKS = " \t\n\xa0\u200b\ufe0e\ufe0f#¶§🔗⚓↩"
_ANCHOR_CLASS = re.compile(r"anchor|permalink|header-?link|hash-?link")
_SCHEMES = ("http:", "https:", "ftp:", "mailto:", "tel:")
# An unclosed link is copied into every later paragraph, so a very long address is given once.
_LONG_ADDRESS = 2048


def drop_targets(root: Element) -> None:
    """Of a tidied tree, keep only the texts of its links and images."""
    for image in root.select("img"):
        image.replace_with(Text(f" {image.attr('alt')} "))
    for link in root.select("a + a"):
        if isinstance(link.previous_sibling, Element):
            link.insert_before(Text(" "))
    root.strip_tags("a")


def tidy(root: Element, url: str, base: str) -> None:
    base = base if len(base) <= _LONG_ADDRESS else url
    given: set[str] = set()
    anchors = f"{url.partition('#')[0]}#"

    def address(reference: str | None) -> str | None:
        target = urls.join(reference, base) if reference is not None else None
        if target is None or not target.startswith(_SCHEMES) or target in given:
            return None
        if len(target) > _LONG_ADDRESS:
            given.add(target)
        return target

    for media in root.select("iframe, video, audio, embed"):
        source = media.select_one("source[src]") or media
        label = Text(media.attr("title") or media.tag)
        link = Element("a", {"href": source.attr("src")}, [label])
        media.replace_with(link if address(source.attr("src")) else Text(""))
    root.remove("img[alt=logo i]")
    for image in root.select("img"):
        alt = image.attr("alt") or ""
        shown = address(image.attr("src") or None)
        image.replace_with(Element("img", {"src": shown, "alt": alt}) if shown else Text(alt))
    for link in root.select("a"):
        href = link.attr("href")
        target = address(href) if href != "#" else None
        here = target is not None and target.startswith(anchors) and not urls.route_of(target)
        if _is_mark(link, here or (href is not None and target is None)):
            link.extract()
        elif target is None or (here and link.closest(HEADINGS)) or _is_blank(link):
            link.unwrap()
        else:
            _point(link, target)


def _is_blank(link: Element) -> bool:
    return not link.text.strip() and not link.select_one("img")


def _is_mark(link: Element, leads_nowhere: bool) -> bool:
    """Whether a link is only a heading's anchor or a script's switch."""
    if not leads_nowhere or _is_blank(link) or link.select_one("img"):
        return False
    text = link.text
    if (link.attr("href") or "").startswith("javascript:"):
        return not any(map(str.isalnum, text))
    heading = link.closest(HEADINGS)
    if heading and heading.text.strip() != text.strip():
        named = _ANCHOR_CLASS.search(link.attr("class") or "")
        if named and not any(map(str.isdigit, text)):
            return True
    return not text.strip(_ANCHOR_MARKS)


def _point(link: Element, target: str) -> None:
    """Make `link` a plain link to `target`. Around blocks, it moves to their heading or start."""
    if not link.select_one(f"{HEADINGS}, pre, table, ul, ol"):
        link.attrs["href"] = target
        link.attrs.pop("title", None)
        return
    if heading := link.select_one(HEADINGS):
        heading.wrap_children(Element("a", {"href": target}))
    elif (first := first_text(link)) and not (first.parent and first.parent.closest("pre")):
        first.wrap(Element("a", {"href": target}))
    link.tag = "div"
