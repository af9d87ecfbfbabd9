"""Which fetched pages were useful, counted for each group of URLs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain

from linksieve.core.store.answers import PageAnswer
from linksieve.extensions.learn.candidates import Candidate, Worth
from linksieve.extensions.learn.groups import IN_PATH
from linksieve.extensions.learn.tried import Tried
from linksieve.extensions.learn.worth import Appraiser, is_evidence

# A page that lists recent changes may be the first to link to content once or twice, by chance.
_CHANCE_WAYS = 2


@dataclass(eq=False, slots=True)
class Group:
    """The URLs that match a pattern, or that differ from an earlier one only in a parameter."""

    name: str
    is_param: bool
    content: int = 0
    ways: int = 0
    useless: dict[Candidate, None] = field(default_factory=dict)
    useless_kinds: dict[str, int] = field(default_factory=dict)
    # The useless pages since the last useful one, and how often such a streak has been broken.
    # In a mixed group, only the URLs that look generated count for either.
    streak: dict[Candidate, None] = field(default_factory=dict)
    breaks: int = 0

    @property
    def is_mixed(self) -> bool:
        return self.content > 0 or self.ways > _CHANCE_WAYS

    @property
    def label(self) -> str:
        if not self.is_param:
            return self.name
        what = "a token in the path" if self.name == IN_PATH else f"the parameter {self.name}"
        return f"copies that differ only in {what}"


class Evidence:
    """Takes URLs as they are found, and answers as they come."""

    def __init__(self) -> None:
        self.pages: dict[str, Candidate] = {}
        self.tried = Tried()
        self.kinds_with_content: set[str] = set()
        self.groups: dict[tuple[str, bool], Group] = {}
        self._appraiser = Appraiser(self.tried)
        self._answers = 0
        self._counted_in: dict[Candidate, list[Group]] = {}  # of the useless pages
        self._behind_useless: set[Candidate] = set()
        # They are needed just before a URL's request, and again a moment later for its answer.
        self._pattern_groups = lru_cache(maxsize=1024)(self._find_pattern_groups)

    def add_url(self, url: str, *, is_seed: bool) -> Candidate:
        """Several tasks for one URL, as on a redirect loop, are one candidate."""
        if (page := self.pages.get(url)) is None:
            page = self.pages[url] = Candidate(len(self.pages), url)
        if is_seed:
            page.is_seed = True
        return page

    def add_answer(
        self, page: Candidate, answer: PageAnswer, links: Iterable[Candidate]
    ) -> list[Group]:
        """Gives the groups whose streak of useless pages it breaks."""
        if not is_evidence(answer):
            return []
        self._link(page, links)
        if page.has_content:  # it is fetched again, and would be a repeat of itself
            return []
        self.tried.consider(page)
        self.tried.add(page, has_answered=True)
        self._uncount(page)
        self._answers += 1
        page.answered_as, page.title = self._answers, answer.title
        has_canonical = self._is_believed(answer.canonical_url, page)
        page.worth = self._appraiser.worth(page, answer, has_canonical=has_canonical)
        page.has_content = page.worth in (Worth.TEXT, Worth.LITTLE_TEXT)
        if not page.is_useful:
            self._count_useless(page)
            return []
        ways = list(self._ways_to(page))
        for way in ways:
            way.is_way = True
        return [group for each in (page, *ways) for group in self._count_useful(each)]

    def groups_of(self, page: Candidate) -> list[Group]:
        groups = [self.group(name, is_param=True) for name in self.tried.originals_of(page)]
        return groups + self._pattern_groups(page)

    def group(self, name: str, *, is_param: bool) -> Group:
        key = name, is_param
        return self.groups.get(key) or self.groups.setdefault(key, Group(name, is_param))

    def _find_pattern_groups(self, page: Candidate) -> list[Group]:
        patterns = page.parts.groups()
        if r"\d" in page.series:
            patterns.append(page.series)
        return [self.group(pattern, is_param=False) for pattern in dict.fromkeys(patterns)]

    def _link(self, page: Candidate, links: Iterable[Candidate]) -> None:
        page.links = list(dict.fromkeys(chain(page.links, links)))
        for link in page.links:
            if not (link.referrer or link.worth or link.is_seed or link is page):
                link.parent = link.referrer = page

    def _is_believed(self, canonical_url: str | None, page: Candidate) -> bool:
        """Sites get it wrong: a test copy names the live site, or every page the home page."""
        named = self.pages.get(canonical_url or "")
        if named is None or named.url == page.url:
            return False
        return named.url != named.parts.origin + "/" or page.parts.path == "/"

    def _ways_to(self, page: Candidate) -> Iterator[Candidate]:
        while (way := page.referrer) and not way.is_useful:
            if original := self._original_that_leads(way, page):
                page.referrer = original
                return
            yield way
            page = way

    def _original_that_leads(self, copy: Candidate, page: Candidate) -> Candidate | None:
        """A copy under another session id links to the same pages, under yet other URLs."""
        for name, original in self.tried.originals_of(copy).items():
            wanted = _less(page, name)
            if original.is_useful and any(_less(to, name) == wanted for to in original.links):
                return original
        return None

    def _count_useful(self, page: Candidate) -> list[Group]:
        self._uncount(page)
        self.tried.add_useful(page)
        for link in self._behind_useless.intersection(page.links):
            self._behind_useless.remove(link)
            if not link.is_useful:
                link.referrer = page
        if page.has_content:
            self.kinds_with_content.add(page.kind)
        elif page.is_seed:  # it was fetched for being named, which says nothing of its like
            return []

        groups = self.groups_of(page)
        # A page with content mixes its groups. Only a generated one says more than that.
        broken = [group for group in groups if not group.is_mixed]
        may_matter = not page.has_new_name or any(group.streak for group in groups)
        if may_matter and page.looks_generated:
            broken = groups
        for group in groups:
            group.content += page.has_content
            group.ways += not page.has_content
        for group in broken:
            group.breaks += group.is_mixed
            group.streak = {p: None for p in group.streak if p.answered_as > page.answered_as}
        return broken

    def _count_useless(self, page: Candidate) -> None:
        self._behind_useless.update(link for link in page.links if link.referrer is page)
        self.tried.add_useless(page)
        is_copy = page.worth in (Worth.REPEAT, Worth.CANONICAL)
        groups = [group for group in self.groups_of(page) if is_copy or not group.is_param]
        self._counted_in[page] = groups
        is_generated = page.looks_generated
        for group in groups:
            group.useless[page] = None
            group.useless_kinds[page.kind] = group.useless_kinds.get(page.kind, 0) + 1
            if is_generated or not group.is_mixed:
                group.streak[page] = None

    def _uncount(self, page: Candidate) -> None:
        for group in self._counted_in.pop(page, ()):
            del group.useless[page]
            group.useless_kinds[page.kind] -= 1
            group.streak.pop(page, None)


def why_useless(pages: Iterable[Candidate]) -> str:
    worths = Counter(page.worth for page in pages)
    return ", ".join(f"{count:,} {worth.value}" for worth, count in worths.most_common() if worth)


def _less(page: Candidate, name: str) -> str:
    return page.reductions.get(name) or page.parts.without(())
