"""Which pages are of the example's kind, and the URL rule that picks them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from turbohtml import Element

from linksieve.extensions.learn.patterns import escape
from linksieve.reports.selectors.likeness import (
    Likeness,
    likeness_to,
    listings_among,
    lists_such,
    marker_for,
)
from linksieve.reports.selectors.sample import PAGES, SamplePage
from linksieve.reports.selectors.url_shapes import FEWEST_FOR_AFFIX, pattern_for, shape_of

_MOST = 0.7
_MANY_ANCHORS = 4  # that a page of another kind would not have by chance
_FEWEST_PEERS = 4  # pages beside the example, to show what the kind has only once
_FOREIGN = 0.2  # of the classes of a page at another form of URL, those that the kind may lack


class Kind(NamedTuple):
    pages: list[SamplePage]  # that give items, the examples first
    pattern: str
    marker: str | None  # where the URL does not tell, a selector that only these pages match
    of_other_kinds: list[SamplePage]  # that the pattern matches too


def kind_of(
    examples: Sequence[SamplePage],
    anchors: Sequence[Element],
    sample: Sequence[SamplePage],
    values_of: Callable[[SamplePage], tuple[str, ...]] = lambda page: (page.url,),
    ruled_out: Sequence[SamplePage] = (),
) -> Kind:
    """`anchors` are the elements with the first example's values.

    Once there are selectors, `values_of` says what they give on a page, with "" for nothing.
    `ruled_out` are pages of the sample that the user says are of another kind.
    """
    own, values_of = shape_of(examples[0].url), cache(values_of)

    def is_filled(page: SamplePage) -> bool:
        return 2 * sum(map(bool, values_of(page))) > len(values_of(page))

    def is_sure(page: SamplePage) -> bool:
        like, is_near = likeness[page], shape_of(page.url).parts[:1] == own.parts[:1]
        has_values = like.anchors > _MOST and len(anchors) >= _MANY_ANCHORS
        return like.is_sure or (is_near and has_values)

    likeness, nearest = likeness_to(examples[0], anchors, sample)
    unlike = {page for page in sample if likeness[page].is_unlike(has_folder=any(own.folder[1:]))}
    folders = {shape_of(page.url).folder for page in examples}
    unlike.update(ruled_out)
    for page in ruled_out:  # each stands for those in its folder that are no more like the example
        if (folder := shape_of(page.url).folder) not in folders:
            peers = (p for p in sample if shape_of(p.url).folder == folder)
            unlike.update(p for p in peers if likeness[p].share <= likeness[page].share)
    beside = [p for p in sample if shape_of(p.url).folder == own.folder and p not in unlike]
    if sum(map(is_filled, beside)) >= FEWEST_FOR_AFFIX:  # their URLs may tell them from the rest
        beside = list(filter(is_filled, beside))
    known = set(map(values_of, (*examples, *beside)))
    known = known if len(known) > _MOST * len(beside) else set()  # or equal values prove no copy
    if len(beside) >= _FEWEST_PEERS:
        close = [
            p for p in sample if likeness[p].is_close and shape_of(p.url).folder not in folders
        ]
        unlike |= listings_among(close, [examples[0], *beside], anchors)
    elsewhere = (
        p for p in _alike_elsewhere(examples[0], likeness, nearest, anchors) if p not in unlike
    )
    possible = [page for page in elsewhere if is_filled(page) and values_of(page) not in known]
    wanted = [*examples, *beside, *(page for page in possible if is_sure(page))]

    others = [page for page in sample if page not in wanted]
    unwanted = [page.url for page in others if page not in possible]
    pattern = pattern_for([page.url for page in wanted], unwanted)
    matched = [page for page in others if re.search(pattern, page.url)]
    unlike |= {p for p in matched if shape_of(p.url).folder != own.folder and not is_filled(p)}
    of_other_kinds = [page for page in matched if page in unlike]
    pages = [*wanted, *(page for page in matched if page not in unlike)]
    # With nothing fixed in the path, the pages that are not in the sample may be of any kind.
    is_open = own.segments == 1 and not own.parameters and len(wanted) >= PAGES // 2
    marker = marker_for(anchors, pages, of_other_kinds or (unlike if is_open else ()))
    return Kind(pages, pattern, marker, of_other_kinds)


def listing_kind(
    examples: Sequence[SamplePage], sample: Sequence[SamplePage], rows: Mapping[SamplePage, int]
) -> Kind:
    """The pages with rows like the example's, but for the sorted and filtered views of them."""
    example, own = examples[0], shape_of(examples[0].url)
    frames = {own.frame, *(shape_of(page.url).frame for page in sample if rows[page] > 1)}
    listings = [p for p in sample if rows[p] and _language(p) == _language(example)]
    plain = [page for page in listings if shape_of(page.url).parameters <= own.parameters]
    steps = (
        shape_of(url).parameters - shape_of(page.url).parameters
        for page in (example, *plain)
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
        shape = shape_of(page.url)
        if shape.folder == own.folder or not like.is_close or _language(page) != _language(example):
            continue
        is_variant = shape.parameters > own.parameters and page.kept.canonical_url != page.url
        if is_variant or (has_own_heading and page.is_copy) or lists_such(page, example, anchors):
            continue
        foreign = [name for name in page.classes.keys() - usual if not re.search(r"\d", name)]
        if shape.frame == own.frame or len(foreign) <= _FOREIGN * len(page.classes.keys() - shared):
            yield page


def _language(page: SamplePage) -> str:
    return (page.kept.language or "").lower()
