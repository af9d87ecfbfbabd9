"""What `diff --fail-on` can name."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from linksieve.reports.audit.selection import GROUPS, known_name
from linksieve.reports.graph.diff import Change

_KINDS = ("template", "added", "removed", "blocked", "changed", "moved")
_FIELDS = (
    *("status", "location", "title", "description", "h1", "canonical", "indexability"),
    *("content", "links", "markup", "hreflang", "structured-data", "noindex"),
)


class FailOn(NamedTuple):
    changes: frozenset[str]
    findings: frozenset[str]

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a comma-separated list. A few names, such as `hreflang`, are of both sorts."""
        known = dict.fromkeys([*_KINDS, *_FIELDS, *GROUPS])
        names = [known_name(p, known, "--fail-on", "change or finding") for p in text.split(",")]
        findings = frozenset(kind for name in names for kind in GROUPS.get(name, ()))
        changes = {*_KINDS} - {"moved"} if "any" in names else {*names} & {*_KINDS, *_FIELDS}
        return cls(frozenset(changes | (findings & {"broken"})), findings)

    def failures(self, rows: Sequence[Change], new_findings: Mapping[str, int]) -> dict[str, int]:
        counts = Counter(name for row in rows for name in self.changes.intersection(_names(row)))
        for kind in self.findings & new_findings.keys():
            found = new_findings[kind]
            counts[kind] = counts[kind] + found if kind == "broken" else max(counts[kind], found)
        return dict(sorted(counts.items()))


def _names(row: Change) -> Iterator[str]:
    yield row.kind
    if row.moved_to:
        yield "moved"
    for name, (_, new) in (*row.changes.items(), *row.target_changes.items()):
        yield name.replace("_", "-")
        if (name, new) == ("indexability", "noindex"):
            yield "noindex"
