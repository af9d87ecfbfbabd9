import parsel
import pytest

from linksieve import InputError
from linksieve.core.parse.json_ld import MAX_CHARACTERS
from linksieve.core.parse.markup import parse
from linksieve.extensions.extract.fields import FieldSpec, ItemSpec
from linksieve.extensions.extract.queries import FieldPage

URL = "https://a.com/p/kettle"
HTML = """<!doctype html><html lang=en><head><title> Kettle &amp; co </title>
<meta property="og:title" content="K">
<script type="application/ld+json">{"@graph": [
  {"@type": "WebSite", "name": "Shop"},
  {"@type": ["https://schema.org/Product"], "name": " Kettle ", "brand": {"@id": "#b"},
   "offers": [{"price": 12.5}, {"price": "9"}], "isSimilarTo": {"@type": "Product", "name": "Pot"}},
  {"@id": "#b", "@type": "Brand", "name": "Acme"}]}</script></head>
<body><h1 id=t class="a b">\n Kettle <em>XL</em>, steel</h1><span class=price>12.50</span>
<div class=about><p>Boils<br>fast.</p><p>Quiet.<script>track()</script></p></div>
<ul><li data-n=1><a href=../a>A</a> <b>1</b></li><li data-n=2><a href="/b?x=1">B</a></li></ul>
<table><tr><th>Size</th><td>2 l</td></tr><tr><th>Colour</th><td>Red</td></tr></table>"""


def page_of(html):
    return FieldPage(parse(html), URL)


def items(fields, each=None, html=HTML):
    return ItemSpec.parse(fields, each).extract(page_of(html)).items


def value(selector):
    return items({"x": selector})[0]["x"]


@pytest.mark.parametrize(
    "css",
    [
        *("title::text", "h1::text", "h1 ::text", "h1 *::text", "#t.b > em::text", "p::text"),
        *("li::attr(data-n)", "li:nth-child(2) a::attr(href)", "li:not(:first-child) a::text"),
        *("meta[property='og:title']::attr(content)", "html::attr(lang)", "b::text, em::text"),
        *("th:contains('Colour') + td::text", "li:has(b) a::text", "table > tr > td::text"),
        *("::text", "li ::attr(href)", "ul ::attr(data-n)", "li > *::text", 'a::attr("href")'),
        *("h1::attr(class)", "a[href^='/']::text", ".absent::text", "a::attr(absent)"),
    ],
)
def test_css_gives_scrapys_values(css):
    expected = [each.strip() for each in parsel.Selector(HTML).css(css).getall()]
    assert value(f"all:{css}") == expected
    assert value(css) == next(iter(expected), None)


@pytest.mark.parametrize(
    "xpath",
    [
        *("//span[@class='price']/text()", "(//a)[last()]/@href", "normalize-space(//h1)"),
        *("//th[.='Size']/following-sibling::td/text()", "//table/tr[2]/td/text()", "count(//li)"),
        *("//h1[has-class('b')]//text()", "//a[re:test(@href, 'x=\\d')]/text()", "boolean(//b)"),
        *("//b/text() | //em/text()", "/html/head/title/text()", "substring-after(//td, ' ')"),
        *(".//li[b and position() mod 2]/@data-n", "//absent/text()", "string(//li)"),
    ],
)
def test_xpath_gives_scrapys_values(xpath):
    expected = [each.strip() for each in parsel.Selector(HTML).xpath(xpath).getall()]
    assert value(f"all:{xpath}") == expected


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("h1", "Kettle XL, steel"),
        (".about", "Boils fast. Quiet."),
        ("markup:h1 em", "<em>XL</em>"),
        ("all:url:a::attr(href)", ["https://a.com/a", "https://a.com/b?x=1"]),
        ("jsonld:Product.name", "Kettle"),
        ("jsonld:Product.offers.price", 12.5),
        ("all:jsonld:Product.offers.price", [12.5, "9"]),
        ("jsonld:Product.brand.name", "Acme"),
        ("jsonld:name", "Shop"),
        ("jsonld:Recipe.name", None),
        (r"td::re(\d+)", "2"),
        ("td::re(^R(.+))", "ed"),
        ("td::re(Blue)", None),
        (r"all:a::attr(href)::re((\w)\?|/(a))", ["a", "b"]),
        ("number:.price", 12.5),
        ("all:number:td", [2]),
        ("number:jsonld:Product.offers.price", 12.5),
        ("markdown:.about", "Boils  \nfast.\n\nQuiet."),
        ("markdown:li", "[A](https://a.com/a) **1**"),
        ('script::json("@graph"[0].name)', "Shop"),
        ("date::text", None),
    ],
)
def test_values(selector, expected):
    assert value(selector) == expected


def test_reading_leaves_the_tree_as_it_was():
    tree = parse(HTML)
    ItemSpec.parse({"x": ".about"}).extract(FieldPage(tree, URL))
    assert tree.html == parse(HTML).html


def test_each_block_gives_an_item():
    assert items({"name": "a::text", "n": "@data-n", "b": "./b", "of": "//em"}, "li") == [
        {"url": URL, "name": "A", "n": "1", "b": "1", "of": "XL"},
        {"url": URL, "name": "B", "n": "2", "b": None, "of": "XL"},
    ]
    assert items({"name": "a"}, ".absent") == []


OF_THE_PAGE = [
    *("//title", "/html/@lang", "all://a/@href", "url:(//a)[last()]/@href", "count(//li)"),
    *("normalize-space(//h1)", "//b/text() | //em/text()", "//li[b[. = '1']]/..", "//a[. = ']']"),
    *("//th[.='Size']/following-sibling::td", "concat(//em, ' / ', //b)", "jsonld:Product.name"),
]
OF_THE_ROW = [
    *("a", "./a", ".//a", "a/@href", "@data-n", ".", "//absent | a", "(//absent | ./a)[1]"),
    *("concat(//em, a)", "normalize-space()", "string( )", "count(//li)*@data-n", "//b = b"),
    *("//b*b", "//absent or b", "concat('//', @data-n, '[')", "all:::text", "//b[1] + @data-n"),
]


@pytest.mark.parametrize("selector", [*OF_THE_PAGE, *OF_THE_ROW])
def test_a_field_of_the_page_is_read_once_for_all_rows(selector, monkeypatch):
    spec, tree = ItemSpec.parse({"x": selector}, "li"), parse(HTML)
    each_alone = [spec.fields[0].value(row, FieldPage(tree, URL)) for row in tree.select("li")]
    reads, read = [], FieldSpec.value
    monkeypatch.setattr(FieldSpec, "value", lambda *given: reads.append(given) or read(*given))
    assert [item["x"] for item in spec.extract(FieldPage(tree, URL)).items] == each_alone
    assert len(reads) == (1 if selector in OF_THE_PAGE else 2)


def test_fields_of_the_page_and_of_the_row_keep_their_order():
    assert list(items({"a": "a", "of": "//em", "b": "b"}, "li")[0]) == ["url", "a", "of", "b"]


def test_fields_for_every_page_are_read_from_the_page_and_not_from_a_rules_blocks():
    spec = ItemSpec.parse({"name": "a"}, "li").over(ItemSpec.parse({"name": "h1", "size": "td"}))
    assert spec.extract(page_of(HTML)).items[1] == {"url": URL, "name": "B", "size": "2 l"}


def test_broken_json_ld_is_reported_and_the_rest_is_read():
    html = '<script type="application/ld+json">{"a": 1 "b"}</script>' + HTML
    found = ItemSpec.parse({"x": "jsonld:Brand.name"}).extract(page_of(html))
    assert found.items[0]["x"] == "Acme"
    assert "not JSON" in found.problems[0]


@pytest.mark.parametrize(
    ("sizes", "read"),
    [
        ([MAX_CHARACTERS], [0]),
        ([MAX_CHARACTERS + 1, 20, MAX_CHARACTERS], [1]),
        ([MAX_CHARACTERS // 2, MAX_CHARACTERS // 2, 20], [0, 1]),
    ],
)
def test_json_ld_past_the_limit_is_reported_once_and_not_read(sizes, read):
    blocks = (f'{{"n": {n}}}'.ljust(size) for n, size in enumerate(sizes))
    html = "".join(f"<script type=application/ld+json>{block}</script>" for block in blocks)
    found = ItemSpec.parse({"x": "all:jsonld:n"}).extract(page_of(html))
    assert found.items[0]["x"] == read
    assert ["2,000,000 characters" in each for each in found.problems] == [True] * (len(sizes) > 1)


@pytest.mark.parametrize(
    ("fields", "each", "message"),
    [
        ({"x": "h1::txt"}, None, "field 'x': 'h1::txt' is not a CSS selector"),
        ({"x": "div >"}, None, "not a CSS selector"),
        ({"x": "a::attr()"}, None, "not a CSS selector"),
        ({"x": "//a[@href"}, None, "is not XPath"),
        ({"x": "//a[contians(., 'b')]"}, None, "contians"),
        ({"x": "//a[@id=$id]"}, None, "variable"),
        ({"x": " "}, None, "empty"),
        ({"x": "jsonld:a..b"}, None, "JSON-LD path"),
        ({"url": "a"}, None, "another name"),
        ({"x": "a"}, "li::text", "extract_each: .* elements are needed"),
        ({}, "li", "needs fields"),
        ({"x": "h1::re(()"}, None, "not a regular expression"),
        ({"x": "h1::re(a"}, None, "closing bracket"),
        ({"x": "json:$..price"}, None, "is not JMESPath"),
        ({"x": "number(xx):h1"}, None, r"write as in number\(de\)"),
        ({"x": {"each": "li"}}, None, "a table of extract_each and extract"),
        ({"x": {"extract_each": "li", "extract": {"y": "["}}}, None, "field 'x': field 'y'"),
    ],
)
def test_a_bad_selector_is_named(fields, each, message):
    with pytest.raises(InputError, match=message):
        ItemSpec.parse(fields, each)


def test_a_field_can_be_a_list_of_records():
    cells = {"extract_each": "th, td", "extract": {"text": "."}}
    rows = {"extract_each": "tr", "extract": {"label": "th", "of": "//em", "cells": cells}}
    offers = {"extract_each": "jsonld:Product.offers", "extract": {"price": "number:json:price"}}
    [item] = items({"rows": rows, "offers": offers, "none": rows | {"extract_each": "dl"}})
    assert item["rows"][1] == {
        "label": "Colour",
        "of": "XL",
        "cells": [{"text": "Colour"}, {"text": "Red"}],
    }
    assert (item["offers"], item["none"]) == ([{"price": 12.5}, {"price": 9}], [])


def test_json_is_read_from_a_script_an_assignment_or_an_attribute():
    html = """<script>run()</script><script>var state = {"a": {"b": "x  y"}};</script>
    <script id=data type=application/json>{"rows": [{"n": 1, "t": ["p", "q"]}, {"n": 2}]}</script>
    <div data-page='{"user": "Ann"}'></div>"""
    fields = {
        "n": "json:n",
        "tags": "json:t",
        "state": "script::re(state = (.*);)::json(a.b)",
        "user": "div::attr(data-page)::json(user)",
        "rows": "script::json(length(rows))",
    }
    shared = {"url": URL, "state": "x  y", "user": "Ann", "rows": 2}
    assert items(fields, "#data::json(rows)", html) == [
        shared | {"n": 1, "tags": ["p", "q"]},
        shared | {"n": 2, "tags": None},
    ]


@pytest.mark.parametrize(
    ("selector", "problem"),
    [
        ("h1::json(a)", "is not JSON"),
        ("#odd::json(abs(text))", "failed"),
        ("#odd::json(deep)", "nested over 50 levels"),
        ("#odd::json(text)::re((a|aa)+$)", "ran out of time"),
    ],
)
def test_a_field_that_fails_is_null_and_a_problem(selector, problem):
    odd = f'{{"text": "{"a" * 60}!", "deep": {"[" * 60}{"]" * 60}}}'
    found = ItemSpec.parse({"x": selector, "y": "em"}).extract(
        page_of(f"{HTML}<script id=odd>{odd}</script>")
    )
    assert found.items == [{"url": URL, "x": None, "y": "XL"}]
    assert [problem in each for each in found.problems] == [True]
