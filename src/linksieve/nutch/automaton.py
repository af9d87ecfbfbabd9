"""The patterns of Nutch's automaton filter: the grammar of dk.brics.automaton."""

from linksieve.core.rules import automaton
from linksieve.core.rules.automaton import EMPTY, Term, any_of, one_of, sequence
from linksieve.core.rules.charset import EVERYTHING, CharSet, spans
from linksieve.nutch import java
from linksieve.nutch.javascan import BadPattern, Cursor, Untranslatable

_DEEPEST = 100  # computing a derivative recurses once for each nested term
_BAD_COUNT = "a { does not start a count; write \\{ for a brace"


def _digits_between(low: str, high: str) -> Term:
    """The strings of digits from `low` to `high`, which are equally long."""
    if not low:
        return EMPTY
    if low[0] == high[0]:
        return sequence([one_of(spans(low[0])), _digits_between(low[1:], high[1:])])
    width = len(low) - 1
    inner = CharSet.of([(ord(low[0]) + 1, ord(high[0]) - 1)])
    if low[1:] == "0" * width and high[1:] == "9" * width:
        return sequence([one_of(inner | spans(low[0], high[0])), *[one_of(spans("09"))] * width])
    ways = [
        _digits_between(low, low[0] + "9" * width),
        sequence([one_of(inner), *[one_of(spans("09"))] * width]),
        _digits_between(high[0] + "0" * width, high),
    ]
    return any_of(ways)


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
    return sequence([automaton.repeat(one_of(spans("0")), 0, None), any_of(ways)])


class AutomatonPattern(Cursor):
    """Its term matches UTF-16 code units. Raises `BadPattern` or `Untranslatable`."""

    def __init__(self, source: str) -> None:
        super().__init__(java.code_units(source))
        # Each bare `^` or `$` that was probably meant as an anchor.
        self.false_anchors: set[str] = set()
        try:
            self.term = self._union() if source else EMPTY
            too_deep = self.term.depth > _DEEPEST
        except RecursionError:
            too_deep = True
        if too_deep:
            raise Untranslatable("its groups are nested too deeply")
        if self.peek():
            raise BadPattern("a ) has no (")

    def _union(self) -> Term:
        terms = [self._intersection()]
        while self.take("|"):
            terms.append(self._intersection())
        return any_of(terms)

    def _intersection(self) -> Term:
        terms = [self._concatenation()]
        while self.take("&"):
            terms.append(self._concatenation())
        return automaton.all_of(terms)

    def _concatenation(self) -> Term:
        terms = [self._repetition()]
        while not self._next_ends(")|&"):
            terms.append(self._repetition())
        return sequence(terms)

    def _repetition(self) -> Term:
        term = self._atom()
        while sign := self.take("?*+{"):
            count = {"?": (0, 1), "*": (0, None), "+": (1, None)}.get(sign) or self._count()
            term = automaton.repeat(term, *count)
        return term

    def _count(self) -> tuple[int, int | None]:
        match = self.expect(r"([0-9]+)(?:,([0-9]*))?\}", _BAD_COUNT)
        if any(java.integer(number) is None for number in match.groups() if number):
            raise BadPattern(_BAD_COUNT)
        most = match[1] if match[2] is None else match[2]
        return int(match[1]), int(most) if most else None

    def _atom(self) -> Term:
        match self.take('~[.#@"(<'):
            case "~":
                return automaton.complement(self._atom())
            case "[":
                return one_of(~self._members() if self.take("^") else self._members())
            case ".":
                return one_of(EVERYTHING)
            case "#":
                return automaton.NOTHING
            case "@":
                return automaton.ANYTHING
            case '"':
                return sequence(one_of(spans(unit)) for unit in self._until('"'))
            case "<":
                return _interval(self._until(">"))
            case "(":
                term = EMPTY if self._next_ends(")") else self._union()
                if not self.take(")"):
                    raise BadPattern("a ( is not closed")
                return term
        if anchor := self.take("^$"):
            if anchor == "^" or self._next_ends(")|&"):
                self.false_anchors.add(anchor)
            return one_of(spans(anchor))
        return one_of(spans(self._literal()))

    def _members(self) -> CharSet:
        members: list[str] = []
        while not (members and self.take("]")):
            members.append(self._literal())
            if self.take("-"):
                if self._next_ends("]"):
                    members.append("-")
                else:
                    members[-1] += self._literal()
        return spans(*members)

    def _literal(self) -> str:
        self.take("\\")
        return self.expect("(?s).", "the pattern ends too early")[0]

    def _until(self, closer: str) -> str:
        return self.expect(f"([^{closer}]*){closer}", f"a closing {closer} is missing")[1]

    def _next_ends(self, closers: str) -> bool:
        """Whether one of `closers`, or the end of the pattern, comes next."""
        return self.peek() in closers
