"""Which pages are of the example's kind, and the URL rule that picks them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from turbohtml import Element

from linksieve.extensions.learn.patterns import escape
from linksieve.reports.selectors.locators import literal
from linksieve.reports.selectors.sample import PAGES, SamplePage
from linksieve.reports.selectors.template import (
    PLAIN_NAME,
    Template,
    Unit,
    children_of,
    line_of,
    outwards,
)
from linksieve.reports.selectors.url_shapes import FEWEST_FOR_AFFIX, pattern_for, shape_of

# The share of the kind's signs that a page needs: in the example's folder, beside an example that
# is in no folder, and elsewhere. To leave a page out is worse than to give it an item.
_IN_FOLDER, _AT_TOP, _ELSEWHERE = 0.3, 0.55, 0.85
_MANY = 4  # signs; fewer may be those of a category, or of a part that not all pages have
_NEAREST, _MOST, _OF_THE_SITE = 0.75, 0.7, 0.9
_FEWEST_FORMS = 3
_FOREIGN = 0.2  # of the classes of a page at another form of URL, those that the kind may lack
_SIBLINGS = 12
_LONGEST_TEXT = 40


class Sign(NamedTuple):
    """Something that the example has near its values: a CSS selector, or a short text."""

    written: str
    is_text: bool = False

    def is_on(self, page: SamplePage) -> bool:
        return (
            self.written in page.texts if self.is_text else bool(page.tree.select_one(self.written))
        )


class Likeness(NamedTuple):
    """Of a page to the example."""

    share: float  # of the kind's signs, those that it has
    missing: int  # the others
    anchors: float  # of the elements with the example's values, the share that it has

    def is_unlike(self, *, has_folder: bool) -> bool:
        if has_folder:
            return self.share < _IN_FOLDER and (self.anchors < 0.5 or self.missing >= _MANY)
        is_far = self.share < _AT_TOP and (self.anchors <= 0.5 or self.missing >= _MANY)
        return is_far or self.anchors < 0.5


class Kind(NamedTuple):
    pages: list[SamplePage]  # that give items, the examples first
    pattern: str
    marker: str | None  # where the URL does not tell, a selector that only these pages match
    strangers: list[SamplePage]  # pages of other kinds that the pattern matches


def kind_of(
    examples: Sequence[SamplePage],
    anchors: Sequence[Element],
    sample: Sequence[SamplePage],
    values_of: Callable[[SamplePage], tuple[str, ...]] = lambda page: (page.url,),
) -> Kind:
    """`anchors` are the elements with the first example's values.

    Once there are selectors, `values_of` says what they give on a page, with "" for nothing.
    """
    own, values_of = shape_of(examples[0].url), cache(values_of)

    def is_filled(page: SamplePage) -> bool:
        return 2 * sum(map(bool, values_of(page))) > len(values_of(page))

    def is_sure(page: SamplePage) -> bool:
        like, is_near = likeness[page], shape_of(page.url).parts[:1] == own.parts[:1]
        has_values = like.anchors > _MOST and len(anchors) >= _MANY
        return like.share >= _ELSEWHERE or (is_near and has_values)

    likeness, nearest = _likeness(examples[0], anchors, sample)
    unlike = {page for page in sample if likeness[page].is_unlike(has_folder=any(own.folder[1:]))}
    beside = [p for p in sample if shape_of(p.url).folder == own.folder and p not in unlike]
    if sum(map(is_filled, beside)) >= FEWEST_FOR_AFFIX:  # their URLs may tell them from the rest
        beside = list(filter(is_filled, beside))
    known = set(map(values_of, (*examples, *beside)))
    known = known if len(known) > _MOST * len(beside) else set()  # or equal values prove no copy
    elsewhere = _alike_elsewhere(examples[0], likeness, nearest, anchors)
    possible = [page for page in elsewhere if is_filled(page) and values_of(page) not in known]
    wanted = [*examples, *beside, *(page for page in possible if is_sure(page))]

    others = [page for page in sample if page not in wanted]
    unwanted = [page.url for page in others if page not in possible]
    pattern = pattern_for([page.url for page in wanted], unwanted)
    matched = [page for page in others if re.search(pattern, page.url)]
    unlike |= {p for p in matched if shape_of(p.url).folder != own.folder and not is_filled(p)}
    strangers = [page for page in matched if page in unlike]
    pages = [*wanted, *(page for page in matched if page not in unlike)]
    # With nothing fixed in the path, the pages that are not in the sample may be of any kind.
    is_open = own.segments == 1 and not own.parameters and len(wanted) >= PAGES // 2
    marker = marker_for(anchors, pages, strangers or unlike) if strangers or is_open else None
    return Kind(pages, pattern, marker, strangers)


def listing_kind(
    examples: Sequence[SamplePage], sample: Sequence[SamplePage], rows: Mapping[SamplePage, int]
) -> Kind:
    """The pages with rows like the example's, but for the sorted and filtered views of them."""
    example, own = examples[0], shape_of(examples[0].url)
    frames = {own.frame, *(shape_of(page.url).frame for page in sample if rows[page] > 1)}
    listings = [p for p in sample if rows[p] and _language(p) == _language(example)]
    steps = (
        shape_of(url).parameters - shape_of(page.url).parameters
        for page in (
            example,
            *(p for p in listings if shape_of(p.url).parameters <= own.parameters),
        )
        for url in page.next_pages
    )
    pagers = set[str]().union(*steps)
    paging = rf"([?&;]({'|'.join(map(escape, sorted(pagers)))})=[^&;]*)*" if pagers else ""

    def first_page(page: SamplePage) -> str:
        return re.sub(f"{paging}$", "", page.url)

    wanted = [*examples] + [
        page
        for page in listings
        if shape_of(page.url).parameters <= own.parameters | pagers
        and (shape_of(page.url).frame in frames or first_page(page) != page.url)
    ]
    unwanted = [page.url for page in sample if page not in wanted]
    return Kind(wanted, pattern_for(set(map(first_page, wanted)), unwanted, paging), None, [])


def _alike_elsewhere(
    example: SamplePage,
    likeness: Mapping[SamplePage, Likeness],
    nearest: Sequence[SamplePage],
    anchors: Sequence[Element],
) -> Iterator[SamplePage]:
    """Outside the example's folder. Neither its translations nor other views of a page count."""
    own = shape_of(example.url)
    usual = set[str]().union(*(page.classes for page in (example, *nearest)))
    shared = set(example.classes).intersection(*(page.classes for page in likeness))
    has_own_heading = len({page.kept.h1 for page in (example, *nearest)}) > 1
    for page, like in likeness.items():
        shape, is_close = shape_of(page.url), like.share > _AT_TOP and like.anchors >= 0.5
        if shape.folder == own.folder or not is_close or _language(page) != _language(example):
            continue
        is_variant = shape.parameters > own.parameters and page.kept.canonical_url != page.url
        if is_variant or (has_own_heading and page.is_copy) or _lists_such(page, example, anchors):
            continue
        foreign = [name for name in page.classes.keys() - usual if not re.search(r"\d", name)]
        if shape.frame == own.frame or len(foreign) <= _FOREIGN * len(page.classes.keys() - shared):
            yield page


def marker_for(
    anchors: Sequence[Element], pages: Collection[SamplePage], others: Collection[SamplePage]
) -> str | None:
    """An `extract_each` that matches once on each of the pages, and on none of the others."""
    for sign in sorted(_signs(anchors), key=lambda sign: (sign.is_text, ">" in sign.written)):
        if others and all(map(sign.is_on, pages)) and not any(map(sign.is_on, others)):
            if sign.is_text:
                return f"/html[.//text()[normalize-space()={literal(sign.written)}]]"
            return f"html:has({sign.written})"
    return None


def _likeness(
    example: SamplePage, anchors: Sequence[Element], sample: Sequence[SamplePage]
) -> tuple[dict[SamplePage, Likeness], list[SamplePage]]:
    """The kind's signs are those that the example's nearest pages have, and the whole site has not.

    Those pages are given too.
    """
    signs, frame = _signs(anchors), shape_of(example.url).frame
    has = {page: {sign for sign in signs if sign.is_on(page)} for page in sample}
    alike = [page for page in sample if shape_of(page.url).frame == frame] or list(sample)
    # What a home page has too is the site's. So is what pages at several other forms of URL have.
    others = [page for page in sample if shape_of(page.url).frame != frame]
    if len({shape_of(page.url).frame for page in others}) < _FEWEST_FORMS:
        others = [page for page in others if page.kept.depth == 0]

    def on_most(pages: Sequence[SamplePage], share: float) -> set[Sign]:
        counts = Counter(sign for page in pages for sign in has[page])
        return {sign for sign, count in counts.items() if count >= share * len(pages)}

    of_site = on_most(others, _OF_THE_SITE)
    best = max((len(has[page] - of_site) for page in alike), default=0)
    nearest = [page for page in alike if len(has[page] - of_site) >= _NEAREST * best]
    core = on_most(nearest, _MOST) - of_site

    labels = {anchor: _label_of(anchor, example) for anchor in anchors}

    def likeness(page: SamplePage) -> Likeness:
        missing = len(core - has[page])
        found = sum(
            not has[page].isdisjoint(_signs_of(anchor)) and (not label or label in page.texts)
            for anchor, label in labels.items()
        )
        # With no sign of its own, the kind is told by its folder alone.
        return Likeness(1 - missing / len(core) if core else _AT_TOP, missing, found / len(labels))

    return {page: likeness(page) for page in sample}, nearest


def _label_of(anchor: Element, page: SamplePage) -> str | None:
    label = Template([Unit.of(page)]).label_of(anchor)
    return label.text if label and label.text in page.texts else None


def _lists_such(page: SamplePage, example: SamplePage, anchors: Sequence[Element]) -> bool:
    """Whether it has many of what the example has one of, as a blog's front page has posts."""
    named = (sign.written for each in anchors for sign in islice(_signs_of(each), 1))
    counts = [[len(p.tree.select(css)) for p in (page, example)] for css in named if ">" not in css]
    return 2 * sum(there > 2 * here for there, here in counts) > len(counts)


def _signs(anchors: Sequence[Element]) -> list[Sign]:
    """Of the anchors and their ancestors first, and then of the siblings of these."""
    spine = list(dict.fromkeys(each for anchor in anchors for each in outwards(anchor)))
    siblings = [s for each in spine for s in children_of(each.parent)[:_SIBLINGS]]
    signs = [sign for each in (*spine, *siblings) for sign in _signs_of(each)]
    texts = (
        text for each in siblings if each not in spine for text in islice(each.stripped_strings, 1)
    )
    labels = (line_of(node) for each in spine for node in islice(each.previous_siblings, 1))
    written = (" ".join(text.split()) for text in (*texts, *labels))
    signs += (Sign(text, is_text=True) for text in written if 0 < len(text) <= _LONGEST_TEXT)
    return list(dict.fromkeys(signs))


def _signs_of(element: Element) -> Iterator[Sign]:
    parent = element.parent
    if not (PLAIN_NAME.fullmatch(tag := element.tag) and isinstance(parent, Element)):
        return
    names = [f".{name}" for name in (element.attr("class") or "").split()]
    names = [
        name for name in (*names, f"#{element.attr('id') or ''}") if PLAIN_NAME.fullmatch(name[1:])
    ]
    yield from (Sign(tag + name) for name in names)
    if not names and PLAIN_NAME.fullmatch(parent.tag):
        yield Sign(f"{parent.tag} > {tag}")


def _language(page: SamplePage) -> str:
    return (page.kept.language or "").lower()
