"""What a CrawlSpider's rules take, and what the crawl then says of them."""

import runpy

import pytest
from loopback import ROOT, Reply, outline, page

import linksieve
from linksieve import (
    BaseNodePlugin,
    CrawlSpider,
    EdgeRule,
    InputError,
    LinkExtractor,
    LinksieveWarning,
    NodePluginType,
    Request,
    Rule,
    URLRule,
    run_spider,
)


def spider_of(site, *given_rules, path="/", **members):
    class Ruled(CrawlSpider):
        start_urls = [site.url(path)]
        rules = given_rules

        def first(self, response):
            return {"by": "first", "url": response.url}

        def second(self, response):
            return {"by": "second", "url": response.url}

    return type("Ruled", (Ruled,), members)


def paths(site, graph, by="first"):
    return sorted(site.path(item["url"]) for item in graph.items if item["by"] == by)


@pytest.mark.parametrize(
    ("rules", "requests", "first", "second"),
    [
        ([Rule(LinkExtractor(allow=""), "first", follow=True)], 40, 28, 0),
        ([Rule(LinkExtractor(allow=""))], 40, 0, 0),
        ([Rule(LinkExtractor(allow=""), "first")], 14, 10, 0),
        ([Rule(LinkExtractor(deny="author")), Rule(LinkExtractor("author"), "first")], 40, 12, 0),
        (
            [
                Rule(LinkExtractor(deny=("author", "tag"))),
                Rule(LinkExtractor("author"), "first"),
                Rule(LinkExtractor("tag"), "second"),
            ],
            35,
            12,
            5,
        ),
        (
            [
                Rule(LinkExtractor("/author/"), "first"),
                Rule(LinkExtractor("/tag/"), "second", follow=True),
                Rule(),
            ],
            40,
            11,
            11,
        ),
    ],
    ids=["follow", "no callback", "one hop", "authors", "authors and tags", "specific first"],
)
def test_the_classic_rule_sets(quotes, rules, requests, first, second):
    graph = run_spider(spider_of(quotes, *rules))
    taken = paths(quotes, graph)
    assert len(quotes.requested()) == requests
    assert (len(taken), len(paths(quotes, graph, "second"))) == (first, second)
    assert all(path.endswith("/") for path in taken if path.startswith("/author/"))
    assert ("/tag/authors/page/1/" in taken) == (first in (12, 28))


def test_a_rule_that_an_earlier_one_starves_is_reported(quotes):
    spider = spider_of(quotes, Rule(), Rule(LinkExtractor("author"), "first"))
    starved = r"spider rule 2 \(allow=author, callback=first\) got no link: spider rule 1"
    with pytest.warns(LinksieveWarning, match=starved):
        graph = run_spider(spider)
    assert graph.items == []


def test_the_summary_counts_each_rules_links_and_items(serve):
    site = serve({"/": page("/a", "/b", "/c"), "*": page()})
    graph = run_spider(spider_of(site, Rule(LinkExtractor("/[ab]"), "first"), Rule()))
    assert "(allow=/[ab], callback=first): 2 links, 2 items" in linksieve.summary(graph)
    assert "spider rule 2 (any link): 1 link, 0 items" in linksieve.summary(graph)


def test_explain_names_the_rule_that_took_a_link_or_why_none_did(serve):
    hrefs = ["/a", "/a-denied", "/other", "/a.pdf", "/a-gone", "/a-no", "http://away.test/a.pdf"]
    site = serve({"/": page(*hrefs), "/a": page("/a-beyond")})
    rule = Rule(
        LinkExtractor("/a", deny="denied"),
        "first",
        process_links=lambda links: [link for link in links if "gone" not in link.url],
        process_request=lambda request, _: None if "-no" in request.url else request,
    )
    graph = run_spider(spider_of(site, rule))
    label = "spider rule 1 (allow=/a, deny=denied, callback=first)"
    for path, reason, detail in [
        ("/a", None, f"matched by {label}"),
        ("/a-denied", "no-rule", f"no spider rule matches it; {label} denies it by denied"),
        ("/other", "no-rule", "no spider rule matches it"),
        ("/a.pdf", "extension", f".pdf is in the deny_extensions of {label}"),
        ("/a-gone", "no-rule", f"dropped by the process_links of {label}"),
        ("/a-no", "no-rule", f"dropped by the process_request of {label}"),
        ("/a-beyond", "not-followed", f"{label} does not follow links"),
    ]:
        said = graph.explain(site.url(path))
        assert (said.reason, said.detail) == (reason, detail)
    assert graph.explain("http://away.test/a.pdf").reason == "scope"
    assert site.requested() == ["/", "/a"]


@pytest.mark.parametrize(
    ("rules", "members", "message"),
    [
        (
            [Rule(callback="frist")],
            {},
            "callback: Ruled has no method 'frist'; did you mean 'first'",
        ),
        ([Rule(), Rule(errback="oops")], {}, "spider rule 2, errback: Ruled has no method 'oops'"),
        ([Rule(LinkExtractor)], {}, r"should start with a LinkExtractor\(...\)"),
        ([], {"rules": Rule()}, "a tuple of one needs a comma"),
        ([], {"start_urls": "http://127.0.0.1/"}, "not one string"),
        ([], {"start_urls": []}, "made no start request"),
        ([], {"start_urls": ["file:///x"]}, "only http and https URLs are supported"),
        ([], {"start": lambda s: [Request(s.start_urls[0], "nope")]}, "no method 'nope'"),
        ([], {"from_crawler": classmethod(print)}, "from_crawler is not supported"),
    ],
)
def test_a_mistake_is_an_error_before_the_first_request(quotes, rules, members, message):
    with pytest.raises(InputError, match=message):
        run_spider(spider_of(quotes, *rules, **members))
    assert quotes.log == []


@pytest.mark.parametrize(
    ("hooks", "message"),
    [
        ({"process_links": lambda links: None}, "should return a list of Links"),
        ({"process_links": lambda links: [linksieve.Link("/a")]}, "'/a', which is not an absolute"),
        ({"process_request": lambda request, _: request.url}, "a Request or None, not a str"),
        ({"process_request": lambda r, _: r.replace(meta={})}, r"lost meta\['rule'\]"),
    ],
)
def test_a_faulty_hook_is_a_problem_of_its_page(serve, hooks, message):
    site = serve({"/": page("/a")})
    with pytest.warns(LinksieveWarning, match=message):
        graph = run_spider(spider_of(site, Rule(**hooks)))
    assert site.states(graph) == {"/": "fetched", "/a": "not-followed"}


def test_url_rules_and_edge_rules_work_with_a_spider(serve):
    pdf = Reply(b"%PDF\0", type="application/pdf")
    routes = {"/": page("/a", "/b", "/c", "/d.pdf"), "/a": page("/a2"), "/c": page("/c2")}
    site = serve(routes | {"/d.pdf": pdf, "*": page()})
    graph = run_spider(
        spider_of(site, Rule(LinkExtractor("/c"), "first", follow=True), Rule(callback="first")),
        url_rules=[
            URLRule(pattern="/a$", should_follow_links=True),
            URLRule(pattern="/b$", should_scan=False),
            URLRule(pattern="/c$", should_follow_links=False),
            URLRule(pattern="pdf$", should_scan=True),
        ],
        edge_rules=[EdgeRule(target_pattern="/a2", action="skip")],
    )
    assert paths(site, graph) == ["/a", "/a2", "/c", "/d.pdf"]
    assert (site.states(graph)["/b"], site.states(graph)["/c2"]) == ("url-rule", "not-followed")
    assert [site.path(edge.target_url) for edge in graph.edges] == ["/a", "/c", "/d.pdf"]


def test_nutch_filters_work_with_a_spider(quotes, tmp_path):
    (conf := tmp_path / "regex-urlfilter.txt").write_text("-/tag/\n-/author/[A-I]\n+.\n")
    spider = spider_of(quotes, Rule(LinkExtractor("/author/"), "first"), Rule())
    graph = run_spider(spider, nutch_conf=conf)
    assert paths(quotes, graph) == ["/author/Jo/", "/author/Kit/"]
    assert graph.explain(quotes.url("/author/Ada")).reason == "nutch"


def test_what_plugins_say_of_links_holds_beside_the_rules(serve):
    site = serve({"/": page("/a", "/b", "/urgent"), "*": page()})

    class Steer(BaseNodePlugin):
        name, plugin_type = "steer", NodePluginType.ON_AFTER_SCAN

        def execute(self, context):
            if context.url == site.url():
                context.extracted_links.remove(site.url("/b"))
                context.extracted_links.append(site.url("/added"))
                context.user_data["child_priorities"] = {site.url("/urgent"): 9}
            return context

    graph = run_spider(spider_of(site, Rule(callback="first")), plugins=[Steer()], concurrency=1)
    assert site.requested() == ["/", "/urgent", "/a", "/added"]
    assert paths(site, graph) == ["/a", "/added", "/urgent"]
    assert site.states(graph)["/b"] == "plugin"


def test_nofollow_holds_for_links_that_only_a_rule_finds(serve):
    body = '<meta name="robots" content="nofollow"><img src="/picture">'
    site = serve({"/": page("/a", body=body), "*": page()})
    spider = spider_of(site, Rule(LinkExtractor(tags=("a", "img"), attrs=("href", "src")), "first"))
    assert paths(site, run_spider(spider)) == ["/a", "/picture"]
    states = site.states(run_spider(spider, respect_nofollow=True))
    assert states == {"/": "fetched", "/a": "nofollow", "/picture": "nofollow"}


def test_a_sitemaps_pages_go_to_the_first_rule_that_matches(serve):
    site = serve({"*": page()})
    entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in ("/a", "/b"))
    site.routes["/sitemap.xml"] = Reply(f"<urlset>{entries}</urlset>", type="application/xml")
    spider = spider_of(site, Rule(LinkExtractor("/b"), "first"))
    assert paths(site, run_spider(spider, sitemap=site.url("/sitemap.xml"))) == ["/b"]


def test_rules_take_no_more_than_max_links(serve):
    site = serve({"/": page(*"abcd"), "*": page()})
    with pytest.warns(LinksieveWarning, match="max_links"):
        graph = run_spider(spider_of(site, Rule(callback="first")), max_links=2)
    assert paths(site, graph) == ["/a", "/b"]


def test_workers_give_the_same_crawl(quotes):
    spider = spider_of(
        quotes, Rule(LinkExtractor("/author/"), "first"), Rule(None, "second", {}, True)
    )
    here, there = run_spider(spider), run_spider(spider, workers=2)
    assert outline(here) == outline(there)
    assert sorted(map(str, here.items)) == sorted(map(str, there.items))
    assert len(there.items) == 28


def test_an_update_replaces_the_items(serve, tmp_path):
    site = serve({"/": page("/a", "/b"), "*": page()})
    spider, store = spider_of(site, Rule(callback="first")), tmp_path / "s.crawl"
    run_spider(spider, store=store).close()
    site.routes["/"] = page("/b", "/c")
    assert paths(site, run_spider(spider, store=store, update=True)) == ["/b", "/c"]

    changed = spider_of(site, Rule(callback="second"))
    with pytest.raises(linksieve.CrawlFileError, match="rules are not those"):
        run_spider(changed, store=store)
    graph = run_spider(changed, store=store, update=True)
    assert (paths(site, graph), paths(site, graph, "second")) == ([], ["/b", "/c"])


def test_the_example(quotes):
    spider = runpy.run_path(str(ROOT / "examples/quotes_spider.py"))["Quotes"]
    items = list(run_spider(spider, {"start": quotes.url()}).items)
    assert len(items) == 25 + 11
    assert {"author": "Bo", "born": "1901"} in items
    assert {"quote": "Quote 20 — “é”", "author": "Jo", "tags": ["life", "authors"]} in items


def test_an_extractor_sees_what_a_callback_changed_on_the_page(serve):
    site = serve({"/": '<a href="/a">a</a><nav><a href="/b">b</a></nav>', "*": "<p>end"})

    class Pruning(CrawlSpider):
        start_urls = [site.url()]
        rules = [Rule(LinkExtractor())]

        def parse_start_url(self, response):
            before = LinkExtractor().extract_links(response)
            response.css("nav").drop()
            yield {"links": [len(before), len(LinkExtractor().extract_links(response))]}

    with run_spider(Pruning) as graph:
        assert list(graph.items) == [{"links": [2, 1]}]
    assert not site.hits("/b")
