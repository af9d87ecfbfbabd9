"""URLs and domains as Nutch sees them. The parsing table agrees with OpenJDK 17."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from needs import repeats

from linksieve.nutch import domains, javaurl
from linksieve.nutch.basic import BasicURLNormalizer


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (" URL:HTTP://Host:+081?q#f?", ("http", "Host", 81, "", "q", "f?")),
        ("http://a@b@c/p", ("http", "", None, "/p", None, None)),
        ("http://\t@[::1]:-1\\", None),
        ("http://\t@[::1]:-1/", ("http", "[::1]", None, "/", None, None)),
        ("file:////share/a", ("file", "", None, "////share/a", None, None)),
        ("http://a:2147483648/", None),
        ("http://a\tb/", None),
        ("http://a＃b/", None),
        ("jar:file:/a.jar", None),
        ("url:a", None),
    ],
)
def test_parsing(text, wanted):
    parsed = javaurl.try_parse(text)
    assert (parsed and parsed[:6]) == wanted


@pytest.mark.parametrize(
    ("host", "domain", "suffix"),
    [
        ("a.site.github.io", "github.io", "io"),
        ("www.Example.co.uk.", "example.co.uk", "co.uk"),
        ("www.example.DE", "example.de", None),
        ("www.corp.invalid", "www.corp.invalid", None),
        ("co.uk", "co.uk", "co.uk"),
        ("a..com", "a..com", "com"),
        ("a.b.c.ck", "b.c.ck", "*.ck"),
        ("a.www.ck", "www.ck", "!www.ck"),
        ("www.例子.中国", "例子.中国", "xn--fiqs8s"),
    ],
)
def test_domain_and_suffix(host, domain, suffix):
    assert (domains.domain_of(host), domains.suffix_of(host)) == (domain, suffix)


@settings(derandomize=True, database=None, deadline=None, max_examples=repeats(300, 50))
@given(
    st.sampled_from(["http://a.b", "https://a.b:443", "http://a:8", "http://a:08", "http://A."]),
    st.text("a///..?%7e#[", max_size=7),
)
def test_the_basic_normalizers_shortcut_changes_no_result(origin, rest):
    normalize = BasicURLNormalizer(trim_dot=True).normalize
    url = f"{origin}/{rest}"
    # A space in front is trimmed, but only after the shortcut has been passed over.
    assert normalize(url, "default") == normalize(f" {url}", "default")
