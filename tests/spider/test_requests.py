"""Requests that callbacks make: what is sent, what is kept secret, and what goes wrong."""

import dataclasses
import datetime
import decimal
import enum

import pydantic
import pytest
from loopback import Reply, in_turn, page, redirect, unused_port
from systems import is_private

import linksieve
from linksieve import (
    CloseSpider,
    FormRequest,
    InputError,
    LinkExtractor,
    LinksieveWarning,
    Request,
    Response,
    Spider,
    run_spider,
)


def spider_of(site, parse, **members):
    members = {"echoed": lambda self, response: response.json(), **members}
    return type("Plain", (Spider,), {"start_urls": [site.url()], "parse": parse, **members})


def test_an_exception_is_counted_and_shown_with_its_url(quotes):
    def parse(self, response):
        yield from response.follow_all(css="li.next a")
        yield {"share": 1 / ("page" not in response.url)}

    shown = r"callback parse: ZeroDivisionError: .*test_requests.py, line .*/page/2/ and 3 others"
    with pytest.warns(LinksieveWarning, match=shown):
        graph = run_spider(spider_of(quotes, parse))
    assert len(graph.items) == 1


@pytest.mark.parametrize(
    ("give", "message"),
    [
        (lambda r: "text", "a str, which is neither an item nor a Request"),
        (lambda r: {"title": r.css("title")[0]}, r"Selector; call get\(\)"),
        (lambda r: r.follow("/login", "pasre"), "no method 'pasre'; did you mean 'parse'"),
        (lambda r: r.follow("mailto:a@b.test"), "only http and https URLs"),
        (lambda r: r.follow("/login", meta={"proxy": "x"}), r"meta\['proxy'\] is not supported"),
        (lambda r: r.follow("/login", headers={"A": "b\r\nC: d"}), "cannot contain a line break"),
        (lambda r: r.follow("/login", cookies={"a": "b\nc"}), "has a control character"),
        (lambda r: r.follow("/login", method="GET /x"), "not a valid method"),
    ],
)
def test_a_bad_result_is_a_problem_that_spoils_no_other(quotes, give, message):
    with pytest.warns(LinksieveWarning, match=message):
        graph = run_spider(spider_of(quotes, lambda self, response: [give(response), {"ok": 1}]))
    assert graph.items == [{"ok": 1}]
    assert quotes.requested() == ["/"]


def test_start_requests_and_priorities(serve):
    site = serve({"*": page()})

    def start_requests(self):
        for path, priority in (("/low", -100), ("/plain", 0), ("/high", 1), ("/top", 100)):
            yield Request(site.url(path), priority=priority)

    run_spider(spider_of(site, lambda *_: None, start_requests=start_requests), concurrency=1)
    assert site.requested() == ["/top", "/high", "/plain", "/low"]


def test_an_errback_hears_of_no_answer_and_may_try_again(serve):
    site = serve({"/": page(), "/slow": in_turn(Reply(delay=2), page(title="In time"))})
    closed = f"http://127.0.0.1:{unused_port()}/"

    def parse(self, response):
        if response.url == site.url():
            yield from response.follow_all(["/slow", closed], errback="failed")
        else:
            yield {"title": response.css("title::text").get()}

    def failed(self, failure):
        yield {"error": failure.type.__name__}
        if failure.check(TimeoutError):
            yield failure.request.replace(dont_filter=True)

    spider = spider_of(site, parse, failed=failed, allowed_domains=["127.0.0.1"])
    graph = run_spider(spider, retries=0, request_timeout=1, respect_robots=False)
    assert sorted(value for item in graph.items for value in item.values()) == [
        *("ConnectionError", "In time", "TimeoutError")
    ]


def test_a_cookie_check_that_redirects_to_itself_reaches_the_callback(serve):
    def gate(hit):
        return page(title="In") if hit.headers["Cookie"] else redirect("/", **{"Set-Cookie": "a=1"})

    site = serve({"/": gate})
    graph = run_spider(spider_of(site, lambda self, r: {"title": r.css("title::text").get()}))
    assert graph.items == [{"title": "In"}]


def test_a_post_that_redirects_to_its_own_url_is_sent_once(serve):
    site = serve({"/": lambda hit: redirect("/") if hit.method == "POST" else page()})

    def start_requests(self):
        yield FormRequest(site.url(), formdata={"a": "1"}, dont_filter=True)

    parse = lambda self, response: {"by": response.request.method}  # noqa: E731
    assert run_spider(spider_of(site, parse, start_requests=start_requests)).items == [
        {"by": "GET"}
    ]
    assert site.requested("POST") == ["/"]


def test_credentials_do_not_follow_a_redirect_to_another_host(serve, quotes):
    site = serve({"/": page(), "/away": redirect(quotes.url("/echo"))}, host="127.0.0.2")
    secret = {"headers": {"Authorization": "Bearer x", "X-Token": "y"}, "cookies": {"c": "z"}}
    spider = spider_of(site, lambda self, response: response.follow("/away", "echoed", **secret))
    (item,) = run_spider(spider, allowed_domains=["127.0.0.1", "127.0.0.2"]).items
    (sent,) = site.hits("/away")
    assert [sent.headers[n] for n in ("Authorization", "X-Token", "Cookie")] == [
        "Bearer x",
        "y",
        "c=z",
    ]
    assert [item[name] for name in ("Authorization", "X-Token", "Cookie")] == [None] * 3
    assert item["Referer"] == site.url("/")


def test_secrets_outlive_a_run_outside_the_crawl_file(quotes, tmp_path):
    def parse(self, response):
        url = quotes.url("/echo").replace("://", "://ada:s3cret-url@")
        secret = {"headers": {"X-Token": "s3cret-header"}, "cookies": {"c": "s3cret-cookie"}}
        yield FormRequest(url, "quiet", formdata={"password": "s3cret-body"}, **secret)

    spider, store = spider_of(quotes, parse, quiet=lambda *_: None), tmp_path / "s.crawl"
    run_spider(spider, store=store, max_pages=1).close()
    private = tmp_path / "s.crawl-session"
    assert is_private(private)
    run_spider(spider, store=store, max_pages=None).close()
    (hit,) = quotes.hits("/echo")
    assert hit.body == b"password=s3cret-body"
    assert (hit.headers["X-Token"], hit.headers["Cookie"]) == ("s3cret-header", "c=s3cret-cookie")
    assert hit.headers["Authorization"] == "Basic YWRhOnMzY3JldC11cmw="
    assert not any(mark in store.read_bytes() for mark in (b"s3cret", b"YWRhOn", b"cGFzc3dvcmQ"))
    assert not private.exists()


def test_a_request_whose_secrets_are_gone_is_not_sent(quotes, tmp_path):
    spider = spider_of(quotes, lambda self, r: r.follow("/echo", method="POST", body="x"))
    run_spider(spider, store=tmp_path / "s.crawl", max_pages=1).close()
    (tmp_path / "s.crawl-session").unlink()
    graph = run_spider(spider, store=tmp_path / "s.crawl", max_pages=None)
    assert "private file beside the crawl file" in graph.explain(quotes.url("/echo")).detail
    assert quotes.hits("/echo") == []


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass(frozen=True, slots=True)
class Point:
    x: tuple


class Shape(pydantic.BaseModel):
    corner: Point


CARRIED = [
    *((1, {2}), {3: b"\xff"}, {"$": 1}, float("inf"), decimal.Decimal("1.10"), Colour.RED),
    *(datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), Shape(corner=Point((1, 2)))),
]


def test_carried_values_keep_their_types_across_runs(quotes, tmp_path):
    def parse(self, response, values=None):
        if values is None:
            yield response.follow("/login", self.renamed, cb_kwargs={"values": CARRIED})
            yield response.follow("/page/2/", lambda response: {"lambda": "ran"})
        else:
            yield {"values": repr(values)}

    spider = spider_of(quotes, parse, renamed=lambda *a, **k: parse(*a, **k))
    run_spider(spider, store=tmp_path / "s.crawl", max_pages=1).close()
    graph = run_spider(spider, store=tmp_path / "s.crawl", max_pages=None)
    assert graph.items == [{"values": repr(CARRIED)}]
    lost = graph.explain(quotes.url("/page/2/"))
    assert (lost.state, "had a lambda" in lost.detail) == ("failed", True)


def test_closing_keeps_the_rest_for_the_next_run(quotes, tmp_path):
    reasons = []

    def parse(self, response):
        yield {"url": response.url}
        yield from response.follow_all(css="li.next a")
        if "/2/" in response.url:
            raise CloseSpider("enough")

    spider = spider_of(quotes, parse, closed=lambda self, reason: reasons.append(reason))
    counts = [len(run_spider(spider, store=tmp_path / "s.crawl").items) for _ in range(2)]
    assert (counts, reasons) == ([2, 5], ["enough", "finished"])
    assert len(run_spider(spider, CLOSESPIDER_ITEMCOUNT=1).items) == 1


def test_scrapys_settings_become_ours(serve):
    site = serve({"/": page("/a", "/b", "/c"), "/robots.txt": "", "*": Reply(status=500)})
    custom = {"USER_AGENT": "custom", "RETRY_ENABLED": False, "CLOSESPIDER_PAGECOUNT": 2}
    custom |= {"DEPTH_LIMIT": 0, "HTTPERROR_ALLOWED_CODES": [500], "REFERER_ENABLED": False}

    def parse(self, response):
        yield {"status": response.status, "own": self.settings.getint("OWN")}
        yield from response.follow_all(css="a")

    spider = spider_of(site, parse, custom_settings=custom | {"ITEM_PIPELINES": {}})
    with pytest.warns(LinksieveWarning) as heard:
        graph = run_spider(spider, max_pages=3, OWN="7", DOWNLOAD_DELAYS=1)
    assert graph.items == [{"status": status, "own": 7} for status in (200, 500, 500)]
    assert sorted(site.requested()) == ["/", "/a", "/b"]
    assert {(hit.headers["User-Agent"], hit.headers["Referer"]) for hit in site.log} == {
        ("custom", None)
    }
    said = (str(w.message) for w in heard if w.category is LinksieveWarning)
    pipelines, own, misspelt, unanswered = said
    assert "2 URLs got no answer" in unanswered
    assert "ITEM_PIPELINES is not supported" in pipelines
    assert "OWN is not supported" in own
    assert misspelt.endswith("did you mean 'DOWNLOAD_DELAY'?")
    with pytest.raises(InputError, match="did you mean 'max_pages'"):
        run_spider(spider_of(site, parse), max_page=3)


@pytest.mark.parametrize("name", ["Item", "SitemapSpider", "CrawlerProcess", "JsonRequest"])
def test_an_unsupported_name_fails_by_name(name):
    with pytest.raises(ImportError, match=f"Scrapy's {name} is not supported"):
        getattr(linksieve, name)


def test_an_extractor_works_on_a_response_made_by_hand():
    for url, expected in [
        ("http://a.test/d/x?q=1", ["/d/y", "/d/x?p", "/d/x?q=1#f", "/z#a%20b"]),
        ("http://a.test/d/w", ["/d/y", "/d/w?p", "/d/w#f", "/z#a%20b"]),
    ]:
        links = LinkExtractor().extract_links(Response(url, body=page("y", "?p", "#f", "../z#a b")))
        assert [link.url.removeprefix("http://a.test") for link in links] == expected
    with pytest.raises(ValueError, match="XPath error"):
        LinkExtractor(restrict_xpaths="//[")


def test_requests_on_one_connection_each_send_their_headers_in_their_own_order(serve):
    site = serve({"*": page()})

    class Ordered(Spider):
        start_urls = [site.url()]

        def parse(self, response):
            for order in ("AB", "BA"):
                headers = {f"X-{name}": "1" for name in order}
                yield response.follow(f"/{order}", lambda _: None, headers=headers)

    run_spider(Ordered, concurrency=1)
    sent = {hit.path: [name for name in hit.headers if name.startswith("X-")] for hit in site.log}
    assert (sent["/AB"], sent["/BA"]) == (["X-A", "X-B"], ["X-B", "X-A"])
