"""Which URLs to request. A group is skipped while its samples are useless."""

from collections.abc import Iterable, Sequence
from enum import Enum
from itertools import chain

from linksieve.core.store.answers import PageAnswer
from linksieve.extensions.learn import lists
from linksieve.extensions.learn.derivation import Derivation
from linksieve.extensions.learn.evidence import NEXT, REFUSED, Evidence, Page
from linksieve.extensions.learn.grouping import Grouping
from linksieve.extensions.learn.groups import Group


class Turn(Enum):
    REQUEST = "request"
    WAIT = "wait"  # for the answers that may decide about its group


class Learner:
    def __init__(self, evidence: Evidence, *, is_bold: bool) -> None:
        self.evidence = evidence
        self.news = 0  # real pages that are new in this run
        self._grouping = Grouping(evidence, is_bold=is_bold)
        self._in_flight: dict[int, set[Group]] = {}

    def keep_refusing(self, pages: Iterable[Page]) -> None:
        """What earlier runs refused. It stays so until the site has something new."""
        self.news = 0
        for page in pages:
            self.evidence.flags[page.id] |= REFUSED

    def rank(self, page: Page) -> int:
        """Pages go before their views, so that a text is credited to the page that owns it."""
        evidence = self.evidence
        if evidence.derivation(page) is Derivation.OWN or evidence.flags[page.id] & NEXT:
            return 0
        return 1 if evidence.is_near(page) else 2

    def decide(self, page: Page) -> Turn | Group:
        """A group is the reason to refuse the URL."""
        flags = self.evidence.flags
        if self.evidence.worth(page.id):  # what an earlier run sampled, an update samples again
            return Turn.REQUEST
        cases = self._grouping.cases_against(page)
        if cases and flags[page.id] & REFUSED and not self.news:
            return self._proved(page, cases) or cases[-1][0]
        if group := self._proved(page, cases):
            # A URL that is asked about again has had its chance to be a sample.
            if flags[page.id] & REFUSED or not group.takes_sample():
                flags[page.id] |= REFUSED
                return group
        elif pending := next(filter(_is_pending, cases), None):
            for each in pending:
                each.waits += 1
            return Turn.WAIT
        if cases and page.id not in self._in_flight:
            self._in_flight[page.id] = set(chain(*cases))
            for each in self._in_flight[page.id]:
                each.awaited += 1
        return Turn.REQUEST

    def objection(self, page: Page) -> Group | None:
        """The group for which the URL would be refused now."""
        return self._proved(page, self._grouping.cases_against(page))

    def record(
        self, page: Page, answer: PageAnswer, links: Sequence[Page], labels: lists.Labels
    ) -> None:
        for group in self._in_flight.pop(page.id, ()):
            group.awaited -= 1
        before = self.evidence.worth(page.id)
        ways = self.evidence.add_answer(page, answer, links, labels)
        worth = self.evidence.worth(page.id)
        if worth and not (before and (before.is_useful or not worth.is_useful)):
            self.news += worth.is_useful or self.evidence.is_page(page.id)
            for group in self._grouping.counted_in(page):
                group.add(worth, page.parent)
        for way in ways:
            for group in self._grouping.counted_in(way):
                group.add_useful()

    def stop_waiting(self) -> None:
        """With nothing in flight. Some requests end without a result, as when a host is down."""
        for group in chain(*self._in_flight.values()):
            group.awaited = 0
        self._in_flight.clear()

    def _proved(self, page: Page, cases: list[list[Group]]) -> Group | None:
        for groups in cases:
            if not any(group.lacking for group in groups):
                return None if self._grouping.tally_of(page).is_often_useful else groups[0]
        return None


def _is_pending(groups: list[Group]) -> bool:
    """Whether the requests in flight may be all that it takes to prove the case."""
    return any(g.lacking for g in groups) and all(g.is_worth_waiting_for for g in groups)
