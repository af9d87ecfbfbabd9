"""The useless pages that were still leading to more of their like when a crawl left them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from linksieve.core.store.reader import Reader
from linksieve.extensions.learn.derivation import MAY_BE_REAL
from linksieve.extensions.learn.nodes import Node
from linksieve.extensions.learn.parts import parts_of, series_of
from linksieve.extensions.learn.traps import sampled_nodes


class Endless(NamedTuple):
    useless: list[str]
    unrequested: list[str]  # that those link to


def endless_groups(reader: Reader) -> Iterator[Endless]:
    """From a sample of the pages, one group for each top folder."""
    groups: defaultdict[object, Endless] = defaultdict(lambda: Endless([], []))
    for node in filter(_is_generated, sampled_nodes(reader)):
        place, parent = _place_of(node), node.parent
        if node.is_sample:
            groups[place].useless.append(node.url)
        elif node.worth is None and parent and parent.is_sample and _place_of(parent) == place:
            groups[place].unrequested.append(node.url)
    return (group for group in groups.values() if group.unrequested)


def _place_of(node: Node) -> tuple[str, ...]:
    parts = parts_of(node.url)
    return parts.origin, *parts.segments[:1]


def _is_generated(node: Node) -> bool:
    """Its URL is made out of others, or is the next in a series."""
    is_next = node.parent is not None and series_of(node.url) == series_of(node.parent.url)
    return is_next or node.derivation not in MAY_BE_REAL
