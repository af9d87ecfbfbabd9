"""Lists of start URLs that are longer than what the crawl keeps of them in memory."""

import json
import sqlite3
from contextlib import closing

import pytest
from loopback import Reply, outline, page

import linksieve

ROWS = 10_050  # more than the lines that a table's layout is read from


def stored(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return [value for (value,) in db.execute(sql)]


def seeds(path):
    return stored(path, "SELECT url FROM seeds s JOIN tasks t ON t.id = s.task ORDER BY s.id")


def lines(urls):
    return "".join(f"{url}\n" for url in urls)


@pytest.mark.parametrize("source", ["utf-8", "utf-16", "stdin"])
def test_every_row_of_a_long_table_is_a_start_url(serve, cli, tmp_path, source):
    site = serve({})
    urls = [site.url(f"/p/{n}") for n in range(ROWS)]
    rows = [f'"Page {n}, on\ntwo lines",{url},{n}' for n, url in enumerate(urls)]
    text = lines(["Title,Page,Clicks", *rows, "# a comment", "Total,all pages,7"])
    if source != "stdin":
        (tmp_path / "t.csv").write_text(text, source)
    given, piped = ("-", text) if source == "stdin" else ("t.csv", "")
    arguments = ("--urls", given, "--store", "a.crawl", "--max-pages", 0)
    done = cli("crawl", *arguments, stdin=piped, status=1)
    assert f"line {2 * ROWS + 3}: skipped, because 'all pages' is not a URL" in done.stderr
    assert seeds(tmp_path / "a.crawl") == urls


@pytest.mark.parametrize(
    ("last", "message"), [(b"ftp://a.test/", "ftp://a.test/"), (b"http://a.test/\xe9", "not UTF-8")]
)
def test_a_bad_line_late_in_a_list_is_refused_before_anything_is_done(
    serve, cli, tmp_path, last, message
):
    site = serve({})
    good = lines(site.url(f"/p/{n}") for n in range(ROWS))
    (tmp_path / "urls.txt").write_bytes(good.encode() + last)
    done = cli("crawl", "--urls", "urls.txt", "--store", "a.crawl", status=2)
    assert f"urls.txt, line {ROWS + 1}" in done.stderr
    assert message in done.stderr
    assert not site.log
    assert [path.name for path in tmp_path.iterdir()] == ["urls.txt"]


def test_a_table_may_begin_after_many_comments(serve, cli, tmp_path):
    site = serve({"/": page()})
    (tmp_path / "t.csv").write_text("# old\n\n" * ROWS + f"Page,Clicks\n{site.url()},3\n")
    cli("crawl", "--urls", "t.csv", "--store", "a.crawl")
    assert seeds(tmp_path / "a.crawl") == [site.url()]


@pytest.fixture
def three_sites(serve, tmp_path):
    """Their 190 start URLs are in urls.txt. Each page also links to a site that is not listed."""
    outside = serve({}, host="127.0.0.4")
    routes = {"/robots.txt": Reply(status=404), "*": page("/linked", outside.url())}
    sites = [serve(routes, host=f"127.0.0.{n}") for n in (1, 2, 3)]
    sizes = zip(sites, (150, 20, 20), strict=True)
    urls = [site.url(f"/p/{n}") for site, size in sizes for n in range(size)]
    (tmp_path / "urls.txt").write_text(lines(urls))
    yield sites, urls
    assert not outside.log


def test_every_origin_of_a_long_list_is_in_scope(three_sites, cli, tmp_path):
    sites, urls = three_sites
    cli("crawl", "--urls", "urls.txt", "--store", "a.crawl")
    with linksieve.open_graph(tmp_path / "a.crawl") as graph:
        depths = {node.url: node.depth for node in graph if node.state == "fetched"}
        assert depths == dict.fromkeys(urls, 0) | {site.url("/linked"): 1 for site in sites}
        assert [node.reason for node in graph.skipped] == ["scope"]
    (in_meta,) = stored(tmp_path / "a.crawl", "SELECT value FROM meta WHERE key = 'start_urls'")
    assert json.loads(in_meta) == [*urls[:100], urls[150], urls[170]]
    assert seeds(tmp_path / "a.crawl") == urls


@pytest.mark.parametrize("given", ["the list", "the list reversed", "no list"])
def test_a_crawl_of_a_long_list_resumes(three_sites, cli, tmp_path, given):
    sites, urls = three_sites
    cli("crawl", "--urls", "urls.txt", "--store", "a.crawl", "--max-pages", 30)
    again = () if given == "no list" else ("--urls", "urls.txt")
    (tmp_path / "urls.txt").write_text(lines(urls if given == "the list" else reversed(urls)))
    cli("crawl", *again, "--store", "a.crawl", "--max-pages", "none")
    assert sum(len(site.requested()) for site in sites) == len(urls) + len(sites)
    with linksieve.open_graph(tmp_path / "a.crawl") as graph:
        assert outline(graph) == outline(linksieve.crawl(urls))


@pytest.mark.parametrize("change", ["one fewer", "one more", "one other"])
def test_a_list_that_differs_only_past_its_first_100_is_refused(three_sites, cli, tmp_path, change):
    sites, urls = three_sites
    cli("crawl", "--urls", "urls.txt", "--store", "a.crawl", "--max-pages", 5)
    before, new = (tmp_path / "a.crawl").read_bytes(), [sites[0].url("/new")]
    middle = {"one fewer": [], "one more": [urls[120], *new], "one other": new}[change]
    (tmp_path / "urls.txt").write_text(lines([*urls[:120], *middle, *urls[121:]]))
    done = cli("crawl", "--urls", "urls.txt", "--store", "a.crawl", "--max-pages", 50, status=2)
    assert f"has other start URLs ({urls[0]} and 189 other URLs)" in done.stderr
    assert (tmp_path / "a.crawl").read_bytes() == before
