"""`suggest`, on partial and finished crawls of real servers."""

import random
import sqlite3
import tomllib
from contextlib import closing

import pytest
import trap_sites
from loopback import ROOT
from random_sites_with_traps import routes_of, trackers
from trap_sites import INNOCENT, NOINDEX, TRAPS, article, canonical, html, missed

import linksieve
from linksieve import EdgeRule, URLRule

pytestmark = pytest.mark.filterwarnings("ignore:Likely trap", "ignore:The crawl is in a trap")


@pytest.mark.parametrize("make", TRAPS)
def test_one_round_of_rules_ends_a_crawl_of_a_trap_with_every_real_page(make, serve):
    case = make()
    site = serve(case.routes)
    graph = linksieve.crawl(site.url(), max_pages=300, concurrency=1)
    site.log.clear()
    suggested = linksieve.suggest(graph)
    assert (site.log, 1 <= len(suggested.rules) <= 4) == ([], True)

    linksieve.crawl(site.url(), **suggested.settings, max_pages=400)
    assert (missed(case, site), len(site.log) < 300) == (set(), True)
    assert linksieve.lint(site.url(), **suggested.settings) == []


@pytest.mark.parametrize("limit", [13, 45])
@pytest.mark.parametrize("make", INNOCENT)
def test_rules_lose_no_page_of_a_site_that_only_looks_wasteful(make, limit, serve):
    case = make()
    site = serve(case.routes)
    suggested = linksieve.suggest(linksieve.crawl(site.url(), max_pages=limit, concurrency=1))
    if suggested.rules:
        site.log.clear()
        linksieve.crawl(site.url(), **suggested.settings)
    assert suggested.rules == [] or missed(case, site) == set()


def test_the_config_has_the_crawls_own_rules_and_then_each_new_one_under_its_evidence(serve):
    site = serve(trap_sites.wiki().routes)
    own = {
        "exclude": ["it's\\.", "/a#b"],
        "url_rules": [URLRule(pattern=r"/old/\d", should_scan=False)],
        "edge_rules": [EdgeRule(target_pattern="/$", action="skip")],
        "user_agent": "tea",
        "extract": {"price": ".price"},
    }
    suggested = linksieve.suggest(linksieve.crawl(site.url(), max_pages=300, concurrency=1, **own))
    tools, special = suggested.rules
    assert tomllib.loads(str(suggested)) == {
        "start_urls": [site.url()],
        "concurrency": 1,
        "user_agent": "tea",
        "extract": {"price": ".price"},
        "exclude": [*own["exclude"], tools.value, special.value],
        "url_rules": [{"pattern": r"/old/\d", "should_scan": False}],
        "edge_rules": [{"target_pattern": "/$", "action": "skip"}],
    }
    assert tools.value == "[?&;](action=|oldid=)" and tools.why == f"{tools.sampled} noindex"
    assert tools.sampled == sum(path.startswith("/index.php") for path in site.requested())
    assert (
        f"    # {tools.sampled} useless pages sampled: {tools.why}.\n"
        f"    # Saves {tools.saved} requests for the URLs known so far, such as\n"
        f"    #   {tools.examples[0]}\n    #   {tools.examples[1]}\n    '{tools.value}',\n"
    ) in suggested.config


def test_the_only_way_to_a_page_is_left_in_by_name(serve):
    specials = [f"/wiki/Special:{trap_sites.prose(n, 1)}" for n in range(30)]
    site = serve({"/": article("home", *specials), "*": html("Special", head=NOINDEX)})
    site.routes |= {specials[7]: html("", "/lonely", head=NOINDEX), "/lonely": article("lonely")}
    (rule,) = linksieve.suggest(linksieve.crawl(site.url())).rules
    assert rule.value.endswith(f"(?!{specials[7]}$)/wiki/Special:")
    assert (rule.exceptions, rule.saved) == ([site.url(specials[7])], 29)


def test_a_render_time_hides_no_trap(serve):
    site = serve(trap_sites.login_with_timer().routes)
    rules = linksieve.suggest(linksieve.crawl(site.url(), max_pages=150)).rules
    assert [(rule.setting, rule.value) for rule in rules] == [("drop_params", "to")]


def test_no_rule_closes_a_section_to_next_weeks_page(serve):
    helps, own = [f"/wiki/Help{trap_sites.prose(n, 1)}" for n in range(30)], ["/wiki/Team"]
    pages = {p: article(p, f"{p}?action=history", head=NOINDEX * (p in helps)) for p in helps + own}
    site = serve(pages | {"/": article("home", *pages), "*": html("History", head=NOINDEX)})
    suggested = linksieve.suggest(linksieve.crawl(site.url()))
    site.routes |= {"/": article("home", *pages, "/wiki/Prices"), "/wiki/Prices": article("new")}
    assert suggested.rules
    assert site.url("/wiki/Prices") in {
        n.url for n in linksieve.crawl(site.url(), **suggested.settings)
    }


@pytest.mark.parametrize("issues", [1, 4, 12])
def test_rules_leave_a_list_its_further_pages_and_its_closed_issues(issues, serve):
    """They are written while the lists are short, and tried when those have grown."""
    small, grown = (trackers(random.Random(0), "/forge", [size]) for size in (issues, 40))
    site = serve(routes_of({"forge": small}))
    suggested = linksieve.suggest(linksieve.crawl(site.url()))
    site.routes |= routes_of({"forge": grown})
    site.log.clear()
    linksieve.crawl(site.url(), **suggested.settings, max_pages=1500)
    assert (grown.real - set(site.requested()), len(site.log) < 1500) == (set(), True)


def test_a_rule_that_would_push_a_page_past_max_depth_is_left_out(serve):
    tags = [f"/tag/{n}" for n in range(30)]
    routes = {"/": article("home", "/a", *tags), "/a": article("a", "/b"), "/b": article("b", "/c")}
    site = serve(routes | {"/c": article("c"), "*": html("Tag", "/c", head=NOINDEX)})
    assert linksieve.suggest(linksieve.crawl(site.url(), max_depth=3, concurrency=1)).rules
    assert not linksieve.suggest(linksieve.crawl(site.url(), max_depth=2, concurrency=1)).rules


def test_what_the_users_rules_ask_for_is_not_excluded(serve):
    site = serve({"/": html("", *(f"/tag/{n}" for n in range(30))), "*": html("", head=NOINDEX)})
    asked = [URLRule(pattern="/tag/", priority=8)]
    assert linksieve.suggest(linksieve.crawl(site.url())).rules
    assert not linksieve.suggest(linksieve.crawl(site.url(), url_rules=asked)).rules


def test_a_parameter_is_dropped_by_its_literal_name(serve):
    def post(hit):
        path = hit.path.partition("?")[0]
        return article(path, *(f"{path}?re%5Bto%5D={n}" for n in range(4)), head=canonical(path))

    site = serve({"/": html("", "/a", "/b", "/c"), "*": post})
    suggested = linksieve.suggest(linksieve.crawl(site.url()))
    assert [(rule.setting, rule.saved) for rule in suggested.rules] == [("drop_params", 12)]
    assert len(linksieve.crawl(site.url(), **suggested.settings)) == 4


def test_the_command_prints_a_config_that_crawl_takes_and_leaves_the_file_alone(
    serve, cli, tmp_path
):
    site = serve(trap_sites.facets().routes)
    linksieve.crawl(site.url(), max_pages=150, store=tmp_path / "a.crawl").close()
    before = (tmp_path / "a.crawl").read_bytes()
    (tmp_path / "rules.toml").write_text(cli("suggest", "a.crawl").stdout)
    assert (tmp_path / "a.crawl").read_bytes() == before

    assert "Nothing is left" in cli("crawl", "--config", "rules.toml", "--store", "b.crawl").stderr
    again = cli("suggest", "b.crawl")
    assert "Nothing to suggest" in again.stdout and "Nothing to suggest" in again.stderr
    assert tomllib.loads(again.stdout) == tomllib.loads((tmp_path / "rules.toml").read_text())


def test_a_crawl_with_no_facts_of_its_text_is_judged_by_the_others(serve, tmp_path):
    store = tmp_path / "site.crawl"
    linksieve.crawl(serve(trap_sites.wiki().routes).url(), max_pages=200, store=store).close()
    with closing(sqlite3.connect(store)) as db, db:
        db.execute("UPDATE visits SET text_hash = NULL, text_blocks = NULL")
    assert "action=" in linksieve.suggest(linksieve.open_graph(store)).rules[0].value
    assert linksieve.suggest(linksieve.open_graph(ROOT / "tests/formats/1.crawl")).rules == []
