"""On seeded random sites: the crawl equals the model, and every road leads to the same graph."""

import random
import re
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loopback import outline
from needs import repeats, seeds
from random_sites import Spec, model, publish, random_settings, random_specs

import linksieve
from linksieve.core import urls
from linksieve.core.frontier.table import UNJUDGED
from linksieve.core.parse.resolver import Resolver
from linksieve.core.rules.patterns import PatternSet
from linksieve.reports.diagnose.whatif import dry_run

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=repeats(500, 50))


@pytest.fixture(params=seeds(12, 2))
def rng(request):
    return random.Random(request.param)


@pytest.fixture
def hosts(serve, caches):
    return serve({}), serve({}, host="127.0.0.2")


def published(rng, hosts, **options):
    specs = random_specs(rng, *hosts, **options)
    publish(specs, *hosts, jitter=random.Random(0))
    return specs


def pages_requested(hosts):
    found = [site.url(path) for site in hosts for path in site.requested()]
    for site in hosts:
        site.log.clear()
    return found


def test_the_crawl_equals_the_model(rng, hosts):
    specs, chosen = published(rng, hosts), random_settings(rng)
    graph = linksieve.crawl(hosts[0].url(), concurrency=rng.choice([1, 64]), **chosen)

    expected, edges = model(specs, hosts[0].url(), **chosen)
    assert {n.url: (n.state, n.reason, n.depth) for n in (*graph, *graph.skipped)} == expected
    assert sorted(edge[:2] for edge in graph.edges) == sorted(edges)
    assert sorted(pages_requested(hosts)) == sorted(node.url for node in graph if node.scanned)


def test_a_replay_equals_the_live_crawl(rng, hosts):
    published(rng, hosts, loops=True)
    graph = linksieve.crawl(hosts[0].url(), **random_settings(rng))

    with dry_run(graph.stored, graph.stored.sieve, graph.stored.settings) as judge:
        entries = judge.table
    nodes = {entries.node(entry) for entry in entries.cached() if entry.verdict is not UNJUDGED}
    replayed = {node.url: (*node.verdict[1:], node.click_depth) for node in nodes}
    assert replayed == outline(graph)["urls"]


def test_order_and_pauses_do_not_change_the_graph(rng, hosts, tmp_path):
    published(rng, hosts, loops=True)
    start, chosen = hosts[0].url(), random_settings(rng)
    expected = outline(linksieve.crawl(start, concurrency=1, **chosen))

    assert outline(linksieve.crawl(start, **chosen)) == expected
    for limit in ({"max_pages": 3, "max_depth": 1}, {"max_pages": 9}, {"max_pages": None}):
        with linksieve.crawl(start, store=tmp_path / "paused", **chosen | limit) as graph:
            assert graph.get_stats()["scanned_nodes"] <= (limit["max_pages"] or 1000)
            paused = outline(graph)
    assert paused == expected


def test_editing_the_rules_and_going_on_equals_a_fresh_crawl(rng, hosts, tmp_path):
    published(rng, hosts)
    start, store, downloaded = hosts[0].url(), tmp_path / "site.crawl", []
    for _ in range(3):
        chosen = random_settings(rng)
        with linksieve.crawl(start, store=store, **chosen) as graph:
            downloaded += pages_requested(hosts)
            assert outline(graph) == outline(linksieve.crawl(start, **chosen))
        pages_requested(hosts)
    assert len(downloaded) == len(set(downloaded))


def test_a_what_if_foretells_the_next_crawl(rng, hosts):
    published(rng, hosts)
    start, chosen = hosts[0].url(), random_settings(rng)
    everything = linksieve.crawl(start, allowed_domains=["127.0.0.1", "127.0.0.2"])
    chosen["allowed_domains"] = ["127.0.0.1"]
    foretold = linksieve.what_if(everything, **chosen)

    before = {node.url for node in everything}
    after = {node.url for node in linksieve.crawl(start, **chosen) if node.scanned}
    gained, lost = (set().union(*groups.values()) for groups in (foretold.gained, foretold.lost))
    assert gained <= after - before and lost >= before - after
    if not foretold.caveats:
        assert (gained, lost) == (after - before, before - after)


def test_an_update_equals_a_fresh_crawl(rng, hosts, tmp_path):
    specs, chosen = published(rng, hosts, loops=True), random_settings(rng)
    start, store = hosts[0].url(), tmp_path / "site.crawl"
    linksieve.crawl(start, store=store, **chosen).close()
    for url in rng.sample(sorted(specs)[1:], 10):
        kind = rng.choice(["page", "page", "redirect", "missing"])
        specs[url] = Spec(kind, rng.sample(sorted(specs), 1 if kind == "redirect" else 4), 1)
    chosen = rng.choice([chosen, random_settings(rng)])

    updated = linksieve.crawl(start, store=store, update=True, **chosen)
    fresh = linksieve.crawl(start, **chosen)
    assert outline(updated) == outline(fresh)
    assert updated.diff(fresh) == []


pieces = st.sampled_from(
    [*"/?#&=.:@%\\ \tab1~é", "..", "../", "//", "%2e", "%2F", "%7e", "%41", "%c3", "%25", "http:"]
)
hrefs = st.lists(pieces, max_size=9).map("".join)


@seeded
@given(hrefs)
def test_identity_is_idempotent(href):
    if url := urls.resolve(href, "http://example.com/a/b?c"):
        once = urls.identity(url)
        assert urls.identity(once) == once == urls.identity(urls.resolve(once))


@seeded
@given(hrefs, hrefs)
def test_the_remembering_resolver_equals_the_url_parser(base_href, href):
    if base := urls.join(base_href, "http://example.com/a/b/c"):
        base = base.partition("#")[0]
        for each in (href, "../../x/y.html", "z", "/z/", href):
            assert Resolver(base, "utf-8").resolve(each) == urls.resolve(each, base)


atoms = st.sampled_from(
    [*"ab/.^$|*+?", r"\d", r"\b", r"\.", "[^a]", "(a|b/)", "(?i:A)", "(?!b)", r"(.)\1", "{2}"]
)


def compiles(pattern):
    with warnings.catch_warnings(action="error"):
        try:
            return bool(re.compile(pattern))
        except (re.error, Warning):
            return False


@seeded
@given(
    st.lists(st.lists(atoms, min_size=1, max_size=5).map("".join).filter(compiles), max_size=6),
    st.text("abAB1/.é", min_size=1, max_size=8),
)
def test_the_matcher_picks_the_rule_that_a_plain_loop_picks(patterns, text):
    expected = next((n for n, pattern in enumerate(patterns) if re.search(pattern, text)), None)
    assert PatternSet.from_python(patterns).first(text) == expected
