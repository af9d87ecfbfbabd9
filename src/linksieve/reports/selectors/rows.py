"""The rows of a listing: whether the example is one, and the selector that finds them all."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from turbohtml import Element

from linksieve.extensions.extract.queries import Query, each_of
from linksieve.extensions.extract.selectors import SelectorError
from linksieve.reports.selectors.locators import Locator, Locators, following
from linksieve.reports.selectors.places import (
    NEXT_TEXT,
    Place,
    Wanted,
    json_in,
    json_paths,
    places_of,
)
from linksieve.reports.selectors.repetition import is_single, peers_of
from linksieve.reports.selectors.sample import SamplePage
from linksieve.reports.selectors.template import Template, Unit, line_of, outwards

_MOST_PLACES = 8  # of each field
_MOST_SIBLINGS = 2  # after a row, that may belong to it
_NEARLY_ALL = 0.7
_PAGES = 30  # on which the selectors for rows are tried
_MOST_ROWS = 300  # that get a vote


class Row(NamedTuple):
    unit: Unit
    anchors: dict[str, Element]  # for each field that is within it, the element with its value
    fields: list[str]  # those that belong to it
    each: str | None = None  # for a row of JSON, the path to all of them
    # For a field in a later sibling, as in the dd of a dt, the step of XPath that leads there.
    beside: Mapping[str, str] = {}


def find_row(
    template: Template, unit: Unit, example: Mapping[str, Wanted], is_asked_for: bool
) -> Row | None:
    """The repeated block that holds the example's values, unless they are the page's own."""
    places = {name: places_of(wanted, unit) for name, wanted in example.items()}
    found = _row_of_elements(template, unit, places) or _row_of_json(unit, example, places)
    if found is None or is_asked_for:
        return found
    own = {  # the fields of the row that the page has only once
        name
        for name in found.fields
        if any(is_single(template, unit, place) for place in places[name][:_MOST_PLACES])
    }
    if len(found.fields) == len(example):
        return found if 2 * len(own) <= len(example) else None
    return found if len(found.fields) > 1 and not own else None


def count_rows(template: Template, row: Row, page: SamplePage) -> int:
    """Up to two. They lie as this one does, and have nearly all of its fields."""
    if row.each:
        return len(rows_on([page], row.each)[0][:2])
    block = row.unit.root
    assert isinstance(block, Element)
    return len(list(islice(peers_of(template, block, row.anchors.values(), page, _NEARLY_ALL), 2)))


def each_for(template: Template, row: Row) -> str:
    """The selector that finds the rows like this one on the template's pages, and nothing else."""
    if row.each:
        return row.each
    block, page = row.unit.root, row.unit.page
    assert isinstance(block, Element)
    pages = [page, *(unit.page for unit in template.units[:_PAGES] if unit.page is not page)]
    wanted = {e for each in pages for e in peers_of(template, block, row.anchors.values(), each)}
    wanted.add(block)
    maker = Locators(template, Unit.of(page))
    locators = [each for each in maker.of(block) if not each.is_positional]
    inner = [maker.steps(anchor)[0] for anchor in row.anchors.values() if anchor != block]
    locators += [
        each.where(f":has({step.css})", f".//{step.xpath}", 2)
        for each in locators
        for step in inner[:3]
    ]

    best, best_fit = Locator(block.tag, f"//{block.tag}", 0), 0.0
    for locator in sorted(locators, key=lambda each: each.cost):
        found = {element for each in pages for element in locator.elements(Unit.of(each))}
        if block in found and (fit := len(found & wanted) / len(found | wanted)) > best_fit:
            best, best_fit = locator, fit
        if best_fit == 1:
            break
    return best.selector()


def rows_on(pages: Sequence[SamplePage], each: str) -> list[list[Unit]]:
    query = Query.parse(each)

    def rows(page: SamplePage) -> list[Unit]:
        try:
            return [Unit(page, row) for row in each_of(query.matches(page.tree, page))]
        except SelectorError:  # such a page would give no item
            return []

    return list(map(rows, pages))


def moved(row: Unit, step: str) -> Unit:
    """To the sibling that has some of its fields."""
    return Unit(row.page, next(iter(Query.parse(step).matches(row.root, row.page)), None))


def voters(rows: Sequence[Sequence[Unit]], examples: Sequence[Unit]) -> list[Unit]:
    """The examples, and rows from every page."""
    roots = [unit.root for unit in examples]
    mixed = (unit for turn in zip_longest(*rows) for unit in turn if unit)
    return [*examples, *(unit for unit in mixed if unit.root not in roots)][:_MOST_ROWS]


def _row_of_elements(
    template: Template, unit: Unit, places: Mapping[str, list[Place]]
) -> Row | None:
    """The smallest of the repeated blocks that hold the most fields."""
    blocks: dict[Element, dict[str, Element]] = {}
    for name, found in places.items():
        within = (place for place in sorted(found, key=_plainness) if place.step != NEXT_TEXT)
        for element in islice(filter(None, (place.element for place in within)), _MOST_PLACES):
            for block in outwards(element):
                blocks.setdefault(block, {}).setdefault(name, element)
    beside = {block: _beside(block, blocks) for block in blocks}

    def order(block: Element) -> tuple[int, int, int]:
        return -len(blocks[block]) - len(beside[block]), len(beside[block]), len(block.html)

    for block in sorted(blocks, key=order):
        if block.tag in ("td", "body", "html") or block.closest("head"):
            continue
        anchors = blocks[block]
        peers = [
            peer for peer in peers_of(template, block, anchors.values(), unit.page) if peer != block
        ]
        steps = {name: following(block, sibling) for name, sibling in beside[block].items()}
        if any(sibling in peers for sibling in beside[block].values()):
            continue
        if any(_is_another_row(peer, block, steps.values()) for peer in peers):
            return Row(Unit(unit.page, block), anchors, [*anchors, *steps], beside=steps)
    return None


def _is_another_row(peer: Element, block: Element, steps: Iterable[str]) -> bool:
    """It is no copy, as for small screens, and it has siblings of its own."""
    is_copy = line_of(peer) == line_of(block) != ""
    return not is_copy and all(peer.xpath(step) not in ([], block.xpath(step)) for step in steps)


def _beside(block: Element, blocks: Mapping[Element, Collection[str]]) -> dict[str, Element]:
    """The further fields that its next siblings have."""
    siblings = islice((e for e in block.next_siblings if isinstance(e, Element)), _MOST_SIBLINGS)
    found = [(name, each) for each in siblings for name in blocks.get(each, ())]
    return {name: each for name, each in reversed(found) if name not in blocks[block]}


def _plainness(place: Place) -> tuple[bool, bool]:
    return bool(place.span), not place.is_visible


def _row_of_json(
    unit: Unit, example: Mapping[str, Wanted], places: Mapping[str, list[Place]]
) -> Row | None:
    paths = {n: [p.step for p in found if not p.element] for n, found in places.items()}
    rows = []
    for form, data in json_in(unit):
        for path, value in json_paths(data):
            for at, row in enumerate(value) if isinstance(value, list) else ():
                start = form.partition("{}")[0] + f"{path}[{at}]"
                fields = [n for n in example if any(p.startswith(start) for p in paths[n])]
                if fields and isinstance(row, dict | list):
                    rows.append(Row(Unit(unit.page, row), {}, fields, form.format(path or "@")))
    return max(rows, key=lambda row: len(row.fields), default=None)
