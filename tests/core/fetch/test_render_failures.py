"""Rendered pages whose requests fail or never end, and pages that reload themselves."""

import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from loopback import Reply, Site, in_turn, page, redirect

import linksieve
from linksieve.core.fetch.completeness import Missing, RenderedCopy, Rendering
from linksieve.core.fetch.response import HttpResponse
from linksieve.core.parse.page import Page
from linksieve.core.parse.shells import is_script_shell

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.core.errors.LinksieveWarning")

PROSE = "<p>" + "The ferry leaves the north quay at dawn and is back before dark. " * 5 + "</p>"
DOWN = Reply("try later", 503)


def html(body, script=""):
    return f"<!doctype html><title>App</title><body>{body}<script>{script}</script>"


def filled_by(url, body="<main></main>", slot="main"):
    shown = f"text => document.querySelector('{slot}').innerHTML = text"
    return html(body, f"fetch('{url}').then(r => r.ok ? r.text() : 'It went wrong').then({shown})")


def test_an_update_keeps_the_pages_that_a_failure_left_unfilled(chromium, serve, tmp_path):
    story = f"{PROSE}<a href=/deep>More</a>"
    shared = {"Access-Control-Allow-Origin": "*"}
    bundle = Reply(f"root.innerHTML = '{story}'", type="text/javascript")
    other = serve(
        {"/api": Reply(story, headers=shared), "/app.js": bundle}
        | {"/widget.js": Reply("talk.innerHTML = '<p>A comment</p>'.repeat(12)")},
        host="127.0.0.2",
    )
    needy = {
        "/own-api": filled_by("/api"),
        "/part": filled_by("/api", f"{PROSE * 3}<div></div>", "div"),
        "/their-api": filled_by(other.url("/api")),
        "/own-script": html("<div id=root></div><script src=/app.js></script>"),
        "/their-script": html(f"<div id=root></div><script src={other.url('/app.js')}></script>"),
    }

    def whole(edition):
        widget = f"<div id=talk></div><script src={other.url('/widget.js')}></script>"
        return {
            "/counted": html(f"<h1>{edition}</h1>{PROSE * (2 - edition)}", "fetch('/count')"),
            "/discussed": html(f"<h1>{edition}</h1>{PROSE}{widget}"),
            "/cut": html(
                f"<h1>{edition}</h1><div id=text></div>",
                f"text.innerHTML = '{PROSE}'.repeat({3 - edition}); fetch('/always-down')",
            ),
        }

    site = serve(needy | whole(1) | {"/api": story, "/app.js": bundle, "/always-down": DOWN})
    site.routes |= {"/deep": page(), "/count": ""}
    starts = list(map(site.url, needy | whole(1)))
    settings = {"render": True, "retries": 0, "store": tmp_path / "a.crawl"}
    with linksieve.crawl(starts, **settings) as graph:
        assert set(site.states(graph).values()) == {"fetched"}
        assert [problem.message for problem in graph.problems] == [
            f"{site.url('/always-down')} was not loaded: HTTP 503"
        ]

    site.routes |= whole(2) | {"/api": DOWN, "/count": DOWN, "/app.js": Reply(status=404)}
    other.routes = {"*": lambda hit: None}
    with linksieve.crawl(starts, update=True, **settings) as graph:
        assert {site.path(node.url) for node in graph if "stale" in node.metadata} == set(needy)
        assert "/api was not loaded: HTTP 503" in graph.nodes["/part"].metadata["stale"]
        assert all(graph.links_from(path) for path in needy)
        assert [graph.nodes[path].metadata["h1"] for path in whole(2)] == ["2"] * 3


OWN, THEIRS = "https://api.shop.example/data", "https://cdn.example/all.js"
MENU = "<nav><a href=/>Home</a></nav>"


def rendered_as(served, rendered, copy=None):
    reply = HttpResponse(body=html(served).encode(), charset="utf-8")
    return Rendering("https://shop.example/", reply, html(rendered), copy, False, False)


@pytest.mark.parametrize(
    ("served", "rendered", "url", "is_needed"),
    [
        (f"{MENU}<main></main>", f"{MENU}<main><h1>Sorry</h1>Try again later</main>", OWN, True),
        (f"{MENU}<div id=app><p>Loading…</p></div>", None, THEIRS, True),
        ("<noscript><p>Turn on scripts</p></noscript><app-root></app-root>", None, THEIRS, True),
        ("<h1>Shop</h1><div id=list></div>", None, OWN, True),
        ("<h1>Shop</h1><div id=chat></div>", None, THEIRS, False),
        ("<h1>Kettle</h1>", None, OWN, False),
        ("<img src=map.png>", None, THEIRS, False),
        ("<main></main>", "<main>Hello</main>", THEIRS, False),
        ("<main></main>", f"<main>{PROSE}</main>", OWN, False),
        ("<main></main>", "<main><input name=password></main>", OWN, False),
    ],
)
def test_with_no_copy_only_a_page_that_stayed_empty_fails(served, rendered, url, is_needed):
    rendering = rendered_as(served, rendered or served)
    assert bool(rendering.needed([Missing(url, url == OWN, "HTTP 503")])) == is_needed


@pytest.mark.parametrize(("polled_before", "is_needed"), [(True, False), (False, True)])
def test_a_page_with_a_long_poll_may_get_shorter(polled_before, is_needed):
    copy = RenderedCopy(5000, None, [str(Missing(f"{OWN}/1", True))] * polled_before)
    rendering = rendered_as(PROSE, PROSE, copy)
    assert bool(rendering.needed([Missing(f"{OWN}/2", True)])) == is_needed


@pytest.mark.parametrize(
    ("body", "is_shell"),
    [
        ("<div id=root></div><script type=module src=a.js></script>", True),
        ("<h1>Shop</h1><shop-list></shop-list><script src=a.js></script>", True),
        ("<p>Loading...</p><script type='text/JavaScript'>go()</script>", True),
        ("<h1>Kettle</h1><p>In stock</p><script src=analytics.js></script>", False),
        ("Kettle<script type='application/ld+json'>{}</script>", False),
        ("Kettle<script type=importmap>{}</script>", False),
    ],
)
def test_only_a_page_that_waits_for_a_script_is_a_shell(body, is_shell):
    parsed = Page(body, "https://shop.example/", "utf-8", {}, max_links=9, robot="x")
    assert is_script_shell(parsed) == is_shell


def gate(script, then):
    """A stand-in until its script has set a cookie."""

    def answer(hit):
        name = hit.path.strip("/")
        if f"{name}=1" in (hit.headers["Cookie"] or "").split("; "):
            return then
        body = html("<h1>One moment</h1>", f"document.cookie = '{name}=1'; {script}")
        return Reply(body, headers={"X-Robots-Tag": "noindex"})

    return answer


@pytest.fixture(scope="module")
def tour(chromium):
    ended = threading.Event()
    once = "if (sessionStorage.seen) document.write('<h1>Real</h1>');"
    real = "<h1>Réal</h1>".encode("cp1252")
    pages = {
        "/reload": gate("location.reload()", Reply(real, type="text/html; charset=windows-1252")),
        "/assign": gate("location.href = location.href", "<h1>Real</h1>"),
        "/stored": html("", once + "else { sessionStorage.seen = 1; location.reload() }"),
        "/moves": gate("location.reload()", redirect("/target", **{"Set-Cookie": "moved=1"})),
        "/gone": gate("location.reload()", Reply(status=410)),
        "/restless": html("<h1>Again</h1>", "onload = () => location.reload()"),
        "/framing": html("<h1>Frame</h1><iframe src=/framing></iframe>"),
        "/sandbox": Reply(
            html("<h1>Still</h1>", "document.body.innerHTML = ''"),
            headers={"Content-Security-Policy": "img-src *; sandbox allow-forms"},
        ),
        "/scripts": Reply(
            html("", "setTimeout(() => document.body.innerHTML = '<h1>Ran</h1>', 200)"),
            headers={"Content-Security-Policy": "sandbox allow-scripts"},
        ),
        "/long-poll": html("<h1>Chat</h1>", "fetch('/held')"),
        "/polling": html("<h1>Feed</h1>", "setInterval(() => fetch('/tick?' + Date.now()), 200)"),
        "/slow": filled_by("/slow-api"),
        "/flaky": filled_by("/flaky-api"),
        "/broken": filled_by("/broken-api"),
        "/blank": html(""),
        "/map": html(
            "",
            """fetch('/map.svg', {headers: {Accept: 'image/svg+xml'}})
                .then(r => r.text()).then(svg => document.body.innerHTML = svg)""",
        ),
        "/posts": html("<h1>Post</h1>", "fetch('/ping', {method: 'POST'})"),
    }
    others = {
        "/held": lambda hit: ended.wait(120) and "",
        "/slow-api": Reply("<h1>Slow</h1>", delay=7),
        "/flaky-api": in_turn(DOWN, "<h1>Back</h1>"),
        "/broken-api": DOWN,
        "/map.svg": Reply('<svg><a href="/north"><text>N</text></a></svg>', type="image/svg+xml"),
        "*": page(),
    }
    with closing(Site(pages | others)) as site:
        rule = linksieve.URLRule(pattern=f"({'|'.join(pages)})$", render=True)
        graph = linksieve.crawl(list(map(site.url, pages)), url_rules=[rule], retries=1)
        ended.set()
        problems = {site.path(problem.url): problem.message for problem in graph.problems}
        yield SimpleNamespace(site=site, graph=graph, nodes=graph.nodes, problems=problems)


def test_a_page_that_reloads_itself_is_stored_as_it_ends_up(tour):
    nodes = [tour.nodes[path] for path in ("/reload", "/assign", "/stored")]
    assert [(node.metadata["h1"], node.metadata.get("robots")) for node in nodes] == [
        ("Réal", None),
        *[("Real", None)] * 2,
    ]
    assert (tour.nodes["/gone"].state, tour.nodes["/gone"].response_status) == ("failed", 410)
    assert tour.nodes["/moves"].state == "redirect"
    assert "moved=1" in tour.site.hits("/target")[0].headers["Cookie"]


def test_reloads_are_limited_and_a_frame_is_no_reload(tour):
    assert [len(tour.site.hits(path)) for path in ("/restless", "/framing")] == [4, 1]
    assert (tour.nodes["/restless"].metadata["h1"], tour.problems["/restless"]) == (
        *("Again", "the page's reloads past 3 were not made"),
    )


def test_a_sandbox_or_a_poll_does_not_use_up_the_time(tour):
    paths = ("/sandbox", "/scripts", "/long-poll", "/polling")
    assert [tour.nodes[path].metadata["h1"] for path in paths] == ["Still", "Ran", "Chat", "Feed"]
    assert set(tour.problems) == {"/long-poll", "/restless"}
    assert "/held was not loaded: it had not answered" in tour.problems["/long-poll"]


def test_an_empty_page_waits_for_a_slow_api_and_is_retried_if_that_fails(tour):
    assert [tour.nodes[path].metadata["h1"] for path in ("/slow", "/flaky")] == ["Slow", "Back"]
    broken = tour.nodes["/broken"]
    assert (broken.state, broken.reason) == ("failed", "body")
    assert broken.detail.endswith("/broken-api was not loaded: HTTP 503")


def test_a_script_gets_the_image_that_it_fetches(tour):
    assert tour.nodes["/north"].state == "fetched"


def test_a_post_with_no_type_is_sent_with_none(tour):
    assert [(h.method, h.headers["Content-Type"]) for h in tour.site.hits("/ping")] == [
        ("POST", None)
    ]


def test_a_page_that_was_rendered_is_no_reason_to_suggest_rendering(tour):
    assert tour.nodes["/blank"].state == "fetched"
    assert "--render" not in linksieve.summary(tour.graph)
