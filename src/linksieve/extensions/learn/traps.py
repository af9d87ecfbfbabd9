"""Noticing, from its latest pages alone, that a crawl is in a trap."""

from linksieve.core.store import answers
from linksieve.core.store.reader import Reader
from linksieve.extensions.learn.derivation import Derivation
from linksieve.extensions.learn.stored import new_learner, replay

# The crawl waits while we look, so the sample has one size whatever the crawl's.
_LATEST, _GENERATIONS, _MOST_PAGES = 200, 16, 400
_LINKS_OF_PAGE, _MOST_LINKS = 1000, 40_000
_USELESS_PAGES, _OFFSPRING = 15, 100
_FINITE = (Derivation.OWN, Derivation.TOOL)


def sample_of(reader: Reader) -> set[int]:
    latest = answers.latest_tasks(reader, _LATEST)
    return answers.with_ancestors(reader, latest, _GENERATIONS, _MOST_PAGES)


def is_in_trap(reader: Reader) -> bool:
    """Whether useless pages that are made out of others have led to many more such URLs."""
    learner = new_learner(reader)
    evidence = learner.evidence
    useless, read, found = [], 0, {}
    for page, links in replay(reader, learner, sample_of(reader), _LINKS_OF_PAGE):
        if not evidence.is_useful(page.id):
            useless += [page.id] * (evidence.derivation(page) is not Derivation.OWN)
            found.update((link.id, link) for link in links if link.parent == page.id)
        if (read := read + len(links)) > _MOST_LINKS:
            break
    offspring = sum(
        not (evidence.is_near(url) or evidence.is_useful(url.id))
        for url in found.values()
        if evidence.derivation(url) not in _FINITE
    )
    still_useless = sum(not evidence.is_useful(task) for task in useless)
    return still_useless >= _USELESS_PAGES and offspring >= _OFFSPRING
