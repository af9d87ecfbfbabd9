"""A site's template: the blocks that many of its pages repeat, whatever they are called."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

from turbohtml import Element

from linksieve.core.parse.content import blocks
from linksieve.core.parse.content.blocks import CAPTION, CONTAINERS, HEADINGS, contains, size
from linksieve.core.parse.content.visible import visible_body
from linksieve.core.parse.markup import parse

_MANY, _MANY_AT_LEAST = 0.3, 5
_NEARLY_ALL = 0.9
# What repeats within these is data, such as a default value, so they are judged only as wholes.
_WHOLES = "pre, dl, ul, ol, details, blockquote, figure, p, table:has(th)"
_ALWAYS_CONTENT = "pre, code, th"
_DEEPEST = 40


@dataclass(frozen=True)
class Template:
    """Hashes of the repeated texts. They are valid only within one process."""

    # Two pages that share a text may simply be two versions of it.
    FEWEST_PAGES: ClassVar[int] = 3

    on_many: frozenset[int] = frozenset()
    on_nearly_all: frozenset[int] = frozenset()

    @classmethod
    def of(cls, site: Iterable[str]) -> Self:
        """Pages with identical text count once, or their content would be taken for template."""
        bodies = (visible_body(parse(html)) for html in site)
        pages = {_key(body): {_key(block) for block in _blocks(body)} for body in bodies}
        if len(pages) < cls.FEWEST_PAGES:
            return cls()
        counts = Counter(key for keys in pages.values() for key in keys)
        many = max(_MANY * len(pages), min(_MANY_AT_LEAST, len(pages)))
        return cls(
            frozenset(key for key, count in counts.items() if count >= many),
            frozenset(key for key, count in counts.items() if count >= _NEARLY_ALL * len(pages)),
        )

    def __or__(self, other: Self) -> Self:
        return type(self)(self.on_many | other.on_many, self.on_nearly_all | other.on_nearly_all)

    def repeated(self, body: Element, title: Element | None) -> list[Element]:
        """The outermost blocks of a page that the site repeats."""
        found: dict[Element, None] = {}
        for block in _blocks(body) if self.on_many else ():
            if (key := _key(block)) not in self.on_many or block.matches(HEADINGS):
                continue
            # A price or an "In stock" is short, and the same on many pages by chance.
            if key not in self.on_nearly_all and size(block) <= blocks.PHRASE:
                continue
            if contains(block, title) or block.matches("pre") or block.select_one(_ALWAYS_CONTENT):
                continue
            if not any(ancestor in found for ancestor in block.ancestors):
                found[block] = None
        return list(found)

    def droppable(
        self, repeated: list[Element], body: Element, title: Element | None
    ) -> Iterator[Element]:
        """The repeated blocks to drop. A page with little other text may be their original."""
        present = [block for block in repeated if contains(body, block)]
        if not present:
            return
        text = blocks.running_text(body)
        left = text[body] - sum(text[block] for block in present)
        if left < CAPTION:
            # Archives quote a post with its title, and near copies share theirs.
            is_quoted = title is not None and _key(title) in self.on_many
            others = sum(map(blocks.prose, [*present, *body.select("h1")]))
            if is_quoted or blocks.prose(body) <= others:
                return
        for block in present:
            # Variants of a product share a description.
            if left or _key(block) in self.on_nearly_all:
                yield block


def _blocks(parent: Element, depth: int = 0) -> Iterator[Element]:
    for child in blocks.children(parent):
        if child.matches(f"{CONTAINERS}, {HEADINGS}, blockquote, address") or _is_column(child):
            yield child
        if depth < _DEEPEST and not child.matches(f"{_WHOLES}, {HEADINGS}"):
            yield from _blocks(child, depth + 1)


def _is_column(element: Element) -> bool:
    return element.tag == "td" and size(element) > CAPTION


def _key(block: Element) -> int:
    """A heading differs from a link with the same text. A block with no text goes by its image."""
    image = block.select_one("img")
    text = "".join(block.text.split()) or (image and image.attr("src"))
    return hash((text, block.matches(HEADINGS)))
