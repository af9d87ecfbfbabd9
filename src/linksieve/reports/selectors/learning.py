"""A rule's selectors, learned from values that some of its pages are known to have."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from turbohtml import Element

from linksieve.core.json_values import JsonValue
from linksieve.extensions.extract.rules import EMPTY
from linksieve.reports.selectors import rows
from linksieve.reports.selectors.candidates import FieldGoal, value_of
from linksieve.reports.selectors.choice import Choice, Example, choose
from linksieve.reports.selectors.kind import Kind, kind_of, listing_kind
from linksieve.reports.selectors.places import Wanted, places_of
from linksieve.reports.selectors.sample import PAGES, SamplePage
from linksieve.reports.selectors.template import Template, Unit
from linksieve.reports.selectors.url_shapes import shape_of
from linksieve.reports.selectors.values import folded

_SAME_VOTERS = 0.1  # the share of them that may change without a new vote


class Given(NamedTuple):
    page: SamplePage
    fields: Mapping[str, Wanted]


@dataclass
class Learned:
    kind: Kind
    each: str | None
    is_listing: bool
    fields: dict[str, Choice] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)  # fields for which no selector was found

    @property
    def selectors(self) -> dict[str, str]:
        return {name: choice.selector for name, choice in self.fields.items()}


def learn(
    given: Sequence[Given],
    sample: Sequence[SamplePage],
    each: bool | None,
    ruled_out: Sequence[SamplePage] = (),
) -> Learned:
    """`each` says whether the first example is a row of a listing. With None, its page does.

    `ruled_out` are further pages, which are of another kind.
    """
    first, unit = given[0], Unit.of(given[0].page)
    filled = {name: wanted for name, wanted in first.fields.items() if wanted.value not in EMPTY}
    examples = list(dict.fromkeys(example.page for example in given))
    relatives = template_near(first.page, sample)
    if each is not False and (row := rows.find_row(relatives, unit, filled, bool(each))):
        counts = {page: rows.count_rows(relatives, row, page) for page in sample}
        counts |= dict.fromkeys(ruled_out, 0)
        learned = _of_rows(given, listing_kind(examples, [*counts], counts), row, filled.keys())
        if each or not learned.unmatched:
            return learned

    # The pages choose the selectors, which then show more clearly which pages are of the kind.
    anchors, sample = anchors_of(unit, filled), [*sample, *ruled_out]
    learned = _of_pages(given, kind_of(examples, anchors, sample, ruled_out=ruled_out))
    selectors = learned.selectors.values()

    def values_of(page: SamplePage) -> tuple[str, ...]:
        values = (value_of(selector, Unit.of(page)) for selector in selectors)
        return tuple("" if value in EMPTY else folded(value) for value in values)

    kind = kind_of(examples, anchors, sample, values_of, ruled_out)
    if len(set(kind.pages) ^ set(learned.kind.pages)) > _SAME_VOTERS * len(kind.pages):
        return _of_pages(given, kind)
    return replace(learned, kind=kind, each=kind.marker)


def _of_pages(given: Sequence[Given], kind: Kind) -> Learned:
    learned, (template, own) = Learned(kind, kind.marker, is_listing=False), _voters(given, kind)
    for name in _names(given):
        _learn_field(learned, name, dict(zip(own, given, strict=True)), template)
    return learned


def _of_rows(given: Sequence[Given], kind: Kind, row: rows.Row, filled: Collection[str]) -> Learned:
    pages, own_pages = _voters(given, kind)
    each = rows.each_for(pages, row)
    learned = Learned(kind, each, is_listing=True)
    own_rows = [row.unit, *(_row_with(example, each) for example in given[1:])]
    in_rows = Template(rows.voters(rows.rows_on(kind.pages, each), own_rows))
    for name in _names(given):
        template, own, start = in_rows, own_rows, row.beside.get(name)
        if name in filled and name not in row.fields:
            template, own, start = pages, own_pages, ""
        elif start:
            moved = {unit: rows.moved(unit, start) for unit in in_rows.units}
            template, own = Template([*moved.values()]), [moved[unit] for unit in own_rows]
        _learn_field(learned, name, dict(zip(own, given, strict=True)), template, start)
    return learned


def _voters(given: Sequence[Given], kind: Kind) -> tuple[Template, list[Unit]]:
    """And those of them that are the examples."""
    units = {page: Unit.of(page) for page in kind.pages[: PAGES + len(given)]}
    return Template(list(units.values())), [units[example.page] for example in given]


def _names(given: Sequence[Given]) -> list[str]:
    return list(dict.fromkeys(name for example in given for name in example.fields))


def _learn_field(
    learned: Learned,
    name: str,
    given: Mapping[Unit, Given],
    template: Template,
    start: str | None = None,
) -> None:
    wanted = {unit: each.fields[name] for unit, each in given.items() if name in each.fields}
    shown = [
        Example(unit, each, _other_texts(given[unit], name))
        for unit, each in wanted.items()
        if each.value not in EMPTY
    ]
    known = {unit: [each.value] for unit, each in wanted.items()}
    prefix = shown[0].wanted.prefix if shown else ""
    if choice := choose(FieldGoal(name, template, known, prefix, start), shown):
        learned.fields[name] = choice
    else:
        learned.unmatched.append(name)


def template_near(page: SamplePage, sample: Sequence[SamplePage]) -> Template:
    """By the pages of its folder, before it is known which are of its kind."""
    folder = shape_of(page.url).folder
    return Template([Unit.of(p) for p in (page, *sample) if shape_of(p.url).folder == folder])


def anchors_of(unit: Unit, fields: Mapping[str, Wanted]) -> list[Element]:
    """For each value, the elements that show it most plainly. Failing all, the main heading."""
    anchors = []
    for wanted in fields.values():
        shown = [place for place in places_of(wanted, unit) if place.is_visible]
        whole = [place for place in shown if not place.span]
        anchors += [place.element for place in whole[:3] or shown[:1] if place.element]
    return anchors or unit.page.tree.select("h1")[:1] or unit.page.tree.select("body, frameset")[:1]


def _row_with(example: Given, each: str) -> Unit:
    """Of a further example's page, the row that has the most of its values."""

    def merit(row: Unit) -> tuple[int, int]:
        found = [places_of(w, row) for w in example.fields.values() if w.value not in EMPTY]
        return sum(map(bool, found)), sum(any(not p.span for p in places) for places in found)

    return max(rows.rows_on([example.page], each)[0], key=merit, default=Unit.of(example.page))


def _other_texts(example: Given, name: str) -> list[str]:
    others: list[JsonValue] = [w.value for n, w in example.fields.items() if n != name]
    return [value for value in others if value and isinstance(value, str)]
