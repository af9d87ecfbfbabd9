import csv
import json
import shutil
import sqlite3
from contextlib import closing

import pytest
import turbohtml
from loopback import Reply, page, redirect

import linksieve
from linksieve import Change

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")

NOINDEX = "<meta name=robots content=noindex>"


def note(name, *hrefs, head="", text="Steep for three minutes."):
    head += f"<meta name=description content='All about {name}'>"
    return page("/", *hrefs, title=name, head=head, body=f"<main><h1>{name}</h1><p>{text}</main>")


@pytest.fixture
def site(serve):
    return serve({"/": note("Home", "/a", "/b"), "/a": note("A"), "/b": note("B")})


@pytest.fixture
def crawl(site, tmp_path):
    """Each call gives a file of its own. With `update`, that begins as a copy of the last."""
    made = []

    def run(**settings):
        made.append(path := tmp_path / f"{len(made)}.crawl")
        if settings.get("update"):
            shutil.copy(made[-2], path)
        linksieve.crawl(site.url(), store=path, retries=0, **settings).close()
        return linksieve.open_graph(path)

    return run


def outline(site, diff):
    return [
        (
            site.path(row.url),
            row.kind,
            *(f"+{finding.kind}" for finding in row.new_findings),
            *(f"-{finding.kind}" for finding in row.mended_findings),
        )
        for row in diff.changes
    ]


@pytest.mark.parametrize(("reply", "status"), [(Reply(status=500), 500), (None, None)])
def test_a_page_that_fails_in_an_update_is_as_broken_as_in_a_fresh_crawl(
    site, crawl, reply, status
):
    site.routes["/a"] = page("/")  # which has findings of its own
    good, first = site.routes["/a"], crawl()
    site.routes["/a"] = reply
    updated = crawl(update=True)
    assert updated.nodes["/a"].state == "fetched"
    site.routes["/a"] = good
    mended = crawl(update=True)
    site.routes["/a"] = reply
    fresh = crawl()

    url, diff = site.url("/a"), linksieve.diff_graphs(first, updated)
    failure = {"status": (200, status), "indexability": ("indexable", "error")}
    assert diff.changes == [
        Change("changed", url, failure),
        Change("broken", url, {}, [site.url()]),
    ]
    assert diff.changes == linksieve.diff_graphs(first, fresh).changes
    assert diff.failures("broken") == {"broken": 1}
    errors = [
        [finding for finding in linksieve.audit_graph(graph).findings if finding.kind == "broken"]
        for graph in (updated, fresh, mended)
    ]
    assert errors[0] == errors[1] != errors[2] == []
    back = linksieve.diff_graphs(updated, mended)
    assert outline(site, back) == [("/a", "changed"), ("/a", "mended")]
    assert back.changes == linksieve.diff_graphs(fresh, mended).changes


def test_a_page_that_only_asks_for_patience_is_no_news(site, crawl):
    old = crawl()
    site.routes["/a"] = Reply(status=429)
    new = crawl(update=True)
    assert "stale" in new.nodes["/a"].metadata
    assert linksieve.diff_graphs(old, new).changes == []
    assert "broken" not in linksieve.audit_graph(new).counts


def test_link_checks_are_forgotten_when_they_are_turned_off(site, crawl):
    site.routes["/a"] = lambda hit: Reply(
        note("A", text="<img src=/i.gif>"),
        304 if hit.headers["If-None-Match"] else 200,
        {"ETag": "1"},
    )
    assert "broken" in linksieve.audit_graph(old := crawl(check_links=True)).counts
    assert (
        "broken" not in linksieve.audit_graph(new := crawl(update=True, check_links=False)).counts
    )
    assert linksieve.diff_graphs(old, new).changes == []  # nobody knows that it was mended


def test_a_blocked_page_has_its_line_even_if_only_blocked_pages_link_to_it(site, crawl):
    site.routes |= {"/a": note("A", "/a/deep"), "/a/deep": note("Deep")}
    old = crawl()
    site.routes["/robots.txt"] = Reply("User-agent: *\nDisallow: /a\n", type="text/plain")
    diff = linksieve.diff_graphs(old, new := crawl())
    assert outline(site, diff) == [("/a", "blocked"), ("/a/deep", "blocked")]
    assert {row.changes["robots"] for row in diff.changes} == {(None, new.explain("/a").detail)}
    assert (diff.failures("blocked"), diff.failures("removed")) == ({"blocked": 2}, {})


def test_a_moved_page_is_compared_with_where_its_redirects_end(site, crawl):
    def canonical(path):
        return f"<link rel=canonical href={path}>"

    site.routes["/a"] = note("A", head=canonical("/a"))
    old = crawl(keep_text=True)
    site.routes |= {"/a": redirect("/via", 301), "/via": redirect("/new", 301)}
    site.routes["/new"] = note("A", head=NOINDEX + canonical("/new"), text="Boil it.")
    diff = linksieve.diff_graphs(old, crawl(keep_text=True))
    moved = diff.changes[0]
    assert (moved.url, moved.changes["status"]) == (site.url("/a"), (200, 301))
    assert (moved.moved_to, [*moved.target_changes]) == (
        site.url("/new"),
        ["indexability", "content"],
    )
    assert moved.lines == ["- Steep for three minutes.", "+ Boil it."]
    assert diff.failures("noindex,moved,title") == {"moved": 1, "noindex": 1}


def test_lost_hreflang_and_structured_data_are_fields(site, crawl):
    json_ld = '{"@graph": [{"@type": ["Product"], "offers": {"@type": "Offer"}}]}'
    head = f"<script type=application/ld+json>{json_ld}</script>"
    head += "<link rel=alternate hreflang=de href=/a>"
    item = "<p itemscope itemtype=https://schema.org/Recipe>"
    site.routes["/a"] = note("A", head=head + item)
    old, plain = crawl(audit=True), crawl()
    site.routes["/a"] = note("A", head=item)
    lost = {
        "hreflang": ([f"de {site.url('/a')}"], []),
        "structured_data": (["Offer", "Product", "Recipe"], ["Recipe"]),
    }
    diff = linksieve.diff_graphs(old, new := crawl(audit=True))
    assert diff.changes == [Change("changed", site.url("/a"), lost)]
    assert (diff.failures("hreflang"), diff.failures("warning")) == ({"hreflang": 1}, {})
    assert linksieve.diff_graphs(old, plain).changes == []
    assert linksieve.diff_graphs(plain, new).changes == []


def test_a_finding_goes_on_the_row_of_the_page_that_caused_it(site, crawl):
    site.routes["/a"] = note("A", text="<img src=/i.gif>")
    site.routes["/i.gif"] = Reply("GIF", type="image/gif")
    old = crawl(audit=True)
    site.routes |= {"/a": note("A", text="<img src=/i.gif alt=Pot>"), "/b": note("Home", "/#nope")}
    diff = linksieve.diff_graphs(old, new := crawl(audit=True))
    assert outline(site, diff) == [
        ("/b", "changed", "+broken-fragment", "+duplicate-title", "+duplicate-description"),
        ("/a", "findings", "-missing-alt"),
    ]
    assert diff.failures("error") == {"broken-fragment": 1}
    assert diff.failures("missing-alt") == {}
    assert linksieve.diff_graphs(old, new, findings=False).changes == old.diff(new)


def test_a_finding_that_a_field_already_tells_is_not_repeated_and_still_fails(site, crawl):
    old = crawl()
    site.routes["/a"] = note("A").replace("<title>A", "<title>")
    diff = linksieve.diff_graphs(old, crawl())
    assert outline(site, diff) == [("/a", "changed")]
    assert diff.failures("warning") == {"missing-title": 1}


def test_findings_do_not_come_and_go_with_noise(site, crawl):
    def night(*times):
        for path, ms in zip(("/a", "/b"), times, strict=True):
            faulty = f"<script type=application/ld+json>{{'t': {ms}}}</script>"
            site.routes[path] = note("Same", head=f"{faulty}<footer>Page: {ms}ms</footer>")
        return crawl(audit=True)

    old, new = night(1, 1), night(2, 3)
    assert linksieve.audit_graph(old).counts != linksieve.audit_graph(new).counts
    assert linksieve.diff_graphs(old, new).changes == []


def test_a_new_link_to_a_redirect_into_a_known_failure_is_broken(site, crawl):
    site.routes |= {"/a": note("A", "/via"), "/via": redirect("/gone")}
    site.routes |= {"/b": note("B", "/far"), "/far": redirect("/a")}
    old = crawl()
    site.routes["/far"] = redirect("/via")
    assert linksieve.diff_graphs(old, crawl()).failures("broken") == {"broken": 1}


@pytest.mark.parametrize("keep_html", [False, True])
@pytest.mark.parametrize("lacking", ["text_blocks", "text_blocks text_hash timed_lines"])
def test_a_file_of_an_older_release_is_compared_by_what_it_has(site, crawl, lacking, keep_html):
    def night(n):
        site.routes["/a"] = note("A", text=f"{n} minutes ago")
        site.routes["/b"] = note("B", text=f"€{n}")
        return crawl(keep_html=keep_html and n == 1)

    old, new = night(1), night(2)
    with closing(sqlite3.connect(old.path, isolation_level=None)) as db:
        for column in lacking.split():
            db.execute(f"UPDATE visits SET {column} = NULL")
    assert [site.path(row.url) for row in old.diff(new)] == ["/a", "/b"][keep_html:]


HOSTILE = "=1+1 <script>alert(1)</script> \x1b[31m"


@pytest.fixture
def files(site, crawl):
    site.routes["/a"] = note("A", text="A berth costs 12 euros.<aside>Tip 1</aside>")
    crawl(keep_html=True)
    text = f"A berth costs 15 euros.<p>{HOSTILE.replace('<', '&lt;')}<aside>Tip 2</aside>"
    site.routes |= {"/a": note("A", text=text), "/b": Reply(status=404)}
    crawl(keep_html=True)
    return "0.crawl", "1.crawl"


def test_the_command_shows_lines_and_fails_on_what_it_is_told(cli, files):
    done = cli("diff", *files, "--fail-on", "blocked,title")
    assert "- A berth costs 12 euros.\n" in done.stdout and "\x1b" not in done.stdout
    assert done.stderr == "2 changed, 1 broken\n"
    done = cli("diff", *files, "--fail-on", "error,content", "--json", status=1)
    assert done.stderr.endswith("The check failed: 1 broken, 1 content.\n")
    assert json.loads(done.stdout.splitlines()[0])["lines"][:2] == [
        "- A berth costs 12 euros.",
        "- Tip 1",
    ]
    assert "Tip" not in cli("diff", *files, "--ignore-changes", "aside").stdout
    assert cli("diff", files[0], files[0], "--fail-on", "any").stderr == "No differences.\n"


def test_page_text_stays_text_in_csv_and_html(cli, files, site, tmp_path):
    done = cli(
        "diff",
        *files,
        "-o",
        "d.csv",
        "--html",
        "d.html",
        "--ignore-changes",
        "aside, p:first-of-type",
    )
    assert done.stdout == ""
    with (tmp_path / "d.csv").open(encoding="utf-8-sig", newline="") as file:
        header, content, status, *_ = csv.reader(file)
    assert header == ["kind", "url", "field", "old", "new"]
    assert content[2:] == ["content", "", "'" + HOSTILE.replace("\x1b", "\ufffd")]
    assert status == ["changed", site.url("/b"), "status", "200", "404"]
    tree = turbohtml.parse((tmp_path / "d.html").read_text(encoding="utf-8"))
    assert "<script>alert(1)</script>" in tree.select_one("#changed ins").text
    assert not tree.select("script, [src], link:not([href='data:,'])")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--fail-on", "blokced"], "did you mean 'blocked'"),
        (["-o", "d.xls"], "name it .csv"),
        (["--html", "0.crawl"], "is an input"),
        (["--ignore-changes", "p["], "not a CSS selector"),
        (["--ignore-changes", "p"], "crawl with --keep-html"),
    ],
)
def test_a_mistake_in_the_command_is_named(cli, crawl, flags, said):
    crawl()
    assert said in cli("diff", "0.crawl", "0.crawl", *flags, status=2).stderr
