"""Finding each old page on the new site, by its text, its title, its path and its neighbours."""

import heapq
import math
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from linksieve.core import urls
from linksieve.core.parse.main_text import similarity
from linksieve.reports.migration.names import Names, Vocabulary
from linksieve.reports.migration.overlap import Overlap
from linksieve.reports.migration.profiles import Profile

GOOD = 0.5  # the least confidence of a proposal
_SURE = 0.7  # such matches vouch for their neighbours
_CANDIDATES = 8  # by text, and as many by name
_BY_CHANCE = 2  # so much text, which is two short blocks, shows nothing
_MOST = 0.6  # of a page's text
_CLEAR_LEAD = 0.25  # of the best score, over the next


class Evidence(NamedTuple):
    """How alike an old and a new page are in each respect, from 0 to 1."""

    url: str  # of the new page
    text: float
    title: float
    path: float
    neighbours: float
    kept: float  # the share of the old text that the new page has
    old_text: float  # the weight of the text that is each page's own
    new_text: float

    @property
    def score(self) -> float:
        """To choose among pages by. It goes on rising where `strength` has reached its top."""
        return 3 * self.text + self.title + self.path + 0.7 * self.neighbours

    @property
    def strength(self) -> float:
        """Shared text is enough by itself, and so is a title. A path is, if there is no more."""
        path_counts = 0.45 if self.old_text else 0.8
        # A few paragraphs in common say much, even of a long page.
        doubt = math.exp(-self.text / 0.2 - self.kept * self.old_text / 50)
        doubt *= 1 - 0.6 * self.title**2
        return 1 - doubt * (1 - path_counts * self.path**2) * (1 - 0.3 * self.neighbours)

    def in_words(self) -> Iterator[str]:
        if self.kept >= 0.05:
            yield f"{self.kept:.0%} of its text"
        for name, value in (("title", self.title), ("path", self.path)):
            if value >= 0.4:
                yield f"a {'very ' * (value > 0.9)}similar {name}"
        if self.neighbours >= 0.3:
            yield "links with the same pages"


class Match(NamedTuple):
    best: Evidence
    confidence: float


class Matcher:
    """`originals` has, for a URL of the new site, the one of `new` that it shows."""

    def __init__(
        self, old: Sequence[Profile], new: Sequence[Profile], originals: Mapping[str, str]
    ) -> None:
        self._new, self._originals = new, originals
        self._place_of = {page.url: place for place, page in enumerate(new)}
        self._names = {page: Names.of(page) for page in (*old, *new)}
        old_names, new_names = ([self._names[page] for page in site] for site in (old, new))
        self._words = Vocabulary(old_names, new_names)
        self._by_name = Overlap([], list(map(self._words.keys, new_names)))
        # Copies on the old site count once, or their text would pass for template.
        distinct = {page.text_hash: page.blocks for page in old}
        self._by_text = Overlap(list(distinct.values()), [page.blocks for page in new])
        self._new_text = [self._by_text.weight(page.blocks) for page in new]

    def compare_all(self, ends: Mapping[Profile, str]) -> dict[Profile, list[Evidence]]:
        """For each old page, the likeliest new pages and the one that it leads to, best first."""
        found = {page: self._compare(page, end) for page, end in ends.items()}
        first = matches(found).items()
        moved = {page.url: match.best.url for page, match in first if match.confidence >= _SURE}
        return {page: self._with_neighbours(page, each, moved) for page, each in found.items()}

    def _compare(self, page: Profile, end: str) -> list[Evidence]:
        texts = self._by_text.shared(page.blocks)
        names = self._by_name.shared(self._words.keys(self._names[page]))
        own = self._by_text.weight(page.blocks)

        def text_score(place: int) -> float:
            return texts[place] ** 2 / (self._new_text[place] + _BY_CHANCE)

        likely = {
            *heapq.nlargest(_CANDIDATES, texts, key=text_score),
            *heapq.nlargest(_CANDIDATES, names, key=names.__getitem__),
        }
        places = {place for place in likely if _is_same_sort(page, self._new[place])}
        if end in self._place_of:
            places.add(self._place_of[end])
        return _best_first([self._evidence(page, n, texts.get(n, 0), own) for n in sorted(places)])

    def _evidence(self, page: Profile, place: int, shared: float, own: float) -> Evidence:
        other, others = self._new[place], self._new_text[place]
        forward, backward = shared / (own + _BY_CHANCE), shared / (others + _BY_CHANCE)
        # Where pages were joined, each is only a part of the new one.
        text, kept = max(math.sqrt(forward * backward), forward**2 / 2), own and shared / own
        # A signature survives a change of punctuation or links, but knows no template.
        if own and page.signature and other.signature:
            alike = similarity(page.signature, other.signature)
            text, kept = (max(each, alike * (alike > _SURE)) for each in (text, kept))
        old, new, likeness = self._names[page], self._names[other], self._words.likeness
        path = max(likeness(old.path, new.path), 0.9 * likeness(old.slug, new.title))
        if urls.target_of(page.url) == urls.target_of(other.url):
            path = 1.0
        return Evidence(other.url, text, likeness(old.title, new.title), path, 0, kept, own, others)

    def _with_neighbours(
        self, page: Profile, found: list[Evidence], new_url_of: Mapping[str, str]
    ) -> list[Evidence]:
        moved = {new_url_of[url] for url in page.neighbours if url in new_url_of}

        def share(url: str) -> float:
            near = self._new[self._place_of[url]].neighbours
            if not (moved and 0 < len(near) <= 10 * len(moved) + 10):
                return 0.0
            theirs = {self._originals.get(each, each) for each in near}
            return len(moved & theirs) / math.sqrt((len(moved) + 1) * len(theirs))

        return _best_first([each._replace(neighbours=share(each.url)) for each in found])


def matches(compared: Mapping[Profile, list[Evidence]]) -> dict[Profile, Match]:
    """A page that fits another old page better is that one's, unless it has the text of both."""
    owners: dict[str, tuple[float, str]] = {}
    for page, found in compared.items():
        for best in found[:1]:
            owners[best.url] = max((best.score, page.url), owners.get(best.url, (0, "")))

    def is_free(page: Profile, candidate: Evidence) -> bool:
        score, owner = owners.get(candidate.url, (0, ""))
        is_view = page.url.startswith(f"{owner}?")
        return is_view or candidate.score >= score * (0.7 if candidate.kept > _MOST else 0.98)

    chosen = {}
    for page, found in compared.items():
        free = [each for each in found if is_free(page, each)]
        joined = [each for each in found if each.kept > _MOST]
        options = (_match(*some[:2]) for some in (free, joined) if some)
        if match := next((each for each in options if each.confidence >= GOOD), None):
            chosen[page] = match
    return chosen


def _match(best: Evidence, second: Evidence | None = None) -> Match:
    """It is less sure where the next fits as well. If both have the text, either will do."""
    lead = 1 - second.score / best.score if second and best.score else 1
    doubt = 1 - min(1, lead / _CLEAR_LEAD)
    return Match(best, best.strength * (1 - doubt * (0.2 if best.kept > _MOST else 0.6)))


def _is_same_sort(old: Profile, new: Profile) -> bool:
    """A page and a file are the same only by their text. Files are, only with the same ending."""
    if len(old.blocks) and len(new.blocks):
        return True
    paths = (urls.target_of(page.url).partition("?")[0] for page in (old, new))
    endings = {posixpath.splitext(path)[1].lower() for path in paths}
    return old.is_file == new.is_file and (not old.is_file or len(endings) == 1)


def _best_first(found: list[Evidence]) -> list[Evidence]:
    return sorted(found, key=lambda each: -each.score)
