"""One finding for a template's fault, and the order of findings."""

import csv

import pytest
from audited_sites import IMAGE, audit, sound

from linksieve.reports.audit.patterns import pattern_of

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")

PRODUCTS, POSTS = ([f"/{part}/{name}" for name in "abcdef"] for part in ("shop", "blog"))
OTHERS = [f"/other{n}" for n in range(12)]


@pytest.fixture
def site(serve):
    paths = [*PRODUCTS, *POSTS, *OTHERS]
    return serve({"/": sound("home", *paths), **{path: sound(path) for path in paths}})


def outline(site, **settings):
    found = audit(site, **settings).findings
    return [(f.kind, f.pattern or site.path(f.url), len(f.occurrences)) for f in found]


def test_each_section_is_one_finding_and_a_stray_page_its_own(site):
    site.routes |= {path: sound(path, about="") for path in (*PRODUCTS, *POSTS, "/other1")}
    assert outline(site) == [
        ("missing-description", "/blog/*", 6),
        ("missing-description", "/shop/*", 6),
        ("missing-description", "/other1", 0),
    ]


def test_details_of_each_pages_own_do_not_keep_its_faults_apart(site):
    site.routes |= {p: sound(p, body=f"<img src={p}.png>", title=p * 9) for p in PRODUCTS}
    site.routes |= {f"{path}.png": IMAGE for path in PRODUCTS}
    assert outline(site) == [("missing-alt", "/shop/*", 6), ("long-title", "/shop/*", 6)]


def test_links_that_a_template_makes_are_one_finding(site):
    link = '<a href="{0}/reviews">3 reviews</a><a href="#{1}">Top</a>'
    site.routes |= {path: sound(path, body=link.format(path, "start")) for path in PRODUCTS}
    site.routes |= {path: sound(path, f"/gone/{path[-1]}") for path in POSTS}
    assert outline(site) == [
        ("broken", "/shop/*/reviews", 6),
        *(("broken", f"/gone/{name}", 0) for name in "abcdef"),
        ("broken-fragment", "/shop/*", 6),
    ]


def test_pairs_of_duplicates_are_one_finding_and_the_export_has_each(site, cli, tmp_path):
    for path in PRODUCTS:
        site.routes |= {
            path: sound(path, f"{path}/add"),
            f"{path}/add": sound(path + "+", title=path),
        }
    [finding] = audit(site, store=tmp_path / "a.crawl").findings
    assert finding.detail == "on 12 pages: * shares its title with */add"
    assert finding.referrers == sorted(site.url(p + end) for p in PRODUCTS for end in ("", "/add"))
    cli("export", "a.crawl", "findings", "-o", "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        rows = [(site.path(row["related"]), row["pattern"]) for row in csv.DictReader(file)]
    assert rows == [(f"{path}/add", "/shop/*") for path in PRODUCTS]


def test_a_warning_on_every_page_outranks_an_error_on_one(site):
    site.routes["/other1"] = sound("/other1", "/#nowhere")
    site.routes["/other2"] = sound("/other2", title="")
    assert [kind for kind, *_ in outline(site)] == ["broken-fragment", "missing-title"]
    site.routes |= {path: sound(path, title="") for path in (*PRODUCTS, *POSTS, *OTHERS[2:])}
    assert [kind for kind, *_ in outline(site)] == ["missing-title", "broken-fragment"]


@pytest.mark.parametrize(
    ("paths", "pattern"),
    [
        (["/a/1/x/", "/a/2/x/"], "/a/*/x/"),
        (["/a/1/x/2", "/a/3/x/4"], "/a/*/x/*"),
        (["/a/1/end", "/a/2/3/end"], "/a/*/end"),
        (["/a", "/a/1"], "/a*"),
        (["/", "/a/b"], "/*"),
        (["/a?p=1&q=2", "/a?q=3"], "/a?*q=*"),
        (["/a", "/a?q=3"], "/a*"),
    ],
)
def test_patterns(paths, pattern):
    assert pattern_of([f"http://a.test{path}" for path in paths]) == pattern
