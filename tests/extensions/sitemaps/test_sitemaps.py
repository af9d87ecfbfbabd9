import gzip
import json
import re

import pytest
from loopback import Reply, in_turn, outline, page, redirect

import linksieve
from linksieve.core.parse import sitemaps
from linksieve.core.parse.sitemaps import SitemapError, read_sitemap

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")

NAMESPACE = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
A, B = "http://site.test/a", "http://site.test/b?x=1&y=2"


def urlset(*urls):
    entries = "".join(f"<url><loc>{url.replace('&', '&amp;')}</loc></url>" for url in urls)
    return f'<?xml version="1.0"?><urlset {NAMESPACE}>{entries}</urlset>'


def index(*urls):
    entries = "".join(f"<sitemap><loc>{url}</loc></sitemap>" for url in urls)
    return f"<sitemapindex {NAMESPACE}>{entries}</sitemapindex>"


def file(body):
    return Reply(body, type="application/octet-stream")


def packed(text):
    return gzip.compress(text.encode())


def problems(site, graph):
    return {site.path(problem.url): problem.message for problem in graph.problems}


SPELLINGS = {
    "xml": urlset(A, B).encode(),
    "gzip": packed(urlset(A, B)),
    "gzip in members, padded": packed(f"{A}\n") + packed(B) + b"\0\0",
    "mark and blank lines first": b"\xef\xbb\xbf\n\n" + urlset(A, B).encode(),
    "utf-16": urlset(A, B).encode("utf-16"),
    "text": f"{A}\r\n\r\n{B}".encode(),
    "cdata and spaces": f"<urlset><url><loc>\n {A}\n</loc></url>"
    f"<url><loc><![CDATA[{B}]]></loc></url></urlset>".encode(),
    "prefixes and images": f"<s:urlset><s:url><s:loc>{A}</s:loc><image:image><image:loc>"
    f"{A}.png</image:loc></image:image></s:url><s:url><s:loc><![CDATA[{B}]]></s:loc></s:url>"
    "</s:urlset>".encode(),
    "rss": f"<rss><channel><link>{A}x</link><item><link>{A}</link></item>"
    f"<item><link><![CDATA[{B}]]></link></item></channel></rss>".encode(),
    "atom": f'<feed><entry><link href="{A}"/><link rel="edit" href="{A}x"/></entry>'
    f'<entry><link href="{B.replace("&", "&amp;")}"/></entry></feed>'.encode(),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_lists_the_same_urls(name):
    assert [each[:2] for each in read_sitemap(SPELLINGS[name])] == [(A, False), (B, False)]


@pytest.mark.parametrize(
    ("declared", "real"),
    [
        *((name, name) for name in ("Shift_JIS", "EUC-KR", "GB2312", "windows-1251", "UTF-16")),
        *((name, "utf-8") for name in ("utf-16", "UTF-32", "unicode", "utf8", "hex", "idna")),
        ("UTF-8", "utf-16"),
        ("UTF-16", "utf-16-be"),
        ("ISO-8859-1", "utf-8-sig"),
    ],
)
def test_a_sitemap_is_read_in_its_real_encoding(declared, real):
    xml = f'<?xml version="1.0" encoding="{declared}"?><urlset><url><loc>{A}/мир?a&b</loc></url>'
    [entry] = read_sitemap(f"{xml}</urlset>".encode(real))
    assert entry == (f"{A}/мир?a&b", False, None, ())


def test_a_list_may_be_in_utf_16_and_have_comments():
    content = f"{A}\r\n{B}\r\n# end".encode("utf-16")
    assert list(read_sitemap(content)) == [(A, False, None, ()), (B, False, None, ())]


def test_bytes_of_another_encoding_cost_only_their_own_entry(serve):
    site = serve({"*": page()})
    site.routes["/sitemap.xml"] = file(urlset(site.url("/café"), site.url("/b")).encode("cp1252"))
    graph = linksieve.crawl(site.url(), sitemap=True)
    assert set(site.states(graph)) == {"/", "/b"}
    assert problems(site, graph) == {"/sitemap.xml": "1 entry has no http(s) URL"}


FEEDS = {
    '<feed><entry><link href="one"/></entry></feed>': ["/feeds/one"],
    '<feed xml:base="/news/"><entry xml:base="2024/"><link xml:base="may/" href="one"/></entry>'
    '<entry><link href="two"/></entry></feed>': ["/news/2024/may/one", "/news/two"],
    '<rss xml:base="/news/"><channel><item><link>one</link></item></channel></rss>': ["/news/one"],
    f"<rss><item><guid>{A}</guid></item><item><guid>{A}/1</guid><link>/b</link></item>"
    f'<item><guid isPermaLink="false">{A}/2</guid></item></rss>': ["/a", "/b", ""],
}


@pytest.mark.parametrize("feed", FEEDS)
def test_a_feeds_entry_may_have_a_relative_link_or_a_permalink(feed):
    found = read_sitemap(feed.encode(), "http://site.test/feeds/all.xml")
    assert [each.url for each in found] == [p and f"http://site.test{p}" for p in FEEDS[feed]]


@pytest.mark.parametrize("write", [lambda urls: urlset(*urls), "\n".join])
@pytest.mark.parametrize("encode", [str.encode, packed])
def test_no_url_is_split_between_pieces(write, encode):
    urls = [f"{A}/é{number}" for number in range(9000)]
    assert [listed.url for listed in read_sitemap(encode(write(urls)))] == urls


FIRST = f"<urlset><url><loc>{A}</loc></url>"
FAULTS = {
    "declares the entity": (b'<!DOCTYPE x [<!ENTITY e "a">]><urlset>&e;</urlset>', []),
    "an HTML page": (b"<!doctype html><title>Not found</title>", []),
    "root element is 'Error'": (b"<Error>AccessDenied</Error>", []),
    "not well-formed": (f"{FIRST}<url><loc>".encode(), [A]),
    "nested over": (f"{FIRST}{'<x>' * 200}".encode(), [A]),
    "cut short": (packed(f"{FIRST}</urlset>")[:-6], [A]),
    "corrupt": (b"\x1f\x8b" + b"nonsense" * 4, []),
    "lists no URL": (b"\n", []),
    "xml:base of over": (f'<feed xml:base="{A}{"a" * 3000}"/>'.encode(), []),
    "neither XML nor": (b"x" * 200_000, []),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_and_what_came_before_it_stands(message):
    content, before = FAULTS[message]
    found = []
    with pytest.raises(SitemapError, match=message):
        found.extend(listed.url for listed in read_sitemap(content))
    assert found == before


def test_gzip_stops_at_the_size_limit():
    bomb = gzip.compress(b"<urlset>" + b" " * sitemaps.MAX_SIZE, 1)
    with pytest.raises(SitemapError, match="over 50 MiB"):
        list(read_sitemap(bomb))


def test_sitemaps_come_from_robots_txt_through_indexes_and_redirects(serve):
    site = serve({"/": page("/linked"), "/lonely": page("/child"), "*": page()})
    site.routes |= {
        "/robots.txt": file(f"Sitemap: {site.url('/index.xml')}\nsitemap: /list.txt"),
        "/index.xml": file(index(site.url("/moved.xml"), site.url("/index.xml"))),
        "/moved.xml": redirect("/pages.xml.gz"),
        "/pages.xml.gz": file(packed(urlset(site.url("/linked"), site.url("/lonely")))),
        "/list.txt": file(site.url("/plain")),
    }
    graph = linksieve.crawl(site.url(), sitemap=True)
    depths = {site.path(node.url): node.depth for node in graph}
    assert depths == {"/": 0, "/linked": 1, "/lonely": None, "/child": None, "/plain": None}
    assert len(site.requested()) == len(set(site.requested()))
    assert not graph.problems
    assert "listed in " + site.url("/pages.xml.gz") in graph.explain("/lonely").detail


def test_no_sitemap_is_read_unless_asked_for(serve):
    site = serve({"/": page(), "/robots.txt": file("Sitemap: /sitemap.xml")})
    linksieve.crawl(site.url())
    assert site.requested() == ["/"]


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        ("{origin}/maps/a.xml", "/maps/a.xml"),
        ("{host}/maps/a.xml", "/maps/a.xml"),
        ("/maps/a.xml", "/maps/a.xml"),
        ("maps/a.xml", "/maps/a.xml"),
        ("a.xml.gz", "/a.xml.gz"),
    ],
)
def test_a_given_sitemap_is_the_only_one(serve, typed, path):
    site = serve({"/robots.txt": file("Sitemap: /other.xml"), "*": page()})
    site.routes[path] = file(urlset(site.url("/listed")))
    typed = typed.format(origin=site.origin, host=site.origin.removeprefix("http://"))
    linksieve.crawl(site.url(), sitemap=typed)
    assert sorted(site.requested()) == sorted(["/", "/listed", path])


def test_the_bare_flag_falls_back_on_the_usual_place(serve, cli):
    site = serve({"/": page(), "/listed": page()})
    site.routes["/sitemap.xml"] = file(urlset(site.url("/listed")))
    cli("crawl", "--sitemap", site.url(), "--store", "a.crawl")
    rows = map(json.loads, cli("export", "a.crawl", "pages").stdout.splitlines())
    assert {site.path(row["url"]): row["depth"] for row in rows} == {"/": 0, "/listed": None}


def test_entries_pass_through_the_sieve(serve):
    outside = serve({"*": page()}, host="127.0.0.2")
    site = serve({"/robots.txt": file("User-agent: *\nDisallow: /private"), "*": page()})
    listed = map(site.url, ["/private", "/cart", "/a.pdf", "/fine?utm=1"])
    site.routes["/sitemap.xml"] = file(index(site.url("/a.xml"), outside.url("/b.xml")))
    site.routes["/a.xml"] = file(urlset(*listed, outside.url("/x"), "ftp://site.test/", "a b"))
    graph = linksieve.crawl(site.url(), sitemap=True, exclude="/cart", drop_params="utm")
    assert site.states(graph) == {
        "/": "fetched",
        "/fine": "fetched",
        "/private": "robots",
        "/cart": "url-rule",
        "/a.pdf": "extension",
        outside.url("/x"): "scope",
    }
    assert outside.log == []
    assert problems(site, graph) == {
        "/a.xml": "2 entries have no http(s) URL",
        outside.url("/b.xml"): "not requested: it is out of scope",
    }


def test_a_bad_sitemap_is_reported_and_the_others_are_read(serve):
    names = ["/gone.xml", "/loop.xml", "/secret.xml", "/deep0.xml", "/good.txt"]
    robots = "User-agent: *\nDisallow: /secret\n" + "".join(f"Sitemap: {n}\n" for n in names)
    site = serve({"/": page(), "/good": page(), "/robots.txt": file(robots)})
    site.routes |= {"/loop.xml": redirect("/loop.xml"), "/good.txt": file(site.url("/good"))}
    site.routes |= {f"/deep{n}.xml": file(index(f"/deep{n + 1}.xml")) for n in range(9)}
    graph = linksieve.crawl(site.url(), sitemap=True)
    assert graph.nodes["/good"].state == "fetched"
    assert problems(site, graph) == {
        "/gone.xml": "HTTP 404 Not Found",
        "/loop.xml": "it redirects more often than max_redirects",
        "/secret.xml": "not requested: robots.txt line 2: Disallow: /secret",
        "/deep5.xml": "it is over 4 indexes deep",
    }
    assert "4 sitemaps" in linksieve.audit_graph(graph).partial[0]


def test_a_list_that_is_cut_gives_no_half_url(serve, monkeypatch):
    site = serve({"*": page()})
    site.routes["/sitemap.xml"] = file(f"{site.url('/whole')}\n{site.url('/cut-in-two')}\n")
    size = len(site.routes["/sitemap.xml"].body) - 5
    monkeypatch.setattr("linksieve.core.parse.sitemaps.MAX_SIZE", size)
    graph = linksieve.crawl(site.url(), sitemap=True)
    assert set(site.states(graph)) == {"/", "/whole"}
    assert "only its first" in problems(site, graph)["/sitemap.xml"]


def test_a_later_run_asks_again_only_for_a_sitemap_that_was_unavailable(serve, tmp_path):
    site = serve({"/": page("/a", "/b"), "*": page()})
    site.routes["/sitemap.xml"] = in_turn(Reply(status=503), file(urlset(site.url("/listed"))))
    for limit in (1, 2, None):
        graph = linksieve.crawl(
            site.url(), sitemap=True, retries=0, max_pages=limit, store=tmp_path / "a.crawl"
        )
    assert len(site.hits("/sitemap.xml")) == 2
    assert graph.nodes["/listed"].state == "fetched"
    assert not graph.problems


def test_a_sitemap_can_be_added_to_a_finished_crawl_and_taken_away(serve, tmp_path):
    site = serve({"*": page()})
    site.routes["/sitemap.xml"] = file(urlset(site.url("/listed")))
    found = [
        set(site.states(linksieve.crawl(site.url(), sitemap=wanted, store=tmp_path / "a.crawl")))
        for wanted in (False, True, False)
    ]
    assert found == [{"/"}, {"/", "/listed"}, {"/"}]
    assert len(site.hits("/")) == 1


def test_max_depth_counts_from_a_sitemap_entry(serve):
    site = serve({"/": page(), "/listed": page("/one"), "/one": page("/two")})
    site.routes["/sitemap.xml"] = file(urlset(site.url("/listed")))
    states = site.states(linksieve.crawl(site.url(), sitemap=True, max_depth=1))
    assert (states["/one"], states["/two"]) == ("fetched", "queued")


@pytest.mark.parametrize("answer", [Reply(status=404), page()], ids=["404", "a catch-all page"])
def test_an_audit_of_a_site_that_has_no_sitemap_is_not_partial(serve, answer):
    site = serve({"/": page(), "/sitemap.xml": answer})
    with linksieve.crawl(site.url(), audit=True) as graph:
        assert site.hits("/sitemap.xml") and not graph.problems


PATHS = [f"/p{number}" for number in range(6)]
FAILURES = {
    "a script's error": lambda urls: file(urlset(*urls)[:200] + "<b>Fatal error</b>"),
    "half of the XML": lambda urls: file(urlset(*urls)[:200]),
    "half of the gzip": lambda urls: file(packed(urlset(*urls))[:-30]),
    "half of a list": lambda urls: file(f"{urls[0]}\nFatal error: out of memory"),
    "nothing": lambda urls: file(""),
    "only an error": lambda urls: file("<br />\n<b>Fatal error</b>"),
    "a maintenance page": lambda urls: page(),
    "a firewall": lambda urls: Reply(status=403),
}


@pytest.mark.parametrize("broken", ["/sitemap.xml", "/pages.xml"])
@pytest.mark.parametrize("failure", FAILURES)
def test_a_sitemap_that_fails_loses_no_page_and_is_asked_for_again(
    serve, tmp_path, failure, broken
):
    site = serve({"/robots.txt": file(""), "*": page()})
    urls = list(map(site.url, PATHS))
    site.routes["/sitemap.xml"] = file(index(site.url("/pages.xml")))
    site.routes["/pages.xml"] = file(urlset(*urls))

    def crawl(**settings):
        with linksieve.crawl(site.url(), store=tmp_path / "a.crawl", **settings) as graph:
            return sorted(site.states(graph)), list(problems(site, graph))

    crawl(sitemap=True)
    working = dict(site.routes)
    site.routes[broken] = FAILURES[failure](urls)
    assert crawl(update=True) == (["/", *PATHS], [broken])
    site.routes = working | {"/pages.xml": file(urlset(*urls[:-1]))}
    assert crawl() == (["/", *PATHS[:-1]], [])


def test_a_sitemap_that_stays_broken_keeps_each_entry_once_until_it_is_gone(serve, tmp_path):
    site = serve({"/robots.txt": file(""), "*": page()})
    whole, store = urlset(*map(site.url, PATHS)), tmp_path / "a.crawl"
    for body in (whole, *[whole[:200]] * 5):
        site.routes["/sitemap.xml"] = file(body)
        with linksieve.crawl(site.url(), sitemap=True, store=store, update=True) as graph:
            assert sorted(site.states(graph)) == ["/", *PATHS]
            assert graph.stored.reader.value("SELECT count(sitemap) FROM seeds") == len(PATHS)
    site.routes["/sitemap.xml"] = Reply(status=404)
    with linksieve.crawl(site.url(), store=store, update=True) as graph:
        assert list(site.states(graph)) == ["/"]


def test_an_index_that_breaks_off_still_leads_to_the_sitemaps_before_that(serve):
    site = serve({"/robots.txt": file(""), "*": page()})
    site.routes["/sitemap.xml"] = file(index(site.url("/a.xml"), site.url("/b.xml"))[:-40])
    site.routes["/a.xml"] = file(urlset(site.url("/listed")))
    assert set(site.states(linksieve.crawl(site.url(), sitemap=True))) == {"/", "/listed"}


def site_of_many_sitemaps(serve, named_by="index"):
    """Six sitemaps of ten pages each, which no link leads to."""
    site = serve({"/robots.txt": file(""), "*": page("/")})
    parts = [site.url(f"/{part}.xml") for part in range(6)]
    for part, url in enumerate(parts):
        site.routes[site.path(url)] = file(urlset(*(site.url(f"/{part}/{n}") for n in range(10))))
    if named_by == "index":
        site.routes["/sitemap.xml"] = file(index(*parts))
    else:
        site.routes["/robots.txt"] = file("".join(f"Sitemap: {url}\n" for url in parts))
    return site


def parts_read(site):
    return [int(path[1]) for path in site.requested() if re.fullmatch(r"/\d\.xml", path)]


@pytest.mark.parametrize("named_by", ["index", "robots.txt"])
def test_sitemaps_stop_at_the_page_limit_and_a_resume_reads_on(serve, tmp_path, caches, named_by):
    site, store = site_of_many_sitemaps(serve, named_by), tmp_path / "a.crawl"
    with linksieve.crawl(site.url(), sitemap=True, max_pages=15, store=store) as graph:
        assert parts_read(site) == [0, 1]
        assert graph.get_stats()["scanned_nodes"] == 15
        assert "Stopped at max_pages" in linksieve.summary(graph)
        assert "Not every sitemap was read" in " ".join(linksieve.audit_graph(graph).notes)
    with linksieve.crawl(site.url(), max_pages=35, store=store) as graph:
        assert parts_read(site) == [0, 1, 2, 3]
        assert graph.get_stats()["scanned_nodes"] == 35
    with linksieve.crawl(site.url(), max_pages=None, store=store) as graph:
        assert parts_read(site) == [0, 1, 2, 3, 4, 5]
        assert len(site.requested()) == len(set(site.requested()))
        assert "Not every sitemap" not in " ".join(linksieve.audit_graph(graph).notes)
        assert len(graph) == 61
        assert outline(graph) == outline(linksieve.crawl(site.url(), sitemap=True))


def test_entries_that_the_rules_skip_do_not_count_toward_the_page_limit(serve):
    site = site_of_many_sitemaps(serve)
    graph = linksieve.crawl(site.url(), sitemap=True, max_pages=5, exclude=[r"/[0-3]/"])
    assert graph.get_stats()["scanned_nodes"] == 5
    assert parts_read(site) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("limit", [0, 1, 11, 21, 51])
def test_a_limit_that_ends_with_a_sitemap_is_not_taken_for_the_whole_site(serve, limit):
    site = site_of_many_sitemaps(serve)
    graph = linksieve.crawl(site.url(), sitemap=True, max_pages=limit)
    assert graph.get_stats()["scanned_nodes"] == limit
    assert "Stopped at max_pages" in linksieve.summary(graph)


def test_a_limit_that_the_site_just_fits_finishes_the_crawl(serve):
    site = site_of_many_sitemaps(serve)
    graph = linksieve.crawl(site.url(), sitemap=True, max_pages=61)
    assert "Nothing is left to crawl" in linksieve.summary(graph)
    assert len(graph) == 61


def test_an_update_with_a_page_limit_keeps_the_entries_of_unread_sitemaps(serve, tmp_path):
    site, store = site_of_many_sitemaps(serve), tmp_path / "a.crawl"
    with linksieve.crawl(site.url(), sitemap=True, store=store) as graph:
        whole = outline(graph)
    with linksieve.crawl(site.url(), store=store, update=True, max_pages=15) as graph:
        assert set(graph.nodes) == set(whole["urls"])
    with linksieve.crawl(site.url(), store=store, max_pages=None) as graph:
        assert outline(graph) == whole
