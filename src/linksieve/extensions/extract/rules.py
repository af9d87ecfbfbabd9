"""Which fields a crawl's settings ask of each page, and how often they were filled."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from linksieve.core.errors import InputError
from linksieve.core.rules.models import url_rule_label
from linksieve.core.settings.model import Settings
from linksieve.core.text import counted
from linksieve.extensions.extract.fields import ItemSpec
from linksieve.extensions.extract.selectors import SelectorError

_EVERY_PAGE = "extract"


class RuleYield(NamedTuple):
    label: str
    items: int
    # Each field's name, the items that have it filled, and those where it matched even empty text.
    fields: list[tuple[str, int, int]]

    def lines(self) -> Iterator[str]:
        yield f"{self.label}: {counted(self.items, 'item')}"
        for name, filled, matched in self.fields if self.items else ():
            # Rounded down, so that 100% means every item.
            yield f"{100 * filled // self.items:>7}%  {name}{'' if matched else ' (never matched)'}"

    def warnings(self) -> Iterator[str]:
        if not self.items:
            yield f"{self.label} gave no item"
        for name, filled, matched in self.fields if self.items else ():
            if not filled:
                fault = "matched only empty text" if matched else "never matched"
                yield f"{self.label}: field '{name}' {fault}, in {counted(self.items, 'item')}"


class FieldRules:
    """The fields of each URL rule. Raises `InputError` for a bad selector."""

    def __init__(self, settings: Settings) -> None:
        general = _parsed(_EVERY_PAGE, settings.extract, settings.extract_each)
        self._general = general if general.fields else None
        self._by_rule: dict[int | None, ItemSpec] = {}
        self._labels = {general: _EVERY_PAGE} if general.fields else {}
        for index, rule in enumerate(settings.url_rules):
            if rule.extract or rule.extract_each is not None:
                label = url_rule_label(index, rule)
                spec = _parsed(label, rule.extract or {}, rule.extract_each).over(general)
                self._by_rule[index] = spec
                self._labels[spec] = ", ".join(filter(None, (self._labels.get(spec), label)))
        self.specs = {spec.fingerprint: spec for spec in self._labels}

    def spec_for(self, rule_index: int | None) -> ItemSpec | None:
        """The fields for a page that this URL rule matched. None stands for no rule."""
        return self._by_rule.get(rule_index, self._general)

    def yields(self, items: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[RuleYield]:
        """Each item is marked with the fingerprint of the fields that made it."""
        filled: dict[str, Counter[str]] = defaultdict(Counter)
        matched: dict[str, Counter[str]] = defaultdict(Counter)
        for mark, item in items:
            filled[mark].update(name for name in item if item[name] not in (None, "", []))
            matched[mark].update(name for name in item if item[name] not in (None, []))
        for spec, label in self._labels.items():
            full, found = filled[spec.fingerprint], matched[spec.fingerprint]
            rates = [(each.name, full[each.name], found[each.name]) for each in spec.fields]
            if found or label != _EVERY_PAGE or not self._by_rule:  # rules may cover all pages
                yield RuleYield(label, found["url"], rates)


def _parsed(label: str, fields: Mapping[str, str], each: str | None) -> ItemSpec:
    try:
        return ItemSpec.parse(fields, each)
    except SelectorError as error:
        raise InputError(f"{label}: {error}") from None
