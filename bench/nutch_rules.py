"""The regex filter against a first-match loop over compiled `re` patterns.

Run as `python bench/nutch_rules.py`. Times are microseconds per URL.
"""

import json
import random
import re
import time
from collections.abc import Callable
from pathlib import Path

from linksieve.nutch import RegexURLFilter

REAL_RULES = Path(__file__).parents[2] / "shared/checks/nutch/public/real-regex-2030-rules"
RULE_COUNT = 2030
LOOP_BREAKER = "-.*(/[^/]+)/[^/]+\\1/[^/]+\\1/\n+."
SECONDS_EACH = 0.5


def rules_and_urls() -> tuple[str, list[str]]:
    """A news crawl's real rule file where it is at hand, or else one of the same size and shape."""
    if REAL_RULES.is_dir():
        text = RegexURLFilter.from_file(REAL_RULES / "conf/regex-urlfilter.txt").text
        return text, (REAL_RULES / "urls.txt").read_text("utf-8").split("\n")[:-1]
    chance = random.Random(0)
    hosts = [f"www.{chance.randbytes(4).hex()}.example" for _ in range(2 * RULE_COUNT)]
    rules = [f"+http://{host}/(.+)" for host in hosts[: RULE_COUNT - 1]]
    return "\n".join([*rules, "-."]), [f"http://{host}/a/1" for host in chance.sample(hosts, 200)]


def plain_loop(text: str) -> Callable[[str], bool]:
    lines = [line for line in text.split("\n") if line.startswith(("+", "-"))]
    rules = [(re.compile(line[1:]).search, line[0] == "+") for line in lines]

    def accepts(url: str) -> bool:
        for search, verdict in rules:
            if search(url):
                return verdict
        return False

    return accepts


def microseconds(accepts: Callable[[str], bool], urls: list[str]) -> float:
    rounds, start = 0, time.process_time()
    while (spent := time.process_time() - start) < SECONDS_EACH:
        for url in urls:
            accepts(url)
        rounds += 1
    return spent / rounds / len(urls) * 1e6


def compare(name: str, text: str, urls: list[str]) -> dict[str, float]:
    ours, theirs = RegexURLFilter.from_text(text).accepts, plain_loop(text)
    if differing := [url for url in urls if ours(url) != theirs(url)]:
        raise AssertionError(f"{name}: the verdicts differ on {differing[0]}")
    our_time, their_time = microseconds(ours, urls), microseconds(theirs, urls)
    return {
        f"{name}_linksieve_us": our_time,
        f"{name}_re_us": their_time,
        f"{name}_speedup": their_time / our_time,
    }


def measure() -> dict[str, float]:
    long_url = "http://example.com" + "".join(f"/{number:03}" for number in range(1020))
    return compare("many_rules", *rules_and_urls()) | compare("long_url", LOOP_BREAKER, [long_url])


if __name__ == "__main__":
    print(json.dumps({name: round(value, 1) for name, value in measure().items()}, indent=2))
