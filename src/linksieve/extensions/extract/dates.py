"""Dates as a language writes them, turned into ISO 8601."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import Any

from linksieve.extensions.extract.selectors import SelectorError

_ISO = re.compile(
    r"(?<!\d)\d{4}-\d\d-\d\d"
    r"(?P<time>[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?:Z|[+-]\d\d:?\d\d))?+)?+"
    r"(?![\d:]| ?[ap]\.?m\b)",
    re.IGNORECASE | re.ASCII,
)
_DAY_AND_MONTH = re.compile(r"(?<![\d./-])(\d\d?)([./-])(\d\d?)\2\d\d(?:\d\d)?(?!\d)")
_YEAR_FIRST = re.compile(r"(?<!\d)\d{4}[^\d\s] ?\d\d?[^\d\s] ?\d\d?(?!\d)")
_TIME = re.compile(r"\d\d?:\d\d(?::\d\d)?(?: ?[ap]\.?m\b)?", re.IGNORECASE)
# "Yesterday" would be another day each time that a stored page is read.
_WHOLE_DATES = {"STRICT_PARSING": True, "RETURN_TIME_AS_PERIOD": True, "PARSERS": ["absolute-time"]}
_LONGEST = 300  # characters in which a date is looked for
_LAST_YEAR = 2400  # a later one is of another calendar, such as Thailand's


def date_in(text: str, language: str | None) -> str | None:
    """With its time of day, if it has one."""
    text = " ".join(text.split())
    if not any(map(str.isdigit, text)):
        return None
    if iso := _ISO.search(text):
        with suppress(ValueError):  # then it is read as any other text
            kind = datetime if iso["time"] else date
            return kind.fromisoformat(iso[0].upper()).isoformat()
    return _written_date(text[:_LONGEST], _locale_of(language))


@lru_cache(maxsize=4096)
def _written_date(text: str, locale: str | None) -> str:
    numeric = _DAY_AND_MONTH.search(text)
    may_be_swapped = numeric and 12 >= int(numeric[1]) != int(numeric[3]) <= 12
    if may_be_swapped and locale in (None, "en"):
        raise SelectorError(
            "a date such as 01/02/2024 is ambiguous on a page that names no country; "
            "name one, as in date(en-GB): or date(en-US):"
        )
    readings = map(_parser(locale).get_date_data, _parts_of(text, locale))
    found = next((each for each in readings if each.date_obj), None)
    if found is None or found.date_obj.year > _LAST_YEAR:
        raise SelectorError(f"'{text:.40}' is not a date with a day, a month and a year")
    moment: datetime = found.date_obj
    return (moment if found.period == "time" else moment.date()).isoformat()


def _parts_of(text: str, locale: str | None) -> Iterator[str]:
    """The text, and then what may be the date within it."""
    from dateparser.search import search_dates  # slow to import

    yield text
    if digits := _DAY_AND_MONTH.search(text) or _YEAR_FIRST.search(text):
        time = _TIME.search(text, digits.end())
        yield f"{digits[0]} {time[0] if time else ''}"
    # The search's own reading would ignore the order of day and month.
    languages = [*dict.fromkeys([(locale or "en").partition("-")[0], "en"])]
    yield from (part for part, _ in search_dates(text, languages, _WHOLE_DATES) or ())


@lru_cache(maxsize=256)
def _locale_of(language: str | None) -> str | None:
    """As dateparser names it. Its `en` is American, and that is said only by `en-US`."""
    from dateparser.data import language_locale_dict

    base, *rest = re.split("[-_]", (language or "").lower())
    base = {"no": "nb"}.get(base, base)
    if base not in language_locale_dict:
        return None
    regional = f"{base}-{rest[-1].upper()}" if rest else base
    return regional if regional in (*language_locale_dict[base], "en-US") else base


@lru_cache(maxsize=256)
def _parser(locale: str | None) -> Any:
    """Templates that are otherwise translated often leave the months in English."""
    from dateparser.date import DateDataParser

    own = [] if locale in (None, "en", "en-US") else [locale]
    locales = own if (locale or "").startswith("en-") and own else [*own, "en"]
    return DateDataParser(locales=locales, use_given_order=True, settings=_WHOLE_DATES)
