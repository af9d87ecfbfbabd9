"""Is a block that differs noise, template or content? This is the one place that decides.

Noise needs two of three things: a sign in the block's wording (`core/parse/signs.py`), a place
outside the content, and the site's evidence that the block changes on most pages that have it.
A few signs are enough by themselves. When in doubt, a block is content.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from linksieve.core.parse.places import Place
from linksieve.core.parse.signs import HALF_DAY, Sign, is_near
from linksieve.extensions.comparison.alignment import Block, Edit

_K = TypeVar("_K")
Nature = Literal["noise", "template", "content"]

_MANY_PAGES = 3  # two may agree by chance
_SURELY_MANY = 10  # so many speak for the pages that were not requested again
_VARIED = 8  # distinct changes that show a value to be each page's own
_LAG = 5  # seconds between making a page and storing it
_EXAMPLES = 3
_MOST_TALLIES = 100_000  # then the rarest are forgotten, which can only report more


class Side(NamedTuple):
    """A block that an edit removed or added, as it is recognized on other pages."""

    is_added: bool
    masked: int


class TemplateBlocks(NamedTuple):
    """The blocks that were removed from and added to the same pages."""

    sides: frozenset[Side]
    pages: int
    examples: list[str]


class Unchanged(NamedTuple):
    """By a block's key, about how many pages have it just as before."""

    requested: Counter[int]  # of those that both crawls requested
    in_all: Counter[int]


@dataclass(frozen=True)
class Verdicts:
    """What a site's evidence came to."""

    noise: frozenset[int]
    template: Sequence[TemplateBlocks]
    template_sides: frozenset[Side]

    def nature_of(self, edit: Edit, elapsed: float) -> Nature:
        """`elapsed` is the time between the two fetches of its page."""
        if is_noise_on_its_page(edit, elapsed) or noise_key(edit, elapsed) in self.noise:
            return "noise"
        sides = sides_of(edit)
        is_template = all(s in self.template_sides and _may_be_template(b) for s, b in sides)
        return "template" if is_template else "content"


@dataclass(slots=True)
class _Tally:
    pages: int = 0
    page_set: int = 0  # a hash of all of them
    examples: list[str] = field(default_factory=list)
    values: set[int] = field(default_factory=set)
    noise_key: int | None = None
    is_on_home: bool = False
    is_on_unedited_page: bool = False
    needs_home: bool = False
    needs_most: bool = False

    @property
    def is_site_wide(self) -> bool:
        return self.is_on_home or not self.needs_home


class Evidence:
    """It is given the edits of each page in turn."""

    def __init__(self) -> None:
        self._keys: defaultdict[int, _Tally] = defaultdict(_Tally)
        self._sides: defaultdict[Side, _Tally] = defaultdict(_Tally)

    def add(self, url: str, edits: Sequence[Edit], elapsed: float, *, is_home: bool) -> None:
        """The edits are those that are not noise on their page."""
        tallies: dict[int, _Tally] = {}
        is_edited = False
        for edit in edits:
            key = noise_key(edit, elapsed)
            if key is not None and id(tally := self._keys[key]) not in tallies:
                tallies[id(tally)] = _note_value(tally, edit)
            for side, block in sides_of(edit):
                if _may_be_template(block):
                    tally = self._sides[side]
                    tallies[id(tally)] = _note_side(tally, block, key)
                elif key is None:
                    is_edited = True
        for tally in tallies.values():
            tally.pages += 1
            tally.page_set ^= hash(url)
            tally.is_on_home |= is_home
            tally.is_on_unedited_page |= not is_edited
            if len(tally.examples) < _EXAMPLES:
                tally.examples.append(url)
        if len(self._keys) + len(self._sides) > _MOST_TALLIES:
            self._forget_the_rarest()

    def verdicts(
        self, known: Collection[int], pages: int, count: Callable[[set[int]], Unchanged]
    ) -> Verdicts:
        """`known` is the noise of earlier runs, and `pages` the number that both crawls have."""
        varying = {key for key, tally in self._keys.items() if _is_varying(tally)}
        doubted = varying | (self._keys.keys() & set(known))
        noise = set(known)
        unchanged = count(doubted) if doubted else Unchanged(Counter(), Counter())
        for key in doubted:
            changed = self._keys[key].pages
            others = unchanged.requested if changed >= _SURELY_MANY else unchanged.in_all
            if key in varying and changed > others[key]:
                noise.add(key)
            elif _MANY_PAGES * changed <= unchanged.requested[key]:
                noise.discard(key)  # it has stopped changing, or an edit once looked like noise
        template = self._template(noise, pages)
        sides = frozenset(side for blocks in template for side in blocks.sides)
        return Verdicts(frozenset(noise), template, sides)

    def _template(self, noise: set[int], pages: int) -> list[TemplateBlocks]:
        groups: defaultdict[int, list[Side]] = defaultdict(list)
        for side, tally in self._sides.items():
            is_on_most = 2 * tally.pages > pages
            # A line such as "last edited today" changes only along with the content.
            is_apart = is_on_most or (tally.is_on_unedited_page and not tally.needs_most)
            is_on_many = tally.pages >= max(2, min(_MANY_PAGES, pages))
            if is_on_many and is_apart and tally.is_site_wide and tally.noise_key not in noise:
                groups[tally.page_set].append(side)
        tallies = ((self._sides[sides[0]], frozenset(sides)) for sides in groups.values())
        return [TemplateBlocks(sides, tally.pages, tally.examples) for tally, sides in tallies]

    def _forget_the_rarest(self) -> None:
        fewest = 1
        while len(self._keys) + len(self._sides) > _MOST_TALLIES // 2:
            fewest *= 2
            self._keys, self._sides = _common(self._keys, fewest), _common(self._sides, fewest)


def is_noise_on_its_page(edit: Edit, elapsed: float) -> bool:
    old, new = edit
    if not (old and new):
        return False
    if old.mark.steady == new.mark.steady:
        return True
    if old.mark.masked != new.mark.masked or not _ages_agree(old, new, elapsed):
        return False
    if (old.place.is_outside and new.place.is_outside) or _is_exact_age(old, new, elapsed):
        return True
    has_moved = old.mark.seconds != new.mark.seconds
    keeps_time = is_near(new.mark.seconds - old.mark.seconds - elapsed, HALF_DAY)
    return bool(old.mark.kinds & new.mark.kinds & Sign.CLOCK) and has_moved and keeps_time


def noise_key(edit: Edit, elapsed: float) -> int | None:
    """The key of a block that is noise if it changes like this throughout the site."""
    old, new = edit
    if not (old and new) or old.key != new.key or not _ages_agree(old, new, elapsed):
        return None
    kinds = old.mark.kinds | new.mark.kinds
    if old.mark.masked == new.mark.masked:
        return None if kinds & Sign.STAMP else new.key  # a date in the content is content
    is_outside = old.place.is_outside and new.place.is_outside
    return new.key if is_outside and not kinds & Sign.FIGURE else None


def sides_of(edit: Edit) -> Iterator[tuple[Side, Block]]:
    old, new = edit
    # Where only a doubtful part differs, that part is what was edited.
    is_masked_alike = old and new and old.mark.masked == new.mark.masked
    for is_added, block in ((False, old), (True, new)):
        if block:
            yield Side(is_added, block.mark.steady if is_masked_alike else block.mark.masked), block


def _ages_agree(old: Block, new: Block, elapsed: float) -> bool:
    """A bare length of time is a sign only if it has grown by the time that passed."""
    if not new.mark.kinds & Sign.AGE:
        return True
    growth = new.mark.seconds - old.mark.seconds
    return growth > 0 and abs(growth - elapsed) <= max(old.mark.step, new.mark.step) + _LAG


def _is_exact_age(old: Block, new: Block, elapsed: float) -> bool:
    """It agrees too closely for chance. Whole hours may be a delivery time that went up a day."""
    is_fine = 4 * (max(old.mark.step, new.mark.step) + _LAG) <= elapsed
    return bool(new.mark.kinds & Sign.AGE and new.mark.seconds % 3600) and is_fine


def _may_be_template(block: Block) -> bool:
    if block.place == Place.UNKNOWN:
        return not block.mark.kinds & Sign.FIGURE
    return block.place.is_outside


def _note_value(tally: _Tally, edit: Edit) -> _Tally:
    old, new = edit
    assert old and new
    # What lies beside `main` may be about the page's subject, unless the home page has it too.
    tally.needs_home |= new.place == Place.BESIDE and old.mark.masked != new.mark.masked
    if len(tally.values) < _VARIED:
        tally.values.add(hash((old.text, new.text)))
    return tally


def _note_side(tally: _Tally, block: Block, key: int | None) -> _Tally:
    is_figure_beside = block.place == Place.BESIDE and bool(block.mark.kinds & Sign.FIGURE)
    tally.needs_home |= is_figure_beside or block.place == Place.UNKNOWN
    tally.needs_most |= block.place == Place.UNKNOWN
    tally.noise_key = tally.noise_key if key is None else key
    return tally


def _is_varying(tally: _Tally) -> bool:
    """It changed on many pages, and on each in its own way."""
    is_varied = len(tally.values) >= max(2, min(tally.pages // 2, _VARIED))
    return tally.pages >= _MANY_PAGES and is_varied and tally.is_site_wide


def _common(tallies: dict[_K, _Tally], fewest: int) -> defaultdict[_K, _Tally]:
    return defaultdict(_Tally, {key: t for key, t in tallies.items() if t.pages >= fewest})
