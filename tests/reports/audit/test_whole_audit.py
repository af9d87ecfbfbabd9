"""What `audit=True` adds: its checks, the ways to silence them, and the exports."""

import csv
import json

import pytest
from audited_sites import IMAGE, NOINDEX, alternates, audit, canonical, details, prose, sound
from loopback import Reply, page, redirect

from linksieve.reports.audit.check import Check, Defect
from linksieve.reports.audit.checks import CHECKS

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")


def test_every_planted_fault_is_found_and_nothing_else(serve, secure):
    site, trust = secure
    plain = serve({"/": page(), "/wall": Reply(status=999)}, host="127.0.0.2")
    listed = {
        "/leeds": sound("leeds", text=prose(1), body="<nav>Menu</nav>"),
        "/york": sound(
            "york", "/leeds", "/fine", text=prose(1), body=f"<footer>{prose(2)}</footer>"
        ),
        "/missing": sound("Page not found | Shop", text="Sorry."),
        "/no-alt": sound("no-alt", body="<img src=/a.png><img src=/b.png><img src=/c.png alt>"),
        "/json": sound("json", head='<script type="application/ld+json">{,}</script>'),
        "/long": sound("long", title="茶" * 31, about="d" * 161),
        "/no-h1": sound("no-h1", h1=""),
        "/code": sound("code", head=alternates(en_UK="/code")),
        "/copy": sound("copy", head=canonical("/fine")),
        "/twice": Reply(
            sound("twice", head=canonical("/twice")), headers={"Link": "</fine>; rel=canonical"}
        ),
        "/heavy": sound("heavy", body="<img src=/heavy.png alt>"),
        "/outward": sound("outward", plain.url(), plain.url("/wall"), "/moved"),
        # These only look like faults.
        "/fine": sound("fine", head=f"<meta property=og:image content={plain.url()}>"),
        "/article": sound("404 Not Found"),
        "/gb": sound("gb", head=alternates(en_GB="/gb", en_US="/us"), text=prose(3)),
        "/us": sound("us", head=alternates(en_GB="/gb", en_US="/us"), text=prose(3)),
    }
    unlisted = {
        "/unlisted": sound("unlisted"),
        "/chained": sound("chained", head=canonical("/unlinked-copy")),
        "/to-draft": sound("to-draft", head=canonical("/draft")),
        "/draft": sound("draft", head=NOINDEX),
        "/fine?sort=1": sound("sorted"),
    }
    site.routes |= listed | unlisted
    site.routes |= dict.fromkeys(("/a.png", "/b.png", "/c.png"), IMAGE) | {
        "/": sound("home", *listed, *unlisted),
        "/robots.txt": Reply("User-agent: *\nDisallow: /private", type="text/plain"),
        "/sitemap.xml": Reply(
            "\n".join(map(site.url, ["/", "/private", *listed])), type="text/plain"
        ),
        "/moved": redirect("/fine", 301),
        "/unlinked-copy": sound("unlinked", head=canonical("/fine")),
        "/heavy.png": Reply("x" * 1_200_000, type="image/png"),
    }
    result = audit(site, **trust)
    assert {(each.kind, site.path(each.url)) for each in result.findings} == {
        ("shared-canonical", "/copy"),
        ("shared-canonical", "/unlinked-copy"),
        ("sitemap-blocked", "/private"),
        ("sitemap-not-canonical", "/copy"),
        ("canonical-chain", "/chained"),
        ("canonical-conflict", "/to-draft"),
        ("canonical-conflict", "/twice"),
        ("hreflang", "/code"),
        ("structured-data", "/json"),
        ("soft-404", "/missing"),
        ("missing-alt", "/no-alt"),
        ("unverified", plain.url("/wall")),
        ("link-to-redirect", "/moved"),
        ("insecure-link", plain.url()),
        ("insecure-link", plain.url("/wall")),
        ("heavy-image", "/heavy.png"),
        ("not-in-sitemap", "/unlisted"),
        ("near-duplicate", "/york"),
        ("long-title", "/long"),
        ("long-description", "/long"),
        ("missing-h1", "/no-h1"),
    }
    assert result.partial == []
    assert details(site, result, "link-to-redirect") == {"/moved": "redirects to /fine"}
    assert details(site, result, "missing-alt") == {"/no-alt": "no alt on /a.png; no alt on /b.png"}


@pytest.mark.parametrize(
    ("hidden", "reported"),
    [
        (["/"], ["/"]),
        (["/a", "/b", "/c"], ["/a", "/b", "/c"]),
        (["/a", "/b"], []),
        ([f"/a?sort={n}" for n in range(9)] + [f"/Special:Links/{n}" for n in range(9)], []),
    ],
)
def test_noindex_is_a_warning_on_the_start_page_or_most_of_the_site(serve, hidden, reported):
    paths = ["/", "/a", "/b", "/c", "/d", *hidden]
    site = serve({path: sound(path, *paths, head=NOINDEX * (path in hidden)) for path in paths})
    assert list(details(site, audit(site, audit=False), "noindex")) == reported


def test_a_start_url_is_followed_to_its_noindex_page(serve):
    site = serve({"/": redirect("/en/"), "/en/": Reply(page(), headers={"X-Robots-Tag": "none"})})
    assert list(details(site, audit(site, audit=False), "noindex")) == ["/en/"]


def test_hreflang(serve):
    good = alternates(en="/", de_AT="/de", x_default="/", zh_Hant_TW="/de")
    heads = {
        "/language": alternates(jp="/language"),
        "/form": "<link rel=alternate hreflang=en_US href=/form>",
        "/continent": alternates(es_419="/continent"),
        "/invented": alternates(en_USA="/invented"),
        "/twice": alternates(en="/twice") + alternates(EN="/"),
        "/one-way": alternates(de="/de"),
        "/to-noindex": alternates(de="/draft"),
        "/to-redirect": alternates(de="/moved"),
        "/to-nothing": alternates(de="/gone"),
        "/?copy": good + canonical("/"),
    }
    site = serve({path: sound(path, head=head) for path, head in heads.items()})
    site.routes |= {
        "/": sound("home", *heads, head=good),
        "/de": Reply(sound("de"), headers={"Link": '</>; rel="alternate"; hreflang="en"'}),
        "/draft": sound("draft", head=NOINDEX + alternates(en="/to-noindex")),
        "/moved": redirect("/de"),
    }
    unread = "is not a code that search engines read, such as de or en-GB"
    assert details(site, audit(site), "hreflang") == {
        "/language": "hreflang 'jp' has the unknown language 'jp'",
        "/form": f"hreflang 'en_US' {unread}",
        "/continent": f"hreflang 'es-419' {unread}",
        "/invented": f"hreflang 'en-USA' {unread}",
        "/twice": "hreflang 'en' names both /twice and /; "
        "hreflang 'EN' names /, which has no return link",
        "/one-way": "hreflang 'de' names /de, which has no return link",
        "/to-noindex": "hreflang 'de' names /draft, which is noindex",
        "/to-redirect": "hreflang 'de' names /moved, which redirects to /de",
        "/to-nothing": "hreflang 'de' names /gone, which is broken: HTTP 404 Not Found",
    }


@pytest.fixture
def gallery(serve):
    """Each page has the logo with no alt, and one has a photo with none too."""
    paths = ["/", *(f"/{n}" for n in range(7))]
    site = serve({path: sound(path, *paths, body="<img src=/logo.png>") for path in paths})
    site.routes["/3"] += "<img src=/photo.png>"
    site.routes |= {"/logo.png": IMAGE, "/photo.png": IMAGE}
    return site


def test_a_fault_of_the_template_is_one_finding_with_its_pages(gallery):
    result = audit(gallery)
    assert details(gallery, result, "missing-alt") == {
        "/": "on 8 pages: no alt on /logo.png",
        "/3": "no alt on /photo.png",
    }
    assert len(result.findings[0].referrers) == 8


def test_a_kind_can_be_ignored_everywhere_or_on_some_urls(gallery, cli, tmp_path):
    result = audit(gallery, ignore_findings="missing-alt:/[23]$", store=tmp_path / "a.crawl")
    assert details(gallery, result, "missing-alt") == {"/": "on 6 pages: no alt on /logo.png"}
    assert result.notes[-1] == "Ignored on request: 3 findings."
    cli("audit", "a.crawl", "--fail-on", "warning", status=1)
    (tmp_path / "site.toml").write_text('ignore_findings = ["missing-alt"]')
    cli("audit", "a.crawl", "--fail-on", "warning", "--config", "site.toml")


@pytest.mark.parametrize(
    ("flag", "value", "said"),
    [
        ("--ignore-findings", "mising-alt", "did you mean 'missing-alt'"),
        ("--ignore-findings", "deep:(", "'(' is not a regular expression"),
        ("--accept-status", "403,504-500", "'504-500' is not a status or a range"),
    ],
)
def test_a_bad_choice_is_refused_before_any_request(serve, cli, flag, value, said):
    site = serve({"/": page()})
    assert said in cli("crawl", site.url(), flag, value, status=2).stderr
    assert site.log == []


def test_the_flag_prints_the_audit_and_fetches_again_what_lacks_its_facts(gallery, cli):
    crawl = ("crawl", gallery.url(), "--store", "a.crawl")
    cli(*crawl)
    before = cli("audit", "a.crawl")
    assert before.stdout.startswith("0 errors, 0 warnings, 0 notices on 8 pages\n")
    assert "kinds of fault" in before.stderr.rpartition("Not checked: ")[2]

    after = cli(*crawl, "--audit", "--fail-on", "error")
    assert after.stdout.startswith("0 errors, 2 warnings, 0 notices on 8 pages\n")
    assert CHECKS["missing-alt"].fix in after.stdout
    assert "Not checked" not in after.stderr
    assert "The site has no sitemap" in after.stderr
    assert (gallery.requested("HEAD").count("/logo.png"), len(gallery.hits("/sitemap.xml"))) == (
        1,
        1,
    )


def test_a_check_reads_any_fact_by_its_name(serve, monkeypatch):
    @Check("notice", "Terse pages", "Little to read.", "Write.", "", needs=["word_count"])
    def terse(site):
        return (
            Defect(p.url, f"{n} words") for p, n in site.fact("word_count", site.content) if n < 9
        )

    monkeypatch.setitem(CHECKS, terse.kind, terse)
    site = serve({"/": sound("home", "/a"), "/a": sound("a", text="two more")})
    assert details(site, audit(site), "terse") == {"/a": "4 words"}
    assert "terse pages. Crawl with --audit" in audit(site, audit=False).notes[-1]


@pytest.mark.parametrize(
    ("routes", "said"),
    [
        ({"/robots.txt": "User-agent: *\nDisallow: /"}, "No page was read"),
        (
            {"/robots.txt": "User-agent: *\nDisallow: /p", "/": page("/p1", "/p2")},
            "disallows 2 URLs",
        ),
        ({"/": "<div id=app></div><script src=/app.js></script>"}, "--render"),
    ],
)
def test_a_crawl_that_saw_little_says_so(serve, routes, said):
    assert said in audit(serve(routes), audit=False).partial[0]


def test_the_exports_of_findings_redirects_and_pages(serve, cli, tmp_path):
    headers = {"X-Robots-Tag": "noindex", "Cache-Control": "no-store"}
    site = serve(
        {
            "/": sound("home", "/a", "/old", "/loop", "/copy", "/gone"),
            "/a": Reply(sound("a", "/gone", text="two more"), headers=headers),
            "/copy": sound("copy", head=canonical("/")),
            "/old": redirect("/older", 301),
            "/older": redirect("/a"),
            "/loop": redirect("/loop"),
        }
    )
    cli("crawl", site.url(), "--audit", "--store", "a.crawl", "-q")

    def exported(what):
        text = cli("export", "a.crawl", what).stdout.replace(site.origin, "")
        return {row.pop("url"): row for row in map(json.loads, text.splitlines())}

    redirects = exported("redirects")
    assert list(redirects) == ["/loop", "/old", "/older"]
    assert redirects["/old"] == {
        "response_status": 301,
        "hop_count": 2,
        "hops": ["/older", "/a"],
        "final_url": "/a",
        "final_status": 200,
        "outcome": "fine",
    }
    assert (redirects["/loop"]["final_url"], redirects["/loop"]["outcome"]) == (None, "loop")

    pages = exported("pages")
    assert {url: (row["indexable"], row["indexability"]) for url, row in pages.items()} == {
        "/": (True, "indexable"),
        "/a": (False, "noindex"),
        "/copy": (False, "canonicalized"),
        "/gone": (False, "error"),
        **dict.fromkeys(("/old", "/older", "/loop"), (False, "redirect")),
    }
    assert [
        pages["/a"][name] for name in ("word_count", "in_links", "x_robots_tag", "cache_control")
    ] == [6, 2, "noindex", "no-store"]

    cli("export", "a.crawl", "findings", "-o", "findings.csv")
    with (tmp_path / "findings.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [[*map(site.path, row.values())] for row in csv.DictReader(file)]
    assert rows[:2] == [
        ["broken", "error", "/gone", "HTTP 404 Not Found", referrer, "to /gone", "404", "", ""]
        for referrer in ("/", "/a")
    ]


def test_an_update_follows_changes_to_pages_and_style_sheets(serve, tmp_path):
    head = "<link rel=stylesheet href=/a.css>"
    site = serve({"/": sound("home", "/a", head=head), "/a": sound("a", body="<img src=/a.png>")})
    site.routes |= {"/a.png": IMAGE, "/a.css": Reply("p { background: url(/x) }", type="text/css")}
    store = tmp_path / "a.crawl"
    assert audit(site, store=store).counts == {"broken": 1, "missing-alt": 1}
    site.routes |= {"/a": sound("a"), "/a.css": Reply("p { color: red }", type="text/css")}
    assert audit(site, store=store, update=True).counts == {}
    assert len(site.hits("/x")) == 2  # a HEAD and a GET, in the first run


def test_what_audit_implies_can_be_turned_off_and_stays_off(serve, tmp_path):
    site = serve({"/": sound("home", body="<img src=/a.png alt>")})
    audit(site, store=tmp_path / "a.crawl", check_links=False)
    assert "--check-links" in audit(site, store=tmp_path / "a.crawl", update=True).notes[0]
    assert site.hits("/a.png") == []
