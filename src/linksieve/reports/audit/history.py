"""The findings that are new or mended since the run before the one that was audited."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from linksieve.core.store import runs
from linksieve.core.store.runs import Run
from linksieve.reports.audit import templates
from linksieve.reports.audit.check import Defect
from linksieve.reports.audit.checks import CHECKS
from linksieve.reports.audit.comparison import add_findings
from linksieve.reports.audit.finding import Finding, finding_of
from linksieve.reports.audit.site import Site
from linksieve.reports.graph.diff import comparison_of, differences
from linksieve.reports.graph.graph import Graph

_NOT_KEPT = "Not compared with the last run, because the crawl file is gone or no longer has it."


class RunChanges(NamedTuple):
    since: float | None  # when the earlier run ended
    was_complete: bool  # whether it saw the whole site
    new: list[Finding]
    mended: list[Finding]


@dataclass(frozen=True)
class History:
    """Where to find the two runs. Comparing is slow, so the file is opened again on demand."""

    path: Path
    run: Run
    base: int
    overrides: Mapping[str, object]

    @classmethod
    def of(cls, graph: Graph, overrides: Mapping[str, object]) -> Self | None:
        """None if there was no run before."""
        run = runs.last(graph.stored.reader, published=True)
        return cls(graph.path.absolute(), run, run.base, overrides) if run and run.base else None

    def changes(self) -> RunChanges | str:
        """Or a sentence on why they are not known."""
        if not self.path.exists():
            return _NOT_KEPT
        with Graph.open(self.path) as graph, graph.stored.reader.snapshot():
            kept = {run.number: run for run in graph.runs}
            same = kept.get(self.run.number)
            if not (self.base in kept and same and same.started_at == self.run.started_at):
                return _NOT_KEPT
            is_last = same == runs.last(graph.stored.reader, published=True)
            with (
                graph.as_of(self.base) as old,
                nullcontext(graph) if is_last else graph.as_of(same.number) as new,
            ):
                return self._between(old, new, kept[self.base])

    def _between(self, old: Graph, new: Graph, earlier: Run) -> RunChanges:
        comparison = comparison_of(old.stored, new.stored)
        rows = list(differences(old.stored, new.stored, comparison))
        before, after = (Site(graph.stored, self.overrides) for graph in (old, new))
        changed = add_findings(rows, before, after, comparison.pairing.key)
        return RunChanges(
            earlier.ended_at,
            before.meta.stop_reason == "done",
            _findings(after, changed.new),
            _findings(before, changed.mended),
        )


def _findings(site: Site, defects: Mapping[str, list[Defect]]) -> list[Finding]:
    return [
        finding_of(kind, defect)
        for kind, alike in defects.items()
        for defect in templates.merged(site, CHECKS[kind], alike)
    ]
