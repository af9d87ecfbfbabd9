"""Regular expressions that take a value out of its line."""

import re
from collections.abc import Iterator

from linksieve.extensions.learn.patterns import escape

_WORD = re.compile(r"\s*(?:[^\W\d]+|\d+(?:[.,]\d+)*|\S)\s*")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_NUMBERS = (r"[\d.,]+", _NUMBER.pattern)
_LONGEST_ANCHOR = 30  # characters
_LONGEST_ENDING, _SHORTEST_STEM = 3, 3  # letters


def patterns_for(line: str, start: int, end: int, *, has_label: bool) -> list[str]:
    """Those to prefer come first. A long anchor is not mistaken for a part of some other value."""
    value, before, after = line[start:end], _WORD.findall(line[:start]), _WORD.findall(line[end:])
    lefts = list(_anchors(before, is_left=True)) if before else ["^"]
    rights = list(_anchors(after, is_left=False)) if after else ["$"]
    found = []
    if has_label and len(lefts) > 1:  # whose colon alone would be any other label's too
        lefts = lefts[:-1]
    if _NUMBER.search(value) and not any(map(str.isalpha, value)):
        rest = list(map(_literal, _NUMBER.split(value)))
        for number in _NUMBERS:
            group = f"({number.join(rest)})"
            anchored = [left + group for left in lefts[-2:] if before]
            anchored += [group + right for right in rights[-2:] if after]
            anchored += [rf"{stem}\w*\s*{group}" for word in before[-1:] for stem in _stems(word)]
            anchored += [rf"{group}\s*{stem}" for word in after[:1] for stem in _stems(word)]
            found += anchored[:1] if has_label else [*sorted(anchored, key=_has_no_word), group]
    for left in lefts:
        found += [f"{left}(.+?){right}" if after else f"{left}(.+)" for right in rights]
    if after:  # which other pages may lack
        found += [f"{left}(.+?)(?:{rights[-1]}|$)" for left in lefts]
    if before and " " not in value:
        found += [rf"{left}(\S+)" for left in lefts]
    if before and not after:
        found.append(f".*{lefts[-1]}(.+)")
    return list(dict.fromkeys(found))


def is_anchored(pattern: str) -> bool:
    return not (pattern.startswith("(") and pattern.endswith(")")) or "$" in pattern


def is_any_number(pattern: str | None) -> bool:
    return any(pattern == f"({number})" for number in _NUMBERS)


def _stems(word: str) -> list[str]:
    """A word's ending may depend on the number beside it, as in "1 reply" and "2 replies"."""
    word = word.strip()
    stems = (word[:-cut] for cut in range(1, _LONGEST_ENDING + 1))
    return [stem for stem in stems if len(stem) >= _SHORTEST_STEM and word.isalpha()]


def _anchors(words: list[str], *, is_left: bool) -> Iterator[str]:
    """The whole of one side, and then the two words and the one word nearest to the value."""
    for count in dict.fromkeys((len(words), min(2, len(words)), 1)):
        text = "".join(words[-count:] if is_left else words[:count])
        if count == 1 or len(text) <= _LONGEST_ANCHOR:
            text = text.lstrip() if is_left else text.rstrip()
            yield r"\d+".join(map(_literal, _NUMBER.split(text)))


def _literal(text: str) -> str:
    return re.sub(r"\s+", lambda space: " " if space[0] == " " else r"\s+", escape(text))


def _has_no_word(pattern: str) -> bool:
    return not re.search(r"[^\W\d]{2}", pattern)
