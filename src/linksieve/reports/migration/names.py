"""How alike two titles or two paths are, by the words that tell a site's pages apart."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote_plus

import numpy
from xxhash import xxh32_intdigest

from linksieve.core import urls
from linksieve.core.parse.main_text import words_of
from linksieve.reports.migration.profiles import Hashes, Profile

Words = Mapping[str, float]  # with the weight of each

_OF_A_FOLDER = 0.7  # against a word of the page's own name
_TECHNICAL = re.compile(r"(?:/(?:index|default))?\.(?:s?html?|php|aspx?|jsp)\b|(?<=[?&;])[^=&;]*=")
_ACCENTS_AND_JOINS = re.compile(r"[\u0300-\u036f]|(_)")
_SMALL_NUMBER = re.compile(r"\d\d?")


class Names(NamedTuple):
    title: Words
    path: Words
    slug: Words  # the last part of the path

    @classmethod
    def of(cls, page: Profile) -> "Names":
        target = _TECHNICAL.sub("", urls.target_of(page.url))
        folders, _, name = target.rstrip("/").rpartition("/")
        slug = dict.fromkeys(_words(unquote_plus(name)), 1.0)
        path = dict.fromkeys(_words(unquote_plus(folders)), _OF_A_FOLDER) | slug
        return cls(dict.fromkeys(_words(page.title), 1.0), path, slug)


class Vocabulary:
    """A word weighs by how rare it is, on the site where it is commoner."""

    def __init__(self, old: Sequence[Names], new: Sequence[Names]) -> None:
        self._rarity: dict[str, float] = {}
        self._most = math.log(max(len(old), len(new)) + 1)
        for site in (old, new):
            for word, pages in Counter(
                w for each in site for w in {*each.title, *each.path}
            ).items():
                rarity = math.log((len(site) + 1) / pages) / math.log(len(site) + 1) * self._most
                self._rarity[word] = min(rarity, self._rarity.get(word, rarity))

    def keys(self, names: Names) -> Hashes:
        """To find candidates by: each word, and for names of common words, the whole name."""
        wholes = map(self._telling, names)
        texts = {*names.title, *names.path, *(" ".join(["", *words]) for words in wholes if words)}
        return numpy.array([xxh32_intdigest(text.encode()) << 1 for text in texts], numpy.uint64)

    def likeness(self, one: Words, other: Words) -> float:
        """The cosine of the two. A small number alone may be the same by chance."""
        shared = {w: one[w] * other[w] * self._rarity[w] ** 2 for w in one.keys() & other.keys()}
        if not shared:
            return 0.0
        is_chance = all(map(_SMALL_NUMBER.fullmatch, self._telling(shared)))
        cosine = sum(shared.values()) / self._length(one) / self._length(other)
        return cosine / 2 if is_chance else cosine

    def _length(self, words: Words) -> float:
        return math.hypot(*(weight * self._rarity[word] for word, weight in words.items()))

    def _telling(self, words: Iterable[str]) -> list[str]:
        return sorted(word for word in words if self._rarity[word] > self._most / 5)


def _words(text: str) -> list[str]:
    """As a title and a slug would both have them: with no accents, and no plural s."""
    decomposed = unicodedata.normalize("NFKD", text)
    plain = _ACCENTS_AND_JOINS.sub(lambda found: " " if found[1] else "", decomposed)
    return [word.removesuffix("s") if len(word) > 3 else word for word in words_of(plain)]
