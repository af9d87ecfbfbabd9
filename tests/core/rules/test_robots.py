"""Where robots.txt is open to reading, against Scrapy's parser; and files of many rules."""

import random

import pytest
from protego import Protego

from linksieve.core.rules import robots as matcher
from linksieve.core.rules.robots import Robots


@pytest.mark.parametrize(
    ("lines", "delay"),
    [
        ("agent: *|delay: 0.1||agent: other|delay: 600", 0.1),
        ("agent: other|delay: 600||agent: *|delay: 2", 2),
        ("agent: *|delay: 1|agent: other|Disallow: /x|delay: 600", 1),
        ("agent: *|Request-rate: 1/5|agent: other|delay: 600", 0),
        ("agent: *|delay: 9|agent: linksieve|Disallow: /x", 0),
        ("agent: *|delay: 9|agent: linksieve|delay: 3", 3),
        ("agent: linksieve|agent: other|Disallow: /x|delay: 6", 6),
        ("agent: *|Sitemap: http://a.test/s.xml|agent: other|delay: 6", 6),
    ],
)
def test_a_crawl_delay_is_for_the_agents_above_it(lines, delay):
    text = lines.replace("|", "\n").replace("agent", "User-agent").replace("delay", "Crawl-delay")
    assert Robots(text.encode(), "linksieve").crawl_delay == delay
    assert (Protego.parse(text).crawl_delay("linksieve") or 0) == delay


def test_a_crawl_delay_does_not_end_a_group():
    robots = Robots(b"User-agent: *\nCrawl-delay: 1\nUser-agent: other\nDisallow: /x", "linksieve")
    assert robots.refuses("http://a.test/x")


@pytest.mark.parametrize(
    ("rule", "target", "is_refused"),
    [
        ("/*/*/", "/login?next=%2Fa%2F", False),
        ("/*/*/", "/login?next=%2fa%2f", False),
        ("/*/admin", "/gate?back=%2Fadmin", False),
        ("/*/*/", "/login?next=/a/", True),
        ("/*/*/", "/a/b/?next=%2F", True),
        ("/*%2F", "/gate?back=%2Fadmin", True),
        ("/*:", "/wiki?title=Talk%3AHome", True),
    ],
)
def test_a_slash_in_a_rule_about_paths_is_no_escaped_slash(rule, target, is_refused):
    text, url = f"User-agent: *\nDisallow: {rule}", f"http://a.test{target}"
    assert bool(Robots(text.encode(), "linksieve").refuses(url)) is is_refused
    assert Protego.parse(text).can_fetch(url, "linksieve") is not is_refused


def parsed(lines):
    return Robots("\n".join(["User-agent: *", *lines]).encode(), "linksieve")


@pytest.mark.parametrize("seed", range(10))
def test_the_index_names_the_same_line_as_trying_every_rule(seed, monkeypatch):
    chance = random.Random(seed)
    words = [*"ab/?=&:$é", "%2F", "%3A", "%C3%A9", "%2A", "shelves", "a-long-name.html"]

    def text(choices, most):
        return "".join(chance.choices(choices, k=chance.randint(1, most)))

    answers = set()
    for count in (3, 30, 300):
        lines = [
            f"{chance.choice(['Allow', 'Disallow'])}: {chance.choice('/*')}"
            + text([*words, *"*****"], 5)
            + chance.choice(["", "$"])
            for _ in range(count)
        ]
        plain = parsed(lines)
        with monkeypatch.context() as patch:
            patch.setattr(matcher, "_MOST_UNINDEXED", 0)
            indexed = parsed(lines)
        for _ in range(200):
            url = f"http://a.test/{text(words, 8)}"
            answer = plain.refuses(url)
            assert indexed.refuses(url) == answer, url
            answers.add(answer)
    assert len(answers) > 20


@pytest.mark.parametrize(
    "rule", ["/*{0}*x*{0}$", "/shelves/*/x{0}$", "/shelves/{0}/", "/*?id={0}$"]
)
def test_a_url_is_tried_on_few_rules_of_a_large_file(rule, monkeypatch):
    robots = parsed(f"Disallow: {rule.format(number)}" for number in range(20_000))
    tried, matches = [], matcher._Rule.matches
    monkeypatch.setattr(matcher._Rule, "matches", lambda *both: tried.append(1) or matches(*both))
    assert robots.refuses("http://a.test/shelves/x12345/tea") is None
    refused = "http://a.test" + rule.format(777).replace("*", "-").removesuffix("$")
    assert robots.refuses(refused) == f"robots.txt line 779: Disallow: {rule.format(777)}"
    assert len(tried) < 50


def test_a_repeated_rule_is_named_by_its_first_line():
    robots = parsed(["Disallow: /a***b$"] * 1000)
    assert robots.refuses("http://a.test/ab") == "robots.txt line 2: Disallow: /a***b$"
    assert robots.refuses("http://a.test/abc") is None
