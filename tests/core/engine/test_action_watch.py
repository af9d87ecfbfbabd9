"""The guard in a crawl: what turns it on, and what it learns from a site's answers."""

import pytest
from loopback import Reply, page, redirect

import linksieve
from linksieve import LinksieveWarning, URLRule

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")
LOGIN = {"headers": {"Cookie": "sid=1"}}
ZAPS = [f"/zap/{n}" for n in range(12)]
ORDERS = [f"/orders/{n}" for n in range(12)]


def zaps(site):
    return [hit.path for hit in site.log if hit.path.startswith("/zap/")]


def shop(serve, answer):
    return serve({"/": page(*ZAPS, *ORDERS), "*": page(), **dict.fromkeys(ZAPS, answer)})


@pytest.mark.parametrize(
    ("start", "headers", "is_guarded"),
    [
        ("/", {"X-Auth-Token": "abc123def456"}, True),
        ("/", {"X-Whatever": "1"}, True),
        ("/?token=9a41c07be2d3", {}, True),
        ("/?share_token=9a41c07be2d3", {}, True),
        ("/?preview_token=9a41c07be2d3", {}, True),
        ("/?auth_hash=9a41c07be2d3", {}, True),
        ("/?sha=9a41c07be2d35f68&prev_token=9a41c07be2d3", {}, False),
        ("/signin/9a41c07be2d35f68", {}, True),
        ("/", {"Accept-Language": "de", "From": "ops@shop.example"}, False),
        ("/p/9a41c07be2d35f68?page=2&gclid=9a41c07be2d35f68", {}, False),
    ],
)
def test_anything_that_could_be_a_login_turns_the_guard_on(serve, start, headers, is_guarded):
    site = serve({start: page("/logout", "/a"), "/logout": page(), "/a": page()})
    linksieve.crawl(site.url(start), headers=headers).close()
    assert site.hits("/a") and bool(site.hits("/logout")) is not is_guarded


@pytest.mark.parametrize(
    "answer",
    [redirect("/"), redirect("/?done=1"), '<meta http-equiv=refresh content="2; url=/orders/1">'],
    ids=["back", "with a message", "by a refresh"],
)
def test_a_kind_that_redirects_back_is_requested_once_and_listed(serve, cli, answer):
    site = shop(serve, answer)
    command = ["crawl", site.url(), "--store", "s.crawl", "-H", "Cookie: sid=1"]
    said = cli(*command).stderr
    assert zaps(site) == ["/zap/0"] and f"{site.url('/zap/0')} may have acted" in said
    assert all(map(site.hits, ORDERS))
    assert "redirected back" in cli("explain", "s.crawl", site.url("/zap/5")).stdout
    assert "may have acted" not in cli(*command, "--update").stderr
    assert zaps(site) == ["/zap/0"]


def test_python_hears_of_it_and_a_rule_overrides_it(serve, tmp_path):
    site, store = shop(serve, redirect("/")), tmp_path / "s.crawl"
    with pytest.warns(LinksieveWarning, match="/zap/0 may have acted"):
        linksieve.crawl(site.url(), store=store, **LOGIN).close()
    rules = [URLRule(pattern="/zap/", should_scan=True)]
    linksieve.crawl(site.url(), store=store, url_rules=rules, **LOGIN).close()
    assert sorted(zaps(site)) == sorted(ZAPS)


def test_without_a_login_redirects_say_nothing(serve):
    site = shop(serve, redirect("/"))
    linksieve.crawl(site.url()).close()
    assert sorted(zaps(site)) == sorted(ZAPS)


@pytest.mark.parametrize(
    "answer",
    [
        lambda hit: redirect(f"{hit.path}/"),
        lambda hit: redirect(f"/new{hit.path[5:]}"),
        lambda hit: page() if hit.path == "/zap/0" else redirect("/"),
        Reply(status=404),
    ],
    ids=["a slash", "to a new page", "after a page", "errors"],
)
def test_other_answers_refuse_nothing(serve, answer):
    site = shop(serve, answer)
    graph = linksieve.crawl(site.url(), **LOGIN)
    assert all(map(site.hits, ZAPS)) and not list(graph.skipped) and not list(graph.problems)


def test_an_error_does_not_show_that_a_kind_is_harmless(serve):
    site = shop(serve, lambda hit: Reply(status=404) if hit.path == "/zap/0" else redirect("/"))
    linksieve.crawl(site.url(), **LOGIN).close()
    assert zaps(site) == ["/zap/0", "/zap/1"]


def test_a_page_that_now_redirects_home_does_not_take_its_kind_along(serve, tmp_path):
    site, store = shop(serve, page()), tmp_path / "s.crawl"
    linksieve.crawl(site.url(), store=store, **LOGIN).close()
    site.routes["/zap/0"] = redirect("/")
    graph = linksieve.crawl(site.url(), store=store, update=True, **LOGIN)
    assert {site.states(graph)[path] for path in ZAPS[1:]} == {"fetched"}


def test_link_checks_are_under_the_same_guard(serve):
    site = shop(serve, redirect("/"))
    site.routes["/"] += '<a href="/n/1">Mark as read</a>'
    linksieve.crawl(site.url(), follow_links=False, check_links=True, **LOGIN).close()
    assert len(zaps(site)) == 1 and all(map(site.hits, ORDERS)) and not site.hits("/n/1")


def test_a_public_site_may_redirect_through_a_nonce(serve):
    site = serve({"/": redirect("/check?nonce=5f1c2ab90e"), "*": page("/a")})
    assert site.states(linksieve.crawl(site.url()))["/a"] == "fetched"


@pytest.mark.usefixtures("chromium")
@pytest.mark.parametrize("given", [LOGIN, {}], ids=["logged in", "no login"])
def test_a_logged_in_pages_scripts_may_read_and_may_not_act(serve, given):
    reads = {"/me": "{}", "/search": "{method: 'POST'}", "/allowed": "{method: 'PUT'}"}
    acts = {
        **{f"/{method}": f"{{method: '{method}'}}" for method in ("PUT", "PATCH", "DELETE")},
        "/logout": "{}",
        "/field": "{method: 'POST', body: 'id=7&_method=delete'}",
        "/header": "{method: 'POST', headers: {'X-HTTP-Method-Override': 'PUT'}}",
        "/graphql": "{method: 'POST', body: JSON.stringify({query: 'mutation { zap }'})}",
    }
    calls = "".join(f"fetch('{path}', {how});" for path, how in (reads | acts).items())
    script = f"<p>Text</p><script src=/edit.js?v=1></script><script>{calls}</script>"
    site = serve({"/": page(body=script), "*": Reply("{}", type="text/javascript")})
    rules = [URLRule(pattern="/allowed", should_scan=True)]
    graph = linksieve.crawl(site.url(), render=True, url_rules=rules, **given)
    asked = {hit.path for hit in site.log} - {"/", "/robots.txt", "/edit.js?v=1"}
    listed = {site.path(message.split()[-1]) for _, _, message in graph.problems}
    assert (asked, listed) == (({*reads}, {*acts}) if given else ({*reads, *acts}, set()))
    assert site.hits("/edit.js?v=1")
