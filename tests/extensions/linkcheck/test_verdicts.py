"""Link checks that tell a broken link from one that only turns robots away."""

import pytest
from loopback import Reply, page, redirect

import linksieve

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")

IMAGE = Reply("x", type="image/png")


def findings(site, *kinds, **settings):
    graph = linksieve.crawl(site.url(), **{"check_links": True, "retries": 0, **settings})
    found = linksieve.audit_graph(graph).findings
    return [each for each in found if each.kind in kinds or each.severity in kinds]


def paths(found):
    return sorted("/" + each.url.split("/", 3)[3] for each in found)


def css(text):
    return Reply(text, type="text/css")


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (Reply(status=999), "unverified"),
        (Reply(status=429), "unverified"),
        (Reply(status=401), "unverified"),
        (Reply(status=403, headers={"cf-mitigated": "challenge"}), "unverified"),
        (Reply(status=503, headers={"cf-mitigated": "challenge"}), "unverified"),
        (Reply(status=202, headers={"x-amzn-waf-action": "challenge"}), "unverified"),
        (Reply(status=403, headers={"X-DataDome": "protected"}), "unverified"),
        (redirect("/users/sign_in?next=/x"), "unverified"),
        (redirect("/authwall"), "unverified"),
        (Reply(status=404, headers={"X-DataDome": "protected"}), "broken"),
        (Reply(status=403), "broken"),
        (redirect("/login"), "broken"),
        (redirect("/blog/login-pages-done-right"), None),
    ],
)
def test_an_outside_answer_at_any_hop(serve, reply, kind):
    routes = {"/x": reply, "/authwall": redirect("/authwall"), "/login": Reply(status=404)}
    far = serve({"*": page(), "/robots.txt": Reply(status=404), **routes}, host="127.0.0.2")
    site = serve({"/": page(far.url("/x"), "/out"), "/out": redirect(far.url("/x"))})
    found = findings(site, "unverified", "error")
    assert [each.kind for each in found] == ([kind, kind] if kind else [])


@pytest.mark.parametrize("status", [999, 429, 503])
def test_a_host_that_refuses_even_its_robots_txt_leaves_its_links_unverified(serve, status):
    far = serve({"*": Reply(status=status)}, host="127.0.0.2")
    found = findings(serve({"/": page(far.url("/x"))}), "unverified", "error")
    assert [(each.kind, str(status) in each.detail) for each in found] == [("unverified", True)]


def test_a_fragment_that_holds_a_scripts_parameters_names_no_anchor(serve):
    site = serve({"/": page("/#action=query&list=all", "/#?tab", "/#action")})
    assert paths(findings(site, "error")) == ["/#action"]


def test_the_sites_own_refusals_are_broken_unless_accepted(serve, cli):
    site = serve({f"/{status}": Reply(status=status) for status in (401, 403, 410, 451, 999)})
    site.routes["/"] = page(*site.routes)
    assert paths(findings(site, "error")) == ["/401", "/403", "/410", "/451", "/999"]
    assert paths(findings(site, "error", accept_status=["401-403", 451, "9xx"])) == ["/410"]
    crawl = ("crawl", site.url(), "--store", "a.crawl", "--fail-on", "broken")
    cli(*crawl, "--accept-status", "400..499,999")
    cli("audit", "a.crawl", "--fail-on", "broken", "--accept-status", "999", status=1)


def test_what_a_browser_loads_is_checked(serve):
    far = serve({}, host="127.0.0.2")
    head = f"""<link rel=preconnect href={far.url()}><link rel=alternate hreflang=fr href=/fr/>
        <meta property=og:image content=/og.png><link rel=manifest href=/app.json>
        <style>p {{ background: url(/hero.gif) }} /* url(/old.gif) */ q {{ fill: url(#a) }}</style>
        <img src=/ok.png data-src=/lazy.png><p style="background: url('/inline.png')">
        <template><img src=/inert><style>p {{ background: url(/inert.gif) }}</style></template>"""
    site = serve({"/": page(body=head), "/ok.png": IMAGE})
    wanted = ["/app.json", "/fr/", "/hero.gif", "/inline.png", "/lazy.png", "/og.png"]
    assert paths(findings(site, "error")) == wanted
    assert far.log == []


def test_the_sites_style_sheets_are_read_with_their_imports_and_no_others(serve):
    far = serve({"/lib.css": css("p { background: url(/theirs.png) }")}, host="127.0.0.2")
    sheets = ("/old.css", "/missing.css", far.url("/lib.css"))
    site = serve(
        {
            "/": page(
                "/css/a.css", body="".join(f"<link rel=stylesheet href={s}>" for s in sheets)
            ),
            "/old.css": redirect("/css/a.css"),
            "/css/a.css": css("@import 'b.css'; p { background: url(../ok.png), url(a.png) }"),
            "/css/b.css": css("@import 'a.css'; @font-face { src: url(b.woff2) }"),
            "/ok.png": IMAGE,
        }
    )
    referrers = {site.path(f.url): [*map(site.path, f.referrers)] for f in findings(site, "error")}
    assert referrers == {
        "/missing.css": ["/"],
        "/css/a.png": ["/css/a.css"],
        "/css/b.woff2": ["/css/b.css"],
    }
    assert (far.requested("HEAD"), far.requested()) == (["/lib.css"], [])


def test_each_hop_gets_the_accept_header_of_a_browser(serve):
    def only_for(wanted):
        return lambda hit: Reply(status=200 if hit.headers["Accept"].startswith(wanted) else 404)

    kinds = {"page": "text/html", "image": "image/", "style": "text/css", "script": "*/*"}
    far = serve({f"/{kind}": redirect(f"/{kind}2") for kind in kinds}, host="127.0.0.2")
    far.routes |= {f"/{kind}2": only_for(wanted) for kind, wanted in kinds.items()}
    body = "<img src={0}/image><link rel=stylesheet href={0}/style><script src={0}/script></script>"
    site = serve({"/": page(far.url("/page"), body=body.format(far.origin))})
    assert findings(site, "error") == []
    assert len(far.requested("HEAD")) == 8


def test_cookies_are_kept_along_a_redirect_chain(serve):
    far = serve({"/doc?probe": redirect("/doc")}, host="127.0.0.2")
    test = redirect("/doc?probe", **{"Set-Cookie": "ok=1"})
    far.routes["/doc"] = lambda hit: page() if hit.headers["Cookie"] == "ok=1" else test
    resolver = serve({"/id": redirect(far.url("/doc"))}, host="127.0.0.3")
    assert findings(serve({"/": page(resolver.url("/id"))}), "error") == []


@pytest.mark.parametrize("check_links", [False, True])
def test_a_masked_email_address_is_no_link(serve, check_links):
    masked = "/cdn-cgi/l/email-protection"
    site = serve({"/": page(f"{masked}#5a3b1a", masked, "/gone")})
    assert paths(findings(site, "error", check_links=check_links)) == ["/gone"]
    assert site.hits(masked) == []


def test_a_finding_has_every_text_by_which_a_page_links(serve):
    body = """<a href=/gone>Prices</a><a href=/gone#a>See plans</a><a href=/gone>Prices</a>
        <a href=/icon aria-label="Our feed"><svg></svg></a>"""
    found = findings(serve({"/": page(body=body)}), "broken")
    assert [each.anchor_texts for each in found] == [["Prices | See plans"], ["Our feed"]]


def test_a_canonical_in_the_link_header_makes_a_copy_no_duplicate(serve):
    same = page("/", title="Tides")
    site = serve({"/": page("/a", "/a?print"), "/a": same})
    site.routes["/a?print"] = Reply(same, headers={"Link": f'<{site.url("/a")}>; rel="canonical"'})
    assert findings(site, "duplicate-content", "duplicate-title", check_links=False) == []


@pytest.mark.parametrize(
    ("head", "is_page"),
    [
        ('<meta http-equiv=refresh content="0; url=/">', False),
        ('<meta http-equiv=refresh content="5; url=/">', False),
        ('<meta http-equiv=refresh content="1800; url=/">', True),
        ('<noscript><meta http-equiv=refresh content="0; url=/"></noscript>', True),
        ("<body><svg><title>Search</title></svg>", True),
    ],
)
def test_only_a_prompt_refresh_spares_a_page_its_title(serve, head, is_page):
    site = serve({"/": page("/a"), "/a": head})
    assert paths(findings(site, "missing-title", check_links=False)) == ["/a"] * is_page
