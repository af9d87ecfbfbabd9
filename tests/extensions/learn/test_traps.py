"""The warning that a crawl is sinking into a trap."""

import re
import signal
import subprocess
import sys

import pytest
import trap_sites
from loopback import page
from systems import INTERRUPTIBLE, WINDOWS, send
from trap_sites import INNOCENT, TRAPS

import linksieve
from linksieve.extensions.learn.evidence import Evidence

pytestmark = pytest.mark.filterwarnings("ignore:Likely trap")


@pytest.mark.parametrize("make", TRAPS)
def test_the_summary_names_a_trap_and_a_queued_url_of_it(make, serve):
    graph = linksieve.crawl(serve(make().routes).url(), max_pages=200, concurrency=1)
    found = re.search(r"Likely trap: (.*)\n.*such as (\S+)\n", linksieve.summary(graph))
    pattern, example = found.groups()
    assert graph.explain(example).state == "queued"
    assert pattern.endswith("the parameter visit") or re.search(pattern, example)


@pytest.mark.parametrize("make", INNOCENT)
def test_a_site_that_ends_is_no_trap(make, serve):
    graph = linksieve.crawl(serve(make().routes).url(), max_pages=38, concurrency=1)
    assert "trap" not in linksieve.summary(graph).lower()


def test_a_trap_of_very_many_links_is_found_from_a_sample_of_them(serve, monkeypatch):
    def listing(request):
        links = (f"{request.path}/part-{letter}{n}" for letter in "xyz" for n in range(50))
        return page(*links, body="<meta name=robots content=noindex>")

    graph = linksieve.crawl(serve({"*": listing}).url("/tags"), max_pages=220)
    add_url, added = Evidence.add_url, []
    monkeypatch.setattr(Evidence, "add_url", lambda *a, **k: added.append(1) or add_url(*a, **k))
    assert "Likely trap" in linksieve.summary(graph)
    assert 4000 <= len(added) <= 4220 < 30_000 < graph.get_stats()["queued"]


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
        assert r"/cal\?" in said and f"linksieve suggest {store} > rules.toml" in said
