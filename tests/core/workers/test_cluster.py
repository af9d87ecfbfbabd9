"""Crawls on real `dask scheduler` and `dask worker` processes, all of them on 127.0.0.1."""

import itertools
import logging
import os
import subprocess
import sys
import threading
from contextlib import closing

import psutil
import pytest
import trustme
from dask_cluster import Cluster, our_plugins, set_status, until
from loopback import Reply, in_turn, outline, page, redirect, unused_port
from needs import needs_dask
from systems import KILL, runs_dask

import linksieve
from linksieve import BaseNodePlugin, CrawlSpider, LinkExtractor, NodePluginType, Rule
from linksieve.core.errors import InputError, LinksieveError

dask, distributed = needs_dask()
pytestmark = [runs_dask, pytest.mark.real_clock]  # Dask's heartbeats read the clock too


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("dask"), 2)) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    """Two workers, whatever an earlier test did to them."""
    while len(shared_cluster.worker_pids) < 2:
        shared_cluster.add_worker()
    shared_cluster.wait_for("Starting worker compute stream", len(shared_cluster.processes) - 1)
    return shared_cluster


class NotePid(BaseNodePlugin):
    """Workers cannot import this module, so the class has to travel."""

    plugin_type = NodePluginType.ON_HTML_PARSED

    def execute(self, context):
        context.user_data["pid"] = os.getpid()


class Urls(CrawlSpider):
    name = "urls"
    rules = (Rule(LinkExtractor(), callback="parse_page", follow=True),)

    def parse_page(self, response):
        yield {"url": response.url}


def tree(size):
    return {
        f"/{n}": page(*(f"/{m}" for m in range(4 * n + 1, size)[:4]), "/0") for n in range(size)
    }


def killing_the_first_to_ask(site, path, pid_file):
    """A plugin that tells the site which worker to kill, once that worker's request is in."""

    class Tell(BaseNodePlugin):
        plugin_type = NodePluginType.ON_BEFORE_SCAN

        def execute(self, context):
            pid_file.write_text(str(os.getpid()))

    def kill():
        os.kill(int(pid_file.read_text()), KILL)

    html = site.routes[path]
    answers = in_turn(kill, lambda: html)
    site.routes[path] = lambda hit: answers(hit)()
    return Tell({"url_pattern": f"{path}$"})


def test_the_graph_is_that_of_a_local_crawl(cluster, serve):
    odd = {"/moved": redirect("/3"), "/data": Reply("{}", type="application/json")}
    site = serve(tree(60) | odd | {"/": page("/0", "/moved", "/data", "/missing", "/a.png")})
    local = outline(linksieve.crawl(site.url()))
    assert len(local["urls"]) == 65
    assert outline(linksieve.crawl(site.url(), cluster=cluster.address)) == local
    with distributed.Client(cluster.address, set_as_default=False) as client:
        assert outline(linksieve.crawl(site.url(), cluster=client)) == local
        # The caller's client is still open, and the crawl has left nothing behind.
        assert our_plugins(client) == []


def test_every_port_of_the_cluster_is_on_loopback(cluster):
    alive = [psutil.Process(pid) for pid in (cluster.scheduler.pid, *cluster.worker_pids)]
    assert {c.laddr.ip for process in alive for c in process.net_connections()} == {"127.0.0.1"}


def test_plugins_run_on_every_worker_and_cookies_follow(cluster, serve):
    routes = {path: Reply(html, delay=0.05) for path, html in tree(60).items()}
    routes["/"] = Reply(page("/0"), headers={"Set-Cookie": "session=1"})
    site = serve(routes)
    graph = linksieve.crawl(site.url(), cluster=cluster.address, plugins=[NotePid()])
    assert {node.user_data["pid"] for node in graph} == cluster.worker_pids
    assert {hit.headers["Cookie"] for hit in site.log if hit.path in tree(60)} == {"session=1"}


def test_a_worker_of_one_thread_waits_for_many_hosts_at_once(cluster, serve):
    together = threading.Barrier(6)

    def meet(_):
        together.wait(20)
        return page()

    sites = [serve({"/": meet}, host=f"127.0.0.{n}") for n in range(1, 7)]
    starts = [site.url() for site in sites]
    graph = linksieve.crawl(starts, cluster=cluster.address, delay=0.01, retries=0)
    assert [node.state for node in graph] == ["fetched"] * 6


def test_code_that_a_worker_cannot_load_is_named_before_any_request(cluster, serve):
    class Homesick(NotePid):
        def setup(self):
            if os.getpid() != self.config["home"]:
                raise OSError("no model file here")

    site = serve(tree(1))
    with pytest.raises(InputError, match="no model file here"):
        plugins = [Homesick({"home": os.getpid()})]
        linksieve.crawl(site.url("/0"), cluster=cluster.address, plugins=plugins)
    assert site.log == []


def test_a_killed_worker_loses_no_page_and_doubles_no_item(cluster, serve, tmp_path):
    site = serve((routes := tree(80)) | {"/": page("/0")})
    arguments = {"start_urls": [site.url()]}
    local = outline(linksieve.run_spider(Urls, arguments))
    plugins = [killing_the_first_to_ask(site, "/30", tmp_path / "pid")]
    graph = linksieve.run_spider(
        Urls, arguments, cluster=cluster.address, plugins=plugins, retries=0
    )
    assert outline(graph) == local
    assert sorted(site.path(item["url"]) for item in graph.items) == sorted(routes)
    assert len(cluster.worker_pids) == 1


def test_the_delay_holds_across_workers_and_across_a_death(cluster, serve, tmp_path):
    site = serve(routes := tree(3))
    plugins = [killing_the_first_to_ask(site, "/1", tmp_path / "pid")]
    graph = linksieve.crawl(
        site.url("/0"), cluster=cluster.address, delay=1, plugins=plugins, retries=0
    )
    assert site.states(graph) == dict.fromkeys(routes, "fetched")
    assert len(site.hits("/1")) == 2
    # The server's clock is read a little late when the machine is busy.
    assert min(b.at - a.at for a, b in itertools.pairwise(site.log)) > 0.8


@pytest.mark.parametrize("status", ["paused", "closing_gracefully"])
def test_a_worker_that_starts_no_task_gives_up_its_work(cluster, serve, status):
    site, pid = serve(routes := tree(80)), min(cluster.worker_pids)
    with distributed.Client(cluster.address, set_as_default=False) as client:
        site.routes["/2"] = lambda _: set_status(client, pid, status) or routes["/2"]
        graph = linksieve.crawl(site.url("/0"), cluster=cluster.address, retries=0)
        set_status(client, pid, "running")
        until(lambda: not our_plugins(client))
    assert site.states(graph) == dict.fromkeys(routes, "fetched")


def test_a_frozen_worker_gives_up_its_work(cluster, serve, monkeypatch):
    monkeypatch.setattr("linksieve.core.workers.cluster.SILENT_AFTER", 2)
    site, frozen = serve(routes := tree(80)), psutil.Process(min(cluster.worker_pids))
    answers = in_turn(frozen.suspend, lambda: None)
    site.routes["/2"] = lambda hit: answers(hit)() or routes["/2"]
    try:
        graph = linksieve.crawl(site.url("/0"), cluster=cluster.address, retries=0)
    finally:
        frozen.resume()
    assert site.states(graph) == dict.fromkeys(routes, "fetched")


def test_a_cluster_whose_workers_are_all_paused_is_not_waited_for(cluster, serve, monkeypatch):
    monkeypatch.setattr("linksieve.core.workers.cluster.GIVE_UP_AFTER", 2)
    site, pids = serve(routes := tree(80)), cluster.worker_pids
    with distributed.Client(cluster.address, set_as_default=False) as client:

        def set_all(status):
            for pid in pids:
                set_status(client, pid, status)

        site.routes["/2"] = lambda _: set_all("paused") or routes["/2"]
        with pytest.raises(LinksieveError, match="no Dask worker has taken tasks; the crawl is"):
            linksieve.crawl(site.url("/0"), cluster=cluster.address)
        set_all("running")


@pytest.mark.parametrize("flags", [(), ("--shards", "2")])
def test_a_killed_coordinator_leaves_nothing_on_the_cluster(cluster, serve, tmp_path, flags):
    site = serve(tree(80))
    command = [sys.executable, "-m", "linksieve", "crawl", site.url("/0"), "--delay", "0.5"]
    with subprocess.Popen([*command, "--cluster", cluster.address, *flags], cwd=tmp_path) as crawl:
        try:
            until(site.requested)
        finally:
            crawl.kill()
    with distributed.Client(cluster.address, set_as_default=False) as client:
        until(lambda: not our_plugins(client))
        until(lambda: not any(psutil.Process(pid).children() for pid in cluster.worker_pids))
        kept = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))
    assert kept == []


def test_tls_and_a_lost_scheduler(serve, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    authority, ca, pem = trustme.CA(), str(tmp_path / "ca.pem"), str(tmp_path / "node.pem")
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    tls = ("--protocol", "tls", "--tls-ca-file", ca, "--tls-cert", pem, "--tls-key", pem)
    credentials = {"ca-file": ca, "client.cert": pem, "client.key": pem}
    site, store = serve(routes := tree(80)), tmp_path / "site.crawl"
    local = outline(linksieve.crawl(site.url("/0")))
    with closing(Cluster(tmp_path, 1, *tls)) as cluster:
        with pytest.raises(InputError, match="cannot reach the Dask scheduler at tls://"):
            linksieve.crawl(site.url("/0"), cluster=cluster.address)
        site.routes["/30"] = lambda _: cluster.scheduler.kill() or routes["/30"]
        site.log.clear()
        with (
            dask.config.set({f"distributed.comm.tls.{key}": v for key, v in credentials.items()}),
            pytest.raises(LinksieveError, match="scheduler was lost"),
        ):
            linksieve.crawl(site.url("/0"), cluster=cluster.address, store=store)
    site.routes["/30"] = routes["/30"]
    assert outline(linksieve.crawl(site.url("/0"), store=store)) == local
    assert len(site.hits("/0")) == 1
    assert "Traceback" not in caplog.text


def test_a_scheduler_that_is_not_there(serve, monkeypatch):
    monkeypatch.setattr("linksieve.core.workers.cluster.CONNECT_TIMEOUT", 0.3)
    with pytest.raises(InputError, match="cannot reach the Dask scheduler"):
        linksieve.crawl(serve({}).url(), cluster=f"tcp://127.0.0.1:{unused_port()}")


def test_fields_are_extracted_on_the_cluster(cluster, serve):
    site = serve({"/": page("/a", title="Home"), "/a": page(title="A")})
    graph = linksieve.crawl(site.url(), cluster=cluster.address, extract={"title": "title::text"})
    assert list(graph.items) == [
        {"url": site.url(), "title": "Home"},
        {"url": site.url("/a"), "title": "A"},
    ]
