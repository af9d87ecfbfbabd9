"""A quotes site: 25 quotes on 5 pages, 11 authors behind redirects, 11 tag pages and a login."""

import asyncio
import json
from urllib.parse import parse_qsl

import pytest
from loopback import Reply, Site, page, redirect

from linksieve.core.engine import run
from linksieve.core.parse.page import Page
from linksieve.core.workers import pools

AUTHORS = ["Ada", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ida", "Jo", "Kit"]
# The tags of each quote that has any. The tag "authors" is the trap for a rule about "author".
TAGS = {
    **{n: ["life"] for n in (0, 5, 6, 7, 10, 11, 12, 15, 16, 17, 21)},
    **{n: ["love"] for n in (1, 8, 9, 13, 14, 18, 19, 22, 23)},
    2: ["life", "love", "books"],
    3: ["life", "love", "humor"],
    4: ["life", "love"],
    20: ["life", "authors"],
    24: ["love", "truth"],
}
TAG_PAGES = {"life": 4, "love": 3, "books": 1, "humor": 1, "authors": 1, "truth": 1}


def _listing(numbers, following):
    quotes = "".join(
        f'<div class="quote"><span class="text">Quote {n} — “é”</span>'
        f'<small class="author">{(name := AUTHORS[n % 3 if n < 5 else n % 11])}</small>'
        f'<a href="/author/{name}">(about)</a>'
        + "".join(f'<a class="tag" href="/tag/{tag}/page/1/">{tag}</a>' for tag in TAGS[n])
        + "</div>"
        for n in numbers
    )
    pager = f'<ul><li class="next"><a href="{following}">Next <b>→</b></a></li></ul>'
    return page("/", "/login", title="Quotes", body=quotes + (pager if following else ""))


def _login(hit):
    if hit.method == "GET":
        form = """<form action="/search"><input name="q"></form>
            <form id="in" method="post" action="/login">
            <input type="hidden" name="csrf" value="t0k">
            <input name="user"><input type="password" name="password">
            <input type="checkbox" name="stay" checked><input type="checkbox" name="spam">
            <select name="lang"><option>en<option selected>ko</select>
            <input type="submit" name="go" value="Enter"></form>"""
        return page("/", title="Login", body=form)
    who = "|".join(f"{k}:{v}" for k, v in sorted(parse_qsl(hit.body.decode())))
    return redirect("/echo?from=login", 303, **{"Set-Cookie": f"who={who}; Path=/"})


def _echo(hit):
    seen = {name: hit.headers[name] for name in ("Cookie", "X-Token", "Referer", "Authorization")}
    said = {"method": hit.method, "path": hit.path, "body": hit.body.decode(), **seen}
    return Reply(json.dumps(said), type="application/json")


def quotes_routes():
    routes = {"/login": _login}
    for number in range(1, 6):
        following = f"/page/{number + 1}/" if number < 5 else None
        routes["/" if number == 1 else f"/page/{number}/"] = _listing(
            range(5 * number - 5, 5 * number), following
        )
    for tag, pages in TAG_PAGES.items():
        tagged = [n for n in range(25) if tag in TAGS[n]]
        for number in range(1, pages + 1):
            following = f"/tag/{tag}/page/{number + 1}/" if number < pages else None
            routes[f"/tag/{tag}/page/{number}/"] = _listing(tagged[number - 1 :: pages], following)
    for year, name in enumerate(AUTHORS, 1900):
        routes[f"/author/{name}"] = redirect(f"/author/{name}/", 301)
        about = f'<h3 class="author-title">{name}</h3><span class="author-born-date">{year}</span>'
        routes[f"/author/{name}/"] = page("/", "/login", title=name, body=about)
    return routes


_LINKS = """<!doctype html><title>Links</title><base href="/odd/base/">
<div id="menu"><a href="one">One</a> <a href=" two "> Two\n<i>too</i> </a>
<a href="one">One again</a> <a href="one#part">Part</a> <a href="#top">Top</a></div>
<div class="body"><a href="/odd/three?b=2&amp;a=1#x" rel="external NOFOLLOW">Three</a>
<a href="F.PDF">F</a> <a href="f.pdf?x=1">f</a> <a href="get?f=a.pdf">get</a>
<a href="a.tar.gz">tar</a> <a href="a.gz">gz</a> <a href="mailto:a@b.test">mail</a>
<a href="javascript:go('../four')">Four</a> <a href="ftp://files.test/x">ftp</a>
<a href="http://sub.other.test/p">sub</a> <a href="http://notother.test/p">not</a>
<a href="café menu?q=é">café</a> <a name="bare">bare</a> <a href="">self</a> <a href="?p=2">2</a>
<img src="pic.png" data-full="big.png"><map><area href="spot"></map>
<iframe src="framed"></iframe></div>"""


def _refresh(content, wrap="{}"):
    meta = wrap.format(f'<meta http-equiv="refresh" content="{content}">')
    return f"<!doctype html><head><title>Moving</title>{meta}</head>"


def odd_routes():
    """What the quotes do not have: errors, other types and encodings, refreshes, an echo."""
    pages = {
        "/odd/missing": Reply(page("/odd/behind-404", title="Missing"), status=404),
        "/odd/broken": Reply(page(title="Broken"), status=500),
        "/odd/data.json": Reply('{"rows": [{"n": 1}, {"n": 2}]}', type="application/json"),
        "/odd/feed.xml": Reply("<feed><Entry>é</Entry></feed>", type="application/xml"),
        "/odd/blob": Reply(bytes(range(256)), type="application/octet-stream"),
        "/odd/korean": Reply(
            page(title="인용문").encode("cp949"), type="text/html; charset=euc-kr"
        ),
        "/odd/refresh": _refresh("0; url=/odd/landing"),
        "/odd/slow-refresh": _refresh("600; url=/odd/never"),
        "/odd/noscript": _refresh("0; url=/odd/never", "<noscript>{}</noscript>"),
        "/odd/hop": redirect("/odd/hop2", 301),
        "/odd/private": page(title="Private"),
    }
    return pages | {
        "/odd/": page(*pages, title="Odd"),
        "/odd/links": _LINKS,
        "/odd/hop2": redirect("/odd/end", 307),
        "/odd/resend": redirect("/echo?from=resend", 307),
        **{f"/odd/{name}": page(title=name) for name in ("end", "landing", "behind-404", "never")},
        "/robots.txt": Reply("User-agent: *\nDisallow: /odd/private\n", type="text/plain"),
        "*": lambda hit: _echo(hit) if hit.path.startswith("/echo") else Reply(status=404),
    }


@pytest.fixture
def quotes(serve):
    return serve(quotes_routes() | odd_routes())


@pytest.fixture(scope="module")
def lasting_quotes():
    site = Site(quotes_routes() | odd_routes())
    yield site
    site.close()


@pytest.fixture(params=["alone", "helped"])
def either_way(request):
    if request.param == "helped":
        request.getfixturevalue("helped")


@pytest.fixture
def helped(monkeypatch):
    """The worker that a long crawl would start is there from the first page, and reads them all."""

    async def open_pool(config, settings):
        pool = await pools.open_pool(config, settings)
        pool._sample_cpu -= 1  # or Windows' coarse clock may show that it has used none
        pool.review(waiting_pages=1)
        async with asyncio.timeout(60):
            while not pool._fetcher.helper:
                await asyncio.sleep(0.01)
        return pool

    monkeypatch.setattr(run, "open_pool", open_pool)
    monkeypatch.setattr(pools, "usable_cores", lambda: 2)
    monkeypatch.setattr(pools, "_SAMPLE", 0)
    monkeypatch.setattr(pools, "_BUSY", -1)
    monkeypatch.delattr(Page, "_read")  # the worker is a fresh interpreter, which still has it
