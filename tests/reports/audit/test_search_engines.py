"""The audit sees what a search engine sees, and follows browsers where those decide."""

import json
import ssl

import pytest
from audited_sites import IMAGE, NOINDEX, alternates, audit, canonical, details, prose, sound
from certificates import issued
from loopback import Reply, page, redirect
from systems import checks_certificates

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")

NAMES = [f"/{name}" for name in ("rope", "buoy", "gauge", "anchor", "chart", "flare")]


def text(body):
    return Reply(body, type="text/plain")


def exported(cli, what):
    rows = map(json.loads, cli("export", "a.crawl", what).stdout.splitlines())
    return {"/" + row["url"].split("/", 3)[3]: row for row in rows}


def kinds_on(serve, html, **routes):
    site = serve({"/": sound("home", "/a"), "/a": html, **{f"/{n}": r for n, r in routes.items()}})
    return {each.kind: each.detail.replace(site.origin, "") for each in audit(site).findings}


def test_different_pages_that_name_one_canonical_come_first(serve):
    site = serve({path: sound(path, head=canonical("/")) for path in NAMES})
    site.routes["/"] = sound("home", *NAMES, "/gone")
    first, second = audit(site).findings
    assert (first.kind, first.pattern, second.kind) == ("shared-canonical", "/*", "broken")
    assert first.referrers == sorted(map(site.url, NAMES))


def test_views_and_copies_may_share_a_canonical(serve):
    views = {f"/list?sort={n}": sound("list", head=canonical("/list"), text=prose(n)) for n in "ab"}
    copies = {f"/{n}/print": sound(n, head=canonical("/list"), text=prose("list")) for n in "ab"}
    site = serve({"/": sound("home", *views, *copies), "/list": sound("list"), **views, **copies})
    assert details(site, audit(site), "shared-canonical") == {}


@pytest.mark.parametrize(
    ("head", "body", "flaw"),
    [
        ("", canonical("/"), "is not in the head"),
        ("<div></div>" + canonical("/"), "", "is not in the head"),
        ("<link rel=canonical href=/ media=all>", "", "has the attribute media"),
        ("<link rel=canonical href=/ hreflang=en>", "", "has the attribute hreflang"),
        ("<noscript><img src=/a.png></noscript>" + canonical("/"), "", None),
    ],
)
def test_which_canonicals_count(serve, cli, head, body, flaw):
    site = serve({"/": sound("home", "/a"), "/a": sound("a", head=head, body=body, own="")})
    cli("crawl", site.url(), "--audit", "--store", "a.crawl", "-q")
    said = [
        row["detail"]
        for row in map(json.loads, cli("audit", "a.crawl", "--json").stdout.splitlines())
        if "canonical" in row["kind"]
    ]
    assert said == [f"its canonical link {flaw}: {site.url()}"] * bool(flaw)
    assert exported(cli, "pages")["/a"]["indexability"] == (
        "indexable" if flaw else "canonicalized"
    )


def test_raw_utf8_in_a_link_header_is_the_same_url(serve):
    header = {"Link": '</café>; rel="canonical"'.encode().decode("latin-1")}
    site = serve(
        {"/": sound("home", "/café"), "/caf%C3%A9": Reply(sound("a", own=""), 200, header)}
    )
    assert audit(site).findings == []


def test_hreflang_in_a_sitemap_counts_as_the_pages_own(serve):
    site = serve({"/": sound("home", "/de", head=alternates(en="/", de="/de")), "/de": sound("de")})

    def sitemap(**versions):
        link = '<xhtml:link rel="alternate" hreflang="{}" href="{}"/>'
        links = "".join(link.format(code, site.url(path)) for code, path in versions.items())
        entries = (f"<url><loc>{site.url(path)}</loc>{links}</url>" for path in ("/", "/de"))
        site.routes["/sitemap.xml"] = Reply(f"<urlset>{''.join(entries)}</urlset>", type="text/xml")
        return details(site, audit(site), "hreflang")

    assert sitemap() == {"/": "hreflang 'de' names /de, which has no return link"}
    assert sitemap(en="/", de="/de") == {}
    assert "'fr' names /fr, which is broken" in sitemap(en="/", de="/de", fr="/fr")["/de"]


def test_robots_txt_is_read_as_googlebot_reads_it(serve, cli):
    rules = "User-agent: *\nDisallow: /ours\nUser-agent: Googlebot\nDisallow: /a\nDisallow: /x/"
    head = "<link rel=stylesheet href=/x/a.css><script src=/x/a.js></script>"
    site = serve({"/": sound("home", "/a", "/ours", head=head), "/a": sound("a"), "*": text("")})
    site.routes |= {"/robots.txt": text(rules), "/sitemap.xml": text("/\n/a\n/ours")}
    result = audit(site)
    assert {(each.kind, site.path(each.url)) for each in result.findings} == {
        ("sitemap-blocked", "/a"),
        ("blocked-page", "/a"),
        ("blocked-asset", "/x/a.css"),
        ("blocked-asset", "/x/a.js"),
    }
    cli("crawl", site.url(), "--store", "a.crawl", "-q")
    assert exported(cli, "pages")["/a"]["indexability"] == "blocked"


@pytest.mark.parametrize(
    ("date", "is_past"),
    [
        ("2020-01-31", True),
        ("2020-01-31T10:00:00+01:00", True),
        ("25 Jun 2010 15:00:00 PST", True),
        ("Friday, 25-Jun-10 15:00:00 GMT", True),
        ("Fri, 25 Jun 2010", True),
        ("2999-01-01", False),
        ("Sun, 01 Dec 2999 00:00:00 GMT", False),
        ("soon", False),
    ],
)
def test_a_page_past_its_unavailable_after_is_noindex(serve, date, is_past):
    head = f'<meta name=robots content="noarchive, unavailable_after: {date}, nosnippet">'
    site = serve({"/": sound("home", "/a"), "/a": sound("a", head=head)})
    site.routes["/sitemap.xml"] = text("/\n/a")
    assert audit(site).counts == ({"sitemap-noindex": 1} if is_past else {})


@pytest.mark.parametrize("is_header", [True, False])
def test_upgraded_requests_are_made_over_https(secure, is_header):
    site, trust = secure
    plain, policy = site.origin.replace("https", "http"), "upgrade-insecure-requests"
    head = "" if is_header else f"<meta http-equiv=Content-Security-Policy content={policy}>"
    headers = {"Content-Security-Policy": f"img-src *; {policy}"} if is_header else {}
    head += "<link rel=stylesheet href=/a.css>"
    html = sound("home", f"{plain}/", head=head, body=f"<img alt src={plain}/a.png>")
    sheet = Reply(f"p {{ background: url({plain}/b.png) }}", type="text/css")
    site.routes |= {
        "/": Reply(html, 200, headers),
        "/a.css": sheet,
        "/a.png": IMAGE,
        "/b.png": IMAGE,
    }
    assert audit(site, **trust).counts == {"dead-end": 1}
    assert {"/a.png", "/b.png"} <= set(site.requested("HEAD"))


def test_a_redirects_own_fragment_replaces_the_links(serve):
    moves = {"/own": redirect("/a#setup"), "/bad": redirect("/a#nope"), "/none": redirect("/a")}
    site = serve({"/": page("/own#x", "/bad", "/none#y"), "/a": page(body="<p id=setup>"), **moves})
    found = details(site, audit(site, audit=False, check_links=True), "broken-fragment")
    assert list(found) == ["/a#nope", "/none#y"]


@checks_certificates
@pytest.mark.parametrize(
    ("served", "is_trusted", "works"),
    [("middle", True, True), ("middle", False, False), ("root", False, False), (None, True, False)],
)
def test_a_missing_intermediate_is_fetched_and_never_trusted(
    serve, tmp_path, served, is_trusted, works
):
    issuer = serve({}, host="127.0.0.3")
    root, other = issued(tmp_path, "root"), issued(tmp_path, "other")
    middle = issued(tmp_path, "middle", root, issuer.url("/root.cer"))
    leaf = issued(tmp_path, "127.0.0.2", root if served == "root" else middle, issuer.url("/a.cer"))
    for path, name in {"/a.cer": served, "/root.cer": "root"}.items():
        if name:
            der = ssl.PEM_cert_to_DER_cert((tmp_path / f"{name}.pem").read_text())
            issuer.routes[path] = Reply(der, type="application/pkix-cert")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(leaf, leaf.with_suffix(".key"))
    outside = serve({"/a": page()}, host="127.0.0.2", tls=context)
    site = serve({"/": page(outside.url("/a"), outside.url("/gone"))})
    result = audit(site, audit=False, check_links=True, ca_file=root if is_trusted else other)
    assert [*map(outside.path, details(site, result, "broken"))] == ["/a", "/gone"][works:]
    assert bool(outside.log) == works


@pytest.fixture
def recently_viewed(serve):
    def product(hit):
        seen = [hit.headers["Cookie"].removeprefix("seen=")] if hit.headers["Cookie"] else []
        return Reply(sound(hit.path, *seen), headers={"Set-Cookie": f"seen={hit.path}; Path=/"})

    site = serve({"/": sound("home", "/list"), "/list": sound("list", "/a"), "/a": product})
    site.routes |= {"/lost": product, "/sitemap.xml": text("/\n/lost")}
    return site


@pytest.mark.parametrize(
    "settings", [{}, {"keep_cookies": True}, {"audit": False}, {"headers": {"X-Api-Key": "k"}}]
)
def test_only_an_audit_with_no_login_drops_cookies(recently_viewed, settings):
    audit(site := recently_viewed, per_domain=1, sitemap=True, **settings)
    assert any(hit.headers["Cookie"] for hit in site.log) == bool(settings)


def test_cookies_last_through_a_chain_of_redirects_and_a_resume(serve, tmp_path):
    def inside(hit):
        return sound("inside") if hit.headers["Cookie"] == "ok=1" else Reply(status=403)

    site = serve({"/": sound("home", "/gate"), "/step": redirect("/in"), "/in": inside})
    site.routes["/gate"] = redirect("/step", **{"Set-Cookie": "ok=1"})
    assert audit(site, store=tmp_path / "a.crawl", max_pages=2).partial
    assert site.hits("/in") == []
    assert "broken" not in audit(site, store=tmp_path / "a.crawl", max_pages=None).counts
    assert [hit.headers["Cookie"] for hit in site.hits("/in")] == ["ok=1"]


@pytest.mark.parametrize(
    ("changes", "found"),
    [
        ({"own": ""}, {"missing-canonical": "it names no canonical URL"}),
        ({"head": "<title>2</title>"}, {"repeated-element": "it has 2 titles"}),
        ({"head": "<meta name=Description>"}, {"repeated-element": "it has 2 descriptions"}),
        ({"body": "<h1>b</h1><svg><title>c</title></svg>"}, {"repeated-element": "it has 2 h1s"}),
        ({"text": "two words"}, {"thin-page": "its main text has 4 words"}),
        (
            {"top": "<meta name=viewport content=x>"},
            {"missing-lang": "its html element has no lang"},
        ),
        ({"top": "<html lang=en>"}, {"missing-viewport": "it has no viewport meta element"}),
        (
            {"body": "<a href=/b><svg></svg></a>"},
            {"link-without-text": "no text on its link to /b"},
        ),
        ({"body": "<a href=/b></a><a href=/b>b</a><a href=#top></a>"}, {}),
        ({"body": "<a href=/b><span aria-label=b></span></a>"}, {}),
        ({"body": "<a href=htps://a.test>a</a>"}, {"mistyped-link": "it links to 'htps://a.test'"}),
        (
            {"body": "<a href=mailto:a@a.test>a</a><a href=ftp://a.test>a</a><a href=tel:1>a</a>"},
            {},
        ),
        (
            {"body": "<a href=/b rel=nofollow>b</a>"},
            {"internal-nofollow": "its link to /b is nofollow"},
        ),
        ({"title": "วิธีเลือกซื้อเครื่องซักผ้าที่ดีที่สุดสำหรับครอบครัวที่มีเด็กเล็ก"}, {}),
    ],
)
def test_faults_in_markup(serve, changes, found):
    assert kinds_on(serve, sound("a", **changes), b=sound("b")) == found


@pytest.mark.parametrize("href", ["http//a.test/", "https;//a.test/", "hhttps://a.test/"])
def test_other_slips_in_a_scheme(serve, href):
    assert "mistyped-link" in kinds_on(serve, sound("a", href))


@pytest.mark.real_clock
def test_a_slow_page(serve):
    assert list(kinds_on(serve, Reply(sound("a"), delay=1.9))) == ["slow-page"]


@pytest.mark.parametrize(
    ("old", "new", "is_found"),
    [
        ("/tea", "/tea/", True),
        ("/Tea.html", "/tea", True),
        ("/old/tea", "/shop/tea", True),
        ("/tea", "/en/tea", False),
        ("/latest/tea", "/v2/tea", False),
        ("/offer", "/tea", False),
    ],
)
def test_a_temporary_redirect_that_looks_permanent(serve, old, new, is_found):
    site = serve({"/": sound("home", old), old: redirect(new), new: sound("tea")})
    assert list(details(site, audit(site), "temporary-redirect")) == [old] * is_found


@pytest.mark.parametrize("head", ["", NOINDEX])
def test_endless_urls_are_a_finding_if_they_are_indexable(serve, head):
    def calendar(hit):
        month = int(hit.path.rpartition("=")[2])
        return sound("Events", f"/events?month={month + 1}", head=head, text="No events.")

    site = serve({"/": sound("home", "/events?month=1"), "*": calendar})
    site.routes |= dict.fromkeys(("/robots.txt", "/sitemap.xml"), Reply(status=404))
    patterns = [f.pattern for f in audit(site, max_pages=80).findings if f.kind == "endless-urls"]
    assert patterns == ([] if head else ["/events?*month=*"])


def test_a_list_that_was_cut_short_is_not_endless(serve):
    site = serve({f"/?page={n}": sound(f"{n}", f"/?page={n + 1}") for n in range(1, 60)})
    site.routes["/"] = sound("home", "/?page=1")
    assert "endless-urls" not in audit(site, max_pages=50).counts


@pytest.mark.parametrize("kind", ["noindex", "blocked-site"])
def test_a_closed_site_says_so_first_and_is_audited_as_if_live(serve, cli, kind):
    head = "<meta name=robots content=noindex,nofollow>" * (kind == "noindex")
    paths = ["/", *NAMES]
    site = serve({path: sound(path, *paths, "/gone", head=head, title="Tea") for path in paths})
    site.routes["/sitemap.xml"] = text("\n".join(paths))
    site.routes["/robots.txt"] = text("User-agent: *\nDisallow: /" * (kind != "noindex"))
    result = audit(site, respect_robots=False)
    assert list(result.counts) == [kind, "broken", "duplicate-title"]
    assert "as if it were live" in result.notes[-1]
    cli("crawl", site.url(), "--store", "a.crawl", "--no-respect-robots", "--audit", "-q")
    assert "no indexable page" in cli("export", "a.crawl", "sitemap", status=2).stderr


def test_a_stopped_audit_says_which_links_it_did_not_check(serve, cli):
    outside = "http://127.0.0.9:9/a"
    site = serve({"/": sound("home", "/slow", outside, body="<img alt src=/gone.png>")})
    site.routes["/slow"] = Reply(sound("slow"), delay=5)
    flags = ("--audit", "--store", "a.crawl", "--time-limit", "1", "--fail-on", "error")
    said = cli("crawl", site.url(), *flags).stderr
    assert f"Not checked: 1 image, 1 outside link, such as {site.url('/gone.png')}" in said
    assert {row["outcome"] for row in exported(cli, "resources").values()} == {"unknown"}


def test_fail_on_does_not_pass_in_an_outage(serve, cli, tmp_path):
    site = serve({"/": sound("home", *NAMES), **{path: sound(path) for path in NAMES}})
    store = tmp_path / "a.crawl"
    assert audit(site, store=store, max_pages=2).outage is None
    cli("audit", "a.crawl", "--fail-on", "orphan")
    site.routes = {"*": Reply(status=503)}
    assert audit(site, store=store, max_pages=None).outage
    assert "did not see the site" in cli("audit", "a.crawl", "--fail-on", "orphan", status=1).stderr
    cli("audit", "a.crawl")


def test_a_dead_outside_host_or_one_failing_page_is_no_outage(serve):
    site = serve({"/": sound("home", "/a", "/b", "http://127.0.0.9:9/"), "/b": sound("b")})
    site.routes["/a"] = Reply(status=500)
    result = audit(site, per_domain=1)
    assert (result.counts, result.outage) == ({"broken": 2}, None)


def test_explain_and_the_export_know_what_pages_load_and_link_to(serve, cli):
    outside = serve({"/moved": redirect("/fine"), "/fine": page()}, host="127.0.0.2")
    body = "<img src=/gone.jpg><script src=/a.js></script>"
    site = serve({"/": page(outside.url("/moved"), "/a.pdf", body=body), "/a.js": text("1")})
    cli("crawl", site.url(), "--check-links", "--store", "a.crawl", "-q")
    image = json.loads(cli("explain", "a.crawl", "/gone.jpg", "--json").stdout)
    assert (image["state"], image["reason"], image["response_status"]) == ("asset", "image", 404)
    assert (image["referrers"], image["path"]) == (
        [site.url()],
        [site.url(), site.url("/gone.jpg")],
    )
    assert (
        f"redirects to {outside.url('/fine')}"
        in cli("explain", "a.crawl", outside.url("/moved")).stdout
    )
    rows = exported(cli, "resources")
    assert {path: (r["kind"], r["outcome"], r["response_status"]) for path, r in rows.items()} == {
        "/a.js": ("script", "fine", 200),
        "/a.pdf": ("file", "broken", 404),
        "/gone.jpg": ("image", "broken", 404),
        "/moved": ("outside link", "fine", 200),
    }
