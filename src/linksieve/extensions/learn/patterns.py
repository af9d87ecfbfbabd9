"""Regular expressions that describe how a useless URL is made, and never which page it is."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from linksieve.extensions.learn.derivation import Derivation, is_subject_of
from linksieve.extensions.learn.nodes import Need, Node
from linksieve.extensions.learn.parts import Param, UrlParts, namespace_of, parts_of, series_of
from linksieve.extensions.learn.worth import Worth

ANY_QUERY = "/.*[?&;]"  # follows the origin in the patterns for a parameter
_END = "([&;]|$)"
_HASH = "[0-9a-f]{7,}"
_SHALLOW, _DEEPEST = 3, 6
_MANY_SEGMENTS = (2, 3, 4)
_LIST_SEPARATORS = (",", "%2C", "+", "%20", "%7C", ".")
_MOST_DEFAULTS = 3
# A table with no gaps, since `translate` is several times slower on a character that it lacks.
_ESCAPES = [f"\\{char}" if char in r"[]\.^$*+?{}()|" else char for char in map(chr, range(128))]


class Pattern(NamedTuple):
    """Those that differ only in their `middle` can be joined into one rule."""

    origin: str
    before: str
    middle: tuple[str, ...] = ("",)
    after: str = ""

    @property
    def target(self) -> str:
        """For what follows the origin."""
        return f"{self.before}{_either(self.middle)}{self.after}"

    def __str__(self) -> str:
        return f"^{escape(self.origin)}{self.target}"


def escape(text: str) -> str:
    """Like `re.escape`, with less clutter."""
    return text.translate(_ESCAPES)


def series_pattern(url: str) -> Pattern:
    origin = parts_of(url).origin
    return Pattern(origin, escape(series_of(url).removeprefix(origin)).replace("#", r"\d+") + "$")


class Patterns:
    """What they may be made of depends on the site's real pages and lists."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.pagers = set(_pagers(nodes))
        self._defaults = _defaults(node for node in nodes if "?" in node.url)
        self._subjects = set(_subjects(nodes))
        pages = (node for node in nodes if node.worth and node.worth < Worth.ERROR)
        self._page_extensions = {_extension(parts_of(node.url)) for node in pages}
        real = [parts_of(node.url) for node in nodes if node.need is Need.REAL]
        self._on_real_pages = {param.name for parts in real for param in parts.params} - self.pagers
        self._real_names = {unquote(parts.path.rpartition("/")[2]) for parts in real}
        self._real_names |= {namespace_of(name) for name in self._real_names}

    def of(self, node: Node) -> Iterator[Pattern]:
        parts = parts_of(node.url)
        for param in parts.params:
            if param.name not in self.pagers:
                yield from self._of_param(param, parts)
        before = dict(parts_of((node.parent or node).url).params)
        for name, value in parts.params:
            if name not in self.pagers and 1 < len(before.get(name, "")) < len(value):
                for separator in filter(value.__contains__, _LIST_SEPARATORS):
                    as_list = f"{escape(name)}=[^&;]*{escape(separator)}"
                    yield Pattern(parts.origin, ANY_QUERY, (as_list,))
        if "//" not in parts.path:
            yield from _of_path(parts, node.derivation)
        if (extension := _extension(parts)) and extension not in self._page_extensions:
            yield Pattern(parts.origin, r"/[^?]*\.", (extension,), r"(\?|$)")

    def of_two_filters(self, waste: Iterable[Node]) -> Iterator[Pattern]:
        """For each origin. It leaves each single filter, with all its pages."""
        names: defaultdict[str, set[str]] = defaultdict(set)
        for node in waste:
            parts, parent = parts_of(node.url), parts_of((node.parent or node).url)
            if parts.address == parent.address and parent.params:
                names[parts.origin].update(
                    name
                    for name, value in parts.params
                    if value and value[1:] not in self._defaults[name]
                    if name not in self.pagers
                )
        for origin, every in names.items():
            for filters in filter(None, (every, every - self._on_real_pages)):
                either = _either([_filter(name, self._defaults[name]) for name in sorted(filters)])
                yield Pattern(origin, f"{ANY_QUERY}{either}.*[&;]{either}")

    def _of_param(self, param: Param, parts: UrlParts) -> Iterator[Pattern]:
        origin, name = parts.origin, escape(param.name)
        if not param.value:
            yield Pattern(origin, ANY_QUERY, (name,), _END)
            return
        if param.value[1:] in self._defaults[param.name]:
            return
        if param.name not in self._subjects:
            yield Pattern(origin, ANY_QUERY, (_filter(param.name, self._defaults[param.name]),))
        if (namespace := namespace_of(param.value)) and not self._is_real(namespace[1:]):
            yield Pattern(origin, ANY_QUERY, (name + escape(namespace),))
        if param.name in self._on_real_pages:  # so only some of its uses can go
            for depth, segment in enumerate(parts.segments[:_SHALLOW]):
                before = "/[^/?]*" * depth + "/"
                yield Pattern(origin, before, (escape(segment),), f"(/[^?]*)?\\?(.*[&;])?{name}=")
            if re.fullmatch("=[A-Za-z_-]+", param.value) and not self._is_real(param.value[1:]):
                yield Pattern(origin, f"{ANY_QUERY}{name}=", (param.value[1:],), _END)

    def _is_real(self, name: str) -> bool:
        return unquote(name) in self._real_names


def _of_path(parts: UrlParts, derivation: Derivation) -> Iterator[Pattern]:
    origin, segments, folder = parts.origin, list(map(escape, parts.segments)), ""
    is_stacked = derivation in (Derivation.COMBINATION, Derivation.NESTED) and not parts.params
    for depth, segment in enumerate(segments[:_DEEPEST]):
        below = len(segments) - depth - 1
        if namespace := namespace_of(segment):
            yield Pattern(origin, f"{folder}/", (namespace,))
        if ";" in segment:
            yield Pattern(origin, "/[^?]*;", (segment.partition(";")[2].partition("=")[0],))
        if re.fullmatch(_HASH, segment) and below and depth:
            yield Pattern(origin, "/[^?]*/", (segments[depth - 1],), f"/{_HASH}/.")
        elif derivation is Derivation.TOOL and depth and not any(map(str.isdigit, segment)):
            yield Pattern(origin, "/[^?]*/", (segment,), r"(/|\?|$)")
        if below and (is_stacked or not depth):
            yield Pattern(origin, f"{folder}/", (segment,), "/[^?]")
        folder += "/" + segment
        for count in _MANY_SEGMENTS if is_stacked else ():
            if below >= count:
                yield Pattern(origin, f"{folder}/([^/?]*/){{{count - 1}}}[^?]")


def _extension(parts: UrlParts) -> str | None:
    found = re.search(r"\w\.([a-z]{2,6})$", parts.path)
    return found[1] if found else None


def _subjects(nodes: Iterable[Node]) -> Iterator[str]:
    """As `title` beside `action`: it says which page is meant, and so may its next page."""
    for node in nodes:
        parts, page = parts_of(node.url), node.parent
        if page and page.need is Need.REAL and len(parts.params) > 1:
            first, parent = parts.params[0], parts_of(page.url)
            if parts.address != parent.address and is_subject_of(parent, first):
                yield first.name


def _pagers(nodes: Iterable[Node]) -> Iterator[str]:
    """A link to the next page may spell out switches too, such as `desc=1`."""
    for node in nodes:
        if node.parent and node.is_next and (node.worth or node.derivation is not Derivation.VALUE):
            changed = parts_of(node.url).set_after(parts_of(node.parent.url))
            step = [param for param in changed if not (param.is_word or param.is_token)]
            yield from (name for name, value in step if len(step) == 1 or value not in ("=0", "=1"))


def _defaults(queries: Iterable[Node]) -> defaultdict[str, set[str]]:
    """The values that a plain list's links spell out, beside the filter or page that each sets."""
    siblings: defaultdict[Node, list[Sequence[Param]]] = defaultdict(list)
    defaults: defaultdict[str, set[str]] = defaultdict(set)
    for node in queries:
        parts = parts_of(node.url)
        if is_on_plain_list := bool(node.parent and node.parent.url == parts.address):
            siblings[node.parent or node].append(parts.params)
        for param in parts.params:
            is_neutral = param.value == "=0" or (node.is_next and param.is_word)
            if param.value == "=" or (is_on_plain_list and is_neutral and len(parts.params) > 1):
                defaults[param.name].add(param.value[1:])
    for links in siblings.values():
        uses = Counter(param for params in links for param in params)
        for param, count in uses.items():
            if 2 * count > len(links) > 3 and param.is_word:
                defaults[param.name].add(param.value[1:])
    return defaults


def _filter(name: str, defaults: Collection[str]) -> str:
    if not defaults or len(defaults) > _MOST_DEFAULTS:
        return f"{escape(name)}="
    if set(defaults) == {""}:
        return f"{escape(name)}=[^&;]"
    return f"{escape(name)}=(?!{_either(sorted(map(escape, defaults)))}{_END})"


def _either(patterns: Sequence[str]) -> str:
    return f"({'|'.join(patterns)})" if len(patterns) > 1 else "".join(patterns)
