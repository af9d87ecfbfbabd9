"""How a URL came about, from the URLs that were found before it."""

import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linksieve.core import urls
from linksieve.extensions.learn.derivation import Derivation, Names
from linksieve.extensions.learn.nodes import Need, Node
from linksieve.extensions.learn.patterns import Patterns, series_pattern

YEAR = time.gmtime().tm_year


@pytest.mark.parametrize(
    ("links", "derivation"),
    [
        ("/ > /en/about, / > /fr/, /fr/ > /fr/about", "OWN"),
        ("/a > /a/issues/1, /b > /b/issues/1", "OWN"),
        ("/ > /item?id=1, /item?id=1 > /item?id=2", "OWN"),
        ("/ > /commit/3fa94c1, / > /commit/77b01ce", "OWN"),
        (f"/ > /n/{YEAR - 50}, /n/{YEAR - 50} > /n/{YEAR}", "OWN"),
        ("/tea/a > /edit/a, /tea/b > /edit/b", "TOOL"),
        ("/row/1 > /row/1.json, /row/2 > /row/2.json", "TOOL"),
        ("/tea > /tea?page=2", "VALUE"),
        ("/ > /a?visit=9f86d081884c7d65, / > /a?visit=884c7d659f86d081", "VALUE"),
        ("/ > /a;s=A1B2C3D4E5F6G7H8I9, / > /a;s=H8I9A1B2C3D4E5F6G7", "VALUE"),
        ("/tea > /tea?sort=up, /pots > /pots?sort=up", "VIEW"),
        ("/wiki/A > /w?title=A&do=edit, /wiki/B_c > /w?title=Talk:B+c&do=edit", "VIEW"),
        ("/s > /s?a=1, /s > /s?b=2, /s?a=1 > /s?a=1&b=2", "COMBINATION"),
        ("/s > /s?t=a, /s > /s?t=b, /s?t=a > /s?t=a,b", "COMBINATION"),
        ("/s > /s?a=1&b=2, /s > /s?q=&b=2&a=1&c=0", "COMBINATION"),
        ("/s > /s/red, /s > /s/big, /s/red > /s/red/big", "COMBINATION"),
        ("/ > /file/main/README, / > /file/3fa94c1/README", "REVISION"),
        ("/a > /login?to=%2Fa, /b?x=1 > /login?to=%2Fb%3Fx%3D1", "ADDRESS"),
        ("/ > /cal/2031/05, /cal/2031/05 > /cal/2031/06", "DATE"),
        (f"/ > /cal?y={YEAR}, /cal?y={YEAR} > /cal?y={YEAR + 1}", "DATE"),
    ],
)
def test_the_last_of_these_links(links, derivation):
    names, known = Names(), set()
    for link in links.split(", "):
        source, target = (f"http://a.test{path}" for path in link.split(" > "))
        if source not in known:
            names.derivation(source, None)
        known |= {source, target}
        found = names.derivation(target, source)
    assert found.name == derivation


@given(st.text("ab1/?&;=:%.+*()[]{}|^$'\\é", max_size=25), st.sampled_from(Derivation))
def test_a_url_matches_each_pattern_that_describes_it(target, derivation):
    url = urls.identity(urls.resolve(f"http://[::1]:81/{target}"))
    node = Node(url, derivation, None, Need.WASTE, is_seed=False, is_near=False, is_next=False)
    patterns = [*Patterns([node]).of(node), series_pattern(url)]
    assert [pattern for pattern in patterns if not re.search(str(pattern), url)] == []
