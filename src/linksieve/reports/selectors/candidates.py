"""What is asked of a field's selector, and how well a candidate does it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from statistics import fmean
from typing import NamedTuple

from linksieve.core.json_values import JsonValue
from linksieve.extensions.extract.fields import ValueSpec
from linksieve.extensions.extract.rules import EMPTY
from linksieve.extensions.extract.selectors import SelectorError
from linksieve.reports.selectors.locators import Locator
from linksieve.reports.selectors.places import Place, Wanted
from linksieve.reports.selectors.template import Template, Unit
from linksieve.reports.selectors.values import folded

_KNOWN = 10
_RESPELLED = 0.1  # a known value, but for its spaces or its case
_PER_COST = 0.002


@dataclass(frozen=True)
class FieldGoal:
    """A field, the pages or rows on which its selector is tried, and its known values."""

    name: str
    template: Template
    # For some units, the values that count as right. None stands for no value.
    known: Mapping[Unit, Sequence[JsonValue]]
    prefix: str = ""
    # With this, the selector is XPath: from the page if it is empty, or else from a row's sibling.
    start: str | None = None

    @cached_property
    def _keys(self) -> dict[Unit, set[str]]:
        keys = cache(lambda at: set(map(self.compared, lists[at])))
        lists = {id(values): values for values in self.known.values()}
        return {unit: keys(id(values)) for unit, values in self.known.items()}

    @cached_property
    def _any_value(self) -> Wanted:
        return Wanted(None, self.prefix)

    def compared(self, value: JsonValue) -> str:
        return "" if value in EMPTY else self._any_value.compared(value)

    @property
    def weight_of_known(self) -> float:
        """Together, the known values outweigh all the votes."""
        return _KNOWN * len(self.template.units) / len(self.known)

    def is_right(self, unit: Unit, value: JsonValue) -> bool:
        return self.compared(value) in self._keys[unit]

    def agreement(self, values: Mapping[Unit, JsonValue]) -> float:
        """The share of the known values that these give."""
        return fmean(self.is_right(unit, values[unit]) for unit in self.known)

    def outcome(self, unit: Unit, value: JsonValue, vote: float) -> "Outcome":
        if unit not in self.known or not self.is_right(unit, value):
            return Outcome(value, vote, vote)
        is_verbatim = value in self.known[unit]
        return Outcome(value, vote, vote + self.weight_of_known - _RESPELLED * (not is_verbatim))


class Outcome(NamedTuple):
    """What a selector gives for one page or row."""

    value: JsonValue
    vote: float
    merit: float  # the vote, and more if the value is known to be right


@dataclass(frozen=True, eq=False)
class Candidate:
    selector: str
    place: Place
    outcomes: dict[Unit, Outcome]
    cost: float
    locator: Locator | None = None
    step: str = ""
    pattern: str | None = None

    @cached_property
    def values(self) -> dict[Unit, JsonValue]:
        return {unit: outcome.value for unit, outcome in self.outcomes.items()}

    @cached_property
    def backed(self) -> dict[Unit, str]:
        """The values that their pages voted for, as they are compared."""
        return {unit: folded(each.value) for unit, each in self.outcomes.items() if each.vote > 0}

    @cached_property
    def merits(self) -> dict[Unit, float]:
        return {unit: outcome.merit for unit, outcome in self.outcomes.items()}

    @cached_property
    def score(self) -> float:
        return fmean(self.merits.values()) - _PER_COST * self.cost


def value_of(selector: str, unit: Unit) -> JsonValue:
    try:
        return spec_of(selector).value(unit.root, unit.page)
    except SelectorError:  # the field would be null
        return None


spec_of = lru_cache(maxsize=4096)(ValueSpec.parse)
