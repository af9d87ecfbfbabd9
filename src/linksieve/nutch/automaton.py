"""The patterns of Nutch's automaton filter: the grammar of dk.brics.automaton.

A pattern is matched by Brzozowski derivatives, for which intersection and complement are as easy
as union. Equal terms are one object and each step is remembered, so the terms are the states of
a DFA that is built as URLs need it. A match is one step per character, and never goes back.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from weakref import WeakValueDictionary

from linksieve.nutch import java
from linksieve.nutch.charsets import EVERYTHING, CharSet, spans
from linksieve.nutch.javascan import BadPattern, Untranslatable

_STEPS_KEPT = 1 << 17  # bounds the memory of patterns whose whole DFA would be huge
_DEEPEST = 100  # derivatives recurse once per level
_COUNT = re.compile(r"([0-9]+)(?:,([0-9]*))?\}")
_NO_CHARS = CharSet()

_Kind = Literal["char", "row", "any of", "all of", "not", "repeat"]


@dataclass(frozen=True, eq=False)
class Term:
    kind: _Kind
    parts: tuple["Term", ...]
    chars: CharSet
    count: tuple[int, int | None]
    takes_empty: bool
    depth: int

    def matches(self, text: str) -> bool:
        """Whether the whole text matches."""
        term = self
        for unit in java.code_units(text):
            term = _after(term, unit)
            if term is NOTHING or term is ANYTHING:
                break
        return term.takes_empty

    def screen(self) -> str:
        """An RE2 pattern that matches at least the printable ASCII texts that this does."""
        match self.kind:
            case "char":
                return self.chars.for_re2()
            case "row":
                return "".join(part.screen() for part in self.parts)
            case "any of":
                return f"(?:{'|'.join(part.screen() for part in self.parts)})"
            case "all of":
                return max((part.screen() for part in self.parts), key=len)
            case "repeat":
                least, most = self.count
                return f"(?:{self.parts[0].screen()}){{{least},{most or ''}}}"
        return ".*"


_terms: WeakValueDictionary[object, Term] = WeakValueDictionary()


def _term(
    kind: _Kind,
    parts: tuple[Term, ...],
    takes_empty: bool,
    chars: CharSet = _NO_CHARS,
    count: tuple[int, int | None] = (1, 1),
) -> Term:
    key = (kind, parts, chars, count)
    if (term := _terms.get(key)) is None:
        depth = 1 + max((part.depth for part in parts), default=0)
        term = _terms[key] = Term(kind, parts, chars, count, takes_empty, depth)
    return term


NOTHING = _term("char", (), False)
EMPTY = _term("row", (), True)
ANYTHING = _term("not", (NOTHING,), True)


def _char(chars: CharSet) -> Term:
    return _term("char", (), False, chars)


def _flat(kind: _Kind, terms: Iterable[Term]) -> list[Term]:
    return [part for term in terms for part in (term.parts if term.kind == kind else [term])]


def _row(terms: Iterable[Term]) -> Term:
    parts = tuple(_flat("row", terms))
    if NOTHING in parts:
        return NOTHING
    return parts[0] if len(parts) == 1 else _term("row", parts, all(p.takes_empty for p in parts))


def _combined(kind: _Kind, terms: Iterable[Term]) -> Term:
    """A union or an intersection. Order and repeats are forgotten, which keeps the DFA finite."""
    neutral, decisive, verdict = (
        (NOTHING, ANYTHING, any) if kind == "any of" else (ANYTHING, NOTHING, all)
    )
    parts = tuple(sorted(set(_flat(kind, terms)) - {neutral}, key=id))
    if decisive in parts:
        return decisive
    if len(parts) < 2:
        return parts[0] if parts else neutral
    return _term(kind, parts, verdict(part.takes_empty for part in parts))


def _not(term: Term) -> Term:
    return term.parts[0] if term.kind == "not" else _term("not", (term,), not term.takes_empty)


def _repeat(term: Term, least: int, most: int | None) -> Term:
    if most is not None and least > most:
        return NOTHING
    if most == 0:
        return EMPTY
    if term.takes_empty:
        least = 0
    if (least, most) == (0, None) and term.chars == EVERYTHING:
        return ANYTHING
    return _term("repeat", (term,), least == 0, count=(least, most))


@lru_cache(maxsize=_STEPS_KEPT)
def _after(term: Term, unit: str) -> Term:
    """What the rest of a text must match, once its first code unit has been read."""
    match term.kind:
        case "char":
            return EMPTY if ord(unit) in term.chars else NOTHING
        case "not":
            return _not(_after(term.parts[0], unit))
        case "any of" | "all of":
            return _combined(term.kind, [_after(part, unit) for part in term.parts])
        case "repeat":
            least, most = term.count
            rest = _repeat(term.parts[0], max(least - 1, 0), most and most - 1)
            return _combined("any of", _ways_on(term.parts[0], unit, (rest,)))
    ways = []
    for index, part in enumerate(term.parts, 1):
        ways += _ways_on(part, unit, term.parts[index:])
        if not part.takes_empty:
            break
    return _combined("any of", ways)


def _ways_on(term: Term, unit: str, rest: tuple[Term, ...]) -> list[Term]:
    return [_row((way, *rest)) for way in _flat("any of", [_after(term, unit)])]


def _digits_between(low: str, high: str) -> Term:
    """The strings of digits from `low` to `high`, which are equally long."""
    if not low:
        return EMPTY
    if low[0] == high[0]:
        return _row([_char(spans(low[0])), _digits_between(low[1:], high[1:])])
    width = len(low) - 1
    inner = CharSet.of([(ord(low[0]) + 1, ord(high[0]) - 1)])
    if low[1:] == "0" * width and high[1:] == "9" * width:
        return _row([_char(inner | spans(low[0], high[0])), *[_char(spans("09"))] * width])
    ways = [
        _digits_between(low, low[0] + "9" * width),
        _row([_char(inner), *[_char(spans("09"))] * width]),
        _digits_between(high[0] + "0" * width, high),
    ]
    return _combined("any of", ways)


def _interval(text: str) -> Term:
    bounds = text.split("-")
    numbers = [number for bound in bounds if (number := java.integer(bound)) is not None]
    if len(bounds) != 2 or len(numbers) != 2:
        raise BadPattern(f"<{text}> is not an interval such as <1-12>")
    low, high = sorted(numbers)
    if (width := len(bounds[0])) == len(bounds[1]):
        return _digits_between(f"{low:0{width}}", f"{high:0{width}}")
    ways = [
        _digits_between(f"{low:0{width}}", f"{min(high, 10**width - 1):0{width}}")
        for width in range(len(str(low)), len(str(high)) + 1)
    ]
    return _row([_repeat(_char(spans("0")), 0, None), _combined("any of", ways)])


class Automaton:
    """A parsed pattern. Raises `BadPattern` or `Untranslatable`."""

    def __init__(self, source: str) -> None:
        self._text = java.code_units(source)
        self._at = 0
        # Each bare `^` or `$` that was probably meant as an anchor.
        self.false_anchors: set[str] = set()
        try:
            self.term = self._union() if source else EMPTY
            too_deep = self.term.depth > _DEEPEST
        except RecursionError:
            too_deep = True
        if too_deep:
            raise Untranslatable("its groups are nested too deeply")
        if self._at < len(self._text):
            raise BadPattern("a ) has no (")

    def _union(self) -> Term:
        terms = [self._intersection()]
        while self._take("|"):
            terms.append(self._intersection())
        return _combined("any of", terms)

    def _intersection(self) -> Term:
        terms = [self._concatenation()]
        while self._take("&"):
            terms.append(self._concatenation())
        return _combined("all of", terms)

    def _concatenation(self) -> Term:
        terms = [self._repetition()]
        while not self._next_ends(")|&"):
            terms.append(self._repetition())
        return _row(terms)

    def _repetition(self) -> Term:
        term = self._atom()
        while sign := self._take("?*+{"):
            count = {"?": (0, 1), "*": (0, None), "+": (1, None)}.get(sign) or self._count()
            term = _repeat(term, *count)
        return term

    def _count(self) -> tuple[int, int | None]:
        match = _COUNT.match(self._text, self._at)
        if not match or any(java.integer(number) is None for number in match.groups() if number):
            raise BadPattern("a { does not start a count; write \\{ for a brace")
        self._at = match.end()
        most = match[1] if match[2] is None else match[2]
        return int(match[1]), int(most) if most else None

    def _atom(self) -> Term:
        match self._take('~[.#@"(<'):
            case "~":
                return _not(self._atom())
            case "[":
                return _char(~self._members() if self._take("^") else self._members())
            case ".":
                return _char(EVERYTHING)
            case "#":
                return NOTHING
            case "@":
                return ANYTHING
            case '"':
                return _row(_char(spans(unit)) for unit in self._until('"'))
            case "<":
                return _interval(self._until(">"))
            case "(":
                term = EMPTY if self._next_ends(")") else self._union()
                if not self._take(")"):
                    raise BadPattern("a ( is not closed")
                return term
        if anchor := self._take("^$"):
            if anchor == "^" or self._next_ends(")|&"):
                self.false_anchors.add(anchor)
            return _char(spans(anchor))
        return _char(spans(self._literal()))

    def _members(self) -> CharSet:
        members: list[str] = []
        while not (members and self._take("]")):
            members.append(self._literal())
            if self._take("-"):
                if self._next_ends("]"):
                    members.append("-")
                else:
                    members[-1] += self._literal()
        return spans(*members)

    def _literal(self) -> str:
        self._take("\\")
        if self._at == len(self._text):
            raise BadPattern("the pattern ends too early")
        self._at += 1
        return self._text[self._at - 1]

    def _until(self, closer: str) -> str:
        inside, closed, _ = self._text[self._at :].partition(closer)
        if not closed:
            raise BadPattern(f"a closing {closer} is missing")
        self._at += len(inside) + 1
        return inside

    def _next_ends(self, closers: str) -> bool:
        """Whether one of `closers`, or the end of the pattern, comes next."""
        return self._text[self._at : self._at + 1] in closers

    def _take(self, choices: str) -> str:
        char = self._text[self._at : self._at + 1]
        if char not in choices:
            return ""
        self._at += len(char)
        return char
