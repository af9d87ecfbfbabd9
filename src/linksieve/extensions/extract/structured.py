"""Values from a page's JSON-LD and microdata, by a path such as `Product.offers.price`."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from turbohtml import Document, Element

from linksieve.core import urls
from linksieve.core.json_values import JsonValue
from linksieve.core.parse import json_ld
from linksieve.core.parse.json_ld import JsonObject, members, objects, types_of, with_inner
from linksieve.extensions.extract.selectors import text_of

# The HTML standard's "property value". Search engines also read `content`, on any element.
_ADDRESSES = {
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    **dict.fromkeys(("a", "area", "link"), "href"),
    "object": "data",
}
_VALUES = {"data": "value", "meter": "value", "time": "datetime"}
_MOST_PROPERTIES = 20_000  # each is read as text, and they may nest


class Nodes:
    """Objects as JSON-LD has them. Those that share an @id describe one thing."""

    def __init__(self, tops: Sequence[JsonObject]) -> None:
        self._by_id: dict[str, JsonObject] = {}
        tops = [*tops, *objects(top.get("@graph") for top in tops)]
        self.tops = [top for top in tops if not self._joins_earlier(top, adds_values=True)]
        # Outer objects come first, so a page's own product precedes those that it mentions.
        joined = set(map(id, tops))
        inner = [node for node in with_inner(tops) if id(node) not in joined]
        for node in inner:
            self._joins_earlier(node, adds_values=False)
        self.all = [*self.tops, *inner]

    def values(self, path: Sequence[str]) -> list[JsonValue]:
        """The path may begin with a type. A list on the way stands for each of its members."""
        typed = (node for node in self.all if path[0] in str(node.get("@type")))
        found: list[JsonValue] = [node for node in typed if path[0] in types_of(node)]
        keys = path[1:] if found else path
        found = found or [*self.tops]
        for key in keys:
            below = members(holder.get(key) for holder in objects(found))
            found = [self.resolved(member) for member in below if member is not None]
        return [value.strip() if isinstance(value, str) else value for value in found]

    def resolved(self, value: JsonValue) -> JsonValue:
        if not isinstance(value, dict):
            return value
        if (whole := self._by_id.get(_id_of(value))) and _may_be_one(value, whole):
            return whole | value
        return value.get("@value", value)

    def _joins_earlier(self, node: JsonObject, *, adds_values: bool) -> bool:
        """The first node of an @id gains the keys that it lacks, and may gain further values."""
        if not (name := _id_of(node)):
            return False
        first = self._by_id.setdefault(name, node)
        if first is node or not _may_be_one(first, node):
            return False
        for key, value in node.items():
            if first.setdefault(key, value) != value and adds_values:
                first[key] = list(members([first[key], value]))
        return True


class StructuredData:
    def __init__(self, page: Document, url: str, report: Callable[[str], None]) -> None:
        self._page, self._url, self._report = page, url, report
        blocks = list(json_ld.blocks(page.select(json_ld.SCRIPTS), report))
        for block in blocks:
            if not block.is_readable:
                report(f"a JSON-LD block is not JSON: it {block.fault}")
        self.json_ld = Nodes(objects(block.data for block in blocks))

    def values(self, path: Sequence[str]) -> list[JsonValue]:
        """Those of the microdata count only if the JSON-LD has none."""
        found = self.json_ld.values(path)
        named = f'[itemtype*="{path[0]}"], [itemprop*="{path[0]}"]'
        if any(value != "" for value in found) or not self._page.select_one(named):
            return found
        return self.microdata.values(path) or found

    @cached_property
    def microdata(self) -> Nodes:
        items = {scope: _item(scope) for scope in self._page.select("[itemscope]")}
        properties = self._page.select("[itemprop]") if items else []
        if len(properties) > _MOST_PROPERTIES:
            self._report(f"its microdata has over {_MOST_PROPERTIES:,} properties, and is not read")
            return Nodes([])
        referring = {name: s for s in items for name in (s.attr("itemref") or "").split()}
        base, tops = self._page.base_url(self._url), dict(items)
        for element in properties:
            for owner in _owners(element, referring):
                value = items[element] if element in items else _value_of(element, base)
                tops.pop(element, None)
                for name in (element.attr("itemprop") or "").split():
                    _add(items[owner], name.rpartition("/")[2], value)
        return Nodes(list(tops.values()))


def _id_of(node: JsonObject) -> str:
    """An `id` that is no URL is a shop's own number, which a product and its offer may share."""
    name = node.get("@id")
    is_own_number = "id" in node and not any(sign in str(name) for sign in "#/:")
    return name if isinstance(name, str) and not is_own_number else ""


def _may_be_one(node: JsonObject, other: JsonObject) -> bool:
    """Sites give a page's URL as the @id of its product, its shop and its breadcrumb alike."""
    types, others = set(types_of(node)), types_of(other)
    return not types or not others or not types.isdisjoint(others)


def _item(scope: Element) -> JsonObject:
    item: JsonObject = {"@type": [*(scope.attr("itemtype") or "").split()]}
    return item | ({"@id": name} if (name := scope.attr("itemid")) else {})


def _owners(element: Element, referring: dict[str, Element]) -> Iterator[Element]:
    """The item around a property, and any that names a part of the way there in `itemref`."""
    for place in (element, *element.ancestors):
        if not isinstance(place, Element):
            return
        if place != element and place.attr("itemscope") is not None:
            yield place
            return
        if (owner := referring.get(place.attr("id") or "")) and owner not in element.ancestors:
            yield owner


def _value_of(element: Element, base: str) -> str | None:
    if (content := element.attr("content")) is not None:
        return content
    if element.tag in _ADDRESSES and (address := element.attr(_ADDRESSES[element.tag])):
        return urls.join(address, base)
    return (element.tag in _VALUES and element.attr(_VALUES[element.tag])) or text_of(element)


def _add(item: JsonObject, name: str, value: JsonValue) -> None:
    if isinstance(values := item.get(name), list):
        values.append(value)
    else:
        item[name] = [values, value] if name in item else value
