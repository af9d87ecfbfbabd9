"""Which pages are of the example's kind, and the URL rule that picks them."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from turbohtml import Element

from linksieve.extensions.learn.patterns import escape
from linksieve.reports.selectors.locators import literal
from linksieve.reports.selectors.sample import PAGES, SamplePage
from linksieve.reports.selectors.template import PLAIN_NAME, children_of, outwards
from linksieve.reports.selectors.url_shapes import pattern_for, shape_of

# The share of the kind's signs that a page needs: in the example's folder, beside an example that
# is in no folder, and elsewhere. To leave a page out is worse than to give it an item.
_IN_FOLDER, _AT_TOP, _ELSEWHERE = 0.3, 0.55, 0.85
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


class Kind(NamedTuple):
    pages: list[SamplePage]  # that give items, the examples first
    pattern: str
    marker: str | None  # where the URL does not tell, a selector that only these pages match
    strangers: list[SamplePage]  # pages of other kinds that the pattern matches


def kind_of(
    examples: Sequence[SamplePage], anchors: Sequence[Element], sample: Sequence[SamplePage]
) -> Kind:
    """`anchors` are the elements with the first example's values."""
    scores, nearest = _scores(examples[0], _signs(anchors), sample)
    wanted = [*examples, *_pages_alike(examples[0], scores, nearest)]
    others = [page for page in sample if page not in wanted]
    pattern = pattern_for([page.url for page in wanted], [page.url for page in others])
    unlike = [page for page in others if scores[page] < _needed_beside(examples[0])]
    matched = [page for page in others if re.search(pattern, page.url)]
    strangers = [page for page in matched if page in unlike]
    pages = [*wanted, *(page for page in matched if page not in unlike)]
    # With nothing fixed in the path, the pages that are not in the sample may be of any kind.
    own = shape_of(examples[0].url)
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


def _needed_beside(example: SamplePage) -> float:
    return _IN_FOLDER if any(shape_of(example.url).folder[1:]) else _AT_TOP


def _pages_alike(
    example: SamplePage, scores: Mapping[SamplePage, float], nearest: Sequence[SamplePage]
) -> Iterator[SamplePage]:
    own = shape_of(example.url)
    usual = set[str]().union(*(page.classes for page in (example, *nearest)))
    shared = set(example.classes).intersection(*(page.classes for page in scores))
    has_own_heading = len({page.kept.h1 for page in (example, *nearest)}) > 1
    for page, score in scores.items():
        shape = shape_of(page.url)
        if shape.folder == own.folder:
            yield from [page] * (score >= _needed_beside(example))
        elif score >= _ELSEWHERE and _language(page) == _language(example):
            is_variant = shape.parameters > own.parameters and page.kept.canonical_url != page.url
            is_copy = is_variant or (has_own_heading and page.is_copy)
            foreign = [name for name in page.classes.keys() - usual if not re.search(r"\d", name)]
            is_alike = len(foreign) <= _FOREIGN * len(page.classes.keys() - shared)
            yield from [page] * (not is_copy and (shape.frame == own.frame or is_alike))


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


def _scores(
    example: SamplePage, signs: Sequence[Sign], sample: Sequence[SamplePage]
) -> tuple[dict[SamplePage, float], list[SamplePage]]:
    """Each page's share of the signs of the example's nearest pages, without the site's own."""
    has = {page: {sign for sign in signs if sign.is_on(page)} for page in sample}
    frame = shape_of(example.url).frame
    alike = [page for page in sample if shape_of(page.url).frame == frame] or list(sample)
    # What a home page has too is the site's. So is what pages at several other forms of URL have.
    unlike = [page for page in sample if shape_of(page.url).frame != frame]
    if len({shape_of(page.url).frame for page in unlike}) < _FEWEST_FORMS:
        unlike = [page for page in unlike if page.kept.depth == 0]
    telling = {
        sign
        for sign in set[Sign]().union(*has.values())
        if not unlike or sum(sign in has[page] for page in unlike) < _OF_THE_SITE * len(unlike)
    }
    best = max((len(has[page] & telling) for page in alike), default=0)
    nearest = [page for page in alike if len(has[page] & telling) >= _NEAREST * best]
    core = {s for s in telling if sum(s in has[page] for page in nearest) >= _MOST * len(nearest)}
    if not core:  # the site has one template, so only the URL can tell
        folder = shape_of(example.url).folder
        return {
            page: 1 if shape_of(page.url).folder == folder else _AT_TOP for page in has
        }, nearest
    return {page: len(has[page] & core) / len(core) for page in sample}, nearest


def _signs(anchors: Sequence[Element]) -> list[Sign]:
    """Of the anchors and their ancestors first, and then of the siblings of these."""
    spine = list(dict.fromkeys(each for anchor in anchors for each in outwards(anchor)))
    siblings = [s for each in spine for s in children_of(each.parent)[:_SIBLINGS]]
    signs = [sign for each in (*spine, *siblings) for sign in _signs_of(each)]
    texts = (
        " ".join(text.split()) for each in siblings for text in islice(each.stripped_strings, 1)
    )
    signs += (Sign(text, is_text=True) for text in texts if len(text) <= _LONGEST_TEXT)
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
