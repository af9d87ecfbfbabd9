"""Our own patterns match a URL as people read it."""

import re
from urllib.parse import quote

import pytest
from loopback import page

from linksieve import EdgeRule
from linksieve.core import urls
from linksieve.core.rules.url_patterns import UrlPatterns

URL = urls.resolve("https://münchen.example/кошик/my files/7?q=茶")
MATCHING = [
    *("/кошик/", r"münchen\.example", "/my files/", "q=茶$", "(?i)/КОШИК/", r"\bкошик\b"),
    *(r"example/\w+/", "/[а-я]{5}/", quote("/кошик/"), "xn--mnchen-3ya", "кошик/my%20files"),
    quote("/кошик/") + ".*茶",
]
OTHERS = ["/чай/", "^(?!.*кошик)", r"example/\d", "D0", "/кошик/$"]


def test_each_pattern_sees_the_spelling_that_it_is_written_in():
    sources = [*OTHERS, *MATCHING]
    assert [sources[index] for index in UrlPatterns(sources).matching(URL)] == MATCHING
    rules = [EdgeRule(target_pattern=source, action="skip") for source in sources]
    assert [rule.target_pattern for rule in rules if rule.matches("", URL, 0, 0)] == MATCHING


def test_a_crawl_excludes_and_explains_in_the_sites_own_script(serve, cli):
    site = serve({"/": page("/кошик/1", "/чай/1", "/чай/2"), "*": page()})
    said = cli("crawl", site.url(), "--store", "s.crawl", "--exclude", "/кошик/").stderr
    assert sorted(site.requested()) == ["/", quote("/чай/1"), quote("/чай/2")]
    said += cli("explain", "s.crawl", site.url("/кошик/1")).stdout
    assert "/чай/{n}" in said and site.url("/кошик/1") in said and not re.search("%D[01]", said)


@pytest.mark.parametrize("pattern", ["/кошик/", "/(cart|кошик)/", "/[к-я]+/"])
def test_a_nutch_pattern_keeps_its_meaning_and_gets_a_warning(serve, cli, tmp_path, pattern):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/regex-urlfilter.txt").write_text(f"-{pattern}\n+.\n", encoding="utf-8")
    site = serve({"/": page("/кошик/1"), "*": page()})
    said = cli("crawl", site.url(), "--nutch-conf", "conf").stderr
    assert "never matches" in said and "%D0%BA" in said and site.hits(quote("/кошик/1"))
