"""Budgets for hosts, turns, and what a host costs before it is due and after it is done."""

import csv
import gc
import itertools
import socket

import pytest
from loopback import Reply, outline, page, redirect

import linksieve
from linksieve.core import urls
from linksieve.core.fetch.response import FetchError, HttpResponse
from linksieve.core.frontier.health import HostHealth
from linksieve.core.frontier.queues import DomainQueue

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")


def endless(hit):
    return page(*(f"{hit.path.rstrip('/')}/{name}{len(hit.path)}" for name in "abc"))


def chain(length):
    return {"/": page("/1")} | {f"/{n}": page(f"/{min(n + 1, length)}") for n in range(length + 1)}


def test_a_budget_is_for_each_host_and_raising_it_resumes(serve, cli, tmp_path, caches):
    large = serve({"*": endless, "/robots.txt": ""})
    small = serve({"/": page("/a", "/b"), "/a": page()}, host="127.0.0.2")
    starts, store = [large.url(), small.url()], tmp_path / "s.crawl"
    for budget in (5, 20):
        with linksieve.crawl(starts, store=store, max_pages_per_host=budget) as graph:
            said = linksieve.summary(graph)
        assert (len(large.requested()), len(small.requested())) == (budget, 3)
        assert "Stopped at max_pages_per_host." in said and "1 of 2 hosts are complete" in said
        assert f"{2 * budget + 1}  max-pages: max_pages_per_host ({budget}) was reached" in said
        assert f"{2 * budget + 1}  queued at 127.0.0.1, after {budget} fetched" in said
    rows = csv.reader(cli("export", store, "hosts", "--format", "csv").stdout.splitlines())
    assert [" ".join(row).lower() for row in rows] == [
        "host complete fetched redirect not_html failed skipped queued reasons",
        "127.0.0.1 false 20 0 0 0 0 41 max-pages",
        "127.0.0.2 true 2 0 0 1 0 0 ",
    ]


def test_a_host_has_one_budget_for_all_its_ports_and_lowering_it_needs_no_request(serve, tmp_path):
    sites, store = [serve({"*": endless}) for _ in range(2)], tmp_path / "s.crawl"
    starts = [site.url() for site in sites]
    linksieve.crawl(starts, store=store, max_pages_per_host=9).close()
    lowered = linksieve.crawl(starts, store=store, max_pages_per_host=4)
    assert sum(len(site.requested()) for site in sites) == 9
    assert lowered.get_stats()["scanned_nodes"] == 4


def test_nutch_s_property_gives_the_budget(serve, tmp_path):
    site, limit = serve({"*": endless}), "<name>generate.max.count</name><value>7</value>"
    (tmp_path / "regex-urlfilter.txt").write_text("+.\n")
    (tmp_path / "nutch-site.xml").write_text(
        f"<configuration><property>{limit}</property></configuration>"
    )
    linksieve.crawl(site.url(), nutch_conf=tmp_path)
    assert len(site.requested()) == 7


def test_a_wide_domain_does_not_starve_a_deep_one(serve):
    wide, deep = serve({"*": endless}), serve(chain(9), host="127.0.0.2")
    linksieve.crawl([wide.url(), deep.url()], max_pages=24, concurrency=1)
    assert len(deep.requested()) == 10


def test_with_a_budget_the_hosts_of_one_domain_take_turns(serve):
    wide, deep = serve({"*": endless}), serve(chain(9))
    starts = [f"http://wide.localhost:{wide.port}/", f"http://deep.localhost:{deep.port}/"]
    linksieve.crawl(starts, max_pages=24, max_pages_per_host=100, concurrency=1)
    assert len(deep.requested()) == 10


@pytest.fixture
def web(serve):
    """Twelve hosts, each with a cookie check, a Crawl-delay and links to the next."""
    sites = [serve({}, host=f"127.0.0.{n}") for n in range(1, 13)]

    def checked(hit):
        return page() if hit.headers["Cookie"] else redirect("/no-cookie")

    for site, following in zip(sites, [*sites[1:], sites[0]], strict=True):
        site.routes |= chain(6) | {
            "/robots.txt": "User-agent: *\nDisallow: /no\nCrawl-delay: 2",
            "/": Reply(page(*"123456", "/no", following.url("/4")), headers={"Set-Cookie": "a=1"}),
            "/6": checked,
        }
    return sites


def test_hosts_that_leave_memory_keep_their_robots_delay_and_cookies(web, caches):
    graph = linksieve.crawl([site.url() for site in web], max_pages_per_host=7)
    assert {node.state for node in graph} == {"fetched"} and len(outline(graph)["urls"]) == 96
    for site in web:
        assert len(site.log) == 8
        assert min(b.at - a.at for a, b in itertools.pairwise(site.log)) > 1.9


def test_a_host_that_is_done_is_forgotten(serve, monkeypatch):
    monkeypatch.setattr("linksieve.core.frontier.frontier.MOST_ORIGINS", 4)
    kept = []

    def count(hit):
        gc.collect()
        kept.append(sum(isinstance(each, DomainQueue | HostHealth) for each in gc.get_objects()))
        return page()

    last = serve({"/": count})
    sites = itertools.accumulate(
        range(2, 42), lambda to, n: serve({"/": page(to.url())}, host=f"127.0.0.{n}"), initial=last
    )
    count(None)
    graph = linksieve.crawl(list(sites)[-1].url(), allowed_domains=["*"], concurrency=4)
    assert len(graph.nodes) == 41 and kept[1] - kept[0] < 20


@pytest.fixture
def resolved(monkeypatch):
    """The names that the crawl looks up. The first is public, and the others are on loopback."""
    asked, real = [], socket.getaddrinfo

    def resolve(host, *rest, **options):
        if not host.endswith(".test"):
            return real(host, *rest, **options)
        asked.append(host)
        address = "93.184.216.34" if host == "h0.test" else "127.0.0.1"
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, 0))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return asked


def test_a_name_is_resolved_when_its_host_is_first_due(resolved, monkeypatch):
    """libcurl has its own resolver, so the requests end at the guard's verdict."""

    async def verdict(client, request):
        refusal = client._config.guard.refuses(urls.host_of(request.url), "127.0.0.1")
        return HttpResponse(fault=FetchError("address", refusal or "allowed"))

    monkeypatch.setattr("linksieve.core.fetch.http.Client.fetch", verdict)
    starts = [f"http://h{n}.test/" for n in range(200)]
    graph = linksieve.crawl(starts, exclude=[r"h\d\d"], workers=0)
    assert sorted(resolved) == [f"h{n}.test" for n in range(10)]
    allowed = {node.url for node in graph.skipped if node.detail == "allowed"}
    assert allowed == set(starts[1:10])
