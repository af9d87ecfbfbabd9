"""What sorts of URL have been requested so far."""

from linksieve.extensions.learn.candidates import Candidate
from linksieve.extensions.learn.groups import Name, Param


class Tried:
    def __init__(self) -> None:
        self._kinds: set[str] = set()
        self._names: set[Name] = set()
        # Of the pages whose URLs are the same but for one parameter: the first to answer, and
        # until then the first to be requested.
        self._originals: dict[str, Candidate] = {}
        # Parameters with a word as their value: the page with content whose links had one, or None
        # once a second has. Such a value, as in `action=print`, is a mode of the site.
        self._offered_by: dict[Param, Candidate | None] = {}
        self._in_useful: set[Param] = set()
        self._in_useless: set[Param] = set()

    def consider(self, page: Candidate) -> None:
        """Call when the URL is next to be requested."""
        if page.worth is None and self._originals.get(page.url) is not page:
            page.has_new_name = not self._names.issuperset(page.parts.names())

    def add(self, page: Candidate, *, has_answered: bool = False) -> None:
        self._kinds.add(page.kind)
        if page.has_new_name:
            self._names.update(page.parts.names())
        for url in (page.url, page.parts.without(()), *page.reductions.values()):
            if self._originals.setdefault(url, page).worth is None and has_answered:
                self._originals[url] = page

    def add_useless(self, page: Candidate) -> None:
        self._in_useless.update(page.parts.params)

    def add_useful(self, page: Candidate) -> None:
        self._in_useful.update(page.parts.params)
        for link in () if page.is_way else page.links:
            for param in link.parts.params if link.parent is page and "?" in link.url else ():
                is_word = not any(map(str.isdigit, param.value))
                if is_word and self._offered_by.setdefault(param, page) is not page:
                    self._offered_by[param] = None

    def modes_of(self, page: Candidate) -> list[Param]:
        return [p for p in page.parts.params if self._offered_by.get(p, page) is None]

    def is_new_sort(self, page: Candidate) -> bool:
        """Whether it is the first of its kind, or the first in one of its modes."""
        return page.kind not in self._kinds or not self._names.issuperset(self.modes_of(page))

    def has_good_mode(self, page: Candidate) -> bool:
        """Whether it is in a mode whose pages have all been useful."""
        return any(p in self._in_useful and p not in self._in_useless for p in self.modes_of(page))

    def originals_of(self, page: Candidate) -> dict[str, Candidate]:
        """For each parameter, the earlier page whose URL differs only in that parameter."""
        return {
            name: original
            for name, url in page.reductions.items()
            if (original := self._originals.get(url, page)) is not page
        }
