"""Choosing a field's selector, from the best that each place of its value offers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from linksieve.core.json_values import JsonValue
from linksieve.reports.selectors.candidates import Candidate, FieldGoal, value_of
from linksieve.reports.selectors.places import NEXT_TEXT, Place, Wanted, places_of
from linksieve.reports.selectors.template import Unit, children_of, line_of, outwards
from linksieve.reports.selectors.values import Shape, folded, shape_of_text, words_in
from linksieve.reports.selectors.vote import Vote, in_data

_MOST_PLACES = 12  # for a value such as 1, which is all over a page
_MOST_EXAMPLES = 4  # whose places are tried
# What these are worth, beside a vote of 1 from every page.
_APT_NAME, _CONFIRMED, _CONSTANT = 0.35, 0.1, -0.15
_PART, _UNSEEN, _OF_ANOTHER_FIELD = -0.05, -0.15, -0.4
_CLOSE = 0.3  # a candidate within this of the best is worth the user's look


class Example(NamedTuple):
    unit: Unit
    wanted: Wanted
    others: Sequence[str] = ()  # the values of its other fields


class Choice(NamedTuple):
    selector: str
    agreement: float  # with the known values
    is_positional: bool
    doubts: dict[Unit, tuple[JsonValue, JsonValue]]  # its value, and another good candidate's


def choose(goal: FieldGoal, examples: Sequence[Example]) -> Choice | None:
    """None if no example's value is on its page."""
    candidates: dict[str, tuple[Candidate, Example]] = {}
    for example in islice(_unexplained(goal, examples, candidates), _MOST_EXAMPLES):
        for place in _likely_places(goal, example):
            if found := _candidate_at(goal, place, example):
                candidates.setdefault(found.selector, (found, example))
    if not candidates:
        return None
    ranked = _ranked(goal, list(candidates.values()))
    top, best = ranked[0]
    selector, values = _with_alternative(goal, best, [each for _, each in ranked[1:]])
    doubts = {
        unit: (values[unit], value)
        for score, rival in reversed(ranked[1:])
        if score >= top - _CLOSE
        for unit, value in rival.values.items()
        if unit in rival.backed and folded(value) != folded(values[unit])
    }
    is_positional = bool(best.locator and best.locator.is_positional)
    return Choice(selector, goal.agreement(values), is_positional, doubts)


def _likely_places(goal: FieldGoal, example: Example) -> list[Place]:
    places = places_of(example.wanted, example.unit)
    after_labels = {
        (place.element.parent, place.line)
        for place in places
        if place.element and place.step == NEXT_TEXT and goal.template.is_label(place.element)
    }
    places = [p for p in places if p.step != "text()" or (p.element, p.line) not in after_labels]
    places.sort(key=lambda place: -_prior(place, example) - _aptness(goal, place, example))
    del places[_MOST_PLACES:]
    # On other pages, such an element may have a badge beside its own text.
    plain = (p for p in places if p.element and not (p.step or p.span or children_of(p.element)))
    return [*places, *(place._replace(step="text()") for place in islice(plain, 2))]


def _unexplained(
    goal: FieldGoal,
    examples: Sequence[Example],
    candidates: dict[str, tuple[Candidate, Example]],
) -> Iterator[Example]:
    """Each example whose value none of the candidates so far gives."""
    for example in examples:
        given = (goal.compared(each.values[example.unit]) for each, _ in candidates.values())
        if goal.compared(example.wanted.value) not in given:
            yield example


def _candidate_at(goal: FieldGoal, place: Place, example: Example) -> Candidate | None:
    if place.element:
        return Vote(goal, place, example.unit, example.wanted).winner()
    found = in_data(goal, place, example.unit)
    is_right = goal.compared(found.values[example.unit]) == goal.compared(example.wanted.value)
    return found if is_right else None


def _ranked(
    goal: FieldGoal, found: Sequence[tuple[Candidate, Example]]
) -> list[tuple[float, Candidate]]:
    """Places that agree on the other pages too confirm each other, and share an apt name."""
    ranked = []
    for candidate, example in found:
        agreeing = [(c, e) for c, e in found if c is candidate or _agree(c, candidate)]
        counts = Counter(candidate.backed.values())
        sameness = max(counts.values(), default=1) / max(counts.total(), 1)
        score = candidate.score + _prior(candidate.place, example) + _CONSTANT * sameness
        score += max(_aptness(goal, other.place, of) for other, of in agreeing)
        score += _aptness(goal, candidate.place, example) / 20
        # The user has most likely read the value on the page, and not in an attribute.
        shown = [other.place for other, _ in agreeing if other.place.is_visible]
        elsewhere = (other for other, _ in agreeing if not _overlap(other.place, candidate.place))
        score += _CONFIRMED * bool(shown and any(elsewhere)) * (1 - sameness)
        score += _UNSEEN * bool(candidate.place.element and not shown)
        score -= fmean(
            any(_is_worse_cut(goal, candidate, other, unit) for other, _ in found)
            for unit in candidate.values
        )
        ranked.append((score, candidate))
    return sorted(ranked, key=lambda pair: -pair[0])


def _prior(place: Place, example: Example) -> float:
    score = _UNSEEN * bool(place.element and not place.is_visible)
    if place.span:
        start, end = place.span
        others = (m for text in example.others for m in re.finditer(re.escape(text), place.line))
        is_within = any(
            m.start() <= start and end <= m.end() and len(m[0]) > end - start for m in others
        )
        score += _PART + _OF_ANOTHER_FIELD * is_within
    return score


def _aptness(goal: FieldGoal, place: Place, example: Example) -> float:
    """By how well the field's name fits the label, the classes or the path of the place."""
    names = [] if "text()" in place.step else [place.step.rpartition(".")[2], place.step]
    if element := place.element:
        label = goal.template.label_of(element, example.unit.root)
        names += [line_of(element) if place.step == NEXT_TEXT else label.text if label else ""]
        for each in islice(outwards(element), 2):
            naming = (each.attr(name) for name in ("class", "id", "itemprop", "property", "rel"))
            names += " ".join(filter(None, naming)).split()
        names += [place.line[: place.span[0]] + place.line[place.span[1] :]] if place.span else []
    wanted = words_in(goal.name)

    def fit(name: str) -> float:
        words = words_in(name)
        shared = [w for w in wanted if w in words or (len(w) > 3 and w in name.casefold())]
        others = max(len(words) - len(shared), 0)
        return len(shared) / max(len(wanted), 1) * (0.6 + 0.4 / (1 + others))

    return _APT_NAME * max(map(fit, names))


def _agree(one: Candidate, other: Candidate) -> bool:
    both = one.backed.keys() & other.backed.keys()
    same = sum(one.backed[unit] == other.backed[unit] for unit in both)
    return len(both) > 1 and same >= 0.9 * len(both)


def _overlap(one: Place, other: Place) -> bool:
    if not (one.element and other.element):
        return not (one.element or other.element)
    return one.element in outwards(other.element) or other.element in outwards(one.element)


def _is_worse_cut(goal: FieldGoal, own: Candidate, other: Candidate, unit: Unit) -> bool:
    """Where one value lies within the other, either that was cut short or the other has a badge."""
    mine, theirs = own.values[unit], other.values[unit]
    if mine == theirs or not (unit in own.backed and unit in other.backed):
        return False
    if not (isinstance(mine, str) and isinstance(theirs, str)):
        return False
    (short, inner), (long, _) = sorted([(mine, own), (theirs, other)], key=lambda p: len(p[0]))
    stem = " ".join(short.removesuffix("...").removesuffix("…").split())
    before, is_within, after = " ".join(long.split()).partition(stem)
    is_related = _overlap(own.place, other.place) or shape_of_text(short) is Shape.TEXT
    if not (is_within and is_related and (before or after)):
        return False
    element, rest = inner.place.element, (before + after).strip()
    is_named = element and not inner.place.step and (element.tag != "p" or element.attr("class"))
    is_badge = goal.template.is_shared(rest) or shape_of_text(short) is not Shape.TEXT
    is_cut = stem != " ".join(short.split()) or not (is_named or is_badge)
    return is_cut == (inner is own)


def _with_alternative(
    goal: FieldGoal, best: Candidate, others: Sequence[Candidate]
) -> tuple[str, dict[Unit, JsonValue]]:
    """Two selectors joined, where the known values are in two templates."""
    selector, values = best.selector, best.values
    for other in others if goal.agreement(values) < 1 and not goal.start else ():
        if not (best.locator and other.locator and other.pattern == best.pattern):
            continue
        both = (best.locator, best.step), (other.locator, other.step)
        as_xpath = goal.start is not None or not all(each.fits_css(step) for each, step in both)
        written = (each.selector(step, "" if as_xpath else None) for each, step in both)
        joined = goal.prefix + (" | " if as_xpath else ", ").join(written)
        joined += f"::re({best.pattern})" if best.pattern else ""
        found = {unit: value_of(joined, unit) for unit in values}
        if goal.agreement(found) > goal.agreement(values):
            selector, values = joined, found
    return selector, values
