"""Telling a page that has been closed from a crawler that has been shut out.

Either answers 401 or 403. Which it is shows only once the rest of the site has answered.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from linksieve.core import urls
from linksieve.core.fetch.task import FetchResult
from linksieve.core.store import refresh
from linksieve.core.store.writer import Writer

# One page is never "most pages". Where there is no stored page to lose, it takes more.
_FEWEST_WITH_COPIES, _FEWEST = 2, 5


class Denial(NamedTuple):
    task: int
    result: FetchResult
    has_copy: bool  # which is kept, marked stale, until it is known to be gone
    is_temporary: bool  # however the rest of the site answers, as a challenge is
    is_asked_again: bool

    @property
    def may_be_gone(self) -> bool:
        return self.has_copy and not self.is_temporary


class Denials:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._by_origin: defaultdict[str, list[Denial]] = defaultdict(list)

    def add(self, url: str, denial: Denial) -> None:
        self._by_origin[urls.origin_of(url)].append(denial)
        if denial.may_be_gone:  # should the run end before the rest has answered
            self._writer.ask_again(denial.task)

    def settle(self, *, in_update: bool) -> Iterator[tuple[str, list[Denial], bool]]:
        """Each origin, its denials, and whether they are most of its pages."""
        while self._by_origin:
            origin, denials = self._by_origin.popitem()
            copies = sum(each.has_copy for each in denials)
            are_many = copies >= _FEWEST_WITH_COPIES or len(denials) >= _FEWEST
            answered = refresh.pages_answered(self._writer, origin, in_update=in_update)
            yield origin, denials, are_many and len(denials) > answered
