import pytest

from linksieve.core.rules.readable import readable_url, with_readable_urls


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://a.test/%E6%8A%B9%E8%8C%B6?q=%d1%87", "http://a.test/抹茶?q=ч"),
        ("https://www.xn--e1afmkfd.xn--p1ai:8443/xn--p1ai", "https://www.пример.рф:8443/xn--p1ai"),
        ("http://a.test/%D9%85%E2%80%8C%D8%B1", "http://a.test/\u0645\u200c\u0631"),
        ("http://a.test/%D1%87%E2%80%AE%D1%87", "http://a.test/ч%E2%80%AEч"),
        ("http://a.test/a%20b%2Fc%25%0A%C2%A0", None),
        ("http://a.test/?q=%E9t%E9", None),
        ("http://xn--a.test/", None),
    ],
)
def test_a_url_is_shown_in_its_own_script(url, shown):
    assert readable_url(url) == (shown or url)


def test_only_the_urls_in_a_sentence_are_decoded():
    assert with_readable_urls("%D1%87 to http://a.test/%D1%87") == "%D1%87 to http://a.test/ч"
