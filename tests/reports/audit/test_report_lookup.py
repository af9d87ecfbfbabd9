"""The report looks a URL up as `explain` does."""

import string
from urllib.parse import quote

import pytest
from loopback import Reply, page, redirect
from playwright.sync_api import expect
from report_reading import column, in_panel

import linksieve

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")

# Types into the map's search and presses Enter, then reads the panel's URL and path.
LOOK_UP = """typed => {
    const input = document.getElementById("map-search"), panel = document.getElementById("panel");
    input.value = typed;
    input.dispatchEvent(new Event("input"));
    input.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    const path = [...panel.querySelectorAll("h4")].find(h => h.textContent.startsWith("Path"));
    path?.nextSibling.querySelector(".more")?.click();
    const steps = [...path?.nextSibling.querySelectorAll("a") ?? []];
    const url = panel.querySelector("a[target]")?.getAttribute("href");
    return url && [url, steps.map(a => new URLSearchParams(a.hash.slice(5)).get("url"))];
}"""


@pytest.fixture
def report_on(show, tmp_path):
    def open_report(graph):
        linksieve.audit_graph(graph).write_html(tmp_path / "report.html")
        return show(tmp_path / "report.html")

    return open_report


def assert_as_explained(tab, graph, known, unseen=()):
    explained = {typed: graph.explain(typed) for typed in [*known, *unseen]}
    assert [typed for typed, said in explained.items() if said.state == "unseen"] == list(unseen)
    wanted = {typed: [explained[typed].url, explained[typed].path] for typed in known}
    found = {typed: tab.evaluate(LOOK_UP, typed) for typed in explained}
    assert found == wanted | dict.fromkeys(unseen)


def test_each_spelling_of_a_url_opens_the_panel_that_explain_describes(serve, report_on):
    odd = [f"/a{char}b?c{char}d" for char in string.punctuation if char not in '"#&?']
    paths = ["/tea", "/Tea", "/tea?page=2", "/tea?x=1;y=2", "/чай", "/my page", "/~me", "/1%25"]
    popular = ["/tea/", "/чай/green"]  # they contain the others, and outrank them
    site = serve({"/": page(*paths, *odd, "//a.invalid/b", "http://a.invalid/b#c", "/cart/1")})
    site.routes["/"] += page("https://a.invalid/b", "http://пример.invalid/")
    site.routes["*"] = page(*popular)
    dropped = ["utm_*", "s?d", "f[0-9]", "a b", "*_x_*"]
    graph = linksieve.crawl(site.url(), drop_params=dropped, exclude="/cart/")
    bare = site.origin.removeprefix("http://")
    spellings = [
        *(*paths, *odd, "/", "/cart/1", "/tea#top", "/tea#/route", "/x/../tea", "/%74ea", "/%7eme"),
        *("/tea?utm_source=a", "/tea?utm_id=1&page=2&sid=3#x", "/tea?x=1;f1=0;y=2", "/tea?a+b=1"),
        *("/tea?utm%5Fid", "/tea?my_x_y=1", quote("/чай").lower(), "/my%20page"),
    ]
    known = [start + path for start in ("", site.origin, bare) for path in spellings]
    known += [bare, f"  {bare}/tea ", f"//{bare}/tea", f"HTTP://me:pw@{bare}/tea"]
    known += ["a.invalid/b", "A.INVALID:443/b", "http://a.invalid:80/b", "http://ПРИМЕР.invalid"]
    unseen = ["/te", "/TEA", f"{bare}/te", site.url("/tea?other=1"), "/tea?fx=1", f"https://{bare}"]
    tab = report_on(graph)
    assert_as_explained(tab, graph, known, unseen)

    tab.get_by_label("Find a page").fill(site.url("/tea?other=1"))
    assert set(in_panel(tab, "PageRank")) >= {"/tea", "/tea/", "/tea?page=2"}
    for typed in ("/tea", f"{bare}/tea?utm_id=1#top"):
        tab.get_by_label("Search pages").fill(typed)
        assert column(tab, "pages", 1)[0] == "/tea"
    tab.get_by_label("Search pages").fill(bare)  # a host finds its home page, and then its others
    first, *others = column(tab, "pages", 1)
    assert (first, "/tea/" in others) == ("/", True)


def test_the_path_is_that_of_explain_through_cookie_redirects_and_loops(serve, report_on):
    def behind_cookie(hit):
        name = hit.path.strip("/") or "home"
        if f"{name}=1" in hit.headers.get("Cookie", ""):
            return page("/members", "/loop", "/inner", "/skipped", body=canonical)
        return redirect(f"/set/{name}")

    def set_cookie(hit):
        name = hit.path.removeprefix("/set/")
        return redirect(f"/{name}".replace("home", ""), **{"Set-Cookie": f"{name}=1; Path=/"})

    canonical = '<link rel="canonical" href="/skipped-canonical">'
    site = serve({"/": behind_cookie, "/members": behind_cookie, "/inner": page("/skipped/2")})
    site.routes |= {"/set/home": set_cookie, "/set/members": set_cookie}
    site.routes |= {"/loop": redirect("/loop/2"), "/loop/2": redirect("/loop")}
    for audit in (False, True):
        graph = linksieve.crawl(site.url(), exclude="/skipped", audit=audit)
        assert len(graph.explain("/loop/2").path) > 2
        assert_as_explained(report_on(graph), graph, [n.url for n in (*graph, *graph.skipped)])


def test_a_token_is_found_though_the_crawl_did_not_keep_it(serve, report_on):
    site = serve({"*": page("/x?_wpnonce=5f1c2ab90e&y=1", "/x")})
    graph = linksieve.crawl(site.url(), headers={"Cookie": "lang=english"})
    known, unseen = ["/x?_wpnonce=0a1b2c3d4e&y=1"], ["/x?_wpnonce=0a1b2c3d4e&y=2"]
    assert_as_explained(report_on(graph), graph, known, unseen)


def test_a_link_is_found_as_it_was_before_nutch_normalized_it(serve, report_on, tmp_path):
    rule = "<regex><pattern>/old/</pattern><substitution>/new/</substitution></regex>"
    (rules := tmp_path / "regex-normalize.xml").write_text(
        f"<regex-normalize>{rule}</regex-normalize>"
    )
    graph = linksieve.crawl(serve({"*": page("/old/a")}).url(), nutch_conf=rules)
    assert_as_explained(report_on(graph), graph, ["/old/a", "/new/a"])


def test_a_route_is_a_page_of_its_own_where_pages_are_rendered(serve, show, cli, tmp_path):
    site = serve({"/": page("#/guide", "#/guide?page=2")})
    cli("crawl", site.url(), "--store", "a.crawl", "--render", "--drop-params", "utm_*")
    cli("audit", "a.crawl", "--html", "report.html")
    with linksieve.open_graph(tmp_path / "a.crawl") as graph:
        known = ["/#/guide", "/#/", "/#top", "/?utm_id=1#/guide?page=2&utm_id=1"]
        assert_as_explained(show(tmp_path / "report.html"), graph, known, ["/#/other"])


def test_images_scripts_and_outside_links_can_be_looked_up(serve, report_on):
    other = serve({}, host="127.0.0.2")
    loaded = '<img src="/gone.png"><img src="/logo.png"><script src="/gone.js"></script>'
    site = serve({"/": page("/a"), "/logo.png": Reply(b"x", type="image/png")})
    site.routes["/a"] = page(other.url("/gone"), "/#nowhere", body=loaded)
    tab = report_on(linksieve.crawl(site.url(), check_links=True))
    for url in (site.url("/gone.png"), site.url("/gone.js"), other.url("/gone")):
        typed = url.removeprefix("http://") + "#x"
        assert tab.evaluate(LOOK_UP, typed) == [url, [site.url(), site.url("/a"), url]]
        expect(tab.locator("#panel")).to_contain_text("Broken links: HTTP 404 Not Found")
        assert in_panel(tab, "Linked from") == ["/a"]
    tab.evaluate(LOOK_UP, "/logo.png")
    expect(tab.locator("#panel")).to_contain_text("Checked · HTTP 200")

    tab.locator("#findings").get_by_text("/#nowhere", exact=True).click()
    expect(tab.locator("#panel a[target]")).to_have_text(site.url())
    expect(tab.locator("#panel")).to_contain_text("no anchor named 'nowhere'")


def test_a_table_that_lacks_a_url_points_to_where_it_is(serve, report_on):
    images = '<img src="/gone.png"><img src="/logo.png">'
    site = serve({"/": page("/cart/1", body=images), "/logo.png": Reply(b"x", type="image/png")})
    tab = report_on(linksieve.crawl(site.url(), check_links=True, exclude="/cart/"))

    def follow_pointer(typed, words):
        tab.get_by_label("Search pages").fill(typed)
        assert column(tab, "pages", 1) == []
        tab.locator("#pages .hint").get_by_text(words).click()

    follow_pointer("cart", "Skipped URLs: 1 URL")
    assert column(tab, "skips", 4) == ["/cart/1"]
    follow_pointer("gone.png", "Findings: 1 finding")
    assert column(tab, "findings", 2) == ["/gone.png"]
    follow_pointer("logo", "Look up: 1 URL")
    assert in_panel(tab, "PageRank") == ["/logo.png"]
    follow_pointer(site.url("/cart/1#top"), "All about /cart/1")
    expect(tab.locator("#panel")).to_contain_text("exclude (/cart/)")
