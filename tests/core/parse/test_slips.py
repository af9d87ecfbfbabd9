"""Pages and sitemaps as real sites serve them."""

import gzip

import pytest
from loopback import Reply, page

import linksieve
from linksieve.core.parse.sitemaps import read_sitemap

URLSET = b'<?xml version="1.0"?><urlset><url><loc>http://a.test/?q=1&amp;r</loc></url></urlset>'


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf\r\n\n  " + URLSET,
        b"Notice: undefined index in feed.php on line 4\n" + URLSET,
        URLSET + b"\nServed from the cache in 0.1 s",
        URLSET.replace(b"&amp;", b"&"),
        gzip.compress(gzip.compress(URLSET)),
        b"<s:urlset><s:url><s:loc>\n<![CDATA[\nhttp://a.test/?q=1&r\n]]></s:loc>"
        b"<i:image><i:loc>http://a.test/i</i:loc></i:image></s:url></s:urlset>",
        b"<sitemapindex><sitemap>\nhttp://a.test/?q=1&amp;r\n</sitemap></sitemapindex>",
    ],
)
def test_a_sitemap_with_an_ordinary_slip_is_read(content):
    assert [entry.url for entry in read_sitemap(content)] == ["http://a.test/?q=1&r"]


def test_a_sitemap_whose_entries_have_no_url_is_a_warning_and_a_partial_audit(serve):
    site = serve({"/": page(), "/sitemap.xml": "<urlset><url><link>/a</link></url></urlset>"})
    with pytest.warns(linksieve.LinksieveWarning, match="1 entry has no"):
        graph = linksieve.crawl(site.url(), sitemap=True)
    assert "sitemap" in " ".join(linksieve.audit_graph(graph).partial)


def test_an_undeclared_encoding_is_guessed_and_a_late_declaration_is_obeyed(serve):
    title = "Привет, это главная страница нашего сайта о путешествиях"
    late = f"<!--{' ' * 2000}--><meta charset=iso-8859-7><title>Λ</title>".encode("iso-8859-7")
    undeclared = page("/late", title=title, body=title * 4).encode("cp1251")
    site = serve({"/": Reply(undeclared, type="text/html"), "/late": Reply(late, type="text/html")})
    assert [node.title for node in linksieve.crawl(site.url())] == [title, "Λ"]


def test_the_refresh_header_is_a_meta_refresh(serve):
    site = serve({"/": Reply(page(), headers={"Refresh": "0; url=/a"}), "/a": page()})
    assert [link.kind for link in linksieve.crawl(site.url()).edges] == ["refresh"]


@pytest.mark.parametrize(
    ("rule", "href"),
    [
        ("Disallow: /*redirect=%2F", "/login?redirect=%2Faccount"),
        ("Disallow: /*next=/", "/login?next=%2Faccount"),
        ("Disallow: /%7Eann", "/~ann"),
        ("Disallow: /café", "/caf%c3%a9"),
        ("Dissalow: /a", "/a"),
    ],
)
def test_robots_txt_is_read_as_it_is_meant(serve, rule, href):
    site = serve({"/robots.txt": f"User-agent: *\n{rule}\n", "*": page(href)})
    assert [node.reason for node in linksieve.crawl(site.url()).skipped] == ["robots"]
