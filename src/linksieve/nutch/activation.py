"""Which plugins a configuration switches on: the built-in ones, and a user's own in Python."""

import hashlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType

from linksieve.core.errors import InputError
from linksieve.core.rules.patterns import Pattern, PatternSet, PatternTimeout
from linksieve.core.text import suggestion
from linksieve.nutch import filters, java, javaregex, normalizers, patternfilters, xmltree
from linksieve.nutch.basic import BasicURLNormalizer
from linksieve.nutch.normalizers import RegexURLNormalizer
from linksieve.nutch.plugin import Plugin, read_rules
from linksieve.nutch.properties import Properties

FILTERS: tuple[type[filters.BuiltInFilter], ...] = (
    patternfilters.RegexURLFilter,
    patternfilters.AutomatonURLFilter,
    filters.PrefixURLFilter,
    filters.SuffixURLFilter,
    filters.DomainURLFilter,
    filters.DomainDenylistURLFilter,
    patternfilters.FastURLFilter,
    filters.UrlValidator,
)
# In the order of a Java hash map, which is how Nutch runs those that it is given no order for.
NORMALIZERS: tuple[type[normalizers.Normalizer], ...] = (
    normalizers.PassURLNormalizer,
    RegexURLNormalizer,
    normalizers.QuerystringURLNormalizer,
    BasicURLNormalizer,
    normalizers.HostURLNormalizer,
    normalizers.AjaxURLNormalizer,
    normalizers.ProtocolURLNormalizer,
    normalizers.SlashURLNormalizer,
)
_PLUGINS: tuple[type[Plugin], ...] = (*FILTERS, *NORMALIZERS, patternfilters.ExemptionRules)
BUILT_IN = {plugin.plugin_id: plugin for plugin in _PLUGINS}

_DEFAULT_INCLUDES = (
    "protocol-http|urlfilter-regex|parse-(html|tika)|index-(basic|anchor)|indexer-solr|"
    "scoring-opic|urlnormalizer-(pass|regex|basic)"
)
_CORE = "nutch-extensionpoints"
_NEEDS = {
    "urlfilter-regex": {"lib-regex-filter"},
    "urlfilter-automaton": {"lib-regex-filter"},
    "urlfilter-fast": {"lib-regex-filter"},
    "urlfilter-ignoreexempt": {"lib-regex-filter", "urlfilter-regex"},
}
_URL_POINTS = re.compile(r"org\.apache\.nutch\.net\.URL(Filter|Normalizer|ExemptionFilter)")


class Activation:
    def __init__(self, properties: Properties, warnings: list[str]) -> None:
        self._properties = properties
        self._warnings = warnings
        folders = list(self._plugin_folders())
        scripts = {path.stem: path for folder in folders for path in folder.glob("*.py")}
        manifests = [path for folder in folders for path in sorted(folder.glob("*/plugin.xml"))]
        java_plugins = dict(self._manifest(path) for path in manifests)

        includes = properties.text("plugin.includes", _DEFAULT_INCLUDES)
        spelled = _spelled_out(includes)
        known = {_CORE, "lib-regex-filter", *BUILT_IN, *_spelled_out(_DEFAULT_INCLUDES)}
        candidates = {*known, *scripts, *java_plugins, *spelled}
        is_included = self._matcher("plugin.includes", includes)
        is_excluded = self._matcher("plugin.excludes", properties.text("plugin.excludes"))
        lost = [name for name in spelled if not is_included(name)]
        if lost and re.search(r"\s", includes):
            warnings.append(
                f"{properties.about('plugin.includes')} has white space, which counts as part "
                f"of a name, so this is off: {', '.join(lost)}"
            )
        self.active = self._with_dependencies(
            {name for name in candidates if is_included(name) and not is_excluded(name)}
        )
        self.scripts = [path for name, path in sorted(scripts.items()) if name in self.active]
        for name in sorted(self.active - BUILT_IN.keys() - scripts.keys()):
            if java_plugins.get(name, name.startswith(("urlfilter-", "urlnormalizer-"))):
                warnings.append(
                    f"{properties.about('plugin.includes')} switches on {name}, which is not "
                    f"applied: linksieve has no such plugin and runs no Java{_like(name)}"
                )

    def _plugin_folders(self) -> Iterator[Path]:
        """A relative folder is looked for in conf/ and then beside it, as on Nutch's class path."""
        conf = self._properties.folder.resolve()
        for name in self._properties.text("plugin.folders", "plugins").split(","):
            places = [base / java.trim(name) for base in (conf, conf.parent) if java.trim(name)]
            yield from [place for place in places if place.is_dir()][:1]

    def _manifest(self, path: Path) -> tuple[str, bool]:
        """A Java plugin's id, and whether it filters or normalizes URLs."""
        try:
            root = xmltree.parse(read_rules(path), f"{path.parent.name}/{path.name}")
        except InputError as error:
            self._warnings.append(str(error))
            return path.parent.name, False
        points = (child.attributes.get("point", "") for child in root.elements)
        return root.attributes.get("id", ""), any(map(_URL_POINTS.fullmatch, points))

    def _matcher(self, name: str, source: str) -> Callable[[str], bool]:
        about = self._properties.about(name)
        try:
            whole = PatternSet([Pattern(rf"\A(?:{javaregex.translate(source).exact})\Z")])
        except ValueError as error:
            raise InputError(f"{about} is not a usable pattern: {error}") from None

        def matches(plugin_id: str) -> bool:
            try:
                return whole.first(plugin_id) is not None
            except PatternTimeout:
                raise InputError(f"{about} ran out of time on '{plugin_id}'") from None

        return matches

    def _with_dependencies(self, chosen: set[str]) -> set[str]:
        about = self._properties.about
        if self._properties.boolean("plugin.auto-activation", True):
            if not chosen:
                raise InputError(
                    f"{about('plugin.includes')} switches on no plugin at all; "
                    "mind that case and white space count"
                )
            return chosen.union(*(_NEEDS.get(name, ()) for name in chosen))
        if _CORE not in chosen:
            raise InputError(
                f"{about('plugin.auto-activation')} is false, so plugin.includes must name {_CORE}"
            )
        lacking = {name: _NEEDS[name] - chosen for name in sorted(chosen) if name in _NEEDS}
        for name, needs in lacking.items():
            if needs:
                self._warnings.append(
                    f"{about('plugin.auto-activation')} is false, so {name} is off: "
                    f"it needs {' and '.join(sorted(needs))}"
                )
        return {name for name in chosen if not lacking.get(name)}


def _like(name: str) -> str:
    """Suggest a similar id, ignoring the `urlfilter-` prefix that makes all of them look alike."""
    family, _, key = name.partition("-")
    keys = [known.partition("-")[2] for known in BUILT_IN if known.startswith(f"{family}-")]
    return suggestion(key, keys)


def _spelled_out(includes: str) -> list[str]:
    """The ids in a pattern of the usual shape, `a|b-(c|d)`. Any other part gives none."""
    names = []
    for part in re.findall(r"(?:\([^()]*\)|[^|()])+", re.sub(r"\s", "", includes)):
        if match := re.fullmatch(r"([\w-]*)(?:\((?:\?:)?([\w|-]+)\))?", part):
            names += [match[1] + ending for ending in (match[2] or "").split("|")]
    return names


def load_script(path: Path) -> list[filters.URLFilter]:
    """Run a user's plugin file, and make one of each filter that it defines."""
    source = path.read_bytes()
    module = ModuleType(f"linksieve_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    vars(module).update(__file__=str(path), __plugin_source__=source)
    sys.modules[module.__name__] = module  # dataclasses and `inspect` look for it there
    try:
        exec(compile(source, path, "exec"), vars(module))
        found = [
            value()
            for value in vars(module).values()
            if inspect.isclass(value)
            and issubclass(value, filters.URLFilter)
            and value.__module__ == module.__name__
            and not value.__name__.startswith("_")
        ]
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        where = path.name + "".join(lines[-1:])
        raise InputError(f"{where}: {type(error).__name__}: {error}") from error
    if not found:
        raise InputError(f"{path.name} defines no subclass of linksieve.nutch.URLFilter")
    return found
