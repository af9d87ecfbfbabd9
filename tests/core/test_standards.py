"""Public conformance data, and the rough sites."""

import base64
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import rough_sites
from loopback import shared
from systems import KILLED

from linksieve.core import urls
from linksieve.core.rules.robots import Robots

# These predate RFC 9309, whose section 2.2.2 evens out escapes before comparing.
OVERRULED = {"non-ascii-paths/2.2", "non-ascii-paths/3.2", "non-ascii-paths/4.1"}


def cases(name):
    return json.loads(shared(f"checks/standards/{name}-cases.json").read_text(encoding="utf-8"))


def test_the_web_platform_url_cases():
    found = [(case, urls.join(case["input"], case["base"])) for case in cases("url")]
    assert len(found) == 504 and [case for case, url in found if url != case["href"]] == []


def test_the_standard_robots_txt_cases():
    def allowed(case):
        robots = Robots(base64.b64decode(case["robots_b64"]), case["agent"])
        return robots.refuses(urls.resolve(case["url"])) is None

    standard = [case for case in cases("robots") if case["kind"] == "standard"]
    assert len(standard) == 124
    assert {case["name"] for case in standard if allowed(case) != case["allowed"]} == OVERRULED


@pytest.mark.parametrize("flags", ["", "--html-check head", "--workers 2"])
def test_the_rough_sites(flags, launcher, tmp_path, monkeypatch):
    def ends_in_time(command, url):
        folder = tempfile.mkdtemp(dir=tmp_path)
        done = launcher.run([*command, url], folder, timeout=rough_sites.RUN_LIMIT)
        return done.returncode != KILLED

    def run(case):
        crawl = ["linksieve", "crawl", "--request-timeout", "5", "-q", *flags.split()]
        return case.name, rough_sites.run_case(case, crawl)

    monkeypatch.setattr(rough_sites, "run_command", ends_in_time)
    with ThreadPoolExecutor(3) as pool:
        outcomes = dict(pool.map(run, rough_sites.load_cases(None)))
    assert len(outcomes) == 47
    assert {name: outcome for name, outcome in outcomes.items() if outcome.faults} == {}
