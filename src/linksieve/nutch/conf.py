"""A loaded Nutch configuration: its normalizers, its filters, and which links it ignores."""

import hashlib
import inspect
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from linksieve.core.errors import InputError
from linksieve.core.rules.filters import Opinion, RuleList
from linksieve.core.text import suggestion
from linksieve.nutch import properties
from linksieve.nutch.activation import BUILT_IN, FILTERS, NORMALIZERS
from linksieve.nutch.filters import BuiltInFilter, URLFilter
from linksieve.nutch.folder import ConfFolder
from linksieve.nutch.link_policy import LinkPolicy
from linksieve.nutch.normalizers import Normalizer, PassURLNormalizer
from linksieve.nutch.patternfilters import RegexURLFilter, SignedRules
from linksieve.nutch.plugin import Plugin

_BY_FILE_NAME: dict[str, type[Plugin]] = {
    **{kind.default_file: kind for kind in (*FILTERS, *NORMALIZERS) if kind.default_file},
    "crawl-urlfilter.txt": RegexURLFilter,  # its name in early releases
}


@dataclass(eq=False, repr=False)
class NutchConf:
    """Make one with `load` or `of`."""

    filters: Sequence[URLFilter] = ()
    # By scope. "" stands for every scope that has no chain of its own.
    _normalizers: Mapping[str, Sequence[Normalizer]] = field(default_factory=lambda: {"": ()})
    _loop_count: int = 1
    _links: LinkPolicy = field(default_factory=LinkPolicy)
    _exemptions: BuiltInFilter | None = None
    # The user agent and the delay, for a crawl that is given none.
    settings: Mapping[str, str | float] = field(default_factory=dict)
    # Probable mistakes in the configuration, which Nutch itself would not report.
    warnings: list[str] = field(default_factory=list)
    # The user's Python filters, which are missing from a chain that was rebuilt from a snapshot.
    left_out: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        chains = self._normalizers.values()
        for part in (*self.filters, *(step for c in chains for step in c), self._exemptions):
            if isinstance(part, Plugin):
                self.warnings += part.warnings
        self.warnings = list(dict.fromkeys(self.warnings))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "NutchConf":
        """Read a conf folder, or one rule file that has its usual name."""
        return load(Path(path), {})

    @classmethod
    def of(cls, filters: Iterable[URLFilter]) -> Self:
        """A chain of these filters, with no normalizers."""
        chain = list(filters)
        for each in chain:
            if not isinstance(each, URLFilter):
                raise InputError(f"{each!r} is not an instance of linksieve.nutch.URLFilter")
        return cls(chain)

    @classmethod
    def from_snapshot(cls, snapshot: Mapping[str, Any]) -> Self:
        """Rebuild the chain without reading a file or running any of the user's code."""
        try:
            filters = snapshot["filters"]
            return cls(
                [_restore(**saved) for saved in filters if "id" in saved],
                {
                    scope: [_restore(**saved) for saved in chain]
                    for scope, chain in snapshot["normalizers"].items()
                },
                snapshot["loop_count"],
                LinkPolicy(**snapshot["links"]),
                _restore(**snapshot["exemptions"]) if snapshot["exemptions"] else None,
                left_out=[saved["python"] for saved in filters if "id" not in saved],
                settings=dict(snapshot.get("settings", {})),
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"the stored Nutch configuration is damaged: {error!r}") from None

    def snapshot(self) -> dict[str, Any]:
        """All that decides verdicts, and nothing else, as plain JSON values."""
        return {
            "filters": [_filter_snapshot(each) for each in self.filters],
            "normalizers": {
                scope: [step.snapshot() for step in chain]
                for scope, chain in self._normalizers.items()
            },
            "loop_count": self._loop_count,
            "links": asdict(self._links),
            "exemptions": self._exemptions.snapshot() if self._exemptions else None,
        }

    def accepts(self, url: str) -> bool:
        """Whether every filter accepts the URL as it stands."""
        return all(opinion.admits for opinion in self.opinions(url))

    def opinions(self, url: str) -> Iterator[Opinion]:
        """Each filter's answer, in order, ending with the first refusal."""
        for each in self.filters:
            # A user's `accepts` is what counts, even in a subclass of a built-in filter.
            opinion = each.opinion(url) if type(each) in FILTERS else URLFilter.opinion(each, url)
            yield opinion
            if not opinion.admits:
                return

    @property
    def rewrites(self) -> bool:
        steps = (step for chain in self._normalizers.values() for step in chain)
        return self._loop_count > 0 and any(type(step) is not PassURLNormalizer for step in steps)

    def normalize(self, url: str, scope: str = "default") -> str:
        """The rewritten URL. Raises `ValueError`, naming the normalizer, where Nutch drops it."""
        return self.normalized(url, scope, None)

    def normalized(self, url: str, scope: str, reasons: list[str] | None) -> str:
        """Adds to `reasons` the rule behind each change."""
        for _ in range(self._loop_count):
            before = url
            for step in self.normalizers_for(scope):
                try:
                    result = step.normalize(url, scope)
                    if reasons is not None and result != url:
                        reasons.append(step.reason(url))
                except InputError:
                    raise  # a fault in the rules, which names its file and line already
                except (ValueError, TimeoutError) as error:
                    raise ValueError(f"{step.name}: {error}") from None
                url = result
            if url == before:
                break
        return url

    @property
    def ignores_links(self) -> bool:
        return self._links.ignores_any

    def ignore_link(self, source: str, target: str, *, redirect: bool) -> str | None:
        """Why this link does not count, if it does not."""
        return self._links.objection(source, target, redirect, self._exemptions)

    def rule_lists(self) -> list[RuleList]:
        return [each.rule_list() for each in self.filters if isinstance(each, SignedRules)]

    def normalizers_for(self, scope: str) -> Sequence[Normalizer]:
        return self._normalizers.get(scope, self._normalizers[""])


def load(
    path: Path, overrides: Mapping[str, str], only: Literal["filters", "normalizers"] | None = None
) -> NutchConf:
    """`overrides` beat the properties in the files."""
    if not path.exists():
        raise InputError(f"there is no Nutch conf folder or rule file at {path}")
    if not path.is_dir() and path.name not in properties.FILES:
        if overrides:
            raise InputError(f"properties and plugins can be set for a folder, not for {path.name}")
        return _load_file(path)
    folder = ConfFolder(path if path.is_dir() else path.parent, overrides)
    if only == "filters":
        return NutchConf(folder.filters(), warnings=folder.warnings)
    if only == "normalizers":
        return NutchConf((), folder.normalizers(), folder.loop_count(), warnings=folder.warnings)
    links = folder.link_policy()
    exemptions = folder.exemptions() if links.ignore_external else None
    filters, normalizers = folder.filters(), folder.normalizers()
    loops, settings = folder.loop_count(), folder.crawl_settings()
    return NutchConf(filters, normalizers, loops, links, exemptions, settings, folder.warnings)


def _load_file(path: Path) -> NutchConf:
    if path.name not in _BY_FILE_NAME:
        raise InputError(
            f"{path}: a single Nutch rule file must have its usual name, such as "
            f"regex-urlfilter.txt{suggestion(path.name, _BY_FILE_NAME)}"
        )
    plugin = _BY_FILE_NAME[path.name].from_file(path)
    if isinstance(plugin, Normalizer):
        return NutchConf((), {"": [plugin]})
    assert isinstance(plugin, URLFilter)
    return NutchConf([plugin])


def _restore(id: str, **saved: Any) -> Any:
    return BUILT_IN[id](**saved)


def _filter_snapshot(each: URLFilter) -> dict[str, Any]:
    kind = type(each)
    if kind in FILTERS and isinstance(each, Plugin):
        return each.snapshot()
    rules = each.text if isinstance(each, Plugin) else ""
    digest = hashlib.sha256((_source(kind) + rules).encode(errors="replace")).hexdigest()
    return {"python": kind.__name__, "sha256": digest}


def _source(kind: type[URLFilter]) -> str:
    """The source of the plugin file, or else of the class, or else its bytecode."""
    if source := getattr(inspect.getmodule(kind), "__plugin_source__", None):
        return str(source)
    try:
        return inspect.getsource(kind)
    except (OSError, TypeError):  # typed at a prompt
        code = kind.accepts.__code__
        constants = [value for value in code.co_consts if isinstance(value, str | int | tuple)]
        return repr((code.co_code, code.co_names, constants))
