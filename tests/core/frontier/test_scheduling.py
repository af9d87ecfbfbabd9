"""The frontier as a table: events in, requests and states out. No socket, and a fake clock."""

from contextlib import closing

import pytest

from linksieve import URLRule
from linksieve.core import urls
from linksieve.core.frontier.frontier import Frontier
from linksieve.core.frontier.health import Diagnosis, HostHealth, is_unanswered
from linksieve.core.frontier.judge import Judge
from linksieve.core.frontier.queues import Job
from linksieve.core.frontier.record import id_at
from linksieve.core.parse.facts import PageFacts
from linksieve.core.parse.records import FoundLink, Links
from linksieve.core.rules.verdicts import WAITING, Step, Verdict
from linksieve.core.rules.walls import is_login_wall
from linksieve.core.settings.model import Settings
from linksieve.core.settings.sieve import build_sieve
from linksieve.core.store.records import Meta, Seed
from linksieve.core.store.writer import Writer


def url(name):
    """`a1` is page 1 of the host a.test."""
    return f"http://{name[0]}.test/{name[1:]}"


class Crawl:
    def __init__(self, writer, settings):
        settings = Settings(allowed_domains=["a.test", "b.test"], respect_robots=False, **settings)
        self.state = Judge(writer, build_sieve(settings, [], None), settings, Meta())
        self.frontier, self.writer, self.now = Frontier(settings), writer, 0.0
        self.jobs = {}

    def apply(self, event):
        verb, *words = event.split()
        getattr(self, verb)(*words)
        return " ".join(self.requests())

    def start(self, *names):
        for name in names:
            self.state.add_seeds([Seed(self.state.table.find(url(name)).id, None)])

    def at(self, seconds):
        self.now = float(seconds)

    def links(self, name, *targets, kind="a", state="fetched"):
        record = self.state.table.find(url(name))
        facts = PageFacts(state, links=Links.of(FoundLink(url(each), kind) for each in targets))
        self.writer.add_visit(record.id, record.url, facts, self.state.targets(facts.links))
        self.state.complete(record, Verdict(Step.FETCH, state), None)
        job = self.jobs.pop(record)
        job.queue.finish(job)

    def redirects(self, name, target):
        self.links(name, target, kind="redirect", state="redirect")

    def busy(self, host, wait):
        self.frontier.queue(f"http://{host}.test").slow_down(self.now, self.now, float(wait))

    def requests(self):
        state = self.state
        for record in state.take_ready():
            self.frontier.add_page(record)
        while popped := self.frontier.pop(self.now):
            queue, sort_key = popped
            record = state.table.get(id_at(sort_key))
            if (
                record.verdict is WAITING
                and record not in state.leases.records
                and sort_key == record.sort_key
            ):
                if blocker := state.leases.blocker(record):
                    state.conclude(record, blocker)
                else:
                    state.leases.take(record)
                    job = self.jobs[record] = Job(None, queue, record)
                    queue.start(job, self.now)
                    queue.sent(job, self.now)
                    yield record.url[7] + urls.target_of(record.url)[1:]

    def standing(self, name):
        record = self.state.table.find(url(name))
        return record.verdict.reason or record.verdict.state, record.click_depth


NOW, ONE = {"delay": 0}, {"delay": 0, "per_domain": 1}
TABLE = {
    "a host waits for its delay, and others go on": (
        {},
        {"start a0 a1 b0": "a0 b0", "at 0.9": "", "at 1.1": "a1"},
        {"a1": ("queued", 0)},
    ),
    "no more in flight than per_domain": (
        NOW,
        {"start a0 a1 a2": "a0 a1", "at 99": "", "links a1": "a2"},
        {"a1": ("fetched", 0)},
    ),
    "priority, then depth, then the order of finding": (
        ONE | {"url_rules": [URLRule(pattern="/9", priority=9)]},
        {"start a0": "a0", "links a0 a1 a2": "a1", "links a1 a3 a9": "a9", "links a9": "a2"},
        {"a3": ("queued", 2)},
    ),
    "a URL is requested once, and refused ones are kept": (
        NOW,
        {"start a0": "a0", "links a0 a0 a1 c0 a.pdf": "a1", "links a1 a0": ""},
        {"c0": ("scope", None), "a.pdf": ("extension", None)},
    ),
    "a shorter way admits what was too deep": (
        NOW | {"max_depth": 2},
        {
            "start a0 b0": "a0 b0",
            "links a0 a1": "a1",
            "links a1 a2": "a2",
            "links a2 a3": "",
            "links b0 a2": "a3",
        },
        {"a2": ("fetched", 1), "a3": ("queued", 2)},
    ),
    "a redirect adds no depth": (
        NOW | {"max_depth": 0},
        {"start a0": "a0", "redirects a0 a1": "a1", "links a1 a2": ""},
        {"a0": ("redirect", 0), "a1": ("fetched", 0), "a2": ("max-depth", 1)},
    ),
    "max_pages counts what is in flight": (
        NOW | {"max_pages": 2},
        {"start a0 a1 b0": "a0 b0", "links a0": ""},
        {"a1": ("max-pages", 0)},
    ),
    "domains take turns, whatever the depth, but not against priority": (
        {"delay": 0, "per_domain": 9, "url_rules": [URLRule(pattern="/[89]", priority=9)]},
        {"start b0": "b0", "links b0 a1 a2 a3 b4 b5 a8 a9": "a8 a9 b4 a1 b5 a2 a3"},
        {},
    ),
    "Retry-After holds its host alone": (
        NOW,
        {"start a0": "a0", "busy a 30": "", "links a0 a1 b1": "b1", "at 29": "", "at 30": "a1"},
        {},
    ),
}


@pytest.mark.parametrize(("settings", "steps", "standings"), TABLE.values(), ids=TABLE)
def test_events_give_requests_and_states(tmp_path, settings, steps, standings):
    with closing(Writer(tmp_path / "s.crawl")) as writer:
        crawl = Crawl(writer, settings)
        assert {event: crawl.apply(event) for event in steps} == steps
        assert {name: crawl.standing(name) for name in standings} == standings


@pytest.mark.parametrize("status", [400, 401, 403, 404, 407, 408, 410, 429, 500, 503, 599])
def test_which_statuses_are_no_answer(status):
    assert is_unanswered("failed", "status", status) is (status not in (400, 401, 403, 404, 410))


def test_an_answer_ends_a_streak_only_if_it_was_asked_for_after_the_streak_began():
    health = HostHealth()
    streak = health.failed("/a", 500, started=9, now=10)
    health.answered(started=9, good_url="/")
    assert (health.streak, streak.diagnosis) == (streak, Diagnosis.OWN_FAULT)
    assert health.failed("/b", 500, started=10, now=11).diagnosis is Diagnosis.DOUBTFUL
    health.answered(started=12, good_url=None)
    assert (health.streak, health.good_url) == (None, "/")
    assert health.failed("/c", 500, started=10.5, now=13).diagnosis is Diagnosis.DOUBTFUL
    health.answered(started=14, good_url=None)
    assert health.failed("/d", 500, started=15, now=16).diagnosis is Diagnosis.OWN_FAULT


@pytest.mark.parametrize(
    ("source", "location", "is_wall"),
    [
        ("/admin", "http://a.test/wp-login.php?reauth=1", True),
        ("/admin", "http://a.test/gate?back=%2Fadmin", True),
        ("/admin", "http://login.a.test/", True),
        ("/old", "http://a.test/authors", False),
        ("/login", "http://a.test/login/", False),
    ],
)
def test_which_redirects_ask_for_a_login(source, location, is_wall):
    assert is_login_wall(f"http://a.test{source}", 302, location) is is_wall
