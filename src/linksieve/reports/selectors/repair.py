"""New selectors after a redesign. The last good items are the examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from linksieve.core.json_values import JsonValue
from linksieve.core.parse.json_ld import objects
from linksieve.extensions.extract.fields import FieldSpec, Item, ItemSpec, ValueSpec
from linksieve.extensions.extract.rules import EMPTY
from linksieve.reports.selectors import rows
from linksieve.reports.selectors.candidates import FieldGoal
from linksieve.reports.selectors.choice import Choice, Example, choose
from linksieve.reports.selectors.learning import anchors_of
from linksieve.reports.selectors.likeness import marker_for
from linksieve.reports.selectors.places import Wanted, places_of
from linksieve.reports.selectors.sample import SamplePage
from linksieve.reports.selectors.template import Template, Unit

# Shares of the old values. Some change with any update, as prices do.
_WORKS, _ENOUGH, _BETTER = 0.95, 0.25, 0.05
_EXAMPLES = 8  # rows that are looked for, since a listing's first ones may be gone

OldItems = Mapping[SamplePage, Sequence[Item]]


@dataclass
class Repaired:
    each: str | None
    fields: dict[str, Any]
    choices: dict[str, Choice] = field(default_factory=dict)  # of the fields with new selectors
    broken: list[str] = field(default_factory=list)  # no selector gives their old values


def repair(
    fields: Mapping[str, Any], each: str | None, old: OldItems, others: Sequence[SamplePage]
) -> Repaired:
    """`others` are pages under the same rule that gave no item."""
    repaired = Repaired(each, dict(fields))
    pages = Template([Unit.of(page) for page in old])
    is_listing = each is not None and any(len(found) > 1 for found in old.values())
    specs = ItemSpec.parse(fields, each).fields
    if each and is_listing:
        repaired.each = _rows_again(each, specs, pages, old)
    elif each and sum(map(bool, rows.rows_on(list(old), each))) < _WORKS * len(old):
        page, (item, *_) = next(iter(old.items()))
        anchors = anchors_of(Unit.of(page), _wanted(specs, item))
        repaired.each = marker_for(anchors, old, others)
    found = rows.rows_on(list(old), repaired.each) if repaired.each and is_listing else []
    in_rows = Template(rows.voters(found, []))
    for spec in specs:
        template = in_rows if is_listing and spec.differs_by_block else pages
        if not template.units:
            repaired.broken.append(spec.name)
        elif isinstance(spec.spec, ValueSpec):
            _repair_value(repaired, spec, template, old, is_listing=is_listing)
        elif template is pages:
            _repair_records(repaired, spec.name, old)
    return repaired


def _repair_value(
    repaired: Repaired, spec: FieldSpec, template: Template, old: OldItems, *, is_listing: bool
) -> None:
    name, prefix = spec.name, _prefix_of(spec)
    values = {page: [item.get(name) for item in found] for page, found in old.items()}
    if not any(value not in EMPTY for found in values.values() for value in found):
        return
    if template.units[0].is_row:  # rows move from page to page, so any old value will do
        every = [value for found in values.values() for value in found if value not in EMPTY]
        known = dict.fromkeys(template.units, every)
    else:
        known = {u: values[u.page][:1] for u in template.units if values[u.page][0] not in EMPTY}
    start = "" if is_listing and not spec.differs_by_block else None
    goal = FieldGoal(name, template, known, prefix, start)
    in_place = rows.rows_on([unit.page for unit in known], repaired.each or "html")
    roots = {
        unit: unit.root if is_listing or not found else found[0].root
        for unit, found in zip(known, in_place, strict=True)
    }
    now = {unit: spec.value(root, unit.page) for unit, root in roots.items()}
    before = goal.agreement(now)
    if before >= _WORKS:
        return
    examples = (
        Example(unit, wanted)
        for unit in known
        for value in islice((v for v in values[unit.page] if v not in EMPTY), _EXAMPLES)
        if places_of(wanted := Wanted(value, prefix), unit)
    )
    choice = choose(goal, list(islice(examples, _EXAMPLES)))
    is_filled = 2 * sum(value not in EMPTY for value in now.values()) > len(now)
    is_filled &= before > 0 or len(set(map(str, now.values()))) > 1
    if choice and choice.agreement >= max(_ENOUGH, before + _BETTER):
        repaired.fields[name], repaired.choices[name] = choice.selector, choice
    elif not is_filled:
        repaired.broken.append(name)


def _repair_records(repaired: Repaired, name: str, old: OldItems) -> None:
    table = repaired.fields[name]
    records = {page: objects([found[0].get(name)]) for page, found in old.items()}
    records = {page: found for page, found in records.items() if found}
    if any(len(found) > 1 for found in records.values()):
        inner = repair(table["extract"], table["extract_each"], records, [])
        repaired.fields[name] = {"extract_each": inner.each, "extract": inner.fields}
        repaired.broken += [name] * bool(inner.broken)


def _rows_again(each: str, specs: Sequence[FieldSpec], pages: Template, old: OldItems) -> str:
    """The old selector stays if it still finds about as many rows."""

    def miss(selector: str) -> float:
        now, before = sum(map(len, rows.rows_on(list(old), selector))), sum(map(len, old.values()))
        return abs(now - before) / before

    if miss(each) <= 1 - _WORKS:
        return each
    in_row = [spec for spec in specs if spec.differs_by_block]
    examples = ((unit, item) for unit in pages.units for item in old[unit.page][:2])
    found = (
        rows.find_row(pages, unit, _wanted(in_row, item), is_asked_for=True)
        for unit, item in islice(examples, _EXAMPLES)
    )
    best = max(filter(None, found), key=lambda row: len(row.fields), default=None)
    return min(each, rows.each_for(pages, best), key=miss) if best else each


def _wanted(specs: Sequence[FieldSpec], item: Mapping[str, JsonValue]) -> dict[str, Wanted]:
    return {
        spec.name: Wanted(item[spec.name], _prefix_of(spec))
        for spec in specs
        if isinstance(spec.spec, ValueSpec) and item.get(spec.name) not in EMPTY
    }


def _prefix_of(spec: FieldSpec) -> str:
    if not isinstance(value := spec.spec, ValueSpec):
        return ""
    kind = f"{value.kind}({value.language})" if value.language else value.kind
    return "all:" * value.all_matches + (f"{kind}:" if kind else "")
