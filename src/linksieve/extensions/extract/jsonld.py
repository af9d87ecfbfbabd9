"""Values from a page's JSON-LD, by a path such as `Product.offers.price`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from turbohtml import Node

from linksieve.core.parse import json_ld

JsonValue: TypeAlias = "dict[str, JsonValue] | list[JsonValue] | str | int | float | None"
_Object: TypeAlias = dict[str, JsonValue]


class JsonLd:
    def __init__(self, page: Node) -> None:
        self.faults: list[str] = []
        blocks: list[JsonValue] = []
        for text in json_ld.blocks(page.select(json_ld.SCRIPTS), self.faults.append):
            try:
                # Sites often leave line breaks within strings, and search engines read those.
                blocks.append(json.loads(text, strict=False, parse_constant=lambda _: None))
            except (ValueError, RecursionError) as error:
                self.faults.append(f"a JSON-LD block is not JSON: {error}")
        tops = _objects(blocks)
        self._tops = [*tops, *_objects(top.get("@graph") for top in tops)]
        # Outer objects come first, so a page's own product precedes those that it mentions.
        self._all = list(tops)
        for outer in self._all:
            self._all.extend(_objects(outer.values()))
        self._by_id = {str(o["@id"]): o for o in reversed(self._all) if "@id" in o and len(o) > 1}

    def values(self, path: Sequence[str]) -> list[JsonValue]:
        """The path may begin with a type. A list on the way stands for each of its members."""
        found: list[JsonValue] = [o for o in self._all if path[0] in _types(o)]
        keys = path[1:] if found else path
        found = found or [*self._tops]
        for key in keys:
            members = _flat(holder.get(key) for holder in _objects(found))
            found = [self._resolved(member) for member in members if member is not None]
        return [value.strip() if isinstance(value, str) else value for value in found]

    def _resolved(self, value: JsonValue) -> JsonValue:
        if not isinstance(value, dict):
            return value
        if value.keys() == {"@id"}:
            return self._by_id.get(str(value["@id"]), value)
        return value.get("@value", value)


def _flat(values: Iterable[JsonValue]) -> Iterator[JsonValue]:
    for value in values:
        yield from value if isinstance(value, list) else [value]


def _objects(values: Iterable[JsonValue]) -> list[_Object]:
    return [value for value in _flat(values) if isinstance(value, dict)]


def _types(node: _Object) -> list[str]:
    """Without their vocabulary: `https://schema.org/Product` is `Product`."""
    return [str(name).replace(":", "/").rpartition("/")[2] for name in _flat([node.get("@type")])]
