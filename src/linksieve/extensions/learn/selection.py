"""Choosing a few rules that fit a config, from the many groups of URLs that proved useless."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Literal

from linksieve.core.rules.url_patterns import UrlPatterns
from linksieve.extensions.learn import decisions
from linksieve.extensions.learn.candidates import Candidate
from linksieve.extensions.learn.decisions import SAMPLES, is_spared, is_useless, merit, speaks_for
from linksieve.extensions.learn.evidence import Evidence, Group
from linksieve.extensions.learn.groups import IN_PATH

_MOST_EXCEPTIONS = 3  # URLs that a rule may name, to leave them in
_SEVERAL = 3  # values of a parameter, or paths with it, from which to generalize
_MOST_COMPARED = 300  # groups, the largest first; the rest lie within these, or are too small
# A rule is suggested only if it saves this share of the requests that the best rule saves.
_LEAST_SHARE = 0.01

Pages = set[Candidate]
_by_id = attrgetter("id")


@dataclass(frozen=True)
class Choice:
    setting: Literal["drop_params", "exclude", "url_rules"]
    group: Group
    saved: Collection[Candidate]
    exceptions: Collection[Candidate] = ()
    budget: int | None = None


def needless_params(evidence: Evidence) -> Iterator[Choice]:
    """The parameters that have never been seen to change a page."""
    users: dict[str, list[Candidate]] = {}
    for page in evidence.pages.values():
        for name in {name for name, _ in page.parts.params} if "?" in page.url else ():
            users.setdefault(name, []).append(page)
    dropped: set[str] = set()
    for group in _largest_first(g for g in evidence.groups.values() if g.is_param):
        pages = users.get(group.name, [])
        if group.name != IN_PATH and _is_needless(group, pages):
            useful = [p.parts.without({*dropped, group.name}) for p in pages if p.has_content]
            if len(set(useful)) == len(useful):
                dropped.add(group.name)
                yield Choice("drop_params", group, _copies(pages, dropped))


def _is_needless(group: Group, pages: list[Candidate]) -> bool:
    copies = group.useless
    if group.ways or not is_useless(group) or _is_head_of_list(group, pages):
        return False

    # Pagination may name its first page as canonical, and lead to items that are still queued.
    paths_known = {link.parts.path for page in pages if page.is_useful for link in page.links}
    paths_known.update(page.parts.path for page in copies)
    carriers = set(pages)
    for link in (link for page in copies for link in page.links if link.referrer is page):
        if link.worth is None and not (link in carriers and link.parts.path in paths_known):
            return False

    def values(of: Iterable[Candidate]) -> set[str]:
        return {value for page in of for name, value in page.parts.params if name == group.name}

    def paths(of: Iterable[Candidate]) -> set[str]:
        return {page.parts.origin + page.parts.path for page in of}

    # Every list's `page=1` is a copy, and `id` may select nothing on one path only.
    spreads = ((seen(copies), seen(pages)) for seen in (values, paths))
    return all(len(tested) >= _SEVERAL or known <= tested for tested, known in spreads)


def _copies(pages: list[Candidate], dropped: set[str]) -> list[Candidate]:
    needed = {page.parts.without(dropped) for page in pages if page.is_useful}
    return [p for p in pages if not p.is_useful and (p.worth or p.parts.without(dropped) in needed)]


def _is_head_of_list(group: Group, members: Iterable[Candidate]) -> bool:
    """Whether the sample is just the first items of one list, which say nothing of the rest."""
    listing, *others = {page.referrer for page in group.useless}
    queued = [page.referrer for page in members if page.worth is None]
    return not others and set(queued) == {listing} and len(queued) > len(group.useless) / 2


def _largest_first(groups: Iterable[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: (-len(group.useless), len(group.name), group.name))


class Selection:
    """Choose groups greedily to cover the wasted requests, leaving all content reachable."""

    def __init__(self, evidence: Evidence, protected: Pages) -> None:
        self._evidence = evidence
        self._protected = protected
        self._refused: Pages = set()
        groups = _largest_first(filter(_may_make_rule, evidence.groups.values()))
        self._members = self._members_of(groups[:_MOST_COMPARED])
        unmixed = (pages for group, pages in self._members.items() if not group.is_mixed)
        self._condemned = set[Candidate]().union(*unmixed)

    def choices(self) -> Iterator[Choice]:
        left = dict(self._members)
        reached = self._reach(self._refused) if left else set()
        least = 0.0
        while left:
            merits = {group: merit(group, len(pages & reached)) for group, pages in left.items()}
            for group in sorted(merits, key=merits.__getitem__, reverse=True):
                members = left.pop(group) & reached
                if len(members) < max(least, SAMPLES / 2):
                    continue
                if choice := self._exclusion(group, members, reached) or _budget(group, members):
                    yield choice
                    least = max(least, _LEAST_SHARE * len(choice.saved))
                    self._refused.update(choice.saved)
                    reached = self._reach(self._refused)
                    break

    def _members_of(self, groups: list[Group]) -> dict[Group, Pages]:
        members: list[Pages] = [set() for _ in groups]
        patterns = UrlPatterns(group.name for group in groups)
        for page in self._evidence.pages.values() if groups else ():
            for index in patterns.matching(page.url):
                members[index].add(page)
        return dict(zip(groups, members, strict=True))

    def _exclusion(self, group: Group, members: Pages, reached: Pages) -> Choice | None:
        if group.content + group.ways > _MOST_EXCEPTIONS or _is_head_of_list(group, members):
            return None
        kept: Pages = set()
        for page in members:
            if page.has_content or page.is_seed or self._is_wanted(page, group):
                kept.add(page)
                if len(kept) > _MOST_EXCEPTIONS:
                    return None

        # A page has not been shown to lead nowhere while the new URLs on it are still queued.
        cut_off = self._cut_off(members - kept, reached)
        untried = filter(self._evidence.tried.is_new_sort, cut_off - self._condemned)
        if 4 * len({page.referrer for page in untried} & members) > len(group.useless):
            return None
        while wanted := [p for p in cut_off if p.has_content or p in kept or self._is_promising(p)]:
            first = min(wanted, key=lambda page: (page.worth is None, page.id))
            more = kept | members.intersection(_referrers(first))
            if len(kept) < len(more) <= _MOST_EXCEPTIONS:
                kept = more
                cut_off = self._cut_off(members - kept, reached)
            elif first.worth or len(wanted) >= decisions.FEW_SAMPLES:
                return None
            else:
                break
        return Choice("exclude", group, members - kept, sorted(kept, key=_by_id))

    def _cut_off(self, refused: Pages, reached: Pages) -> Pages:
        return reached - refused - self._reach(self._refused | refused)

    def _is_promising(self, page: Candidate) -> bool:
        """Whether it is queued, of a kind that has content, and not known to be a dead end."""
        if page.worth or page in self._condemned:
            return False
        return page.kind in self._evidence.kinds_with_content and _step(page) not in self._dead_ends

    @cached_property
    def _dead_ends(self) -> set[tuple[str, str] | None]:
        """The steps from one kind to another that have only ever led to useless pages."""
        answered = [page for page in self._evidence.pages.values() if page.worth]
        return set(map(_step, answered)) - {_step(page) for page in answered if page.is_useful}

    def _is_wanted(self, page: Candidate, group: Group) -> bool:
        if page in self._protected:
            return True
        if page.worth:
            return False
        self._evidence.tried.consider(page)
        return is_spared(page, self._evidence) or not speaks_for(group, page, self._evidence)

    def _reach(self, refused: Pages) -> Pages:
        unread = [page for page in self._evidence.pages.values() if page.is_seed]
        met = {*unread, *refused}
        while unread:
            new = set(unread.pop().links) - met
            met |= new
            unread += new
        return met - refused


def _may_make_rule(group: Group) -> bool:
    if group.is_param or len(group.useless) < SAMPLES:
        return False
    return is_useless(group) or len(group.useless) >= SAMPLES * (1 + group.content + group.ways)


def _budget(group: Group, members: Pages) -> Choice | None:
    """Numbered pages whose first few are useful, as a calendar's, are cut short, not refused."""
    in_order = sorted(members, key=_by_id)
    if not (is_useless(group) and any(page.ends_long_chain for page in in_order[-SAMPLES:])):
        return None
    if any(page.series != group.name for page in in_order):
        return None
    last_useful = max((at for at, page in enumerate(in_order) if page.is_useful), default=0)
    budget = (last_useful // SAMPLES + 2) * SAMPLES
    saved = in_order[budget:]
    if not saved or any(page.is_next_page for page in saved):
        return None
    return Choice("url_rules", group, saved, budget=budget)


def _step(page: Candidate) -> tuple[str, str] | None:
    return (page.referrer.kind, page.kind) if page.referrer else None


def _referrers(page: Candidate) -> Iterator[Candidate]:
    met = {page}
    while page.referrer and page.referrer not in met:
        page = page.referrer
        met.add(page)
        yield page
