"""Whether an update has emptied a field, as a new template does to the old selectors."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from linksieve.core.store import items
from linksieve.core.store.losses import FEWEST_LOST
from linksieve.core.store.reader import Reader
from linksieve.extensions.extract.rules import EMPTY, FieldRules

_FEWEST_OF_ALL = 3  # values, where a small site loses every one
_RARE = 0.1  # a field that so few items have, such as a sale price, may well vanish


@dataclass
class _Column:
    filled: int = 0
    distinct: set[str] = field(default_factory=set)  # only the first few


class _Tally:
    """Of the pages that the update has requested or lost. The others are as they were."""

    def __init__(self, reader: Reader, rules: FieldRules, draft: Reader) -> None:
        self.items: Counter[str | None] = Counter()
        self.all_items: Counter[str | None] = Counter()
        self.columns: defaultdict[tuple[str | None, str], _Column] = defaultdict(_Column)
        for task, url, found in items.by_page(reader, with_repeats=True):
            self.all_items[label := rules.label_at(url)] += len(found)
            if items.is_left_as_it_was(draft, task):
                continue
            self.items[label] += len(found)
            for name, value in (pair for item in found for pair in item.items()):
                if value not in EMPTY:
                    column = self.columns[label, name]
                    column.filled += 1
                    if len(column.distinct) < FEWEST_LOST:
                        column.distinct.add(str(value))


def objection(published: Reader, draft: Reader, rules: FieldRules, max_loss: float) -> str | None:
    """A field has collapsed if it lost most of its values, or if they are now all the same."""
    before, now = _Tally(published, rules, draft), _Tally(draft, rules, draft)
    for label, names in rules.fields_by_label().items():
        faults = []
        for name in names:
            old, new = before.columns[label, name], now.columns[label, name]
            lost, is_common = old.filled - new.filled, old.filled >= _RARE * before.items[label]
            is_all = not new.filled and _FEWEST_OF_ALL <= lost > before.all_items[label] / 2
            if is_common and (lost >= FEWEST_LOST or is_all) and lost > max_loss * old.filled:
                faults.append(f"'{name}' would lose {lost:,} of its {old.filled:,} values")
            elif len(new.distinct) == 1 and min(len(old.distinct), new.filled) >= FEWEST_LOST:
                faults.append(f"'{name}' would be '{min(new.distinct):.40}' in every item")
        if faults:
            return f"in the items of {label}, {' and '.join(faults)}"
    return None
