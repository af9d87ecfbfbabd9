"""Public conformance data, and the rough sites."""

import base64
import json
from contextlib import closing

import pytest
import rough_sites
from needs import repeats, shared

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


@pytest.mark.parametrize("flags", ["", "--html-check head", "--workers 2"][: repeats(3, 1)])
@pytest.mark.parametrize("name", rough_sites.CASES)
def test_a_rough_site(name, flags, launcher, tmp_path):
    with closing(rough_sites.Site()) as site:
        rough_sites.CASES[name](site)
        command = [
            "linksieve",
            "crawl",
            site.origin,
            "--request-timeout",
            "5",
            "-q",
            *flags.split(),
        ]
        done = launcher.run(command, tmp_path, timeout=rough_sites.RUN_LIMIT)
        assert done.returncode == site.exit_status and "Traceback" not in done.stderr, done.stderr
        assert site.log and site.faults() == [], "\n".join(rough_sites.trace_of(site))
