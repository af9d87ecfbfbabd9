"""Pacing, retries, cookies, and hosts in trouble. The server's own log is the judge."""

import itertools
import threading

import pytest
from loopback import Reply, in_turn, page, redirect
from systems import TICK, is_private

import linksieve

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")
PATHS = [f"/{n}" for n in range(4)]


def robots(text, status=200):
    return Reply(text, status, type="text/plain")


def span(hits):
    """First to last, which a late reading of one request's time hardly changes."""
    return hits[-1].at - hits[0].at


@pytest.mark.parametrize("workers", [0, 2])
def test_one_host_waits_for_its_crawl_delay_and_another_goes_on(serve, workers):
    routes = {"/": page(*PATHS), "*": page()}
    slow = serve({**routes, "/robots.txt": robots("User-agent: *\nCrawl-delay: 0.4")})
    quick = serve({**routes, "/robots.txt": robots("")}, host="127.0.0.2")
    linksieve.crawl([slow.url(), quick.url()], concurrency=2, workers=workers)
    assert len(slow.log) == len(quick.log) == 6
    assert min(b.at - a.at for a, b in itertools.pairwise(slow.log)) > 0.3
    assert span(slow.log) > 1.9
    assert quick.log[-1].at < slow.log[-1].at


def test_no_more_than_per_domain_are_in_flight(serve):
    site = serve({"/": page(*PATHS), "*": Reply(page(), delay=0.2)})
    linksieve.crawl(site.url(), per_domain=2, respect_robots=False)
    assert site.log[3].at - site.log[1].at >= 0.2


def test_a_failure_is_retried_with_growing_pauses(serve):
    site = serve({"/": in_turn(Reply(status=500), None, Reply(status=502), page())})
    assert linksieve.crawl(site.url()).nodes["/"].state == "fetched"
    assert span(site.hits("/")) + 2 * TICK >= 0.5 + 1


def test_the_pause_doubles_up_to_a_minute(serve):
    site = serve({"/": in_turn(*[Reply(status=500)] * 9, page())})
    assert linksieve.crawl(site.url(), retries=9).nodes["/"].state == "fetched"
    pauses = [b.at - a.at for a, b in itertools.pairwise(site.hits("/"))]
    least = [0.5, 1, 2, 4, 8, 16, 32, 60, 60]
    assert all(pause + TICK >= wanted for pause, wanted in zip(pauses, least, strict=True)), pauses
    assert pauses[-1] < 120


def test_a_request_on_a_connection_that_died_is_sent_again_only_after_the_delay(serve):
    site = serve({"/": in_turn(None, page())})
    assert linksieve.crawl(site.url(), delay=0.6).nodes["/"].state == "fetched"
    assert span(site.hits("/")) > 0.5


def test_too_many_requests_slows_the_whole_host(serve):
    busy = Reply(status=429, headers={"Retry-After": "1"})
    site = serve({"/": page("/busy", "/next"), "/busy": in_turn(busy, page()), "/next": page()})
    graph = linksieve.crawl(site.url(), concurrency=1)
    assert graph.get_stats()["fetched"] == 3
    assert site.hits("/next")[0].at - site.hits("/busy")[0].at >= 1


def test_while_robots_txt_cannot_be_had_pages_stay_queued(serve, tmp_path):
    site = serve({"/robots.txt": in_turn(robots("", 503), robots("", 404)), "/": page()})
    settings = {"store": tmp_path / "site.crawl", "retries": 0}
    home = linksieve.crawl(site.url(), **settings).nodes["/"]
    assert (home.state, home.reason, site.requested()) == ("queued", "robots", [])
    assert linksieve.crawl(site.url(), **settings).nodes["/"].state == "fetched"


def test_a_host_that_goes_down_is_given_up_and_its_pages_wait(serve, tmp_path):
    site = serve(
        {"/": page(*map(str, range(500))), "/robots.txt": in_turn(robots(""), None), "*": None}
    )
    settings = {"store": tmp_path / "site.crawl", "retries": 1}
    graph = linksieve.crawl(site.url(), **settings)
    assert len(site.log) < 150
    assert graph.explain("/499").reason == "host-down"

    site.routes |= {"/robots.txt": robots(""), "*": page()}
    assert linksieve.crawl(site.url(), retry_failed=True, **settings).get_stats()["fetched"] == 501


def test_cookies_outlive_a_pause_but_stay_out_of_the_crawl_file(serve, tmp_path):
    def members_only(hit):
        return page() if hit.headers["Cookie"] == "sid=sesame" else Reply(status=403)

    door = redirect("/in", **{"Set-Cookie": "sid=sesame; HttpOnly"})
    site = serve({"/": door, "/in": page("/a"), "/a": members_only})
    store = tmp_path / "site.crawl"
    linksieve.crawl(site.url(), store=store, max_pages=2).close()
    assert b"sesame" not in store.read_bytes()
    assert is_private(tmp_path / "site.crawl-session")

    assert linksieve.crawl(site.url(), store=store, max_pages=None).nodes["/a"].state == "fetched"
    assert [path.name for path in tmp_path.iterdir()] == ["site.crawl"]


def test_the_time_limit_ends_a_run_that_is_waiting(serve):
    site = serve({"/": page("/stuck"), "/stuck": Reply(page(), delay=30)})
    graph = linksieve.crawl(site.url(), time_limit=2)
    assert graph.nodes["/stuck"].state == "queued"
    assert "Stopped at time_limit" in linksieve.summary(graph)


def test_robots_txt_is_read_only_for_the_hosts_whose_page_is_due(serve):
    proxy = serve({"*": page()})
    starts = [f"http://h{number}.test/" for number in range(300)]
    graph = linksieve.crawl(starts, proxy=proxy.origin, max_pages=5, delay=0.05)
    assert graph.get_stats()["fetched"] == 5 and len(proxy.log) == 10


def test_hosts_whose_pages_robots_txt_refuses_use_up_no_budget(serve):
    closed = {f"http://h{n}.test/robots.txt": "User-agent: *\nDisallow: /" for n in range(8)}
    proxy = serve({"*": page(), **closed})
    starts = [f"http://h{number}.test/" for number in range(20)]
    graph = linksieve.crawl(starts, proxy=proxy.origin, max_pages=2, delay=0)
    assert graph.get_stats()["fetched"] == 2


def test_slow_hosts_leave_slots_for_a_fast_one(serve):
    fast_is_done, gave_up = threading.Event(), []

    def answer(hit):
        host, _, path = hit.path.removeprefix("http://").partition("/")
        if host != "fast.test":
            gave_up.append(not fast_is_done.wait(10))
        elif path == "9":
            fast_is_done.set()
        elif path != "robots.txt":
            return page(f"/{int(path) + 1}")
        return page()

    proxy = serve({"*": answer})
    starts = ["http://fast.test/0", *(f"http://slow{number}.test/" for number in range(12))]
    linksieve.crawl(starts, proxy=proxy.origin, concurrency=8, delay=0.01)
    assert len(gave_up) == 24 and not any(gave_up)


def test_an_automatic_delay_never_goes_below_crawl_delay(serve, monkeypatch):
    monkeypatch.setattr("linksieve.core.frontier.pace._GROWTH", 1000)
    site = serve({"/robots.txt": robots("User-agent: *\nCrawl-delay: 0.3"), "*": page(*PATHS)})
    linksieve.crawl(site.url(), delay="auto")
    assert len(site.log) == 6 and span(site.log) > 1.4


def test_a_paced_request_in_a_worker_does_not_wait_for_the_last_answer(serve):
    both = threading.Barrier(2, timeout=10)
    site = serve(
        {"/": page("/a", "/b"), "/robots.txt": "", "*": lambda hit: page(title=both.wait())}
    )
    assert linksieve.crawl(site.url(), delay=0.05, workers=1, retries=0).get_stats()["fetched"] == 3
