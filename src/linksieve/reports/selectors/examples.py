"""The user's examples: finding their pages, and each value on its page."""

import re
from collections.abc import Iterator, Mapping
from datetime import date
from difflib import SequenceMatcher

from linksieve.core.errors import InputError
from linksieve.core.json_values import JsonValue
from linksieve.core.rules.readable import readable_url
from linksieve.core.store import samples
from linksieve.extensions.extract.fields import ItemSpec
from linksieve.extensions.extract.queries import as_text
from linksieve.reports.graph.explain import explain
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.selectors.places import Wanted, data_in, places_of
from linksieve.reports.selectors.sample import SamplePage
from linksieve.reports.selectors.template import UNSEEN, Unit, line_of
from linksieve.reports.selectors.values import folded

_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?", re.ASCII)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(T[\d:.+-]+)?")
_NEAREST, _LONGEST_SHOWN = 3, 80


def page_at(crawl: StoredCrawl, typed: str) -> SamplePage:
    """Where the URL redirects, the page that it leads to."""
    url = crawl.final_url(crawl.sieve.meant_by(crawl.identify(typed) or typed))
    if kept := samples.at(crawl.reader, url):
        return SamplePage(crawl.reader, kept)
    found = explain(crawl, url)
    if found.state == "fetched":
        raise InputError(f"{found.url} has no HTML in the file; crawl again with --keep-html")
    hint = f"; did you mean {found.nearest[0]}?" if found.nearest else ""
    why = f" ({found.detail})" if found.detail else ""
    raise InputError(f"{found.url} is not a page of the crawl: it is {found.state}{why}{hint}")


def wanted_on(
    page: SamplePage, fields: Mapping[str, object], prefixes: dict[str, str]
) -> dict[str, Wanted]:
    """`prefixes` has those that earlier examples gave their fields, and gains this one's."""
    ItemSpec.parse(dict.fromkeys(fields, "."))  # which checks the names
    unit, found = Unit.of(page), {}
    for name, value in fields.items():
        if value is None or value == [] or (isinstance(value, str) and not value.strip()):
            found[name] = Wanted(None)
            continue
        is_list = isinstance(value, list | tuple) or prefixes.get(name, "").startswith("all:")
        values = list(value) if isinstance(value, list | tuple) else [value]
        for kind in _kinds(values[0]):
            each = [Wanted(_as(kind, member), kind) for member in values]
            prefix = "all:" * is_list + kind
            if prefixes.get(name, prefix) == prefix and all(places_of(w, unit) for w in each):
                found[name] = Wanted([w.value for w in each] if is_list else each[0].value, prefix)
                prefixes[name] = prefix
                break
        else:
            absent = (v for v in map(str, values) if not places_of(Wanted(v), unit))
            raise InputError(_not_found(name, next(absent, str(values[0])), unit))
    return found


def _kinds(value: object) -> Iterator[str]:
    """Text stays text if the page has it as it was given."""
    text = str(value).strip()
    if isinstance(value, date):
        yield "date:"
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield "number:"
    else:
        yield from ["url:"] * text.startswith(("http://", "https://"))
        yield ""
        yield from ["number:"] * bool(_PLAIN_NUMBER.fullmatch(text))
        yield from ["date:"] * bool(_ISO_DATE.fullmatch(text))


def _as(kind: str, value: object) -> JsonValue:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, int | float):
        return value
    text = str(value).strip()
    if kind == "number:" and _PLAIN_NUMBER.fullmatch(text):
        return float(text) if "." in text else int(text)
    return text


def _not_found(name: str, value: str, unit: Unit) -> str:
    page, key = unit.page, folded(value)[:200]
    shown = page.tree.select(f"body *:not({', '.join(UNSEEN)})")
    texts = [line_of(each) for each in shown if len(each.text) < 10 * len(value) + 400]
    texts += (as_text(each) for _, each in data_in(unit))

    def likeness(text: str) -> float:
        matcher = SequenceMatcher(None, key, folded(text)[:400], autojunk=False)
        shared = sum(block.size for block in matcher.get_matching_blocks() if block.size > 1)
        return shared / max(len(key), 1) + matcher.ratio()

    nearest = sorted(filter(None, dict.fromkeys(texts)), key=likeness, reverse=True)[:_NEAREST]
    listed = ", ".join(f"'{text:.{_LONGEST_SHOWN}}'" for text in nearest)
    hint = f"the nearest texts are {listed}" if nearest else "the page has no text"
    if not nearest or page.kept.script_shell:
        hint += ". If a script writes the value, crawl with --render"
    return f"{name}: '{value:.{_LONGEST_SHOWN}}' is not on {readable_url(page.url)}; {hint}"
