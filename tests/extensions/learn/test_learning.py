"""`learn_rules`, against real servers."""

import pytest
import trap_sites
from loopback import Reply, page
from trap_sites import INNOCENT, NOINDEX, TRAPS, article, html, missed

import linksieve
from linksieve import URLRule


def queued(graph):
    return [node.url for node in graph if node.state == "queued"]


def learned(graph):
    return {node.url for node in graph.skipped if node.reason == "learned"}


@pytest.mark.parametrize("in_flight", [1, 16])
@pytest.mark.parametrize("make", TRAPS)
def test_a_crawl_of_a_trap_ends_with_every_real_page(make, in_flight, serve):
    case = make()
    site = serve(case.routes)
    graph = linksieve.crawl(site.url(), learn_rules=True, max_pages=150, per_domain=in_flight)
    assert (queued(graph), missed(case, site)) == ([], set())
    assert {node.reason for node in graph.skipped} == {"learned"}


@pytest.mark.parametrize("make", INNOCENT)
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
    assert why.detail.endswith("/tools/[^?], after 10 useless pages in a row (10 noindex)")
    assert f"Learned rules\n  {len(refused):>8}  {why.detail}" in linksieve.summary(graph)
    assert f"Refused by learned rules: {len(refused)} URLs." in linksieve.audit_graph(graph).partial


def test_a_refused_group_is_sampled_at_a_falling_rate(site):
    linksieve.crawl(site.url(), learn_rules=True, concurrency=1)
    tools = [f"/tools/{n}/{tool}" for n in range(30) for tool in ("edit", "share", "print")]
    sampled = [at - 9 for at, path in enumerate(tools) if at >= 10 and site.hits(path)]
    assert sampled == [4, 8, 16, 32, 64]


def test_new_kinds_of_url_go_before_more_of_a_known_kind(serve):
    paths = [*(f"/post/{n}" for n in range(20)), "/help/faq", "/search?q=tea"]
    site = serve({"/": html("", *paths), "*": lambda hit: article(hit.path)})
    linksieve.crawl(site.url(), learn_rules=True, concurrency=1, max_pages=4)
    assert sorted(site.requested()) == ["/", "/help/faq", "/post/0", "/search?q=tea"]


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

    early, rules, _ = crawl(learn_rules=True, max_pages=32, concurrency=1)
    refused, later_rules, requested = crawl(max_pages=1000)
    assert early and early < refused and later_rules == rules
    assert sum("/tools/" in url for url in requested) <= 5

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
    (gained,) = linksieve.what_if(graph, learn_rules=False).gained.values()
    assert set(gained) == learned(graph)


def test_a_page_that_gives_items_is_useful(serve):
    paths = [f"/row/{n}/data" for n in range(40)]
    site = serve({"/": page(*paths), "*": html("Row", head=NOINDEX)})

    class Rows(linksieve.CrawlSpider):
        name, start_urls = "rows", [site.url()]
        rules = (linksieve.Rule(linksieve.LinkExtractor(), callback="row"),)

        def row(self, response):
            yield {"url": response.url}

    assert len(linksieve.run_spider(Rows, learn_rules=True).items) == 40


def test_a_token_in_the_path_is_learned(serve):
    case = trap_sites.tokens("{};visit={:010x}")
    site = serve(case.routes)
    graph = linksieve.crawl(site.url(), learn_rules=True, max_pages=150)
    assert (queued(graph), missed(case, site)) == ([], set())
