"""Merging defects: one for each fault of a template, and one for each other page."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from linksieve.core import urls
from linksieve.core.text import counted
from linksieve.extensions.learn.parts import without_numbers
from linksieve.reports.audit import patterns
from linksieve.reports.audit.check import Check, Defect
from linksieve.reports.audit.site import Site
from linksieve.reports.sequences import grouped

_TEMPLATE_PAGES = 5  # on a site of three or four pages, the fault must be on every page
_WHOLE_SITE = 0.8  # of the pages; such a fault is not split by section
# So many pages share a template, though their URLs do not show it.
_LARGE_PART, _MANY_PAGES = 0.3, 10
_MOST_SECTIONS = 4  # more are users or years, say, and not parts of the site
_DETAILS_SHOWN = 3

_Group = list[Defect]


def merged(site: Site, check: Check, defects: Iterable[Defect]) -> Iterator[Defect]:
    """A template's fault is reported at its shallowest URL, with all its pages as referrers."""
    merger, rest = _Merger(site, check), list(defects)
    if check.is_of_page:
        rest = merger.merge(rest, lambda d: d.detail if d.related else None)
        rest = merger.merge(rest, lambda d: d.in_general or d.detail, merger.by_section)
        rest = list(map(_joined, grouped(rest, lambda d: d.url).values()))
    elif check.related == "duplicates":
        rest = merger.merge(rest, lambda d: patterns.difference(d.url, d.related[0]))
    else:
        rest = merger.merge(rest, _link_in_template, merger.if_generated)
    yield from merger.templates
    yield from rest


class _Merger:
    def __init__(self, site: Site, check: Check) -> None:
        self.templates: list[Defect] = []
        self._site, self._check = site, check
        self._fewest = min(_TEMPLATE_PAGES, max(3, len(site.content)))

    def merge(
        self,
        defects: _Group,
        key: Callable[[Defect], Hashable | None],
        split: Callable[[_Group], Iterable[_Group]] = lambda group: [group],
    ) -> _Group:
        """Merge those that have one key, or the parts of them that `split` gives. The rest."""
        taken: set[int] = set()
        for shared, group in grouped(defects, key).items():
            for part in split(group) if shared and self._is_enough(group) else ():
                if self._is_enough(part):
                    self.templates.append(self._template(part))
                    taken.update(map(id, part))
        return [defect for defect in defects if id(defect) not in taken]

    def by_section(self, group: _Group) -> Iterator[_Group]:
        """The same fault in a shop and in its blog is that of two templates."""
        by_url, pages = grouped(group, lambda d: d.url), len(self._site.originals)
        sections = [] if len(by_url) >= _WHOLE_SITE * pages else patterns.sections_of(by_url)
        large = [section for section in sections if len(section) >= self._fewest]
        for section in large if len(large) <= _MOST_SECTIONS else ():
            yield [defect for url in section for defect in by_url.pop(url)]
        is_large = len(by_url) >= min(_LARGE_PART * pages, _MANY_PAGES)
        if by_url and (is_large or patterns.is_specific(patterns.pattern_of(by_url))):
            yield [defect for defects in by_url.values() for defect in defects]

    def if_generated(self, group: _Group) -> Iterator[_Group]:
        """A template makes such a link on each of many pages, and by one pattern.

        Images in one folder have no text to show that, so they need a shared ending.
        """
        pattern = patterns.pattern_of([defect.url for defect in group])
        has_text = any(group[0].referrers.values())
        is_made = patterns.is_specific(pattern if has_text else pattern.rpartition("*")[2])
        sources = {min(defect.referrers) for defect in group}
        if len(sources) >= self._fewest and (is_made or "#" in group[0].url):
            yield group

    def _is_enough(self, group: _Group) -> bool:
        return len({defect.url for defect in group}) >= self._fewest

    def _template(self, group: _Group) -> Defect:
        def place(defect: Defect) -> tuple[object, ...]:
            page = self._site.by_url.get(defect.url)
            depth = page.depth if page else None
            return depth is None, depth, len(defect.url), defect.url

        first, check = min(group, key=place), self._check
        pages = {
            url: each.referrers.get(url, "") for each in group for url in check.pages_with(each)
        }
        is_same = all(each.detail == first.detail for each in group)
        fault = first.detail if is_same and not check.related else first.in_general or first.detail
        extent = f"on {counted(len(pages), 'page')}"
        if not (check.is_of_page or check.related == "duplicates"):
            extent = f"{counted(len(group), 'URL')} {extent}"
        return first._replace(
            detail=f"{extent}: {fault}",
            referrers=pages,
            pattern=patterns.pattern_of([each.url for each in group]),
            occurrences=_occurrences(sorted(group, key=attrgetter("url"))),
        )


@dataclass
class _SameOnEach(Sequence[Defect]):
    """Defects that differ only in their URLs. A million take 8 MB this way, and not 110."""

    like: Defect
    urls: list[str]

    def __len__(self) -> int:
        return len(self.urls)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return _SameOnEach(self.like, self.urls[at])
        return Defect(self.urls[at], *self.like[1:])


def _occurrences(group: _Group) -> Sequence[Defect]:
    rest = group[0][1:]
    is_same = all(each[1:] == rest for each in group)
    return _SameOnEach(group[0], [each.url for each in group]) if is_same else group


def _link_in_template(defect: Defect) -> Hashable | None:
    """What the links have in common that one place in a template makes."""
    if not defect.referrers:
        return None
    text = without_numbers(min(defect.referrers.values()))
    return urls.origin_of(defect.url), defect.in_general or defect.detail, text


def _joined(faults: _Group) -> Defect:
    """All that one check found on one page."""
    if len(faults) == 1:
        return faults[0]
    details = list(dict.fromkeys(fault.detail for fault in faults))
    if more := len(details[_DETAILS_SHOWN:]):
        details[_DETAILS_SHOWN:] = [f"and {more:,} more"]
    related = dict.fromkeys(other for fault in faults for other in fault.related)
    return faults[0]._replace(detail="; ".join(details), related=list(related))
