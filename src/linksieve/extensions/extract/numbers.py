"""Numbers as a language writes them."""

import math
import re
import unicodedata
from functools import lru_cache

from linksieve.extensions.extract.selectors import SelectorError

# An ordinary space may also stand between two numbers, so it groups only where the language does.
_NUMBER = r"""
    (?P<sign>(?<![\w-])[-−](?:[^\w\s.,-]\s?)?)?
    (?P<digits>(?:\d+|(?<![\w.,])(?=\.\d))
        (?:[.,٫٬]\d+|(?:['’\xa0\u202f\u2009]|{space})\d{{3}}(?!\d))*)
    (?P<exponent>e[-+]\d{{1,3}}(?!\d))?"""
_NUMBERS = {
    groups: re.compile(_NUMBER.format(space="[ ]" if groups else "(?!)"), re.VERBOSE)
    for groups in (False, True)
}
_MARK = re.compile(r"\D")
_GROUPS = re.compile(r"\d+|\d{1,3}(?:\D\d\d)*(?:\D\d{3})+")  # in India, 12,34,567
_LONGEST = 100  # characters


def number_in(text: str, language: str | None, *, is_data: bool = False) -> int | float | None:
    """The first one. The language decides only what the number does not, as in 1,234.

    `is_data`: the text is written for programs, so a single point is a decimal point.
    """
    decimal_mark, group_mark = _marks_of(language)
    found = _NUMBERS[group_mark.isspace() or not group_mark].search(text)
    if found is None:
        return None
    written = whole = found["digits"]
    marks, fraction = _MARK.findall(written), ""
    if marks and marks[-1] in ".,٫" and marks.count(marks[-1]) == 1:
        before, mark, after = written.rpartition(marks[-1])
        is_open = len(marks) == 1 and len(after) == 3 and mark != "٫"
        is_open &= 0 < len(before) <= 3 and unicodedata.digit(before[0]) > 0
        if is_open and not (decimal_mark or (is_data and mark == ".")):
            raise SelectorError(
                f"a number such as 1{mark}234 is ambiguous on a page that names no language; "
                "name one, as in number(en): or number(de):"
            )
        if not is_open or mark == decimal_mark or (is_data and mark == "."):
            whole, fraction = before or "0", f".{after}"
    if len(written) > _LONGEST or not _GROUPS.fullmatch(whole):
        raise SelectorError(f"'{written:.40}' is not a number")
    plain = f"{'-' if found['sign'] else ''}{_MARK.sub('', whole)}{fraction}"
    if not (fraction or found["exponent"]):
        return int(plain)
    number = float(plain + (found["exponent"] or ""))
    return number if math.isfinite(number) else None


def knows(language: str) -> bool:
    return bool(_marks_of(language)[0])


@lru_cache(maxsize=256)
def _marks_of(language: str | None) -> tuple[str, str]:
    """Those of decimals and of thousands, by the Unicode CLDR. Empty for an unknown language."""
    from babel import Locale, UnknownLocaleError, numbers

    tag = (language or "").replace("_", "-")
    for name in (tag, tag.partition("-")[0]) if tag else ():
        try:
            locale = Locale.parse(name, sep="-")
        except (ValueError, UnknownLocaleError):
            continue
        return numbers.get_decimal_symbol(locale), numbers.get_group_symbol(locale)
    return "", ""
