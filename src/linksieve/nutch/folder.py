"""A conf folder: from its properties and files to filters, normalizers and a link policy.

The three are read separately, since each of Nutch's checkers starts without the other parts.
"""

import bz2
import gzip
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from linksieve.core.errors import InputError
from linksieve.core.text import decode
from linksieve.nutch import fetching, java
from linksieve.nutch.activation import FILTERS, NORMALIZERS, Activation, load_script
from linksieve.nutch.basic import BasicURLNormalizer
from linksieve.nutch.filters import BuiltInFilter, DomainURLFilter, URLFilter
from linksieve.nutch.link_policy import LinkPolicy
from linksieve.nutch.normalizers import Normalizer, RegexURLNormalizer
from linksieve.nutch.patternfilters import ExemptionRules, FastURLFilter, SignedRules
from linksieve.nutch.plugin import Plugin, read_rules
from linksieve.nutch.properties import Properties, local_path

P = TypeVar("P", bound=Plugin)

_DEFAULT_ORDER = f"{BasicURLNormalizer.java_class} {RegexURLNormalizer.java_class}"
_SCOPED = ("urlnormalizer.order.", "urlnormalizer.scope.", "urlnormalizer.regex.file.")
_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".deflate": zlib.decompress,
}
# Nutch finds the files of these only on its class path, where an absolute name is never found.
_CLASS_PATH_ONLY = (
    *(f"urlfilter-{key}" for key in ("regex", "automaton", "prefix", "suffix", "ignoreexempt")),
    RegexURLNormalizer.plugin_id,
)


class ConfFolder:
    def __init__(self, path: Path, overrides: Mapping[str, str]) -> None:
        self.warnings: list[str] = []
        self._path = path
        self._properties = Properties(path, overrides)
        self._plugins = Activation(self._properties, self.warnings)

    def filters(self) -> list[URLFilter]:
        # An active filter is loaded, and can be fatal, even if the order then leaves it out.
        loaded: dict[str, URLFilter] = {}
        for kind in FILTERS:
            if kind.plugin_id in self._plugins.active:
                loaded[kind.java_class] = self._build(kind)
            elif not self._properties.names() and (self._path / kind.default_file).is_file():
                self.warnings.append(
                    f"{kind.default_file} is not applied: add {kind.plugin_id} to "
                    "plugin.includes in a nutch-site.xml"
                )
        for script in self._plugins.scripts:
            for own in load_script(script):
                if loaded.setdefault(type(own).__name__, own) is not own:
                    raise InputError(f"{script.name}: two filters are named {type(own).__name__}")

        order = java.words(self._properties.text("urlfilter.order"))
        about = self._properties.about("urlfilter.order")
        for name in order:
            if "," in name:
                self.warnings.append(
                    f"{about} is split at white space, not at commas, so this names no filter: "
                    f"{name}"
                )
            elif name not in loaded:
                self.warnings.append(f"{about} names {name}, which is no active filter's class")
        if order and (unlisted := [name for name in loaded if name not in order]):
            short_names = ", ".join(name.rpartition(".")[2] for name in unlisted)
            self.warnings.append(f"{about} leaves out, and so switches off: {short_names}")
        return [loaded[name] for name in order or loaded if name in loaded]

    def normalizers(self) -> dict[str, list[Normalizer]]:
        """The chain of each scope that has its own, and under "" that of all other scopes."""
        active = [kind for kind in NORMALIZERS if kind.plugin_id in self._plugins.active]
        loaded = {kind.java_class: self._build(kind) for kind in active}
        scopes = {
            name.removeprefix(prefix)
            for name in self._properties.names()
            for prefix in _SCOPED
            if name.startswith(prefix)
        }
        return {scope: self._chain(loaded, scope) for scope in sorted({"", *scopes})}

    def loop_count(self) -> int:
        return self._properties.integer("urlnormalizer.loop.count", 1)

    def link_policy(self) -> LinkPolicy:
        properties = self._properties
        limited = properties.get("db.max.outlink.length") is not None
        return LinkPolicy(
            ignore_external=properties.boolean("db.ignore.external.links", False),
            ignore_internal=properties.boolean("db.ignore.internal.links", False),
            by_domain=properties.text("db.ignore.external.links.mode").lower() == "bydomain",
            also_redirects=properties.boolean("db.ignore.also.redirects", True),
            max_length=properties.integer("db.max.outlink.length", 0) if limited else None,
        )

    def crawl_settings(self) -> dict[str, str | float]:
        return fetching.crawl_settings(self._properties, self.warnings)

    def exemptions(self) -> BuiltInFilter | None:
        if ExemptionRules.plugin_id not in self._plugins.active:
            return None
        if self.link_policy().by_domain:
            about = self._properties.about("db.ignore.external.links.mode")
            self.warnings.append(f"{about} is byDomain, in which no link is exempt")
        return self._build(ExemptionRules)

    def _chain(self, loaded: dict[str, Normalizer], scope: str) -> list[Normalizer]:
        text = self._properties.text
        order = text(f"urlnormalizer.order.{scope}", text("urlnormalizer.order", _DEFAULT_ORDER))
        allowed = java.words(text(f"urlnormalizer.scope.{scope}")) or loaded
        names = dict.fromkeys([*java.words(order), *loaded])
        chain = {name: loaded[name] for name in names if name in loaded and name in allowed}
        own_file = f"urlnormalizer.regex.file.{scope}"
        if RegexURLNormalizer.java_class in chain and text(own_file):
            own = self._from_file(RegexURLNormalizer, own_file)
            if own.rules:
                chain[own.java_class] = own
            else:
                self.warnings += own.warnings
        return list(chain.values())

    def _build(self, kind: type[P]) -> P:
        if not kind.property_stem:
            return kind(**self._options(kind))
        inline = f"{kind.property_stem}.rules"
        needs_file = kind.plugin_id in (FastURLFilter.plugin_id, ExemptionRules.plugin_id)
        if not needs_file and (text := self._properties.get(inline)) is not None:
            return kind(text, inline)
        return self._from_file(kind, f"{kind.property_stem}.file")

    def _from_file(self, kind: type[P], setting: str) -> P:
        name = self._properties.text(setting, kind.default_file)
        is_fast = issubclass(kind, FastURLFilter)
        path = self._path / (local_path(name) if is_fast else name)
        if kind.plugin_id in _CLASS_PATH_ONLY and Path(name).anchor:
            problem = f"'{name}' is absolute, and Nutch looks for it only inside the conf folder"
        else:
            if not path.is_file() and kind.plugin_id not in _CLASS_PATH_ONLY:
                path = Path(name)
            if path.is_file():
                text = _read_packed(path) if is_fast else read_rules(path)
                return kind(text, path.name, **self._options(kind))
            problem = f"there is no '{name}' in {self._path}"
        if is_fast or issubclass(kind, SignedRules):
            raise InputError(f"{kind.plugin_id} is on, but {problem}")
        if name != kind.default_file or issubclass(kind, DomainURLFilter):
            self.warnings.append(f"{kind.plugin_id} has no rules: {problem}")
        return kind("", Path(name.strip()).name)

    def _options(self, kind: type[Plugin]) -> dict[str, Any]:
        properties = self._properties
        if kind is FastURLFilter:
            limits = {
                part: properties.integer(f"urlfilter.fast.{part}.max.length", -1)
                for part in ("url", "url.path", "url.query")
            }
            return {"max_lengths": {part: most for part, most in limits.items() if most != -1}}
        if kind is BasicURLNormalizer:
            return {
                "idn": properties.text("urlnormalizer.basic.host.idn"),
                "idna2008": properties.boolean("urlnormalizer.basic.host.idna2008", False),
                "trim_dot": properties.boolean("urlnormalizer.basic.host.trim-trailing-dot", False),
            }
        return {}


def _read_packed(path: Path) -> str:
    if path.suffix not in _DECOMPRESSORS:
        return read_rules(path)
    try:
        return decode(_DECOMPRESSORS[path.suffix](path.read_bytes()), path.name, "replace")
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"cannot unpack {path}: {error}") from None
