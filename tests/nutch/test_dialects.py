"""The two pattern dialects. The Java tables agree with OpenJDK 17."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from needs import repeats

from linksieve.core.errors import InputError
from linksieve.nutch import AutomatonURLFilter, RegexURLFilter
from linksieve.nutch.javaregex import as_python
from linksieve.nutch.substitution import Substitution

# A pattern, a text that it is found in, and one that it is not.
JAVA = [
    (r"a(?i)b|c", "C", "Ab"),
    (r"(a(?i))b", "ab", "aB"),
    (r"(?i)[^k]", "\u212a", "K"),
    (r"(?iu)k", "\u212a", "x"),
    (r"(?i)\p{Lower}", "A", "1"),
    (r"(?i)(a)\1", "aA", "ab"),
    (r"^(\ba)\1", "aa", "a a"),
    (r"^(a\1?)+$", "aaa", "aab"),
    (r"a\3|b", "b", "a"),
    (r"[^a-z&&[^b]]", "b", "c"),
    (r"[\v-\r]", "\x0c", "\n"),
    (r"a$", "a\r\n", "a\n\n"),
    (r"(?d)a$", "a\n", "a\r"),
    (r"(?m)^", "a", ""),
    (r"e\b", "e-", "e\u0301"),
    (r"\uD83D\uDE00", "😀", "😁"),
    (r"\Q1\E{2}", "11", "1{2}"),
    (r"\p{sc=Greek}\p{gc=Nd}", "α1", "a1"),
    (r"(?U)\p{Alpha}", "é", "1"),
    (r"(?<=/a+)b", "/aab", "aab"),
    (r"(?<=/(a|b)c*?)d", "/bccd", "/ccd"),
    (r"(?<=(abc)+)d", "abcd", "bcd"),
    (r"^x(?<!.*x.*)", "x", "y"),
    (r".*+a|b", "b", "a"),
    (r"a{1001}", "a" * 1001, "a" * 1000),
]


@pytest.mark.parametrize(("pattern", "hit", "miss"), JAVA, ids=[row[0] for row in JAVA])
def test_java_meaning(pattern, hit, miss):
    rules = RegexURLFilter.from_text(f"+{pattern}")
    assert rules.accepts(hit)
    assert not rules.accepts(miss)


@pytest.mark.parametrize(
    "pattern",
    r"""a{,2} {x} a{ a{2,1} [[] [\b] [b-a] (?P<n>a) (?#a) (?(1)a) (?a) \U00000041 \y ( ) a** \E \0
    (?<a_b>x) (?<n>a)(?<n>b) \k<n> \p{Nope} \p{lower} \x{110000} (?<=(ab)+) (?<=a.*?)""".split(),
)
def test_what_java_refuses_is_an_error(pattern):
    with pytest.raises(InputError, match=r"^rules, line 2: bad pattern"):
        RegexURLFilter.from_text(f"# first\n+{pattern}", "rules")


@pytest.mark.parametrize(
    "pattern",
    ["(?c)a", r"\b{g}", "(?<=a++)b", "(?<=ab+|c)d", r"(?!(a))\1", "a{999999}", "(" * 999],
    ids=lambda pattern: pattern[:12],
)
def test_what_cannot_be_translated_is_an_error(pattern):
    with pytest.raises(InputError, match=r"^regex-urlfilter.txt, line 1: cannot translate"):
        RegexURLFilter.from_text(f"+{pattern}")


@pytest.mark.parametrize(
    ("pattern", "replacement", "text", "wanted"),
    [
        ("(a)", "$10", "ba", "ba0"),
        ("(a)|b", "[$1]", "ab", "[a][]"),
        ("(?<n>a)", r"${n}\1\$", "a", "a1$"),
        ("|a", "-", "aa", "-a-a-"),
        ("a*", "-", "baab", "-b--b-"),
        (".*b", "-", "aab", "-"),
    ],
)
def test_replacement(pattern, replacement, text, wanted):
    assert Substitution(pattern, replacement).apply(text) == wanted


def test_only_patterns_that_python_reads_alike_are_offered_to_lint():
    assert as_python(r"^https?://(\w+\.)*a\.org/") == r"^https?://(\w+\.)*a\.org/"
    for pattern in ("[a-c[x-z]]", "[a&&b]", r"\Qa\E", r"\0101", "a(?i)b", r"\p{L}"):
        assert as_python(pattern) is None


def test_a_pattern_that_runs_out_of_time_refuses_and_is_named():
    opinion = RegexURLFilter.from_text("+^(a|aa)+(?=b)\\1$|(?!)\n+.").opinion("a" * 200 + "bé")
    assert not opinion.admits
    assert re.match(r"regex-urlfilter.txt line 1: .*ran out of time", opinion.detail)


def test_the_stock_loop_breaker_is_decided_on_a_long_url():
    rules = RegexURLFilter.from_text("-.*(/[^/]+)/[^/]+\\1/[^/]+\\1/\n+.")
    url = "http://example.com" + "".join(f"/{number:03}" for number in range(1020))
    assert rules.opinion(url).detail == "regex-urlfilter.txt line 2: +."
    assert rules.opinion(url + "/a/1/a/2/a/").detail.endswith("\\1/")


def spans_of(kind, parts, text):
    """Every (start, end) that a term matches, straight from the operators' definitions."""
    every = {(a, b) for b in range(len(text) + 1) for a in range(b + 1)}
    if not parts:
        return {(a, b) for a, b in every if re.fullmatch(kind.replace("@", ".*"), text[a:b])}
    left, right = (spans_of(*part, text) for part in (parts[0], parts[-1]))

    def joined(first, second):
        return {(a, d) for a, b in first for c, d in second if b == c}

    if kind == "({})*":
        reached = {(a, b) for a, b in every if a == b}
        for _ in text:
            reached |= joined(reached, left)
        return reached
    return {
        "({}|{})": left | right,
        "({}&{})": left & right,
        "({}{})": joined(left, right),
        "(~({}))": every - left,
        "({}){{1,2}}": left | joined(left, left),
    }[kind]


def written(kind, parts):
    return kind.format(*(written(*part) for part in parts))


TERMS = st.recursive(
    st.tuples(st.sampled_from(["a", "b", ".", "@", "()", "[^a]"]), st.just(())),
    lambda term: (
        st.tuples(st.sampled_from(["({}|{})", "({}&{})", "({}{})"]), st.tuples(term, term))
        | st.tuples(st.sampled_from(["({})*", "(~({}))", "({}){{1,2}}"]), st.tuples(term))
    ),
    max_leaves=6,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=repeats(200, 40))
@given(TERMS, st.lists(st.text("aabé", max_size=4), min_size=3, max_size=5))
def test_automaton_operators_mean_what_they_say(term, texts):
    rules = AutomatonURLFilter.from_text(f"+{written(*term)}")
    for text in texts:
        assert rules.accepts(text) == ((0, len(text)) in spans_of(*term, text))


@pytest.mark.parametrize(("low", "high"), [("7", "312"), ("095", "204"), ("20", "10"), ("0", "10")])
def test_automaton_intervals(low, high):
    rules = AutomatonURLFilter.from_text(f"+<{low}-{high}>")
    least, most = sorted([int(low), int(high)])
    for text in (f"{number:0{width}}" for number in range(400) for width in (1, 3, 4)):
        fits = len(low) != len(high) or len(text) == len(low)
        assert rules.accepts(text) == (fits and least <= int(text) <= most), text


@pytest.mark.parametrize(
    "pattern", ["<name>", "<1->", "a{,2}", "a|", "a&", "a\\", "(a|)", "a)", "(a", "[a", '"a', "<1"]
)
def test_what_the_automaton_grammar_refuses_is_an_error(pattern):
    with pytest.raises(InputError, match=r"^automaton-urlfilter.txt, line 1: bad pattern"):
        AutomatonURLFilter.from_text(f"+{pattern}")


def test_an_automaton_needs_neither_backtracking_nor_its_whole_dfa():
    rules = AutomatonURLFilter.from_text("+(a|aa)*(a*)*b&~(.*b.{40})")
    assert rules.accepts("a" * 4000 + "b")
    assert not rules.accepts("a" * 4000 + "é")
