import re

import pytest
from loopback import page

import linksieve
from linksieve.reports.diagnose.survey import count_params, count_paths

SITE = "https://site.example"


def on_site(paths):
    return [SITE + path for path in paths]


def test_no_urls():
    assert count_paths([]) == count_params([]) == []


def test_paths_are_grouped_by_pattern():
    paths = [f"/product/{n}" for n in range(50)] + [f"/product/{n}/reviews" for n in range(40)]
    paths += [f"/docs/part-{n}/page-{m}.html" for n in range(15) for m in range(2)]
    paths += [f"/search?q={n}" for n in range(20)] + ["/", "/about", "/a/b/c/d/e/f/g/h/i/j/k"]
    assert count_paths(on_site(paths)) == [
        ("/product/{n}", 50),
        ("/product/{n}/reviews", 40),
        ("/docs/*", 30),
        ("/search", 20),
        ("/*", 3),
    ]


def test_hosts_are_named_when_there_are_several():
    urls = [f"http://{host}/p/{n}" for host, size in (("a", 3), ("b", 2)) for n in range(size)]
    assert count_paths(urls) == [("http://a/p/{n}", 3), ("http://b/p/{n}", 2)]


def test_a_parameter_counts_once_a_url():
    found = count_params(on_site(["/?a=1&a=2&b", "/x?c;a=", "/y?"]))
    assert found == [("a", 2), ("b", 1), ("c", 1)]


def test_the_summary_of_many_urls_is_estimated_from_a_sample(serve, monkeypatch):
    site = serve({"/": page(*(f"/{'b' if n % 10 else 'a'}/{n}" for n in range(3000)))})
    graph = linksieve.crawl(site.url(), max_pages=1)
    assert re.search(r" 2,700  /b/\{n}\n +300  /a/\{n}", linksieve.summary(graph))
    monkeypatch.setattr("linksieve.reports.diagnose.summary._SAMPLE", 300)
    found = re.findall(r"~([\d,]+)  /[ab]/", linksieve.summary(graph))
    assert [int(count.replace(",", "")) for count in found] == pytest.approx([2700, 300], abs=120)
