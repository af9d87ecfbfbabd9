"""Cookies: the headers, the user's file, and the session file."""

import json
import random

import pytest
from loopback import Reply, page, redirect
from systems import is_private

import linksieve
from linksieve import LinksieveWarning
from linksieve.core.fetch.cookie_headers import cookie_changes, cookie_header
from linksieve.core.fetch.cookies import Cookie, CookieChanges, read_cookie_file
from linksieve.core.fetch.session import SessionStore

SETTER = "https://www.shop.example/account/login"
READERS = (
    SETTER,
    "https://www.shop.example/",
    "https://www.shop.example/account?next=/",
    "https://www.shop.example/accounts",
    "http://www.shop.example/account/",
    "https://img.www.shop.example/account/",
    "https://shop.example/account/",
    "https://myshop.example/account/",
)
PAST, FUTURE = "Thu, 01 Jan 1970 00:00:00 GMT", "Wed, 09-Jun-2066 10:18:14 GMT"
# Each is a series of responses, with one Set-Cookie header each.
SERIES = [
    *(["a=1"], [" a b = c d "], ["a="], ["alone"], ["="], ['a="x=y"'], ["a=1; Secure"]),
    *(["a=1; Path=/"], ["a=1; path=/account/"], ["a=1; Path=account"], ["a=1; Path=/x; Path=/"]),
    *([f"a=1; Domain={d}"] for d in ("shop.example", ".SHOP.example", "example", "hop.example")),
    *(["a=1; Domain=www.shop.example"], ["a=1; Domain=img.www.shop.example"], ["a=1; Domain="]),
    *(["__Host-a=1; Secure; Path=/"], ["__Host-a=1; Path=/"], ["__Host-a=1; Secure"]),
    ["__Host-a=1; Secure; Path=/; Domain=shop.example"],
    *(["__Secure-a=1; Secure"], ["__secure-a=1"], ["a=" + "x" * 4095], ["a=" + "x" * 4096]),
    *(["a=1", f"a=2; Max-Age={age}"] for age in ("0", "-1", "60", "soon", "9" * 400)),
    *(["a=1", f"a=2; Expires={date}"] for date in (PAST, FUTURE, "never", "", "0")),
    ["a=1", "a=2; Expires=Thursday, 01-Jan-70 00:00:01 GMT"],
    ["a=1", "a=2; Expires=Thu Jan  1 00:00:01 1998"],
    ["a=1", f"a=2; Max-Age=60; Expires={PAST}"],
    ["a=1; Path=/", "a=2", "b=3; Path=/"],
    ["a=1", "a=2; Domain=shop.example", "a=; Max-Age=0"],
]


def sent_after(series):
    jar = []
    for header in series:
        added, removed = cookie_changes(SETTER, jar, [header])
        jar = [cookie for cookie in (*jar, *added) if cookie not in removed]
    return [set(cookie_header(url, jar).split("; ")) - {""} for url in READERS]


def test_cookies_are_kept_and_sent_as_in_chromium(chromium):
    from playwright.sync_api import sync_playwright

    def answer(event):
        headers = [{"name": "Set-Cookie", "value": waiting.pop(0)}] if waiting else []
        reply = {"responseCode": 200, "responseHeaders": headers, "body": "PHA+"}
        session.send("Fetch.fulfillRequest", {"requestId": event["requestId"]} | reply)

    with sync_playwright() as driver:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        tab = driver.chromium.launch(executable_path=chromium, args=flags).new_page()
        session = tab.context.new_cdp_session(tab)
        session.on("Fetch.requestPaused", answer)
        session.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})
        waiting, theirs = [], {}
        tab.goto(SETTER)
        session.send("Fetch.enable", {"patterns": [{"resourceType": "XHR"}]})
        for series in SERIES:
            tab.context.clear_cookies()
            waiting[:] = series
            for _ in series:
                tab.evaluate("url => fetch(url).then(() => 0)", SETTER)
            told = (session.send("Network.getCookies", {"urls": [url]}) for url in READERS)
            theirs[str(series)] = [
                {f"{c['name']}={c['value']}".removeprefix("=") for c in each["cookies"]}
                for each in told
            ]
    assert {str(series): sent_after(series) for series in SERIES} == theirs


def test_a_page_without_tls_can_neither_set_nor_replace_a_secure_cookie():
    jar = [Cookie("a.example", "sid", "1", secure=True)]
    headers = ["sid=2", "other=1; Secure", "control=a\x00b"]
    assert cookie_changes("http://a.example/", jar, headers) == ([], [])


def jar_file(folder, *rows):
    (folder / "cookies.txt").write_text("".join("\t".join(row) + "\n" for row in rows))
    return folder / "cookies.txt"


def row(name, value="1", host="127.0.0.1", secure="FALSE"):
    return host, "FALSE", "/", secure, "0", name, value


@pytest.mark.parametrize(("count", "length"), [(4, 4000), (170, 1)])
def test_a_large_login_is_sent_whole(serve, tmp_path, count, length):
    site, values = serve({"/": page()}), {f"part.{n}": "x" * length for n in range(count)}
    linksieve.crawl(site.url(), cookies=jar_file(tmp_path, *(row(*p) for p in values.items())))
    assert site.hits("/")[0].headers.get_all("Cookie") == ["; ".join(map("=".join, values.items()))]


def test_a_rendered_pages_api_gets_prefixed_cookies(chromium, secure, tmp_path):
    site, trust = secure
    site.routes |= {"/": page(body="<script>fetch('/me')</script>"), "/me": ""}
    rows = (row(name, secure="TRUE") for name in ("__Host-sid", "__Secure-id"))
    linksieve.crawl(site.url(), render=True, cookies=jar_file(tmp_path, *rows), **trust)
    sent = site.hits("/me")[0].headers["Cookie"]
    assert sorted(sent.split("; ")) == ["__Host-sid=1", "__Secure-id=1"]


def test_a_name_may_hold_a_space_and_a_pasted_line_may_lack_tabs(tmp_path):
    pasted = ["a.example  FALSE  /  FALSE  0  sid  two words"]
    file = jar_file(tmp_path, row("Last Visit", "a b"), row("empty", ""), pasted)
    assert [(cookie.name, cookie.value) for cookie in read_cookie_file(file, pytest.fail)] == [
        *(("Last Visit", "a b"), ("empty", ""), ("sid", "two words"))
    ]


def test_odd_lines_are_left_out_with_a_warning_that_does_not_quote_them(serve, tmp_path):
    site = serve({"/": page()})
    file = jar_file(tmp_path, row("sid"), (*row("a", "sesame"), "32"), row("b", "sesame\0"))
    with pytest.warns(LinksieveWarning, match="line 2 was left out, with 1 later line") as said:
        linksieve.crawl(site.url(), cookies=file)
    assert site.hits("/")[0].headers["Cookie"] == "sid=1"
    assert "sesame" not in str(said[0].message)


def test_a_renewed_cookie_replaces_the_typed_one_until_another_is_typed(serve, tmp_path):
    renewal = redirect("/a", **{"Set-Cookie": "sid=renewed; Path=/"})
    site = serve({"/": renewal, "/a": page("/b"), "/b": page("/c"), "/c": page()})
    for pages, typed in [(2, "sid=old; b=1"), (3, "sid=old; b=1"), (4, "sid=newest")]:
        settings = {"headers": {"Cookie": typed}, "max_pages": pages}
        linksieve.crawl(site.url(), store=tmp_path / "a.crawl", **settings).close()
    assert [site.hits(path)[0].headers["Cookie"] for path in ("/", "/a", "/b", "/c")] == [
        *("sid=old; b=1", "sid=renewed; b=1", "sid=renewed; b=1", "sid=newest")
    ]


def test_an_origin_that_was_not_sent_the_typed_cookie_cannot_replace_it(serve):
    site = serve({"/back": page()})
    other = serve({"/": Reply(page(site.url("/back")), headers={"Set-Cookie": "sid=visitor"})})
    site.routes["/"] = page(other.url())
    linksieve.crawl(site.url(), headers={"Cookie": "sid=member"}, allowed_domains=["*"])
    assert other.hits("/")[0].headers["Cookie"] is None
    assert site.hits("/back")[0].headers["Cookie"] == "sid=member"


def test_the_session_file_gains_only_what_changed_and_stays_small(tmp_path):
    path = tmp_path / "a.crawl-session"
    store = SessionStore(path, [Cookie("a.example", "given", "sesame")])
    store.add_secrets({"kept": "1"})
    large = [Cookie("a.example", f"large{n}", "x" * 3000) for n in range(8)]
    store.change_cookies("a.example", CookieChanges(large))
    sizes = []
    for n in range(600):
        store.change_cookies("a.example", CookieChanges([Cookie("a.example", "n", f"{n:500}x")]))
        store.save()
        sizes.append(path.stat().st_size)
    assert sizes[1] - sizes[0] < 600 and max(sizes) < 120_000
    assert is_private(path) and b"sesame" not in path.read_bytes()
    assert list(tmp_path.iterdir()) == [path] and SessionStore(path).secrets["kept"] == "1"


@pytest.mark.parametrize("seed", range(5))
def test_a_resumed_session_has_the_jar_as_it_was(tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "session"
    store = SessionStore(path)
    for _ in range(300):
        site = chance.choice(["a.example", "b.example"])
        name, value = chance.choice(["a", "b c", "\udce9", ""]), "é" * chance.randrange(1, 600)
        removed = [cookie for cookie in store.cookies(site) if chance.random() < 0.2]
        store.change_cookies(site, CookieChanges([Cookie(site, name, value)], removed))
        if chance.random() < 0.5:
            store.save()
        if chance.random() < 0.05:
            store.save()
            jar, store = set(store.cookies(site)), SessionStore(path)
            assert set(store.cookies(site)) == jar


def test_a_session_file_of_release_1_1_is_continued(tmp_path):
    def jar(*names):
        lines = [f"a.example\tFALSE\t/\tFALSE\t0\t{name}\t1" for name in names]
        return "\n" + json.dumps(["cookies", "a.example", lines])

    (path := tmp_path / "session").write_text(jar("gone", "sid") + jar("sid", "b") + jar("x")[:30])
    store = SessionStore(path)
    store.change_cookies("a.example", CookieChanges([Cookie("a.example", "b", "2")]))
    store.save()
    assert cookie_header("http://a.example/", SessionStore(path).cookies("a.example")) == (
        "sid=1; b=2"
    )
