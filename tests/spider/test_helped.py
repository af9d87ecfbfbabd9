"""A worker fetches and reads pages, while the spider stays in the caller's process."""

import os

import psutil
import pytest
from loopback import Reply, in_turn, outline, page, redirect
from parsel import Selector

from linksieve import (
    BaseNodePlugin,
    CrawlSpider,
    InputError,
    LinkExtractor,
    NodePluginType,
    Request,
    Rule,
    Spider,
    crawl,
    run_spider,
)

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")


class Titles(CrawlSpider):
    rules = (Rule(LinkExtractor(), "parse_page", follow=True),)

    def __init__(self, start):
        self.start_urls = [start]
        self.seen = []

    def parse_page(self, response):
        self.seen.append(response.url)
        yield {"url": response.url, "title": response.css("title::text").get(), "by": os.getpid()}


def test_the_graph_and_the_spiders_own_state_are_as_without_it(quotes, request):
    def result():
        spider = Titles(quotes.url())
        graph = run_spider(spider, keep_html=True, check_links=True, concurrency=1)
        return outline(graph), list(graph.items), spider.seen

    alone = result()
    request.getfixturevalue("helped")
    assert result() == alone
    assert {item["by"] for item in alone[1]} == {os.getpid()}


def test_a_killed_worker_loses_no_item_and_repeats_none(serve, helped):
    others = set(psutil.Process().children())

    def kill_worker(hit):
        site.routes["/7"] = page()
        (worker,) = set(psutil.Process().children()) - others
        worker.kill()

    paths = [f"/{number}" for number in range(40)]
    site = serve({"/": page(*paths), "/7": kill_worker, "*": page()})
    spider = Titles(site.url())
    graph = run_spider(spider)
    assert sorted(site.path(item["url"]) for item in graph.items) == sorted(paths)
    assert sorted(map(site.path, spider.seen)) == sorted(paths)
    assert len(site.hits("/7")) == 2


def test_a_retried_page_is_called_back_once(serve, helped):
    site = serve({"/": page("/a"), "/a": in_turn(Reply(status=500), page(title="At last"))})
    assert [item["title"] for item in run_spider(Titles(site.url())).items] == ["At last"]


def test_a_plugin_that_does_not_look_at_pages_is_helped_too(serve, helped):
    class Veto(BaseNodePlugin):
        plugin_type = NodePluginType.ON_BEFORE_SCAN

        def execute(self, context):
            context.should_scan = not context.url.endswith("/b")
            context.user_data["by"] = os.getpid()

    site = serve({"/": page("/a", "/b"), "*": page()})
    graph = crawl(site.url(), plugins=[Veto()])
    assert site.states(graph) == {"/": "fetched", "/a": "fetched", "/b": "plugin"}
    assert {node.user_data["by"] for node in graph} == {os.getpid()}


def test_a_callback_sees_the_text_and_the_tree_that_parsel_would_make(serve, either_way):
    html = "<title>é…</title><p>a{}b</p>"
    texts = {
        "/plain": html,
        "/spaces": f" \n{html}\n",
        "/wide-spaces": f"\xa0{html}\u2003",
        "/null": html.format("\0"),
        "/replacement": html.format("\ufffd"),
        "/empty": "",
    }
    routes = {path: Reply(text.encode()) for path, text in texts.items()} | {
        "/mark": Reply(html.encode("utf-8-sig")),
        "/invalid": Reply(html.encode().replace(b"{}", b"\xff")),
        "/legacy": Reply(html.encode("cp1252"), type="text/html; charset=latin1"),
    }
    texts |= {"/mark": html, "/invalid": html.format("\ufffd"), "/legacy": html}
    site = serve(routes)

    class Reading(Spider):
        start_urls = tuple(map(site.url, routes))

        def parse(self, response):
            yield {"url": response.url, "seen": [response.selector.get(), response.text]}

    seen = {site.path(item["url"]): item["seen"] for item in run_spider(Reading).items}
    assert seen == {path: [Selector(text, "html").get(), text] for path, text in texts.items()}


def test_only_the_bodies_that_the_spider_will_see_are_downloaded(serve, either_way):
    huge = "x" * 50_000
    moved = redirect("/small")
    moved.body = huge
    routes = {"/moved": moved, "/small": page(), "/404": Reply(huge, 404), "/410": Reply(huge, 410)}
    site = serve(routes)

    class Picky(Spider):
        start_urls = tuple(site.url(path) for path in ("/moved", "/404", "/410"))
        handle_httpstatus_list = (410,)

        def parse(self, response):
            pass

    graph = run_spider(Picky, max_body=1000)
    reasons = {site.path(node.url): node.reason for node in graph}
    assert reasons == {"/moved": None, "/small": None, "/404": "status", "/410": "limit"}


@pytest.mark.parametrize("listed", [404, "404", ["404"]])
@pytest.mark.parametrize("dont_redirect", [False, True])
def test_a_status_that_is_no_number_is_an_error_before_any_request(serve, listed, dont_redirect):
    site = serve({"/": page()})
    meta = {"handle_httpstatus_list": listed, "dont_redirect": dont_redirect}

    class Mistaken(Spider):
        def start_requests(self):
            yield Request(site.url(), lambda _: None, meta=meta)

    with pytest.raises(InputError, match="handle_httpstatus_list should list numbers"):
        run_spider(Mistaken)
    assert site.log == []
