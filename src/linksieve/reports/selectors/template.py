"""What the pages of one kind have in common, and so what an element on one of them stands for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import NamedTuple

from turbohtml import Comment, Element, Node, Text

from linksieve.extensions.extract.queries import Match
from linksieve.reports.selectors.sample import SamplePage
from linksieve.reports.selectors.values import Shape, shape_of_text

UNSEEN = ("script", "style", "template", "noscript", "svg", "head")
PLAIN_NAME = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)  # a class that needs no escape

_LONGEST_LABEL, _LABEL_WORDS = 50, 5
_LABEL_TAGS = ("th", "dt", "label")
_LEVELS = 6  # of wrappers, between an element and the one that follows its label
_SOME, _NEARLY_ALL = 0.15, 0.8
LEADING_LABEL = re.compile(r"[^\d:：]{2,40}[:：]")


@dataclass(frozen=True, eq=False)
class Unit:
    """What gives one item: a page, or a row of one."""

    page: SamplePage
    root: Match

    @classmethod
    def of(cls, page: SamplePage) -> "Unit":
        return cls(page, page.tree)

    @property
    def is_row(self) -> bool:
        return self.root is not self.page.tree


class Label(NamedTuple):
    text: str
    node: Node
    holder: Element  # the element that follows it, or the cell below it
    is_column: bool = False

    @property
    def is_marked(self) -> bool:
        """By its tag or its colon, and not only because many pages have its text."""
        return self.is_column or _is_marked_label(self.node, self.text)


class Role(NamedTuple):
    """Elements with the same role hold the same field."""

    path: tuple[str, ...]  # from the element outwards
    label: str | None
    shape: Shape
    is_fixed: bool  # nearly all pages have its text


class Template:
    def __init__(self, units: Sequence[Unit]) -> None:
        self.units = units
        pages = list(dict.fromkeys(unit.page for unit in units))
        self._is_alone = len(pages) == 1
        self._texts = Counter(text for unit in units for text in _texts_of(unit))
        self._classes = Counter(name for page in pages for name in page.classes)
        self._repeated = {name for page in pages for name, uses in page.classes.items() if uses > 1}
        self._ids = Counter(name for page in pages for name in page.ids)
        self._outer_paths: dict[Element, tuple[str, ...]] = {}
        self._signature = cache(self._new_signature)
        self._by_path = cache(self._elements_by_path)
        self.role_of = cache(self._role_of)

    def recurs(self, text: str) -> bool:
        return self._texts[text] >= max(2, _SOME * len(self.units))

    def is_fixed(self, text: str) -> bool:
        return self._texts[text] >= max(3, _NEARLY_ALL * len(self.units))

    def is_shared(self, text: str) -> bool:
        """By other pages, as a label or a badge is. A title may have a colon too, but is not."""
        return self._texts[text.rstrip(":： ")] > 1

    def ends_in_label(self, text: str) -> bool:
        words = text.split()[-_LABEL_WORDS:] if text.rstrip().endswith((":", "：")) else []
        return any(self.is_shared(" ".join(words[at:])) for at in range(len(words)))

    def most_telling(self, names: Iterable[str], unit: Unit) -> str | None:
        """Of these classes, one in words that most pages have, about once for each item."""
        items, uses = len(self.units) if unit.is_row else 1, unit.page.classes
        worded = (n for n in names if not re.search(r"\d", n) and uses[n] <= items + 1)
        return min(worded, key=lambda n: (-self._classes[n], abs(uses[n] - items)), default=None)

    def classes_of(self, element: Element) -> list[str]:
        """Without those of one page alone, such as `post-12`."""
        return self._recurring((element.attr("class") or "").split(), self._classes)

    def id_of(self, element: Element) -> str | None:
        return next(iter(self._recurring([element.attr("id") or ""], self._ids)), None)

    def label_of(self, element: Element, root: Match = None) -> Label | None:
        for holder in islice(outwards(element, root), _LEVELS):
            if heading := _column_heading(holder):
                return Label(line_of(heading), heading, holder, is_column=True)
            before = (each for each in holder.previous_siblings if _is_seen(each))
            if (node := next(before, None)) is not None:
                return Label(line_of(node), node, holder) if self.is_label(node) else None
        return None

    def label_before(self, element: Element) -> str | None:
        """The template's words with which the element begins, if only elements follow them."""
        first, *rest = [node for node in element if re.search(r"\w", node.text)] or [element]
        is_label = isinstance(first, Text) and self.is_fixed(line_of(first))
        return line_of(first) if is_label and rest and Text not in map(type, rest) else None

    def is_label(self, node: Node) -> bool:
        text = line_of(node)
        if len(text) > _LONGEST_LABEL or not any(map(str.isalpha, text)):
            return False
        return _is_marked_label(node, text) or self.recurs(text.rstrip(":： "))

    def is_repeated(self, element: Element, unit: Unit) -> bool:
        return len(self._by_path(unit, element.tag).get(self._path_of(element), ())) > 1

    def roles_at(self, path: tuple[str, ...], unit: Unit) -> set[Role]:
        alike = self._by_path(unit, path[0].partition(".")[0]).get(path, ())
        return {self.role_of(element, unit) for element in alike}

    def _recurring(self, names: Sequence[str], counts: Counter[str]) -> list[str]:
        plain = filter(PLAIN_NAME.fullmatch, names)
        if self._is_alone:
            return [name for name in plain if not re.search(r"[-_]\d+$", name)]
        is_in_rows = counts is self._classes and self.units[0].is_row
        return [n for n in plain if counts[n] > 1 or (is_in_rows and n in self._repeated)]

    def _role_of(self, element: Element, unit: Unit) -> Role:
        text, label = line_of(element), self.label_of(element, unit.root)
        own = LEADING_LABEL.match(text) if len(text) < 4 * _LONGEST_LABEL else None
        named = own[0] if own and self.is_shared(own[0]) else label and label.text
        return Role(self._path_of(element), named, shape_of_text(text), self.is_fixed(text))

    def _elements_by_path(self, unit: Unit, tag: str) -> dict[tuple[str, ...], list[Element]]:
        found = defaultdict(list)
        for element in unit.root.iter_elements([tag]) if isinstance(unit.root, Node) else ():
            found[self._path_of(element)].append(element)
        return found

    def _path_of(self, element: Element) -> tuple[str, ...]:
        """Further out, only the commonest classes count: others name a category or a state."""
        near = list(islice(outwards(element), 3))
        own = (self._signature(each.tag, each.attr("class"), True) for each in near[:2])
        return *own, *(self._outer_path(near[2]) if near[2:] else ())

    def _outer_path(self, element: Element) -> tuple[str, ...]:
        if element not in self._outer_paths:
            levels = (self._signature(e.tag, e.attr("class"), False) for e in outwards(element))
            self._outer_paths[element] = tuple(levels)
        return self._outer_paths[element]

    def _new_signature(self, tag: str, written: str | None, with_all: bool) -> str:
        names = self._recurring((written or "").split(), self._classes)
        most = max(map(self._classes.__getitem__, names), default=0)
        kept = (name for name in names if with_all or self._classes[name] == most)
        return ".".join([tag, *(sorted(kept) if tag not in ("html", "body") else ())])


def outwards(element: Element, root: Match = None) -> Iterator[Element]:
    """The element and its ancestors, up to the root and without it."""
    node: Node | None = element
    while isinstance(node, Element) and node != root:
        yield node
        node = node.parent


def line_of(node: Node) -> str:
    return " ".join(node.text.split())


def children_of(node: Node | None) -> list[Element]:
    return [each for each in node or () if isinstance(each, Element) and each.tag not in UNSEEN]


def _texts_of(unit: Unit) -> set[str]:
    """Each also up to its colon, where it has one."""
    texts = unit.page.texts
    if unit.is_row:
        strings = unit.root.stripped_strings if isinstance(unit.root, Node) else ()
        texts = {" ".join(text.split()) for text in strings}
    labels = (LEADING_LABEL.match(text) for text in texts)
    return texts | {label[0].rstrip(":： ") for label in labels if label}


def _is_seen(node: Node) -> bool:
    is_hidden = isinstance(node, Comment) or (isinstance(node, Element) and node.tag in UNSEEN)
    return not is_hidden and bool(node.text.strip(" \t\r\n\xa0:："))


def _is_marked_label(node: Node, text: str) -> bool:
    return text.endswith((":", "：")) or (isinstance(node, Element) and node.tag in _LABEL_TAGS)


def _column_heading(cell: Element) -> Element | None:
    if cell.tag != "td" or not (table := cell.closest("table")):
        return None
    cells, headings = children_of(cell.parent), children_of(table.select_one("tr"))
    is_header = headings and all(each.tag == "th" or each.closest("thead") for each in headings)
    if not is_header or len(cells) != len(headings) or cell in headings:
        return None
    heading = headings[cells.index(cell)]
    has_row_label = len(cells) == 2 and cells[0].tag == "th"
    return heading if heading.text.strip() and not has_row_label else None
