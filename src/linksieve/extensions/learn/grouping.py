"""The groups that a URL belongs to, and how much evidence it takes to skip each.

A URL is *near* if a real page links to it. Each page has only so many links, so near URLs cannot
keep a crawl from ending, and few sorts of them are ever skipped.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from linksieve.extensions.learn.derivation import Derivation, form_of_path, is_subject_of
from linksieve.extensions.learn.evidence import CHOICE, NEXT, Evidence, Page
from linksieve.extensions.learn.groups import Group, GroupKey, Groups, Threshold
from linksieve.extensions.learn.parts import (
    Param,
    UrlParts,
    namespace_of,
    parts_of,
    series_of,
    without_numbers,
)
from linksieve.extensions.learn.worth import Worth

_DECLARED = frozenset(worth for worth in Worth if worth.is_declared)
_COPIES = frozenset([Worth.COPY])
_VIEWS = "other views"

# For near URLs. The site must declare the samples useless, or they must be exact copies.
_TOOL = Threshold(_VIEWS, 3, 3, 20, _DECLARED)
_TOOL_WITH_VALUE = _TOOL._replace(counts_parents=True)
_SAME = Threshold(_VIEWS, 3, 3, 20, _COPIES)
_SORT = Threshold(_VIEWS, 4, 4, 20, _COPIES)
_TOKEN = Threshold("new tokens", 6, 6, 20, _COPIES, counts_parents=True)
_SECTION = Threshold("pages", 10, 10, 20, _DECLARED, counts_parents=True)
# For URLs whose form alone says that they are views.
_CHOICE, _CHOICE_MODE = Threshold(_VIEWS, 10, 4, 10), Threshold(_VIEWS, 4, 1, 10)
_REVISION = Threshold("other revisions", 8, 8, 3)
_ADDRESS = Threshold("return addresses", 6, 4, 3)
_NESTED = Threshold("nested paths", 10, 10, 3)
# For URLs to which only useless pages link.
_FILTER = Threshold("combinations", 10, 4, 3)
_VALUE = Threshold("new values", 40, 4, 3)
_SCRIPT = Threshold(_VIEWS, 12, 12, 20, _DECLARED)
_NAMESPACE = Threshold("pages", 10, 10, 20, _DECLARED)
# Only a page links to the next, so no later sample could correct a mistake. Each direction of a
# calendar gets a long row of pages, unless the rows multiply.
_CHAINS = {Derivation.DATE: "dates", Derivation.PAST_THE_END: "empty pages"}
_LONG_ROW, _AFTER_LONG_ROW, _IN_SHORT_ROWS, _BESIDE_ROWS = 36, 4, 150, 60

_TALLY = Threshold("", 0, 0, 0)

_Case = list[tuple[str, Threshold]]


class _Link(NamedTuple):
    source: UrlParts
    target: UrlParts

    @property
    def stays_on_path(self) -> bool:
        """As filters and sort orders do. A list's links to its items mostly do not."""
        return self.source.address == self.target.address

    @property
    def step(self) -> Sequence[Param]:
        """The parameters that it sets."""
        params = self.target.params
        return [param for param in params if param not in self.source.params] or params


class Grouping:
    def __init__(self, evidence: Evidence, *, is_bold: bool) -> None:
        """If bold, it may also skip a section whose pages the site declares useless."""
        self._evidence = evidence
        self._is_bold = is_bold
        self._groups = Groups()

    def cases_against(self, page: Page) -> list[list[Group]]:
        """The URL may be refused once all the groups of any one case have proved useless."""
        if self._evidence.flags[page.id] & NEXT or not (link := self._link_to(page)):
            return []
        return [self._found(link, case) for case in self._cases(page, link)]

    def counted_in(self, page: Page) -> set[Group]:
        """The groups of which its page is a sample."""
        evidence, groups = self._evidence, set(chain(*self.cases_against(page)))
        if "?" not in page.url or not (link := self._link_to(page)):
            return groups
        groups.add(self.tally_of(page))
        if evidence.flags[page.id] & CHOICE:  # the first URL with a value speaks for the later ones
            groups.update(self._found(link, self._as_choice(link)))
        if evidence.is_near(page) and not evidence.is_useful(page.id):
            groups.update(self._found(link, _by_parameter(link, _FILTER)))
        # An empty list looks the same under any filter, which says nothing of a full one.
        if evidence.worth(page.id) is Worth.COPY and not evidence.has_content(page.parent or 0):
            return {
                group for group in groups if group.key.threshold not in (_SAME, _SORT, _CHOICE_MODE)
            }
        return groups

    def tally_of(self, page: Page) -> Group:
        """All the URLs with this path and these parameters, however they came about."""
        parts = parts_of(page.url)
        form = without_numbers(parts.path) + self._form_of_query(parts.params)
        return self._groups[GroupKey(parts.origin, form, _TALLY)]

    def _link_to(self, page: Page) -> _Link | None:
        parent = self._evidence.parent_of(page)
        return _Link(parts_of(parent.url), parts_of(page.url)) if parent else None

    def _found(self, link: _Link, case: _Case) -> list[Group]:
        return [self._groups[GroupKey(link.target.origin, *each)] for each in dict.fromkeys(case)]

    def _cases(self, page: Page, link: _Link) -> Iterator[_Case]:
        derivation, is_near = self._evidence.derivation(page), self._evidence.is_near(page)
        url = link.target
        if derivation is Derivation.OWN:
            if (section := _section_of(url)).endswith(":*") and not is_near:
                yield [(section, _NAMESPACE)]
            elif self._is_bold:
                yield [(section + self._form_of_query(url.params), _SECTION)]
        elif derivation is Derivation.ADDRESS:
            yield [(url.path + self._form_of_query(url.params), _ADDRESS)]
        elif derivation is Derivation.NESTED:
            yield [(_section_of(url), _NESTED)]
        elif derivation in _CHAINS and not is_near:
            form = without_numbers(url.path).replace("#", "*") + self._form_of_query(link.step)
            samples = self._samples_in_chain(page)
            yield [(form, Threshold(_CHAINS[derivation], samples, samples, 0))]
        else:
            form = form_of_path(url, link.source) + self._form_of_query(link.step, link.source)
            yield [(form, _TOOL_WITH_VALUE if derivation is Derivation.VALUE else _TOOL)]
            if derivation is Derivation.REVISION:
                yield [(_section_of(url), _REVISION)]
            elif is_near and derivation is not Derivation.COMBINATION:
                yield from self._near_cases(page, derivation, link)
            elif derivation is not Derivation.TOOL:
                yield from _far_cases(derivation, link)

    def _samples_in_chain(self, page: Page) -> int:
        series, earlier = series_of(page.url), self._evidence.parent_of(page)
        if earlier is None or series_of(earlier.url) != series:
            return _BESIDE_ROWS
        for _ in range(_LONG_ROW):
            if earlier is None or self._evidence.is_useful(earlier.id):
                return _IN_SHORT_ROWS
            earlier = self._evidence.parent_of(earlier)
        return _AFTER_LONG_ROW

    def _near_cases(self, page: Page, derivation: Derivation, link: _Link) -> Iterator[_Case]:
        is_choice = self._evidence.flags[page.id] & CHOICE
        source, target = link
        tokens = [param.name for param in link.step if param.is_token]
        if derivation is Derivation.VALUE and (tokens or target.path_tokens):
            yield [(f"/*?{name}=*", _TOKEN) for name in tokens] or [(_section_of(target), _TOKEN)]
        if not (link.stays_on_path and target.params):
            return
        if derivation is Derivation.VIEW:
            yield [(f"/*?{name}{value}", _SAME) for name, value in link.step]
        if not is_choice:
            return
        yield [self._as_unchanging(link, param) for param in link.step]
        if derivation is Derivation.VIEW:
            yield self._as_choice(link)
        elif len(source.params) > 1 and set(source.params) < set(target.params):
            yield _by_parameter(link, _VALUE)

    def _as_unchanging(self, link: _Link, param: Param) -> tuple[str, Threshold]:
        """Beside a sort order, a link may spell out a filter's default value."""
        as_default = f"/*?{param.name}{param.value}", _SAME
        [group] = self._found(link, [as_default])
        return (f"/*?{param.name}=*", _SORT) if group.lacking else as_default

    def _as_choice(self, link: _Link) -> _Case:
        modes = (param for param in link.step if param.is_word)
        modes = (param for param in modes if not is_subject_of(link.source, param))
        return _by_parameter(link, _CHOICE) + [(f"/*?{n}{v}", _CHOICE_MODE) for n, v in modes]

    def _form_of_query(self, params: Iterable[Param], source: UrlParts | None = None) -> str:
        def value(param: Param) -> str:
            is_mode = self._evidence.is_mode(param)
            return (
                param.value if is_mode and not (source and is_subject_of(source, param)) else "=*"
            )

        fields = {param.name + value(param) for param in params}
        return "?" + "&".join(sorted(fields)) if fields else ""


def _far_cases(derivation: Derivation, link: _Link) -> Iterator[_Case]:
    threshold = _VALUE if derivation is Derivation.VALUE else _FILTER
    if link.target.params:
        yield [(f"{link.target.path}?*", _SCRIPT)]
        yield _by_parameter(link, threshold if link.stays_on_path else _VALUE)
    else:
        yield [(_section_of(link.target), threshold)]


def _by_parameter(link: _Link, threshold: Threshold) -> _Case:
    """There are too many sets of parameters to sample each, so each parameter is sampled."""
    is_script = not link.stays_on_path and len(link.target.segments) == 1
    path = link.target.path if is_script else "/*"
    return [(f"{path}?{name}=*", threshold) for name, _ in link.step]


def _section_of(parts: UrlParts) -> str:
    first, *rest = parts.segments or [""]
    return f"/{first}/{namespace_of(rest[0])}*" if rest else f"/{namespace_of(first)}*"
