import json
import os
from urllib.parse import quote

import pytest
from loopback import page
from systems import WINDOWS, makes_symlinks

import linksieve

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")

HOME = "http://site.localhost"
SECRET = page(title="SECRET")


@pytest.fixture
def build(tmp_path):
    def write(files):
        for name, text in files.items():
            (file := tmp_path / "public" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
        return tmp_path / "public"

    return write


def found(graph, *kinds, origin=HOME):
    findings = linksieve.audit_graph(graph).findings
    return sorted(f.url.removeprefix(origin) for f in findings if {f.kind, f.severity} & {*kinds})


def test_pretty_urls_resolve_and_unlinked_pages_are_read(build, cli):
    build(
        {
            "index.html": page(
                "/about", "docs", "/gone", "/é 100%25.html?q", "/empty/", "/about#no"
            ),
            "about.html": page(body="<link rel=stylesheet href=a.css>"),
            "a.css": "p { background: url(lost.png) }",
            "docs/index.html": page("next"),
            "docs/next.html": page(),
            "é 100%.html": page(),
            "empty/notes.txt": "",
            "unlinked.html": page("lost.html"),
            ".git/hidden.html": page("never"),
        }
    )
    cli("crawl", "./public", "--check-links", "--fail-on", "broken", status=1)
    rows = map(json.loads, cli("audit", "public.crawl", "--json").stdout.splitlines())
    errors = sorted(row["url"].removeprefix(HOME) for row in rows if row["severity"] == "error")
    assert errors == ["/about#no", "/empty/", "/gone", "/lost.html", "/lost.png"]


def test_an_unlinked_page_is_an_orphan_but_an_error_page_or_a_second_url_is_no_fault(build):
    folder = build(
        {
            "index.html": page("/a", title="Home"),
            "a.html": page("/", title="A"),
            "alone.html": page("/behind", title="Alone"),
            "behind.html": page("/", title="Behind"),
            "404.html": page("/", title="Page not found"),
        }
    )
    graph = linksieve.crawl(folder, audit=True)
    assert found(graph, "warning", "error") == found(graph, "orphan") == ["/alone.html", "/behind"]


def test_an_xhtml_file_is_read_as_xhtml(build):
    head = '<html xmlns="http://www.w3.org/1999/xhtml"><head><script src="app.js"/></head>'
    guide = f'{head}<body><a href="gone.html">x</a></body></html>'
    folder = build({"index.html": page("guide.xhtml"), "app.js": "", "guide.xhtml": guide})
    assert found(linksieve.crawl(folder, check_links=True), "error") == ["/gone.html"]


@makes_symlinks
def test_redirects_outside_the_folder_are_not_read(build, tmp_path):
    folder = build({"index.html": page("/old")})
    (tmp_path / "rules").write_text("/old /")
    (folder / "_redirects").symlink_to(tmp_path / "rules")
    with pytest.warns(linksieve.LinksieveWarning, match="symbolic link out of the folder"):
        assert found(linksieve.crawl(folder), "error") == ["/old"]


def test_no_path_leads_out_of_the_folder(build, tmp_path):
    secret = tmp_path / "secret.html"
    escapes = ["/../secret.html", "/%2e%2e/secret.html", "/..%2fsecret.html", "/..%5csecret.html"]
    escapes += [f"/{secret}", f"/%2f{secret}", f"/{quote(str(secret), safe='')}"]
    escapes += ["/a%00", "/nul", "/con.html", "/" + "n" * 300]
    folder = build({"index.html": page(*escapes)})
    secret.write_text(SECRET)

    graph = linksieve.crawl(folder)
    assert [node.title for node in graph if node.state == "fetched"] == ["A page"]
    assert {node.response_status for node in graph} == {200, 404}


@makes_symlinks
def test_no_symbolic_link_leads_out_of_the_folder(build, tmp_path):
    links = "/file.html /file /up/secret.html /up/ /twin/index.html /loop /pipe.html /inside"
    folder = build({"index.html": page(*links.split()), "real.html": page(title="Real")})
    (tmp_path / "public-twin").mkdir()
    for name in ("secret.html", "index.html", "public-twin/index.html"):
        (tmp_path / name).write_text(SECRET)
    targets = {"file.html": "../secret.html", "up": "..", "twin": "../public-twin", "loop": "loop"}
    for name, target in (targets | {"inside.html": "real.html"}).items():
        (folder / name).symlink_to(target)
    if not WINDOWS:
        os.mkfifo(folder / "pipe.html")

    graph = linksieve.crawl(folder)
    assert {node.title for node in graph if node.state == "fetched"} == {"A page", "Real"}
    assert {node.response_status for node in graph} == {200, 404}
    assert "symbolic link" in graph.nodes["/file.html"].detail


def test_links_to_the_public_url_are_checked_in_the_folder(build, serve):
    live, far = serve({"*": page()}), serve({"/ok": page()}, host="127.0.0.2")
    own = [live.url(path) for path in ("/docs/new", "/docs/gone", "/docs", "/pricing")]
    body = "<img src=/logo.png>"
    folder = build(
        {"index.html": page(*own, far.url("/ok"), far.url("/no"), body=body), "new.html": page()}
    )
    graph = linksieve.crawl(folder, site_url=live.url("/docs"), check_links=True)
    assert found(graph, "error", origin=live.origin) == ["/docs/gone", far.url("/no")]
    assert "outside the folder" in graph.explain(live.url("/pricing")).detail
    assert "outside the folder: 2 links" in " ".join(linksieve.audit_graph(graph).notes)
    assert live.log == []


def test_the_same_command_reads_the_next_build(build, cli):
    folder = build({"index.html": page("/a"), "old.html": page("/gone")})
    command = ("crawl", "public/", "--fail-on", "broken", "--workers", 1)
    assert "2 findings" in cli(*command, status=1).stderr
    (folder / "old.html").rename(folder / "a.html")
    build({"a.html": page()})
    cli(*command)


def test_a_folder_with_no_index_is_read_too(build):
    graph = linksieve.crawl(build({"a.html": page("b.html"), "c/d.html": page()}))
    assert found(graph, "error") == ["/b.html"]
    assert f"{HOME}/c/d.html" in graph


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["./missing"], "missing is not a folder"),
        (["./public/empty"], "has no HTML file"),
        (["./public", "http://127.0.0.1:9"], "by itself"),
        (["http://127.0.0.1:9", "--site-url", "http://127.0.0.1:9"], "site_url is for a folder"),
    ],
)
def test_a_mistake_is_named(build, cli, arguments, said):
    build({"index.html": page(), "empty/notes.txt": ""})
    assert said in cli("crawl", *arguments, status=2).stderr


def test_the_folders_own_sitemap_and_robots_txt_are_used_with_no_crawl_delay(build):
    home = "https://shop.invalid"
    robots = f"User-agent: *\nCrawl-delay: 9999\nDisallow: /draft\nSitemap: {home}/map.txt"
    folder = build(
        {
            "index.html": page("/a"),
            "a.html": page(),
            "robots.txt": robots,
            "map.txt": "\n".join(home + path for path in ("/", "/a", "/gone", "/draft")),
        }
    )
    graph = linksieve.crawl(folder, site_url="shop.invalid", audit=True)
    assert found(graph, "sitemap-broken", "sitemap-blocked", origin=home) == ["/draft", "/gone"]


def test_a_folder_can_be_rendered(build, chromium):
    script = "document.body.innerHTML = '<a href=/gone>made by a script</a>'"
    folder = build({"index.html": "<body><script src=app.js></script>", "app.js": script})
    assert found(linksieve.crawl(folder, render=True), "error") == ["/gone"]


def test_index_htm_is_an_index_unless_index_html_is_there(build):
    files = {"index.htm": page("about.html", "a/", "b/"), "a/index.htm": page()}
    folder = build(
        files | {n: page(title=n) for n in ("about.html", "b/index.htm", "b/index.html")}
    )
    with linksieve.crawl(folder) as graph:
        assert graph.nodes[f"{HOME}/"].depth == 0
        assert found(graph, "orphan") == ["/b/index.htm"]


def test_a_later_build_may_start_at_another_page(build, tmp_path):
    linksieve.crawl(build({"about.html": page()}), store=tmp_path / "a.crawl").close()
    folder = build({"index.htm": page("about.html")})
    with linksieve.crawl(folder, store=tmp_path / "a.crawl") as graph:
        assert {n.url: n.depth for n in graph} == {f"{HOME}/": 0, f"{HOME}/about.html": 1}


def test_a_broken_sitemap_on_disk_keeps_no_page_of_an_earlier_build(build, tmp_path):
    folder = build({"index.html": page("old.html"), "old.html": page(), "sitemap.xml": "<urlset>"})
    linksieve.crawl(folder, sitemap=True, store=tmp_path / "a.crawl").close()
    (build({"index.html": page()}) / "old.html").unlink()
    with linksieve.crawl(folder, store=tmp_path / "a.crawl") as graph:
        assert [node.url for node in graph] == [f"{HOME}/"]
        assert "not well-formed" in graph.problems[0].message
