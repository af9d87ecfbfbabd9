"""The rows of a listing: whether the example is one, and the selector that finds them all."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from turbohtml import Element, Node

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
from linksieve.reports.selectors.sample import SamplePage
from linksieve.reports.selectors.template import PLAIN_NAME, Template, Unit, line_of, outwards
from linksieve.reports.selectors.values import shape_of_text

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
    own = {
        name
        for name in found.fields
        if any(_is_single(template, unit, place) for place in places[name][:_MOST_PLACES])
    }
    if len(found.fields) == len(example):
        return found if len(own) < len(example) else None
    return found if len(found.fields) > 1 and not own else None


def count_rows(template: Template, row: Row, page: SamplePage) -> int:
    """Up to two. They lie as this one does, and have nearly all of its fields."""
    if row.each:
        return len(rows_on([page], row.each)[0][:2])
    block = row.unit.root
    assert isinstance(block, Element)
    return len(list(islice(_peers(template, block, row.anchors, page, _NEARLY_ALL), 2)))


def each_for(template: Template, row: Row) -> str:
    """The selector that finds the rows like this one on the template's pages, and nothing else."""
    if row.each:
        return row.each
    block, page = row.unit.root, row.unit.page
    assert isinstance(block, Element)
    pages = [page, *(unit.page for unit in template.units[:_PAGES] if unit.page is not page)]
    wanted = {e for each in pages for e in _peers(template, block, row.anchors, each)}
    wanted.add(block)
    maker = Locators(template, Unit.of(page))
    locators = [each for each in maker.of(block) if not each.is_positional]
    inner = [maker.steps(anchor)[0] for anchor in row.anchors.values() if anchor != block]
    locators += [
        each.where(f":has({step.css})", f".//{step.xpath}", 2)
        for each in locators
        for step in inner[:3]
    ]

    def merit(locator: Locator) -> tuple[float, float]:
        found = {element for each in pages for element in locator.elements(Unit.of(each))}
        return len(found & wanted) / len(found | wanted) * (block in found), -locator.cost

    best = Locator(block.tag, f"//{block.tag}", 0)
    best_merit = (-1.0, 0.0)
    for locator in sorted(locators, key=lambda each: each.cost):
        if (own := merit(locator)) > best_merit:
            best, best_merit = locator, own
        if best_merit[0] == 1:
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
    elements = {
        name: [
            p.element for p in sorted(found, key=_plainness) if p.element and p.step != NEXT_TEXT
        ][:_MOST_PLACES]
        for name, found in places.items()
    }
    blocks: dict[Element, dict[str, Element]] = {}
    for name, found in elements.items():
        for element in found:
            for block in outwards(element):
                blocks.setdefault(block, {}).setdefault(name, element)
    beside = {block: _beside(block, blocks) for block in blocks}

    def order(block: Element) -> tuple[int, int, int]:
        return -len(blocks[block]) - len(beside[block]), len(beside[block]), len(block.html)

    for block in sorted(blocks, key=order):
        if block.tag in ("td", "body", "html") or block.closest("head"):
            continue
        anchors = blocks[block]
        peers = [peer for peer in _peers(template, block, anchors, unit.page) if peer != block]
        later = {name: sibling for name, sibling in beside[block].items() if sibling not in peers}
        if later == beside[block] and any(
            line_of(p) != line_of(block) or not p.text.strip() for p in peers
        ):
            steps = {name: following(block, sibling) for name, sibling in later.items()}
            return Row(Unit(unit.page, block), anchors, [*anchors, *later], beside=steps)
    return None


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


def _peers(
    template: Template,
    block: Element,
    anchors: Mapping[str, Element],
    page: SamplePage,
    share: float = 0.5,
) -> Iterator[Element]:
    """The blocks of a page that lie as this one does, and have most of its fields."""
    for peer in page.tree.select(block.tag) if PLAIN_NAME.fullmatch(block.tag) else ():
        if _lie_alike(peer, block):
            twins = (_twins(template, anchor, peer, block) for anchor in anchors.values())
            if sum(next(found, None) is not None for found in twins) > share * len(anchors):
                yield peer


def _twins(
    template: Template, anchor: Element, within: Node, root: Element | None = None
) -> Iterator[Element]:
    """The elements that lie as this one does, after the same label."""
    label = _label(template, anchor, root)
    for element in [within] if anchor == root else within.iter_elements([anchor.tag]):
        is_alike = isinstance(element, Element) and _lie_alike(element, anchor)
        if (
            is_alike
            and isinstance(element, Element)
            and _label(template, element, within if root else None) == label
        ):
            yield element


def _label(template: Template, element: Element, root: Node | None) -> str | None:
    """Only one that is sure: the text before a row's price may be a title that many pages list."""
    label = template.label_of(element, root)
    return label.text if label and (label.is_marked or template.is_fixed(label.text)) else None


def _lie_alike(one: Element, other: Element) -> bool:
    """At every level they have the same tag, and a class in common if both have any."""
    for mine, theirs in zip_longest(outwards(one), outwards(other)):
        if mine is None or theirs is None or mine.tag != theirs.tag:
            return False
        if mine == theirs or mine.tag == "body":
            return True
        own, others = (set((each.attr("class") or "").split()) for each in (mine, theirs))
        if own and others and own.isdisjoint(others) and mine.tag != "tr":
            return False
    return True


def _is_single(template: Template, unit: Unit, place: Place) -> bool:
    """Whether the page has nothing else like it."""
    if place.span:
        return place.is_visible and _is_single(template, unit, place._replace(span=None))
    if (element := place.element) is None:
        if not place.step.startswith("jsonld:"):
            return "[" not in place.step
        return len(list(Query.parse(place.step).matches(unit.root, unit.page))) == 1
    if element.tag == "meta":
        return True
    shape, label = shape_of_text(line_of(element)), template.role_of(element, unit).label
    for twin in _twins(template, element, unit.page.tree):
        role = template.role_of(twin, unit)
        is_alike = role.shape is shape and (role.label == label or not (role.label and label))
        is_own_label = label and label in line_of(element) and role.label != label
        if (
            twin != element
            and is_alike
            and not is_own_label
            and not (role.is_fixed and not template.is_fixed(line_of(element)))
        ):
            return False
    return True
