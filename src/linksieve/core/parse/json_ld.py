"""A page's JSON-LD as sites write it, for fields and for the audit."""

import html
import json
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from turbohtml import Element

from linksieve.core.json_values import JsonValue, read_json

SCRIPTS = 'script[type^="application/ld+json" i]'
MAX_CHARACTERS = 2_000_000  # on a page; parsed JSON takes up to 60 bytes for each

JsonObject: TypeAlias = dict[str, JsonValue]

# What templates leave in and around a block. Strings come first, so that they stay as they are.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_NOT_JSON = re.compile(
    rf"({_STRING})|/\*.*?(?:\*/|\Z)|//\s*<!\[CDATA\[|//[^\n]*|<!\[CDATA\[|\]\]>|<!--[^{{\[>]*-->"
    r"|<!--|-->|[;\ufeff]",
    re.DOTALL,
)
_COMMAS = re.compile(rf"({_STRING})|,(?=\s*+(?:[,\]}}]|\Z))|(?<=[\]}}])(\s*+)(?=[\[{{])", re.DOTALL)
_ESCAPE = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_ENTITY = re.compile(r"&(?:amp;)*(#?\w+;)")
_VOCABULARY = re.compile(r"(?:https?://schema\.org/|schema:)(?=\w)")
# Most blocks have no entity, no alias and no key with a vocabulary.
_NEEDS_NORMALIZING = re.compile(r'&|\\u0026|"(?:type|id|schema:|@\w+"\s*+[,}]|http[^"]*+"\s*+:)')
_SCHEMA_ORG_ALIASES = {"type": "@type", "id": "@id"}
_KEYWORDS = ("@type", "@id", "@graph", "@value")


class Block(NamedTuple):
    data: JsonValue
    fault: str | None = None  # why a strict parser refuses it
    is_readable: bool = True


class Summary(NamedTuple):
    """What an audit keeps."""

    types: list[str]
    errors: list[str]


def blocks(scripts: Iterable[Element], report: Callable[[str], None]) -> Iterator[Block]:
    """A block that would pass the limit is left out whole, and the page is reported once."""
    room, is_over = MAX_CHARACTERS, False
    for script in scripts:
        if len(text := script.text) <= room:
            room -= len(text)
            yield _block(text)
        elif not is_over:
            is_over = True
            report(f"its JSON-LD is over {MAX_CHARACTERS:,} characters, so not all of it was read")


def summary_of(found: Sequence[Block]) -> Summary:
    """A block that had to be mended is an error too."""
    nodes = [n for n in with_inner(objects(block.data for block in found)) if n.get("@type")]
    typed = {name for node in nodes if isinstance(name := node.get("@id"), str)}
    errors = []
    for block in found:
        tops = list(members([block.data])) or [None]
        if block.fault or not all(_has_type(top, typed) for top in tops):
            errors.append(f"JSON-LD {block.fault or 'has no @type'}")
    return Summary([name for node in nodes for name in types_of(node)], errors)


def members(values: Iterable[JsonValue]) -> Iterator[JsonValue]:
    """A list stands for each of its members."""
    for value in values:
        yield from value if isinstance(value, list) else [value]


def objects(values: Iterable[JsonValue]) -> list[JsonObject]:
    return [value for value in members(values) if isinstance(value, dict)]


def with_inner(outer: Iterable[JsonObject]) -> list[JsonObject]:
    """These objects, and then those within them, the outer ones first. Each comes once."""
    found = list(outer)
    seen = set(map(id, found))
    for each in found:
        below = [v for key, v in each.items() if type(v) in (dict, list) and key != "@context"]
        for inner in objects(below) if below else ():
            if id(inner) not in seen:
                seen.add(id(inner))
                found.append(inner)
    return found


def types_of(node: JsonObject) -> list[str]:
    """Without their vocabulary: `https://schema.org/Product` is `Product`."""
    names = (name for name in members([node.get("@type")]) if name and isinstance(name, str))
    return [name.replace(":", "/").rstrip("/").rpartition("/")[2] for name in names]


def _has_type(node: JsonValue, typed: Container[str]) -> bool:
    """A node with only an @id may add to one that is described elsewhere."""
    if not isinstance(node, dict):
        return False
    if node.get("@type") or str(node.get("@id")) in typed:
        return True
    graph = list(members([node.get("@graph")]))
    nodes = [each for each in objects(graph) if each.get("@type") or "@id" in each]
    return len(nodes) == len(graph) and any(each.get("@type") for each in nodes)


def _block(text: str) -> Block:
    fault = _fault_in(text)
    try:
        data = read_json(_mended(text) if fault else text)
    except ValueError:
        return Block(None, fault, is_readable=False)
    if fault and isinstance(data, list):
        data = list(members(data))
    for top in objects([data]) if _NEEDS_NORMALIZING.search(text) else ():
        aliases = _SCHEMA_ORG_ALIASES | _aliases_in(top.get("@context"))
        for node in with_inner([top]):
            _normalize(node, aliases)
    return Block(data, fault)


def _fault_in(text: str) -> str | None:
    try:
        json.loads(text, object_hook=len, parse_constant=_refuse, parse_int=float)
    except json.JSONDecodeError as error:
        near = " ".join(error.doc[max(0, error.pos - 20) : error.pos + 10].split())
        return f"does not parse: {error.msg}, near '{near}'" if near else "is empty"
    except (ValueError, RecursionError) as error:
        return f"does not parse: {error}"
    return None


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def _mended(text: str) -> str:
    """As a list, since a block may have several values. Nothing is guessed that is not there."""
    if '"' not in text:  # the whole block was escaped as HTML
        text = html.unescape(text)
    text = _NOT_JSON.sub(lambda part: _ESCAPE.sub(_valid_escape, part[1] or ""), text)
    text = _COMMAS.sub(lambda part: part[1] or ("" if part[2] is None else ","), text)
    return f"[{text}]"


def _valid_escape(escape: re.Match[str]) -> str:
    """JavaScript has `\\'`. Any other stray backslash is part of the text."""
    return escape[1] or ("" if escape.string.startswith("'", escape.end()) else r"\\")


def _aliases_in(context: JsonValue) -> dict[str, str]:
    terms = (term for each in objects([context]) for term in each.items())
    return {name: str(meaning) for name, meaning in terms if meaning in _KEYWORDS}


def _normalize(node: JsonObject, aliases: dict[str, str]) -> None:
    """A key's usual name is added beside it, and entities become the text that they stand for."""
    for key, value in list(node.items()):
        if isinstance(value, list):
            node[key] = value = list(map(_text, value))
        elif isinstance(value, str) and "&" in value:
            node[key] = value = _text(value)
        if usual := aliases.get(key) or (":" in key and _VOCABULARY.sub("", key)):
            node.setdefault(usual, value)


def _text(value: JsonValue) -> JsonValue:
    """Only with its semicolon is it an entity: a URL may have `&copy=1`."""
    if not isinstance(value, str) or "&" not in value:
        return value
    return _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), value)
