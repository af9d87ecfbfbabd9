import tracemalloc

import pytest

from linksieve.reports.diagnose.survey import SAMPLE_SIZE, survey

SITE = "https://site.example"


def on_site(paths):
    return [SITE + path for path in paths]


def test_no_urls():
    found = survey([])
    assert (found.total, found.paths, found.params) == (0, [], [])


def test_paths_are_grouped_by_pattern():
    paths = [f"/product/{n}" for n in range(50)] + [f"/product/{n}/reviews" for n in range(40)]
    paths += [f"/docs/part-{n}/page-{m}.html" for n in range(15) for m in range(2)]
    paths += [f"/search?q={n}" for n in range(20)] + ["/", "/about", "/a/b/c/d/e/f/g/h/i/j/k"]
    assert survey(iter(on_site(paths))).paths == [
        ("/product/{n}", 50),
        ("/product/{n}/reviews", 40),
        ("/docs/*", 30),
        ("/search", 20),
        ("/*", 3),
    ]


def test_hosts_are_named_when_there_are_several():
    urls = [f"http://{host}/p/{n}" for host, size in (("a", 3), ("b", 2)) for n in range(size)]
    assert survey(urls).paths == [("http://a/p/{n}", 3), ("http://b/p/{n}", 2)]


def test_a_parameter_counts_once_a_url():
    found = survey(on_site(["/?a=1&a=2&b", "/x?c;a=", "/y?"]))
    assert found.params == [("a", 2), ("b", 1), ("c", 1)]
    assert not found.estimated


def test_a_large_crawl_is_estimated_in_bounded_memory():
    total = 10 * SAMPLE_SIZE
    urls = (f"{SITE}/{'b' if n % 10 else 'a'}/{n}/{'x' * 200}" for n in range(total))
    tracemalloc.start()
    found = survey(urls)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < total * 200 / 2
    assert found.estimated
    assert found.total == total
    assert [group.urls / total for group in found.paths] == pytest.approx([0.9, 0.1], abs=0.01)
