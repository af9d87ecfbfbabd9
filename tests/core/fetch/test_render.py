"""Rendering, in a real Chromium. Starting one is costly, so most tests share one crawl."""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest
from loopback import Reply, Site, page, redirect
from systems import not_under_wine, posix_only

import linksieve
from linksieve import BaseNodePlugin, NodePluginType, URLRule
from linksieve.core.engine import access
from linksieve.core.rules.addresses import AddressGuard

pytestmark = [
    pytest.mark.filterwarnings("ignore::linksieve.core.errors.LinksieveWarning"),
]

ADD_LINK = """
const add = href => document.body.append(Object.assign(document.createElement('a'), {href}));
"""
ONLY_APPS = [URLRule(pattern="/app", render=True)]


def app(script, body=""):
    return f"<!doctype html><title>App</title><body>{body}<script>{ADD_LINK}{script}</script>"


def text(body, **headers):
    return Reply(body, type="text/plain", headers=headers)


def javascript(body, **headers):
    return Reply(body, type="text/javascript", headers=headers)


def links_of(graph, site, path):
    return {(site.path(link.target_url), link.kind) for link in graph.links_from(site.url(path))}


FETCHING_APP = {
    "/app": app("fetch('/api').then(r => r.text()).then(add)"),
    "/api": text("/found"),
    "/found": page(),
}


class CountLinks(BaseNodePlugin):
    plugin_type = NodePluginType.ON_HTML_PARSED

    def execute(self, context):
        context.user_data["anchors"] = [a.attr("href") for a in context.html_tree.select("a")]


@pytest.fixture(scope="module")
def tour(chromium):
    """One crawl of a page for each thing that scripts do."""
    other = Site(
        {"/open": text("/shared", **{"Access-Control-Allow-Origin": "*"}), "*": text("/secret")},
        host="127.0.0.2",
    )
    tcp = socket.create_server(("127.0.0.1", 0))
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    by_tcp, by_udp = (f"127.0.0.1:{listener.getsockname()[1]}" for listener in (tcp, udp))
    library = '<script src="/library.js"></script>'
    apps = {
        "/app/data": Reply(
            app(
                f"""
                const follow = (...asked) => fetch(...asked).then(r => r.text()).then(add);
                follow('/slow').then(() => follow('/echo', {{method: 'POST', body: '/posted'}}));
                follow('/away');
                follow('{other.url("/closed")}').catch(() => add('/kept-out'));
                import('/moved.js');
                new Worker('/worker.js').onmessage = event => add(event.data);
                host.attachShadow({{mode: 'open'}}).innerHTML = '<a href="/shadow">in</a>';
                document.title = 'a\\ud800b 😀 ' + document.cookie;
                document.cookie = 'scripted=3; path=/';
                document.cookie = 'stale=; path=/; max-age=0';
                alert('hello');
                """,
                f'<div id="host"></div>{library}',
            ),
            headers={"Set-Cookie": "own=2; Path=/"},
        ),
        "/app/leaving": app(
            """onload = () => {
                open('/popup');
                const frame = document.body.appendChild(document.createElement('iframe'));
                frame.src = '/framed';
                setTimeout(() => location = '/forbidden');
            }""",
            library,
        ),
        "/app/refresh": app("", '<meta http-equiv="refresh" content="0; url=/refreshed">'),
        "/app/early": app("location.replace('/elsewhere')"),
        "/app/legacy": Reply(
            app(
                "history.replaceState(0, '', '/deep/'); add('er')", "<script src=/sjis.js></script>"
            ),
            type="text/html; charset=shift_jis",
        ),
        "/app/noisy": app(
            f"""
            new WebSocket('ws://{by_tcp}/');
            new WebTransport('https://{by_udp}/').ready.catch(() => 0);
            new EventSource('/unwanted/events');
            new SharedWorker('data:text/javascript,fetch("http://{by_tcp}/")');
            navigator.sendBeacon('/unwanted/beacon');
            navigator.serviceWorker.register('/unwanted/service.js');
            const turn = {{urls: 'turn:{by_tcp}?transport=tcp', username: 'u', credential: 'c'}};
            const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{by_udp}'}}, turn]}});
            peer.createDataChannel('');
            peer.setLocalDescription().then(() => fetch('/slow')).then(() => add('/tried-all'));
            """,
            f"""<img src="/unwanted/a.png"><video src="/unwanted/a.mp4" autoplay></video>
            <style>@font-face {{font-family: f; src: url(/unwanted/f.woff)}} * {{font-family: f}}
            </style>Text<link rel="prefetch" href="/unwanted/next">
            <link rel="icon" href="/unwanted/i">
            <link rel="preconnect" href="http://{by_tcp}"><script type="speculationrules">
            {{"prefetch": [{{"urls": ["/unwanted/guess"]}}],
              "prerender": [{{"urls": ["/unwanted/ahead"]}}]}}</script>""",
        ),
        "/app/huge": app("document.body.append('é'.repeat(60000))"),
    }
    site = Site(
        apps
        | {
            "/": Reply(page("/second"), headers={"Set-Cookie": "stale=0"}),
            "/second": Reply(page(*apps, "/plain"), headers={"Set-Cookie": "first=1; HttpOnly"}),
            "/plain": app("add('/never')"),
            "/robots.txt": text("User-agent: *\nDisallow: /forbidden"),
            "/slow": Reply("/late", type="text/plain", delay=0.8),
            "/echo": lambda hit: text(hit.body, **{"Set-Cookie": "fetched=4"}),
            "/away": redirect(other.url("/open")),
            "/library.js": javascript("", ETag='"1"'),
            "/moved.js": redirect("/v2/main.js"),
            "/v2/main.js": javascript("import './part.js'"),
            "/v2/part.js": javascript("add('/from-module')"),
            "/worker.js": javascript("postMessage('/from-worker')"),
            "/sjis.js": javascript("document.title = '日本語'".encode("shift_jis")),
            "*": page(),
        }
    )
    with closing(site), closing(other), tcp, udp:
        graph = linksieve.crawl(
            site.url(),
            url_rules=ONLY_APPS,
            plugins=[CountLinks()],
            headers={"X-Token": "secret", "Cookie": "given=5", "Accept-Language": "uk"},
            max_body=100_000,
            concurrency=1,
            proxy="",
        )
        reached = select.select([tcp, udp], [], [], 0)[0]
        yield SimpleNamespace(site=site, other=other, graph=graph, reached=reached)


def test_links_that_scripts_make_are_crawled(tour):
    made = {"/late", "/posted", "/shared", "/kept-out", "/from-module", "/from-worker", "/shadow"}
    assert links_of(tour.graph, tour.site, "/app/data") == {(path, "a") for path in made}
    assert {tour.site.states(tour.graph)[path] for path in made} == {"fetched"}


def test_a_page_is_requested_once_and_so_is_a_static_script(tour):
    assert [len(tour.site.hits(path)) for path in ("/app/data", "/library.js")] == [1, 1]


def test_only_pages_that_the_rule_matches_are_rendered(tour):
    assert tour.site.states(tour.graph)["/plain"] == "fetched"
    assert links_of(tour.graph, tour.site, "/plain") == set()


def test_plugins_see_the_rendered_page(tour):
    assert "/posted" in tour.graph.nodes[tour.site.url("/app/data")].user_data["anchors"]


def test_headers_stay_with_the_start_origin_across_a_redirect(tour):
    (ours,), (theirs,) = tour.site.hits("/away"), tour.other.hits("/open")
    assert (ours.headers["X-Token"], ours.headers["Accept-Language"]) == ("secret", "uk")
    assert (theirs.headers["X-Token"], theirs.headers["Cookie"]) == (None, None)
    assert theirs.headers["User-Agent"].startswith("linksieve/")


def test_cookies_pass_between_the_crawl_and_the_page(tour):
    def cookies(path):
        return set(tour.site.hits(path)[0].headers["Cookie"].split("; "))

    assert cookies("/echo") == {"first=1", "own=2", "scripted=3", "given=5"}
    assert cookies("/posted") == cookies("/echo") | {"fetched=4"}


def test_text_survives_without_lone_surrogates_or_http_only_cookies(tour):
    assert tour.graph.nodes[tour.site.url("/app/data")].title == "ab 😀 stale=0; own=2"


def test_a_page_keeps_its_encoding_and_the_base_that_its_script_chose(tour):
    assert tour.graph.nodes[tour.site.url("/app/legacy")].title == "日本語"
    assert links_of(tour.graph, tour.site, "/app/legacy") == {("/deep/er", "a")}


@pytest.mark.parametrize(
    ("path", "links"),
    [
        ("/app/leaving", {("/popup", "script"), ("/framed", "iframe"), ("/forbidden", "script")}),
        ("/app/refresh", {("/refreshed", "refresh")}),
        ("/app/early", {("/elsewhere", "script")}),
    ],
)
def test_navigations_become_links(tour, path, links):
    assert links_of(tour.graph, tour.site, path) == links
    for target, _ in links:
        assert len(tour.site.hits(target)) == (target != "/forbidden")


def test_nothing_else_reaches_the_network(tour):
    assert links_of(tour.graph, tour.site, "/app/noisy") == {("/tried-all", "a")}
    assert [hit.path for hit in tour.site.log if "unwanted" in hit.path or "ico" in hit.path] == []
    assert tour.reached == []


def test_the_rendered_page_obeys_max_body(tour):
    node = tour.graph.nodes[tour.site.url("/app/huge")]
    assert (node.state, node.reason) == ("failed", "limit")
    assert "max_body" in node.detail


def test_subresources_pass_the_address_guard_at_every_hop(chromium, serve, monkeypatch):
    inside = serve({"*": text("/secret")}, host="127.0.0.2")
    script = f"""for (const url of ['/hop', '{inside.url("/direct")}'])
        fetch(url, {{mode: 'no-cors'}}).catch(() => add('/refused'))"""
    site = serve({"/": app(script), "/hop": redirect(inside.url("/indirect"))})

    async def as_for_a_public_site(*_):
        return AddressGuard(by_host={"127.0.0.1": frozenset({"loopback"})})

    monkeypatch.setattr(access, "guard_for", as_for_a_public_site)
    graph = linksieve.crawl(site.url(), render=True)
    assert inside.log == []
    assert links_of(graph, site, "/") == {("/refused", "a")}
    assert sum("is a loopback address" in problem.message for problem in graph.problems) == 2


def chromium_processes(parent, kind=None):
    """The browser that `parent` started, or its helpers of one kind."""
    found = []
    for process in psutil.Process(parent).children(recursive=True):
        with suppress(psutil.Error):
            command = " ".join(process.cmdline())
            wanted = f"--type={kind}" in command if kind else "--type=" not in command
            if wanted and "--remote-debugging-pipe" in command:
                found.append(process)
    return found


def test_a_hung_page_fails_alone_and_a_restless_one_is_read(chromium, serve):
    restless = app("setInterval(() => fetch('/api').then(() => add('/polled')), 200)")
    # Blocking requests hang the tab as a busy loop would, at no cost in CPU.
    hung = app("for (;;) with (new XMLHttpRequest) { open('GET', '/stall', false); send() }")
    stall = Reply(delay=1)
    site = serve({"/app/hung": hung, "/app/restless": restless, "/stall": stall, "*": page()})
    starts = [site.url("/app/hung"), site.url("/app/restless")]
    graph = linksieve.crawl(starts, url_rules=ONLY_APPS, request_timeout=10)
    expected = {"/app/hung": "failed", "/app/restless": "fetched", "/polled": "fetched"}
    assert site.states(graph) == expected
    assert "hung its tab" in graph.nodes[starts[0]].detail
    assert [(p.url, "still loading" in p.message) for p in graph.problems] == [(starts[1], True)]


def test_a_crashed_tab_fails_alone_and_a_dead_browser_is_replaced(chromium, serve):
    def kill(kind):
        def route(hit):
            if len(site.hits(hit.path)) == 1:
                for process in chromium_processes(os.getpid(), kind):
                    process.kill()
            return text("/found")

        return route

    site = serve(
        {
            "/": page("/app/crash", "/app/survivor"),
            "/app/crash": app("fetch('/kill-tab')"),
            "/app/survivor": app("fetch('/kill-browser').then(r => r.text()).then(add)"),
            "/kill-tab": kill("renderer"),
            "/kill-browser": kill(None),
            "/found": page(),
        }
    )
    graph = linksieve.crawl(site.url(), url_rules=ONLY_APPS, concurrency=1)
    assert graph.nodes[site.url("/app/crash")].detail == "the page crashed its tab"
    assert site.states(graph)["/found"] == "fetched"
    assert [len(site.hits(f"/app/{name}")) for name in ("crash", "survivor")] == [1, 2]
    assert chromium_processes(os.getpid()) == []


def test_the_summary_suggests_render_for_an_empty_shell(serve, cli):
    site = serve(FETCHING_APP)
    assert "use --render" in cli("crawl", site.url("/app")).stderr


def test_a_spider_on_workers_sees_the_rendered_page(chromium, serve):
    class Anchors(linksieve.CrawlSpider):
        name = "anchors"
        rules = (linksieve.Rule(linksieve.LinkExtractor(), callback="parse_page", follow=True),)

        def parse_page(self, response):
            yield {urlsplit(response.url).path: response.css("a::attr(href)").getall()}

    site = serve(FETCHING_APP | {"/": page("/app")})
    arguments = {"start_urls": [site.url()]}
    graph = linksieve.run_spider(Anchors, arguments, url_rules=ONLY_APPS, workers=2)
    assert list(graph.items) == [{"/app": ["/found"]}, {"/found": []}]


def test_ctrl_c_leaves_no_process_behind(chromium, serve, tmp_path):
    rendering = threading.Event()
    site = serve({"/": app("fetch('/api')"), "/api": lambda _: rendering.set() or Reply(delay=20)})
    command = [sys.executable, "-m", "linksieve", "crawl", site.url(), "--render"]
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as crawl:
        assert rendering.wait(90)
        started = psutil.Process(crawl.pid).children(recursive=True)
        assert chromium_processes(crawl.pid)
        os.killpg(crawl.pid, signal.SIGINT)  # as a terminal does
        errors = crawl.communicate(timeout=90)[1]
    assert (crawl.returncode, "Traceback" in errors) == (130, False), errors
    deadline = time.monotonic() + 20
    while any(map(is_running, started)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@not_under_wine("a system on which Playwright's Node.js starts")
def test_a_missing_browser_is_named_before_any_request(serve, cli, tmp_path, monkeypatch):
    site = serve(FETCHING_APP)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    errors = cli("crawl", site.url("/app"), "--render", status=2).stderr
    assert "none was found" in errors
    assert "playwright install chromium" in errors
    assert site.log == []


@posix_only("a shell for the stubs")
def test_stubs_on_path_are_passed_over_or_named(chromium, serve, cli, tmp_path, monkeypatch):
    def install(name, script):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / name).chmod(0o755)

    site, real = serve(FETCHING_APP), f'PATH="{os.environ["PATH"]}" exec {chromium} "$@"'
    monkeypatch.setenv("PATH", f"{tmp_path}/first:{tmp_path}/second")
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    install("first/chromium", "echo install the snap >&2; exit 1")
    errors = cli("crawl", site.url("/app"), "--render", status=2).stderr
    assert "first/chromium did not start" in errors
    install("second/chromium", real)
    cli("crawl", site.url("/app"), "--render")
    assert "/found" in site.requested()


def test_missing_playwright_names_the_extra(serve, monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright.async_api", None)
    with pytest.raises(ValueError, match="the extra 'browser'"):
        linksieve.crawl(serve({}).url(), render=True)
