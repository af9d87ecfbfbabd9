import json
import subprocess
import sys
from contextlib import closing

import pytest
from loopback import ROOT, Reply, Site, page
from playwright.sync_api import expect, sync_playwright

import linksieve
from linksieve.audit import report as writer

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")

QUIET = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run"),
]
MARKUP = "</noscript></script><img src=x onerror=alert(1)><script>alert(2)</script>$script"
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


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser):
    """Open a report offline. Any request, dialog or error fails the test."""
    context = browser.new_context(offline=True, reduced_motion="reduce")
    noise = []

    def open_report(path):
        tab = context.new_page()
        tab.on("request", lambda sent: sent.url.startswith("http") and noise.append(sent.url))
        tab.on("dialog", lambda dialog: (noise.append(dialog.message), dialog.dismiss()))
        tab.on("pageerror", noise.append)
        tab.on("console", lambda said: said.type == "error" and noise.append(said.text))
        tab.goto(path.as_uri())
        expect(tab.locator("#legend")).to_contain_text("PageRank", timeout=30_000)
        return tab

    yield open_report
    context.close()
    assert noise == []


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


def column(tab, section, number):
    return tab.locator(f"#{section} tbody td:nth-child({number})").all_inner_texts()


def painted(tab, tone):
    tab.evaluate("new Promise(done => setTimeout(() => requestAnimationFrame(done), 60))")
    return tab.evaluate(FIND_COLOUR, tone)


def test_the_demo_finds_what_was_planted_in_its_site(demo, cli):
    lines = cli("audit", demo / "example.crawl", "--json").stdout.splitlines()
    assert [(each["kind"], each["url"].split("/", 3)[3]) for each in map(json.loads, lines)] == [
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
    ]


def test_the_overview_and_tables_can_be_read_searched_and_sorted(demo, show):
    tab = show(demo / "report.html")
    assert tab.locator("#tiles strong").all_inner_texts() == ["29", "156", "13", "5", "4", "2"]
    assert tab.locator("#depth-chart b").all_inner_texts() == ["1", "6", "12", "9", "1"]
    expect(tab.locator("#status-chart")).to_contain_text("404 not found3")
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
        for path in ("/cart/?add=mint", "/plants/herbs/mint.html"):
            said = graph.explain(path)
            tab.get_by_label("Find a page").fill(path)
            tab.keyboard.press("Enter")
            expect(tab.locator("#panel")).to_contain_text(said.detail)
            for heading, urls in (("Path from", said.path), ("Linked from", said.referrers)):
                listed = tab.locator(f"#panel h4:has-text('{heading}') + ul li").all_inner_texts()
                assert listed == ["/" + url.split("/", 3)[3] for url in urls]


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
    tab.mouse.wheel(0, -300)
    assert painted(tab, "failed")["pixels"] > 2 * failed["pixels"]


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
    expect(tab.locator("#findings")).to_contain_text("/<b>%E2%80%AE/x")
    for row in tab.locator("#pages tbody button").all():
        row.click()
        assert tab.locator("#panel a").get_attribute("href").startswith("http://127.0.0.1:")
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
