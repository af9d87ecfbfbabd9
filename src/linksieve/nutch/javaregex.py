"""Patterns of `java.util.regex` (Java 17), translated for the `regex` package and for RE2."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from linksieve.core.rules.charset import EVERYTHING, CharSet, spans
from linksieve.core.rules.patterns import Pattern
from linksieve.nutch import charsets
from linksieve.nutch.java import MAX_INT
from linksieve.nutch.javascan import BadPattern, Scanner, Untranslatable

# `regex` writes out the repeats that a count demands, so memory grows with the shortest match.
_LONGEST_MINIMUM = 100_000
_LONGEST_COPY = 1000  # of a group's prefilter: references to references would double it each time
_MISCOUNTED = 2**40  # a look-behind this long is refused
_ASSERTION = re.compile(r"[$^]|\\[bB]")  # in a prefilter, where punctuation is written in hex
_GROUP_NAME = "([a-zA-Z][a-zA-Z0-9]*)>"

UNSURE_GROUP = "it uses a group inside a negative look-around or a look-behind of varying length"

_END = charsets.LINE_ENDS.for_regex()
_NOT_END = ~charsets.LINE_ENDS
_NOT_LF = ~spans("\n")
_NOT_INSIDE_CRLF = r"(?!(?<=\r)\n)"
# Letters and digits of any script are word characters, and so are the marks that follow them.
_WORD_BEFORE = r"(?<=_|[\p{L}\p{Nd}]\p{Mn}*)"
_WORD_AFTER = r"(?=[\p{L}\p{Nd}_]|(?=\p{Mn})(?<=[\p{L}\p{Nd}]\p{Mn}*))"
# Syntax that Python reads in another way without complaint, or that might be taken for such.
_NOT_PYTHON = re.compile(r"\\[vZ0]|\\\d\d|\\u[dD]|&&|\[\^?\]?(?:\\.|[^\]\\])*\[|\(\?[a-z]*x")


@dataclass(frozen=True, slots=True)
class JavaPattern:
    exact: str  # for `regex`, with Java's groups under Java's numbers
    search: Pattern  # for when it only matters whether the pattern is found
    groups: int
    names: Mapping[str, int]
    unsure_groups: frozenset[int]  # may capture other text than they do in Java


class _Piece(NamedTuple):
    exact: str
    prefilter: str
    shortest: int = 0
    longest: int | None = 0  # as Java works it out for a look-behind; None if it gives up
    rigid: bool = True  # has no alternatives and no count that varies
    counted: bool = False  # Java checks the sum of lengths for overflow when it adds this
    skippable: bool = False  # a search finds what follows whether or not this is there


def translate(source: str) -> JavaPattern:
    """Raises `BadPattern` or `Untranslatable`."""
    try:
        return _Parser(source).pattern()
    except RecursionError:
        raise Untranslatable("its groups are nested too deeply") from None


def as_python(source: str) -> str | None:
    """The pattern itself, if `re` finds it in the same ASCII URLs as Java does."""
    with warnings.catch_warnings(action="error"):
        try:
            return None if _NOT_PYTHON.search(source) else re.compile(source).pattern
        except (re.error, FutureWarning):
            return None


class _Parser(Scanner):
    def __init__(self, source: str) -> None:
        super().__init__(source)
        self.groups = 0
        self.names: dict[str, int] = {}
        # What a group can capture, wherever it stands, and so what a reference to it can match.
        self.group_prefilters: dict[int, str] = {}
        self.referenced: set[int] = set()
        self.unsure_groups: set[int] = set()
        self.atomic_parts = 0
        self.decisive = True

    def pattern(self) -> JavaPattern:
        branches = self._branches()
        if self.peek():
            raise BadPattern("a ) has no (")
        if self.referenced & self.unsure_groups:
            raise Untranslatable(UNSURE_GROUP)
        # Java lets a reference name a group that is not there. These are there, and never set.
        absent = max(self.referenced, default=0) - self.groups
        tail = f"(?:(?!){'()' * absent})?" if absent > 0 else ""
        whole = _either(branches)
        # In a search a leading `.*` changes no answer, and multiplies the time by the URL's length.
        needed = _either([row[1:] if row and row[0].skippable else row for row in branches])
        search = Pattern(f"(?V1){needed.exact}{tail}", needed.prefilter, self.decisive)
        unsure = frozenset(self.unsure_groups)
        return JavaPattern(f"(?V1){whole.exact}{tail}", search, self.groups, self.names, unsure)

    def _branches(self) -> list[list[_Piece]]:
        branches: list[list[_Piece]] = [[]]
        while (char := self.peek()) not in ("", ")"):
            if char == "|":
                self.at += 1
                branches.append([])
                continue
            groups = self.groups
            if (piece := self._atom(char)) is not None:
                branches[-1].append(self._repeated(piece, captures=self.groups > groups))
        return branches

    def _atom(self, char: str) -> _Piece | None:
        if char == "{":
            return _Piece("", "")  # Java reads a count with nothing before it as one of nothing
        self.at += 1
        match char:
            case "(":
                return self._group()
            case "[":
                return _one_of(self.character_class())
            case "\\":
                return self._escaped()
            case ".":
                if "s" in self.flags:
                    return _one_of(EVERYTHING)
                return _one_of(_NOT_LF if "d" in self.flags else _NOT_END)
            case "^":
                return self._line_start()
            case "$":
                return self._line_end(any_line="m" in self.flags)
            case "*" | "+" | "?":
                raise BadPattern(f"{char} has nothing to repeat")
        return _one_of(charsets.between(char, None, self.flags))

    def _repeated(self, body: _Piece, *, captures: bool) -> _Piece:
        if not (sign := self.take("?*+{")):
            return body
        signs = {"?": (0, 1), "*": (0, MAX_INT), "+": (1, MAX_INT)}
        least, most = signs.get(sign) or self._count()
        manner = self.take("?+")
        if manner == "+":
            self.decisive = False
            self.atomic_parts += 1
        if least * max(body.shortest, 1) > _LONGEST_MINIMUM:
            raise Untranslatable(f"it demands more than {_LONGEST_MINIMUM:,} repeats")

        optional = (least, most) == (0, 1)
        longest = body.longest if optional else None
        if body.longest is not None and not optional and (body.rigid or manner == "+"):
            product = body.longest * most % 2**32  # as in Java's 32 bits
            longest = product if product <= MAX_INT else None
        greedy_run = body.longest == 1 and most == MAX_INT and not manner and body.exact[0] != "("
        count = f"{{{least},{'' if most == MAX_INT else most}}}"
        # Under a possessive count Java never goes back into an earlier repeat either.
        opening = "(?>" if manner == "+" else "(?:"
        return _Piece(
            f"{opening}{body.exact}){count}{manner}",
            f"(?:{body.prefilter}){count}",
            body.shortest * least,
            longest,
            rigid=body.rigid and least == most,
            counted=not optional and not greedy_run,
            skippable=least == 0 and manner != "+" and not captures,
        )

    def _count(self) -> tuple[int, int]:
        match = self.expect(r"([0-9][^}]*)\}", "a { does not start a count; write \\{ for a brace")
        text = re.sub(r"[ \t-\r]", "", match[1]) if "x" in self.flags else match[1]
        if count := re.fullmatch("([0-9]{1,10})(?:,([0-9]{0,10}))?", text):
            least = int(count[1])
            most = least if count[2] is None else int(count[2] or MAX_INT)
            if least <= most <= MAX_INT:
                return least, most
        raise BadPattern(f"{{{text}}} is not a count")

    def _group(self) -> _Piece | None:
        """What follows a `(`. None if that only sets flags, which last to the enclosing `)`."""
        outer_flags, groups, atomic_parts = self.flags, self.groups, self.atomic_parts
        kind = self._group_kind()
        if kind is None:
            return None
        body = _either(self._branches())
        if not self.take(")"):
            raise BadPattern("a ( is not closed")
        self.flags = outer_flags
        exact = f"({kind}{body.exact})"
        if not kind and not _ASSERTION.search(body.prefilter):
            self.group_prefilters[groups + 1] = body.prefilter
        if kind in ("", "?:"):
            return body._replace(exact=exact)
        self.decisive = False
        if kind == "?>":
            self.atomic_parts += 1
            return body._replace(exact=exact)
        # Java keeps what a negative look-around captured before it failed.
        if kind.endswith("!") or (kind == "?<=" and not body.rigid):
            self.unsure_groups.update(range(groups + 1, self.groups + 1))
        if kind in ("?=", "?!"):
            return _Piece(exact, "")

        # Java tries each start and matches forwards, where `regex` matches backwards.
        if self.atomic_parts > atomic_parts:
            raise Untranslatable("a look-behind has an atomic group or a possessive count")
        if body.longest is None:
            raise BadPattern("a look-behind has no obvious greatest length")
        if body.longest >= 2 * MAX_INT:
            # Two open counts overflow Java's sum of lengths, which then leaves no start to try.
            if body.longest - 2**32 >= body.shortest:
                raise Untranslatable("Java miscounts the length of its look-behind")
            return _Piece(f"({kind}(?!){body.exact})", "")
        return _Piece(exact, "")

    def _group_kind(self) -> str | None:
        if not self.take("?"):
            self.groups += 1
            return ""
        if kind := self.scan("[:=!>]|<[=!]"):
            return f"?{kind[0]}"
        if self.take("<"):
            name = self.expect(_GROUP_NAME, "a group's name must be letters and digits")[1]
            if name in self.names:
                raise BadPattern(f"two groups are named '{name}'")
            self.groups += 1
            self.names[name] = self.groups
            return ""
        switches = self.expect(
            "([imsducxU]*)(?:-([imsducxU]*))?([:)])", "Java has no such kind of group"
        )
        added, removed = (set((part or "").replace("U", "Uu")) for part in switches.group(1, 2))
        self.flags = "".join(sorted((set(self.flags) | added) - removed))
        if "c" in self.flags:
            raise Untranslatable("canonical equivalence, (?c), is not supported")
        return "?:" if switches[3] == ":" else None

    def _escaped(self) -> _Piece:
        special = self.scan("[1-9AbBGkRXzZ]")
        match special[0] if special else None:
            case None:
                chars = self.escape()
                if isinstance(chars, str):
                    chars = charsets.between(chars, None, self.flags)
                return _one_of(chars)
            case "A" | "G" as letter:
                return _Piece(f"\\{letter}", "^")
            case "z":
                return _Piece(r"\Z", "$")
            case "Z":
                return self._line_end(any_line=False)
            case "b" | "B" as letter:
                return self._boundary(letter)
            case "R":
                return _Piece(rf"(?:\r\n|{charsets.VERTICAL_SPACE.for_regex()})", r"\x00", 1, 2)
            case "X":
                return _Piece(r"\X", ".", 1, 1, rigid=False)
            case "k":
                name = self.expect("<" + _GROUP_NAME, r"\k needs a group's name in <>")[1]
                if name not in self.names:
                    raise BadPattern(f"no group is named '{name}'")
                return self._reference(self.names[name])
            case digit:
                group = int(digit)
                while (digit := self.peek()).isascii() and digit.isdigit():
                    if group * 10 + int(digit) > self.groups:
                        break
                    group = group * 10 + int(self.take(digit))
                return self._reference(group)

    def _reference(self, group: int) -> _Piece:
        self.referenced.add(group)
        self.decisive = False
        folding = "" if "i" not in self.flags else "i-f" if "u" in self.flags else "ai-f"
        prefilter = self.group_prefilters.get(group, ".*")
        if folding or len(prefilter) > _LONGEST_COPY:
            prefilter = ".*"
        return _Piece(f"(?{folding}:\\g<{group}>)", prefilter, 0, None)

    def _boundary(self, letter: str) -> _Piece:
        if letter == "b" and self.scan(r"\{g\}"):
            raise Untranslatable(r"grapheme boundaries, \b{g}, are not supported")
        before, after = _WORD_BEFORE, _WORD_AFTER
        if "U" in self.flags:
            before, after = f"(?<=[{charsets.WORD}])", f"(?=[{charsets.WORD}])"
        change = f"{before}(?!{after})|(?!{before}){after}"
        return _Piece(f"(?{'=' if letter == 'b' else '!'}{change})", f"\\{letter}")

    def _line_start(self) -> _Piece:
        if "m" not in self.flags:
            return _Piece(r"\A", "^")
        self.decisive = False  # no line starts at the very end, even of an empty text
        after_break = r"(?<=\n)" if "d" in self.flags else f"(?<={_END}){_NOT_INSIDE_CRLF}"
        return _Piece(rf"(?:\A|{after_break})(?!\Z)", "^")

    def _line_end(self, *, any_line: bool) -> _Piece:
        line_break = r"\n" if "d" in self.flags else rf"{_NOT_INSIDE_CRLF}(?:\r\n|{_END})"
        return _Piece(rf"(?=\Z|{line_break})" if any_line else rf"(?=(?:{line_break})?\Z)", "$")


@lru_cache(maxsize=1024)
def _one_of(chars: CharSet) -> _Piece:
    return _Piece(chars.for_regex(), chars.for_re2(), 1, 1)


def _in_a_row(pieces: list[_Piece]) -> _Piece:
    longest: int | None = 0
    since_choice = 0  # Java starts the sum that it checks anew after alternatives
    for piece in pieces:
        if longest is None or piece.longest is None:
            longest = None
        else:
            overflows = since_choice <= MAX_INT < since_choice + piece.longest
            longest = None if overflows and piece.counted else longest + piece.longest
            since_choice = 0 if "|" in piece.prefilter else since_choice + piece.longest
    return _Piece(
        "".join(piece.exact for piece in pieces),
        "".join(piece.prefilter for piece in pieces),
        sum(piece.shortest for piece in pieces),
        longest,
        rigid=all(piece.rigid for piece in pieces),
    )


def _either(branches: list[list[_Piece]]) -> _Piece:
    rows = [_in_a_row(branch) for branch in branches]
    if len(rows) == 1:
        return rows[0]
    # A length that has overflowed is negative in Java, and loses to a shorter alternative's.
    lengths = [n if n <= MAX_INT else _MISCOUNTED for r in rows if (n := r.longest) is not None]
    return _Piece(
        f"(?:{'|'.join(row.exact for row in rows)})",
        f"(?:{'|'.join(row.prefilter for row in rows)})",
        min(row.shortest for row in rows),
        max(lengths) if len(lengths) == len(rows) else None,
        rigid=False,
    )
