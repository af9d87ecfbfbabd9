"""Regular languages with intersection and complement, matched by Brzozowski derivatives.

Equal terms are one object and each derivative is cached, so the terms are the states of a DFA that
is built as texts need it. A match takes one step per character, and never backtracks.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from weakref import WeakValueDictionary

from linksieve.core.rules.charset import EVERYTHING, CharSet

_DERIVATIVES_KEPT = 1 << 17  # bounds the memory of patterns whose whole DFA would be huge
_NO_CHARS = CharSet()

_Kind = Literal["char", "sequence", "any of", "all of", "not", "repeat"]


@dataclass(frozen=True, eq=False)
class Term:
    kind: _Kind
    parts: tuple["Term", ...]
    chars: CharSet
    least: int
    most: int | None
    takes_empty: bool
    depth: int

    @property
    def alternatives(self) -> tuple["Term", ...]:
        return self.parts if self.kind == "any of" else () if self is NOTHING else (self,)

    def matches(self, text: str) -> bool:
        """Whether the whole text matches."""
        term = self
        for char in text:
            term = _derivative(term, char)
            if term is NOTHING or term is ANYTHING:
                break
        return term.takes_empty

    def includes(self, other: "Term", alphabet: str, max_states: int) -> bool:
        """Whether this matches every text that `other` does; False too if it takes more states."""
        waiting = [(self, other)]
        seen = set(waiting)
        while waiting and len(seen) <= max_states:
            ours, theirs = waiting.pop()
            if theirs.takes_empty and not ours.takes_empty:
                return False
            for char in _distinct(alphabet, _next_chars(ours) | _next_chars(theirs)):
                # Alternatives are followed one by one, so the DFA of `other` is never needed.
                for choice in _derivative(theirs, char).alternatives:
                    if (after := _derivative(ours, char)) is ANYTHING:
                        break
                    if (after, choice) not in seen:
                        seen.add((after, choice))
                        waiting.append((after, choice))
        return not waiting

    def prefilter(self) -> str:
        """An RE2 pattern that matches at least the printable ASCII texts that this does."""
        match self.kind:
            case "char":
                return self.chars.for_re2()
            case "sequence":
                return "".join(part.prefilter() for part in self.parts)
            case "any of":
                return f"(?:{'|'.join(part.prefilter() for part in self.parts)})"
            case "all of":
                return max((part.prefilter() for part in self.parts), key=len)
            case "repeat":
                return f"(?:{self.parts[0].prefilter()}){{{self.least},{self.most or ''}}}"
        return ".*"


_terms: WeakValueDictionary[object, Term] = WeakValueDictionary()


def _term(
    kind: _Kind,
    parts: tuple[Term, ...],
    takes_empty: bool,
    chars: CharSet = _NO_CHARS,
    least: int = 1,
    most: int | None = 1,
) -> Term:
    key = (kind, parts, chars, least, most)
    if (term := _terms.get(key)) is None:
        depth = 1 + max((part.depth for part in parts), default=0)
        term = _terms[key] = Term(kind, parts, chars, least, most, takes_empty, depth)
    return term


NOTHING = _term("char", (), False)
EMPTY = _term("sequence", (), True)
ANYTHING = _term("not", (NOTHING,), True)


def one_of(chars: CharSet) -> Term:
    return _term("char", (), False, chars)


def _flat(kind: _Kind, terms: Iterable[Term]) -> list[Term]:
    return [part for term in terms for part in (term.parts if term.kind == kind else [term])]


def sequence(terms: Iterable[Term]) -> Term:
    parts = tuple(_flat("sequence", terms))
    if NOTHING in parts:
        return NOTHING
    return (
        parts[0] if len(parts) == 1 else _term("sequence", parts, all(p.takes_empty for p in parts))
    )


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


def any_of(terms: Iterable[Term]) -> Term:
    return _combined("any of", terms)


def all_of(terms: Iterable[Term]) -> Term:
    return _combined("all of", terms)


def complement(term: Term) -> Term:
    return term.parts[0] if term.kind == "not" else _term("not", (term,), not term.takes_empty)


def repeat(term: Term, least: int, most: int | None) -> Term:
    if most is not None and least > most:
        return NOTHING
    if most == 0:
        return EMPTY
    if term.takes_empty:
        least = 0
    if (least, most) == (0, None) and term.chars == EVERYTHING:
        return ANYTHING
    return _term("repeat", (term,), least == 0, least=least, most=most)


@lru_cache(maxsize=_DERIVATIVES_KEPT)
def _derivative(term: Term, char: str) -> Term:
    """What the rest of a text must match, once its first character has been read."""
    match term.kind:
        case "char":
            return EMPTY if ord(char) in term.chars else NOTHING
        case "not":
            return complement(_derivative(term.parts[0], char))
        case "any of" | "all of":
            return _combined(term.kind, [_derivative(part, char) for part in term.parts])
        case "repeat":
            rest = repeat(term.parts[0], max(term.least - 1, 0), term.most and term.most - 1)
            return any_of(_followed_by(term.parts[0], char, (rest,)))
    ways = []
    for index, part in enumerate(term.parts, 1):
        ways += _followed_by(part, char, term.parts[index:])
        if not part.takes_empty:
            break
    return any_of(ways)


@lru_cache(maxsize=4096)
def _next_chars(term: Term) -> frozenset[Term]:
    """The one-character terms that the first character of a text is tested against."""
    found = {term} if term.kind == "char" else set()
    for part in term.parts:
        found |= _next_chars(part)
        if term.kind == "sequence" and not part.takes_empty:
            break
    return frozenset(found)


@lru_cache(maxsize=4096)
def _distinct(alphabet: str, tests: frozenset[Term]) -> str:
    """One character for each group that passes the same tests, and so leads to the same state."""
    by_outcome = {frozenset(t for t in tests if ord(c) in t.chars): c for c in alphabet}
    return "".join(by_outcome.values())


def _followed_by(term: Term, char: str, rest: tuple[Term, ...]) -> list[Term]:
    return [sequence((way, *rest)) for way in _derivative(term, char).alternatives]
