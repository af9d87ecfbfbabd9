"""Crawls that carry credentials: they act on nothing, store no secret, and notice a lapse."""

import base64

import pytest
from loopback import Reply, page, redirect

import linksieve
from linksieve import InputError, LinksieveWarning, URLRule

TOKEN = "5f1c2ab90e"
ACTIONS = [f"/wp-login.php?action=logout&_wpnonce={TOKEN}", "/accounts/logout/", "/p/7/delete"]
BASIC = "Basic " + base64.b64encode(b"bob:hunter2").decode()


@pytest.fixture
def store(tmp_path):
    return tmp_path / "site.crawl"


def cookie_file(folder, *lines, ending="\n"):
    path = folder / "cookies.txt"
    path.write_bytes(ending.join(["# Netscape HTTP Cookie File", "", *lines, ""]).encode())
    return path


def session(folder, value):
    return cookie_file(folder, f"#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t{value}")


def everything_in(folder):
    files = (path for path in folder.iterdir() if path.name != "cookies.txt")
    return b"".join(path.read_bytes() for path in files)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_each_cookie_goes_only_where_it_says_and_is_not_stored(serve, tmp_path, store, ending):
    other = serve({"*": page()}, host="127.0.0.2")
    site = serve({"/": page("/members/a", other.url()), "*": page()})
    cookies = cookie_file(
        tmp_path,
        "#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tsesame",
        "127.0.0.1\tFALSE\t/members\tFALSE\t4102444800\tarea\tinner",
        "127.0.0.1\tFALSE\t/\tFALSE\t1\told\texpired",
        ending=ending,
    )
    linksieve.crawl(site.url(), cookies=cookies, store=store, check_links=True, max_pages=2).close()
    sent = {hit.path: hit.headers["Cookie"] for hit in site.log}
    assert (sent["/"], sent["/members/a"]) == ("sid=sesame", "area=inner; sid=sesame")
    assert {hit.headers["Cookie"] for hit in other.log} == {None}
    assert b"sesame" not in everything_in(tmp_path)


def test_a_bad_cookie_file_is_named_and_not_quoted(tmp_path):
    with pytest.raises(InputError, match="line 3: not a cookie") as raised:
        linksieve.crawl("127.0.0.1:9", cookies=cookie_file(tmp_path, "sid=sesame"))
    assert "sesame" not in str(raised.value)


@pytest.mark.parametrize("kind", ["cookies", "header", "password", None])
def test_links_that_act_are_refused_with_credentials_of_any_kind(serve, tmp_path, store, kind):
    marked = '<a href=/x data-method=delete>x</a><img src="/logout.php">'
    marked += f"<input type=hidden name=csrf value={TOKEN}>"
    marked += '<script>settings = {"nonces": {"add": "0b77d1c3aa"}}</script>'
    about = ["/wiki/Logout_(ceremony)", "/help/how-to-delete-an-account", "/search?q=logout"]
    site = serve({"/": page(*ACTIONS, *about, body=marked), "*": page()})
    start = site.url().replace("//", "//bob:hunter2@") if kind == "password" else site.url()
    given = {"cookies": {"cookies": session(tmp_path, 1)}, "header": {"headers": {"cookie": "a=1"}}}
    graph = linksieve.crawl(
        start, store=store, check_links=True, keep_html=True, **given.get(kind, {})
    )
    asked = {hit.path for hit in site.log} - {"/", "/robots.txt"}
    if kind is None:
        assert asked == {*ACTIONS[1:], *about, "/logout.php"}
        return
    assert asked == set(about)
    assert [node.reason for node in graph.skipped] == ["action"] * 4
    assert "_wpnonce" in graph.explain(ACTIONS[0]).detail
    assert "data-method=delete" in graph.explain("/x").detail
    assert TOKEN not in graph.nodes["/"].html and TOKEN.encode() not in everything_in(tmp_path)
    assert b"hunter2" not in everything_in(tmp_path) and "0b77d1c3aa" not in graph.nodes["/"].html


def test_a_rule_overrides_the_guard_and_the_token_is_sent_but_not_stored(serve, store):
    site = serve({"/": page(f"/report?csrf={TOKEN}", "/logout"), "*": page()})
    rules = [URLRule(pattern="/report", should_scan=True)]
    linksieve.crawl(site.url(), headers={"Cookie": "a=1"}, url_rules=rules, store=store).close()
    assert site.requested() == ["/", f"/report?csrf={TOKEN}"]
    assert TOKEN.encode() not in store.read_bytes()


@pytest.mark.parametrize("wall", [Reply(status=401), redirect("/login?next=x")], ids=["401", "302"])
@pytest.mark.parametrize("home_is_public", [False, True])
def test_a_lapsed_login_stops_with_the_queue_intact(
    serve, cli, tmp_path, store, wall, home_is_public
):
    def answer(hit):
        is_valid = hit.headers["Cookie"] == ("sid=old" if len(site.log) < 6 else "sid=new")
        is_open = is_valid or (home_is_public and hit.path in ("/", "/0", "/1", "/2"))
        return page(*map(str, range(60))) if is_open else wall

    site = serve({"*": answer, "/robots.txt": ""})
    command = ["crawl", site.url(), "--store", store, "--concurrency", 1, "--cookies"]
    assert "renew cookies" in cli(*command, session(tmp_path, "old"), status=1).stderr
    assert set(site.states(linksieve.open_graph(store)).values()) == {"fetched", "queued"}
    assert len(site.log) < 30
    assert "give cookies again" in cli(*command[:-1], status=2).stderr
    assert "61 fetched" in cli(*command, session(tmp_path, "new")).stderr


def test_a_few_pages_that_are_closed_to_the_account_are_no_lapse(serve):
    site = serve({"/": page("/admin", "/a"), "/a": page(), "/admin": Reply(status=401)})
    graph = linksieve.crawl(site.url(), headers={"Authorization": BASIC})
    assert site.states(graph) == {"/": "fetched", "/admin": "failed", "/a": "fetched"}


def test_what_was_denied_is_asked_for_again_once_there_are_credentials(serve, store):
    behind = {"/robots.txt": "User-agent: *\nDisallow: /no", "/": page("/no", "/a")}

    def answer(hit):
        is_known = hit.headers["Authorization"] == BASIC
        return behind.get(hit.path, page()) if is_known else Reply(status=401)

    site = serve({"*": answer})
    with pytest.warns(LinksieveWarning, match="401"):
        linksieve.crawl(site.url(), store=store).close()
    graph = linksieve.crawl(site.url().replace("//", "//bob:hunter2@"), store=store)
    assert site.states(graph) == {"/": "fetched", "/a": "fetched", "/no": "robots"}


def test_a_password_is_never_stored_or_echoed(serve, cli, tmp_path):
    listing = Reply("/a\nftp://bob:hunter2@x/", type="text/plain")
    site = serve(
        {"*": page(), "/map": lambda hit: hit.headers["Authorization"] == BASIC and listing}
    )
    secret = site.url().replace("//", "//bob:hunter2@")
    said = cli("crawl", site.url(), "--sitemap", f"{secret}map", "-vv").stderr
    assert site.hits("/a")
    said += cli("crawl", "--urls", "-", stdin=secret.replace("http", "ftp"), status=2).stderr
    said += cli("explain", "127.0.0.1.crawl", f"{secret}a").stdout
    assert "hunter2" not in said and b"hunter2" not in everything_in(tmp_path)
