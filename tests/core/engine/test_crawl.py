"""A crawl from Python: the graph, the facts of each page, HTML only, and explain."""

import asyncio
import gc
import gzip

import pytest
from loopback import Reply, page, redirect, unused_port

import linksieve
from linksieve import InputError, LinksieveWarning, URLRule

PDF = Reply(b"%PDF" + b"x" * 100_000, type="application/pdf")


def test_every_url_met_has_a_state(serve):
    site = serve(
        {
            "/": page(
                "/a", "/old", "/gone", "/report", "/a.PDF", "http://elsewhere.test/", "mailto:x"
            ),
            "/a": page("/", "/a#top"),
            "/old": redirect("/new"),
            "/new": page(),
            "/report": PDF,
        }
    )
    graph = linksieve.crawl(site.url())

    assert site.states(graph) == {
        **dict.fromkeys(["/", "/a", "/new"], "fetched"),
        "/old": "redirect",
        "/gone": "failed",
        "/report": "not_html",
        "/a.PDF": "extension",
        "http://elsewhere.test/": "scope",
    }
    assert sorted(site.requested()) == ["/", "/a", "/gone", "/new", "/old", "/report"]
    assert graph.nodes[site.url("/new")].depth == 1
    assert graph.get_node_by_url(site.url("/gone#x")).response_status == 404
    assert graph.get_node_by_url(site.url("/a.PDF")) is None
    stats = graph.get_stats()
    assert (len(graph), stats["total_edges"], len(graph.links), stats["skipped"]) == (6, 7, 9, 2)


def test_a_page_gives_its_facts_and_every_kind_of_link(serve):
    html = """<html lang=uk><title> One
        title </title><meta name=Description content="About it"><meta name=robots content=NoIndex>
        <link rel="Canonical" href="/one"><base href="/in/">
        <meta http-equiv=refresh content="5; URL='later'"><h1>Top <b>line</b></h1><h1>Second</h1>
        <a href=a rel="NoFollow  ugc"> the <i>first</i></a> <a href=pic><img alt="A picture"></a>
        <map><area href=zone alt=Zone></map><iframe src=framed></iframe>
        <template><a href=never>x</a><link rel=canonical href=/no></template>
        <svg><title>Not this</title></svg><script>"<a href=nor-this>"</script>"""
    site = serve({"/": html})
    graph = linksieve.crawl(site.url(), max_depth=0)

    facts = graph.nodes[site.url()].metadata
    assert facts.pop("elapsed") > 0 and len(facts.pop("content_hash")) == 32
    assert facts == {
        "title": "One title",
        "description": "About it",
        "h1": "Top line",
        "language": "uk",
        "canonical_url": site.url("/one"),
        "robots": "noindex",
        "size": len(html),
    }
    assert sorted((site.path(link.target_url), *link[2:]) for link in graph.links) == [
        ("/in/a", "a", "the first", "nofollow ugc"),
        ("/in/framed", "iframe", "", ""),
        ("/in/later", "refresh", "", ""),
        ("/in/pic", "a", "A picture", ""),
        ("/in/zone", "area", "Zone", ""),
    ]


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ('<!doctype html><html lang="ru"><head><meta charset="UTF-8">{}', "utf-8"),
        ("<!-- <meta charset=utf-8> --><meta charset=koi8-r>{}", "koi8-r"),
        ('<html title="><meta charset=utf-8>"><meta charset=cp1251>{}', "cp1251"),
        (f"<!--{' ' * 2000}--><meta charset=koi8-r>{{}}", "koi8-r"),
        ("{}", "utf-16"),
        ("{}", "utf-8"),
    ],
    ids=range(6),
)
def test_the_encoding_is_found_as_a_browser_finds_it(serve, body, content_type):
    encoded = body.format("<title>Привет</title>").encode(content_type)
    site = serve({"/": Reply(encoded, type="text/html")})
    assert linksieve.crawl(site.url()).nodes[site.url()].title == "Привет"


def test_stream_mode_makes_one_get_and_sniffs_an_untyped_body(serve):
    site = serve(
        {
            "/": page("/xhtml", "/untyped", "/binary", "/zipped"),
            "/xhtml": Reply('<html><script/><a href="/1"/></html>', type="application/xhtml+xml"),
            "/untyped": Reply(page("/2"), type=None),
            "/binary": Reply(b"\0" * 5000 + b'<a href="/3">', type=None),
            "/zipped": Reply(
                gzip.compress(page("/4").encode()), headers={"Content-Encoding": "gzip"}
            ),
        }
    )
    states = site.states(linksieve.crawl(site.url()))
    assert states["/binary"] == "not_html"
    assert {"/1", "/2", "/3", "/4"} & states.keys() == {"/1", "/2", "/4"}
    assert site.requested("HEAD") == []


def test_head_mode_gets_only_what_may_be_html(serve):
    def refusing_head(hit):
        return Reply(status=405) if hit.method == "HEAD" else page()

    routes = {"/report": PDF, "/shy": refusing_head, "/vague": Reply(page(), type=None)}
    site = serve({"/": page(*routes), **routes})
    graph = linksieve.crawl(site.url(), html_check="head")

    assert sorted(site.requested("HEAD")) == ["/", "/report", "/shy", "/vague"]
    assert sorted(site.requested("GET")) == ["/", "/shy", "/vague"]
    assert [node.state for node in graph] == ["fetched", "not_html", "fetched", "fetched"]


def test_a_start_redirect_brings_its_host_into_scope(serve):
    moved = serve({"/": page("/inner"), "/inner": page()}, host="127.0.0.2")
    site = serve({"/": redirect(moved.url())})
    graph = linksieve.crawl(site.url())
    assert moved.requested() == ["/", "/inner"]
    assert "redirected to 127.0.0.2, which joined the scope" in linksieve.summary(graph)


def test_a_redirect_loop_is_tried_twice_and_named(serve):
    site = serve({"/": page("/a"), "/a": redirect("/b"), "/b": redirect("/a")})
    graph = linksieve.crawl(site.url())
    assert site.requested() == ["/", "/a", "/b", "/a", "/b"]
    assert [node.detail for node in graph] == [None, "a redirect loop", "a redirect loop"]


def test_explain_names_the_rule_the_referrers_and_the_way(serve):
    site = serve(
        {
            "/robots.txt": Reply("User-agent: *\n\nDisallow: /private\n", type="text/plain"),
            "/": page("/a", "/b"),
            "/a": page("/b", "/cart", "/private/x"),
            "/b": page("/cart", "/Docs/"),
        }
    )
    rules = [URLRule(pattern="/b$", priority=1), URLRule(pattern="/cart", should_scan=False)]
    graph = linksieve.crawl(site.url(), url_rules=rules)

    cart = graph.explain(site.url("/cart"))
    assert (cart.state, cart.reason, cart.detail) == ("skipped", "url-rule", "URL rule 2 (/cart)")
    assert cart.referrers == [site.url("/a"), site.url("/b")]
    assert cart.path == [site.url("/"), site.url("/a"), site.url("/cart")]
    assert graph.explain("/private/x").detail == "robots.txt line 3: Disallow: /private"
    assert graph.explain("/b").detail == "matches URL rule 1 (/b$)"

    unseen = graph.explain("/docs")
    assert (unseen.state, unseen.nearest) == ("unseen", [site.url("/Docs/")])
    assert "would skip it (url-rule: URL rule 2 (/cart))" in graph.explain("/cart/2").detail
    assert "Disallow: /private" in graph.explain("/private/y").detail


def test_links_in_and_out_stay_right_when_asked_for_often(serve):
    site = serve({"/": page("/a", "/b"), "/a": page("/b"), "/b": page("/c"), "/c": page()})
    graph = linksieve.crawl(site.url())
    for _ in range(45):  # on the way, an index is built
        assert [site.path(link.source_url) for link in graph.links_to("/b")] == ["/", "/a"]
    assert graph.shortest_path("/a", "/c") == [site.url(path) for path in ("/a", "/b", "/c")]
    assert graph.shortest_path("/c", "/a") is None


def test_it_runs_inside_an_event_loop(serve):
    site = serve({"/": page("/a"), "/a": page()})

    async def notebook():
        together = await asyncio.gather(*(linksieve.async_crawl(site.url()) for _ in range(2)))
        return [len(graph) for graph in (*together, linksieve.crawl(site.url()))]

    assert asyncio.run(notebook()) == [2, 2, 2]


def test_a_temporary_file_goes_away_with_its_graph(serve):
    graph = linksieve.crawl(serve({"/": page(title="Home")}).url())
    path, (node,) = graph.path, graph
    assert path.exists() and node.title == "Home"
    del graph, node
    gc.collect()
    assert not path.parent.exists()


def test_a_crawl_that_got_nowhere_warns():
    with pytest.warns(LinksieveWarning, match="No start URL could be fetched.*onnect"):
        linksieve.crawl(f"127.0.0.1:{unused_port()}", retries=0)


@pytest.mark.parametrize(
    ("start", "settings", "message"),
    [
        ("ftp://example.test/", {}, "not an http or https URL"),
        ([], {}, "no start URL"),
        ("127.0.0.1:9", {"max_page": 3}, "did you mean 'max_pages'"),
        ("127.0.0.1:9", {"concurrency": 0}, "concurrency: should be greater"),
        ("127.0.0.1:9", {"allowed_domains": ["http://a.test/"]}, "not a host"),
        ("127.0.0.1:9", {"headers": {"X": "a\r\nY: b"}}, "line break"),
        ("127.0.0.1:9", {"plugins": [object]}, "not an instance"),
    ],
)
def test_bad_input_is_named_before_any_request(start, settings, message):
    with pytest.raises(InputError, match=message):
        linksieve.crawl(start, **settings)
