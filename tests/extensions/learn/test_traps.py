"""The warning that a crawl is sinking into a trap."""

import re
import signal
import subprocess
import sys

import pytest
import trap_sites
from loopback import page
from systems import INTERRUPTIBLE, WINDOWS, send
from trap_sites import INNOCENT, TRAPS, missed

import linksieve
from linksieve.extensions.learn.derivation import Names

pytestmark = pytest.mark.filterwarnings("ignore:Likely trap")


@pytest.mark.parametrize("make", TRAPS)
def test_the_warning_has_a_rule_of_suggest_and_no_pattern_that_matches_a_real_page(make, serve):
    case = make()
    site = serve(case.routes)
    graph = linksieve.crawl(site.url(), max_pages=200, concurrency=1)
    found = re.search(r"Likely trap: (.*)\n.*such as (\S+)\n", linksieve.summary(graph))
    trap, example = found.groups()
    assert graph.explain(example).state == "queued" and linksieve.suggest(graph).rules
    if trap.startswith("^"):
        assert re.search(trap, example)
        site.log.clear()
        linksieve.crawl(site.url(), exclude=[trap], max_pages=200)
        assert missed(case, site) == set()
    else:
        assert trap.endswith(("the parameter visit", "numbered pages without end"))


@pytest.mark.parametrize("make", INNOCENT)
def test_a_site_that_ends_is_no_trap(make, serve):
    graph = linksieve.crawl(serve(make().routes).url(), max_pages=38, concurrency=1)
    assert "trap" not in linksieve.summary(graph).lower()


def test_a_trap_of_very_many_links_is_found_from_a_sample_of_them(serve, monkeypatch):
    def listing(request):
        links = (f"{request.path}/part-{letter}{n}" for letter in "xyz" for n in range(50))
        return page(*links, body="<meta name=robots content=noindex>")

    monkeypatch.setattr("linksieve.extensions.learn.traps._MOST_LINKS", 5000)
    graph = linksieve.crawl(serve({"*": listing}).url("/tags"), max_pages=300, learn_rules=False)
    derivation, seen = Names.derivation, []
    monkeypatch.setattr(Names, "derivation", lambda *a: seen.append(1) or derivation(*a))
    assert "Likely trap" in linksieve.summary(graph)
    assert len(seen) < 15_000 < 40_000 < graph.get_stats()["queued"]


def test_the_warning_comes_once_while_the_crawl_runs_and_again_after_ctrl_c(serve, tmp_path):
    site = serve(trap_sites.calendar_by_query().routes)
    command = [sys.executable, "-m", "linksieve", "crawl", site.url(), "--store", "my site.crawl"]
    with subprocess.Popen(
        [*command, "--time-limit", "60"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        **INTERRUPTIBLE,
    ) as crawl:
        warning = next(line for line in crawl.stderr if "trap" in line)
        send(crawl.pid, signal.SIGINT)
        rest = crawl.stderr.read()
    assert crawl.returncode == 130
    assert warning.startswith("warning: Likely trap:") and "warning" not in rest
    store = '"my site.crawl"' if WINDOWS else "'my site.crawl'"
    for said in (warning, rest):
        assert "/cal?year=" in said and f"linksieve suggest {store} > rules.toml" in said
