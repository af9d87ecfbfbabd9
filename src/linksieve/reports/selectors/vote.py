"""The other pages choose a selector for one place of the example's value."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import islice
from typing import NamedTuple

from turbohtml import Element

from linksieve.core.json_values import JsonValue
from linksieve.extensions.extract.queries import Match, as_text
from linksieve.extensions.extract.rules import EMPTY
from linksieve.extensions.extract.selectors import SelectorError
from linksieve.reports.selectors import parts
from linksieve.reports.selectors.candidates import Candidate, FieldGoal, Outcome, spec_of, value_of
from linksieve.reports.selectors.locators import Locator, Locators
from linksieve.reports.selectors.places import NEXT_TEXT, Place, Wanted
from linksieve.reports.selectors.template import Role, Unit, line_of
from linksieve.reports.selectors.values import Shape, folded, shape_of_text

# A page's vote: for the example's role, for one that takes its place, and for another field's.
_SAME, _VARIANT, _WRONG = 1.0, 0.9, -1.0
_OTHER_SHAPE = 0.8
_AMBIGUOUS = 0.02  # a selector that matches several elements may find another first next week
_BESIDE = 0.25  # of the pages with a role, those that have the example's too
_NEAR = 2  # steps in which the paths of a role and its variant may differ
_MOST_LOCATORS = 40  # that are tried on all pages, of each of the two sorts
_WEAKEST = 12  # pages of the best selector, on which the next is tried first
_TEXT_STEPS = ("text()", "text()[normalize-space()]", "text()[normalize-space()][last()]")
_STEP_COSTS = {"@": 3.0, "t": 0.5}  # of an attribute, and of text(), by their first character
_STRUCK = "del, s, strike"


class _Reading(NamedTuple):
    """From an element to the value."""

    step: str
    pattern: str | None

    @property
    def suffix(self) -> str:
        return "" if self.pattern is None else f"::re({self.pattern})"


def in_data(goal: FieldGoal, place: Place, unit: Unit) -> Candidate:
    """A path that counts is only as good as a position."""
    path = place.step
    if "all:" in goal.prefix and "[0]" in path:
        path = "[*]".join(path.rsplit("[0]", 1))
    selector = goal.prefix + path
    shape = shape_of_text(as_text(value_of(selector, unit)))

    def try_on(each: Unit) -> Outcome:
        value = value_of(selector, each)
        vote = _SAME if shape_of_text(as_text(value)) is shape else _OTHER_SHAPE
        return goal.outcome(each, value, vote * (value not in EMPTY))

    is_counted = bool(re.search(r"\[\d", path)) and not unit.is_row
    cost = place.rank / 100 + 3 * path.startswith("script") + 60 * is_counted
    return Candidate(selector, place, {u: try_on(u) for u in goal.template.units}, cost)


class Vote:
    def __init__(self, goal: FieldGoal, place: Place, unit: Unit, wanted: Wanted) -> None:
        assert place.element
        self._goal, self._place, self._unit = goal, place, unit
        self._template, self._element, self._wanted = goal.template, place.element, wanted
        self._role = self._role_of(place.element, unit)
        label = self._template.label_of(place.element, unit.root)
        self._has_label = bool(label and label.is_marked)
        self._shape = shape_of_text(as_text(wanted.first))
        self._is_list = wanted.spec.all_matches
        self._elements = cache(Locator.elements)
        self._read = cache(self._read_element)
        self._vote_for = cache(self._judge)
        self._roles_at = cache(self._template.roles_at)

    def winner(self) -> Candidate | None:
        """The locator and the reading are chosen in turn, since trying all pairs is slow."""
        readings = [each for each in self._readings() if self._is_right([self._element], each)]
        if not readings:
            return None
        maker = Locators(self._template, self._unit, self._goal.name)
        locators = maker.of(self._element, is_label=self._place.step == NEXT_TEXT)
        best = self._best(locators, readings[0])
        if best and best.locator and len(readings) > 1:
            tried = (
                self._count(best.locator, each, at)
                if self._is_tied(best.locator, each)
                else self._best(locators, each)
                for at, each in enumerate(readings)
            )
            best = max(filter(None, tried), key=_by_score)
            if (reading := _Reading(best.step, best.pattern)) != readings[0]:
                best = self._best(locators, reading)
        return best

    def _readings(self) -> list[_Reading]:
        place = self._place
        steps = _TEXT_STEPS if place.step == "text()" else [place.step]
        patterns = []
        if place.span:
            has_label = self._template.ends_in_label(place.line[: place.span[0]])
            patterns = parts.patterns_for(place.line, *place.span, has_label=has_label)
        return [_Reading(step, pattern) for pattern in (None, *patterns) for step in steps]

    def _best(self, locators: Iterable[Locator], reading: _Reading) -> Candidate | None:
        """They come cheapest first, so a later one has to do better on some page."""
        best, tried = None, [0, 0]
        weakest: list[Unit] = []
        for locator in locators:
            if tried[locator.is_positional] >= _MOST_LOCATORS or not self._is_tied(
                locator, reading
            ):
                continue
            elements = self._elements(locator, self._unit)
            elements = elements[:1] if locator.takes_last else elements
            if not (self._element in elements and self._is_right(elements, reading, as_whole=True)):
                continue
            tried[locator.is_positional] += 1
            if best and not self._does_better(locator, reading, best, weakest):
                continue
            best = max(filter(None, (best, self._count(locator, reading))), key=_by_score)
            short = (unit for unit, merit in best.merits.items() if merit < self._most(unit))
            if not (weakest := sorted(short, key=best.merits.__getitem__)[:_WEAKEST]):
                break
        return best

    def _is_tied(self, locator: Locator, reading: _Reading) -> bool:
        """An expression for any number must not be what picks the element: one that comes before
        it, such as a link in a menu, may have a number next week.
        """
        if not parts.is_any_number(reading.pattern):
            return True
        return self._elements(locator, self._unit)[:1] == [self._element]

    def _does_better(
        self, locator: Locator, reading: _Reading, best: Candidate, units: Sequence[Unit]
    ) -> bool:
        return any(self._try_on(locator, reading, unit).merit > best.merits[unit] for unit in units)

    def _most(self, unit: Unit) -> float:
        return _SAME + (unit in self._goal.known) * self._goal.weight_of_known

    def _is_right(
        self, elements: Sequence[Element], reading: _Reading, *, as_whole: bool = False
    ) -> bool:
        found = self._found(elements, reading)
        compared = self._wanted.compared
        if self._is_list and as_whole:
            return compared([value for _, value in found]) == compared(self._wanted.value)
        is_here = bool(found) and found[0][0] == self._element
        return is_here and compared(found[0][1]) == compared(self._wanted.first)

    def _count(self, locator: Locator, reading: _Reading, rank: int = 0) -> Candidate:
        outcomes = {unit: self._try_on(locator, reading, unit) for unit in self._template.units}
        cost = locator.cost + rank / 100 + _STEP_COSTS.get(reading.step[:1], 0)
        written = locator.selector(reading.step, self._goal.start)
        selector = self._goal.prefix + written + reading.suffix
        return Candidate(selector, self._place, outcomes, cost, locator, *reading)

    def _try_on(self, locator: Locator, reading: _Reading, unit: Unit) -> Outcome:
        elements = self._elements(locator, unit)
        found = self._found(elements[:1] if locator.takes_last else elements, reading, unit)
        is_ambiguous = len(elements if locator.takes_last else found) > 1 and not self._is_list
        found = found if self._is_list else found[:1]
        values = [value for _, value in found]
        is_counted = locator.is_positional or is_ambiguous
        vote = min((self._vote(*match, unit, reading, is_counted) for match in found), default=0.0)
        value = values if self._is_list else next(iter(values), None)
        return self._goal.outcome(unit, value, vote - _AMBIGUOUS * is_ambiguous)

    def _found(
        self, elements: Sequence[Element], reading: _Reading, unit: Unit | None = None
    ) -> list[tuple[Element, JsonValue]]:
        """The matches with their elements. Two are enough to know that the first has a rival."""
        unit = unit or self._unit
        found = ((e, value) for e in elements for value in self._read(e, reading, unit))
        return list(islice(found, None if self._is_list else 2))

    def _read_element(self, element: Element, reading: _Reading, unit: Unit) -> list[JsonValue]:
        step = f"./{reading.step}" if reading.step else "."
        spec = spec_of(f"{self._goal.prefix}{step}{reading.suffix}")

        def converted(match: Match) -> JsonValue:
            try:
                return spec.converted(match, unit.page)
            except SelectorError:
                return None

        matches = spec.query.matches(element, unit.page)
        return list(map(converted, islice(matches, None if self._is_list else 1)))

    def _vote(
        self, element: Element, value: JsonValue, unit: Unit, reading: _Reading, is_counted: bool
    ) -> float:
        """`is_counted`: only its position tells the element from others."""
        if value in EMPTY:
            return 0.0
        role = self._role_of(element, unit)
        is_struck = element.closest(_STRUCK) and not self._element.closest(_STRUCK)
        is_miscounted = (
            is_counted and self._has_label and role.label not in (None, self._role.label)
        )
        if is_struck or is_miscounted or not self._is_like_line(element, reading):
            return _WRONG
        vote = self._vote_for(role)
        has_shape = shape_of_text(as_text(value)) is self._shape
        if has_shape or vote < 0:
            return vote
        is_figure = reading.pattern is not None and self._shape is not Shape.TEXT
        return _WRONG if is_figure and not re.search(r"\d", as_text(value)) else vote * _OTHER_SHAPE

    def _is_like_line(self, element: Element, reading: _Reading) -> bool:
        """A bare number is taken only from a line like the example's: not "Ships in 3 days"."""
        if reading.pattern is None or parts.is_anchored(reading.pattern) or reading.step:
            return True
        own, other = (
            "".join(filter(str.isalpha, t)) for t in (self._place.line, element.text[:400])
        )
        return not own or SequenceMatcher(None, folded(own), folded(other)).ratio() >= 0.5

    def _role_of(self, element: Element, unit: Unit) -> Role:
        role = self._template.role_of(element, unit)
        return role._replace(label=line_of(element)) if self._place.step == NEXT_TEXT else role

    def _judge(self, role: Role) -> float:
        """A role that pages have beside the example's is another field's, as a related product's
        price is. One that they have in its place is a variant, as a sale price is.
        """
        if role == self._role:
            return _SAME
        is_far = len(set(role.path) ^ set(self._role.path)) > 2 * _NEAR
        if is_far or (self._place.step == NEXT_TEXT and role.label != self._role.label):
            return _WRONG / 2
        if self._is_list and (role.path == self._role.path):
            return _VARIANT

        def has(wanted: Role, unit: Unit) -> bool:
            found = self._roles_at(wanted.path, unit)
            if self._has_label or role.path == self._role.path:
                return wanted in found
            # What looks like a label may be the value of the field before, which some pages lack.
            return any(each._replace(label=wanted.label) == wanted for each in found)

        units = [unit for unit in self._template.units if has(role, unit)]
        beside = sum(has(self._role, unit) for unit in units)
        return _WRONG if beside > _BESIDE * len(units) else _VARIANT


def _by_score(candidate: Candidate) -> float:
    return candidate.score
