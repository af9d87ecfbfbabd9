import time
from email.utils import formatdate

import pytest
from loopback import Reply, page, redirect
from lxml import etree

import linksieve
from linksieve.core.parse.sitemaps import read_sitemap
from linksieve.reports.export import sitemap
from linksieve.reports.sitemap import sitemap_of


def listed(content):
    return {entry.url: entry.lastmod for entry in read_sitemap(content)}


def dated(date):
    return Reply(page(title=date), headers={"Last-Modified": date})


def test_it_lists_the_indexable_pages_with_the_dates_that_are_known(serve, cli):
    long = "/long?" + "x" * 2040
    pages = {
        "/a?b=1&c=2": page(title="Query"),
        "/it's": page(title="Same"),
        "/old": dated("Wed, 01 May 2024 10:00:00 GMT"),
        "/generated": lambda _: dated(formatdate(time.time(), usegmt=True)),
        "/epoch": dated("Thu, 01 Jan 1970 00:00:01 GMT"),
        "/garbled": dated("yesterday"),
    }
    others = {
        "/a-longer-copy": page(title="Same"),
        "/noindex": page(body='<meta name="robots" content="noindex">'),
        "/variant": '<link rel="canonical" href="/old">',
        "/moved": redirect("/old"),
        long: page(title="Long"),
    }
    site = serve({"/": page(*pages, *others, "/gone"), **pages, **others})
    cli("crawl", site.url(), "--store", "site.crawl")
    done = cli("export", "site.crawl", "sitemap")
    expected = dict.fromkeys(map(site.url, ["/", *pages]))
    expected[site.url("/old")] = "2024-05-01T10:00:00+00:00"
    assert listed(done.stdout.encode()) == expected
    root = etree.fromstring(done.stdout.encode())
    assert root.tag == "{http://www.sitemaps.org/schemas/sitemap/0.9}urlset"
    assert "leaves out 1 page" in done.stderr and "2,047 characters" in done.stderr
    assert "one of xml" in cli("export", "site.crawl", "sitemap", "-o", "a.csv", status=2).stderr


def test_it_holds_the_origin_to_which_the_start_leads(serve, cli):
    www = serve({"/": page(title="Home")})
    bare = serve({"/": redirect(www.url())})
    blog = serve({"/": page("/a", title="Blog"), "/a": page()})
    cli("crawl", bare.url(), blog.url(), www.url(), "--store", "site.crawl")
    done = cli("export", "site.crawl", "sitemap")
    assert list(listed(done.stdout.encode())) == [www.url()]
    assert f"leaves out 2 pages, such as {blog.url()}" in done.stderr


def test_a_partial_crawl_warns_and_one_with_no_page_keeps_the_old_file(serve, cli, tmp_path):
    site = serve({"/": page("/a"), "/hidden": '<meta name="robots" content="noindex">'})
    cli("crawl", site.url(), "--store", "part.crawl", "--max-pages", "1")
    cli("crawl", site.url("/hidden"), "--store", "none.crawl")
    assert "is partial" in cli("export", "part.crawl", "sitemap", "-o", "map.xml").stderr
    done = cli("export", "none.crawl", "sitemap", "-o", "map.xml", status=2)
    assert "no indexable page" in done.stderr
    assert list(listed((tmp_path / "map.xml").read_bytes())) == [site.url()]


@pytest.mark.parametrize(("limit", "value"), [("_MOST_URLS", 2), ("MAX_SIZE", 250)])
def test_a_large_one_is_an_index_and_parts(serve, tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(sitemap, limit, value)
    pages = {f"/{name}": page(title=name) for name in "abcd"}
    site = serve({"/": page(*pages), **pages})
    whole = sitemap_of(linksieve.crawl(site.url()))
    with pytest.raises(linksieve.InputError, match=r"5 pages need 3 sitemaps .* with -o"):
        sitemap.write_sitemap(whole, None)
    sitemap.write_sitemap(whole, tmp_path / "my map.xml")
    index = listed((tmp_path / "my map.xml").read_bytes())
    assert list(index) == [site.url(f"/my%20map-{n}.xml") for n in (1, 2, 3)]
    parts = [(tmp_path / f"my map-{n}.xml").read_bytes() for n in (1, 2, 3)]
    assert [url for part in parts for url in listed(part)] == [*map(site.url, ["/", *pages])]
    assert max(map(len, parts)) <= 250
