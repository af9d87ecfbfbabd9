"""What the crawl file says of a Scrapy crawl, and our rules on top of the project's."""

import json
from collections import Counter
from functools import partial

import scrapy_sites
from loopback import Reply, page, redirect

import linksieve

FOLLOWER = """
    from scrapy.linkextractors import LinkExtractor
    from scrapy.spiders import CrawlSpider, Rule

    class Follower(CrawlSpider):
        name = "follower"
        rules = [Rule(LinkExtractor(), "parse_page", follow=True)]

        def __init__(self, origin):
            super().__init__()
            self.start_urls = [origin + "/"]

        def parse_page(self, response):
            if response.url.endswith("faulty"):
                raise KeyError("price")
            yield {"url": response.url}
"""


def follow(project, site, *flags, code=FOLLOWER):
    folder = project()
    folder.write("follower.py", code)
    origin = f"origin={site.origin}"
    folder.run("linksieve", "runspider", "follower.py", "-a", origin, "--store", "f.crawl", *flags)
    return linksieve.open_graph(folder / "f.crawl")


def reasons(graph, site):
    return {site.path(n.url): (n.reason, n.detail) for n in (*graph, *graph.skipped) if n.reason}


def test_a_crawlspiders_links_each_have_a_reason_and_the_tools_work(project, serve, cli):
    site = serve(scrapy_sites.shop("http://127.0.0.2:9"))
    folder = project().copy_of("shop").add_addon()
    log = folder.run("scrapy", "crawl", "shop", "-a", f"origin={site.origin}").stderr
    assert "RequirePrice dropped 4 items" in log
    rule_3 = "spider rule 3 (allow=/(shelf|staff|cart|manuals), deny=/cart$)"
    with linksieve.open_graph(folder / "shop.crawl") as graph:
        said = reasons(graph, site)
        assert {path: said[path] for path in said if not path.endswith(".pdf")} == {
            "/about": ("no-rule", "no spider rule matches it"),
            "/cart": ("no-rule", f"no spider rule matches it; {rule_3} denies it by /cart$"),
            "/terms": (
                "not-followed",
                "spider rule 1 (allow=offer, callback=parse_product) does not follow links",
            ),
            "/staff/rota": ("robots", "robots.txt line 2: Disallow: /staff/"),
            "http://127.0.0.2:9/shelf": (
                "scope",
                "127.0.0.2 is outside the spider's allowed_domains",
            ),
            "/products/gone": ("status", "HTTP 404 Not Found"),
            "/products/busy": ("status", "HTTP 503 Service Unavailable"),
        }
        assert said["/manuals/3.pdf"] == (
            "extension",
            f".pdf is in the deny_extensions of {rule_3}",
        )
        problems = Counter(problem[1:] for problem in graph.problems)
        assert problems == {("RequirePrice", "dropped an item: no price"): 4}
        offer = graph.explain(site.url("/products/offer"))
        assert [site.path(url) for url in offer.path] == ["/", "/old-offer", "/products/offer"]
        assert "matched by spider rule 1" in offer.detail
        assert graph.nodes[site.url("/old-offer")].response_status == 301
        assert {"name": "Offer", "price": "1.00", "with_tax": "1.200"} in list(graph.items)
        followed = {site.path(edge[1]) for edge in graph.edges if edge[0].endswith("/products/1")}
        assert followed == {"/products/5"}

    # The next `scrapy crawl` crawls again, and keeps the last crawl to compare with.
    site.routes["/products/1"] = Reply(status=410)
    folder.run("scrapy", "crawl", "shop", "-a", f"origin={site.origin}")
    store = folder / "shop.crawl"
    assert "/products/1" in cli("diff", folder / "shop.previous.crawl", store).stdout
    assert "/products/gone" in cli("audit", store).stdout
    assert len(cli("export", store, "items", "--format", "jsonl").stdout.splitlines()) == 20


def test_middlewares_and_the_depth_limit_give_their_reasons(project, serve):
    site = serve(scrapy_sites.filtered(None))
    folder = project().copy_of("filtered").add_addon('LINKSIEVE_STORE = "%(label)s.db"')
    folder.run("scrapy", "crawl", "filtered", "-a", f"origin={site.origin}", "-a", "label=a/b")
    with linksieve.open_graph(folder / "a_b.db") as graph:
        said = reasons(graph, site)
    assert said["/a/advert"] == ("middleware", "Sign raised IgnoreRequest: an advert")
    assert said["/a/print"] == ("middleware", "a spider middleware dropped or replaced the request")
    assert said["/a/b/c"] == ("max-depth", "deeper than DEPTH_LIMIT (2)")


def test_duplicates_loops_errors_and_odd_urls(project, serve):
    links = ("/q?a=1&b=2", "/q?b=2&a=1", "/faulty", "/ping", "/hangs-up", "/a|b?c='d'", "/refresh")
    site = serve(
        {
            "/": page(*links),
            "/faulty": page("/behind"),
            "/ping": redirect("/pong"),
            "/pong": redirect("/ping"),
            "/hangs-up": None,
            "/refresh": '<meta http-equiv="refresh" content="0; url=/fresh">',
            "*": page(),
        }
    )
    with follow(project, site, "--retries", "0") as graph:
        said = reasons(graph, site)
        assert said.pop("/hangs-up")[0] == "error"
        assert said == {
            "/q?b=2&a=1": ("duplicate", f"Scrapy takes it for {site.url('/q?a=1&b=2')}"),
            "/behind": ("not-followed", "the page's callback raised an error"),
        }
        states = site.states(graph)
        assert (states["/ping"], states["/pong"], states["/refresh"]) == ("redirect",) * 3
        assert len(states) == len(links) + 4
        assert [problem[1:] for problem in graph.problems] == [
            ("callback", "KeyError: 'price' (follower.py, line 15)")
        ]
    assert len(site.hits("/hangs-up")) == 1


def test_the_nearest_miss_is_the_reason(project, serve):
    deep = '<p><a href="/deep">deep</a></p>'
    site = serve(
        {"/": '<p><a href="/a">a</a></p><a href="/deep"></a><a href="/aside"></a>', "/a": deep}
    )
    code = FOLLOWER.replace("LinkExtractor(),", 'LinkExtractor(restrict_css="p"),')
    with follow(project, site, "--max-depth", "1", code=code) as graph:
        said = reasons(graph, site)
    assert said["/deep"][0] == "max-depth"
    assert said["/aside"][1].endswith("matches the URL, but its region left the link out")


def test_a_refused_request_that_is_no_link_has_its_reason(project, serve):
    code = """
        import scrapy

        class Makes(scrapy.Spider):
            name = "makes"
            allowed_domains = ["127.0.0.1"]

            async def start(self):
                yield scrapy.Request("http://127.0.0.2:9/start")
                yield scrapy.Request(self.origin)

            def parse(self, response):
                yield scrapy.Request("http://127.0.0.2:9/later")
                yield response.follow("/" + "long" * 600)
    """
    with follow(project, serve({"/": page()}), code=code) as graph:
        assert [node.reason for node in graph.skipped] == ["scope", "scope", "trap"]


def test_our_rules_apply_to_the_projects_requests(project, serve, tmp_path):
    (tmp_path / "regex-urlfilter.txt").write_text("-nutch\n+.\n")
    rules = [
        {"pattern": "/admin", "should_scan": False},
        {"pattern": "/leaf", "should_follow_links": False},
        {"pattern": "/few", "max_pages": 1},
        {"pattern": "/urgent", "priority": 9},
    ]
    (tmp_path / "rules.toml").write_text(
        "drop_params = ['utm_*']\nnutch_conf = 'regex-urlfilter.txt'"
    )
    links = ("/urgent", "/admin", "/x", "/nutch", "/p?utm_a=1", "/p?utm_a=2", "/leaf", "/moved")
    site = serve(
        {
            "/": page(*links, "/few1", "/few2"),
            "/leaf": page("/under"),
            "/moved": redirect("/admin/x2"),
            "*": page(),
        }
    )
    flags = ("--config", tmp_path / "rules.toml", "--exclude", "/x$", "--concurrency", "1")
    with follow(project, site, *flags, "-s", f"LINKSIEVE_URL_RULES={json.dumps(rules)}") as graph:
        assert site.requested()[:2] == ["/", "/urgent"]
        assert sorted(site.requested()[2:]) == ["/few1", "/leaf", "/moved", "/p"]
        assert {site.path(node.url): node.reason for node in graph.skipped} == {
            **dict.fromkeys(("/admin", "/admin/x2", "/x"), "url-rule"),
            "/nutch": "nutch",
            "/under": "not-followed",
        }
        assert (graph.nodes["/few2"].state, graph.nodes["/few2"].reason) == ("queued", "max-pages")
        assert len(graph.items) == 4


def test_the_summary_says_how_to_get_past_a_rules_page_limit(project, serve):
    site, folder = serve({"/": page("/few1", "/few2"), "*": page()}), project()
    folder.write("follower.py", FOLLOWER)

    def run(limit, *flags, status=0):
        rules = json.dumps([{"pattern": "/few", "max_pages": limit}])
        given = ("-a", f"origin={site.origin}", "-s", f"LINKSIEVE_URL_RULES={rules}", *flags)
        command = ("linksieve", "runspider", "follower.py", "--store", "f.crawl", *given)
        return folder.run(*command, status=status).stderr

    assert "Stopped at max_pages. Run again with a higher limit and --update" in run(1)
    assert "is a finished crawl" in run(2, status=2)
    assert "3 fetched" in run(2, "--update")


def test_each_host_has_its_own_budget(project, serve):
    paths = ("/", "/a", "/b", "/c")
    other = serve({"*": page(*paths)}, host="127.0.0.2")
    site, folder = serve({"*": page(*paths, other.url())}), project()
    folder.write("follower.py", FOLLOWER)

    def run(limit, *flags):
        given = ("-a", f"origin={site.origin}", "--max-pages-per-host", str(limit), *flags)
        return folder.run("linksieve", "runspider", "follower.py", "--store", "f.crawl", *given)

    summary = run(3).stderr
    assert "Stopped at max_pages_per_host. Run again with a higher limit and --update" in summary
    assert [len(set(each.requested())) for each in (site, other)] == [3, 3]
    with linksieve.open_graph(folder / "f.crawl") as graph:
        left = {node.url: node.reason for node in graph if node.state == "queued"}
    assert left == {site.url("/c"): "max-pages", other.url("/c"): "max-pages"}
    assert "Stopped at" not in run(4, "--update").stderr
    assert set(site.requested()) == set(other.requested()) == set(paths)


def test_exclude_keeps_a_pipeline_from_a_file(project, serve):
    site = serve(scrapy_sites.library(None))
    folder = project().copy_of("library").add_addon(r'LINKSIEVE_EXCLUDE = [r"/[3-9]\.pdf", "/10"]')
    folder.run("scrapy", "crawl", "library", "-a", f"origin={site.origin}")
    assert sorted(path for path in site.requested() if path.endswith(".pdf")) == [
        f"/books/{number}.pdf" for number in range(3)
    ]


def test_a_selector_keeps_a_part_of_the_page_out_of_the_diff(project, serve):
    site, graphs = serve({}), []
    for night in ("Mon", "Tue"):
        tip = f"<p class=tip>{night}</p>"
        site.routes = {"/": page("/a", body=tip), "/a": page(body=f"{tip}<p>Since {night}")}
        graphs.append(follow(partial(project, night), site, "--ignore-changes", ".tip"))
    assert [site.path(change.url) for change in graphs[0].diff(graphs[1])] == ["/a"]
