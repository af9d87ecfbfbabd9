"""What works with shards works as without, and what cannot is refused."""

import json
import pickle

import pytest
from document_files import line, pdf
from loopback import Reply, files_of, outline, page, redirect, urlset
from random_webs import inconsistencies
from trap_sites import calendar_by_query, missed

import linksieve
from linksieve import BaseNodePlugin, NodePluginType, Spider, URLRule
from linksieve.core.errors import InputError
from linksieve.nutch import URLFilter
from linksieve.shards.ownership import Ownership
from linksieve.shards.processes import ShardProcess

pytestmark = [
    pytest.mark.real_clock,
    pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning"),
]


@pytest.fixture
def sites(serve):
    """Two sites, which two shards do not share."""
    hosts = {Ownership(2).of_host(host := f"127.0.0.{n}"): host for n in range(9, 0, -1)}
    return [serve({}, host=hosts[number]) for number in (0, 1)]


@pytest.fixture
def starts(sites):
    return [site.url() for site in sites]


def endless(hit):
    return page(*(f"{hit.path.rstrip('/')}/{name}{len(hit.path)}" for name in "abc"))


def test_a_domain_s_hosts_are_in_one_shard():
    hosts = ["example.co.uk", "www.example.co.uk", "a.b.example.co.uk."]
    assert len({Ownership(64).of(f"https://{host}:8443/") for host in hosts}) == 1
    assert len({Ownership(4).of_host(f"site{n}.co.uk") for n in range(40)}) == 4


def test_fields_documents_and_kept_pages(sites, starts, tmp_path):
    for site, other in zip(sites, sites[::-1], strict=True):
        site.routes |= {
            "/": page(other.url("/a"), "/paper.pdf", title=site.origin),
            "/a": page("#top", body="<img src=/missing.png><p>Some words</p>"),
            "/paper.pdf": pdf(line("Words of a paper"), link=other.url("/b")),
            "/b": page(title="Cited"),
        }

    def result(name, **settings):
        with linksieve.crawl(starts, store=tmp_path / name, **settings) as graph:
            findings = sorted(
                (each.kind, each.url) for each in linksieve.audit_graph(graph).findings
            )
            pages = sorted(linksieve.changes(graph), key=lambda row: row["url"])
            items = sorted(graph.items, key=lambda item: item["url"])
            return outline(graph), items, [row["markdown"] for row in pages], findings

    settings = {
        "documents": True,
        "keep_html": True,
        "audit": True,
        "extract": {"t": "title::text"},
    }
    expected = result("one", **settings)
    assert result("many", shards=2, **settings) == expected and len(expected[1]) == 8
    requests = sum(len(site.requested()) for site in sites)
    fields = {"extract": {"words": "p::text"}}
    assert result("many", shards=2, **fields) == result("one", **fields)
    assert sum(len(site.requested()) for site in sites) == requests


def test_a_nutch_conf_rewrites_and_filters_links_between_shards(sites, starts, tmp_path):
    (tmp_path / "regex-urlfilter.txt").write_text("-/private\n+.\n")
    (tmp_path / "regex-normalize.xml").write_text(
        "<regex-normalize><regex><pattern>;id=.*</pattern><substitution/></regex></regex-normalize>"
    )
    sites[0].routes["/"] = page(sites[1].url("/a;id=1"), sites[1].url("/private"))
    sites[1].routes["*"] = page()
    graph = linksieve.crawl(starts, nutch_conf=tmp_path, shards=2)
    assert sorted(sites[1].requested()) == ["/", "/a"]
    assert outline(graph) == outline(linksieve.crawl(starts, nutch_conf=tmp_path))


def test_a_named_sitemap_is_read_once_and_may_list_other_shards(sites, starts):
    for site in sites:
        site.routes["*"] = page()
    sites[0].routes["/map.xml"] = urlset(
        sites[1].url("/more.xml"), root="sitemapindex", entry="sitemap"
    )
    sites[1].routes["/more.xml"] = urlset(sites[0].url("/x"), sites[1].url("/y"))
    linksieve.crawl(starts, sitemap="/map.xml", shards=2)
    assert [sorted(site.requested()) for site in sites] == [
        ["/", "/map.xml", "/x"],
        ["/", "/more.xml", "/y"],
    ]


def test_each_shard_learns_its_way_out_of_a_trap_and_an_update_stays_out(sites, starts, tmp_path):
    case = calendar_by_query()
    for site in sites:
        site.routes |= case.routes
    with linksieve.crawl(starts, store=tmp_path / "s", shards=2) as graph:
        assert "Learned rules" in linksieve.summary(graph)
    assert not any(missed(case, site) for site in sites)
    first = [len(site.log) for site in sites]
    with linksieve.crawl(starts, store=tmp_path / "s", shards=2, update=True) as graph:
        assert (graph.runs[-1].new, graph.runs[-1].gone) == (0, 0)
    assert all(len(site.log) <= 2 * before for site, before in zip(sites, first, strict=True))


@pytest.mark.parametrize("shards", [2, 5])
def test_every_budget_is_exact(sites, starts, tmp_path, shards):
    for site in sites:
        site.routes["*"] = endless
        # The rule's pages are known from the start, or the others might use up the crawl's budget.
        site.routes["/"] = page("/b1", "/c1", *(f"/a1/{n}" for n in range(8)))
    settings = {"store": tmp_path / "s", "shards": shards}
    rule = URLRule(pattern="/a1", max_pages=7, priority=9)
    linksieve.crawl(starts, max_pages=41, url_rules=[rule], **settings).close()
    requested = [path for site in sites for path in site.requested()]
    assert len(requested) == 41 and sum("/a1" in path for path in requested) == 7
    with linksieve.crawl(starts, max_pages=None, max_pages_per_host=45, **settings) as graph:
        assert {node.reason for node in graph if not node.scanned} == {"max-pages"}
        assert "0 of 2 hosts are complete" in linksieve.summary(graph)
    assert [len(site.requested()) for site in sites] == [45, 45]
    assert inconsistencies(tmp_path / "s") == []


def test_history_and_a_fresh_crawl(sites, starts, tmp_path, cli):
    for name in ("index", "same", "edited", "gone"):
        (tmp_path / f"{name}.html").write_text(page("same.html", "edited.html", "gone.html"))
    for site in sites:
        site.routes |= files_of(tmp_path)
    crawl = ("crawl", *starts, "--store", "s.crawl", "--shards", "2", "--json")
    cli(*crawl, "--max-pages", "4")
    cli(*crawl, "--max-pages", "none")
    (tmp_path / "edited.html").write_text(page("new.html", body="<p>Quite other words</p>"))
    (tmp_path / "gone.html").rename(tmp_path / "new.html")
    run = json.loads(cli(*crawl, "--update").stdout)
    assert [run[kind] for kind in ("new", "changed", "gone", "requests")] == [2, 2, 2, 12]
    assert json.loads(cli(*crawl, "--update", "--due").stdout)["pages"] == 8
    with linksieve.open_graph(tmp_path / "s.crawl") as graph:
        assert [graph.as_of(n).get_stats()["fetched"] for n in (1, 2, 3)] == [4, 8, 8]
        updated = outline(graph)
    cli(*crawl, "--fresh")
    with linksieve.open_graph(tmp_path / "s.crawl") as graph:
        assert outline(graph) == updated
    assert [path.name for path in tmp_path.glob("s.crawl*")] == ["s.crawl"]


def test_one_summary_and_one_log_cover_all_shards(sites, starts, cli):
    for site in sites:
        site.routes["/"] = page("/missing")
    said = cli("crawl", *starts, "--shards", "2", "-v").stderr
    assert "2 fetched, 2 failed (6 requests in" in said
    assert all(said.count(f"404 {site.url('/missing')} (") == 1 for site in sites)


def test_a_redirect_in_a_later_run_widens_the_scope_for_every_shard(sites, starts, serve, tmp_path):
    moved = serve({"*": page()}, host=sites[1].origin.split("//")[1].partition(":")[0])
    sites[0].routes["/"], sites[1].routes["/"] = page(moved.url("/linked")), Reply(status=503)
    linksieve.crawl(starts, store=tmp_path / "s", retries=0).close()
    sites[1].routes["/"] = redirect(moved.url())
    linksieve.crawl(starts, store=tmp_path / "s", shards=2)
    assert sorted(moved.requested()) == ["/", "/linked"]


def test_a_host_that_goes_down_keeps_its_pages(sites, starts, tmp_path):
    for site in sites:
        site.routes |= {"/": page("/a", "/b"), "/a": page(), "/b": page()}
    settings = {"store": tmp_path / "s", "shards": 2, "retries": 0}
    linksieve.crawl(starts, **settings).close()
    sites[1].routes = {"*": Reply(status=502)}
    with linksieve.crawl(starts, update=True, **settings) as graph:
        assert {node.state for node in graph} == {"fetched"}
        assert "3 pages are stale" in linksieve.summary(graph)


@pytest.mark.parametrize("audit", [False, True])
def test_a_cookie_check_by_way_of_another_shard_passes(sites, audit):
    home, sso = sites

    def checked(hit):
        if hit.headers["Cookie"]:
            return page(title="In")
        return redirect(sso.url("/check"), **{"Set-Cookie": "seen=1"})

    home.routes |= {"/": page("/a"), "/a": checked}
    sso.routes["/check"] = redirect(home.url("/a"))
    graph = linksieve.crawl(home.url(), allowed_domains=["*"], shards=2, audit=audit)
    assert graph.nodes[home.url("/a")].title == "In"


def test_credentials_reach_only_the_shard_that_needs_them(sites, tmp_path, monkeypatch):
    sent, send = {}, ShardProcess.send

    def noting(process, messages):
        sent[process] = sent.get(process, b"") + pickle.dumps(messages)
        return send(process, messages)

    monkeypatch.setattr(ShardProcess, "send", noting)
    secrets = ["key7c1d09f2ab55", "jar52e8b7a1d3c4", "renewed9f3b61c0e4", "pass4e1f77aa90"]
    ours, other = sites
    host = ours.origin.split("//")[1].partition(":")[0]
    (tmp_path / "jar").write_text(f"{host}\tFALSE\t/\tFALSE\t0\tsession\t{secrets[1]}\n")
    renewal = {"Set-Cookie": f"session={secrets[2]}"}
    ours.routes["/"] = Reply(page(other.url(), title=" ".join(secrets)), headers=renewal)
    ours.routes["/later"], other.routes["/"] = page(), page(ours.url("/later"))
    graph = linksieve.crawl(
        ours.url().replace("//", f"//ann:{secrets[3]}@"),
        headers={"X-Api-Key": secrets[0]},
        cookies=tmp_path / "jar",
        allowed_domains=["*"],
        shards=2,
    )
    known = sorted(sum(secret.encode() in data for secret in secrets) for data in sent.values())
    assert known[0] == 0 and known[1] >= 3
    assert graph.nodes[ours.url()].title == " ".join(["REDACTED"] * 4)
    (later,) = ours.hits("/later")
    assert (later.headers["Cookie"], later.headers["X-Api-Key"]) == (
        renewal["Set-Cookie"],
        secrets[0],
    )


def test_a_login_that_lapses_in_one_shard_stops_the_crawl(sites, starts, cli):
    sites[0].routes |= {"/": page(*(f"/{n}" for n in range(30))), "*": redirect("/login")}
    sites[0].routes["/robots.txt"], sites[1].routes["/"] = "", page()
    done = cli("crawl", *starts, "--shards", "2", "-H", "Cookie: id=52e8b7a1d3", status=1)
    assert "Stopped: the site asks for a login" in done.stderr


def test_pages_are_rendered_in_their_shards(sites, starts, chromium):
    for site in sites:
        site.routes["/"] = page(body="<script>document.title = 'Drawn'</script>")
    assert [node.title for node in linksieve.crawl(starts, render=True, shards=2)] == ["Drawn"] * 2


class Counting(Spider):
    name = "counting"


class Noting(BaseNodePlugin):
    plugin_type = NodePluginType.ON_HTML_PARSED

    def execute(self, context):
        return context


class OwnFilter(URLFilter):
    def filter(self, url):
        return url


REFUSED = {
    "a spider cannot": lambda url, _: linksieve.run_spider(
        Counting, {"start_urls": [url]}, shards=2
    ),
    "plugins cannot": lambda url, _: linksieve.crawl(url, plugins=[Noting()], shards=2),
    "a stream of pages": lambda url, _: list(linksieve.stream(url, shards=2)),
    "a folder cannot": lambda _, folder: linksieve.crawl(folder, shards=2),
    "filter .*OwnFilter": lambda url, _: linksieve.crawl(url, nutch_conf=[OwnFilter()], shards=2),
    "workers or shards": lambda url, _: linksieve.crawl(url, workers=2, shards=2),
    "shards: should be greater": lambda url, _: linksieve.crawl(url, shards=0),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_split_is_refused_before_any_request(serve, tmp_path, message):
    site = serve({"/": page()})
    (tmp_path / "index.html").write_text(page())
    with pytest.raises(InputError, match=message):
        REFUSED[message](site.url(), tmp_path)
    assert site.log == []
