import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linksieve.core import urls
from linksieve.extensions.learn.groups import IN_PATH, UrlParts, series_of


@given(st.text("ab1/?&;=:%.+*()[]{}|^$'\\é", max_size=25))
def test_a_url_matches_the_pattern_of_each_of_its_groups(target):
    url = urls.identity(urls.resolve(f"http://[::1]:81/{target}"))
    patterns = [*UrlParts.of(url).groups(), series_of(url)]
    assert [pattern for pattern in patterns if not re.search(pattern, url)] == []


@pytest.mark.parametrize(
    ("target", "tokens"),
    [
        ("/a?sid=9f86d081884c7d65&page=2", {"sid"}),
        ("/a?t=1700000000;q=windows11", {"t"}),
        ("/a;jsessionid=A1B2C3D4E5F6G7H8I9", {IN_PATH}),
        ("/(S(lit3py55t21z5v55vlm25s55))/a", {IN_PATH}),
        ("/news/top-10-teas-of-the-year?id=12&name=internationalization", set()),
    ],
)
def test_what_counts_as_a_token(target, tokens):
    assert UrlParts.of(f"http://a.test{target}").tokens() == tokens
