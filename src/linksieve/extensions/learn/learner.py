"""Rules that come into force during a crawl, and are withdrawn when a sample proves them wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from linksieve.core.store.answers import PageAnswer
from linksieve.extensions.learn.candidates import Candidate
from linksieve.extensions.learn.decisions import is_sample, is_spared, is_useless, speaks_for
from linksieve.extensions.learn.evidence import Evidence, Group, why_useless
from linksieve.extensions.learn.groups import Param

# A URL that only useless pages link to is ranked this many places later.
_BEHIND_USELESS = 8


class Turn(Enum):
    REQUEST = "request"
    WAIT = "wait"  # for the answers that may make a rule of one of its groups


@dataclass(eq=False, slots=True)
class LearnedRule:
    name: str  # of its group
    is_param: bool
    detail: str  # the rule and its evidence, as a verdict gives them
    # How many URLs of either sort it has been asked about, which sets the rate of sampling.
    listed: int = 0
    unlisted: int = 0

    def takes_sample(self, page: Candidate) -> bool:
        if page.is_listed:
            self.listed += 1
            return is_sample(self.listed, is_listed=True)
        self.unlisted += 1
        return is_sample(self.unlisted, is_listed=False)


class Learner:
    def __init__(self, evidence: Evidence, stored: Iterable[LearnedRule] = ()) -> None:
        self.evidence = evidence
        self.rules = {evidence.group(rule.name, is_param=rule.is_param): rule for rule in stored}
        self.refused: dict[Candidate, LearnedRule] = {}
        self._waiting: defaultdict[Group, list[Candidate]] = defaultdict(list)
        self._in_flight: dict[Candidate, list[Group]] = {}
        self._awaited: Counter[Group] = Counter()
        self._found: Counter[str] = Counter()
        self._good_sorts: set[str | Param] = set()  # for whose sake the refusals were reviewed

    def rank(self, page: Candidate) -> int:
        """Lower goes first: one URL of each kind, then two more of each, then four, and so on."""
        self._found[page.kind] += 1
        doublings = self._found[page.kind].bit_length()
        return doublings if page.is_linked_from_content else doublings + _BEHIND_USELESS

    def decide(self, page: Candidate, *, may_refuse: bool = True) -> Turn | LearnedRule:
        may_refuse &= not page.is_seed
        # After a replay a URL is considered again, but it must not be sampled twice.
        if (rule := self.refused.pop(page, None)) and may_refuse:
            return self.refused.setdefault(page, rule)
        if page.worth:  # what an earlier run sampled, an update samples again
            return Turn.REQUEST
        self.evidence.tried.consider(page)
        groups = self.evidence.groups_of(page)
        against = self._against(page, groups) if may_refuse else []
        if rule := self._rule_of(against):
            if not rule.takes_sample(page):
                return self.refused.setdefault(page, rule)
        elif against:
            self._waiting[against[0]].append(page)
            return Turn.WAIT
        self.evidence.tried.add(page)
        if page not in self._in_flight:
            self._in_flight[page] = groups
            self._awaited.update(groups)
        return Turn.REQUEST

    def record(
        self, page: Candidate, answer: PageAnswer, links: Iterable[Candidate]
    ) -> list[Candidate]:
        """Gives the URLs that were refused or waited, and should now be queued again."""
        released: list[Candidate] = []
        for group in self._in_flight.pop(page, ()):
            self._awaited[group] -= 1
            released += self._waiting.pop(group, ())
        broken = self.evidence.add_answer(page, answer, links)
        withdrawn = [self.rules.pop(group) for group in broken if group in self.rules]
        sorts: set[str | Param] = set()
        if page.has_content:
            sorts = {page.kind, *self.evidence.tried.modes_of(page)}
        if withdrawn or not sorts <= self._good_sorts:
            self._good_sorts |= sorts
            released += self._review()
        return released

    def stop_waiting(self) -> list[Candidate]:
        """With nothing in flight. Some requests end without a result, as when a host is down."""
        released = [page for pages in self._waiting.values() for page in pages]
        for forgotten in (self._waiting, self._in_flight, self._awaited):
            forgotten.clear()
        return released

    def _review(self) -> list[Candidate]:
        """Withdraw the refusals that the evidence no longer supports."""
        in_force = {rule: group for group, rule in self.rules.items()}
        released = [
            page
            for page, rule in self.refused.items()
            if rule not in in_force or not self._against(page, [in_force[rule]])
        ]
        for page in released:
            del self.refused[page]
        return released

    def _against(self, page: Candidate, groups: list[Group]) -> list[Group]:
        """The groups that would have the URL refused, now or once their requests are answered."""
        suspects = [g for g in groups if g in self.rules or is_useless(g, self._awaited[g])]
        if not suspects or is_spared(page, self.evidence):
            return []
        return [group for group in suspects if speaks_for(group, page, self.evidence)]

    def _rule_of(self, groups: list[Group]) -> LearnedRule | None:
        """One that is in force, or else a new one for the group with most evidence."""
        if rule := next(filter(None, map(self.rules.get, groups)), None):
            return rule
        if group := max(filter(is_useless, groups), key=lambda g: len(g.useless), default=None):
            rule = self.rules[group] = LearnedRule(group.name, group.is_param, _detail(group))
        return rule


def _detail(group: Group) -> str:
    which = "generated URLs in " if group.is_mixed else ""
    evidence = f"{len(group.streak):,} useless pages in a row ({why_useless(group.streak)})"
    return f"{which}{group.label}, after {evidence}"
