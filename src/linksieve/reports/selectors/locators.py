"""The selectors that a person might write for an element, each with a cost that ranks it."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from cssselect import GenericTranslator
from turbohtml import Element, Node, Text

from linksieve.extensions.extract.selectors import Selector
from linksieve.reports.selectors.template import (
    PLAIN_NAME,
    Label,
    Template,
    Unit,
    children_of,
    outwards,
)
from linksieve.reports.selectors.values import Shape, shape_of_text, words_in

POSITION = 5.0  # the cost of counting elements, which is the last resort

literal = GenericTranslator.xpath_literal

_LABEL, _CONTENT = 1.5, 3.0
_BARE_TAGS = {"h1": 0.5, "title": 0.5, "h2": 1.8, "h3": 1.8, "h4": 1.8, "time": 1.8}
_NAMING_ATTRIBUTE = re.compile(r"itemprop|property|name|rel|role|data-[\w-]+")
_SCOPES = 8  # ancestors that may narrow a selector
_UNITS_FOR_EXCEPTIONS = 30


class Locator(NamedTuple):
    css: str | None
    xpath: str  # a step, until it is given a start
    cost: float
    is_positional: bool = False
    takes_last: bool = False

    def below(self, outer: "Locator", *, is_child: bool = False) -> "Locator":
        css = outer.css and self.css and f"{outer.css}{' > ' if is_child else ' '}{self.css}"
        xpath = f"{outer.xpath}{'/' if is_child else '//'}{self.xpath}"
        is_positional = self.is_positional or outer.is_positional
        return Locator(css, xpath, self.cost + 0.3 + outer.cost / 2, is_positional)

    def where(self, css: str | None, xpath: str, cost: float) -> "Locator":
        joined = self.css and css and self.css + css
        is_positional = self.is_positional or cost >= POSITION
        return Locator(joined, f"{self.xpath}[{xpath}]", self.cost + cost, is_positional)

    def selector(self, step: str = "", start: str | None = None) -> str:
        """With a last step of XPath, such as `@href`. With a `start`, it is XPath from there."""
        if start is None and self.fits_css(step):
            return (
                f"{self.css}::attr({step[1:]})" if "@" in step else f"{self.css}{step and '::text'}"
            )
        xpath = start + self.xpath.removeprefix(".") if start else self.xpath
        xpath = f"({xpath})[last()]" if self.takes_last else xpath
        return f"{xpath}/{step}".removeprefix("./" * step.startswith("@")) if step else xpath

    def fits_css(self, step: str) -> bool:
        return bool(self.css) and not self.takes_last and (step in ("", "text()") or "@" in step)

    def elements(self, unit: Unit) -> list[Element]:
        """With `takes_last`, the others follow the last."""
        if not isinstance(root := unit.root, Node):
            return []
        if self.css and not unit.is_row and ":contains" not in self.css:
            found = root.select(self.css)  # a hundred times as fast as by way of XPath
        else:
            found = _parsed(self._replace(takes_last=False).selector()).elements(root)
        return found[::-1] if self.takes_last else found


class Locators:
    """For the elements of one page or row."""

    def __init__(self, template: Template, unit: Unit, field: str = "") -> None:
        self._template, self._unit = template, unit
        self._words = [word for word in words_in(field) if len(word) > 2]
        self._start = ".//" if unit.is_row else "//"

    def of(self, element: Element, *, is_label: bool = False) -> list[Locator]:
        """Not each of them finds this element first."""
        if element == self._unit.root:
            return [Locator(None, ".", 0)]
        own = [*self.steps(element), *self._by_content(element)]
        own += self._with_exceptions(element)
        if is_label:
            own.append(_by_text(element, element.tag))
        found = [*own, *self._scoped(element, own), *self._by_position(element)]
        found += self._by_neighbour(element)
        if label := self._template.label_of(element, self._unit.root):
            found += self._by_label(element, label)
        started = [each._replace(xpath=self._start + each.xpath) for each in found]
        last = [
            each._replace(cost=each.cost + POSITION, is_positional=True, takes_last=True)
            for each in started
            if not each.is_positional
        ]
        return sorted(dict.fromkeys([*started, *last, *self._by_column(element)]), key=_cost)

    def steps(self, element: Element, *, with_bare: bool = True) -> list[Locator]:
        """By its id, a class or an attribute, and by its tag alone."""
        tag = element.tag if PLAIN_NAME.fullmatch(element.tag) else "*"
        found = []
        if name := self._template.id_of(element):
            found.append(Locator(f"#{name}", f"{tag}[@id='{name}']", self._price(name, 1)))
        for name in self._template.classes_of(element):
            cost = self._price(name, self._unit.page.classes[name])
            found.append(Locator(f"{tag}.{name}", f"{tag}[has-class('{name}')]", cost))
            found.append(Locator(f".{name}", f"*[has-class('{name}')]", cost + 0.05))
            for word in (word for word in self._words if word in name and word != name):
                css, xpath = f"[class*='{word}']", f"contains(@class, '{word}')"
                found.append(Locator(tag + css, f"{tag}[{xpath}]", _CONTENT + 1))
        for key in filter(_NAMING_ATTRIBUTE.fullmatch, element.attrs):
            if re.fullmatch(r"[^\W\d][\w:. -]{0,40}", value := element.attr(key) or ""):
                cost = self._price(value, 1) + 0.7 * key.startswith("data-")
                found.append(Locator(f"{tag}[{key}='{value}']", f"{tag}[@{key}='{value}']", cost))
        if with_bare or tag in ("main", "article", "h1", "h2", "h3", "table", "tbody"):
            found.append(Locator(tag, tag, _BARE_TAGS.get(tag, 2.5)))
        return sorted(found, key=_cost)[:6] + found[-1:] * (len(found) > 6)

    def _price(self, name: str, uses: int) -> float:
        """A name that is used all over a page, or has digits, is likely to be about its looks."""
        is_apt = any(word in name.lower() for word in self._words)
        is_common = 0 if self._unit.is_row else math.log10(max(uses, 1)) / 2
        return 1 + is_common + any(map(str.isdigit, name)) - 0.4 * is_apt

    def _by_content(self, element: Element) -> Iterator[Locator]:
        """A price among other texts of its class is known by its currency."""
        text = element.text.strip()
        if shape_of_text(text) is Shape.MONEY and (sign := re.search(r"[^\w\s.,'\"\\-]", text)):
            for step in self.steps(element)[:2]:
                yield step.where(f":contains('{sign[0]}')", f"contains(., '{sign[0]}')", _CONTENT)

    def _with_exceptions(self, element: Element) -> Iterator[Locator]:
        """As in `.price:not(.old)`, by the further classes that such elements have anywhere."""
        step, own = self.steps(element)[0], self._template.classes_of(element)
        roots = (unit.root for unit in self._template.units[:_UNITS_FOR_EXCEPTIONS])
        alike = (e for r in roots if isinstance(r, Node) for e in r.select(step.css or "*")[:10])
        further = Counter(name for each in alike for name in self._template.classes_of(each))
        for name in islice((name for name, _ in further.most_common() if name not in own), 3):
            yield step.where(f":not(.{name})", f"not(has-class('{name}'))", 1.5)

    def _scoped(self, element: Element, own: Sequence[Locator]) -> Iterator[Locator]:
        ancestors = islice(outwards(element, self._unit.root), 1, _SCOPES + 1)
        for level, ancestor in enumerate(ancestors):
            for scope in self.steps(ancestor, with_bare=not level)[:4]:
                scope = scope._replace(cost=scope.cost + level / 10)
                yield from (step.below(scope) for step in own)
                yield from (step.below(scope, is_child=True) for step in own if not level)

    def _by_position(self, element: Element) -> Iterator[Locator]:
        """Counted from the start or the end, within each of the nearest named ancestors."""
        inner = list(_positions(element))
        yield from inner
        for ancestor in islice(outwards(element, self._unit.root), 1, _SCOPES + 1):
            for scope in self.steps(ancestor, with_bare=ancestor.tag == "body")[:2]:
                yield from (each.below(scope, is_child=True) for each in inner)
            step = next(_positions(ancestor))
            inner = [each.below(step, is_child=True) for each in inner[:2]]

    def _by_neighbour(self, element: Element) -> Iterator[Locator]:
        """As in `#description + p`."""
        siblings = children_of(element.parent)
        for before in siblings[: siblings.index(element)][-2:] if element in siblings else ():
            for step in self.steps(before, with_bare=False)[:2]:
                xpath = f"{step.xpath}/{following(before, element)}"
                is_next = siblings[siblings.index(element) - 1] == before
                css = f"{step.css} + {element.tag}" if is_next else None
                yield Locator(css, xpath, step.cost + 2.5, is_positional=True)

    def _by_label(self, element: Element, label: Label) -> Iterator[Locator]:
        if label.is_column:
            return
        node = label.node
        start = _by_text(node, node.tag if isinstance(node, Element) else "text()")
        cost = _LABEL - 0.6 if label.is_marked else _LABEL + 1
        cost += 0.5 * isinstance(node, Text)
        holder = Locator(None, f"{start.xpath}/{following(node, label.holder)}", cost)
        if label.holder == element:
            yield holder
        else:
            for step in self.steps(element):
                yield step._replace(cost=step.cost / 4).below(holder._replace(cost=2 * cost))

    def _by_column(self, element: Element) -> Iterator[Locator]:
        label = self._template.label_of(element, self._unit.root)
        if label and label.is_column and isinstance(label.node, Element):
            heading = _by_text(label.node, label.node.tag).xpath
            table = f"ancestor::table[1]//{heading}"
            cell = f"*[{table}][position() = count({table}/preceding-sibling::*) + 1]"
            xpath = (
                f"./{cell}"
                if label.holder.parent == self._unit.root
                else f"{self._start}tr[td]/{cell}"
            )
            inner = "" if label.holder == element else f"//{self.steps(element)[0].xpath}"
            yield Locator(None, xpath + inner, POSITION + (2.6 if self._unit.is_row else 0))


_parsed = lru_cache(maxsize=4096)(Selector.parse)


def _cost(locator: Locator) -> float:
    return locator.cost


def _by_text(node: Node, test: str) -> Locator:
    text = re.sub(r"[ \t\r\n]+", " ", node.text).strip(" ")
    return Locator(None, f"{test}[normalize-space()={literal(text)}]", _LABEL)


def following(before: Node, element: Element) -> str:
    between = takewhile(lambda node: node != element, before.next_siblings)
    skipped = sum(isinstance(node, Element) and node.tag == element.tag for node in between)
    return f"following-sibling::{element.tag}[{skipped + 1}]"


def _positions(element: Element) -> Iterator[Locator]:
    alike = [each for each in children_of(element.parent) if each.tag == element.tag]
    tag = element.tag if PLAIN_NAME.fullmatch(element.tag) else "*"
    if element not in alike or len(alike) == 1 or tag == "*":
        yield Locator(tag, tag, 2.5)
        alike = [element]
    bare, at = Locator(tag, tag, 2.5), alike.index(element) + 1
    back = len(alike) - at
    if tag != "*":
        yield bare.where(f":nth-of-type({at})", str(at), POSITION)
        css, xpath = f":nth-last-of-type({back + 1})", f"last() - {back}"
        yield bare.where(*((css, xpath) if back else (":last-of-type", "last()")), POSITION + 0.5)
