"""Whatever repeats a given secret, and wherever, only the session file holds it."""

import base64
import html
import json
import random
import sqlite3
import string
import zlib
from contextlib import closing
from urllib.parse import quote

import pytest
from loopback import Reply, page, redirect
from needs import seeds
from systems import posix_only

import linksieve

SEEDS = seeds(10, 6)  # six cover each way to give a secret
SPELLINGS = [
    str,
    lambda text: quote(text, safe=""),
    lambda text: quote(quote(text, safe=""), safe=""),
    lambda text: html.escape(text).replace("+", "&#43;"),
    lambda text: json.dumps(text)[1:-1].replace("/", "\\/").replace("=", "\\u003d"),
]
PLACES = [
    "<title>{}</title>",
    "<h1>{}</h1>",
    "<p>Your key is {}.</p>",
    '<meta name=description content="{}">',
    '<meta name=robots content="{}">',
    '<link rel=canonical href="/c?x={}">',
    '<link rel=alternate hreflang=de href="/de?x={}">',
    '<link rel=stylesheet href="/style.css?x={}">',
    '<a href="/more?x={}">more</a>',
    '<a href="/more/{}/notes">more</a>',
    '<a href="/more#{}">more</a>',
    '<a href="/more" rel="{0}">{0}</a><a href="/more">also</a>',
    '<a href="/file.pdf?x={}">file</a>',
    '<a href="/moved">moved</a><a href="/broken">broken</a><a href="/moved.pdf">moved</a>',
    '<img src="/i.png?x={}">',
    '<div id="{}"></div>',
    '<script>config = {{"x": "{}"}}</script>',
    '<script type="application/ld+json">{{"@type": "Thing", "name": "{}"}}</script>',
]


def give(kind, secret, site, folder):
    """The start URL and the flags."""
    if kind == "cookies":
        (folder / "given.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\tc\t{secret}\n")
        return [site.url(), "--cookies", "given.txt"]
    in_url = quote(secret, safe="")
    return {
        "cookie header": [site.url(), "-H", f"Cookie: lang=en; forum_sid={secret}"],
        "bearer": [site.url(), "-H", f"Authorization: Bearer {secret}"],
        "own header": [site.url(), "-H", f"X-Pass: {secret}"],
        "password": [site.url().replace("//", f"//bob:{in_url}@")],
        "sign-in link": [site.url(f"/?token={in_url}")],
    }[kind]


def contents(folder):
    """Of every file, with kept HTML unpacked."""
    for path in folder.rglob("*"):
        if path.is_file() and path.name != "given.txt" and not path.name.endswith("-session"):
            yield path.name, path.read_bytes()
    with closing(sqlite3.connect(folder / "s.crawl")) as db:
        for (packed,) in db.execute("SELECT html FROM bodies"):
            yield "kept HTML", zlib.decompress(packed)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_file_or_message_holds_a_given_secret(serve, cli, tmp_path, seed):
    chance = random.Random(seed)
    runs = ["7" + "".join(chance.choices(string.ascii_letters, k=9)) for _ in range(2)]
    secret = chance.choice(["", "-", "/", "+", "=", "."]).join(runs)

    def spelled():
        return chance.choice(SPELLINGS)(secret)

    def article(hit):
        places = chance.sample(PLACES, 9) if hit.path.startswith("/p") else ()
        link = {"Link": f'</c?x={in_url}>; rel="canonical"', "ETag": f'"{secret}"'}
        body = "".join(place.format(spelled()) for place in places)
        return Reply(body + page(*(f"/p{n}" for n in range(6))), headers=link)

    in_url = quote(secret, safe="")
    site = serve({"*": article, "/broken": redirect(f"app://x?{in_url}")})
    site.routes |= {
        "/moved": redirect(f"/there?x={in_url}"),
        "/moved.pdf": redirect(f"/there.pdf?x={in_url}"),
        "/robots.txt": f"User-agent: *\nDisallow: /{in_url}\nSitemap: /index.xml?x={in_url}",
        f"/index.xml?x={in_url}": Reply(
            f"<sitemapindex><sitemap><loc>/map.txt?x={in_url}</loc></sitemap></sitemapindex>"
        ),
        f"/map.txt?x={in_url}": Reply(site.url(f"/listed?x={in_url}"), type="text/plain"),
    }
    kinds = ["cookies", "cookie header", "bearer", "own header", "password", "sign-in link"]
    given = give(kinds[seed % len(kinds)], secret, site, tmp_path)
    fields = ["--extract", "text=body", "--extract", "links=all:a::attr(href)", "-O", "items.csv"]
    kept = ["--audit", "--keep-html", "--keep-text", "--workers", seed % 2]
    said = cli("crawl", *given, "--store", "s.crawl", *kept, *fields, "-vv").stderr
    cli("audit", "s.crawl", "--html", "report.html")
    cli("export", "s.crawl", "markdown", "-o", "corpus")

    assert site.hits(f"/listed?x={in_url}") and "REDACTED" in said
    assert not [hit.path for hit in site.log if "REDACTED" in hit.path]
    parts = [*(run.lower().encode() for run in runs), base64.b64encode(f"bob:{secret}".encode())]
    for name, data in [*contents(tmp_path), ("messages", said.encode())]:
        assert not [part for part in parts if part.lower() in data.lower()], name


def test_tokens_and_the_session_that_a_site_sets_are_redacted_in_items(serve):
    body = "<input type=hidden name=csrf value=0b77d1c3aa><p>9f8e7d6c5b4a</p><b>english</b>"
    cookie = {"Set-Cookie": "session=9f8e7d6c5b4a"}
    site = serve({"/": Reply(page("/x?_wpnonce=5f1c2ab90e", body=body), headers=cookie)})
    fields = {"a": "a::attr(href)", "input": "input::attr(value)", "p": "p", "b": "b"}
    graph = linksieve.crawl(site.url(), headers={"Cookie": "lang=english"}, extract=fields)
    [item] = graph.items
    assert [item[name] for name in fields] == ["/x?_wpnonce=REDACTED", *["REDACTED"] * 2, "english"]


def test_a_password_that_is_a_word_spoils_no_text(serve):
    site = serve({"*": page("/kettle", "/?pw=kettle", title="A kettle")})
    graph = linksieve.crawl(site.url().replace("//", "//bob:kettle@"))
    assert set(site.states(graph)) == {"/", "/kettle", "/?pw=REDACTED"}
    assert graph.nodes["/"].metadata["title"] == "A kettle"


def test_links_that_carry_the_start_token_are_followed_and_a_new_token_updates(serve, tmp_path):
    def preview(hit):
        return page(f"/a?{hit.path.partition('?')[2]}") if "token=" in hit.path else Reply("", 404)

    site, store = serve({"*": preview}), tmp_path / "s.crawl"
    for token in ("9a41c07be2d3", "0b77d1c3aa12"):
        with linksieve.crawl(site.url(f"/?token={token}"), store=store, update=True) as graph:
            assert site.requested()[-2:] == [f"/?token={token}", f"/a?token={token}"]
            assert set(site.states(graph)) == {"/?token=REDACTED-1", "/a?token=REDACTED-1"}


def test_an_update_can_still_request_what_an_unchanged_page_links_to(serve, tmp_path):
    def home(hit):
        is_same = hit.headers["If-None-Match"]
        return Reply(page("/t?sid=9f8e7d6c5b4a"), 304 if is_same else 200, {"ETag": '"1"'})

    site = serve({"/": home, "*": page()})
    given = {"store": tmp_path / "s.crawl", "headers": {"Cookie": "sid=9f8e7d6c5b4a"}}
    for _ in range(2):
        linksieve.crawl(site.url(), update=True, **given).close()
    assert site.requested() == ["/", "/t?sid=9f8e7d6c5b4a"] * 2


def test_a_spider_can_use_a_secret_that_is_not_stored(serve, tmp_path):
    site = serve(
        {"*": page(body="<input type=hidden name=csrf value=0b77d1c3aa>"), "/robots.txt": ""}
    )

    class Member(linksieve.Spider):
        start_urls = (site.url(),)

        def parse(self, response):
            token = response.css("input::attr(value)").get()
            yield response.follow(f"/a?csrf={token}", self.second, cb_kwargs={"token": token})

        def second(self, response, token):
            yield {"length": len(token)}

    store = tmp_path / "s.crawl"
    with linksieve.run_spider(Member, store=store, headers={"Cookie": "a=1"}) as graph:
        assert list(graph.items) == [{"length": 10}]
    assert site.hits("/a?csrf=0b77d1c3aa") and b"0b77d1c3aa" not in store.read_bytes()


@posix_only("file modes")
@pytest.mark.parametrize("was_public", [False, True])
def test_the_file_of_a_logged_in_crawl_is_its_owners_alone(serve, tmp_path, was_public):
    site, store = serve({"*": page()}), tmp_path / "s.crawl"
    if was_public:
        linksieve.crawl(site.url(), store=store).close()
        store.chmod(0o644)
    linksieve.crawl(site.url(), store=store, headers={"X-Key": "1"}).close()
    assert store.stat().st_mode & 0o777 == 0o600


@posix_only("file modes")
@pytest.mark.parametrize("mode", [0o600, 0o660])
def test_a_crawl_file_that_is_started_over_keeps_its_mode(serve, tmp_path, mode):
    site, store = serve({"*": page()}), tmp_path / "s.crawl"
    linksieve.crawl(site.url(), store=store).close()
    store.chmod(mode)
    linksieve.crawl(site.url(), store=store, fresh=True).close()
    assert store.stat().st_mode & 0o777 == mode
