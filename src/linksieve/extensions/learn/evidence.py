"""What is known of each URL: how it came about, what links to it, and what its page was worth."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Protocol

from linksieve.core.store.answers import PageAnswer
from linksieve.core.store.hashes import Hashes
from linksieve.extensions.learn import lists
from linksieve.extensions.learn.derivation import Derivation, Names
from linksieve.extensions.learn.parts import Param, parts_of, series_of
from linksieve.extensions.learn.worth import Appraiser, Worth, is_evidence

# The flags of a URL.
LINKED = 1  # from any page
NEAR = 2  # linked from a real page
NEXT = 4  # the next page of a list that still has other items on each page
CHOICE = 8  # one of a page's several ways to filter or sort
WAY = 16  # it is no real page, but one was reached only through it
CURSOR = 32  # it is `NEXT` by the look of its URL alone
MORE = 64  # it is `NEXT` after a real page, and so is as real
REFUSED = 128

_LIST = 3  # new items on a page
_LONG_LIST = 10  # such items in a series, after which a new page number is no content
_MOST_SERIES = 20_000


class Page(Protocol):
    """An admitted URL."""

    @property
    def id(self) -> int: ...
    @property
    def url(self) -> str: ...
    @property
    def parent(self) -> int | None: ...
    @property
    def level(self) -> int: ...


class Column:
    """A byte for each URL, by its id."""

    def __init__(self) -> None:
        self._runs: defaultdict[int, bytearray] = defaultdict(partial(bytearray, 1024))

    def __getitem__(self, task: int) -> int:
        return self._runs[task >> 10][task & 1023]

    def __setitem__(self, task: int, value: int) -> None:
        self._runs[task >> 10][task & 1023] = value


class Evidence:
    """It takes answers as they come, and keeps no URL: `locate` gives one by its id."""

    def __init__(self, locate: Callable[[int], Page | None], *, is_logged_in: bool) -> None:
        self.locate = locate
        self.flags = Column()
        self._derivations = Column()
        self._worths = Column()
        self._names = Names()
        self._appraiser = Appraiser(is_logged_in=is_logged_in)
        self._seen = Hashes()
        self._items_in_series: Counter[str] = Counter()

    def parent_of(self, page: Page) -> Page | None:
        return self.locate(page.parent) if page.parent and page.level else None

    def derivation(self, page: Page, found_on: Page | None = None) -> Derivation:
        if not (known := self._derivations[page.id]):
            parent = (found_on if page.level else None) or self.parent_of(page)
            known = self._names.derivation(page.url, parent.url if parent else None)
            self._derivations[page.id] = known
        return Derivation(known)

    def worth(self, task: int) -> Worth | None:
        return Worth(known) if (known := self._worths[task]) else None

    def is_useful(self, task: int) -> bool:
        return 0 < self._worths[task] < Worth.REPEAT or bool(self.flags[task] & WAY)

    def is_page(self, task: int) -> bool:
        """Whether it has content, or a name of its own. A table may have shown its text before."""
        if self._derivations[task] == Derivation.OWN:
            return 0 < self._worths[task] < Worth.NOINDEX
        return self.has_content(task)

    def has_content(self, task: int) -> bool:
        return 0 < self._worths[task] < Worth.LITTLE

    def is_near(self, page: Page) -> bool:
        """Otherwise only useless pages link to it. That is how every trap grows."""
        if self.flags[page.id] & NEAR or not (page.parent and page.level):
            return True
        if self._worths[page.id]:  # it stays as it was when it answered
            return False
        # A noindex list of recent changes may be the way to a page, and still link to many tools.
        worth = self._worths[page.parent]
        return not worth or (self.is_useful(page.parent) and worth < Worth.NOINDEX)

    def is_mode(self, param: Param) -> bool:
        """Whether several pages offer this word, as `action=print`, so that it names none."""
        return hash(("mode", param)) in self._seen

    def add_answer(
        self, page: Page, answer: PageAnswer, links: Sequence[Page], labels: lists.Labels
    ) -> list[Page]:
        """Gives the pages that it shows to be ways to content."""
        if not is_evidence(answer):
            return []
        self.flags[page.id] |= NEAR * self.is_near(page)
        self.derivation(page)
        is_nested = self._is_nested(page, answer, links)
        found = [link for link in links if not self._derivations[link.id]]
        for link in found:
            self.derivation(link, page)
        has_other_items = self._read_items(page, answer, links)
        if is_nested:
            self._derivations[page.id] = Derivation.NESTED
        elif self._derivations[page.id] == Derivation.NESTED and answer.state == "fetched":
            self._derivations[page.id] = Derivation.OWN

        if not 0 < self._worths[page.id] < Worth.REPEAT:  # if fetched again, it would repeat itself
            parent_url = parent.url if (parent := self.parent_of(page)) else None
            worth = self._appraiser.worth(page.url, parent_url, answer, self.derivation(page))
            self._worths[page.id] = worth
        self._pass_on_derivation(page, found)
        is_near = self._mark_links(page, [link for link in links if not self._worths[link.id]])
        if has_other_items and is_near:
            self._mark_next_pages(page, links, labels)
        return list(self._ways_to(page)) if self.is_page(page.id) else []

    def _is_nested(self, page: Page, answer: PageAnswer, links: Iterable[Page]) -> bool:
        """Whether a shorter path gave the same text, and its links have no new name."""
        if (parts := parts_of(page.url)).params or not answer.text_hash:
            return False
        text, segments = (parts.origin, answer.text_hash), parts.segments
        self._seen.add(hash((text, *segments)))
        shorter = (
            hash((text, *segments[:length])) in self._seen for length in range(len(segments))
        )
        return any(shorter) and all(self._names.has_segments_of(link.url) for link in links)

    def _read_items(self, page: Page, answer: PageAnswer, links: Iterable[Page]) -> bool:
        """Whether no earlier page linked to just the same items. Notes a list that has run out."""
        series, derivation = series_of(page.url), self._derivations[page.id]
        items = frozenset(
            link.id
            for link in links
            if self._derivations[link.id] == Derivation.OWN or self.is_page(link.id)
            if "#" not in series or series_of(link.url) != series
        )
        has_other_items = self._seen.add(hash(items))
        if "#" not in series or not page.level:
            return has_other_items
        is_same_text = not self._seen.add(hash((series, answer.text_hash)))
        if (new := sum(not self.flags[task] & LINKED for task in items)) >= _LIST:
            if len(self._items_in_series) > _MOST_SERIES:
                self._items_in_series.clear()
            self._items_in_series[series] += new
        elif not has_other_items and self._items_in_series[series] >= (
            _LIST if is_same_text else _LONG_LIST
        ):
            is_further = (parent := self.parent_of(page)) and series_of(parent.url) == series
            self._derivations[page.id] = Derivation.PAST_THE_END if is_further else derivation
        return has_other_items

    def _pass_on_derivation(self, page: Page, found: Iterable[Page]) -> None:
        """To the URLs that continue an empty list, or a path that leads in a circle."""
        derivation = self._derivations[page.id]
        for link in () if self.is_useful(page.id) else found:
            if (derivation == Derivation.NESTED and "?" not in link.url) or (
                derivation == Derivation.PAST_THE_END and series_of(link.url) == series_of(page.url)
            ):
                self._derivations[link.id] = derivation

    def _is_real(self, page: Page) -> bool:
        is_more = self.flags[page.id] & MORE and self._worths[page.id] == Worth.REPEAT
        if is_more and self._derivations[page.id] != Derivation.PAST_THE_END:
            return True
        return not page.level or self.is_useful(page.id) or self.is_page(page.id)

    def _mark_links(self, page: Page, links: Sequence[Page]) -> bool:
        """These have not answered. True if the page is real, or near a real one."""
        flags = self.flags
        is_real = self._is_real(page)
        is_near = is_real or bool(flags[page.id] & NEAR)
        queries = {link.id: link.url for link in links if "?" in link.url}
        if is_real and queries:
            self._note_modes(url for task, url in queries.items() if not flags[task] & LINKED)
            for task in lists.choices(queries):
                flags[task] |= 0 if flags[task] & NEAR else CHOICE
        leads_on = is_real or (is_near and self._worths[page.id] == Worth.REDIRECT)
        for link in links:
            flags[link.id] |= LINKED | NEAR * leads_on
        return is_near

    def _mark_next_pages(self, page: Page, links: Sequence[Page], labels: lists.Labels) -> None:
        others = {link.id: link.url for link in links if lists.is_same_list(page.url, link.url)}
        if all(self._worths[task] for task in others):
            return
        marks = dict.fromkeys(lists.next_pages(page.url, others, labels), NEXT | NEAR) or {
            task: NEXT | NEAR | CURSOR
            for task in lists.cursors(page.url, others)
            if self._derivations[task] in (Derivation.OWN, Derivation.VALUE)
            or lists.is_offset(page.url, others[task])
        }
        for task, mark in marks.items():
            self.flags[task] |= 0 if self._worths[task] else mark | MORE * self._is_real(page)

    def _note_modes(self, urls: Iterable[str]) -> None:
        for param in {param for url in urls for param in parts_of(url).params}:
            if param.is_word and not self._seen.add(hash(("offered", param))):
                self._seen.add(hash(("mode", param)))

    def _ways_to(self, page: Page) -> Iterator[Page]:
        while not self.flags[page.id] & NEAR and (way := self.parent_of(page)):
            if self.is_useful(way.id) or self.is_page(way.id):
                return
            self.flags[way.id] |= WAY
            yield (page := way)
