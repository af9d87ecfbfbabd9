"""Whether a page repeats an element, as a listing does, or has only one of it."""

from collections.abc import Collection, Iterator
from itertools import zip_longest

from turbohtml import Element, Node

from linksieve.core.parse.content.blocks import classes
from linksieve.extensions.extract.queries import Query
from linksieve.reports.selectors.places import Place
from linksieve.reports.selectors.sample import SamplePage
from linksieve.reports.selectors.template import Template, Unit, outwards


def peers_of(
    template: Template,
    block: Element,
    anchors: Collection[Element],
    page: SamplePage,
    share: float = 0.5,
) -> Iterator[Element]:
    """The blocks of a page that lie as this one does, and have over a share of its fields."""

    def has_counterpart(peer: Element, anchor: Element) -> bool:
        label = _sure_label(template, anchor, block)
        alike = (each for each in peer.iter_elements([anchor.tag]) if _lie_alike(each, anchor))
        return anchor == block or any(_sure_label(template, each, peer) == label for each in alike)

    for peer in page.tree.iter_elements([block.tag]):
        found = (has_counterpart(peer, anchor) for anchor in anchors)
        if _lie_alike(peer, block) and sum(found) > share * len(anchors):
            yield peer


def is_single(template: Template, unit: Unit, place: Place) -> bool:
    """Whether the page has nothing else like it."""
    element = place.element
    if element is None and place.step.startswith("jsonld:"):
        return len(list(Query.parse(place.step).matches(unit.root, unit.page))) == 1
    if element is None:
        return "[" not in place.step
    if place.span and not place.is_visible:
        return False
    own, label = template.role_of(element, unit), _sure_label(template, element, None)

    def is_same_field(other: Element) -> bool:
        role = template.role_of(other, unit)
        has_other_label = own.label and role.label and role.label != own.label
        is_template = role.is_fixed and not own.is_fixed
        is_alike = role.shape is own.shape and _sure_label(template, other, None) == label
        return is_alike and not (has_other_label or is_template)

    others = (each for each in unit.page.tree.iter_elements([element.tag]) if each != element)
    return element.tag == "meta" or not any(
        _lie_alike(e, element) and is_same_field(e) for e in others
    )


def _sure_label(template: Template, element: Element, root: Node | None) -> str | None:
    """The text before a row's price may recur too, as a title that many pages list."""
    label = template.label_of(element, root)
    return label.text if label and (label.is_marked or template.is_fixed(label.text)) else None


def _lie_alike(one: Element, other: Element) -> bool:
    """At every level they have the same tag, and a class in common if both have any."""
    for mine, theirs in zip_longest(outwards(one), outwards(other)):
        if mine is None or theirs is None or mine.tag != theirs.tag:
            return False
        if mine == theirs or mine.tag == "body":
            return True
        own, others = classes(mine), classes(theirs)
        if own and others and own.isdisjoint(others) and mine.tag != "tr":  # odd and even
            return False
    return True
