"""The fields that a page seems to have, each with a name and its value there."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count, islice
from operator import itemgetter
from statistics import median
from typing import NamedTuple

from turbohtml import Element, Node, Text

from linksieve.core import urls
from linksieve.core.parse.content.blocks import BLOCKS, HEADINGS
from linksieve.core.parse.json_ld import objects, types_of
from linksieve.extensions.extract.fields import Item
from linksieve.extensions.extract.queries import as_text
from linksieve.extensions.extract.rules import EMPTY
from linksieve.reports.selectors.candidates import value_of
from linksieve.reports.selectors.kind import kind_of
from linksieve.reports.selectors.learning import Learned, anchors_of
from linksieve.reports.selectors.places import Wanted, data_in, json_in, json_paths
from linksieve.reports.selectors.sample import PAGES, SamplePage
from linksieve.reports.selectors.template import (
    LEADING_LABEL,
    Label,
    Template,
    Unit,
    children_of,
    outwards,
)
from linksieve.reports.selectors.values import Shape, folded, shape_of_text, words_in

_AROUND_CONTENT = (
    "nav, aside, button, select, dialog, [role=navigation], [role=dialog], "
    ":is(header, footer):not(:is(main, article, section, li) *, :has(h1))"
)
_CAPTIONS = f"{HEADINGS}, b, strong"
_LONGEST_VALUE = 5000
_LONGEST_NAME = 4  # words
_NAMING_LEVELS = 3
_FEWEST_ROWS = 3
_NOT_FIELDS = frozenset({"type", "id", "itemListElement", "potentialAction", "review"})
_ROWS = "li, tr, div, article, a, section"


class Proposal(NamedTuple):
    name: str
    wanted: Wanted
    is_sure: bool = False  # its label says that it is a field, whatever other pages have there


def propose(
    page: SamplePage, sample: Sequence[SamplePage], each: bool | None
) -> tuple[dict[str, Proposal], bool]:
    """The fields by their names, and whether they are those of a listing's first row."""
    unit = Unit.of(page)
    site = Template([unit, *map(Unit.of, sample)])
    peers = [] if each is False else _main_rows(site, page, bool(each))
    is_listing = bool(peers)
    if page.response_json:
        found, is_listing = _of_json(unit, each)
    elif peers:
        template = Template([Unit(page, row) for row in peers])
        found = list(_shown(template, template.units[0]))
        if link := _link_of(peers[0], page):
            found.append(Proposal("link", link))
    else:
        kind = kind_of([page], anchors_of(unit, {}), sample)
        template = Template([unit, *map(Unit.of, kind.pages[1:PAGES])])
        found = [*_declared(template, unit), *_shown(template, unit)]
    fields: dict[str, Proposal] = {}
    values = {folded(proposal.wanted.value) for proposal in found if proposal.is_sure}
    prices = [each for each in found if each.name == "price" and each.wanted.element]
    uses = Counter(proposal.name for proposal in found if proposal.is_sure)
    for proposal in found:
        if uses[proposal.name] >= _FEWEST_ROWS:  # the label of each comment or change
            continue
        if proposal in prices[1:]:  # those of related products, most likely
            continue
        if proposal.is_sure or folded(proposal.wanted.value) not in values:
            values.add(folded(proposal.wanted.value))
            name = "_".join(words_in(proposal.name)[:_LONGEST_NAME]) or "text"
            names = chain([name] * (name != "url"), (f"{name}_{number}" for number in count(2)))
            fields[next(each for each in names if each not in fields)] = proposal
    return fields, is_listing


def worth_keeping(
    proposed: Mapping[str, Proposal], learned: Learned, items: Sequence[Item]
) -> Iterator[str]:
    """Those with a label, and those that a name finds on most pages with different values."""
    selectors = set()
    for name, choice in sorted(
        learned.fields.items(), key=lambda pair: not proposed[pair[0]].is_sure
    ):
        values = [folded(item[name]) for item in items if item[name] not in EMPTY]
        varies = len(set(values)) > 1 or len(items) == 1
        is_field = proposed[name].is_sure or (2 * len(values) > len(items) and varies)
        is_field &= not choice.is_positional or name.startswith("price") or learned.is_listing
        if is_field and choice.selector not in selectors:
            selectors.add(choice.selector)
            yield name


def _shown(template: Template, unit: Unit) -> Iterator[Proposal]:
    """What follows a label, and what differs from page to page in an element with a name."""
    root = unit.root if isinstance(unit.root, Element) else unit.page.tree.select_one("body")
    waiting = children_of(root)[::-1]
    while waiting:
        element = waiting.pop()
        if element.matches(_AROUND_CONTENT) or not element.text.strip():
            continue
        text = as_text(element) if len(element.text) < _LONGEST_VALUE else ""
        if text and (proposal := _proposal_for(template, unit, element, text)):
            yield proposal
        else:
            waiting += children_of(element)[::-1]


def _proposal_for(template: Template, unit: Unit, element: Element, text: str) -> Proposal | None:
    is_fixed, whole = template.is_fixed(text), Wanted(text, element=element)
    if element.matches(HEADINGS if unit.is_row else "h1") or _is_title_link(element, unit):
        return None if is_fixed else Proposal("title", whole, is_sure=True)
    if element.matches("th, dt, label") or text.endswith((":", "：")):
        return None
    label = template.label_of(element, unit.root)
    if label and label.is_marked and label.holder == element:
        is_value = _is_one_value(label, unit) and (element.matches("td, dd") or not is_fixed)
        return Proposal(label.text, whole, is_sure=True) if is_value else None
    if is_fixed:
        return None
    start = LEADING_LABEL.match(text)
    if start and template.is_shared(start[0]) and not element.select_one(BLOCKS):
        rest = Wanted(text[start.end() :].strip(), element=element)
        return None if LEADING_LABEL.match(rest.text) else Proposal(start[0], rest, is_sure=True)
    if not any(isinstance(node, Text) and node.data.strip() for node in element):
        return None
    if words := template.label_before(element):  # as in <span>By <a>Ann</a></span>
        rest = Wanted(text[len(words) :].strip(), element=element)
        return Proposal(_class_of(template, unit, element) or words, rest)
    if shape_of_text(text) is Shape.MONEY and len(text.split()) <= 2:
        return None if element.closest("del, s") else Proposal("price", whole)
    if label and template.is_fixed(label.text) and _is_caption(label):
        return Proposal(element.attr("itemprop") or label.text, whole)
    name = _class_of(template, unit, element) or "text" * (unit.is_row or element.tag == "p")
    return Proposal(name, whole) if name and not template.is_repeated(element, unit) else None


def _is_title_link(link: Element, row: Unit) -> bool:
    """The first link with a text, in a row that has no heading."""
    if link.tag != "a" or not isinstance(row.root, Element) or row.root.select_one(HEADINGS):
        return False
    return link == next(each for each in row.root.select("a") if each.text.strip())


def _is_one_value(label: Label, unit: Unit) -> bool:
    """And not a section, a form, or one of a column's many cells."""
    table = label.holder.closest("table") if label.is_column and not unit.is_row else None
    has_more = table is not None and len(table.select("tr:has(td)")) > 1
    is_section = label.holder.select_one(f"td, dd, input, {HEADINGS}")
    return len(label.text.split()) <= _LONGEST_NAME and not (has_more or is_section)


def _is_caption(label: Label) -> bool:
    if not isinstance(node := label.node, Element) or len(label.text.split()) > _LONGEST_NAME:
        return False
    return bool(node.matches(_CAPTIONS) or node.select_one(_CAPTIONS))


def _class_of(template: Template, unit: Unit, element: Element) -> str | None:
    """The nearest name that the page does not use for other things too."""
    for each in islice(outwards(element, unit.root), _NAMING_LEVELS):
        names = filter(None, (template.id_of(each), *template.classes_of(each)))
        if name := each.attr("itemprop") or template.most_telling(names, unit):
            return name
    return None


def _declared(template: Template, unit: Unit) -> Iterator[Proposal]:
    """What differs from page to page in the structured data of the things that it is about."""
    data = unit.page.structured
    tops = {name for top in (*data.json_ld.tops, *data.microdata.tops) for name in types_of(top)}
    for path in dict(data_in(unit)):
        kind, *keys = path.removeprefix("jsonld:").split(".")
        if kind not in tops or len(keys) > 2 or not _NOT_FIELDS.isdisjoint(keys):
            continue
        values = [value_of(path, each) for each in template.units]
        varies = len(set(map(folded, values))) > 1 or len(values) == 1
        if varies and values[0] not in (*EMPTY, unit.page.url):
            name = " ".join(keys) if keys[-1] in ("name", "url") else keys[-1]
            yield Proposal(name, Wanted(values[0]))


def _of_json(unit: Unit, each: bool | None) -> tuple[list[Proposal], bool]:
    """The keys of the first record in the longest list, or else those of the response."""
    values = [value for _, data in json_in(unit) for _, value in json_paths(data)]
    lists = (objects([value]) for value in values if isinstance(value, list) and each is not False)
    rows = max(lists, key=len, default=[])
    is_listing = len(rows) >= (1 if each else _FEWEST_ROWS)
    pairs = (
        pair for record in (rows if is_listing else objects(values))[:1] for pair in record.items()
    )
    plain = (
        (key, value)
        for key, value in pairs
        if value not in EMPTY and isinstance(value, str | int | float)
    )
    return [Proposal(key, Wanted(value), is_sure=True) for key, value in plain], is_listing


def _main_rows(template: Template, page: SamplePage, is_asked_for: bool) -> list[Element]:
    """The like siblings that hold most of the page's own text, and each lead to another page."""

    def size(node: Node) -> int:
        lines = (" ".join(text.split()) for text in node.stripped_strings)
        return sum(len(line) for line in lines if not template.is_fixed(line))

    groups: defaultdict[object, list[Element]] = defaultdict(list)
    for element in page.tree.select(f"body :is({_ROWS}):not(:is({_AROUND_CONTENT}) *)"):
        has_parts = len(list(islice(element.stripped_strings, 2))) > 1
        label = template.label_of(cells[-1]) if (cells := element.select("td")) else None
        is_record = element.tag == "tr" and label and label.is_column
        if has_parts and (is_record or _link_of(element, page)):
            inner = tuple(each.tag for each in children_of(element)[:2])
            groups[element.parent, element.tag, inner].append(element)
    # Rows are of a size. A layout's boxes are not, and one of them may hold all the rest.
    sizes = [(median(map(size, g)) * len(g), g) for g in groups.values() if len(g) >= _FEWEST_ROWS]
    _, rows = max(sizes, key=itemgetter(0), default=(0, []))
    content = page.tree.select_one("main") or page.tree.select_one("body") or page.tree
    around = content.select(f":is(script, style, {_AROUND_CONTENT}):not(:is({_AROUND_CONTENT}) *)")
    whole = size(content) - sum(map(size, around))
    return rows if is_asked_for or 2 * sum(map(size, rows)) > whole else []


def _link_of(row: Element, page: SamplePage) -> Wanted | None:
    """The first to another page of the site. A comment's links lead back, or away."""
    for link in [row] if row.tag == "a" else row.select("a[href]"):
        url = urls.resolve(link.attr("href") or "", page.base)
        is_own = url and urls.origin_of(url) == urls.origin_of(page.url)
        if url and is_own and not _is_view_of(url, page.url):
            return Wanted(url, "url:", link)
    return None


def _is_view_of(url: str, page: str) -> bool:
    return url == page or url.startswith(f"{page}{'&' if '?' in page else '?'}")
