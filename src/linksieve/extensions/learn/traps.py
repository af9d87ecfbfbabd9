"""Noticing, from a sample of its pages, that a crawl is in a trap."""

from typing import NamedTuple

from linksieve.core.store import answers
from linksieve.core.store.reader import Reader
from linksieve.extensions.learn.derivation import Derivation
from linksieve.extensions.learn.evidence import Page
from linksieve.extensions.learn.stored import new_learner, replay

# The crawl waits while we look, so the sample has one size whatever the crawl's.
_LATEST, _GENERATIONS, _MOST_PAGES = 200, 16, 400
_LINKS_OF_PAGE, MOST_LINKS = 1000, 40_000
_USELESS_PAGES, _OFFSPRING = 15, 100
_FINITE = (Derivation.OWN, Derivation.TOOL)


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


def latest_pages(reader: Reader) -> set[int]:
    """And those through which they were found."""
    latest = answers.latest_tasks(reader, _LATEST)
    first = answers.first_steps(reader, latest, _GENERATIONS)
    return answers.with_ancestors(reader, latest, _GENERATIONS, _MOST_PAGES).union(first)


def signs_of_trap(reader: Reader) -> Signs:
    learner = new_learner(reader)
    evidence, read = learner.evidence, 0
    pages: list[Page] = []
    found: dict[int, Page] = {}
    for page, links in replay(reader, learner, latest_pages(reader), _LINKS_OF_PAGE):
        pages.append(page)
        if not evidence.is_useful(page.id):
            found.update((link.id, link) for link in links if link.parent == page.id)
        if (read := read + len(links)) > MOST_LINKS and len(pages) > 3 * _USELESS_PAGES:
            break

    def is_waste(page: Page) -> bool:
        return not (evidence.is_useful(page.id) or evidence.derivation(page) in _FINITE)

    useless = sum(is_waste(page) for page in pages if evidence.worth(page.id))
    offspring = sum(is_waste(url) and not evidence.is_near(url) for url in found.values())
    return Signs(useless, offspring)
