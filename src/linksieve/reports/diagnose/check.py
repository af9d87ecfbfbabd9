"""Trying the rules on single URLs, with no network."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from linksieve.core import urls
from linksieve.core.rules.edges import EdgeJudge
from linksieve.core.rules.patterns import PatternTimeout
from linksieve.core.rules.sieve import WAIVED_FOR_STARTS, Ruling, Sieve
from linksieve.core.rules.verdicts import START, Step, Verdict
from linksieve.core.settings.model import Settings


class StepOpinion(NamedTuple):
    """`outcome` is one of: rewrites, admits, passes, refuses, would refuse, waived, not checked."""

    step: str
    outcome: str
    detail: str


@dataclass(frozen=True)
class CheckResult:
    """What the rules would do with a link to `url`. The last three need `admitted`."""

    url: str
    admitted: bool
    reason: str | None
    detail: str
    steps: list[StepOpinion] = field(default_factory=list)
    priority: int | None = None
    follows_links: bool | None = None
    edge: str | None = None


class Checker:
    def __init__(self, sieve: Sieve, settings: Settings, start_urls: Iterable[str]) -> None:
        self._sieve = sieve
        self._settings = settings
        self._starts = set(map(urls.identity, start_urls))
        self._edges = EdgeJudge(settings.url_rules, settings.edge_rules)

    def check(self, typed: str) -> CheckResult:
        found = urls.resolve(urls.complete(typed))
        if found is None:
            return CheckResult(typed, False, "invalid", "not an http or https URL")
        found += urls.route_of(typed) if self._settings.renders else ""
        url = urls.identity(found)
        is_start = url in self._starts
        target = self._sieve.rewrite(found, START if is_start else "a")
        if isinstance(target, Verdict):
            steps = [StepOpinion("nutch", "refuses", target.detail or "")]
            return CheckResult(url, False, target.reason, target.detail or "", steps)

        target = urls.identity(target)
        ruling = self._sieve.ruling(target)
        refused = ruling.first_refusal(WAIVED_FOR_STARTS if is_start else ())
        steps = [StepOpinion("rewrite", "rewrites", target)] if target != url else []
        steps += self._opinions(target, ruling, refused)
        if refused:
            return CheckResult(url, False, refused.reason, refused.detail or "", steps)
        if self._settings.respect_robots:
            steps.append(StepOpinion("robots", "not checked", "it needs the network"))
        accepted = [step.detail for step in steps if step.step == "nutch"]
        detail = ruling.label or "; ".join(accepted) or "no rule refuses it"
        follows, edge = self._sieve.page_refusal(ruling) is None, self._edge(target)
        return CheckResult(url, True, None, detail, steps, ruling.priority, follows, edge)

    def _opinions(self, url: str, ruling: Ruling, refused: Verdict | None) -> Iterator[StepOpinion]:
        sieve, rule = self._sieve, ruling.rule
        said: list[tuple[int, StepOpinion]] = []
        for verdict in ruling.refusals:
            waived = refused is None or verdict.step < refused.step
            outcome = "refuses" if verdict is refused else "waived" if waived else "would refuse"
            refusal = StepOpinion(verdict.reason or "", outcome, verdict.detail or "")
            said.append((verdict.step, refusal))
        steps = {step for step, _ in said}
        if rule and rule.should_scan is not False:
            outcome = "admits" if rule.should_scan else "passes"
            said.append((Step.URL_RULE, StepOpinion("url-rule", outcome, ruling.label or "")))
        if not (steps & {Step.TRAP, Step.URL_RULE} or (rule and rule.should_scan)):
            if sieve.scope.everywhere and sieve.scope.is_default:
                unknown = StepOpinion("scope", "not checked", "no start_urls or allowed_domains")
                said.append((Step.SCOPE, unknown))
            elif Step.SCOPE not in steps:
                said.append((Step.SCOPE, StepOpinion("scope", "passes", urls.host_of(url))))
            for opinion in sieve.filters.opinions(url) if sieve.filters else ():
                if opinion.admits:
                    said.append((Step.SCOPE, StepOpinion("nutch", "passes", opinion.detail)))
        return (opinion for _, opinion in sorted(said, key=lambda pair: pair[0]))

    def _edge(self, url: str) -> str:
        """Whether links to the URL are edges, as far as that can be said without their source."""
        try:
            conditional, final = self._edges.about_target(url)
        except PatternTimeout:
            return "dropped: an edge rule ran out of time"
        outcome = f"{'kept' if final.admits else 'dropped'}: {final.detail}"
        first = ", ".join(opinion.detail for opinion in conditional)
        return f"depends on {first}; otherwise {outcome}" if conditional else outcome
