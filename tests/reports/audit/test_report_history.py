"""With a history, the report opens with what is new and what was mended."""

import pytest
from loopback import Reply, page, redirect
from playwright.sync_api import expect

import linksieve
from linksieve.reports.audit import history

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")


def sound(name, *links):
    return page("/", *links, title=name, body=f'<meta name="description" content="{name}">')


@pytest.fixture
def site(serve, tmp_path):
    """After two runs, between which three faults were mended and two were made."""
    kept = ["/a", "/b", "/back", "/always-gone"]
    site = serve({"/": sound("home", *kept, "/typo"), "/a": sound("a"), "/b": sound("")})
    linksieve.crawl(site.url(), store=tmp_path / "a.crawl").close()
    site.routes |= {"/": sound("home", *kept), "/back": sound("back")}
    site.routes |= {"/a": sound("a", "/lost", "/1"), "/b": sound("b")}
    site.routes |= {"/1": redirect("/2"), "/2": redirect("/b")}
    update(site, tmp_path)
    return site


def update(site, folder, **settings):
    linksieve.crawl(site.url(), store=folder / "a.crawl", update=True, **settings).close()


def changed(tab, side):
    kinds = tab.locator(f"#{side} > ul > li").all()
    return {k.locator("b").inner_text(): k.locator(".page").all_inner_texts() for k in kinds}


def test_it_opens_with_what_is_new_and_mended(site, cli, show, tmp_path):
    cli("audit", "a.crawl", "--html", "report.html")
    tab = show(tmp_path / "report.html")
    assert tab.locator("main > :visible").first.get_attribute("id") == "changes"
    assert changed(tab, "new") == {"Broken links": ["/lost"], "Redirect chains": ["/1"]}
    assert changed(tab, "mended") == {
        "Broken links": ["/back", "/typo"],
        "Missing titles": ["/b"],
        "Missing descriptions": ["/b"],
    }
    tab.locator("#new").get_by_text("/lost").click()
    expect(tab.locator("#panel")).to_contain_text("Broken links: HTTP 404")


def test_what_the_audit_ignores_is_neither_new_nor_mended(site, cli, show, tmp_path):
    ignored = ["--accept-status", "404", "--ignore-findings", "missing-title"]
    cli("audit", "a.crawl", "--html", "report.html", *ignored)
    tab = show(tmp_path / "report.html")
    assert [*changed(tab, "new"), *changed(tab, "mended")] == [
        "Redirect chains",
        "Missing descriptions",
    ]


def test_a_fault_that_the_crawl_no_longer_sees_is_not_mended(site, show, tmp_path):
    site.routes["/a"] = Reply(status=404)  # which had the links to /lost and /1
    update(site, tmp_path, exclude="/always-gone")
    with linksieve.open_graph(tmp_path / "a.crawl") as graph:
        linksieve.audit_graph(graph).write_html(tmp_path / "report.html")
    tab = show(tmp_path / "report.html")
    assert (changed(tab, "new"), changed(tab, "mended")) == ({"Broken links": ["/a"]}, {})


def test_a_closed_audit_is_compared_as_of_its_own_run(site, show, tmp_path):
    with linksieve.open_graph(tmp_path / "a.crawl") as graph:
        audit = linksieve.audit_graph(graph)
        with graph.as_of(1) as first:
            linksieve.audit_graph(first).write_html(tmp_path / "first.html")
    expect(show(tmp_path / "first.html").locator("#changes")).to_be_hidden()

    update(site, tmp_path)
    audit.write_html(tmp_path / "report.html")
    assert changed(show(tmp_path / "report.html"), "new")["Broken links"] == ["/lost"]

    def crawl_afresh():
        linksieve.crawl(site.url(), store=tmp_path / "a.crawl", fresh=True).close()

    for lose_history in (crawl_afresh, (tmp_path / "a.crawl").unlink):
        lose_history()
        audit.write_html(tmp_path / "report.html")
        tab = show(tmp_path / "report.html")
        expect(tab.locator("#changes")).to_be_hidden()
        expect(tab.locator("#notes")).to_contain_text("Not compared with the last run")


def test_only_the_report_pays_for_the_comparison(site, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "comparison_of", lambda *_: pytest.fail("it was compared"))
    with linksieve.open_graph(tmp_path / "a.crawl") as graph:
        assert linksieve.audit_graph(graph).counts["broken"] == 2
