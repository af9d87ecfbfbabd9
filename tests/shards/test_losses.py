"""Shards that die, hang or are cut off, and runs that are stopped."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import closing, suppress

import psutil
import pytest
from dask_cluster import Cluster, until
from loopback import Reply, in_turn, page
from needs import needs_dask, needs_time
from random_webs import inconsistencies, smallest_gap
from systems import INTERRUPTIBLE, not_under_wine, runs_dask, send

import linksieve
from linksieve.core.errors import LinksieveError, LinksieveWarning

needs_time()
pytestmark = pytest.mark.real_clock


def shards_of(pid):
    found = []
    for child in psutil.Process(pid).children():
        with suppress(psutil.Error):
            found += [child] * ("shards.shard" in " ".join(child.cmdline()))
    return found


def once(action, reply):
    actions = in_turn(action, lambda: None)
    return lambda hit: actions(hit)() or reply


def kill_shard():
    (shard,) = shards_of(os.getpid())
    shard.kill()


def listing(count):
    return {"/": page(*(f"/{n}" for n in range(count))), "*": page()}


def test_crawl_delay_holds_across_the_death_of_a_shard(serve):
    site = serve(listing(1) | {"/robots.txt": "User-agent: *\nCrawl-delay: 2"})
    site.routes["/0"] = once(kill_shard, page())
    with pytest.warns(LinksieveWarning, match="shard 0 is started again, since its process died"):
        graph = linksieve.crawl(site.url(), shards=1, retries=0)
    assert site.states(graph) == {"/": "fetched", "/0": "fetched"}
    assert site.requested() == ["/", "/0", "/0"] and smallest_gap([site]) > 1.8


def test_retry_after_holds_across_the_death_of_a_shard(serve):
    busy = Reply(status=429, headers={"Retry-After": "4"})
    site = serve({"/": in_turn(busy, page())})
    site.routes["/robots.txt"] = once(threading.Timer(1.5, kill_shard).start, "")
    with pytest.warns(LinksieveWarning, match="started again"):
        linksieve.crawl(site.url(), shards=1)
    first, second = site.hits("/")
    assert second.at - first.at > 3.9


@not_under_wine("the CPU time of another process")
def test_a_shard_that_hangs_is_replaced(serve, monkeypatch):
    monkeypatch.setattr("linksieve.shards.processes.HUNG_AFTER", 4)
    site = serve(listing(3))
    site.routes["/1"] = once(lambda: shards_of(os.getpid())[0].suspend(), page())
    with pytest.warns(LinksieveWarning, match="its process hangs"):
        assert linksieve.crawl(site.url(), shards=1).get_stats()["fetched"] == 4


def test_a_page_that_kills_every_shard_ends_the_run(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("linksieve.shards.supervisor.MOST_LOSSES", 2)
    site = serve({"/": lambda _: kill_shard()})
    with (
        pytest.warns(LinksieveWarning, match="started again"),
        pytest.raises(LinksieveError, match=r"lost 2 times in a row.*can be resumed"),
    ):
        linksieve.crawl(site.url(), shards=1, store=tmp_path / "s")
    site.routes["/"] = page()
    assert linksieve.crawl(site.url(), store=tmp_path / "s").get_stats()["fetched"] == 1


@pytest.mark.parametrize("how", ["time-limit", "interrupted"])
def test_a_run_that_is_stopped_keeps_all_but_its_requests_in_flight(serve, tmp_path, how):
    sites = [serve(listing(60), host=f"127.0.0.{n}") for n in range(1, 5)]
    starts, store = [site.url() for site in sites], tmp_path / "s"
    command = [sys.executable, "-m", "linksieve", "crawl", *starts, "--store", store]
    command += ["--shards", "2", "--delay", "0.2", "--per-domain", "1", "--quiet"]
    limit = ["--time-limit", "2"] * (how == "time-limit")
    with subprocess.Popen([*command, *limit], **INTERRUPTIBLE) as crawl:
        if not limit:
            until(lambda: len(sites[0].log) > 8)
            send(crawl.pid, signal.SIGINT)
    with linksieve.open_graph(store) as graph:
        assert graph.runs[-1].outcome == how and not graph.stored.meta.unsettled
    assert (
        linksieve.crawl(starts, store=store, delay=0, time_limit=None).get_stats()["fetched"] == 244
    )
    assert all(len(site.requested()) <= 62 for site in sites) and not inconsistencies(store)


@runs_dask
def test_a_shard_whose_worker_is_cut_off_stops_before_another_begins(serve, tmp_path, monkeypatch):
    """The worker is frozen, and its shard is not. It is thawed once the other has begun."""
    needs_dask()
    monkeypatch.setattr("linksieve.core.workers.cluster.SILENT_AFTER", 2)
    monkeypatch.setattr("linksieve.shards.exchange.LEASE", 8)
    site, frozen = serve(listing(30)), []

    def freeze():
        frozen.extend(psutil.Process(pid) for pid in cluster.worker_pids if shards_of(pid))
        frozen[0].suspend()

    site.routes["/2"] = once(freeze, page())
    site.routes["/8"] = lambda _: (len(site.hits("/8")) > 1 and frozen[0].resume()) or page()
    with closing(Cluster(tmp_path, 2)) as cluster:
        with pytest.warns(LinksieveWarning, match="its Dask worker ran no task for 2 s"):
            graph = linksieve.crawl(site.url(), shards=1, cluster=cluster.address, delay=0.4)
        until(lambda: not any(map(shards_of, cluster.worker_pids)))
    assert graph.get_stats()["fetched"] == 31 and len(site.hits("/8")) == 2
    assert smallest_gap([site]) > 0.25  # two shards would halve it
