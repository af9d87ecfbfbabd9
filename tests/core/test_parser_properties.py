"""Seeded properties of the parsers: what is written is read back, and nothing crashes them."""

import csv
import gzip
import io
import json
from contextlib import suppress
from urllib.parse import unquote
from xml.sax.saxutils import escape

import parsel
import pytest
import turbohtml
from hypothesis import example, given, settings
from hypothesis import strategies as st
from needs import repeats
from tables import table_urls

from linksieve.core.errors import InputError
from linksieve.core.fetch.cookies import Cookie
from linksieve.core.parse import assets, directives, relations
from linksieve.core.parse.sitemaps import SitemapError, read_sitemap
from linksieve.core.settings.model import status_range
from linksieve.extensions.extract.selectors import Selector, text_of
from linksieve.extensions.extract.structured import StructuredData

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")
seeded = settings(derandomize=True, max_examples=repeats(100, 20), deadline=None, database=None)

WORDS = st.text("abcé茶", min_size=1, max_size=6)
URLS = st.builds("https://a.test/{}z".format, st.text("ab/?=&,;é%", max_size=8))


def soup(pieces):
    """Text that is made of a format's own marks, in any order."""
    return st.lists(st.sampled_from([*pieces.split(), " ", "\t", "\n"]), max_size=20).map("".join)


@seeded
@given(
    st.builds(
        Cookie,
        domain=st.sampled_from(["a.test", "www.a.test", "127.0.0.1"]),
        name=st.text("ab_-é", min_size=1),
        value=st.text('ab =",#é').map(str.strip),
        path=st.builds("/{}".format, st.text("ab/%")),
        for_subdomains=st.booleans(),
        secure=st.booleans(),
        http_only=st.booleans(),
        expires=st.integers(0, 2**40),
    )
)
def test_a_cookie_is_read_back_from_its_line(cookie):
    assert Cookie.parse(cookie.line) == cookie


@seeded
@given(
    st.lists(URLS, min_size=1, max_size=5),
    st.lists(WORDS | st.sampled_from(["12", "3,5", "1.25", 'a "b"; c', ""]), max_size=3),
    st.integers(0, 3),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([[], [["Top pages"], []]]),
)
@example(["https://a.test/;z", "https://a.test/,z"], [], 0, ",", csv.QUOTE_MINIMAL, [])
@example(["https://a.test/;;z"], [], 0, ",", csv.QUOTE_MINIMAL, [])
def test_a_table_gives_its_urls_however_it_is_saved(
    urls, others, column, delimiter, quoting, title
):
    def row(url, cells):
        return [*cells[:column], url, *cells[column:]]

    saved = io.StringIO()
    rows = [*title, row("Page", ["Clicks"] * len(others)), *(row(url, others) for url in urls)]
    csv.writer(saved, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(rows)
    assert table_urls(saved.getvalue()) == urls


@seeded
@given(soup('https://a.test/ a.test URL , ; " # 12'), st.sampled_from([None, "1", "2", "URL"]))
def test_any_table_gives_cells_of_its_own_or_a_message(text, column):
    with suppress(InputError):
        for url in table_urls(text, column) or ():
            assert "a.test" in url


@seeded
@given(
    st.lists(URLS, max_size=5), st.sampled_from([escape, str, "<![CDATA[{}]]>".format]), st.data()
)
def test_a_sitemap_that_is_cut_anywhere_gives_only_its_first_urls(urls, written, data):
    entries = "".join(f"<url><loc>{written(url)}</loc></url>" for url in urls)
    content = data.draw(st.sampled_from([bytes, gzip.compress]))(
        f"<urlset>{entries}</urlset>".encode()
    )
    assert [entry.url for entry in read_sitemap(content)] == urls
    found = []
    with pytest.raises(SitemapError):
        for entry in read_sitemap(content[: data.draw(st.integers(2, len(content) - 1))]):
            found.append(entry.url)
    assert found == urls[: len(found)]


@seeded
@given(
    st.dictionaries(
        st.sampled_from(["", "linksieve: ", "otherbot: "]),
        st.lists(
            st.sampled_from(["NoIndex", "none", "noimageindex", "max-image-preview:none", "all"]),
            min_size=1,
        ),
    )
)
def test_only_a_whole_directive_for_us_says_noindex(lists):
    headers = [robot + ", ".join(said) for robot, said in lists.items()]
    for_us = {*lists.get("", ()), *lists.get("linksieve: ", ())}
    merged = directives.merged(headers, "linksieve")
    assert directives.says(merged, "noindex") == bool(for_us & {"NoIndex", "none"})


@seeded
@given(st.lists(st.tuples(URLS, st.sampled_from(["canonical", "next"]), st.text("a ,;<>="))))
def test_a_link_header_is_read_back(links):
    header = ", ".join(f'<{url}>; title="{title}"; rel={rel}' for url, rel, title in links)
    received = header.encode().decode("latin-1")  # a character for each byte
    read = [(unquote(each.href), *each.rels) for each in relations.of_header([received])]
    assert read == [(unquote(url), rel) for url, rel, _ in links]


@seeded
@given(
    st.lists(st.tuples(URLS, st.sampled_from(["url({})", "URL( '{}' )", 'image-set("{}" 1x)']))),
    soup("a { } ( ) url( @import @font-face @media src: ; ' \" \\ /* */"),
)
def test_a_style_sheet_gives_its_urls_whatever_follows(images, rest):
    rules = (f"@media print {{ p {{ background: {form.format(url)} }} }}" for url, form in images)
    found = assets.of_style_sheet(("/* url(no) */".join(rules) + rest).encode())
    assert {each.href for each in found if "a.test" in each.href} == {url for url, _ in images}


@seeded
@given(
    st.lists(
        st.tuples(
            st.sampled_from([" ", " > ", " + ", " ~ "]),
            st.sampled_from(["div", "p", "b", ".x", "[id]", "p:first-child", "b:not(.x)"]),
        ),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(["::text", " ::text", "::attr(id)"]),
)
def test_a_css_selector_gives_scrapys_values(steps, end):
    html = (
        "<html><body><div id=1>a<p class=x>b<b id=2>c</b>d</p><p>e<b class='x y'>f</b></p></div>"
        "<div class=x><div id=3><p>g</p>h</div><b>i</b></div></body></html>"
    )
    css = "body" + "".join(map("".join, steps)) + end
    ours = Selector.parse(css).matches(turbohtml.parse(html))
    assert list(map(text_of, ours)) == parsel.Selector(html).css(css).getall()


@seeded
@given(soup("p . # [ ] ( ) / // @ :: text attr : ' = * , | $ 1 not"))
def test_any_selector_is_refused_with_a_message_or_runs(source):
    with suppress(InputError):
        matches = Selector.parse(source).matches(turbohtml.parse("<p id=1>a<b>c</b>"))
        assert all(isinstance(text_of(match), str) for match in matches)


KEYS = st.sampled_from(["@type", "@id", "@graph", "@value", "name", "offers"])


@seeded
@given(
    st.recursive(
        st.sampled_from([None, 1, "Product"]),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
        max_leaves=8,
    )
)
def test_a_products_name_is_found_beside_any_other_json_ld(other):
    blocks = [{"@type": "Product", "name": "Kettle"}, other]
    html = "".join(f"<script type=application/ld+json>{json.dumps(b)}</script>" for b in blocks)
    assert (
        StructuredData(turbohtml.parse(html), "http://a.test/", print).values(["Product", "name"])[
            0
        ]
        == "Kettle"
    )


@seeded
@given(st.integers(100, 999), st.integers(100, 999), st.sampled_from(["-", " - ", "..", "..="]))
def test_a_range_of_statuses_has_both_its_ends(first, last, dash):
    if first <= last:
        assert status_range(f"{first}{dash}{last}") == range(first, last + 1)
    else:
        with pytest.raises(ValueError, match="not a status or a range"):
            status_range(f"{first}{dash}{last}")
