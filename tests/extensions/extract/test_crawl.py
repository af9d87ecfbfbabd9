"""Fields on a rule, in crawls of a small shop."""

import csv
import signal
import subprocess
import sys
import threading

import pytest
from loopback import Reply, page
from systems import INTERRUPTIBLE, KILL, send

import linksieve
from linksieve import InputError, LinksieveWarning, URLRule

PRODUCTS = {"kettle": "12.50", "teapot": "8.00", "cosy": None, "mug": "3.20"}
FIELDS = {"name": "h1::text", "price": "//span[@class='price']/text()"}
RULE = URLRule(pattern="/p/", extract=FIELDS)


def product(name, price):
    tag = f"<span class=price> {price} </span>" if price else ""
    html = page("/", title=name, body=f"<h1>{name.title()}</h1>{tag}")
    return lambda hit: Reply(html, 304 if hit.headers["If-None-Match"] else 200, {"ETag": '"1"'})


@pytest.fixture
def shop(serve):
    routes = {f"/p/{name}": product(name, price) for name, price in PRODUCTS.items()}
    return serve(routes | {"/": page(*routes, "/p/missing", "/about"), "/about": page()})


@pytest.fixture
def crawl(shop, tmp_path):
    def run(*rules, **settings):
        shop.log.clear()
        store = tmp_path / "shop.crawl"
        with linksieve.crawl(shop.url(), store=store, url_rules=rules, **settings) as graph:
            return sorted(graph.items, key=str)

    return run


def expected(shop, *names):
    return [
        {"url": shop.url(f"/p/{name}")}
        | {n: v for n, v in {"name": name.title(), "price": price}.items() if n in names}
        for name, price in sorted(PRODUCTS.items())
    ]


@pytest.mark.parametrize("workers", [0, 1])
def test_each_matching_page_gives_one_item(shop, crawl, workers):
    assert crawl(RULE, workers=workers) == expected(shop, "name", "price")


def test_an_update_keeps_the_items_of_unchanged_pages(shop, crawl):
    assert crawl(RULE) == crawl(RULE, update=True) == expected(shop, "name", "price")


def test_other_fields_are_read_from_kept_html_with_no_request(shop, crawl):
    assert crawl(keep_html=True) == []
    for names in (["name", "price"], ["price"]):
        rule = URLRule(pattern="/p/", extract={name: FIELDS[name] for name in names})
        assert (crawl(rule), shop.log) == (expected(shop, *names), [])
    assert (crawl(), shop.log) == ([], [])


def test_without_html_only_the_pages_whose_fields_changed_are_fetched_again(shop, crawl):
    about = URLRule(pattern="/about", extract={"title": "title"})
    crawl(about, URLRule(pattern="/p/", extract={"name": "h1::text"}))
    named = [item | {"_rule": "/p/"} for item in expected(shop, "name", "price")]
    assert crawl(about, RULE)[1:] == named
    assert sorted(shop.requested()) == sorted(f"/p/{name}" for name in PRODUCTS)


def test_a_bad_selector_is_refused_with_its_rule_and_field(shop, crawl, tmp_path):
    with pytest.raises(InputError, match=r"URL rule 2 \(/b/\): field 'x': 'h1::txt' is not"):
        crawl(RULE, URLRule(pattern="/b/", extract={"x": "h1::txt"}))
    assert (shop.log, list(tmp_path.iterdir())) == ([], [])


def test_fill_rates_and_warnings(shop):
    rules = [
        URLRule(pattern="/p/", extract=FIELDS | {"sku": ".sku"}),
        URLRule(pattern="/nowhere", extract={"x": "h1"}),
    ]
    with pytest.warns(LinksieveWarning) as caught:
        graph = linksieve.crawl(shop.url(), url_rules=rules)
    assert [str(warning.message) for warning in caught] == [
        "URL rule 1 (/p/): field 'sku' never matched, in 4 items",
        "URL rule 2 (/nowhere) gave no item",
    ]
    said = " ".join(linksieve.summary(graph).split())
    assert "URL rule 1 (/p/): 4 items 100% name 75% price 0% sku (never matched)" in said


def test_the_flags_write_a_table(shop, cli, tmp_path):
    flags = ["--extract", "text=::text", "--extract", "link=url:a[href^='/']::attr(href)"]
    cli("crawl", shop.url(), "--max-pages=1", *flags, "--extract-each=a", "-O", "links.csv")
    rows = list(csv.DictReader((tmp_path / "links.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == len(PRODUCTS) + 2
    assert rows[0] == {"url": shop.url(), "text": "to /p/kettle", "link": shop.url("/p/kettle")}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--extract", "a[rel=next]"], "takes NAME=SELECTOR"),
        (["--extract", "a=h1", "--extract", "a=h2"], "'a' twice"),
        (["-O", "items.csv"], "extracts none"),
    ],
)
def test_a_bad_flag_is_explained(shop, cli, flags, message):
    assert message in cli("crawl", shop.url(), *flags, status=2).stderr
    assert shop.log == []


@pytest.mark.parametrize("kill", [KILL, signal.SIGINT])
def test_each_item_comes_once_after_an_interruption(serve, tmp_path, kill):
    store, midway, ended = tmp_path / "site.crawl", threading.Event(), threading.Event()

    def answer(hit):
        if len(site.log) > 40:
            midway.set()
            ended.wait(60)
        links = [f"/{n}" for n in range(60)]
        return Reply(page(*links, title=hit.path), delay=0 if midway.is_set() else 0.02)

    site = serve({"*": answer, "/robots.txt": ""})
    command = [sys.executable, "-m", "linksieve", "crawl", site.url("/0"), "--store", store]
    with subprocess.Popen(
        [*command, "--extract=t=title", "--per-domain=1", "-q"], **INTERRUPTIBLE
    ) as process:
        assert midway.wait(60)
        send(process.pid, kill)
    ended.set()
    with linksieve.crawl(site.url("/0"), store=store) as graph:
        assert sorted(item["t"] for item in graph.items) == sorted(f"/{n}" for n in range(60))


def test_json_ld_past_the_limit_is_a_problem_and_no_finding(serve):
    large = '{"@type": "Product", "name": "Pot", "offers": [' + "{}," * 700_000 + "{}]}"
    blocks = (large, '{"@type": "Product", "name": "Tea"}')
    body = "".join(f"<script type=application/ld+json>{block}</script>" for block in blocks)
    site = serve({"/": page(body=body)})
    with pytest.warns(LinksieveWarning, match="JSON-LD is over"):
        graph = linksieve.crawl(site.url(), audit=True, extract={"x": "jsonld:Product.name"})
    with graph:
        assert [item["x"] for item in graph.items] == ["Tea"]
        problems = [each for each in graph.problems if "2,000,000 characters" in each.message]
        assert sorted(each.source for each in problems) == ["extract", "limit"]
        assert "structured-data" not in {
            each.kind for each in linksieve.audit_graph(graph).findings
        }
