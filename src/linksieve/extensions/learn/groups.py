"""Groups of URLs that are made alike, and what their pages have been worth."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from linksieve.core.text import counted
from linksieve.extensions.learn.worth import Worth, why_useless

_FIRST_SAMPLE = 32
_MOST_WAITS = 1000  # or a group that is never proved would keep all its URLs back, again and again
_OFTEN = 4  # useless pages for each useful one, at most


class Threshold(NamedTuple):
    """What a group's pages have to show before the rest of it is skipped."""

    what: str  # its URLs are, as a rule says it
    samples: int  # useless pages in a row
    plain_samples: int  # or so many, if each was a copy or the site itself declared it useless
    per_useful: int  # and so many more for each page that was useful
    counts: Container[Worth] = frozenset(Worth)  # any other answer breaks the row
    counts_parents: bool = False  # the links of one page are one sample


class GroupKey(NamedTuple):
    origin: str
    form: str
    threshold: Threshold


@dataclass(eq=False, slots=True)
class Group:
    key: GroupKey
    useful: int = 0
    useless: int = 0
    streak: Counter[Worth] = field(default_factory=Counter)  # since the last useful page
    last_parent: int | None = None
    awaited: int = 0  # requests in flight
    waits: int = 0  # how often a URL was kept back for those
    refusals: int = 0

    @property
    def lacking(self) -> int:
        """How many more useless pages it takes, at the least, to skip the group."""
        threshold = self.key.threshold
        samples = threshold.samples if Worth.REPEAT in self.streak else threshold.plain_samples
        return max(0, samples + threshold.per_useful * self.useful - self.streak.total())

    @property
    def is_worth_waiting_for(self) -> bool:
        """Whether the requests in flight may be all that it lacks."""
        return not self.lacking or (self.lacking <= self.awaited and self.waits < _MOST_WAITS)

    @property
    def is_often_useful(self) -> bool:
        return self.useful > 1 and _OFTEN * self.useful >= self.useless

    @property
    def label(self) -> str:
        return f"{self.key.threshold.what} at {self.key.origin}{self.key.form}"

    @property
    def evidence(self) -> str:
        pages = counted(self.streak.total(), "useless page")
        return f"{pages} in a row ({why_useless(self.streak)})" if self.streak else "an earlier run"

    def takes_sample(self) -> bool:
        """Of the URLs that it would refuse, the 32nd is requested, the 128th, and so on."""
        self.refusals += 1
        steps, rest = divmod(self.refusals, _FIRST_SAMPLE)
        return not rest and steps.bit_count() == 1 and steps.bit_length() % 2 == 1

    def add(self, worth: Worth, parent: int | None) -> None:
        threshold = self.key.threshold
        is_first = not (self.useful or self.useless)
        if worth.is_useful and not is_first:  # the first is new for its template alone
            self.add_useful()
            return
        self.useless += 1
        if worth.is_useful or worth not in threshold.counts:
            self.streak.clear()
        elif not (threshold.counts_parents and parent == self.last_parent):
            self.streak[worth] += 1
        self.last_parent = parent

    def add_useful(self) -> None:
        self.useful += 1
        self.streak.clear()


class Groups:
    """When there are too many, the smallest are forgotten, which can only cost requests."""

    _MOST = 20_000

    def __init__(self) -> None:
        self._by_key: dict[GroupKey, Group] = {}

    def __getitem__(self, key: GroupKey) -> Group:
        if (group := self._by_key.get(key)) is None:
            if len(self._by_key) >= self._MOST:
                largest = sorted(self._by_key.values(), key=lambda g: -g.useful - g.useless)
                self._by_key = {each.key: each for each in largest[: self._MOST // 2]}
            group = self._by_key[key] = Group(key)
        return group
