"""CSS and XPath as Scrapy's users write them, evaluated on the tree that the crawl has built."""

import re
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Self

import cssselect
from cssselect.parser import CombinedSelector, FunctionalPseudoElement
from turbohtml import Element, Node, Text

from linksieve.core.errors import InputError

_LOOKS_LIKE_XPATH = re.compile(r"[/(@]|\.\.?(?:/|$)|[\w-]+\(|[^\[(]*/")
_TRANSLATOR = cssselect.HTMLTranslator()
_LITERAL = re.compile(r"""'[^']*'|"[^"]*\"""")
_CALL = re.compile(r"(?<![\w.-])([a-zA-Z][\w-]*(?::[\w-]+)?)\s*\(")
_OPERATORS = ("and", "or", "div", "mod")
_ROW_STEP = re.compile(r"(?<!/)(?<!tbody)(?<!thead)(?<!tfoot)/tr(?![\w-])")
_PREDICATE = re.compile(r"\[[^][]*\]")
_STEP = re.compile(r"//?@?(?:[\w-]+::)?(?:\*|\.\.?|[\w.:-]+(?:\(\))?)")
# Without an argument, some of these functions read the context node.
_CONSTANT = re.compile(
    r"(?:(?:boolean|concat|contains|count|normalize-space|not|number|starts-with|string|sum"
    r"|string-length|substring(?:-after|-before)?|translate)\((?!\s*\))|[\d\s(),|])*"
)
_SPACES = re.compile(r"[ \t\r\n]+")
_BREAKS = "br, p, div, li, dt, dd, td, th, h1, h2, h3, h4, h5, h6"


class SelectorError(InputError):
    """A selector that cannot be read, or that fails on a page."""


@dataclass(frozen=True)
class Selector:
    source: str
    xpath: str = field(repr=False)

    @classmethod
    def parse(cls, source: str) -> Self:
        """What is valid CSS is CSS, and anything else XPath."""
        if not (source := source.strip()):
            raise SelectorError("the selector is empty")
        try:
            xpath, css_fault = " | ".join(map(_as_xpath, cssselect.parse(source))), None
        except cssselect.SelectorError as error:
            xpath, css_fault = source, error
        try:
            _check(xpath)
        except SelectorError as error:
            if css_fault and not _LOOKS_LIKE_XPATH.match(source):
                raise SelectorError(f"'{source}' is not a CSS selector: {css_fault}") from None
            raise SelectorError(f"'{source}' is not XPath: {error}") from None
        return cls(source, xpath)

    @classmethod
    def parse_for_elements(cls, source: str) -> Self:
        selector = cls.parse(source)
        gives_nodes = isinstance(_evaluate(selector.xpath, Element("p")), list)
        if not gives_nodes or re.search(r"(?:text\(\)|@[\w:*-]+)\s*$", selector.xpath):
            raise SelectorError(f"'{source}' selects text or an attribute, and elements are needed")
        return selector

    @property
    def is_absolute(self) -> bool:
        """Whether every path in it starts from the page. False if that is not certain."""
        code = _LITERAL.sub("0", self.xpath)
        while _PREDICATE.search(code):  # each has a context node of its own
            code = _PREDICATE.sub("", code)
        return bool(_CONSTANT.fullmatch(_STEP.sub("0", code)))

    def matches(self, context: Node) -> list[Node | str]:
        """In document order. A number or a truth value is spelled as Scrapy spells it."""
        found = _evaluate(self.xpath, context)
        if not found and _ROW_STEP.search(self.xpath):
            # Browsers put rows into a <tbody> that the source, and so Scrapy, may not have.
            found = _evaluate(_ROW_STEP.sub("/tbody/tr", self.xpath), context)
        if isinstance(found, list):
            return found
        return [str(int(found) if isinstance(found, bool) else found)]

    def elements(self, context: Node) -> list[Element]:
        return [match for match in self.matches(context) if isinstance(match, Element)]


def text_of(match: Node | str) -> str:
    """An element's text is what it shows, on one line."""
    if isinstance(match, str):
        return match.strip()
    if match.select_one(f"script, style, {_BREAKS}"):
        match = deepcopy(match).remove("script, style")  # others read the tree after us
        for block in match.select(_BREAKS):
            block.insert_before(Text(" "))
            block.insert_after(Text(" "))
    return _SPACES.sub(" ", match.text).strip()


def _as_xpath(css: cssselect.Selector) -> str:
    """parsel has this too, but importing it costs more than reading a thousand pages' fields."""
    match css.pseudo_element:
        case None:
            return _TRANSLATOR.selector_to_xpath(css)
        case "text":
            last_step = "text()"
        case FunctionalPseudoElement(name="attr", arguments=[name]):
            last_step = f"@{name.value}"
        case _:
            raise cssselect.ExpressionError("the pseudo-elements are ::text and ::attr(NAME)")
    match css.parsed_tree:
        case CombinedSelector(combinator=" ") as tree if tree.subselector.canonical() == "*":
            # In Scrapy, `h1 ::text` has the text of the h1 itself too.
            outer = _TRANSLATOR.selector_to_xpath(cssselect.Selector(tree.selector))
            return f"{outer}//{last_step}"
    return f"{_TRANSLATOR.selector_to_xpath(css)}/{last_step}"


def _check(xpath: str) -> None:
    """Predicates are only evaluated on a match, so the names within them are tried one by one."""
    context = Element("p")
    _evaluate(xpath, context)
    code = _LITERAL.sub("''", xpath)
    if "$" in code:
        raise SelectorError("it has a variable, and nothing gives it a value")
    for name in _CALL.findall(code):
        try:
            if name not in _OPERATORS:
                _evaluate(f"{name}()", context)
        except SelectorError as error:
            if "unknown function" in str(error):  # and not only a lack of arguments
                raise


def _evaluate(xpath: str, context: Node) -> list[Node | str] | float | bool | str:
    try:
        if "has-class" in xpath:
            return context.xpath(xpath, extensions={(None, "has-class"): _has_class})
        return context.xpath(xpath)
    except (ValueError, TypeError, RecursionError, re.error) as error:
        raise SelectorError(str(error).removeprefix("xpath: ")) from None


def _has_class(context: Any, *names: str) -> bool:
    node = context.context_node
    return isinstance(node, Element) and all(map(node.has_class, names))
