"""Numbers and dates, as pages in many languages write them."""

from datetime import date

import pytest
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal

from linksieve.core.parse.markup import parse
from linksieve.extensions.extract.fields import ItemSpec
from linksieve.extensions.extract.queries import FieldPage

LOCALES = "en-US en-GB en-IN de de-CH fr es es-MX it pt-BR nl sv pl ru uk tr ja zh ko".split()


def read(selector, html, language=""):
    page = FieldPage(parse(f"<html lang='{language}'><p>{html}"), "https://a.com/")
    found = ItemSpec.parse({"x": selector}).extract(page)
    return found.problems[0] if found.problems else found.items[0]["x"]


@pytest.mark.parametrize("language", LOCALES)
def test_what_cldr_writes_is_read_back(language):
    locale = language.replace("-", "_")
    for number in (7, 0.125, 1.234, 1234, 12345, -1234.5, 12345678.25):
        assert read("number:p", format_decimal(number, locale=locale), language) == number
    assert read("number:p", format_currency(1299.5, "EUR", locale=locale), language) == 1299.5
    for day in (date(2024, 3, 4), date(2023, 12, 25)):
        for length in ("medium", "long", "full"):
            written = format_date(day, length, locale=locale)
            assert read("date:p", written, language) == day.isoformat(), written


@pytest.mark.parametrize(
    ("html", "language", "number"),
    [
        ("From £1,299.00.", "", 1299.0),
        ("12.50", "de", 12.5),
        ("1.299,- €", "de", 1299),
        ("1 299,50 €", "fr", 1299.5),
        ("2 100 g bags", "en", 2),
        ("K-37", "en", 37),
        ("-£5", "en", -5),
        ("Weight .5 kg", "en", 0.5),
        ("1e-05", "", 0.00001),
        ("١٢٣٫٤٥٦", "ar", 123.456),
        ("$12<sup>99</sup>", "en", 12.99),
        ("12,<sup>99</sup> €", "de", 12.99),
        ("40 m<sup>2</sup>", "en", 40),
        ("Sold out", "en", None),
    ],
)
def test_numbers(html, language, number):
    found = read("number:p", html, language)
    assert (found, type(found)) == (number, type(number))


def test_the_nearest_language_counts_and_data_has_a_decimal_point():
    html = "<b lang=en>1.250</b><i>1.250</i><meta content=1.250>"
    selectors = ("number:b", "number:i", "number(en):i", "number:meta::attr(content)")
    assert [read(selector, html, "de") for selector in selectors] == [1.25, 1250, 1.25, 1.25]


@pytest.mark.parametrize(
    ("html", "language", "moment"),
    [
        ("Published April 4, 2023", "en", "2023-04-04"),
        ("Am 04.03.2023 um 10:30 Uhr von Eva", "de", "2023-03-04T10:30:00"),
        ("4 March 2023", "de", "2023-03-04"),
        ("04/03/2023", "en-GB", "2023-03-04"),
        ("04/03/2023", "en-US", "2023-04-03"),
        ("25/12/2023", "en", "2023-12-25"),
        ("2023-04-05 06:06:55 +00:00", "de", "2023-04-05T06:06:55+00:00"),
        ("2023-04-05 06:06 pm", "en", "2023-04-05T18:06:00"),
        ("By Ann, <time datetime=2023-04-05>yesterday</time>", "", "2023-04-05"),
        ("Soon", "en", None),
    ],
)
def test_dates(html, language, moment):
    assert read("date:p", html, language) == moment


@pytest.mark.parametrize(
    ("selector", "html", "language", "problem"),
    [
        ("number:p", "1,234", "", "number(en):"),
        ("number:p", "1.2.3", "en", "is not a number"),
        ("date:p", "04/03/2023", "en", "date(en-GB):"),
        ("date:p", "3 days ago", "en", "is not a date"),
        ("date:p", "April 2023", "en", "is not a date"),
        ("date:p", "2023-02-30", "en", "is not a date"),
        ("date:p", "4 เมษายน 2566", "th", "is not a date"),
    ],
)
def test_nothing_is_guessed(selector, html, language, problem):
    assert problem in read(selector, html, language)
