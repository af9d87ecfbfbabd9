"""Public conformance data, and the rough sites."""

import base64
import json
import subprocess
import sys

import pytest
from loopback import ROOT, shared

from linksieve import urls
from linksieve.rules.robots import Robots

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
def test_the_rough_sites(flags):
    crawl = [sys.executable, "-m", "linksieve", "crawl", "{url}", "--request-timeout", "5", "-q"]
    check = [sys.executable, ROOT / "tests/rough_sites.py", "--jobs", "3", "--verbose", "--"]
    done = subprocess.run([*check, *crawl, *flags.split()], capture_output=True, text=True)
    assert done.stdout == "47 passed, 0 failed\n"
