import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from needs import repeats, shared

from linksieve.core.rules import syntax
from linksieve.core.rules.filters import RuleList
from linksieve.core.rules.globs import glob_hint
from linksieve.core.rules.patterns import Pattern, PatternSet
from linksieve.reports.diagnose.backtracking import OutOfSteps, is_found
from linksieve.reports.diagnose.lint import (
    covers,
    lint_pattern,
    lint_rules,
    matches_any_site,
)


def rule_list(*sources):
    patterns = PatternSet([Pattern.from_python(source) for source in sources])
    return RuleList([f"rule {n + 1}" for n in range(len(sources))], sources, patterns.matching)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("/products/", "/products/special/"),
        (".*", "/a"),
        (".", ".*"),
        (r"\.(pdf|zip)$", r"/files/.*\.pdf$"),
        (r"(?i)\.pdf$", r"\.PDF$"),
        (r"/\d+/", r"/20[0-9]{2}/(01|02)/"),
        ("^https?://a.com/", r"^https://a\.com/x"),
        ("http://a.com/(.+)", "http://a.com/b/(.+)"),
        ("/admin", r"/admin(?!/public)\b"),
        (r"/a(/|$)", r"/a$|/a/b"),
        (r"(\w+)/\1", r"(\w+)/\1"),
    ],
)
def test_covers(earlier, later):
    assert covers(earlier, later)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("/products/special/", "/products/"),
        (r"\.pdf$", r"\.pdf"),
        ("^https://a", "https://a"),
        (r"\.pdf$", r"(?i)\.pdf$"),
        ("/a/.+", "/a/"),
        ("/admin(?!/public)", "/admin/"),
        (r"/a\b", "/a"),
        ("/a", "/a|/b"),
        ("a*+a", "aa"),
        ("ab", r"(c)a\1b"),
        ("(", "a"),
        ("b", "(a{1000}){1000}"),
    ],
)
def test_does_not_cover(earlier, later):
    assert not covers(earlier, later)


ATOMS = st.sampled_from(["a", "b", "/", ".", "[ab]", "[^a]", r"\w", "^", "$", r"\b", "", "(?<!a)"])
FORMS = ["{}{}"] * 4 + ["(?:{}|{})", "(?:{})*{}", "(?:{})+?{}", "(?:{})?{}", "(?:{}){{1,2}}{}"]
FORMS += ["(?={}){}", "(?!{}){}", "(?>{}){}", "(?i:{}){}"]
PATTERNS = st.recursive(
    ATOMS, lambda parts: st.builds(str.format, st.sampled_from(FORMS), parts, parts), max_leaves=6
)
TEXTS = ["".join(chars) for size in range(1, 5) for chars in product("ab/A", repeat=size)]


@settings(derandomize=True, max_examples=repeats(150, 30), deadline=None, database=None)
@given(st.lists(PATTERNS, min_size=2, max_size=4))
def test_covers_is_sound(sources):
    sources = [*sources, sources[0] + sources[1], rf"({sources[0]}){sources[1]}\1"]
    found = {source: set(filter(re.compile(source).search, TEXTS)) for source in sources}
    for earlier, later in product(sources, repeat=2):
        if covers(earlier, later):
            assert found[later] <= found[earlier], (earlier, later)


@settings(derandomize=True, max_examples=repeats(150, 30), deadline=None, database=None)
@given(PATTERNS)
def test_examples_are_judged_as_python_judges_them(source):
    tree = syntax.parse(source)
    for text in TEXTS[::5]:
        assert is_found(tree, text) == bool(re.search(source, text)), text


def test_a_search_gives_up():
    with pytest.raises(OutOfSteps):
        is_found(syntax.parse("(a+)+$"), "a" * 50 + "!")


def test_unreachable_rule_names_both_rules():
    [warning] = lint_rules(rule_list("/x/", "/docs/", "/y/", r"/docs/v\d/"))
    assert warning.startswith("rule 4: never applies, because rule 2 comes first")


def test_a_copy_of_a_rule_is_unreachable_even_if_no_automaton_can_read_it():
    [warning] = lint_rules(rule_list("/a(?=/b)", "/c", "/a(?=/b)"))
    assert warning.startswith("rule 3: never applies, because rule 1 comes first")


def test_overlap_is_not_unreachable():
    assert lint_rules(rule_list("/docs/a", "/docs/[ab]", "/docs/", ".*")) == []


def test_nothing_is_said_of_a_rule_without_a_pattern():
    rules = rule_list("/a", "/a/b", "/a/b/c")
    assert lint_rules(RuleList(rules.labels, [None, "/a/b", None], rules.matching)) == []


def test_covers_are_found_among_many_rules():
    hosts = [rf"^https?://([a-z]+\.)*site{n}\.com/" for n in range(300)]
    hidden = [r"^http://www\.site7\.com/a", r"/A\.PDF$", r"\?q="]
    warnings = lint_rules(rule_list("[?=]", r"(?i)\.pdf$", *hosts, *hidden))
    pairs = [re.findall(r"rule (\d+)", warning) for warning in warnings]
    assert pairs == [["303", "10"], ["304", "2"], ["305", "1"]]


def test_a_rule_that_times_out_does_not_stop_the_lint():
    [warning] = lint_rules(rule_list("^(a|aa)+(?=b)", "a" * 60))
    assert warning.startswith("rule 1: can backtrack")


def test_a_warning_is_one_inert_line():
    rules = rule_list(".pdf$")
    [warning] = lint_rules(RuleList(["a\n\x1b[2J"], rules.patterns, rules.matching))
    assert warning.isprintable()


@pytest.mark.parametrize(
    ("source", "effect", "fix"),
    [
        ("/blog/*", "also matches '/blogx'", "/blog/"),
        ("/blog/*/edit", "does not match '/blog/abc/edit'", "/blog/.*/edit"),
        ("/files/*.pdf", "does not match '/files/abc.pdf'", r"/files/.*\.pdf$"),
        ("https://*.a.com/", "does not match 'https://abc.a.com/'", r"https://.*\.a\.com/"),
        ("/admin*", "also matches '/admix'", "/admin"),
        ("utm_*", "also matches 'utmx'", "utm_"),
        (".pdf$", "also matches '/pdf'", r"\.pdf$"),
        (".*.pdf", "also matches '/pdf'", r".*\.pdf"),
        ("(?i).(jpe?g|png)$", "also matches '/jpg'", r"(?i)\.(jpe?g|png)$"),
        ("(.gif|.png)$", "also matches '/gif'", r"(\.gif|\.png)$"),
        ("/search?q=", "does not match '/search?q='", r"/search\?q="),
        (r"index\.php?id=\d+", "does not match 'index.php?id=1'", r"index\.php\?id=\d+"),
        ("/blog/?page=", "does not match '/blog/?page='", r"/blog/\?page="),
    ],
)
def test_mistake_is_shown_with_a_fix_that_is_clean(source, effect, fix):
    [warning] = lint_pattern(source)
    assert effect in warning
    assert warning.endswith(f"write '{fix}'")
    assert lint_pattern(fix) == []


@pytest.mark.parametrize(
    "source",
    [
        "(a+)+$",
        "(a*)*b",
        "(a|aa)+$",
        r"^https://a\.com/(\w+-?)+$",
        r"/docs/([^/]+/?)*\.html",
        "(.*/)*x$",
        "(.*a){20}$",
        r"(?<!x)(\d+)*\1y",
    ],
)
def test_backtracking(source):
    [warning] = lint_pattern(source)
    assert "backtrack" in warning


def test_backtracking_warning_says_whether_this_crawl_is_affected():
    assert "not in linksieve" in lint_pattern("(a+)+$")[0]
    assert "cut off" in lint_pattern("(a+)+(?=b)")[0]


@pytest.mark.parametrize(
    "source",
    [
        *("http://bond.eastmoney.com/(.+)", "example.com", "/index.html$", ".", ".*", ".+", "/*"),
        *("/docs/*$", "/0*1", "/goo*gle", ".*/blog/.*", "/v1.2/", "[.]pdf$", "[(.pdf|]", "/.git"),
        *("^https?://", "/products?/", r"\.html?$", "[?&]colou?r=", "[?&]tags?=", ".*?sort="),
        *(r"/a/?\?b=", "[?*!@=]", "(a+)+", "(.*)*$", "(?>a+)+$", "(a++)+$", r"(\d{2})+$"),
        *(r"^https?://([a-z0-9-]+\.)*a\.com/", "(/[^/]+)+$", "(?:foo|bar)+$", "(a{1000}){1000}"),
        *(r".*(/[^/]+)/[^/]+\1/[^/]+\1/", r"(\w{200}/)+$", "(a)?(?(1)b|c)+", "(", ""),
    ],
)
def test_sound_pattern_raises_nothing(source):
    assert lint_pattern(source) == []


@pytest.mark.parametrize(
    "sources",
    [
        ["/p/sale/", "/p/", "/basket", "/sign-?in", r"\.(zip|exe)$", ".*"],
        ["/reference/", "/v1/", "/v10/", "/stable/", "/search", "/searchindex$|/genindex"],
        ["/live/", r"/\d{4}/\d{2}/", r"/\d{4}/", "/by/", "/amp$"],
        [r"\.(woff|woff2)$", r"\.(doc|docx)$", "utm_", r"\?from=", r"[?&]from="],
    ],
    ids=["shop", "docs", "news", "seo"],
)
def test_ordinary_rule_sets_raise_nothing(sources):
    assert lint_rules(rule_list(*sources)) == []


@pytest.mark.parametrize("name", ["ecommerce", "docs", "news", "seo"])
def test_rule_sets_of_a_published_guide_raise_nothing(name):
    guide = shared("seeds/000_*.txt").read_text(encoding="utf-8")
    block = re.search(rf"^{name}_rules = \[(.*?)^\]", guide, re.S | re.M)
    sources = re.findall(r'pattern=r"(.*?)"', block[1])
    assert len(sources) > 5
    assert lint_rules(rule_list(*sources)) == []


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        ("*.pdf", r"\.pdf$"),
        ("*.{jpg,png}", r"\.(?:jpg|png)$"),
        ("*/admin/*", "/admin/"),
        ("/docs/**", "/docs/"),
        ("**/a/**/b", "/a/.*/b"),
        ("*.example.com/*", r"\.example\.com/"),
        ("*?sort=*", r"\?sort="),
        ("?page=", r"\?page="),
        ("*/index.*", r"/index\."),
        ("*", ".*"),
        ("/a/(b", None),
        ("*[a-", None),
        ("/plain", None),
    ],
)
def test_glob_hint(source, hint):
    assert glob_hint(source) == hint


@pytest.mark.parametrize("source", ["", ".*", "/", "^https?://", "^https:", r"^(?!.*mine\.net)"])
def test_matches_any_site(source):
    assert matches_any_site(source)


@pytest.mark.parametrize("source", ["/blog/", r"\.com", "/$", "example", r"\.html", "^ftp:", "("])
def test_matches_only_some_sites_or_paths(source):
    assert not matches_any_site(source)
