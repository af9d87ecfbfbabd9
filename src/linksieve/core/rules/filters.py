"""What the sieve and the rule tools ask of a filter chain, such as a Nutch configuration."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

# Nutch's names for where a URL came from: a start URL, a link, a redirect.
RewriteScope = Literal["inject", "outlink", "fetcher"]


@dataclass(frozen=True, slots=True)
class Opinion:
    """A filter's answer. `detail` names the file and line that gave it."""

    admits: bool
    detail: str


@dataclass(frozen=True, slots=True)
class RuleList:
    """Rules of which the first to match decides, as lint and hit counts see them."""

    labels: Sequence[str]
    # Each rule as a Python pattern to search for; None if it has no such form.
    patterns: Sequence[str | None]
    # The index of every rule that matches a URL, in order. May raise `PatternTimeout`.
    matching: Callable[[str], Iterable[int]]
    role: Literal["url_rules", "exclude", "include", "filter"] = "filter"


class FilterChain(Protocol):
    @property
    def rewrites(self) -> bool:
        """Whether `normalize` can change a URL."""

    @property
    def ignores_links(self) -> bool:
        """Whether `ignore_link` can refuse a link."""

    def normalize(self, url: str, scope: RewriteScope) -> str:
        """The rewritten URL. Raises `ValueError`, naming the normalizer, to drop it."""

    def ignore_link(self, source: str, target: str, *, redirect: bool) -> str | None:
        """Why this link does not count, if it does not."""

    def opinions(self, url: str) -> Iterable[Opinion]:
        """Each filter's answer, in order, ending with the first refusal."""

    def rule_lists(self) -> Sequence[RuleList]: ...
