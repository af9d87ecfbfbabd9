"""Noticing, from its latest pages alone, that a crawl is sinking into a trap."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from linksieve.core.rules.readable import readable_escapes
from linksieve.core.store import answers
from linksieve.core.store.reader import Reader
from linksieve.core.system import shell_word
from linksieve.extensions.learn.candidates import Candidate, Worth
from linksieve.extensions.learn.decisions import is_spared, is_useless, merit
from linksieve.extensions.learn.evidence import Evidence, Group, why_useless
from linksieve.extensions.learn.stored import evidence_of, stored_answers
from linksieve.extensions.learn.tried import Tried
from linksieve.extensions.learn.worth import Appraiser

# The crawl waits while we look, so the sample has one size whatever the crawl's.
_LATEST, _GENERATIONS, _MOST_PAGES = 200, 16, 400
_LINKS_OF_PAGE, _MOST_TARGETS = 1000, 4000


class Trap(NamedTuple):
    label: str
    useless: int
    why: str
    example: str

    def lines(self, store: str | None) -> Iterator[str]:
        yield f"Likely trap: {readable_escapes(self.label)}"
        useless = f"{self.useless:,} of the latest pages match it, were useless ({self.why})"
        yield f"{useless} and lead to more, such as {self.example}"
        if store is None:
            yield "To get out, crawl with learn_rules=True, or see linksieve.suggest(graph)"
        else:
            suggest = f"run `linksieve suggest {shell_word(store)} > rules.toml` and crawl"
            yield f"To get out, {suggest} with --config rules.toml, or crawl with --learn-rules"


def find_trap(reader: Reader) -> Trap | None:
    latest = answers.latest_tasks(reader, _LATEST)
    if _are_mostly_new_text(reader, latest):
        return None
    evidence = _sample(reader, answers.with_ancestors(reader, latest, _GENERATIONS, _MOST_PAGES))
    answered = [page for page in evidence.pages.values() if page.worth][-_LATEST:]
    if 2 * sum(page.is_useful for page in answered) > len(answered):
        return None
    suspects = filter(is_useless, evidence.groups.values())
    for group in sorted(suspects, key=lambda g: (-merit(g, len(g.useless)), len(g.name))):
        if example := _next_of_many(group, evidence):
            return Trap(group.label, len(group.useless), why_useless(group.useless), example.url)
    return None


def _are_mostly_new_text(reader: Reader, tasks: list[int]) -> bool:
    """A quick way out for sound sites, which reads no links."""
    appraiser, anywhere = Appraiser(Tried()), Candidate(0, "http://host/")
    worths = [
        appraiser.worth(anywhere, answer, has_canonical=False)
        for _, answer, _ in answers.stored_answers(reader, tasks, 0, counts_items=False)
    ]
    return 3 * worths.count(Worth.TEXT) >= 2 * len(worths)


def _sample(reader: Reader, tasks: set[int]) -> Evidence:
    """The evidence of these pages, and of some of the URLs that they link to."""
    stored = list(stored_answers(reader, tasks, _LINKS_OF_PAGE))
    targets = sorted(set().union(*(page.links for page in stored)) - tasks)
    chosen = random.Random(0).sample(targets, min(len(targets), _MOST_TARGETS))
    return evidence_of(answers.admitted_urls(reader, tasks.union(chosen)), stored)


def _next_of_many(group: Group, evidence: Evidence) -> Candidate | None:
    """A queued URL of the group, if its useless pages keep adding to it."""
    found = (link for page in group.useless for link in page.links if link.referrer is page)
    offspring, example = 0, None
    for link in found:
        if group in evidence.groups_of(link):
            offspring += 1
            if link.worth is None and not (example or is_spared(link, evidence)):
                example = link
            if example and 2 * offspring >= len(group.useless):
                return example
    return None
