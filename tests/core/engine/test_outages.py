"""No answer is not an answer: for pages, updates, sitemaps and link checks."""

import asyncio
import signal
import subprocess
import sys
import time

import pytest
from loopback import Reply, in_turn, outline, page, urlset
from systems import INTERRUPTIBLE, posix_only, send

import linksieve
from linksieve import LinksieveWarning

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")
OUTAGES = {"hangs up": None, "502": Reply(status=502), "503": Reply(status=503)}
SPIDER = """
from linksieve import CrawlSpider, LinkExtractor, Rule
class S(CrawlSpider):
    start_urls, rules = [{start!r}], [Rule(LinkExtractor(), callback="item")]
    def item(self, response):
        yield {{"url": response.url}}
    def closed(self, reason):
        open("closed.txt", "w").write(reason)
"""


@pytest.fixture
def crawl(tmp_path):
    def run(site, **settings):
        return linksieve.crawl(site.url(), store=tmp_path / "s.crawl", **{"retries": 0} | settings)

    return run


def tree(hit, title="A page"):
    """Forty pages, each with three children."""
    number = int(hit.path[1:] or 0) if hit.path != "/robots.txt" else 99
    return page(*(f"/{n}" for n in range(3 * number + 1, 3 * number + 4) if n < 40), title=title)


def up_for(requests, then, routes=tree):
    served = iter(range(requests))
    return lambda hit: then if next(served, None) is None else routes(hit)


def stale(site, graph):
    return {site.path(node.url) for node in graph if "stale" in node.metadata}


@pytest.mark.parametrize("outage", OUTAGES.values(), ids=OUTAGES)
@pytest.mark.parametrize("robots", ["down too", "a static file", "not obeyed"])
def test_an_outage_leaves_no_page_failed(serve, crawl, outage, robots):
    site = serve({"*": tree})
    unbroken = outline(linksieve.crawl(site.url()))
    site.routes = {"*": up_for(8, outage)} | ({"/robots.txt": ""} if "static" in robots else {})
    graph = crawl(site, per_domain=2, respect_robots=robots != "not obeyed")
    assert {node.state for node in graph} == {"fetched", "queued"}
    assert {node.reason for node in graph} == {None, "host-down"}
    site.routes["*"] = tree
    assert outline(crawl(site)) == unbroken


def test_a_short_outage_is_waited_out_in_the_same_run(serve, crawl):
    down = Reply(status=502)
    site = serve(
        {"/": page("/a"), "/a": in_turn(down, down, page()), "/robots.txt": in_turn("", down, "")}
    )
    assert site.states(crawl(site, retries=1)) == {"/": "fetched", "/a": "fetched"}


def test_one_page_that_fails_on_a_healthy_host_is_failed(serve, crawl):
    site = serve({"/": page("/bad", "/good"), "/good": page(), "/bad": Reply(status=500)})
    assert crawl(site, concurrency=1).nodes["/bad"].state == "failed"
    assert len(site.log) == 4  # the good page was evidence enough
    with pytest.warns(LinksieveWarning, match="finished"):
        crawl(site)


def test_failures_in_a_row_are_asked_for_once_more(serve, crawl):
    routes = {"/a": in_turn(Reply(status=500), page()), "/b": Reply(status=500), "/c": page()}
    site = serve({"/": page(*routes), **routes})
    assert "2 URLs got no answer" in linksieve.summary(crawl(site, concurrency=1))
    assert [node.state for node in crawl(site)] == ["fetched", "fetched", "failed", "fetched"]
    with pytest.warns(LinksieveWarning, match="finished"):
        crawl(site)


@pytest.mark.parametrize("status", [407, 429, 500, 502])
def test_an_update_keeps_the_copy_of_a_page_that_does_not_answer(serve, crawl, status):
    site = serve({"*": tree})
    before = outline(crawl(site, keep_html=True))
    site.routes["/1"] = Reply(status=status)
    graph = crawl(site, update=True)
    assert outline(graph) == before and stale(site, graph) == {"/1"}
    assert "/4" in graph.nodes["/1"].html and len(site.hits("/4")) == 2
    assert f"HTTP {status}" in graph.explain("/1").detail
    assert "1 page is stale" in linksieve.summary(graph)

    del site.routes["/1"]
    assert stale(site, crawl(site, retry_failed=True)) == set()


@pytest.mark.parametrize("status", [404, 410])
def test_a_page_that_is_gone_takes_what_lay_behind_it(serve, crawl, status):
    site = serve({"*": tree})
    crawl(site)
    site.routes["/1"] = Reply(status=status)
    assert outline(crawl(site, update=True)) == outline(linksieve.crawl(site.url()))


def test_unlinked_pages_stay_for_three_runs_while_a_sitemap_does_not_answer(serve, crawl):
    site = serve(
        {"/": in_turn(page("/a"), page()), "/a": page(), "/sitemap.xml": Reply(status=500)}
    )
    crawl(site, sitemap=True)
    assert [len(crawl(site, update=True)) for _ in range(4)] == [2, 2, 2, 1]


def test_an_update_of_a_dead_site_keeps_its_items_and_fails(serve, cli, tmp_path):
    site = serve({"/": page(*map(str, range(20))), "*": page()})
    (tmp_path / "s.py").write_text(SPIDER.format(start=site.url()))
    command = ["runspider", "s.py", "--store", "s.crawl", "-O", "items.jsonl", "--retries", 0]
    cli(*command)
    items = (tmp_path / "items.jsonl").read_text()
    site.close()
    said = cli(*command, "--update", status=1).stderr
    assert "reached no page" in said and "21 pages are stale" in said
    assert (tmp_path / "items.jsonl").read_text() == items and items.count("\n") == 20


def test_an_update_that_an_outage_ended_resumes(serve, crawl):
    site = serve({"*": tree})
    crawl(site)
    for _ in range(2):
        site.routes["*"] = up_for(26, Reply(status=503), lambda hit: tree(hit, "New"))
        graph = crawl(site, update=True, per_domain=2)
        assert graph.get_stats()["fetched"] == 40
    assert {node.title for node in graph} == {"New"}
    assert "40 changed" in linksieve.summary(graph)


def test_a_lesser_host_that_is_gone_holds_up_no_update(serve, crawl):
    other = serve({"/": page()}, host="127.0.0.2")
    site = serve({"/": page(other.url())})
    crawl(site, allowed_domains=[site.origin[7:], other.origin[7:]])
    other.close()
    for title in ("Second", "Third"):
        site.routes["/"] = page(other.url(), title=title)
        graph = crawl(site, update=True)
        assert graph.nodes["/"].title == title and stale(other, graph) == {"/"}


def test_a_304s_headers_replace_the_stored_ones(serve, crawl):
    headers = {"ETag": '"caf\xe9"'}

    def answer(hit):
        return Reply(page(), 304 if hit.headers["If-None-Match"] else 200, dict(headers))

    site = serve({"/": answer})
    crawl(site)
    headers["ETag"] = '"2"'
    crawl(site, update=True)
    headers["X-Robots-Tag"] = "noindex"
    assert crawl(site, update=True).nodes["/"].metadata["robots"] == "noindex"
    crawl(site, update=True)
    asked = [hit.headers["If-None-Match"] for hit in site.hits("/")]
    assert asked == [None, '"caf\xe9"', '"2"', None, '"2"']


@pytest.mark.parametrize("limit", [{"max_links": 3}, {"max_body": 200}])
def test_raising_a_limit_fetches_what_it_cut_short(serve, crawl, limit):
    site = serve({"/": page("/hub"), "/hub": page(*map(str, range(10))), "*": page()})
    assert len(crawl(site, **limit)) < 12
    assert crawl(site, **dict.fromkeys(limit, 10_000)).get_stats()["fetched"] == 12
    assert len(site.hits("/")) == 1


def test_an_update_with_no_urls_keeps_the_seeds_metadata(serve, cli, tmp_path):
    site = serve({"/": page()})
    cli("crawl", "--urls", "-", "--store", "s.crawl", stdin=f"{site.url()}\tshelf=tea\n")
    cli("crawl", "--store", "s.crawl", "--update")
    assert linksieve.open_graph(tmp_path / "s.crawl").nodes["/"].metadata["shelf"] == "tea"


@pytest.mark.parametrize(("wait", "settings"), [(3600, {}), (120, {"time_limit": 0.7})])
def test_retry_after_holds_for_the_host_and_outlives_the_run(serve, crawl, wait, settings):
    busy = Reply(status=429, headers={"Retry-After": wait})
    site = serve({"/": page(*map(str, range(20))), "/robots.txt": "", "*": busy})
    crawl(site, concurrency=1, **settings | {"time_limit": None, "max_pages": 1})
    while len(site.requested()) < 2:
        crawl(site, max_pages=None, **settings)
    graph = crawl(site, **settings)
    assert site.requested() == ["/", "/0"] and graph.get_stats()["queued"] == 20
    assert "come back after" in linksieve.summary(graph)


def test_sitemap_reading_resumes_and_pages_do_not_wait_for_it(serve, crawl):
    maps = {f"/m{n}.xml": urlset(f"/p{n}") for n in range(6)}
    site = serve({"*": page(), "/sitemap.xml": urlset(*maps, root="sitemapindex", entry="sitemap")})
    site.routes |= maps | {"/m4.xml": in_turn(Reply(status=500), maps["/m4.xml"])}
    assert len(crawl(site, sitemap=True, concurrency=1)) == 6
    assert site.requested().index("/p0") < site.requested().index("/m3.xml")
    site.log.clear()
    graph = crawl(site)
    assert site.requested() == ["/m4.xml", "/p4"] and not graph.problems


def test_an_update_keeps_the_entries_of_a_sitemap_that_does_not_answer(serve, crawl):
    site = serve(
        {"*": page(), "/sitemap.xml": in_turn(urlset("/a", "/b"), None, None, urlset("/a"))}
    )
    crawl(site, sitemap=True)
    assert set(site.states(crawl(site, update=True))) == {"/", "/a", "/b"}
    while "got no answer" in linksieve.summary(graph := crawl(site)):
        pass
    assert set(site.states(graph)) == {"/", "/a"}


def test_links_are_not_called_broken_for_an_outage(serve, crawl):
    far = serve({"*": up_for(6, None, lambda hit: page())}, host="127.0.0.2")
    site = serve({"/": page(*(far.url(f"/{n}") for n in range(20)), far.url("/gone"))})

    def broken(graph):
        return [
            far.path(f.url) for f in linksieve.audit_graph(graph).findings if f.severity == "error"
        ]

    assert broken(crawl(site, check_links=True, per_domain=2)) == []
    far.routes = {"*": page(), "/gone": Reply(status=404)}
    assert broken(crawl(site)) == ["/gone"]
    far.close()
    assert broken(crawl(site, update=True)) == ["/gone"]


def test_a_proxys_407_says_nothing_of_robots_txt(serve, crawl):
    def answer(hit):
        if not hit.headers["Proxy-Authorization"]:
            return Reply(status=407)
        return "User-agent: *\nDisallow: /no" if "robots" in hit.path else page("/no")

    site = serve({"*": answer})
    assert crawl(site, proxy=site.origin).nodes["/"].state == "queued"
    graph = crawl(site, proxy=site.origin.replace("//", "//me:pw@"))
    assert site.states(graph) == {"/": "fetched", "/no": "robots"}


def test_ctrl_c_closes_the_spider(serve, tmp_path):
    site = serve({"/": page("/slow"), "/slow": Reply(delay=30)})
    (tmp_path / "s.py").write_text(SPIDER.format(start=site.url()))
    command = [sys.executable, "-m", "linksieve", "runspider", "s.py", "--store", "s.crawl"]
    with subprocess.Popen(command, cwd=tmp_path, **INTERRUPTIBLE) as process:
        while not site.hits("/slow") and process.poll() is None:
            time.sleep(0.01)
        send(process.pid, signal.SIGINT)
    assert (tmp_path / "closed.txt").read_text() == "shutdown"


@pytest.mark.parametrize(("hard", "is_said"), [(100, True), (1024, False)])
@posix_only("setrlimit")
def test_concurrency_fits_the_limit_on_open_files(serve, tmp_path, hard, is_said):
    import resource

    site = serve({"/": page(*map(str, range(120))), "*": Reply(page(), delay=0.05)})
    flags = ["--concurrency", "120", "--per-domain", "120", "--retries", "0", "--workers", "0"]
    said = subprocess.run(
        [sys.executable, "-m", "linksieve", "crawl", site.url(), *flags],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, hard)),
    ).stderr
    assert "121 fetched" in said and ("limit on open files" in said) is is_said


def test_a_slow_plugin_obeys_the_time_limit(serve, crawl):
    class Stuck(linksieve.BaseNodePlugin):
        plugin_type = "on_node_created"

        async def execute(self, context):
            await asyncio.Event().wait()

    graph = crawl(serve({}), plugins=[Stuck()], time_limit=0.1)
    assert "Stopped at time_limit" in linksieve.summary(graph)


def test_feeds_are_written_when_nobody_reads_the_messages(serve, tmp_path):
    site = serve({"/": page("/a"), "/a": page()})
    (tmp_path / "s.py").write_text(SPIDER.format(start=site.url()))
    command = [sys.executable, "-m", "linksieve", "runspider", "s.py", "-O", "items.csv"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        process.stderr.close()
    assert (tmp_path / "items.csv").read_text() == f"\ufeffurl\n{site.url('/a')}\n"


def test_an_update_that_is_resumed_after_its_last_page_has_not_failed(serve, cli, tmp_path):
    image = Reply(type="image/gif")
    site = serve({"/": page("/admin", body="<img src=/i.gif>"), "/i.gif": image})
    site.routes["/robots.txt"] = "User-agent: *\nDisallow: /admin"
    command = ["crawl", site.url(), "--store", "s.crawl", "--check-links"]
    cli(*command)

    async def interrupted_in_link_checks(store):
        site.routes["/i.gif"] = Reply(type="image/gif", delay=30)
        update = asyncio.create_task(linksieve.async_crawl(site.url(), store=store, update=True))
        while len(site.hits("/i.gif")) < 2:
            await asyncio.sleep(0.01)
        update.cancel()
        await asyncio.wait([update])

    asyncio.run(interrupted_in_link_checks(tmp_path / "s.crawl"))
    site.routes["/i.gif"] = image
    assert "reached no page" not in cli(*command, "--update").stderr
    assert len(site.hits("/")) == 2


def test_an_update_in_which_every_callback_raises_keeps_the_items(serve, cli, tmp_path):
    site = serve({"*": page("/a", "/b")})
    code, command = SPIDER.format(start=site.url()), ["runspider", "s.py", "--store", "s.crawl"]
    (tmp_path / "s.py").write_text(code)
    cli(*command)
    (tmp_path / "s.py").write_text(code.replace("response.url}", "response.misspelt}"))
    assert "AttributeError" in cli(*command, "--update", status=1).stderr
    assert len(cli("export", "s.crawl", "items").stdout.splitlines()) == 2
