"""Checking a site's move, from the old URLs to the redirect map."""

import csv
import gzip
import json
import random
import signal
import subprocess
import sys
import time

import pytest
from loopback import Reply, page, redirect, urlset
from web_servers import serving

import linksieve

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")

NAMES = "kettles pots cups scales timers trays jugs lids mats tongs urns bowls flasks".split()


def paragraphs(name, count=5):
    chance = random.Random(name)
    return [" ".join(f"w{n}" for n in chance.choices(range(9999), k=40)) for _ in range(count)]


def topic(name, *, title=None, head="", texts=None):
    text = "".join(f"<p>{each}" for each in (paragraphs(name) if texts is None else texts))
    return page(title=title or name, head=head, body=f"<main><h1>{title or name}</h1>{text}</main>")


def refresh(href):
    return page(
        head=f'<meta name=robots content=noindex><meta http-equiv=refresh content="0;{href}">'
    )


@pytest.fixture
def old(serve):
    pages = {f"/manual/{name}/": topic(name) for name in NAMES}
    return serve({"/": page(*pages, "/prices.pdf", "/broken", title="Home"), **pages})


@pytest.fixture
def new(serve):
    """Every page has moved and redirects well. Its new URL says nothing of it."""
    pages = {f"/guide/{n}": topic(name) for n, name in enumerate(NAMES)}
    moves = {f"/manual/{name}/": redirect(f"/guide/{n}", 301) for n, name in enumerate(NAMES)}
    home = page(*pages, "/files/prices.pdf", title="Home")
    routes = {"/": home, "/files/prices.pdf": Reply("%PDF", type="application/pdf")}
    routes["/prices.pdf"] = redirect("/files/prices.pdf", 308)
    return serve(routes | pages | moves, host="127.0.0.2")


@pytest.fixture
def check(old, new, tmp_path):
    def run(source=None, crawled=None, **settings):
        source = source or linksieve.crawl(old.url(), store=tmp_path / "old.crawl", fresh=True)
        after = linksieve.crawl(
            new.url(), store=tmp_path / "new.crawl", fresh=True, **crawled or {}
        )
        with after:
            return linksieve.migration(source, after, retries=0, **settings)

    return run


def path_of(url):
    return url and "/" + url.split("/", 3)[3]


def faults(result):
    return {
        path_of(r.url): (r.verdict, path_of(r.proposed_url))
        for r in result.rows
        if r.verdict != "fine"
    }


def plant_faults(new):
    del new.routes["/manual/pots/"], new.routes["/prices.pdf"]
    new.routes |= {
        "/manual/cups/": redirect("/guide/2"),
        "/manual/scales/": redirect("/", 302),
        "/manual/timers/": redirect("/guide/0", 301),
        "/manual/trays/": redirect("/nowhere", 301),
        "/manual/jugs/": redirect("/via", 301),
        "/via": redirect("/guide/6", 301),
        "/manual/lids/": redirect("/manual/lids/", 301),
        "/manual/mats/": refresh("/step"),
        "/step": refresh("/guide/8"),
        "/guide/9": topic("tongs", head="<meta name=robots content=noindex>"),
        "/guide/10": topic("urns", texts=["Coming soon."]),
        "/manual/bowls/": page(title="Page not found"),
    }


def test_a_good_move_is_fine(check, tmp_path):
    result = check()
    assert result.counts == {"fine": 15}
    assert [path_of(row.url) for row in result.rows][-1] == "/prices.pdf"
    assert all(row.proposed_url == row.final_url for row in result.rows)
    assert result.notes == ["Left out: 1 URL that did not work on the old site."]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.crawl", "old.crawl"]


def test_each_fault_has_its_verdict_and_its_proposal(new, check):
    plant_faults(new)
    assert faults(check()) == {
        "/manual/pots/": ("missing", "/guide/1"),
        "/manual/cups/": ("temporary", "/guide/2"),
        "/manual/scales/": ("to-home", "/guide/3"),
        "/manual/timers/": ("wrong-page", "/guide/4"),
        "/manual/trays/": ("broken", "/guide/5"),
        "/manual/jugs/": ("chain", "/guide/6"),
        "/manual/lids/": ("loop", "/guide/7"),
        "/manual/mats/": ("refresh", "/guide/8"),
        "/manual/tongs/": ("noindex", "/guide/9"),
        "/manual/urns/": ("text-lost", "/guide/10"),
        "/manual/bowls/": ("missing", "/guide/11"),
        "/prices.pdf": ("missing", "/files/prices.pdf"),
    }


@pytest.mark.parametrize(("syntax", "server"), [("nginx", "nginx"), ("apache", "apache")])
def test_the_map_sends_each_old_url_to_its_page_and_no_other(new, check, tmp_path, syntax, server):
    plant_faults(new)
    new.routes["/"] = new.routes["/"].replace("/guide/12", "/")
    del new.routes["/guide/12"]
    check().write_map(tmp_path / "map", syntax)
    with serving(server, (tmp_path / "map").read_text()) as ask:
        moved = [ask(f"/manual/{name}/") for name in NAMES]
        assert moved[:-1] == [(301, f"/guide/{n}") for n in range(12)]
        assert (moved[-1][0], ask("/prices.pdf")) == (404, (301, "/files/prices.pdf"))


def test_text_alone_finds_a_page_and_a_gone_page_gets_no_proposal(new, check):
    new.routes = {path: reply for path, reply in new.routes.items() if "/manual/" not in path}
    for n, name in enumerate(NAMES):
        texts = paragraphs(name)[1:] if n > 1 else paragraphs(f"new {n}")
        new.routes[f"/guide/{n}"] = topic(name, title=f"Article {n}", texts=texts)
    found = faults(result := check())
    assert [found[f"/manual/{name}/"][1] for name in NAMES] == [
        None,
        None,
        *(f"/guide/{n}" for n in range(2, 13)),
    ]
    row = next(row for row in result.rows if row.url.endswith("/cups/"))
    assert row.confidence > 0.9
    assert row.evidence[0] == "77% of its text"


def test_pages_that_were_joined_both_go_to_the_new_one(new, check):
    new.routes["/guide/0"] = topic("kettles", texts=paragraphs("kettles") + paragraphs("pots"))
    del new.routes["/guide/1"], new.routes["/manual/pots/"]
    assert faults(check()) == {"/manual/pots/": ("missing", "/guide/0")}


def test_a_server_that_shows_its_home_page_for_any_url(new, check):
    del new.routes["/manual/pots/"]
    new.routes["*"] = new.routes["/"]
    assert faults(check()) == {"/manual/pots/": ("to-home", "/guide/1")}


def test_an_emptied_page_with_another_title_has_lost_its_text(new, check):
    new.routes["/guide/1"] = page(title="Coming soon")
    assert faults(check()) == {"/manual/pots/": ("text-lost", None)}


def test_a_gone_page_that_redirects_to_another_is_a_wrong_page(new, check):
    del new.routes["/guide/1"]
    new.routes["/manual/pots/"] = redirect("/guide/0", 301)
    assert faults(check()) == {"/manual/pots/": ("wrong-page", None)}


def test_a_copy_of_the_old_home_page_belongs_at_home(old, new, check):
    old.routes["/broken"] = old.routes["/"]
    new.routes |= {"/broken": redirect("/", 301), "/": new.routes["/"].replace("Home", "Start")}
    assert check().counts == {"fine": 16}


def test_the_shells_of_an_app_are_no_copies_of_its_home_page(old, new, check):
    shell = "<title>Shop</title><script src=/app.js></script><div id=app>Loading</div>"
    old.routes = {"*": shell}
    source = linksieve.crawl([old.url(), old.url("/cart"), old.url("/orders")])
    assert faults(check(source)) == {"/cart": ("missing", None), "/orders": ("missing", None)}


def test_the_map_moves_a_file_that_a_stale_link_still_names(new, check, tmp_path):
    del new.routes["/prices.pdf"]
    new.routes["/guide/0"] += "<a href=/prices.pdf>Prices</a>"
    check().write_map(tmp_path / "map", "nginx")
    with serving("nginx", (tmp_path / "map").read_text()) as ask:
        assert ask("/prices.pdf") == (301, "/files/prices.pdf")


def test_a_file_with_no_extension_is_found(old, new, check):
    for site, path in ((old, "/manual/feed/"), (new, "/guide/feed/")):
        site.routes["/"] += f"<a href={path}>RSS</a>"
        site.routes[path] = Reply("<rss/>", type="application/rss+xml")
    assert faults(check()) == {"/manual/feed/": ("missing", "/guide/feed/")}


def test_an_audits_signature_finds_a_text_with_new_punctuation(old, new, check):
    for n, name in enumerate(NAMES):
        texts = [f"{text}!" for text in paragraphs(name)]
        new.routes[f"/guide/{n}"] = topic(name, texts=texts)
    rows = check(linksieve.crawl(old.url(), audit=True)).rows
    assert {row.verdict for row in rows} == {"fine"}
    assert next(row for row in rows if "pots" in row.url).evidence[0] == "100% of its text"


def test_what_was_so_on_the_old_site_is_no_fault(old, new, check):
    noindex = "<meta name=robots content=noindex>"
    old.routes |= {
        "/manual/pots/": topic("pots", head=noindex),
        "/broken": redirect("/manual/cups/"),
    }
    new.routes |= {"/guide/1": topic("pots", head=noindex), "/broken": redirect("/guide/2")}
    old.routes["/manual/lids/"] = new.routes["/guide/7"] = page(title="Page not found")
    assert check().counts == {"fine": 16}


def test_staging_is_closed_has_a_login_and_uses_the_public_name(old, new, check):
    def staged(reply):
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        reply.headers["X-Robots-Tag"] = "noindex"
        if "Location" in reply.headers:
            reply.headers["Location"] = old.url(reply.headers["Location"])
        return lambda hit: reply if hit.headers["Authorization"] else Reply(status=401)

    new.routes = {path: staged(reply) for path, reply in new.routes.items()}
    login = {"headers": {"Authorization": "Basic c3RhZ2luZzpzZWNyZXQ="}}
    source = linksieve.crawl(old.url())
    old.log.clear()
    with pytest.raises(linksieve.InputError, match="give the Authorization header again, with -H"):
        check(source, login)
    result = check(source, login, **login)
    assert (result.counts, old.log) == ({"fine": 15}, [])


def test_a_redirect_to_another_site_is_followed_unless_the_crawl_may_not(serve, new, check):
    other = serve({"/pots": topic("pots")}, host="127.0.0.3")
    new.routes["/manual/pots/"] = redirect(other.url("/pots"), 301)
    del new.routes["/guide/1"]
    result = check(crawled={"allowed_domains": [new.origin.partition("//")[2]]})
    assert (faults(result), other.log, result.failures("any")) == (
        {"/manual/pots/": (None, None)},
        [],
        {},
    )
    assert "No verdict on 1 URL" in result.warnings[0]
    assert other.url("/pots") in [row.proposed_url for row in check().rows]


def test_a_table_keeps_its_columns_and_is_ordered_by_its_visits(new, cli, tmp_path):
    del new.routes["/manual/pots/"]
    table = 'Page path;verdict;Views\n/manual/cups/;=1+1;7\n/manual/pots/;keep;"1,200"\n/x;;0\n'
    (tmp_path / "pages.csv").write_text(table)
    cli("crawl", new.url(), "--store", "new.crawl")
    flags = ("-o", "rows.csv", "--fail-on", "missing")
    assert (
        "failed: 2 missing" in cli("migration", "pages.csv", "new.crawl", *flags, status=1).stderr
    )
    with (tmp_path / "rows.csv").open(encoding="utf-8-sig") as file:
        names = ("Page path", "verdict", "proposed_url", "old_verdict", "Views")
        rows = [[new.path(row[name]) for name in names] for row in csv.DictReader(file)]
    assert rows == [
        ["/manual/pots/", "missing", "/guide/1", "keep", "1,200"],
        ["/manual/cups/", "fine", "/guide/2", "'=1+1", "7"],
        ["/x", "missing", "", "", "0"],
    ]


def test_counts_as_spreadsheets_write_them(check, tmp_path):
    table = "Page;Clicks\n;-\n/a;n/a\n/b;1.200\n/c;5,3E+03\n/d;37,00\n/e;2 000\n"
    (tmp_path / "old.csv").write_text(table)
    assert [row.importance for row in check(tmp_path / "old.csv").rows] == [
        5300,
        2000,
        1200,
        37,
        None,
    ]


def test_a_sitemap_and_its_parts(check, tmp_path):
    index = urlset("https://old.test/a.xml.gz", root="sitemapindex", entry="sitemap")
    (tmp_path / "sitemap.xml").write_text(index.body)
    with pytest.raises(linksieve.InputError, match="is not saved beside it"):
        check(tmp_path / "sitemap.xml")
    part = urlset("https://old.test/manual/cups/", "https://old.test/gone", "https://old.test/")
    (tmp_path / "a.xml.gz").write_bytes(gzip.compress(part.body.encode()))
    rows = check(tmp_path / "sitemap.xml").rows
    assert [(row.url[16:], row.verdict) for row in rows] == [
        ("/", "fine"),
        ("/gone", "missing"),
        ("/manual/cups/", "fine"),
    ]


def test_a_built_folder_is_asked_and_its_own_map_mends_it(old, cli, tmp_path):
    (folder := tmp_path / "public/guide").mkdir(parents=True)
    (folder.parent / "index.html").write_text(page(*(f"/guide/{name}" for name in NAMES)))
    for name in NAMES:
        (folder / f"{name}.html").write_text(topic(name))
    cli("crawl", old.url(), "--store", "old.crawl")
    cli("crawl", "./public", "--site-url", "https://new.test", "--store", "new.crawl")
    command = ("migration", "old.crawl", "new.crawl")
    assert "14 missing, 1 fine" in cli(*command, "--redirects", "public/_redirects").stderr
    assert "1 missing, 14 fine" in cli(*command).stderr


def test_an_outage_gives_no_verdict_and_the_next_run_resumes(old, new, cli, tmp_path):
    for site, name in ((old, "old.crawl"), (new, "new.crawl")):
        cli("crawl", site.url(), "--store", name)
    healthy, log = dict(new.routes), new.log
    log.clear()
    new.routes = {
        "*": lambda hit: healthy.get(hit.path, Reply(status=404)) if len(log) < 9 else None
    }
    command = (
        "migration",
        "old.crawl",
        "new.crawl",
        "--json",
        "--per-domain",
        "1",
        "--retries",
        "0",
    )
    first = cli(*command, "--fail-on", "loop", status=1)
    assert {json.loads(line)["verdict"] for line in first.stdout.splitlines()} <= {None, "fine"}
    assert "Run it again to resume" in first.stderr
    answered = [hit.path for hit in log[:8] if hit.path.startswith("/manual/")]
    new.routes = healthy
    log.clear()
    assert "15 fine" in cli(*command).stderr
    assert answered and not set(answered) & set(new.requested())
    assert not (tmp_path / "new.crawl-migration").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_run_resumes(old, new, cli, tmp_path):
    for site, name in ((old, "old.crawl"), (new, "new.crawl")):
        cli("crawl", site.url(), "--store", name)
    new.log.clear()
    command = ["migration", "old.crawl", "new.crawl", "--delay"]
    with subprocess.Popen(
        [sys.executable, "-m", "linksieve", *command, "0.2"], cwd=tmp_path
    ) as run:
        while len(new.log) < 12 and run.poll() is None:
            time.sleep(0.02)
        run.send_signal(signal.SIGKILL)
    first = next(path for path in new.requested() if path.startswith("/manual/"))
    said = cli(*command, "0").stderr
    assert "Resuming" in said and "15 fine" in said
    assert len(new.hits(first)) == 1


def test_the_report_shows_a_sites_text_as_text(new, check, tmp_path):
    (tmp_path / "old.csv").write_text('Page,<i>Note\n"/a?q=<b>&x=""",<script>alert(1)</script>\n')
    check(tmp_path / "old.csv").write(tmp_path / "move.html")
    html = (tmp_path / "move.html").read_text()
    assert "&lt;script&gt;alert(1)" in html and "Not found" in html
    assert not any(tag in html for tag in ("<script", "<i>", "<b>&"))


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("old.txt", "new.crawl", "--fail-on", "mising"), "did you mean 'missing'"),
        (("old.txt", "new.crawl", "-o", "a.xlsx"), "name it .csv"),
        (("old.txt", "new.crawl", "--nginx", "old.txt"), "will not be overwritten"),
        (("none.txt", "new.crawl"), "cannot read none.txt"),
        (("new.crawl", "old.txt"), "old.txt"),
    ],
)
def test_a_mistake_is_refused_before_any_request(new, cli, tmp_path, words, said):
    (tmp_path / "old.txt").write_text("/a\n")
    cli("crawl", new.url(), "--store", "new.crawl")
    new.log.clear()
    assert said in cli("migration", *words, status=2).stderr
    assert new.log == []


@pytest.mark.parametrize(
    "listing", ["/a\n/b\n", "Host,Page path,Views\na.test,/a,1\na.test,/b,2\n"]
)
def test_urls_takes_paths_beside_a_start_url(serve, cli, tmp_path, listing):
    site = serve({"*": page()})
    (tmp_path / "pages.csv").write_text(listing)
    cli("crawl", site.url(), "--urls", "pages.csv")
    assert sorted(site.requested()) == ["/", "/a", "/b"]


def test_paths_with_no_start_url_are_refused(cli, tmp_path):
    (tmp_path / "pages.csv").write_text("Page,Views\n/a,1\n")
    assert "give a start URL too" in cli("crawl", "--urls", "pages.csv", status=2).stderr
