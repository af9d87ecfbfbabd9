"""On seeded random webs, any number of shards gives a single crawl's graph, whatever is killed."""

import random
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
import tomlkit
from loopback import outline
from needs import seeds
from random_webs import inconsistencies, link_checks, random_choices, random_web, smallest_gap

import linksieve

pytestmark = [
    pytest.mark.real_clock,
    pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning"),
]
DELAY = 0.3


@pytest.fixture(params=seeds(4, 1))
def rng(request):
    return random.Random(request.param)


@pytest.fixture
def sites(serve, rng):
    return publish(rng, [serve({}, host=f"127.0.0.{n}") for n in range(1, 10)])


def publish(rng, sites):
    for site, routes in zip(
        sites, random_web(rng, [s.origin for s in sites]).values(), strict=True
    ):
        site.routes = routes
    return sites


def crawled(starts, store, **settings):
    with linksieve.crawl(starts, store=store, **settings) as graph:
        assert inconsistencies(store) == []
        return outline(graph), sorted(graph.problems), link_checks(store)


def pages_requested(sites):
    found = [site.url(path) for site in sites for path in site.requested() if path[-1] != "t"]
    for site in sites:
        site.log.clear()
    return sorted(found)


def test_shards_make_the_requests_of_a_single_crawl(rng, sites, tmp_path):
    starts, chosen = [site.url() for site in sites[:4]], random_choices(rng)
    expected, requests = crawled(starts, tmp_path / "one", **chosen), pages_requested(sites)
    assert crawled(starts, tmp_path / "many", shards=rng.randint(1, 5), **chosen) == expected
    assert pages_requested(sites) == requests


def test_a_crawl_resumes_and_updates_with_any_number_of_shards(rng, sites, tmp_path):
    starts, chosen = [site.url() for site in sites[:4]], random_choices(rng)
    store, numbers = tmp_path / "many", [None, 2, 3, 4]
    rng.shuffle(numbers)
    crawled(starts, store, shards=numbers[0], **chosen | {"max_pages": 6, "max_depth": 1})
    resumed = crawled(starts, store, shards=numbers[1], max_pages=None, **chosen)
    # The first run's link checks stay, with or without shards.
    assert resumed[:2] == crawled(starts, tmp_path / "one", **chosen)[:2]

    publish(rng, sites)
    update = {"update": True, "accept_loss": True}
    expected = crawled(starts, tmp_path / "one", **update)
    assert crawled(starts, store, shards=numbers[2] or 1, **update) == expected


def test_kills_lose_nothing_and_no_server_sees_a_short_gap(rng, sites, tmp_path):
    starts, chosen = [site.url() for site in sites[:4]], random_choices(rng)
    expected = crawled(starts, tmp_path / "one", **chosen)
    requests = sum(len(site.log) for site in sites)
    pages_requested(sites)
    rules = [rule.model_dump(exclude_defaults=True) for rule in chosen["url_rules"]]
    config = {k: v for k, v in chosen.items() if v is not None} | {"url_rules": rules}
    (tmp_path / "rules.toml").write_text(tomlkit.dumps(config))
    victims = dict(zip(rng.sample(range(requests), 3), ["shard", "shard", "all"], strict=True))
    runs = []

    def answer(routes, hit):
        victim = victims.pop(sum(len(site.log) for site in sites), None)
        with suppress(psutil.NoSuchProcess):
            supervisor = psutil.Process(runs[-1].pid)
            if victim and (shards := supervisor.children()):
                (supervisor if victim == "all" else rng.choice(shards)).kill()
        return routes[hit.path]

    for site in sites:
        site.routes = {"*": lambda hit, routes=site.routes: answer(routes, hit)}
    command = [sys.executable, "-m", "linksieve", "crawl", *starts, "--config", "rules.toml"]
    command += ["--store", "many", "--delay", str(DELAY), "--quiet"]
    while not runs or runs[-1].returncode not in (0, 1):
        assert len(runs) < 2
        runs.append(subprocess.Popen([*command, "--shards", str(rng.randint(2, 4))], cwd=tmp_path))
        try:
            runs[-1].wait(120)
        finally:
            runs[-1].kill()
    assert smallest_gap(sites) > DELAY - 0.2  # a busy server reads its clock late
    assert crawled(starts, tmp_path / "many") == expected
