"""A rule's selectors, learned from values that some of its pages are known to have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from turbohtml import Element

from linksieve.core.json_values import JsonValue
from linksieve.extensions.extract.rules import EMPTY
from linksieve.reports.selectors import rows
from linksieve.reports.selectors.ballot import Question, value_of
from linksieve.reports.selectors.choice import Choice, Example, choose
from linksieve.reports.selectors.kind import Kind, kind_of, listing_kind
from linksieve.reports.selectors.places import Wanted, places_of
from linksieve.reports.selectors.sample import PAGES, SamplePage
from linksieve.reports.selectors.template import Template, Unit
from linksieve.reports.selectors.url_shapes import shape_of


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


def learn(given: Sequence[Given], sample: Sequence[SamplePage], each: bool | None) -> Learned:
    """`each` says whether the first example is a row of a listing. With None, its page does."""
    first, unit = given[0], Unit.of(given[0].page)
    filled = {name: wanted for name, wanted in first.fields.items() if wanted.value not in EMPTY}
    relatives = template_near(first.page, sample)
    row = None if each is False else rows.find_row(relatives, unit, filled, is_asked_for=bool(each))
    examples = list(dict.fromkeys(example.page for example in given))
    if row:
        counts = {page: rows.count_rows(relatives, row, page) for page in sample}
        kind = listing_kind(examples, sample, counts)
    else:
        kind = kind_of(examples, anchors := anchors_of(unit, filled), sample)
    units = {page: Unit.of(page) for page in kind.pages[: PAGES + len(examples)]}
    pages = Template(list(units.values()))
    learned = Learned(kind, rows.each_for(pages, row) if row else kind.marker, row is not None)

    own_units = [units[example.page] for example in given]
    row_units, in_rows = own_units, pages
    if row and learned.each:
        row_units = [row.unit, *(_row_with(example, learned.each) for example in given[1:])]
        in_rows = Template(rows.voters(rows.rows_on(kind.pages, learned.each), row_units))
    for name in dict.fromkeys(name for example in given for name in example.fields):
        template, holders, start = in_rows, row_units, None
        if row and name in filled and name not in row.fields:
            template, holders, start = pages, own_units, ""
        elif row and (start := row.beside.get(name)):
            moved = {each: rows.moved(each, start) for each in in_rows.units}
            template, holders = Template([*moved.values()]), [moved[each] for each in row_units]
        known = {at: g for at, g in zip(holders, given, strict=True) if name in g.fields}
        values = {at: [example.fields[name].value] for at, example in known.items()}
        shown = [
            Example(at, example.fields[name], _other_texts(example, name))
            for at, example in known.items()
            if example.fields[name].value not in EMPTY
        ]
        prefix = shown[0].wanted.prefix if shown else ""
        if choice := choose(Question(name, template, values, prefix, start), shown):
            learned.fields[name] = choice
        else:
            learned.unmatched.append(name)
    if not row and (empty := _mostly_empty(kind.pages, learned.fields)):
        learned.kind = kind_of(examples, anchors, sample, empty)
        learned.each = learned.kind.marker
    return learned


def _mostly_empty(pages: Sequence[SamplePage], fields: Mapping[str, Choice]) -> list[SamplePage]:
    def filled(page: SamplePage) -> int:
        return sum(value_of(each.selector, Unit.of(page)) not in EMPTY for each in fields.values())

    return [page for page in pages if 2 * filled(page) <= len(fields)]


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
