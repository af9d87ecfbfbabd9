"""PostgreSQL's manual: against wget and a separate search, and crawled again after edits."""

import shutil
import subprocess
from collections import deque

import lxml.html
import pytest
from loopback import doc_site, files_of, outline, page

import linksieve
from linksieve import URLRule


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(doc_site("postgresql-doc-15"), tmp_path / "site")


def click_depths(folder):
    depths, waiting = {"index.html": 0}, deque(["index.html"])
    while waiting:
        name = waiting.popleft()
        for href in lxml.html.parse(folder / name).xpath("//a/@href"):
            target = href.partition("#")[0]
            if target not in depths and (folder / target).is_file():
                depths[target] = depths[name] + 1
                waiting.append(target)
    return depths


def test_pages_equal_wgets_and_depths_a_separate_searchs(serve, folder, tmp_path, cli):
    wget = shutil.which("wget") or pytest.skip("needs wget")
    site = serve(files_of(folder))
    start = site.url("/index.html")
    subprocess.run([wget, "-q", "-r", "-l", "inf", "--no-config", start], cwd=tmp_path)
    by_wget = {path for path in site.requested() if path.endswith(".html")}

    graph = linksieve.crawl(start)
    fetched = {site.path(node.url): node.depth for node in graph if node.state == "fetched"}
    assert fetched.keys() == by_wget and len(fetched) > 1000
    assert fetched == {f"/{name}": depth for name, depth in click_depths(folder).items()}

    priorities = [URLRule(pattern="/sql-", priority=10), URLRule(pattern="/[a-f]", priority=1)]
    expected = outline(graph)
    for settings in ({"concurrency": 1}, {"url_rules": priorities}):
        assert outline(linksieve.crawl(start, **settings)) == expected
    cli("crawl", start, "--workers", 2, "--store", "workers.crawl")
    assert outline(linksieve.open_graph(tmp_path / "workers.crawl")) == expected


def test_an_update_downloads_only_changes_and_diff_names_exactly_those(
    serve, folder, tmp_path, cli
):
    files, downloaded = files_of(folder)["*"], []

    def noting_bodies(hit):
        reply = files(hit)
        downloaded.extend([hit.path] if reply.body else [])
        return reply

    site = serve({"*": noting_bodies})
    start, old, new = site.url("/index.html"), tmp_path / "old.crawl", tmp_path / "new.crawl"
    linksieve.crawl(start, store=new, keep_html=True).close()
    shutil.copy(new, old)
    downloaded.clear()
    with linksieve.crawl(start, store=new, update=True) as graph:
        assert downloaded == [] and linksieve.open_graph(old).diff(graph) == []
        assert graph.nodes[start].html == (folder / "index.html").read_text()

    def edit(name, before, after):
        (folder / name).write_text((folder / name).read_text().replace(before, after, 1))

    edit("sql-select.html", "<title>", "<title>New ")
    edit("history.html", "</body>", '<a href="added.html">more</a></body>')
    (folder / "added.html").write_text(page())
    (folder / "sql-abort.html").unlink()
    said = cli("crawl", start, "--store", new, "--update").stderr
    assert all(count in said for count in ("2 changed", "1 gone", "1 new"))
    assert sorted(downloaded) == ["/added.html", "/history.html", "/sql-select.html"]

    changes = linksieve.open_graph(old).diff(linksieve.open_graph(new))
    assert [(each.kind, site.path(each.url), list(each.changes)) for each in changes] == [
        ("added", "/added.html", []),
        ("changed", "/history.html", ["content"]),
        ("changed", "/sql-abort.html", ["status", "indexability"]),
        ("changed", "/sql-select.html", ["title"]),
        ("broken", "/sql-abort.html", []),
    ]
    assert site.url("/sql-commands.html") in changes[-1].referrers
    assert "title: SELECT -> New SELECT" in cli("diff", old, new).stdout
    assert outline(linksieve.open_graph(new)) == outline(linksieve.crawl(start))
