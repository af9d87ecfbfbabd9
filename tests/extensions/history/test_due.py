"""`--update --due`: which pages it requests, and that it ends with the site as it is."""

import time

import pytest
from loopback import Reply
from nightly import DAY, Notes

import linksieve
from linksieve import InputError, LinksieveWarning

SAMPLE = 15  # of 100 pages


@pytest.fixture
def notes(serve, tmp_path, caches):
    return Notes(serve, tmp_path / "notes.crawl", 100)


@pytest.fixture
def night(notes, clock):
    def run(**settings):
        clock.skip(DAY)
        with notes.update(due=True, **settings) as graph:
            assert graph.runs[-1].pages == len(notes.texts) + 1
        return [path for path in notes.site.requested() if path.startswith("/n")]

    return run


def test_an_honest_sitemap_says_what_to_request(notes, night):
    notes.crawl(sitemap=True)
    notes.edit("/n7", "/n50", "/new")
    del notes.texts["/n9"]
    assert len(night()) == 4 + SAMPLE
    changes = {"/n7": "changed", "/n50": "changed", "/new": "new", "/n9": "gone"}
    assert notes.feed(1).items() >= changes.items()
    assert len(night()) == SAMPLE and notes.feed(2) == {}
    graph = linksieve.open_graph(notes.store)
    assert "or when its lastmod" in graph.explain("/n7").due
    assert f"{SAMPLE + 1} unchanged, {100 - SAMPLE} not due" in linksieve.summary(graph)


def test_a_second_edit_on_one_date_is_not_missed(notes, night):
    notes.edited["/n7"] = time.strftime("%Y-%m-%d", time.gmtime(time.time()))
    notes.crawl(sitemap=True)
    notes.edit("/n7", is_announced=False)
    assert len(night()) == 1 + SAMPLE and notes.feed(1) == {"/n7": "changed"}


def test_a_sitemap_that_a_sample_proves_wrong_is_not_believed(notes, night, cli):
    notes.crawl(sitemap=True)
    edited = list(notes.texts)[::3]
    notes.edit(*edited, is_announced=False)
    with pytest.warns(LinksieveWarning, match="its lastmod did not"):
        assert sorted(night()) == sorted(notes.texts)
    assert notes.feed(1) == dict.fromkeys(edited, "changed")
    explained = cli("explain", notes.store, "/n3").stdout
    assert "  due          from 2" in explained and "lastmod" not in explained
    assert set(edited) <= set(night())


def test_without_a_sitemap_each_page_has_its_own_interval(notes, night):
    notes.crawl()
    requested = []
    for number in range(12):
        notes.edit("/n1", text=f"Night {number}.")
        requested += night()
    assert requested.count("/n1") == 12 and len(requested) < 12 * 100 / 2


def test_a_sample_shows_that_most_pages_have_changed(notes, night):
    notes.crawl()
    night()
    notes.edit(*notes.texts)
    assert len(night()) == 100


def test_no_page_waits_longer_than_max_age(notes, night):
    notes.crawl(sitemap=True, max_age=3)
    assert {path for _ in range(3) for path in night()} == set(notes.texts)


@pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")
def test_a_due_page_that_does_not_answer_stays_due(notes, night):
    notes.crawl(sitemap=True)
    notes.edit("/n7")
    notes.site.routes["/n7"] = Reply(status=500)
    night()
    del notes.site.routes["/n7"]
    night()
    assert notes.feed(2) == {"/n7": "changed"}


@pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")
def test_pages_that_were_not_requested_are_no_sign_that_the_site_is_open(notes, night):
    notes.crawl(sitemap=True)
    notes.site.routes["*"] = Reply(status=403)
    night()
    assert notes.feed(1) == {}


def test_due_needs_update(notes):
    with pytest.raises(InputError, match="give update as well"):
        notes.crawl(due=True)
