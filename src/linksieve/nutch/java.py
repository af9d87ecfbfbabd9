"""Java's strings and numbers, where they differ from Python's."""

import re

MAX_INT = 2**31 - 1

_TRIMMED = "".join(map(chr, range(0x21)))
_WORD = re.compile(r"[^ \t\n\x0b\f\r]+")
_INTEGER = re.compile(r"[+-]?0*\d{1,10}")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def trim(text: str) -> str:
    """`String.trim`: controls and the space go, and wider white space stays."""
    return text.strip(_TRIMMED)


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def split(text: str, separator: str) -> list[str]:
    """`String.split`, which discards empty pieces at the end."""
    return text.rstrip(separator).split(separator)


def integer(text: str) -> int | None:
    """`Integer.parseInt`, with None where that throws."""
    if not _INTEGER.fullmatch(text):
        return None
    number = int(text[-10:].lstrip("+-")) * (-1 if text[0] == "-" else 1)
    return number if -MAX_INT - 1 <= number <= MAX_INT else None


def code_units(text: str) -> str:
    """The text with one character per UTF-16 code unit, which is how Java counts and sorts."""
    return text if text.isascii() else _ASTRAL.sub(_surrogate_pair, text)


def _surrogate_pair(match: re.Match[str]) -> str:
    high, low = divmod(ord(match[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)
