"""Noticing, from a sample of its pages, that a crawl is in a trap."""

from typing import NamedTuple

from linksieve.core.store import answers
from linksieve.core.store.reader import Reader
from linksieve.extensions.learn.derivation import MAY_BE_REAL
from linksieve.extensions.learn.evidence import Page
from linksieve.extensions.learn.nodes import Node, read_nodes
from linksieve.extensions.learn.stored import new_learner, replay

# The crawl waits while we look, so the sample has one size whatever the crawl's.
_LATEST, _GENERATIONS, _MOST_ANCESTORS, _MOST_LINKS = 200, 16, 200, 60_000
_FIRST_PAGES = 400  # they have a real page of most sorts, to judge the others by
_USELESS_PAGES, _OFFSPRING = 15, 100


class Signs(NamedTuple):
    useless: int  # pages whose URLs are made out of others
    offspring: int  # more such URLs, to which only useless pages link

    @property
    def is_trap(self) -> bool:
        return self.useless >= _USELESS_PAGES and self.offspring >= _OFFSPRING

    @property
    def growth(self) -> float:
        """By what share the crawl may grow before the next look."""
        return 0.12 if self.offspring >= _OFFSPRING / 10 else 0.5 if self.useless else 2


def _sample_of(reader: Reader, first: int = 0) -> answers.Sample:
    """The latest pages and so many of the first, and the pages through which they were found."""
    latest = answers.latest_tasks(reader, _LATEST)
    pages = {*latest, *answers.first_tasks(reader, first)}
    ways = answers.ancestors(reader, latest, _GENERATIONS, _MOST_ANCESTORS)
    ways.update(answers.first_steps(reader, latest, _GENERATIONS))
    is_small = answers.count_links(reader, pages | ways) <= _MOST_LINKS
    return {
        task: _MOST_LINKS // (1 if is_small else 2 * len(tasks))
        for tasks in (pages, ways)
        for task in tasks
    }


def sampled_nodes(reader: Reader) -> list[Node]:
    return read_nodes(reader, lambda url: False, _sample_of(reader, _FIRST_PAGES))


def signs_of_trap(reader: Reader) -> Signs:
    learner = new_learner(reader)
    evidence = learner.evidence
    pages: list[Page] = []
    found: dict[int, Page] = {}
    for page, links in replay(reader, learner, _sample_of(reader)):
        pages.append(page)
        if not evidence.is_useful(page.id):
            found.update((link.id, link) for link in links if link.parent == page.id)

    def is_waste(page: Page) -> bool:
        return not (evidence.is_useful(page.id) or evidence.derivation(page) in MAY_BE_REAL)

    useless = sum(is_waste(page) for page in pages if evidence.worth(page.id))
    offspring = sum(is_waste(url) and not evidence.is_near(url) for url in found.values())
    return Signs(useless, offspring)
