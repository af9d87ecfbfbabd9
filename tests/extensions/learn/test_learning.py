"""Learned rules, by default and with `learn_rules`, against real servers."""

import re

import pytest
import trap_sites
from loopback import Reply, page
from trap_sites import INNOCENT, NOINDEX, TRAPS, article, html, missed

import linksieve
from linksieve import URLRule
from linksieve.extensions.learn import traps
from linksieve.extensions.learn.learner import Learner

pytestmark = pytest.mark.filterwarnings("ignore:The crawl is in a trap", "ignore:Likely trap")


def queued(graph):
    return [node.url for node in graph if node.state == "queued"]


def learned(graph):
    return {node.url for node in graph.skipped if node.reason == "learned"}


@pytest.mark.parametrize(("in_flight", "learn_rules"), [(1, None), (16, None), (4, True)])
@pytest.mark.parametrize("make", [*TRAPS, trap_sites.path_tokens, trap_sites.login_with_timer])
def test_a_crawl_of_a_trap_ends_with_every_real_page(make, in_flight, learn_rules, serve):
    case = make()
    site = serve(case.routes)
    graph = linksieve.crawl(site.url(), learn_rules=learn_rules, per_domain=in_flight)
    assert (queued(graph), missed(case, site), len(site.log) < 250) == ([], set(), True)
    assert {node.reason for node in graph.skipped} == {"learned"}


def test_the_plain_command_says_what_it_left_out_and_one_flag_crawls_the_rest(serve, cli):
    site = serve(trap_sites.canonical_facets(filters=3).routes)
    said = cli("crawl", site.url(), "--store", "shop.crawl").stderr
    first = site.requested()
    assert said.count("warning:") == said.count("warning: The crawl is in a trap") == 1
    assert re.search(r"Learned rules\n +\d+  .* at .*, after \d+ useless pages in a row", said)
    assert "To crawl them, run the same command with --no-learn-rules." in said
    assert "Crawl with --no-learn-rules for those." in cli("audit", "shop.crawl").stderr

    said = cli("crawl", site.url(), "--store", "shop.crawl", "--no-learn-rules").stderr
    everything = 32 + 12 + 12 * 8 + 12 * 8 * 4
    assert len(first) < 150 and len(site.requested()) == len(set(site.requested())) == everything
    assert "Learned rules" not in said and "skipped" not in said


@pytest.mark.parametrize(
    "limit", [{"max_pages": 1000}, {"max_depth": 9}, {"time_limit": 600}, {"learn_rules": False}]
)
def test_a_crawl_with_a_limit_does_not_learn(limit, serve):
    site = serve(trap_sites.canonical_facets(filters=3).routes)
    with pytest.warns(linksieve.LinksieveWarning, match="Likely trap"):
        assert learned(linksieve.crawl(site.url(), **limit)) == set()


def test_learning_goes_on_in_updates_which_request_the_same_pages(serve, tmp_path):
    site, store = serve(trap_sites.facets().routes), tmp_path / "shop.crawl"
    linksieve.crawl(site.url(), store=store).close()
    first = sorted(site.requested())
    for limit in ({}, {"time_limit": 600}):
        site.log.clear()
        with linksieve.crawl(site.url(), store=store, update=True, **limit) as graph:
            assert (sorted(site.requested()), bool(learned(graph))) == (first, True)


@pytest.mark.parametrize(
    ("has_trap", "first_look", "is_looked_at"),
    [(False, 30, False), (True, 30, True), (False, 3, True)],
)
def test_a_few_repeated_names_put_off_the_look_and_hide_no_later_trap(
    has_trap, first_look, is_looked_at, serve, monkeypatch
):
    monkeypatch.setattr("linksieve.extensions.learn.extension._FIRST_LOOK", first_look)
    signs_of_trap, looks = traps.signs_of_trap, []
    monkeypatch.setattr(traps, "signs_of_trap", lambda s: looks.append(1) or signs_of_trap(s))
    pages = [f"/part-{n}/{f'page-{n}' if n % 20 else 'index'}" for n in range(800)]
    routes = trap_sites.calendar_by_query().routes | {path: article(path) for path in pages}
    site = serve(routes | {"/": html("", *pages, *["/cal?year=2030&month=6"] * has_trap)})
    graph = linksieve.crawl(site.url())
    assert (bool(looks), bool(learned(graph))) == (is_looked_at, has_trap)
    assert len(pages) < len(site.log) < len(pages) + 250


def test_copies_that_lead_nowhere_are_no_trap(serve):
    posts = {f"/post/{n}": article(n, *(f"?reply={n}{k}" for k in range(3))) for n in range(60)}
    site = serve(posts | {"/": html("", *posts), "*": html("Reply", head=NOINDEX)})
    assert len(linksieve.crawl(site.url())) == 241


@pytest.mark.parametrize("login", [{}, {"headers": {"Cookie": "login=secret-1234"}}])
def test_noindex_is_no_evidence_where_it_is_normal(login, serve):
    posts = {f"/post/{n}": article(n, f"/post/{n}/notes", head=NOINDEX) for n in range(30)}
    home = html("", *posts, head="" if login else NOINDEX)
    site = serve(posts | {"/": home, "*": lambda hit: article(hit.path, head=NOINDEX)})
    assert len(linksieve.crawl(site.url(), learn_rules=True, **login)) == 61


def test_learning_keeps_its_evidence_when_that_outgrows_memory(serve, monkeypatch):
    def requests():
        site = serve(trap_sites.facets().routes)
        linksieve.crawl(site.url(), learn_rules=True, concurrency=1)
        return sorted(site.requested())

    in_memory = requests()
    monkeypatch.setattr("linksieve.core.store.hashes._MOST_IN_MEMORY", 20)
    assert requests() == in_memory


@pytest.mark.parametrize("make", [*INNOCENT, trap_sites.namesakes])
def test_a_site_that_only_looks_wasteful_loses_no_page(make, serve):
    case = make()
    site = serve(case.routes)
    linksieve.crawl(site.url(), learn_rules=True)
    assert missed(case, site) == set()


@pytest.fixture
def site(serve):
    """Thirty posts, each with three noindex tools."""
    tools = "/tools/{0}/edit /tools/{0}/share /tools/{0}/print"
    posts = {f"/post/{n}": article(n, *tools.format(n).split()) for n in range(30)}
    return serve(posts | {"/": html("", *posts), "*": html("Log in", head=NOINDEX)})


def test_explain_the_summary_and_the_audit_give_the_rule_and_its_evidence(site):
    graph = linksieve.crawl(site.url(), learn_rules=True)
    refused = learned(graph)
    why = graph.explain(min(refused))
    assert (why.state, why.reason) == ("skipped", "learned")
    assert why.detail.endswith("/tools/*/edit, after 3 useless pages in a row (3 noindex)")
    edits = sum(url.endswith("/edit") for url in refused)
    assert f"  {edits:>8}  {why.detail}" in linksieve.summary(graph)
    assert f"added nothing: {len(refused)} URLs." in " ".join(linksieve.audit_graph(graph).partial)


def test_a_refused_group_is_sampled_and_a_useful_sample_brings_it_back(serve):
    posts = {f"/post/{n}": article(n, f"/post/{n}/notes") for n in range(140)}
    site = serve(posts | {"/": html("", *posts), "*": html("Log in", head=NOINDEX)})

    def notes():
        site.log.clear()
        linksieve.crawl(site.url(), learn_rules=True, concurrency=1)
        return [n for n in range(140) if site.hits(f"/post/{n}/notes")]

    assert notes() == [0, 1, 2, 3, 3 + 32, 3 + 128]
    site.routes |= {f"/post/{n}/notes": article((n, "notes")) for n in range(20, 140, 5)}
    assert notes() == list(range(140))


def test_a_group_that_is_never_proved_does_not_keep_its_urls_waiting(serve, monkeypatch):
    posts = {f"/post/{n}": article(n, f"/post/{n}/reviews") for n in range(300)}
    site = serve(posts | {"/": html("", *posts), "*": html("No reviews yet")})
    decide, asked = Learner.decide, []
    monkeypatch.setattr(Learner, "decide", lambda *a: asked.append(1) or decide(*a))
    assert len(linksieve.crawl(site.url(), learn_rules=True)) == 601
    assert len(asked) < 2500


def test_pages_go_before_their_views(serve):
    posts = [f"/post/{n}" for n in range(20)]
    site = serve({"/": html("", "/?sort=up", *posts), "*": lambda hit: article(hit.path)})
    linksieve.crawl(site.url(), learn_rules=True, concurrency=1)
    assert site.requested() == ["/", *posts, "/?sort=up"]


def test_the_users_rules_start_urls_and_sitemap_entries_are_never_refused(site):
    entry = f"<url><loc>{site.url('/tools/28/edit')}</loc></url>"
    site.routes["/sitemap.xml"] = Reply(f"<urlset>{entry}</urlset>", type="application/xml")
    graph = linksieve.crawl(
        [site.url(), site.url("/tools/29/edit")],
        learn_rules=True,
        sitemap=site.url("/sitemap.xml"),
        url_rules=[URLRule(pattern="/share$", should_scan=True)],
    )
    wanted = {"/tools/28/edit", "/tools/29/edit", *(f"/tools/{n}/share" for n in range(30))}
    assert wanted <= set(site.requested())
    assert len(learned(graph)) > 40


def test_rules_hold_on_resume_and_in_updates_until_the_setting_is_turned_off(site, tmp_path):
    def crawl(**settings):
        site.log.clear()
        with linksieve.crawl(site.url(), store=tmp_path / "site.crawl", **settings) as graph:
            details = {node.detail for node in graph.skipped}
            return learned(graph), details, set(map(site.url, site.requested()))

    crawl(learn_rules=True, max_pages=37, concurrency=1)
    refused, rules, requested = crawl(max_pages=1000)
    assert len(rules) == 3 and len(requested) == 121 - 37 - len(refused) <= 6

    still_refused, later_rules, requested = crawl(update=True)
    assert (still_refused, later_rules) == (refused, rules)
    assert len(requested) == 121 - len(refused)

    assert crawl(exclude=["/nothing"])[0] > set()
    nothing, _, requested = crawl(learn_rules=False)
    assert nothing == set() and requested <= refused and len(requested) > 60


def test_an_update_withdraws_a_rule_whose_pages_have_become_useful(site, tmp_path):
    store = tmp_path / "site.crawl"
    linksieve.crawl(site.url(), store=store, learn_rules=True).close()
    site.routes["*"] = lambda hit: article(hit.path)
    graph = linksieve.crawl(site.url(), store=store, update=True)
    assert (learned(graph), len(graph)) == (set(), 121)


@pytest.mark.filterwarnings("ignore:.* URLs got no answer")
def test_no_answer_is_no_evidence(site):
    site.routes |= {"/robots.txt": "", "*": Reply(status=500)}
    graph = linksieve.crawl(site.url(), learn_rules=True, retries=0)
    assert (learned(graph), len(set(site.requested()))) == (set(), 121)


def test_a_what_if_gains_the_refused_urls_only_without_the_setting(site):
    graph = linksieve.crawl(site.url(), learn_rules=True)
    assert linksieve.what_if(graph, exclude=["/nothing"]).gained == {}
    gained = linksieve.what_if(graph, learn_rules=False).gained.values()
    assert set().union(*gained) == learned(graph)


def test_a_page_that_gives_items_is_useful(serve):
    paths = [f"/row/{n}/data" for n in range(40)]
    site = serve({"/": page(*paths), "*": html("Row", head=NOINDEX)})

    class Rows(linksieve.CrawlSpider):
        name, start_urls = "rows", [site.url()]
        rules = (linksieve.Rule(linksieve.LinkExtractor(), callback="row"),)

        def row(self, response):
            yield {"url": response.url}

    assert len(linksieve.run_spider(Rows, learn_rules=True).items) == 40
