"""Testing and debugging rules: check, lint, hits, what-if and traps."""

import json
import re

import pytest
from loopback import page

import linksieve
from linksieve import EdgeRule, URLRule

RULES = """
start_urls = ["https://shop.test/"]
must_crawl = ["/product/1"]
must_skip = ["/cart", "https://other.test/"]

[[url_rules]]
pattern = '/product/'
priority = 9
should_follow_links = false

[[url_rules]]
pattern = '/cart'
should_scan = false

[[edge_rules]]
target_pattern = '/product/'
action = 'skip'
"""


def test_check_shows_each_step_and_the_outcome(cli, tmp_path):
    (tmp_path / "rules.toml").write_text(RULES)
    typed = "/product/1\n# a comment\n/cart\nother.test/a.zip\nmailto:x\n"
    done = cli("check", "-", "--config", "rules.toml", "--json", stdin=typed)
    product, cart, outside, mail = map(json.loads, done.stdout.splitlines())

    assert (product["admitted"], product["priority"], product["follows_links"]) == (True, 9, False)
    assert product["edge"].startswith("dropped: edge rule 1")
    assert [step["outcome"] for step in product["steps"]] == ["passes", "passes", "not checked"]
    assert (cart["admitted"], cart["reason"], cart["detail"]) == (
        False,
        "url-rule",
        "URL rule 2 (/cart)",
    )
    assert [step["step"] for step in outside["steps"]] == ["scope", "extension"]
    assert mail["reason"] == "invalid"


def test_piped_urls_are_checked_beside_the_configs_own_tests(cli, tmp_path):
    (tmp_path / "rules.toml").write_text(RULES)
    done = cli("check", "--config", "rules.toml", stdin="https://shop.test/cart\n")
    assert done.stdout.startswith("skip  https://shop.test/cart") and "3 passed" in done.stderr


def test_a_failing_rule_test_exits_1(cli, tmp_path):
    (tmp_path / "rules.toml").write_text(RULES)
    done = cli("check", "--config", "rules.toml", "--exclude", "/product", status=1)
    assert "FAIL https://shop.test/product/1 must be crawled" in done.stderr


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"url_rules": [URLRule(pattern="/a/"), URLRule(pattern="/a/b/")]}, "never applies"),
        ({"exclude": ["/blog/*.html"]}, "glob"),
        ({"exclude": ["/list?page="]}, "?"),
        ({"exclude": [r"/(\w+/?)+(?=\.html)"]}, "backtrack"),
        ({"exclude": ["shop"]}, "the start URL https://shop.test/ is refused"),
        ({"url_rules": [URLRule(pattern=".", should_scan=True)]}, "opens the whole web"),
        ({"edge_rules": [EdgeRule(target_pattern="/a", action="create")]}, "no edge rule skips"),
    ],
)
def test_lint_names_what_it_can_prove(settings, warning):
    (found,) = linksieve.lint("shop.test", **settings)
    assert warning in found


def test_lint_finds_the_hidden_edge_rules_among_many():
    def skip(source=None, target=None, **more):
        return EdgeRule(source_pattern=source, target_pattern=target, action="skip", **more)

    rules = [skip("/blog/", f"/topic/{n}/") for n in range(40)]
    rules += [skip("/shop/", max_depth_diff=1), skip(None, "/cart")]
    rules += [skip("/blog/old", "/topic/31/a"), skip("/shop/a"), skip("/a", "/cart/b")]
    rules += [skip(None, "/topic/31/"), skip(), skip("/z")]
    found = [re.findall(r"edge rule (\d+)", w) for w in linksieve.lint("a.test", edge_rules=rules)]
    assert found == [["43", "32"], ["45", "42"], ["48", "47"]]


@pytest.fixture
def site(serve):
    return serve(
        {
            "/": page("/blog/", "/shop/", "/shop/cart", "/help"),
            "/blog/": page("/post"),
            "/post": page("/post2", "/help"),
            "*": page(),
        }
    )


def test_a_crawl_shows_hits_idle_rules_and_hidden_refusals(site):
    rules = [
        URLRule(pattern="/shop/", priority=9),
        URLRule(pattern="cart", should_scan=False),
        URLRule(pattern="/nothing", should_scan=False),
    ]
    graph = linksieve.crawl(site.url(), url_rules=rules)
    review = linksieve.review_rules(graph)
    assert [(hits.matched, hits.decided) for hits in review.hits] == [(2, 2), (1, 0), (0, 0)]
    assert "URL rule 1 (/shop/) hid the refusal of URL rule 2 (cart)" in review.warnings[0]
    assert "(/nothing)  (never matched)" in linksieve.summary(graph)


def test_a_rule_is_not_credited_with_what_an_earlier_step_refused(site, tmp_path):
    (tmp_path / "regex-urlfilter.txt").write_text("-cart\n-help\n+.\n")
    graph = linksieve.crawl(
        site.url(),
        exclude=["/cart"],
        url_rules=[URLRule(pattern="/shop/", priority=9), URLRule(pattern="/post", priority=9)],
        include=["/shop/|/blog/|/help|/post"],
        nutch_conf=tmp_path / "regex-urlfilter.txt",
    )
    counts = [(hits.matched, hits.decided) for hits in linksieve.review_rules(graph).hits]
    assert counts == [(2, 1), (2, 2), (1, 1), (6, 5), (1, 0), (1, 1), (7, 5)]

    unfollowed = linksieve.crawl(site.url(), exclude=["/cart"], follow_links=False)
    assert [(h.matched, h.decided) for h in linksieve.review_rules(unfollowed).hits] == [(1, 0)]


def test_a_what_if_gains_only_what_the_limit_has_room_for(serve):
    site = serve({"*": page(*(f"/{n}" for n in range(50)))})
    graph = linksieve.crawl(site.url(), max_pages=10, concurrency=1)

    def changes(**settings):
        outcome = linksieve.what_if(graph, **settings)
        return [
            [site.path(u) for us in g.values() for u in us] for g in (outcome.gained, outcome.lost)
        ]

    assert changes(exclude=["/3$"]) == [[], ["/3"]]
    assert changes(max_pages=12) == [["/9", "/10"], []]
    assert len(changes(max_pages=None)[0]) == 41


def test_a_what_if_groups_by_rule_and_makes_no_request(site, cli, tmp_path):
    cli("crawl", site.url(), "--exclude", "/shop/", "--store", "site.crawl")
    asked, before = len(site.log), (tmp_path / "site.crawl").read_bytes()

    done = cli("check", "--against", "site.crawl", "--exclude", "/blog/", "--json")
    changes = [
        (row["change"], site.path(row["url"]), row["detail"])
        for row in map(json.loads, done.stdout.splitlines())
    ]
    freed, cut = "no longer stopped by url-rule: exclude (/shop/)", "url-rule: exclude (/blog/)"
    assert changes == [
        ("gained", "/shop/", freed),
        ("gained", "/shop/cart", freed),
        ("lost", "/blog/", cut),
        ("lost", "/post", f"the only way there is cut by {cut}"),
        ("lost", "/post2", f"the only way there is cut by {cut}"),
    ]
    assert "what lies behind them is unknown" in done.stderr
    assert (len(site.log), (tmp_path / "site.crawl").read_bytes()) == (asked, before)


def test_a_probed_page_is_gained_by_a_what_if_and_then_crawled(serve, tmp_path):
    other = serve({"/": page("/gone")}, host="127.0.0.2")
    site, store = serve({"/": page(other.url())}), tmp_path / "site.crawl"
    wider = {"allowed_domains": ["127.0.0.1", "127.0.0.2"]}
    with linksieve.crawl(site.url(), check_links=True, store=store) as graph:
        assert list(linksieve.what_if(graph, **wider).gained.values()) == [[other.url()]]
    assert (other.requested("HEAD"), other.requested("GET")) == (["/"], [])

    findings = linksieve.audit_graph(linksieve.crawl(site.url(), store=store, **wider)).findings
    assert [each.url for each in findings if each.kind == "broken"] == [other.url("/gone")]


def test_a_what_if_counts_edges(site):
    outcome = linksieve.what_if(
        linksieve.crawl(site.url()), edge_rules=[EdgeRule(target_pattern="/help", action="skip")]
    )
    assert outcome.edges_lost == {"edge rule 1 (skip: target_pattern /help)": 2}
