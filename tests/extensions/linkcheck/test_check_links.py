import itertools

import pytest
from loopback import Reply, in_turn, page, redirect, unused_port

import linksieve
from linksieve import URLRule
from linksieve.core.rules.addresses import AddressGuard

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")


@pytest.fixture
def outside(serve):
    return serve({}, host="127.0.0.2")


def check(site, **settings):
    return linksieve.crawl(site.url(), **{"check_links": True, "retries": 0, **settings})


def errors(graph):
    findings = linksieve.audit_graph(graph).findings
    return {finding.url: finding.kind for finding in findings if finding.severity == "error"}


def test_what_the_crawl_leaves_is_asked_for_once_by_head(serve, outside):
    outside.routes["/fine"] = page("/never-parsed")
    assets = """<img src=/a.png srcset="/a2.png 2x"><script src=/a.js></script>
                <link rel=stylesheet href=/a.css>"""
    head = "<link rel=canonical href=/canonical>"
    html = page(outside.url("/fine"), "/a.pdf", "/other", head=head, body=assets)
    site = serve({"/": html, "/other": html, "*": Reply("x", type="text/plain")})
    graph = check(site, max_pages=2)
    assert site.requested() == ["/", "/other"]
    probed = ["/a.css", "/a.js", "/a.pdf", "/a.png", "/a2.png", "/canonical"]
    assert sorted(site.requested("HEAD")) == probed
    assert (outside.requested("HEAD"), outside.requested()) == (["/fine"], [])
    assert len(graph) == 2
    assert errors(graph) == {}
    assert linksieve.audit_graph(graph).partial == []


def test_nothing_is_probed_unless_asked_for(serve, outside):
    site = serve({"/": page(outside.url("/gone"), "/a.pdf", "#nowhere", body="<img src=a.png>")})
    assert errors(check(site, check_links=False)) == {}
    assert (outside.log, site.requested("HEAD"), site.requested()) == ([], [], ["/"])


@pytest.mark.parametrize("refusal", [Reply(status=405), Reply(status=404), Reply(status=501), None])
def test_get_has_the_last_word_when_head_fails(serve, outside, refusal):
    outside.routes["/shy"] = lambda hit: refusal if hit.method == "HEAD" else page("/never-parsed")
    site = serve({"/": page(outside.url("/shy"), outside.url("/gone"))})
    assert errors(check(site)) == {outside.url("/gone"): "broken"}
    assert sorted(outside.requested()) == ["/gone", "/shy"]


def test_broken_assets_name_the_pages_that_use_them(serve):
    image = "<img src=/gone.png>"
    site = serve({"/": page("/a", body=image), "/a": page("/gone.png", body=image)})
    (finding,) = (f for f in linksieve.audit_graph(check(site)).findings if f.kind == "broken")
    assert (finding.url, finding.response_status) == (site.url("/gone.png"), 404)
    assert finding.referrers == [site.url(), site.url("/a")]
    assert finding.anchor_texts == ["", "to /gone.png"]


def test_rules_and_robots_txt_hold_for_every_hop(serve, outside):
    outside.routes |= {
        "/robots.txt": Reply("User-agent: *\nDisallow: /private", type="text/plain"),
        "/to-private": redirect("/private/2"),
        "/to-logout": redirect("/logout/2"),
    }
    links = map(outside.url, ["/private", "/logout", "/to-private", "/to-logout"])
    site = serve({"/": page(*links, body="<img src=/logout.png>")})
    graph = check(site, url_rules=[URLRule(pattern="/logout", should_scan=False)])
    assert sorted(outside.requested("HEAD")) == ["/to-logout", "/to-private"]
    assert (outside.requested(), site.requested("HEAD"), errors(graph)) == ([], [], {})
    assert "2 links" in linksieve.audit_graph(graph).notes[0]


def test_headers_stay_with_the_start_host(serve, outside):
    outside.routes["/a"] = page()
    site = serve({"/": page("/out.pdf"), "/out.pdf": redirect(outside.url("/a"))})
    check(site, headers={"Authorization": "secret"})
    assert site.hits("/out.pdf")[0].headers["Authorization"] == "secret"
    assert [hit.headers["Authorization"] for hit in outside.log] == [None, None]


def test_probes_keep_the_delay(serve, outside):
    outside.routes["*"] = page()
    site = serve({"/": page(*(outside.url(f"/{n}") for n in range(3)))})
    check(site, delay=0.2)
    times = [hit.at for hit in outside.log]
    assert len(times) == 4
    assert min(b - a for a, b in itertools.pairwise(times)) > 0.1


def test_a_probe_follows_redirects_to_their_end(serve, outside):
    def gate(hit):
        return page() if hit.headers["Cookie"] else redirect("/set")

    links = ["/moved", "/to-gone", "/ping", "/pong", "/gate", "/back", "/endless/0"]
    site = serve({"/": page(*map(outside.url, links))})
    outside.routes |= {
        "/moved": redirect("/new"),
        "/new": page(),
        "/to-gone": redirect("/gone"),
        "/ping": redirect("/pong"),
        "/pong": redirect("/ping"),
        "/gate": gate,
        "/set": redirect("/gate", **{"Set-Cookie": "seen=1"}),
        "/back": redirect(site.url()),
        **{f"/endless/{n}": redirect(f"/endless/{n + 1}") for n in range(99)},
    }
    assert errors(check(site)) == {
        outside.url("/to-gone"): "broken",
        outside.url("/ping"): "redirect-loop",
        outside.url("/pong"): "redirect-loop",
        outside.url("/endless/0"): "redirect-loop",
    }
    assert len(outside.hits("/ping")) == 2
    assert sum(path.startswith("/endless") for path in outside.requested("HEAD")) == 21
    assert (site.requested(), site.requested("HEAD")) == (["/"], [])


def test_a_low_max_redirects_does_not_make_a_link_broken(serve, outside):
    outside.routes |= {"/moved": redirect("/new"), "/new": page()}
    assert errors(check(serve({"/": page(outside.url("/moved"))}), max_redirects=0)) == {}
    assert outside.requested("HEAD") == ["/moved"]


def test_the_query_is_sent_as_the_page_wrote_it(serve, outside):
    outside.routes["/a?to=%7euser%2f"] = page()
    assert errors(check(serve({"/": page(outside.url("/a?to=%7euser%2f"))}))) == {}
    assert outside.requested("HEAD") == ["/a?to=%7euser%2f"]


@pytest.mark.parametrize("respect_robots", [True, False])
def test_a_link_to_a_dead_host_is_broken(serve, respect_robots):
    dead = f"http://127.0.0.1:{unused_port()}/a"
    graph = check(serve({"/": page(dead)}), respect_robots=respect_robots)
    assert errors(graph) == {dead: "broken"}


def test_a_host_whose_robots_txt_fails_is_unchecked_rather_than_broken(serve, outside):
    outside.routes["/robots.txt"] = Reply(status=500)
    graph = check(serve({"/": page(outside.url("/a"))}))
    assert (errors(graph), outside.requested("HEAD")) == ({}, [])
    assert "1 link" in linksieve.audit_graph(graph).notes[0]


def test_later_runs_probe_only_what_is_new_or_asked_for_again(serve, outside, tmp_path):
    outside.routes |= {"/fine": page(), "/flaky": in_turn(*[Reply(status=404)] * 2, page())}
    site = serve({"/": page(*map(outside.url, ["/fine", "/flaky", "/gone"]), "#nowhere")})
    store, fragment = tmp_path / "a.crawl", site.url("/#nowhere")
    check(site, store=store, check_links=False).close()
    assert set(errors(check(site, store=store))) == {
        *map(outside.url, ["/flaky", "/gone"]),
        fragment,
    }
    assert set(errors(check(site, store=store, retry_failed=True))) == {
        outside.url("/gone"),
        fragment,
    }
    assert set(errors(check(site, store=store, exclude="/gone"))) == {fragment}
    assert len(outside.hits("/fine")) == 1


def test_a_time_limit_stops_the_probes_and_the_next_run_ends_them(serve, outside, tmp_path):
    outside.routes["/slow"] = in_turn(Reply(delay=3), Reply(status=404))
    site, store = serve({"/": page(outside.url("/slow"))}), tmp_path / "a.crawl"
    with check(site, store=store, time_limit=1) as graph:
        assert "time limit" in linksieve.audit_graph(graph).partial[0]
    outside.routes["/slow"] = Reply(status=404)
    assert errors(check(site, store=store, time_limit=None)) == {outside.url("/slow"): "broken"}


def test_fragments_are_found_as_a_browser_finds_them(serve, outside):
    sound = ["id", "name", "caf%C3%A9", "café", "a%20b", "50%25", "", "top", "TOP", "!/route"]
    sound += ["/route", ":~:text=words", "id:~:text=words"]
    missing = ["ID", "gone", "gone:~:text=words", "input"]
    anchors = """<p id=id><a name=name></a><p id=café><p id="a b"><p id="50%25">
                 <input name=input>"""
    links = [f"/a#{fragment}" for fragment in (*sound, *missing)]
    links += ["/moved#id", "/moved#gone", "/a?utm=1#gone", "#here", "#not-here", "/404#x"]
    links += ["/a.pdf#page=2", "/stub#x", outside.url("/#unread")]
    outside.routes["/"] = page()
    site = serve(
        {
            "/": page(*links, body="<p id=here>"),
            "/a": page(body=anchors),
            "/moved": redirect("/a"),
            "/a.pdf": Reply(type="application/pdf"),
            "/stub": '<meta http-equiv=refresh content="0; url=/a">',
        }
    )
    broken = [*(f"/a#{name}" for name in missing), "/moved#gone", "/a?utm=1#gone", "/#not-here"]
    assert errors(check(site, drop_params="utm")) == {
        site.url("/404"): "broken",
        **dict.fromkeys(map(site.url, broken), "broken-fragment"),
    }


@pytest.mark.parametrize("respect_robots", [True, False])
def test_the_address_guard_holds_for_probes(serve, outside, monkeypatch, respect_robots):
    # The guard that a crawl gets when only its start host may be on loopback.
    guard = AddressGuard(by_host={"127.0.0.1": frozenset({"loopback"})})
    monkeypatch.setattr(AddressGuard, "for_starts", lambda addresses: guard)
    site = serve({"/": page(outside.url("/a"), "/b.pdf"), "/b.pdf": redirect(outside.url("/b"))})
    graph = check(site, respect_robots=respect_robots)
    assert (outside.log, errors(graph)) == ([], {})
    assert "2 links" in linksieve.audit_graph(graph).notes[0]
