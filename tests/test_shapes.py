import hashlib
import re
import tomllib
import tracemalloc
from datetime import date, timedelta
from itertools import combinations, product

import pytest
from loopback import doc_site

from linksieve.diagnose.lint import lint_pattern
from linksieve.diagnose.traps import SAMPLE_SIZE, survey

SITE = "https://site.example"
TODAY = date(2025, 6, 1)
MONTHS = list(product(range(2024, 2032), range(1, 13)))
PAST_MONTHS = list(product(range(2005, 2025), range(1, 13)))
DAYS = [date(2024, 1, 1) + timedelta(days) for days in range(400)]
FILTERS = {"hue": "rgbk", "fit": "sml", "maker": "wxyz", "it's[]": "12"}
QUERIES = [
    "&".join(f"{name}={value}" for name, value in zip(names, values, strict=True))
    for size in (2, 3)
    for names in combinations(FILTERS, size)
    for values in product(*(FILTERS[name] for name in names))
]


def token(number):
    return hashlib.md5(b"%d" % number).hexdigest()


INNOCENT = {
    "dated posts": [f"/{y}/{m:02}/{m + 3:02}/post-{y}/" for y, m in PAST_MONTHS],
    "monthly archives": [f"/{y}/{m:02}/" for y, m in PAST_MONTHS],
    "daily archives": [f"/news/{day:%Y/%m/%d}" for day in DAYS],
    "archives by query": [f"/?m={y}{m:02}" for y, m in PAST_MONTHS],
    "a calendar's events": [f"/calendar/{day:%Y/%m/%d}/talk-{day.day}" for day in DAYS[::9]],
    "pagination": [f"/shop/hats?page={n}" for n in range(300)],
    "sorted pages": [f"/list?sort={s}&page={n}" for s in "abc" for n in range(90)],
    "single filters": [f"/shop/hats?{k}={v}&page=2" for k in FILTERS for v in FILTERS[k]],
    "threads": [f"/thread/{t}/{n}" for t in range(2020, 2050) for n in range(1, 15)],
    "a forum": [f"/topic.php?f={t % 9}&t={t}&start={n}" for t in range(200) for n in (0, 20)],
    "verses": [f"/read?book={b}&ch={c}&v={v}" for b, c, v in product(range(7), repeat=3)],
    "translations": [f"/i.php?id={n}&lang={g}" for n in range(45) for g in "abcdef"],
    "story ids": [f"/story.php?sid={token(n)}" for n in range(60)],
    "talks": [f"/{page}?session={n}" for n in range(20) for page in "abc"],
    "searches": [f"/{page}?s=windows11" for page in "ab"],
}


def on_site(paths):
    return [SITE + path for path in paths]


def traps(paths):
    return survey(on_site(paths), today=TODAY).traps


def test_no_urls():
    found = survey([])
    assert (found.total, found.paths, found.params, found.traps) == (0, [], [], [])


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
    found = survey(on_site(["/?a=1&a=2&b", "/x?a=", "/y?"]))
    assert found.params == [("a", 2), ("b", 1)]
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


@pytest.mark.parametrize("name", INNOCENT)
def test_ordinary_site_has_no_trap(name):
    assert traps(INNOCENT[name]) == []


@pytest.mark.parametrize("site", ["python3.11-doc", "postgresql-doc-15"])
def test_documentation_has_no_trap(site):
    folder = doc_site(site)
    assert traps(f"/{page.relative_to(folder)}" for page in folder.rglob("*.html")) == []


@pytest.mark.parametrize(
    ("kind", "paths"),
    [
        ("calendar", [f"/events/{y}/{m:02}/" for y, m in MONTHS]),
        ("calendar", [f"/room/{m}/{y}-{m:02}-15" for y, m in MONTHS]),
        ("calendar", [f"/calendar/{y}/{m}" for y, m in MONTHS]),
        ("calendar", [f"/calendar/{day:%Y/%m/%d}" for day in DAYS]),
        ("calendar", [f"/whatson.php?month={m}&year={y}" for y, m in MONTHS]),
        ("calendar", [f"/cal?view=day&date={day}" for day in DAYS]),
        ("calendar", [f"/diary?day={y}{m:02}01" for y, m in MONTHS]),
        ("facets", [f"/shop/hats?{query}" for query in QUERIES]),
        ("facets", [f"/shop/c{n % 30}/?page=2&{query}" for n, query in enumerate(QUERIES)]),
        ("facets", [f"/s.php?f={a}&f={b}&sort={c}" for a, b, c in product("abcde", repeat=3)]),
        ("session", [f"/item/{n};jsessionid={token(n)}" for n in range(5)]),
    ],
)
def test_rule_matches_the_trap_and_nothing_else(kind, paths):
    others = [path for group in INNOCENT.values() for path in group]
    [trap] = traps(others + paths)
    assert (trap.kind, trap.count) == (kind, len(paths))
    assert trap.example in on_site(paths)
    [rule] = tomllib.loads(trap.fix)["url_rules"]
    assert rule.get("should_scan") is False or 0 < rule["max_pages"] < len(paths)
    assert list(filter(re.compile(rule["pattern"]).search, on_site(others + paths))) == on_site(
        paths
    )
    assert lint_pattern(rule["pattern"]) == []


@pytest.mark.parametrize(
    ("kind", "paths", "dropped"),
    [
        ("session", [f"/p{n}?sid={token(n)}" for n in range(5)], ["sid"]),
        ("session", [f"/index.php?t={n}&s={token(0)}" for n in range(12)], ["s"]),
        ("session", [f"/?PHPSESSID={token(n)}" for n in range(5)], ["PHPSESSID"]),
        (
            "tracking",
            ["/a?utm_source=x&utm_term=y", "/b?gclid=1", "/?utm_id=2"],
            ["gclid", "utm_*"],
        ),
    ],
)
def test_needless_parameters_are_dropped(kind, paths, dropped):
    [trap] = traps(INNOCENT["pagination"] + paths)
    assert (trap.kind, trap.count) == (kind, len(paths))
    assert tomllib.loads(trap.fix) == {"drop_params": dropped}
