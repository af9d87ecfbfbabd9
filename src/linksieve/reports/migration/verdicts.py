"""The verdict on each old URL, and the page that it is proposed to redirect to."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from linksieve.core.text import counted
from linksieve.reports.audit.chains import GONE
from linksieve.reports.migration.answers import Answers, Journey
from linksieve.reports.migration.matching import GOOD, Evidence, Match, Matcher, matches
from linksieve.reports.migration.old_site import OldUrl

# The gravest first.
Verdict = Literal[
    "loop",
    "broken",
    "missing",
    "to-home",
    "wrong-page",
    "noindex",
    "text-lost",
    "refresh",
    "temporary",
    "chain",
    "fine",
]
UNCHECKED = "unchecked"  # how no verdict is shown

_NEARLY_AS_GOOD = 0.75  # of the best score; the owner's own choice then stands
_DOUBT_OF_OWNER = 0.7  # so that a redirect alone makes no proposal
_PARAGRAPH = 5  # the weight of one


@dataclass(frozen=True, slots=True)
class MovedUrl:
    """An old URL. Its `verdict` is None if it could not be checked, and `detail` says why."""

    url: str
    verdict: Verdict | None
    detail: str
    final_url: str | None
    response_status: int | None
    hops: list[str] = field(hash=False)
    proposed_url: str | None
    confidence: float | None
    evidence: list[str] = field(hash=False)
    importance: float | None
    columns: Mapping[str, str] = field(hash=False)


def judge_all(old: Sequence[OldUrl], answers: Answers) -> Iterator[tuple[MovedUrl, Journey]]:
    journeys = {each.profile: answers.journey(each.url) for each in old}
    ends = {page: answers.original_of(way.chain.final_url) for page, way in journeys.items()}
    matcher = Matcher(list(journeys), list(answers.pages.values()), answers.originals)
    compared = matcher.compare_all(ends)
    found = matches(compared)
    best = [match.best for match in found.values()]
    usually_kept = statistics.median([each.kept for each in best if each.old_text] or [0])
    others = _Others(usually_kept, {each.url for each in best})
    for each in old:
        page = each.profile
        reached = next((e for e in compared[page] if e.url == ends[page]), None)
        case = _Case(each, journeys[page], answers, found.get(page), reached, others)
        yield case.row(), journeys[page]


class _Others(NamedTuple):
    """How the site's pages fared as a whole."""

    usually_kept: float  # of their text
    matched: set[str]  # the new pages that are some old page's


class _Case:
    def __init__(
        self,
        old: OldUrl,
        journey: Journey,
        answers: Answers,
        match: Match | None,
        reached: Evidence | None,
        others: _Others,
    ) -> None:
        """`reached` compares the old page with the one that its URL now leads to."""
        self._old, self._journey, self._answers = old, journey, answers
        self._reached, self._others = reached, others
        self._is_at_home = answers.original_of(journey.chain.final_url) in answers.homes
        self._match = self._with_owners_choice(match)

    def row(self) -> MovedUrl:
        old, chain = self._old, self._journey.chain
        verdict, detail = next(self._faults(), ("fine", chain.summary or "it is still there"))
        final_url = None if chain.outcome == "loop" else chain.final_url
        found = (old.url, verdict, detail, final_url, chain.status, chain.hops)
        return MovedUrl(*found, *self._proposal(), old.importance, old.columns)

    def _with_owners_choice(self, match: Match | None) -> Match | None:
        """That a URL leads to a page is evidence too, unless that is the home page."""
        reached = self._reached
        if reached is None or self._is_at_home or (match and match.best is reached):
            return match
        is_as_good = not match or reached.score >= _NEARLY_AS_GOOD * match.best.score
        confidence = 1 - (1 - reached.strength) * _DOUBT_OF_OWNER
        return Match(reached, confidence) if is_as_good and confidence >= GOOD else match

    def _proposal(self) -> tuple[str | None, float | None, list[str]]:
        if self._old.is_home:
            return self._answers.home, 1.0, ["it is the home page"]
        if match := self._match:
            confidence = min(0.99, round(match.confidence, 2))
            return match.best.url, confidence, list(match.best.in_words())
        return None, None, []

    def _faults(self) -> Iterator[tuple[Verdict | None, str]]:
        """The gravest first."""
        old, journey, answers = self._old, self._journey, self._answers
        chain, final = journey.chain, journey.chain.final_url
        if chain.outcome == "loop":
            yield "loop", chain.summary
        if chain.outcome == "broken":
            yield "missing" if chain.status in GONE and not chain.hops else "broken", chain.summary
        if chain.outcome != "fine":
            yield self._unchecked()
        if (says := answers.soft_404s.get(final)) and says not in old.profile.title:
            yield "broken" if chain.hops else "missing", f"{final} answers 200, and says '{says}'"
        is_right = old.is_home or (self._match and self._match.best is self._reached)
        if self._is_at_home and not is_right:
            yield "to-home", "it leads to the home page"
        if not is_right and (self._match or self._is_unrelated()) and not old.was_temporary:
            yield "wrong-page", f"{final} is another page"
        if not old.was_noindex and (closed := answers.why_closed(final)):
            yield "noindex", closed
        if not old.is_home and self._reached and self._has_lost_text(self._reached):
            yield "text-lost", f"{final} has {self._reached.kept:.0%} of its text"
        if journey.has_refresh:
            yield "refresh", f"a meta refresh leads to {final}"
        if journey.temporary and not old.was_temporary:
            yield "temporary", f"it answers {journey.temporary}, and {chain.summary}"
        if len(chain.hops) > max(1, old.hops):
            yield "chain", f"{counted(len(chain.hops), 'redirect')} in a row lead to {final}"

    def _unchecked(self) -> tuple[Verdict | None, str]:
        final, answers = self._journey.chain.final_url, self._answers
        page = answers.site.by_url.get(final)
        if not self._old.was_noindex and (closed := answers.why_closed(final)):
            return "noindex", closed
        why = (page and page.detail) or self._journey.chain.summary or "the run ended first"
        return None, f"{final} was not checked: {why}"

    def _is_unrelated(self) -> bool:
        """With no match: a redirect leads to another old page, or to a text of its own."""
        page = self._reached
        if not (page and page.old_text >= _PARAGRAPH and self._journey.chain.hops):
            return False
        return page.url in self._others.matched or not _has_shrunk(page)

    def _has_lost_text(self, page: Evidence) -> bool:
        """A new template may change every paragraph a little, so other pages are the measure."""
        if page.old_text < _PARAGRAPH or self._answers.pages[page.url].text_hash is None:
            return False
        is_replaced = page.old_text > 3 * _PARAGRAPH and page.kept < self._others.usually_kept - 0.6
        return _has_shrunk(page) or is_replaced


def _has_shrunk(page: Evidence) -> bool:
    return page.kept < 0.5 and page.new_text < page.old_text / 2
