"""What a rule's selectors give on the sampled pages, for the comments above them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from linksieve.core.rules.readable import readable_url
from linksieve.core.text import counted, json_text
from linksieve.extensions.extract.fields import Item, ItemSpec
from linksieve.extensions.extract.rules import EMPTY
from linksieve.reports.diagnose.suggestions import SuggestedField
from linksieve.reports.selectors.choice import Choice
from linksieve.reports.selectors.sample import SamplePage
from linksieve.reports.selectors.values import folded

_SHOWN = 3
_LONGEST_SAMPLE = 48


def items_of(
    fields: Mapping[str, Any], each: str | None, pages: Sequence[SamplePage]
) -> list[Item]:
    spec = ItemSpec.parse(fields, each)
    return [item for page in pages for item in spec.extract(page).items]


def field_of(
    name: str,
    selector: Any,
    items: Sequence[Item],
    choice: Choice | None,
    *,
    is_broken: bool = False,
) -> SuggestedField:
    values = [item[name] for item in items if item[name] not in EMPTY]
    doubts = choice.doubts if choice else {}
    return SuggestedField(
        name=name,
        selector=selector,
        fill_rate=len(values) / max(len(items), 1),
        samples=list({folded(value): value for value in values}.values())[:_SHOWN],
        empty_on=list(dict.fromkeys(str(item["url"]) for item in items if item[name] in EMPTY)),
        disagreements={unit.page.url: values for unit, values in doubts.items()},
        is_broken=is_broken,
    )


def field_lines(field: SuggestedField) -> Iterator[str]:
    if field.is_broken:
        yield "No selector gives the last good values. Give an example, with --on and --field."
        return
    samples = ", ".join(map(_shown, field.samples))
    is_constant = len(field.samples) == 1
    # Rounded down, so that 100% means every item.
    rate = f"Filled in {int(100 * field.fill_rate + 1e-9)}%"
    yield f"{rate}, always with {samples}" if is_constant else f"{rate}: {samples or 'no value'}"
    if empty := field.empty_on:
        yield f"Empty on {counted(len(empty), 'page')}, such as {readable_url(empty[0])}"
    if doubts := field.disagreements:
        yield f"Candidates disagree on {counted(len(doubts), 'page')}. Give one as an example too:"
    for url, values in sorted(doubts.items())[:_SHOWN]:
        pairs = enumerate(zip_longest(*map(json_text, values)))
        same = next((at for at, (one, other) in pairs if one != other), 0)
        yield f"  {readable_url(url)}  {' or '.join(_shown(value, same) for value in values)}"


def key_lines(items: Sequence[Item], names: Sequence[str]) -> Iterator[str]:
    """If the pages of a listing repeat rows, a field that tells rows apart."""
    rows = {json_text([item[name] for name in names]) for item in items}
    for name in names if len(rows) < len(items) else ():
        on_pages = Counter((item["url"], folded(item[name])) for item in items)
        if max(on_pages.values()) == 1 and len({value for _, value in on_pages}) == len(rows):
            repeats = counted(len(items) - len(rows), "row is", "rows are")
            yield f"{repeats} also on another page. To keep one of each:"
            yield f"extract_key = {json_text(name)}"
            return


def _shown(value: object, at: int = 0) -> str:
    """Of a long one, the part around a position."""
    text = json_text(value)
    if len(text) <= _LONGEST_SAMPLE:
        return text
    start = max(min(at, len(text)) - _LONGEST_SAMPLE // 2, 0)
    part = text[start : start + _LONGEST_SAMPLE]
    return "…" * bool(start) + part + "…" * (start + len(part) < len(text))
