"""URL rules, edge rules and scope, as the order of deciding has them."""

import re

import pytest
from loopback import page, redirect
from needs import shared

import linksieve
from linksieve import EdgeRule, URLRule


@pytest.mark.parametrize(
    ("model", "fields", "message"),
    [
        (
            URLRule,
            {"pattern": "/a", "should_scna": False},
            "'should_scna'; did you mean 'should_scan'",
        ),
        (URLRule, {"pattern": "(a"}, r"'\(a' is not a regular expression: missing \)"),
        (URLRule, {"pattern": "*.pdf"}, "reads like a glob"),
        (URLRule, {"pattern": ""}, "empty"),
        (URLRule, {"pattern": "/a", "priority": 11}, r"(?s)priority.*from 1 to 10, not 11"),
        (EdgeRule, {"target_pattern": "[", "action": "skip"}, "target_pattern"),
        (EdgeRule, {"action": "drop"}, "'create' or 'skip'"),
    ],
)
def test_a_bad_rule_fails_when_it_is_made(model, fields, message):
    with pytest.raises(ValueError, match=message):
        model(**fields)


@pytest.mark.parametrize(
    ("action", "answers"),
    [("skip", [False, None, None, None, False]), ("create", [None, True, True, True, None])],
)
def test_max_depth_diff_is_the_largest_allowed_gap(action, answers):
    rule = EdgeRule(max_depth_diff=1, target_pattern="/b$", action=action)
    asked = [rule.should_create_edge("http://s/a", "http://s/b", 2, depth) for depth in range(5)]
    assert asked == answers
    assert not rule.matches("http://s/a", "http://s/b", None, 1)


def test_priority_then_depth_then_order_of_finding(serve):
    site = serve(
        {"/": page("/low", "/x", "/high", "/y"), "/high": page("/z", "/high/2"), "*": page()}
    )
    rules = [URLRule(pattern="/high", priority=9), URLRule(pattern="/low", priority=1)]
    linksieve.crawl(site.url(), url_rules=rules, concurrency=1)
    assert site.requested() == ["/", "/high", "/high/2", "/x", "/y", "/z", "/low"]


def test_a_shorter_path_found_late_lowers_depths_and_wakes_what_was_too_deep(serve):
    chain = {"/": page("/p1", "/slow"), "/p1": page("/p2"), "/p2": page("/p3"), "/p3": page("/end")}
    site = serve({**chain, "/slow": page("/p3"), "/end": page()})
    rules = [URLRule(pattern="/p", priority=10)]
    graph = linksieve.crawl(site.url(), url_rules=rules, concurrency=1, max_depth=3)
    assert site.requested() == ["/", "/p1", "/p2", "/p3", "/slow", "/end"]
    assert [graph.nodes[path].depth for path in ("/p3", "/end")] == [2, 3]


def test_following_outranks_scope_for_one_hop_and_follow_links(serve):
    other = serve({"/1": page("/2")}, host="127.0.0.2")
    site = serve({"/hub": page(other.url("/1"), "/a"), "/a": page("/b")})
    rules = [URLRule(pattern="/hub", should_follow_links=True)]
    graph = linksieve.crawl(site.url("/hub"), url_rules=rules, follow_links=False)
    assert (site.requested(), other.requested()) == (["/hub", "/a"], ["/1"])
    assert {node.reason for node in graph.skipped} == {"not-followed"}


def test_a_redirect_does_not_slip_past_a_rule(serve):
    site = serve({"/": page("/door"), "/door": redirect("/admin/"), "/admin/": page()})
    graph = linksieve.crawl(site.url(), exclude=["/admin/"])
    assert site.states(graph)["/admin/"] == "url-rule" and not site.hits("/admin/")


@pytest.mark.parametrize(("obey", "state"), [(False, "fetched"), (True, "nofollow")])
def test_nofollow_is_obeyed_only_when_asked(serve, obey, state):
    links = "<a href=/a rel=nofollow>a</a><a href=/b rel=nofollow>b</a><a href=/b>b</a>"
    site = serve(
        {"/": links, "/b": page("/c", body="<meta name=robots content=none>"), "*": page()}
    )
    states = site.states(linksieve.crawl(site.url(), respect_nofollow=obey))
    assert states == {"/": "fetched", "/b": "fetched", "/a": state, "/c": state}


def test_drop_params_makes_one_page_of_many(serve):
    site = serve({"/": page("/a?utm_x=1&p=2", "/a?p=2&utm_y=3", "/a?p=2"), "*": page()})
    graph = linksieve.crawl(site.url(), drop_params=["utm_*"])
    assert site.requested() == ["/", "/a?p=2"]
    assert len(graph.edges) == 1 and graph.explain("/a?utm_z=9&p=2").state == "fetched"


def test_a_rules_budget_is_exact_and_spares_other_pages(serve):
    site = serve({"/": page(*(f"/tag/{n}" for n in range(20)), "/a"), "*": page()})
    graph = linksieve.crawl(site.url(), url_rules=[URLRule(pattern="/tag/", max_pages=3)])
    assert sorted(site.requested()) == ["/", "/a", "/tag/0", "/tag/1", "/tag/2"]
    assert graph.explain("/tag/9").detail.startswith("max_pages (3) of URL rule 1")


@pytest.mark.parametrize(
    ("start", "allowed", "url", "inside"),
    [
        ("https://example.com/", None, "http://www.example.com/", True),
        ("https://www.example.com/", None, "https://docs.example.com/", True),
        ("https://example.com/", None, "https://notexample.com/", False),
        ("https://example.com/", None, "https://example.com.evil.test/", False),
        ("https://docs.example.com/", None, "https://example.com/", False),
        ("https://www.gov.uk/", None, "https://other.gov.uk/", False),
        ("http://example.com:8080/", None, "http://example.com:8081/", False),
        ("https://example.com/", ["a.test:80"], "http://b.a.test/", True),
        ("https://example.com/", ["a.test"], "https://example.com/x", False),
        ("https://example.com/", ["*"], "https://a.test/", True),
    ],
)
def test_scope(start, allowed, url, inside):
    (result,) = linksieve.check(url, start, allowed_domains=allowed)
    assert result.reason == (None if inside else "scope")


def test_the_examples_of_the_original_guide_run_with_their_import_changed(serve, capsys):
    site = serve({"/": page("/products/1", "/admin/", "/a.pdf", "/login"), "*": page("/")})
    guide = shared("seeds/000_*").read_text(encoding="utf-8")
    guide = re.sub(r'(gc\.crawl\(\s*)"[^"]+"', rf'\1"{site.url()}"', guide)
    guide = re.sub(r"^class \w+\(BaseModel\):\n( .*\n)+", "", guide, flags=re.MULTILINE)
    is_code = re.compile(r"\s|[)\]#]|(import|from|class|def) |\w+ = |\w+\(.*\)( +#.*)?$")
    code = "\n".join(line for line in guide.splitlines() if is_code.match(line) and "¶" not in line)
    names = {}
    exec(code.replace("graph_crawler", "linksieve"), names)

    assert code.count("gc.crawl(") == len(site.hits("/")) == 5
    assert "Rule matches: True\nShould create edge: False" in capsys.readouterr().out
    last = names["graph"]
    assert site.states(last) == {
        **dict.fromkeys(["/", "/products/1", "/login"], "fetched"),
        **dict.fromkeys(["/admin/", "/a.pdf"], "url-rule"),
    }
    assert site.url("/login") not in {edge.target_url for edge in last.edges}
    for rules in ("ecommerce_rules", "docs_rules", "news_rules", "seo_rules"):
        assert linksieve.lint(site.url(), url_rules=names[rules]) == []
    assert len(linksieve.crawl(site.url(), plugins=[names["DynamicPriorityPlugin"]()])) == 4
