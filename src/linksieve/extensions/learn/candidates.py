"""An admitted URL, and what its place in the link graph says of it before it is fetched."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from itertools import chain, islice

from linksieve.extensions.learn.groups import Name, UrlParts, numbers_of, series_of

_NEAR_ANCESTORS = 4
# Pages in a row, each found on the last. A tree of numbered pages is seldom as deep.
_LONG_CHAIN = 12
# Links of one kind on a page. Fewer are rather that page's own tools, such as edit and print.
_LONG_LIST = 8
_NEARLY_ALL = 0.8
_DATE = re.compile(r"(?<=[/=_-])[12]\d{3}(?:[-/_.]|%2F)(?:0?[1-9]|1[0-2])(?![^-/_.&;%])")
_NUMERIC = re.compile(r"(?:[-\d=_.]|%2F)+")


class Worth(Enum):
    """What a page brought by itself. Each value can follow a count, as in "3 noindex"."""

    TEXT = "with new text"
    LITTLE_TEXT = "with a new name or number"
    NOINDEX = "noindex"
    CANONICAL = "with another page as canonical"
    REPEAT = "with repeated text"
    ERROR = "with an error status"
    REDIRECT = "redirected"
    NOT_HTML = "not HTML"


@dataclass(eq=False)
class Candidate:
    id: int
    url: str
    is_seed: bool = False  # a start URL or a sitemap entry
    parent: "Candidate | None" = field(default=None, repr=False)  # where it was first found
    # The page through which it is best reached: a useful one, if any such links to it.
    referrer: "Candidate | None" = field(default=None, repr=False)
    has_new_name: bool = True  # a part of its URL was in none that was requested before

    # Once it has answered:
    worth: Worth | None = None
    title: str | None = None
    links: Sequence["Candidate"] = field(default=(), repr=False)
    answered_as: int = 0  # its place in the order of answers
    has_content: bool = False
    is_way: bool = False  # it has no content, but some was reached only through it

    @property
    def is_useful(self) -> bool:
        return self.has_content or self.is_way or self.is_seed

    @property
    def is_linked_from_content(self) -> bool:
        return self.referrer is None or self.referrer.has_content or self.referrer.is_seed

    @cached_property
    def parts(self) -> UrlParts:
        return UrlParts.of(self.url)

    @cached_property
    def kind(self) -> str:
        return self.parts.kind()

    @cached_property
    def series(self) -> str:
        return series_of(self.url)

    @cached_property
    def reductions(self) -> dict[str, str]:
        """For each parameter, what is left of the URL if that parameter does not matter."""
        if not ((tokens := self.parts.tokens()) or self.parts.params):
            return {}
        # A session's id and a time stamp change together, so neither could be tested alone.
        together = tokens & self.parent.tokens_handed_on if self.parent and tokens else set()
        return {
            name: self.parts.without(together if name in together else (name,))
            for name in (*(param.name for param in self.parts.params), *tokens)
        }

    @property
    def looks_generated(self) -> bool:
        return self.is_recombined or self.ends_long_chain

    @property
    def is_recombined(self) -> bool:
        """Whether it is made of the parts of other URLs, as facets and views of views are.

        That is so if the pages above its parent had all those parts on offer. It is not enough
        that other URLs had them: `/v2/install` and `/fr/about` are pages in their own right.
        Queries combine more freely, so there it is enough, unless a new page vouches for the URL.
        """
        parent = self.parent
        if parent is None or parent.parent is None or self.parts.is_file:
            return False
        is_vouched_for = parent.has_new_name and parent.has_content
        if self.parts.params and not (self.has_new_name or is_vouched_for):
            return True
        new = self.parts.names()
        if parent.worth is not Worth.TEXT and _DATE.search(self.url) and _DATE.search(parent.url):
            new = {name for name in new if not _NUMERIC.fullmatch(name[1])}  # as in a calendar
        for page in islice(parent.ancestors(), _NEAR_ANCESTORS):
            if not (new := new - page.names_on_offer):
                return True
        return False

    @property
    def ends_long_chain(self) -> bool:
        """Whether it lies behind many pages in a row that differ from it in numbers alone."""
        pages = list(islice(self.ancestors(), _LONG_CHAIN))
        return len(pages) == _LONG_CHAIN and all(page.series == self.series for page in pages)

    @property
    def is_listed(self) -> bool:
        """Whether it is a new item of a list on a page with content."""
        if self.referrer is None or not (self.has_new_name and self.is_linked_from_content):
            return False
        return self.referrer.kinds_linked[self.kind] >= _LONG_LIST

    @property
    def is_next_page(self) -> bool:
        """Whether it continues a listing whose last page had links to other content."""
        pages = list(islice(self.ancestors(), 2))
        if len(pages) < 2 or any(page.series != self.series for page in pages):
            return False
        places = zip(*(numbers_of(page.url) for page in (self, *pages)), strict=True)
        last, before = pages
        return sum(len(set(numbers)) > 1 for numbers in places) == 1 and any(
            link.has_content and link.series != self.series
            for link in set(last.links).difference(before.links)
        )

    @cached_property
    def names_on_offer(self) -> set[Name]:
        return self.parts.names().union(*(link.parts.names() for link in self.links))

    @cached_property
    def tokens_handed_on(self) -> set[str]:
        """The opaque parameters on its links to nearly every page, as a session's id would be."""
        tokens_to: dict[str, set[str]] = {}
        for link in self.links:
            tokens = link.parts.tokens()
            tokens_to.setdefault(link.parts.without(tokens), set()).update(tokens)
        uses = Counter(chain.from_iterable(tokens_to.values()))
        return {name for name, n in uses.items() if n >= max(2, _NEARLY_ALL * len(tokens_to))}

    @cached_property
    def kinds_linked(self) -> Counter[str]:
        return Counter(link.kind for link in self.links)

    def ancestors(self) -> Iterator["Candidate"]:
        page = self.parent
        while page is not None:
            yield page
            page = page.parent
