import html
import json
import re
import shutil
import sys
from subprocess import PIPE, Popen
from urllib.parse import unquote, urljoin

import networkx
import pytest
from loopback import Reply, doc_site, files_of, page, redirect, unused_port

import linksieve
from linksieve import EdgeRule, URLRule
from linksieve.reports.audit.checks import CHECKS

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")


def sound(name, *hrefs, head="", **changes):
    """A page with nothing wrong, except for what `changes` puts in."""
    parts = {"title": name, "description": f"About {name}", **changes}
    head += f'<meta name=description content="{parts["description"]}">'
    return page("/", *hrefs, title=parts["title"], head=head, body=f"<p id=here>{name}")


def canonical(href):
    return f"<link rel=canonical href={href}>"


def audit(site, **settings):
    return linksieve.audit_graph(linksieve.crawl(site.url(), retries=0, **settings))


def found(site, result, *kinds):
    return sorted(
        (f.kind, site.path(f.url)) for f in result.findings if f.kind in (kinds or CHECKS)
    )


def test_every_planted_fault_is_found_and_nothing_else(serve, secure):
    site, trust = secure
    plain = serve({"*": Reply("x", type="image/png")}, host="127.0.0.2")
    noindex = "<meta name=robots content=noindex>"
    linked = {
        "/404": Reply(status=404),
        "/500": Reply(status=500),
        "/to-gone": redirect("/gone"),
        "/chain": redirect("/chain2"),
        "/loop": redirect("/loop2"),
        "/untitled": sound("untitled", title=" "),
        "/undescribed": sound("undescribed", description=""),
        "/title1": sound("title1", title="Twins"),
        "/title2": sound("title2", title="Twins"),
        "/described1": sound("described1", description="Twins"),
        "/described2": sound("described2", description="Twins"),
        "/copy1": sound("copy"),
        "/copy2": sound("copy"),
        "/bad-canonical": sound("bad", head=canonical("/unlinked-404")),
        "/moved-canonical": sound("moved", head=canonical("/moved")),
        "/mixed": sound("mixed", head=f"<img src={plain.url('/a.png')}>"),
        "/mixed-frame": sound("frame", head=f"<iframe src={plain.url('/frame')}></iframe>"),
        "/dead-end": sound("end", "#here", plain.url()).replace('<a href="/">', "<a>"),
        "/noindex": Reply(sound("noindex"), headers={"X-Robots-Tag": "googlebot: noindex"}),
        # These only look like faults.
        "/depth1": sound("depth1", "/depth2", "/fine#here", "/fine#elsewhere"),
        "/moved": redirect("/fine"),
        "/gate": lambda hit: sound("gate") if hit.headers["Cookie"] else redirect("/set"),
        "/print": sound("fine", head=canonical("/fine")),
        "/draft": sound("fine", head=noindex, description=""),
        "/stub": '<meta http-equiv=refresh content="0; url=/fine">',
        "/previews": sound("previews", head="<meta name=robots content=max-image-preview:none>"),
        "/closed": sound("closed", "/behind-closed"),
        "/file": Reply("x", type="text/plain"),
    }
    listed = ["/", "/orphan", "/unlisted-404", "/moved", "/noindex", "/previews", "/behind-closed"]
    site.routes |= linked | {
        "/": sound("home", *linked),
        "/sitemap.xml": Reply("\n".join(map(site.url, listed)), type="text/plain"),
        "/chain2": redirect("/fine"),
        "/loop2": redirect("/loop"),
        "/set": redirect("/gate", **{"Set-Cookie": "seen=1"}),
        "/fine": sound("fine", head=canonical("/fine")),
        "/orphan": sound("orphan"),
        "/behind-closed": sound("behind"),
        **{f"/depth{n}": sound(f"depth{n}", f"/depth{min(n + 1, 5)}") for n in range(2, 6)},
    }
    rules = [URLRule(pattern="/closed$", should_follow_links=False)]
    result = audit(site, sitemap=True, check_links=True, url_rules=rules, **trust)
    assert found(site, result) == sorted(
        [
            ("broken", "/404"),
            ("broken", "/500"),
            ("broken", "/to-gone"),
            ("redirect-loop", "/loop"),
            ("broken-fragment", "/fine#elsewhere"),
            ("sitemap-broken", "/unlisted-404"),
            ("canonical-broken", "/bad-canonical"),
            ("mixed-content", plain.url("/a.png")),
            ("mixed-content", plain.url("/frame")),
            ("redirect-chain", "/chain"),
            ("orphan", "/orphan"),
            ("sitemap-redirect", "/moved"),
            ("sitemap-noindex", "/noindex"),
            ("canonical-redirect", "/moved-canonical"),
            ("missing-title", "/untitled"),
            ("duplicate-title", "/title1"),
            ("duplicate-content", "/copy1"),
            ("missing-description", "/undescribed"),
            ("duplicate-description", "/described1"),
            ("deep", "/depth5"),
            ("dead-end", "/dead-end"),
        ]
    )
    assert list(result.counts) == list(dict.fromkeys(each.kind for each in result.findings))
    assert result.partial == []
    assert [note.rpartition(". ")[2] for note in result.notes] == ["Crawl with --audit for those."]
    related = {site.path(f.url): [*map(site.path, f.related)] for f in result.findings}
    assert related["/chain"] == ["/chain2", "/fine"]
    assert related["/loop"] == ["/loop2", "/loop"]
    assert related["/to-gone"] == ["/gone"]
    assert related["/copy1"] == ["/copy2"]


def test_a_broken_link_names_every_referrer_though_rules_drop_the_edges(serve):
    others = {f"/{n}": f'<a href="/gone?utm={n}">words {n}</a>' for n in range(30)}
    site = serve({"/": page(*others), **others})
    result = audit(site, edge_rules=[EdgeRule(action="skip")], drop_params="utm")
    (broken,) = (finding for finding in result.findings if finding.kind == "broken")
    assert (broken.url, broken.response_status) == (site.url("/gone"), 404)
    said = dict(zip(broken.referrers, broken.anchor_texts, strict=True))
    assert said == {site.url(f"/{n}"): f"words {n}" for n in range(30)}


def test_a_redirect_is_reported_at_each_url_that_a_page_names(serve):
    routes = {f"/endless/{n}": redirect(f"/endless/{n + 1}") for n in range(30)}
    routes |= {"/a": redirect("/b"), "/b": redirect("/c"), "/c": redirect("/gone")}
    site = serve({"/": page("/a", "/c", "/self", "/endless/0"), **routes})
    site.routes["/self"] = redirect("/self")
    assert found(site, audit(site), "broken", "redirect-chain", "redirect-loop") == [
        ("broken", "/a"),
        ("broken", "/c"),
        ("redirect-chain", "/a"),
        ("redirect-loop", "/endless/0"),
        ("redirect-loop", "/self"),
    ]


def test_a_start_url_that_fails_is_broken(serve):
    site = serve({})
    assert found(site, audit(site)) == [("broken", "/")]


def test_a_link_to_a_dead_host_in_scope_is_broken(serve):
    dead = f"http://127.0.0.1:{unused_port()}/a"
    site = serve({"/": sound("home", dead)})
    result = audit(site, allowed_domains="127.0.0.1")
    assert found(site, result) == [("broken", dead)]


def test_pages_behind_an_orphan_are_orphans(serve):
    site = serve({"/": page(), "/listed": redirect("/a"), "/a": page("/b"), "/b": page("/a")})
    site.routes["/sitemap.xml"] = Reply(site.url("/listed?utm=1"), type="text/plain")
    result = audit(site, sitemap=True, drop_params="utm")
    assert found(site, result, "orphan", "sitemap-redirect") == [
        ("orphan", "/a"),
        ("orphan", "/b"),
        ("sitemap-redirect", "/listed"),
    ]


@pytest.mark.parametrize(
    ("limit", "said"),
    [
        ({"max_pages": 1}, "limit of pages. Not requested: 2 URLs"),
        ({"max_depth": 0}, "limit of depth. Not requested: 2 URLs"),
        ({"max_links": 2}, "max_links"),
        ({"max_body": 1000}, "max_body"),
        ({"max_url_length": 40}, "repeating themselves: 1 URL"),
    ],
)
def test_a_limit_makes_the_findings_partial_and_no_link_broken(serve, limit, said):
    long = "/" + "long" * 10
    site = serve({"/": sound("home", "/big", long), "/big": sound("big" * 400), long: sound("a")})
    result = audit(site, **limit)
    assert found(site, result) == []
    assert said in " ".join(result.partial)


def test_it_says_what_was_never_checked(serve):
    site = serve({"/": sound("home", "/a"), "/a": sound("a", head=canonical("/unlinked"))})
    result = audit(site)
    assert (result.findings, result.partial) == ([], [])
    assert "1 canonical URL" in result.notes[0]
    assert "--sitemap" in result.notes[1]


def test_an_audit_outlives_its_graph(serve, tmp_path):
    site = serve({"/": page("/a"), "/a": page("/", "/a")})
    with linksieve.crawl(site.url(), url_rules=[URLRule(pattern="/a", priority=9)]) as graph:
        result = linksieve.audit_graph(graph)
    assert result.in_degree == {site.url(): 1, site.url("/a"): 1}
    result.write_html(str(tmp_path / "report.html"))
    assert (tmp_path / "report.html").read_text().startswith("<!doctype html>")


def test_the_command_prints_findings_and_fails_only_on_those_asked_for(serve, cli):
    site = serve({"/": sound("home", "/a", "/chain") + '<a href="/gone">\x1b[31mred</a>'})
    site.routes |= {"/a": sound("a"), "/chain": redirect("/b"), "/b": redirect("/a")}
    done = cli("crawl", site.url(), "--store", "a.crawl", "--fail-on", "broken", "-q", status=1)
    assert site.url("/gone") in done.stderr
    assert site.url("/chain") not in done.stderr

    broken, chain = map(json.loads, cli("audit", "a.crawl", "--json").stdout.splitlines())
    assert broken == {
        "kind": "broken",
        "severity": "error",
        "url": site.url("/gone"),
        "detail": "HTTP 404 Not Found",
        "referrers": [site.url()],
        "anchor_texts": ["\x1b[31mred"],
        "related": [],
        "response_status": 404,
        "pattern": None,
        "occurrences": [],
    }
    assert (chain["kind"], chain["url"]) == ("redirect-chain", site.url("/chain"))
    text = cli("audit", "a.crawl", "--fail-on", "orphan, Redirect_Chain", status=1).stdout
    assert text.startswith("1 error, 1 warning, 0 notices on 2 pages")
    assert "\\x1b[31mred" in text
    cli("audit", "a.crawl", "--json", "--fail-on", "orphan,dead-end")


def test_fail_on_broken_takes_in_loops_and_warns_of_limits(serve, cli):
    site = serve({"/": page("/loop"), "/loop": redirect("/loop")})
    crawl = ("crawl", site.url(), "--fail-on", "broken", "-q", "--max-pages")
    assert "partial" in cli(*crawl, 1).stderr
    assert "redirect-loop" in cli(*crawl, "none", status=1).stderr


def test_a_closed_pipe_does_not_change_the_verdict(serve, tmp_path):
    linksieve.crawl(serve({"/": page("/gone")}).url(), store=tmp_path / "a.crawl").close()
    command = [sys.executable, "-m", "linksieve", "audit", "a.crawl", "--json", "--fail-on", "any"]
    with Popen(command, cwd=tmp_path, stdout=PIPE, stderr=PIPE, text=True) as process:
        process.stdout.close()
        assert "The check failed" in process.stderr.read()
    assert process.returncode == 1


def test_an_unknown_kind_is_refused_before_any_request(serve, cli):
    site = serve({"/": page()})
    done = cli("crawl", site.url(), "--fail-on", "borken", status=2)
    assert "did you mean 'broken'" in done.stderr
    assert site.log == []


def broken_on_disk(folder):
    """Each missing path with the pages that link to it, by the standard library alone."""
    broken, seen, waiting = {}, {"/index.html"}, ["/index.html"]
    while waiting:
        path = waiting.pop()
        for href in set(re.findall(r'<a [^>]*?href="([^"#]*)', (folder / path[1:]).read_text())):
            target = urljoin(path, html.unescape(href).strip())
            if not target.startswith("/") or target.startswith("//"):
                continue
            if not (folder / unquote(target[1:])).exists():
                broken.setdefault(target, set()).add(path)
            elif target.endswith(".html") and target not in seen:
                seen.add(target)
                waiting.append(target)
    return broken


def test_python_docs_agree_with_the_files_on_disk_and_with_networkx(serve, tmp_path):
    # The package has one broken link of its own. A few more make the comparison worth having.
    folder = tmp_path / "html"
    removed = shutil.ignore_patterns("zlib.html", "sorting.html", "glossary.html", "_s*")
    shutil.copytree(doc_site("python3.11-doc"), folder, ignore=removed)
    site = serve(files_of(folder))
    graph = linksieve.crawl(site.url("/index.html"))
    result = linksieve.audit_graph(graph)

    broken = [finding for finding in result.findings if finding.kind == "broken"]
    ours = {site.path(each.url): {*map(site.path, each.referrers)} for each in broken}
    assert ours == broken_on_disk(folder)
    assert len(ours) >= 3

    network = graph.to_networkx()
    expected = networkx.pagerank(network, tol=1e-13, max_iter=1000)
    assert result.pagerank == pytest.approx(expected, rel=1e-6)
    network.remove_edges_from(list(networkx.selfloop_edges(network)))
    assert result.in_degree == dict(network.in_degree)
