"""Requests and items as JSON, with their types intact.

Unpacking imports nothing and calls no constructor of the project's. It can name only an item, a
loader, an enum, a named tuple, a dict, a request or a response class that is already imported, or a
function that the spider's own code can see.
"""

import base64
import inspect
import json
import sys
import zlib
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Mapping
from datetime import timedelta
from enum import Enum
from typing import Any, cast
from urllib.parse import urlsplit

import parsel
from itemadapter import ItemAdapter, is_item
from itemloaders import ItemLoader
from lxml import etree
from pydantic_core import to_jsonable_python
from scrapy import Item, Request, Selector, Spider
from scrapy.http import Response, TextResponse
from scrapy.selector import SelectorList

from linksieve.core.rules.redactor import Redactor
from linksieve.core.rules.secrets import is_plain_header, is_secret_key
from linksieve.scrapy.exchange import PackedItem, PackedRequest
from linksieve.spider.values import LostValue, Values, name_of, rebuilt

_MAPPINGS: dict[str, Any] = {kind.__name__: kind for kind in (OrderedDict, Counter)}
_FACTORIES: dict[str, Any] = {kind.__name__: kind for kind in (list, set, dict, int, float, str)}
_NOT_ONLY_PAIRS = (OrderedDict, defaultdict)  # they have state that no attribute shows
_PLAIN_ARGUMENTS = ("method", "encoding", "priority", "dont_filter", "flags", "callback", "errback")


class Unstorable(Exception):
    """The message names the value that cannot be stored, as in "a lambda"."""


def _state(value: object) -> dict[str, Any]:
    """An object's attributes, whether they are in slots or not."""
    state: Any = object.__getstate__(value)
    parts = state if isinstance(state, tuple) else [state]
    return {name: each for part in parts for name, each in (part or {}).items()}


def _restore(value: object, state: Mapping[str, Any]) -> None:
    for name, each in state.items():
        object.__setattr__(value, name, each)


def _merged(public: dict[str, Any], secret: dict[str, Any]) -> dict[str, Any]:
    return public | secret | {name: public[name] | secret[name] for name in public.keys() & secret}


_BLANK = Request("data:,")
_OF_EVERY_REQUEST = _state(_BLANK).keys()


class Packer:
    def __init__(self, spider: Spider) -> None:
        self._values = _ScrapyValues(spider)
        self._item_values = _ItemValues(spider)

    def pack_request(self, request: Request, redactor: Redactor | None = None) -> PackedRequest:
        """Raises `Unstorable`."""
        public: dict[str, Any] = {
            name: value
            for name in _PLAIN_ARGUMENTS
            if (value := getattr(request, name)) != getattr(_BLANK, name)
        }
        secret: dict[str, Any] = {"body": request.body, "cookies": request.cookies}
        (secret if "@" in urlsplit(request.url).netloc else public)["url"] = request.url
        for name, values in request.headers.items():
            part = public if is_plain_header(text := name.decode("latin-1")) else secret
            part.setdefault("headers", {})[text] = [each.decode("latin-1") for each in values]
        for argument in ("meta", "cb_kwargs"):
            for key, value in getattr(request, argument).items():
                part = secret if is_secret_key(str(key)) else public
                part.setdefault(argument, {})[key] = value
        if type(request) is not Request:
            public["class"] = _path_of(type(request))
        if added := {k: v for k, v in _state(request).items() if k not in _OF_EVERY_REQUEST}:
            secret["attributes"] = added
        secret = {name: value for name, value in secret.items() if value}
        shown = self.pack(public)
        # A selector is stored with its whole page, compressed.
        if redactor and (redactor.text(shown) != shown or '"element"' in shown):
            return PackedRequest("{}", self.pack(_merged(public, secret)))
        return PackedRequest(shown, self.pack(secret) if secret else None)

    def unpack_request(self, packed: PackedRequest) -> Request:
        """Raises `LostValue` if the project no longer has a class or a method that it names."""
        arguments = _merged(self.unpack(packed.public), self.unpack(packed.secret or "{}"))
        arguments["headers"] = {
            name.encode("latin-1"): [each.encode("latin-1") for each in values]
            for name, values in arguments.get("headers", {}).items()
        }
        kind = _class_named(arguments.pop("class"), Request) if "class" in arguments else Request
        request: Request = object.__new__(kind)
        _restore(request, arguments.pop("attributes", {}))
        Request.__init__(request, **arguments)
        return request

    def pack_item(self, item: Any) -> PackedItem:
        if not is_item(item):
            raise ValueError(f"it is a {type(item).__name__}; did a pipeline forget to return it?")
        typed = json.dumps(self._item_values.dump(item))
        plain = json.dumps(_plain(item))
        return PackedItem(plain, None if typed == plain else typed)

    def pack_exactly(self, item: Any) -> str | None:
        """None unless `unpack` would give it back with every type."""
        try:
            return self.pack(item)
        except Unstorable:
            return None

    def unpack_item(self, packed: PackedItem) -> Any:
        """As a dict, if its class is gone."""
        try:
            return self.unpack(packed.typed) if packed.typed else json.loads(packed.plain)
        except LostValue:
            return json.loads(packed.plain)

    def pack(self, value: Any) -> str:
        try:
            return json.dumps(self._values.dump(value))
        except RecursionError:
            raise Unstorable("a value that contains itself") from None

    def unpack(self, text: str) -> Any:
        return self._values.load(json.loads(text))


class _ScrapyValues(Values):
    """Adds what Scrapy projects carry from page to page: items, and loaders with their pages."""

    def tagged(self, value: Any) -> list[Any]:
        kind = type(value)
        if inspect.isroutine(value):  # first, since nearly every request has a callback
            return super().tagged(value)
        if isinstance(value, str) and kind.__module__ == etree.__name__:  # as a link's text is
            return ["plain", str(value)]
        if isinstance(value, ItemLoader):
            state = _state(value)
            # The context repeats these two, and they must be the very same objects again.
            context = state["context"].items()
            state["context"] = {k: v for k, v in context if k not in ("item", "selector")}
            return ["loader", _path_of(kind), self.dump(state)]
        if isinstance(value, Response):
            headers = {k: v for k, v in value.headers.items() if k != b"Set-Cookie"}
            parts = {"url": value.url, "status": value.status, "headers": headers}
            parts |= {"encoding": value.encoding} if isinstance(value, TextResponse) else {}
            return ["response", _path_of(kind), self.dump(parts), _compressed(value.body)]
        if isinstance(value, parsel.SelectorList):
            return ["selectors", self.dump(list(value))]
        if isinstance(value, parsel.Selector):
            return self._selector(value)
        if isinstance(value, Enum):
            return ["member", _path_of(kind), self.dump(value.value)]
        if kind in _MAPPINGS.values():
            return ["mapping", kind.__name__, self.dump(dict(value))]
        if kind is defaultdict and value.default_factory in _FACTORIES.values():
            return ["defaultdict", value.default_factory.__name__, self.dump(dict(value))]
        if kind is timedelta:
            return ["timedelta", [value.days, value.seconds, value.microseconds]]
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return ["namedtuple", _path_of(kind), self.dump(list(value))]
        if is_item(value) and not isinstance(value, dict):
            fields = dict(ItemAdapter(value))
            others = {k: v for k, v in _state(value).items() if k not in (*fields, "_values")}
            return ["item", _path_of(kind), self.dump(fields), *[self.dump(others)] * bool(others)]
        if isinstance(value, dict) and kind is not dict and not isinstance(value, _NOT_ONLY_PAIRS):
            pairs = dict(dict.items(value))
            return ["dict subclass", _path_of(kind), self.dump(pairs), self.dump(_state(value))]
        return super().tagged(value)

    def untagged(self, tag: str, *content: Any) -> Any:
        match tag, *content:
            case "loader", name, state:
                loader = object.__new__(_class_named(name, ItemLoader))
                _restore(loader, self.load(state))
                loader.context.update(item=loader.item, selector=loader.selector)
                return loader
            case "response", name, parts, body:
                return _class_named(name, Response)(body=_expanded(body), **self.load(parts))
            case "selectors", each:
                return SelectorList(self.load(each))
            case "selector", kind, root:
                return Selector(root=self.load(root), type=cast(Any, kind))
            case "element", kind, document, path:
                page = Selector(text=_expanded(document).decode(), type=cast(Any, kind))
                return page.xpath(path)[0]
            case "member", name, value:
                return _class_named(name, Enum)(self.load(value))
            case "mapping", name, pairs:
                return _MAPPINGS[name](self.load(pairs))
            case "defaultdict", factory, pairs:
                return defaultdict(_FACTORIES[factory], self.load(pairs))
            case "timedelta", parts:
                return timedelta(*self.load(parts))
            case "namedtuple", name, values:
                return tuple.__new__(_class_named(name, tuple), self.load(values))
            case "item", name, fields, *others:
                item = _item(_class_named(name, object), self.load(fields))
                _restore(item, self.load(others[0]) if others else {})
                return item
            case "dict subclass", name, pairs, state:
                mapping = dict.__new__(_class_named(name, dict))
                dict.update(mapping, self.load(pairs))
                _restore(mapping, self.load(state))
                return mapping
            case "plain", value:
                return value
        return super().untagged(tag, *content)

    def keep(self, value: Any) -> list[Any]:
        what = name_of(value)
        raise Unstorable("a lambda" if what == "<lambda>" else f"'{what}'")

    def _selector(self, selector: parsel.Selector) -> list[Any]:
        root = selector.root
        if not etree.iselement(root):  # text, or part of a JSON document
            return ["selector", selector.type, self.dump(root)]
        # The whole document, since a query can climb out of the element.
        tree = root.getroottree()
        method = "xml" if selector.type == "xml" else "html"
        document = etree.tostring(tree.getroot(), method=method, encoding="utf-8")
        place = int(root.xpath("count(preceding::*) + count(ancestor::*)")) + 1
        return ["element", selector.type, _compressed(document), f"(//*)[{place}]"]


class _ItemValues(_ScrapyValues):
    """An item is never refused: a value that cannot keep its type is stored in its plain form."""

    def tagged(self, value: Any) -> list[Any]:
        try:
            return super().tagged(value)
        except Unstorable:
            if is_item(value):
                return ["dict", self.dump([list(pair) for pair in ItemAdapter(value).items()])]
            return ["plain", _plain(value)]


def _plain(value: Any) -> Any:
    """In JSON's own types, for readers of the crawl file."""
    if type(value) is str:
        return value
    if is_item(value):
        return {str(name): _plain(each) for name, each in ItemAdapter(value).items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(each) for each in value]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return to_jsonable_python(value, inf_nan_mode="null", fallback=str)


def _item(kind: type[Any], fields: dict[str, Any]) -> Any:
    if not issubclass(kind, Item):
        return rebuilt(kind, fields)
    if missing := fields.keys() - kind.fields.keys():
        raise LostValue(f"{kind.__name__} no longer has the field '{min(missing)}'")
    item = object.__new__(kind)
    Item.__init__(item, fields)
    return item


def _path_of(kind: type[Any]) -> str:
    name = f"{kind.__module__}:{kind.__qualname__}"
    if _imported(name) is not kind:
        raise Unstorable(f"a {kind.__name__}, whose class is not defined at the top of a module")
    return name


def _class_named(name: str, base: type[Any]) -> type[Any]:
    kind = _imported(name)
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise LostValue(f"the request needs {name}, which the project no longer has")
    return kind


def _imported(name: str) -> Any:
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found


def _compressed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 1)).decode()


def _expanded(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))
