"""The sets of characters that Java's patterns know by name.

A set is worked out in full and then written as plain ranges, so neither engine that runs it
gets to apply its own idea of case, of `\\w` or of nested classes.
"""

import sys
from array import array
from functools import cache, lru_cache

from linksieve.core.rules.charset import EVERYTHING, CharSet, spans

_LAST_CASED = 0x1E943


LINE_ENDS = spans("\n", "\r", "\x85", "\u2028\u2029")
VERTICAL_SPACE = LINE_ENDS | spans("\x0b\x0c")
HORIZONTAL_SPACE = spans(*" \t\xa0\u1680\u180e\u202f\u205f\u3000", "\u2000\u200a")

_POSIX = {
    "ASCII": spans("\x00\x7f"),
    "Alnum": spans("09", "AZ", "az"),
    "Alpha": spans("AZ", "az"),
    "Blank": spans(" ", "\t"),
    "Cntrl": spans("\x00\x1f", "\x7f"),
    "Digit": spans("09"),
    "Graph": spans("!~"),
    "Lower": spans("az"),
    "Print": spans(" ~"),
    "Punct": spans("!/", ":@", "[`", "{~"),
    "Space": spans(" ", "\t\r"),
    "Upper": spans("AZ"),
    "XDigit": spans("09", "AF", "af"),
    "L1": spans("\x00\xff"),
    "all": EVERYTHING,
}

# The other tables give the inside of a class, in the syntax of the `regex` package.
_CASED = r"\p{Lowercase}\p{Uppercase}\p{Lt}"
_IGNORABLE = r"\x00-\x08\x0e-\x1b\x7f-\x9f\p{Cf}"
_GRAPHIC = r"[^\p{Z}\p{Cc}\p{Cs}\p{Cn}]"
WORD = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\u200c\u200d"
_MINOR_CATEGORIES = {
    "L": "ultmoC",
    "M": "nec",
    "N": "dlo",
    "Z": "slp",
    "C": "cfosn",
    "P": "dsecoif",
    "S": "mcko",
}
_EXACT_NAMES = {
    **{
        major + minor: rf"\p{{gc={major}{minor}}}"
        for major, minors in _MINOR_CATEGORIES.items()
        for minor in ("", *minors)
    },
    "LC": r"\p{Lu}\p{Ll}\p{Lt}",
    "LD": r"\p{L}\p{Nd}",
    "javaAlphabetic": r"\p{Alphabetic}",
    "javaDefined": r"\P{Cn}",
    "javaDigit": r"\p{Nd}",
    "javaISOControl": r"\p{Cc}",
    "javaIdentifierIgnorable": _IGNORABLE,
    "javaIdeographic": r"\p{Ideographic}",
    "javaJavaIdentifierPart": r"\p{L}\p{Nl}\p{Sc}\p{Pc}\p{Nd}\p{Mc}\p{Mn}" + _IGNORABLE,
    "javaJavaIdentifierStart": r"\p{L}\p{Nl}\p{Sc}\p{Pc}",
    "javaLetter": r"\p{L}",
    "javaLetterOrDigit": r"\p{L}\p{Nd}",
    "javaLowerCase": r"\p{Lowercase}",
    "javaMirrored": r"\p{Bidi_Mirrored}",
    "javaSpaceChar": r"\p{Z}",
    "javaTitleCase": r"\p{Lt}",
    "javaUnicodeIdentifierPart": r"\p{ID_Continue}\u2e2f" + _IGNORABLE,
    "javaUnicodeIdentifierStart": r"\p{ID_Start}\u2e2f",
    "javaUpperCase": r"\p{Uppercase}",
    "javaWhitespace": r"\t-\r\x1c-\x1f[\p{Z}--[\xa0\u2007\u202f]]",
}
_UNICODE_POSIX = {
    "ALNUM": r"\p{Alphabetic}\p{Nd}",
    "ALPHA": r"\p{Alphabetic}",
    "BLANK": r"\t\p{Zs}",
    "CNTRL": r"\p{Cc}",
    "DIGIT": r"\p{Nd}",
    "GRAPH": _GRAPHIC,
    "LOWER": r"\p{Lowercase}",
    "PRINT": _GRAPHIC + r"\p{Zs}",
    "PUNCT": r"\p{P}",
    "SPACE": r"\p{White_Space}",
    "UPPER": r"\p{Uppercase}",
    "XDIGIT": r"\p{Nd}\p{Hex_Digit}",
}
_AFTER_IS = {
    **_UNICODE_POSIX,
    **dict.fromkeys(["HEXDIGIT", "HEX_DIGIT"], _UNICODE_POSIX["XDIGIT"]),
    **dict.fromkeys(["JOINCONTROL", "JOIN_CONTROL"], r"\u200c\u200d"),
    **dict.fromkeys(["NONCHARACTERCODEPOINT", "NONCHARACTER_CODE_POINT"], r"\p{NChar}"),
    **dict.fromkeys(["WHITESPACE", "WHITE_SPACE"], r"\p{White_Space}"),
    "ALPHABETIC": r"\p{Alphabetic}",
    "ASSIGNED": r"\P{Cn}",
    "CONTROL": r"\p{Cc}",
    "IDEOGRAPHIC": r"\p{Ideographic}",
    "LETTER": r"\p{L}",
    "LOWERCASE": r"\p{Lowercase}",
    "PUNCTUATION": r"\p{P}",
    "TITLECASE": r"\p{Lt}",
    "UPPERCASE": r"\p{Uppercase}",
    "WORD": WORD,
}
_IGNORING_CASE = {
    **dict.fromkeys([r"\p{Lowercase}", r"\p{Uppercase}", r"\p{Lt}"], _CASED),
    **dict.fromkeys([r"\p{gc=Ll}", r"\p{gc=Lu}", r"\p{gc=Lt}"], _EXACT_NAMES["LC"]),
}


def shorthand(letter: str, flags: str) -> CharSet:
    r"""`\d`, `\h`, `\s`, `\v` or `\w`."""
    if letter in "hv":
        return HORIZONTAL_SPACE if letter == "h" else VERTICAL_SPACE
    if "U" in flags:
        return _unicode({"d": r"\p{Nd}", "s": r"\p{White_Space}", "w": WORD}[letter]) or CharSet()
    return {"d": _POSIX["Digit"], "s": _POSIX["Space"], "w": _POSIX["Alnum"] | spans("_")}[letter]


def named(name: str, flags: str) -> CharSet | None:
    r"""The set `\p{name}`, if Java has one."""
    if not all(char.isalnum() or char in " _-=" for char in name):
        return None
    kind, equals, value = name.partition("=")
    if not equals:
        kind, value = (name[:2], name[2:]) if name.startswith(("In", "Is")) else ("", name)
    elif (kind := kind.lower()) not in ("sc", "script", "blk", "block", "gc", "general_category"):
        return None
    if kind in ("In", "blk", "block"):
        return _unicode(rf"\p{{Block={value}}}")
    if kind in ("sc", "script"):
        return _unicode(rf"\p{{Script={value}}}")

    any_case = _AFTER_IS if kind == "Is" else _UNICODE_POSIX if not kind and "U" in flags else {}
    if members := any_case.get(value.upper()) or _EXACT_NAMES.get(value):
        return _unicode(_IGNORING_CASE.get(members, members) if "i" in flags else members)
    if value in _POSIX:
        return _POSIX["Alpha" if "i" in flags and value in ("Lower", "Upper") else value]
    return _unicode(rf"\p{{Script={value}}}") if kind == "Is" else None


@lru_cache(maxsize=1024)
def between(first: str, last: str | None, flags: str) -> CharSet:
    """One character, or a range up to `last`, with the other cases that the flags add."""
    plain = spans(first + (last or first))
    if "i" not in flags:
        return plain
    if "u" not in flags:
        letters = (plain & _POSIX["Alpha"]).ranges
        return plain | CharSet.of((low ^ 0x20, high ^ 0x20) for low, high in letters)
    cases = _cases()
    if last:
        others = [code for code, forms in cases.items() if any(form in plain for form in forms)]
    else:
        upper, folded = cases.get(ord(first), (0, 0))
        others = [code for code, forms in cases.items() if forms[1] == folded != upper]
    return plain | CharSet.of((code, code) for code in others)


@cache
def _cases() -> dict[int, tuple[int, int]]:
    """Each cased character's upper case, and the lower case of that. Java maps one to one."""
    cases = {}
    for char in map(chr, range(_LAST_CASED + 1)):
        if char.upper() != char or char.lower() != char:
            upper = next(form for form in (char.upper(), char.title(), char) if len(form) == 1)
            cases[ord(char)] = (ord(upper), ord(upper.lower()[0]))
    return cases


@cache
def _unicode(members: str) -> CharSet | None:
    import regex

    try:
        runs = regex.finditer(f"(?V1)[{members}]+", _every_character())
    except regex.error:
        return None
    return CharSet.of((run.start(), run.end() - 1) for run in runs)


@cache
def _every_character() -> str:
    codes = array("I", range(sys.maxunicode + 1))
    return codes.tobytes().decode(f"utf-32-{sys.byteorder[0]}e", "surrogatepass")
