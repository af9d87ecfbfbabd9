import json
import subprocess
import sys
from contextlib import closing
from urllib.parse import quote

import pytest
from loopback import ROOT, Reply, Site, page, redirect
from playwright.sync_api import expect
from report_reading import PHONE, column, downloaded, in_panel, printed

import linksieve
from linksieve.reports.audit import report_data as writer

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")

MARKUP = "</noscript></script><img src=x onerror=alert(1)><script>alert(2)</script>$script"
FORMULA = '=1+1;@SUM("a", b)'
LONG = "w" * 150 + "-end"
NAMES = ["/zebra", "/Émile", "/apple", "/抹茶"]
# How many pixels of the picture have one colour, and where one of them is.
FIND_COLOUR = """tone => {
    const canvas = document.getElementById("picture"), probe = document.createElement("i");
    probe.style.color = `var(--${tone})`;
    document.body.append(probe);
    const [r, g, b] = getComputedStyle(probe).color.match(/\\d+/g).map(Number);
    probe.remove();
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const found = [];
    for (let at = 0; at < data.length; at += 4) {
        if (data[at] === r && data[at + 1] === g && data[at + 2] === b && data[at + 3] === 255) {
            found.push(at / 4);
        }
    }
    const middle = found[found.length >> 1];
    return { pixels: found.length, x: middle % width, y: Math.floor(middle / width) };
}"""


@pytest.fixture
def report_of(tmp_path):
    def write(routes, **settings):
        with closing(Site(routes)) as site:
            graph = linksieve.crawl(site.url(), **settings)
        linksieve.audit_graph(graph).write_html(tmp_path / "report.html")
        return tmp_path / "report.html"

    return write


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The folder in which the demo has run."""
    folder = tmp_path_factory.mktemp("demo")
    command = [sys.executable, ROOT / "examples" / "demo.py"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert "URL rule 1 (/cart/)" in done.stdout
    return folder


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A report with more rows and referrers than the screen shows at first, and its site's URL."""
    shelves = [f"/shelf/{n}" for n in range(8)]
    lost = [f"/lost/{n}" for n in range(30)]
    home = f'<a href="/gone">{FORMULA}</a><a href="/{LONG}">long</a>'
    routes = {
        "/": page(*shelves, *lost, *NAMES, "/旧", *(f"/cart/{n}" for n in range(40)), body=home),
        **{path: page("/", "/gone", title=path) for path in shelves},
        **{quote(path): page("/", title=path) for path in NAMES},
        quote("/旧"): redirect(quote("/чай/нема")),
        "/shelf/0": page("/", "/gone", "http://пример.invalid/книга"),
    }
    with closing(Site(routes)) as site:
        graph = linksieve.crawl(site.url(), exclude="/cart/")
    path = tmp_path_factory.mktemp("shop") / "report.html"
    linksieve.audit_graph(graph).write_html(path)
    return path, site.origin


def painted(tab, tone):
    tab.evaluate("new Promise(done => setTimeout(() => requestAnimationFrame(done), 60))")
    return tab.evaluate(FIND_COLOUR, tone)


def test_the_demo_finds_what_was_planted_in_its_site(demo, cli):
    lines = cli("audit", demo / "example.crawl", "--json").stdout.splitlines()
    assert {(each["kind"], each["url"].split("/", 3)[3]) for each in map(json.loads, lines)} == {
        ("broken", "plants/ferns/tree-fern.html"),
        ("broken", "guides/soil.html"),
        ("broken-fragment", "guides/watering.html#pots"),
        ("sitemap-broken", "seeds.html"),
        ("canonical-broken", "guides/winter.html"),
        ("redirect-chain", "sale"),
        ("orphan", "gift-cards.html"),
        ("missing-title", "guides/repotting.html"),
        ("duplicate-title", "blog/open-day.html"),
        ("missing-description", "guides/compost.html"),
        ("dead-end", "thanks.html"),
    }


def test_the_overview_and_tables_can_be_read_searched_and_sorted(demo, show):
    tab = show(demo / "report.html")
    assert tab.locator("#tiles strong").all_inner_texts() == ["5", "4", "2", "29", "156", "13"]
    assert tab.locator("#depth-chart b").all_inner_texts() == ["1", "6", "12", "9", "1"]
    expect(tab.locator("#status-chart")).to_contain_text("Not found (404)3")
    expect(tab.locator("#partial")).to_be_hidden()

    tab.get_by_label("Search findings").fill("TALLER cousin")
    assert column(tab, "findings", 2) == ["/plants/ferns/tree-fern.html"]
    tab.get_by_label("Search findings").fill("")
    tab.locator("#kind-filter").get_by_text("Broken links").click()
    tab.locator("#findings th").get_by_text("URL").click()
    assert column(tab, "findings", 2) == ["/guides/soil.html", "/plants/ferns/tree-fern.html"]
    tab.locator("#findings th").get_by_text("URL").click()
    assert column(tab, "findings", 2) == ["/plants/ferns/tree-fern.html", "/guides/soil.html"]

    tab.locator("#pages").get_by_text("Show more").click()
    assert len(column(tab, "pages", 1)) == 35
    skips = dict(zip(column(tab, "skips", 2), column(tab, "skips", 3), strict=True))
    assert skips["URL rule 1 (/cart/)"] == "10"


def test_the_panel_explains_a_url_as_the_command_does(demo, show):
    tab = show(demo / "report.html")
    with linksieve.open_graph(demo / "example.crawl") as graph:
        for path in ("/cart/?add=mint", "/plants/herbs/mint.html", "/account/login.html", "/"):
            said = graph.explain(path)
            tab.get_by_label("Find a page").fill(path)
            tab.keyboard.press("Enter")
            expect(tab.locator("#panel")).to_contain_text(said.detail)
            for heading, urls in (("Path from", said.path), ("Linked from", said.referrers)):
                listed = in_panel(tab, heading)
                wanted = ["/" + url.split("/", 3)[3] for url in urls]
                assert listed == wanted if heading == "Path from" else set(listed) == set(wanted)


def test_the_picture_can_be_clicked_and_zoomed_in_both_themes(report_of, show):
    tab = show(report_of({"/": page("/a", "/gone"), "/a": page("/", "/gone")}))
    backgrounds = set()
    for _ in range(2):
        backgrounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
        failed = painted(tab, "failed")
        assert 0 < failed["pixels"] < painted(tab, "fetched")["pixels"]
        tab.locator("#theme").click()
    assert len(backgrounds) == 2

    tab.locator("#picture").click(position={"x": failed["x"], "y": failed["y"]})
    expect(tab.locator("#panel")).to_contain_text("HTTP 404 Not Found")
    expect(tab.locator("#panel")).to_contain_text("Linked from 2")
    tab.keyboard.down("Control")
    tab.mouse.wheel(0, -300)
    tab.wait_for_function(f"() => ({FIND_COLOUR})('failed').pixels > {2 * failed['pixels']}")


def test_page_text_is_shown_and_never_run(report_of, show, browser):
    escaped = MARKUP.replace("<", "&lt;")
    links = f'<a href="/gone?{escaped}">{escaped}</a><a href="javascript:alert(3)">x</a>'
    routes = {
        "/": page("/a", "/away", "/%3Cb%3E%E2%80%AE/x", title=escaped, body=links),
        "/a": page("/", title=escaped),
        "/away": Reply(status=302, headers={"Location": "javascript:alert(4)"}),
    }
    path = report_of(routes)
    tab = show(path)
    expect(tab.locator("#findings")).to_contain_text(f"“{MARKUP}”")
    expect(tab.locator("#findings")).to_contain_text("javascript:alert(4)")
    expect(tab.locator("#findings")).to_contain_text("/%3Cb%3E%E2%80%AE/x")
    for row in tab.locator("#pages tbody a").all():
        row.click()
        assert tab.locator("#panel a[target]").get_attribute("href").startswith("http://127.0.0.1:")
    expect(tab.locator("#subtitle")).to_contain_text(MARKUP)
    assert (tab.locator("img").count(), tab.locator("script").count()) == (0, 2)

    with closing(browser.new_context(java_script_enabled=False, offline=True)) as context:
        tab = context.new_page()
        tab.goto(path.as_uri())
        assert MARKUP in tab.locator("noscript").inner_text()
        assert (tab.locator("img").count(), tab.locator("script").count()) == (0, 2)


def test_a_large_site_folds_and_any_page_can_be_found(report_of, show):
    def listing(hit):
        return page(*(f"{hit.path}{n}/{m}" for n in range(12) for m in range(30)))

    routes = {"/": page(*(f"/part{n}/" for n in range(20))), "*": listing}
    path = report_of(routes, max_depth=1, respect_robots=False)
    assert path.stat().st_size < 200_000
    tab = show(path)
    expect(tab.locator("#partial")).to_contain_text("Not requested: 7,200 URLs")
    assert len(column(tab, "pages", 1)) == 20

    rim = painted(tab, "queued")
    tab.locator("#picture").hover(position={"x": rim["x"], "y": rim["y"]})
    expect(tab.locator("#tooltip")).to_contain_text("361 URLs")
    tab.get_by_label("Find a page").fill("part17/11/29")
    tab.keyboard.press("Enter")
    painted(tab, "queued")
    tab.locator("#picture").hover()
    expect(tab.locator("#tooltip")).to_contain_text("/part17/11/29")


def test_links_that_are_left_out_are_counted(report_of, show, monkeypatch):
    monkeypatch.setattr(writer, "MOST_LINKS", 2)
    tab = show(report_of({"/": page("/a", "/b"), "*": page("/")}))
    expect(tab.locator("#notes")).to_contain_text("leaves out 2 links")


@pytest.mark.parametrize(("settings", "nodes"), [({}, 1), ({"exclude": "."}, 0)])
def test_a_crawl_that_got_nowhere_still_has_a_report(report_of, show, settings, nodes):
    assert len(column(show(report_of({}, **settings)), "pages", 1)) == nodes


def test_the_download_has_the_rows_of_a_search_with_all_their_referrers(shop, show):
    path, origin = shop
    tab = show(path, "#findings?kind=broken")
    assert len({row["url"] for row in downloaded(tab, "findings")}) == 33

    tab.get_by_label("Search findings").fill("/gone")
    rows = downloaded(tab, "findings")
    assert [row["referrer"] for row in rows] == [
        f"{origin}/",
        *(f"{origin}/shelf/{n}" for n in range(8)),
    ]
    assert rows[0] == {
        "kind": "broken",
        "severity": "error",
        "url": f"{origin}/gone",
        "detail": "HTTP 404 Not Found",
        "response_status": "404",
        "related": "",
        "pattern": "",
        "encoded_url": f"{origin}/gone",
        "referrer": f"{origin}/",
        "anchor_text": """'=1+1;'@SUM("a", b)""",
    }

    tab.get_by_label("Search skipped URLs").fill("cart/39")
    [skipped] = downloaded(tab, "skips")
    assert (skipped["url"], skipped["referrer"]) == (f"{origin}/cart/39", f"{origin}/")
    assert len(downloaded(tab, "pages")) == 47


def test_print_holds_every_row_and_cuts_nothing(shop, show):
    tab = show(shop[0], color_scheme="dark")
    findings, _, others = "".join(printed(tab)).partition("Mapofthesite")
    for n in range(30):
        assert f"/lost/{n}HTTP404NotFound" in findings
    for n in range(8):
        assert f"/shelf/{n}“to/gone”" in findings
    assert LONG in findings
    assert "".join(f"/cart/{n}" for n in sorted(range(40), key=str)[-3:]) in others
    assert [n for n in range(30) if f"/lost/{n}404" not in others] == []
    assert others.count("/cart/") == 41  # one is the rule
    assert len(column(tab, "findings", 1)) == 20


def test_on_a_phone_a_finding_is_seen_whole_and_nothing_scrolls_sideways(shop, show):
    tab = show(shop[0], "#findings", **PHONE)
    for cell in tab.locator("#findings tbody tr:first-child td").all():
        expect(cell).to_be_in_viewport(ratio=1)
    tab.get_by_label("Search findings").fill(LONG)
    tab.locator("#findings tbody a").first.tap()
    expect(tab.locator("#panel h3")).to_be_in_viewport()
    overflowing = """() => [...document.querySelectorAll("body *")].filter(each =>
        each.getBoundingClientRect().right > 390
        || (each.tagName !== "INPUT" && each.scrollWidth > each.clientWidth + 1)
    ).map(each => each.tagName)"""
    assert tab.evaluate(overflowing) == []


def test_on_the_map_one_finger_scrolls_and_two_zoom(shop, show):
    tab = show(shop[0], "#map", **PHONE)
    devtools = tab.context.new_cdp_session(tab)
    box = tab.locator("#picture").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def touch(*moments):
        for kind, points in zip(["Start", *["Move"] * len(moments)], moments, strict=False):
            fingers = [{"x": x + across, "y": y + down} for across, down in points]
            event = {"type": f"touch{kind}", "touchPoints": fingers}
            devtools.send("Input.dispatchTouchEvent", event)
        devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    before, top = painted(tab, "fetched")["pixels"], tab.evaluate("scrollY")
    touch(*([(-spread, 0), (spread, 0)] for spread in (80, 70, 60, 50)))
    assert painted(tab, "fetched")["pixels"] < 0.7 * before
    assert tab.evaluate("[scrollY, visualViewport.scale]") == [top, 1]
    touch(*([(0, -down)] for down in range(0, 150, 30)))
    tab.wait_for_function(f"() => scrollY > {top} + 50")


def test_urls_in_any_script_are_readable_and_found_however_they_are_typed(shop, show, browser):
    path, origin = shop
    tab = show(path)
    for typed in ("旧", "ЧАЙ", f"{origin}/旧", origin + quote("/旧"), quote("旧").lower()):
        tab.get_by_label("Search findings").fill(typed)
        assert column(tab, "findings", 2) == ["/旧"]
    assert column(tab, "findings", 3) == ["redirects to /чай/нема (HTTP 404 Not Found)"]
    tab.locator("#findings tbody a").first.click()
    expect(tab.locator("#panel a[target]")).to_have_text(f"{origin}/旧")
    for typed in ("E\u0301mile", "emile"):
        tab.get_by_label("Search pages").fill(typed)
        assert column(tab, "pages", 1) == ["/Émile"]
    for typed in ("пример", "xn--e1afmkfd", "http://xn--e1afmkfd.invalid/книга"):
        tab.get_by_label("Search skipped URLs").fill(typed)
        assert column(tab, "skips", 4) == ["http://пример.invalid/книга"]

    with closing(browser.new_page(java_script_enabled=False, offline=True)) as plain:
        plain.goto(path.as_uri())
        assert f"{origin}/抹茶" in plain.locator("noscript").inner_text()


def test_a_search_shows_what_matched(shop, show):
    path, origin = shop
    tab = show(path, "#findings?kind=broken")
    tab.get_by_label("Search findings").fill(f"{origin}/shelf/7")
    assert column(tab, "findings", 4)[0].startswith("/shelf/7")
    tab.get_by_label("Search findings").fill(f"{origin}/lost/1")
    assert column(tab, "findings", 2) == ["/lost/1"]
    tab.get_by_label("Search skipped URLs").fill("cart/39")
    assert column(tab, "skips", 4) == ["/cart/39"]
    tab.get_by_label("Search pages").fill("failed gone")
    assert column(tab, "pages", 1) == ["/gone"]


def test_sorting_is_by_the_readers_alphabet_and_the_arrow_tells_the_truth(shop, show):
    tab = show(shop[0])
    tab.get_by_label("Search pages").fill("200 page")
    tab.locator("#pages th").get_by_text("URL").click()
    names = column(tab, "pages", 1)
    assert (names[1:4], names[-2:]) == (["/apple", "/Émile", "/shelf/0"], ["/zebra", "/抹茶"])
    tab.locator("#findings th").get_by_text("Found on").click()
    expect(tab.locator("#findings th[aria-sort=descending]")).to_have_text("Found on")
    assert column(tab, "findings", 3)[0] != ""
    assert "more" in column(tab, "findings", 4)[0]


def test_back_returns_to_the_row_that_the_reader_left(shop, show):
    tab = show(shop[0])
    tab.locator("#priorities").get_by_text("Broken links").click()
    expect(tab.locator("#findings h2")).to_be_in_viewport()
    tab.locator("#findings").get_by_text("Show more").press("Enter")
    tab.keyboard.press("Tab")
    link = tab.locator("#findings tbody tr:nth-child(21) a").first
    expect(link).to_be_focused()
    tab.keyboard.press("Enter")
    expect(tab.locator("#panel h3")).to_have_text(link.inner_text())
    expect(tab.locator("#panel")).to_be_focused()
    passed_on = show(shop[0], "#" + tab.url.partition("#")[2])
    expect(passed_on.locator("#panel h3")).to_have_text(link.inner_text())
    expect(passed_on.locator("#panel h3")).to_be_in_viewport()

    tab.go_back()
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()
    tab.go_back()
    expect(tab.locator("#priorities")).to_be_in_viewport()
    expect(tab.locator("#kind-filter [aria-current=true]")).to_contain_text("All")


def test_the_wheel_scrolls_past_the_map(shop, show):
    tab = show(shop[0], "#map")
    top = tab.evaluate("scrollY")
    tab.locator("#picture").hover()
    tab.mouse.wheel(0, 200)
    tab.wait_for_function(f"() => scrollY > {top} + 100")


def test_the_panel_ranks_only_pages_and_lists_a_pages_broken_links(shop, show):
    tab = show(shop[0])
    assert len(ranked := in_panel(tab, "PageRank")) == 13
    assert "/gone" not in ranked
    tab.locator("#panel").get_by_text("/shelf/3").click()
    assert in_panel(tab, "Faulty links") == ["/gone"]


def test_a_filtered_table_is_printed_alone_with_its_headings_on_each_sheet(report_of, show):
    shelves = [f"/shelf/{n}" for n in range(150)]
    routes = {path: page("/gone", title=path) for path in shelves}
    tab = show(report_of({"/": page(*shelves, "/lost", "/cart"), **routes}, exclude="/cart"))
    tab.locator("#priorities").get_by_text("Broken links").click()
    tab.get_by_label("Search findings").fill("/gone")
    sheets = printed(tab)
    assert 1 < len(sheets) < 6
    assert all("Brokenlinkswith“/gone”KINDURLDETAILFOUNDON" in sheet for sheet in sheets)
    text = "".join(sheets)
    assert [path for path in shelves if f"{path}“to/gone”" not in text] == []
    assert [each for each in ("/lost", "/cart", "Whattofix", "Mapofthesite") if each in text] == []
    expect(tab.locator("#priorities")).to_be_visible()

    tab.locator("#kind-filter").get_by_text("All").click()
    tab.get_by_label("Search findings").fill("")
    tab.get_by_label("Search pages").fill("/shelf/149")
    [sheet] = printed(tab)
    assert "/shelf/149" in sheet
    assert "/gone" not in sheet


def test_downloads_have_urls_that_can_be_read(shop, show):
    path, origin = shop
    tab = show(path)
    tab.get_by_label("Search findings").fill("旧")
    [row] = downloaded(tab, "findings")
    assert (row["url"], row["related"]) == (f"{origin}/旧", f"{origin}/чай/нема")
    assert row["encoded_url"] == origin + quote("/旧")
    assert f"{origin}/抹茶" in [row["url"] for row in downloaded(tab, "pages")]
    assert "http://пример.invalid/книга" in [row["url"] for row in downloaded(tab, "skips")]


def test_a_link_in_the_overview_drops_the_search_and_the_menu_keeps_it(shop, show):
    tab = show(shop[0])
    search, count = tab.get_by_label("Search findings"), tab.locator("#findings .count")
    for _ in range(2):  # the second time, the kind is already chosen
        search.fill("/gone")
        expect(tab.locator("#kind-filter a", has_text="Broken links")).to_have_text("Broken links1")
        tab.locator("nav").get_by_text("Findings").click()
        expect(count).to_contain_text("1 finding with “/gone”")
        tab.locator("#priorities").get_by_text("Broken links").click()
        expect(search).to_have_value("")
        expect(count).to_contain_text("33 findings, out of")
        expect(tab.locator("#kind-filter [aria-current=true]")).to_have_text("Broken links33")


def test_more_kinds_leads_to_all_findings(demo, show):
    tab = show(demo / "report.html", "#findings?kind=broken&search=fern")
    assert len(column(tab, "findings", 1)) == 1
    tab.locator("#priorities").get_by_text("more kinds").click()
    assert len(column(tab, "findings", 1)) == 11


def test_findings_are_shown_in_the_order_of_the_audit(serve, show, tmp_path):
    hidden = '<meta name="robots" content="noindex">'
    routes = {"/": page("/a", "/b", "/c", "/gone", body=hidden), "/gone": Reply(status=404)}
    audit = linksieve.audit_graph(linksieve.crawl(serve({**routes, "*": page(body=hidden)}).url()))
    audit.findings = sorted(audit.findings, key=lambda finding: finding.kind != "noindex")
    audit.write_html(tmp_path / "report.html")
    tab = show(tmp_path / "report.html")
    for listed in ("#priorities li a", "#findings tbody td:first-child"):
        assert tab.locator(listed).all_inner_texts()[:2] == ["Noindex site", "Broken links"]
    expect(tab.locator("#priorities li").first).to_contain_text("1 warning on 4 pages")


@pytest.mark.parametrize("width", [320, 390])
def test_on_a_phone_the_menu_stays_within_reach(shop, show, width):
    tab = show(shop[0], **PHONE | {"viewport": {"width": width, "height": 700}})
    for name, section in (("Skipped", "skips"), ("Map", "map"), ("Findings", "findings")):
        tab.locator("nav").get_by_text(name).tap()
        for control in tab.locator("nav > *").all():
            expect(control).to_be_in_viewport(ratio=1)
            box = control.bounding_box()
            assert min(box["width"], box["height"]) >= 44
        heading = tab.locator(f"#{section} h2")
        expect(heading).to_be_in_viewport()
        assert heading.bounding_box()["y"] >= box["y"] + box["height"]
    controls = tab.locator(".chips a, .download, .zoom button, th button, input, .count .more")
    assert min(control.bounding_box()["height"] for control in controls.all()) >= 44
