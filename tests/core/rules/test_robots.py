"""Where robots.txt is open to reading, against Scrapy's parser."""

import pytest
from protego import Protego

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
