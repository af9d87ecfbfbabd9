"""How like the example a page is, by the markup around the example's values."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from turbohtml import Element

from linksieve.reports.selectors.locators import literal
from linksieve.reports.selectors.sample import SamplePage
from linksieve.reports.selectors.template import (
    PLAIN_NAME,
    Template,
    Unit,
    children_of,
    line_of,
    outwards,
)
from linksieve.reports.selectors.url_shapes import shape_of
from linksieve.reports.sequences import grouped

MARKERS = ("html:has(", "/html[")  # how those of `marker_for` begin

# The share of the kind's signs that a page needs: in the example's folder, beside an example that
# is in no folder, and elsewhere. To leave a page out is worse than to give it an item.
_IN_FOLDER, _AT_TOP, _ELSEWHERE = 0.3, 0.55, 0.85
_MANY = 4  # signs; fewer may be those of a category, or of a part that not all pages have
_NEAREST, _MOST, _OF_THE_SITE = 0.75, 0.7, 0.9
_NEARLY_ALL = 0.9
_FEWEST_FORMS = 3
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

    def count_on(self, page: SamplePage) -> int:
        if self.is_text:
            return sum(" ".join(t.split()) == self.written for t in page.tree.stripped_strings)
        return len(page.tree.select(self.written))


class Likeness(NamedTuple):
    """Of a page to the example."""

    share: float  # of the kind's signs, those that it has
    missing: int  # the others
    anchors: float  # of the elements with the example's values, the share that it has

    @property
    def is_close(self) -> bool:
        return self.share > _AT_TOP and self.anchors >= 0.5

    @property
    def is_sure(self) -> bool:
        return self.share >= _ELSEWHERE

    def is_unlike(self, *, has_folder: bool) -> bool:
        if has_folder:
            return self.share < _IN_FOLDER and (self.anchors < 0.5 or self.missing >= _MANY)
        is_far = self.share < _AT_TOP and (self.anchors <= 0.5 or self.missing >= _MANY)
        return is_far or self.anchors < 0.5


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


def likeness_to(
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


def lists_such(page: SamplePage, example: SamplePage, anchors: Sequence[Element]) -> bool:
    """Whether it has many of what the example has one of, as a blog's front page has posts."""
    named = (sign.written for each in anchors for sign in islice(_signs_of(each), 1))
    counts = [[len(p.tree.select(css)) for p in (page, example)] for css in named if ">" not in css]
    return 2 * sum(there > 2 * here for there, here in counts) > len(counts)


def listings_among(
    pages: Sequence[SamplePage], peers: Sequence[SamplePage], anchors: Sequence[Element]
) -> set[SamplePage]:
    """Those that list the peers, which are the example and the pages like it in its folder.

    A listing repeats the label or the markup of a value that the peers have once, and links to as
    many pages in their folder. A thread repeats its authors too, but so do its peers. If no value
    is repeated, archives at another form of URL are known by their links and their one heading.
    """
    example, folder = peers[0], shape_of(peers[0].url).folder
    signs = {sign for anchor in anchors for sign in _signs_of(anchor)}
    signs |= {Sign(label, is_text=True) for a in anchors if (label := _label_of(a, example))}
    single = [
        sign
        for sign in signs
        if sign.count_on(example) == 1
        and sum(sign.count_on(peer) <= 1 for peer in peers) >= _NEARLY_ALL * len(peers)
    ]

    has_own_heading = len({peer.kept.h1 for peer in peers}) >= _NEARLY_ALL * len(peers)

    def is_listing(page: SamplePage, shares_heading: bool) -> bool:
        repeats = [count for sign in single if (count := sign.count_on(page)) > 1]
        linked = sum(shape_of(url).folder == folder for url in page.links)
        return min(repeats) <= linked if repeats else shares_heading and linked > 1

    # Its folder tells a listing with one entry, and a post with unusually many comments.
    found: set[SamplePage] = set()
    for group in grouped(pages, lambda page: shape_of(page.url).folder).values():
        is_other_form = shape_of(group[0].url).frame != shape_of(example.url).frame
        heading = group[0].kept.h1 if has_own_heading and is_other_form and len(group) > 2 else None
        shares_heading = bool(heading) and all(page.kept.h1 == heading for page in group)
        listings = [page for page in group if is_listing(page, shares_heading)]
        if 2 * len(listings) > len(group):
            found.update(group)
        elif is_other_form:
            found.update(listings)
    return found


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
