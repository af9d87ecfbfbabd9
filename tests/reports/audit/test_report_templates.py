"""In the report, a template's fault is one row, and each of its occurrences can still be found."""

from contextlib import closing
from dataclasses import replace

import pytest
from loopback import page
from playwright.sync_api import expect
from report_reading import column, downloaded, in_panel

import linksieve
from linksieve.reports.audit.finding import Finding

PATTERN = "/catalogue/*/reviews/"
ITEMS = 30


@pytest.fixture
def site(serve):
    return serve({"/": page(*(f"/catalogue/{n}/" for n in range(ITEMS))), "*": page("/")})


@pytest.fixture
def report_with(site, tmp_path):
    """With this many broken links to reviews, as one finding, and one other broken link."""

    def broken(path, source):
        return Finding("broken", site.url(path), "HTTP 500", [site.url(source)], ["Reviews"])

    def write(count):
        singles = [
            broken(f"/catalogue/{n}/reviews/", f"/catalogue/{n % ITEMS}/") for n in range(count)
        ]
        pages = sorted({single.referrers[0] for single in singles})
        merged = replace(singles[0], referrers=pages, anchor_texts=["Reviews"] * len(pages))
        audit = linksieve.audit_graph(linksieve.crawl(site.url()))
        audit.findings = [replace(merged, pattern=PATTERN, occurrences=singles), broken("/x", "/")]
        audit.write_html(tmp_path / "report.html")
        return tmp_path / "report.html"

    return write


def test_the_pattern_is_one_row_that_opens(report_with, show, browser):
    tab = show(path := report_with(ITEMS))
    assert column(tab, "findings", 2) == [f"{PATTERN}\n30 occurrences", "/x"]
    expect(tab.locator("#priorities")).to_contain_text("2 errors on 31 pages")
    tab.locator("#findings").get_by_text("30 occurrences").click()
    expect(tab.locator("#findings .count")).to_contain_text("20 of 30 occurrences")
    assert column(tab, "findings", 4)[7] == "/catalogue/7/“Reviews”"
    tab.go_back()
    expect(tab.locator("#findings .count")).to_have_text("2 findings")

    with closing(browser.new_page(java_script_enabled=False, offline=True)) as plain:
        plain.goto(path.as_uri())
        assert f"{PATTERN} (30 occurrences)" in plain.locator("noscript").inner_text()


def test_search_the_panel_and_the_download_have_each_occurrence(site, report_with, show):
    tab = show(report_with(ITEMS))
    rows = [(row["url"], row["referrer"], row["pattern"]) for row in downloaded(tab, "findings")]
    items = [site.url(f"/catalogue/{n}/") for n in range(ITEMS)]
    assert rows[:-1] == [(f"{item}reviews/", item, PATTERN) for item in items]

    for typed in (f"{items[27]}reviews/", items[27], "27/rev"):
        tab.get_by_label("Search findings").fill(typed)
        assert column(tab, "findings", 2) == [f"/catalogue/27/reviews/\n1 of 30 in {PATTERN}"]
    assert [row["url"] for row in downloaded(tab, "findings")] == [f"{items[27]}reviews/"]
    tab.get_by_label("Search findings").fill(PATTERN)
    assert column(tab, "findings", 2) == [f"{PATTERN}\n30 occurrences"]

    tab.get_by_label("Find a page").fill(items[27])
    tab.keyboard.press("Enter")
    assert in_panel(tab, "Faulty links") == ["/catalogue/27/reviews/"]
    tab.locator("#panel").get_by_text("/catalogue/27/reviews/").click()
    expect(tab.locator("#panel")).to_contain_text("Broken links: HTTP 500")
    assert in_panel(tab, "Linked from") == ["/catalogue/27/"]


def test_100_000_occurrences_take_little_room(report_with, show):
    path = report_with(100_000)
    assert path.stat().st_size < 600_000
    tab = show(path, "#findings?search=/99999/")
    assert column(tab, "findings", 2) == [f"/catalogue/99999/reviews/\n1 of 100,000 in {PATTERN}"]
