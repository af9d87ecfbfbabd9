"""The fast link extraction against Scrapy's own."""

import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loopback import doc_site

pytest.importorskip("scrapy")

from scrapy.http import HtmlResponse, XmlResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

from linksieve.scrapy.extractor import accelerate, accelerated

OPTIONS = [
    {},
    {"unique": False, "strip": False},
    {"canonicalize": True},
    {"allow": "a", "deny": "#b", "deny_extensions": []},
    {"restrict_css": ("p", "a"), "restrict_text": "1"},
    {"tags": ("a", "img"), "attrs": ("href", "src"), "deny_domains": "b.example"},
    {"tags": "*", "allow_domains": "a.example"},
    {"tags": ()},
]
PAIRS = [(each := LinkExtractor(**options), accelerated(each)) for options in OPTIONS]
PIECES = [
    *"ab./?#;:&=% \t\\[@'|é",
    *("..", "//", "http:", "http://", "https://b.example", "HTTP://A.example", "%2f", ".pdf"),
]
PAGES = [
    f"{origin}{path}"
    for origin in ("http://a.example", "https://a.example:8443")
    for path in ("", "/", "/d/one", "/d/two?x=/y/", "/d/three;p#f/g", "/d;q/", "/d//e/../f")
]
hrefs = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)


def assert_same_links(response):
    for theirs, ours in PAIRS:
        assert outcome(ours, response) == outcome(theirs, response)


def outcome(extractor, response):
    try:
        return extractor.extract_links(response)
    except ValueError as error:
        return str(error)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.lists(hrefs, max_size=8),
    st.none() | hrefs,
    st.lists(st.sampled_from(PAGES), min_size=2, max_size=2),
    st.sampled_from(["utf-8", "cp1252"]),
)
def test_any_href_gives_scrapys_link_on_every_page(hrefs, base, pages, encoding):
    body = "" if base is None else f'<base href="{html.escape(base)}">'
    body += "".join(f'<p><a href="{html.escape(href)}">{n}</a>' for n, href in enumerate(hrefs))
    for url in pages:
        assert_same_links(HtmlResponse(url, body=body, encoding=encoding))


def test_odd_markup_gives_scrapys_links():
    body = """<a href=1 rel="me,NoFollow"> x <b>y</b><!-- c --> z</a> tail <a href=2></a>
        <a href=3><img src=4 alt=alt></a><map><area href=5></map><a href=1>again</a><a name=n>
        <template><a href=6>1</a></template><svg><a xlink:href=7 href=8>1</a></svg><x:a href=9>"""
    response = HtmlResponse("http://a.example/", body=body, encoding="utf-8")
    assert len(PAIRS[0][1].extract_links(response)) == 6
    assert_same_links(response)
    xml = '<r xmlns="http://www.w3.org/1999/xhtml"><a href="1"/><a xmlns="urn:x" href="2"/></r>'
    assert_same_links(XmlResponse("http://a.example/", body=xml, encoding="utf-8"))


def test_real_pages_give_scrapys_links():
    theirs, ours = PAIRS[0]
    for file in sorted(doc_site("postgresql-doc-15").glob("sql-*.html"))[::4]:
        response = HtmlResponse(f"http://a.example/{file.name}", body=file.read_bytes())
        assert ours.extract_links(response) == theirs.extract_links(response) != []


def test_only_a_plain_extractor_is_replaced():
    class Own(LinkExtractor):
        pass

    plain, own, processing = LinkExtractor(), Own(), LinkExtractor(process_value=str.lower)

    class Mixed(CrawlSpider):
        name = "mixed"
        rules = [Rule(plain), Rule(own), Rule(processing)]
        extractor = plain

    accelerate(spider := Mixed())
    used = [rule.link_extractor for rule in spider._rules]
    assert used[0] is not plain and spider.extractor is not plain
    assert used[1:] == [own, processing]
    assert Mixed.rules[0].link_extractor is Mixed.extractor is plain
