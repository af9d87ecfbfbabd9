import pytest
from loopback import page

import linksieve
from linksieve.extensions.folder.redirects import Redirects

HOME = "http://site.localhost"


@pytest.mark.parametrize(
    ("rules", "target", "expected"),
    [
        ("/a /b", "/a", (301, "/b")),
        ("/a /b 302 # for now", "/a/?x=1", (302, "/b?x=1")),
        ("/a/ /b?y=2#top 308!", "/a?x=1", (308, "/b?y=2#top")),
        ("/a /b", "/A", None),
        ("/café /thé", "/caf%C3%A9", (301, "/th%C3%A9")),
        ("/news/* /blog/:splat", "/news/2020/a%20b/", (301, "/blog/2020/a%20b/")),
        ("/news/* /blog/:splat", "/news", (301, "/blog/")),
        ("/news/* /blog/:splat", "/newsletter", None),
        ("/news/* /:splat", "/news//other.example", (301, "//other.example")),
        ("/old/*.html /new/:splat", "/old/a/b.html", (301, "/new/a/b")),
        ("/:y/:year/ /:year-:y/Help:Index", "/:year/b", (301, "/b-:year/Help:Index")),
        ("/p/:id /q/:id", "/p/1/2", None),
        ("/shop id=:id /items/:id", "/shop?id=a%26b", (301, "/items/a%26b")),
        ("/shop id=:id /items/:id", "/shop?id=1&more=2", None),
        ("/ p=12 /twelve", "/?p=123", None),
        ("/a/* /first\n/a/b /second", "/a/b", (301, "/first")),
        ("/a/b /first\n/a/* /second", "/a/b", (301, "/first")),
        ("/a /au 302 Country=au,nz\n/a 200! Role=admin\n/a /b", "/a", (301, "/b")),
        (f"{HOME}/a https://other.example:8443/b", "/a", (301, "https://other.example:8443/b")),
        ("https://site.localhost/* /b 301!\nhttp://old.example/* /b", "/a", None),
    ],
)
def test_the_first_rule_that_matches_applies(rules, target, expected):
    redirects = Redirects(rules, HOME)
    outcome = redirects.outcome(HOME + target)
    assert not redirects.faults
    if expected:
        status, url = expected
        assert outcome[:2] == (status, HOME + url if url.startswith("/") else url)
    else:
        assert outcome is None


def crawl(tmp_path, files, **settings):
    for name, content in files.items():
        (file := tmp_path / "public" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return linksieve.crawl(tmp_path / "public", **settings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_crawl_obeys_the_file(tmp_path, serve, encoding):
    backend = serve({"/x": page()})
    rules = f"""/old\t/new
        /shadowed /new
        /docs /new
        /forced /new 302!
        /app/* /app.html 200
        /hollow /missing.html 200
        /closed /new 410
        /api/* {backend.url()}:splat 200
        /form /.netlify/functions/form 200
        /* /404.html 404"""
    expected = {"/old": 301, "/shadowed": 200, "/docs": 301, "/docs/": 200, "/forced": 302}
    expected |= {"/app/a/b": 200, "/hollow": 404, "/closed": 410, "/other": 404}
    unchecked = ["/api/x", "/form"]
    names = ["new.html", "shadowed.html", "forced.html", "app.html", "docs/index.html"]
    files = {name: page(title=name) for name in names} | {"index.html": page(*expected, *unchecked)}
    files["_redirects"] = rules.replace("\n", "\r\n").encode(encoding)
    graph = crawl(tmp_path, files, check_links=True)
    assert {path: graph.nodes[HOME + path].response_status for path in expected} == expected
    assert graph.nodes[f"{HOME}/app/a/b"].title == "app.html"
    assert [link.target_url for link in graph.links_from("/docs")] == [f"{HOME}/docs/"]
    broken = {f.url for f in linksieve.audit_graph(graph).findings if f.kind == "broken"}
    assert broken == {f"{HOME}/hollow", f"{HOME}/closed", f"{HOME}/other"}
    assert {node.url.removeprefix(HOME) for node in graph.skipped} == set(unchecked)
    assert not backend.requested()


@pytest.mark.parametrize(
    ("line", "why"),
    [
        (b"/lonely", "no destination"),
        (b"/a b.html", "no destination"),
        (b"/a /b permanent", "'permanent' is neither"),
        (b"/a /b 301 Contry=au", "'Contry=au' is neither"),
        (b"/a?id=1 /b", "a query goes after the path"),
        (b"/*/* /b", "more than one"),
        (b"http://[/a /b", "not a path or a URL"),
        (b"/caf\xe9 /b", "not UTF-8"),
    ],
)
def test_a_line_that_cannot_be_read_is_reported_and_the_others_apply(tmp_path, line, why):
    files = {"index.html": page("/old"), "_redirects": b"# caf\xe9\n" + line + b"\n/old /"}
    with pytest.warns(linksieve.LinksieveWarning, match=f"_redirects, line 2: .*{why}"):
        graph = crawl(tmp_path, files)
    assert graph.nodes[f"{HOME}/old"].response_status == 301
