"""Which fields a crawl's settings ask of each page, and how often they were filled."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from linksieve.core.errors import InputError
from linksieve.core.rules.models import URLRule, url_rule_label
from linksieve.core.rules.sieve import Sieve
from linksieve.core.settings.model import Settings
from linksieve.core.text import counted, suggestion
from linksieve.extensions.extract.fields import Item, ItemSpec
from linksieve.extensions.extract.selectors import SelectorError

EMPTY: tuple[object, ...] = (None, "", [])  # the values of a field that is not filled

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

    def __init__(self, settings: Settings, sieve: Sieve) -> None:
        self._sieve = sieve
        general = _parsed(_EVERY_PAGE, settings)
        # By the index of a URL rule, and None for the pages under no rule with selectors.
        self._specs: dict[int | None, ItemSpec] = {None: general}
        self._labels: dict[int | None, str] = {None: _EVERY_PAGE} if general.fields else {}
        names = dict(self._labels)
        for index, rule in enumerate(settings.url_rules):
            label = url_rule_label(index, rule)
            self._specs[index] = _parsed(label, rule).over(general)
            if rule.extract or rule.extract_key:
                self._labels[index], names[index] = label, rule.name or rule.pattern
        for at, spec in self._specs.items() if len(set(names.values())) > 1 else ():
            name = names.get(at, _EVERY_PAGE)
            self._specs[at] = replace(spec, rule=name) if spec.fields else spec
        self.specs = {spec.fingerprint: spec for spec in self._specs.values()}
        self.keys = self._keys(settings)

    def spec_for(self, rule_index: int | None) -> ItemSpec | None:
        """For a page that this URL rule matched. None stands for no rule."""
        spec = self._specs[rule_index]
        return spec if spec.fields or spec.follow else None

    def spec_at(self, url: str) -> ItemSpec | None:
        return self.spec_for(self._rule_at(url))

    def label_at(self, url: str) -> str | None:
        """That of the rule whose fields the page gets."""
        return self._labels.get(self._rule_at(url)) or self._labels.get(None)

    def fields_by_label(self) -> dict[str, list[str]]:
        return {
            label: [field.name for field in self._specs[at].fields]
            for at, label in self._labels.items()
        }

    def yields(self, pages: Iterable[tuple[int, str, list[Item]]]) -> Iterator[RuleYield]:
        """From each page's task, URL and items."""
        filled: dict[str | None, Counter[str]] = defaultdict(Counter)
        matched: dict[str | None, Counter[str]] = defaultdict(Counter)
        for _, url, items in pages:
            label = self.label_at(url)
            pairs = [pair for item in items for pair in item.items() if pair[1] not in (None, [])]
            matched[label].update(name for name, _ in pairs)
            filled[label].update(name for name, value in pairs if value != "")
        for label, names in self.fields_by_label().items():
            full, found = filled[label], matched[label]
            if found or label != _EVERY_PAGE or len(self._labels) == 1:  # rules may cover all pages
                yield RuleYield(label, found["url"], [(n, full[n], found[n]) for n in names])

    def _rule_at(self, url: str) -> int | None:
        return self._sieve.ruling(url).rule_index if len(self._specs) > 1 else None

    def _keys(self, settings: Settings) -> dict[str, str]:
        """The key field of the items of each name. Items that name no rule have the empty name."""
        keys: dict[str, str] = {}
        fields = self.fields_by_label()
        for at, label in self._labels.items():
            own = None if at is None else settings.url_rules[at].extract_key
            _check_key(label, own, fields[label])
            key = own or settings.extract_key
            if not key or key not in (*fields[label], "url"):
                continue
            if keys.setdefault(self._specs[at].rule or "", key) != key:
                raise InputError(f"{label}: rules that share a name need the same extract_key")
        _check_key(_EVERY_PAGE, settings.extract_key, [n for each in fields.values() for n in each])
        return keys


def _check_key(label: str, key: str | None, names: list[str]) -> None:
    if key and key not in (*names, "url"):
        hint = suggestion(key, names)
        raise InputError(f"{label}: extract_key '{key}' is not one of its fields{hint}")


def _parsed(label: str, rule: URLRule | Settings) -> ItemSpec:
    follow = [rule.follow] if isinstance(rule.follow, str) else rule.follow or ()
    try:
        return ItemSpec.parse(rule.extract or {}, rule.extract_each, follow)
    except SelectorError as error:
        raise InputError(f"{label}: {error}") from None
