"""The whole diff of two crawls: their pages and findings, and the files that it is written to."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from linksieve.core import urls
from linksieve.core.errors import InputError
from linksieve.core.store import content
from linksieve.core.store.audit import AuditQueries
from linksieve.core.text import counted, moment
from linksieve.reports.audit.comparison import add_findings
from linksieve.reports.audit.site import Site
from linksieve.reports.diff.details import Detail, details_of
from linksieve.reports.diff.failing import FailOn
from linksieve.reports.diff.page import html_page
from linksieve.reports.export.formats import write_text
from linksieve.reports.export.report_file import write_report
from linksieve.reports.graph.diff import Change, comparison_of, differences
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.graph.tables import Columns, Row, Table

_CSV_COLUMNS: Columns = dict.fromkeys(("kind", "url", "field", "old", "new"), str)


class Diff:
    """What `diff_graphs` gives. It stays usable after its Graphs are closed.

    `warnings` say why pages may only seem to differ, and `notes` how they were paired.
    """

    def __init__(
        self, old: StoredCrawl, new: StoredCrawl, ignored: Sequence[str], *, findings: bool
    ) -> None:
        comparison = comparison_of(old, new, ignored)
        _refuse_useless_selectors(old, new, ignored)
        rows = list(differences(old, new, comparison))
        key = comparison.pairing.key
        self._new_findings: Counter[str] = Counter()
        if findings:
            self._new_findings = add_findings(rows, Site(old, {}), Site(new, {}), key).counts
        self.changes: Sequence[Change] = rows
        self.notes: Sequence[str] = [
            f"pages of {source} are paired with those of {target}, by path"
            for source, target in comparison.pairing.moves.items()
        ]
        warnings = dict.fromkeys([*_caveats(old), *_caveats(new)])
        if comparison.unselected:
            pages = counted(comparison.unselected, "page")
            warnings[f"ignore_changes could not be applied to {pages}, for want of HTML"] = None
        self.warnings: Sequence[str] = list(warnings)
        self._site = urls.origin_of(new.meta.home) if new.meta.home else new.reader.path.name
        self._sides = _label(old), _label(new)

    def __repr__(self) -> str:
        return f"<Diff: {counted(len(self.changes), 'change')}>"

    @property
    def counts(self) -> Mapping[str, int]:
        """The number of changes of each kind that has any."""
        return dict(Counter(change.kind for change in self.changes))

    def failures(self, kinds: str) -> Mapping[str, int]:
        """How many there are of each of these kinds, which are given as to `--fail-on`."""
        return FailOn.parse(kinds).failures(self.changes, self._new_findings)

    def write(self, path: str | os.PathLike[str]) -> None:
        """As CSV, HTML, JSON or JSON Lines, by the file's extension."""
        table = Table(lambda: map(asdict, self.changes), lambda: _CSV_COLUMNS, self._csv_rows)
        write_report(table, self._page, Path(path))

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Write one page that needs no network, whatever the file is called."""
        write_text(self._page(), Path(path))

    def _page(self) -> str:
        said = [f"{text[0].upper()}{text[1:]}." for text in self.notes]
        return html_page(self._site, self._sides, self.changes, [*self.warnings, *said])

    def _csv_rows(self) -> Iterator[Row]:
        for change in self.changes:
            for each in [*details_of(change)] or [Detail("")]:
                values = ("\n".join(v) if each.is_listing else v for v in (each.old, each.new))
                cells = change.kind, change.url, each.field.rstrip(":"), *values
                yield dict(zip(_CSV_COLUMNS, cells, strict=True))


def diff_graphs(
    old: Graph, new: Graph, *, ignore_changes: str | Sequence[str] = (), findings: bool = True
) -> Diff:
    """What changed from one crawl to a later one. It makes no request."""
    ignored = [ignore_changes] if isinstance(ignore_changes, str) else ignore_changes
    with old.stored.reader.snapshot(), new.stored.reader.snapshot():
        return Diff(old.stored, new.stored, ignored, findings=findings)


def _refuse_useless_selectors(old: StoredCrawl, new: StoredCrawl, ignored: Sequence[str]) -> None:
    unstored = {*ignored} - {*old.settings.ignore_changes, *new.settings.ignore_changes}
    if unstored and not any(content.count_pages(c.reader)[1] for c in (old, new)):
        raise InputError(
            f"ignore_changes needs the pages' HTML, and {new.reader.path} has none: "
            "give the selector to the crawl, or crawl with --keep-html"
        )


def _caveats(crawl: StoredCrawl) -> Iterator[str]:
    path = crawl.reader.path
    if crawl.meta.stop_reason != "done":
        yield f"{path} is a partial crawl, so pages may only seem to differ"
    if "text_blocks" not in crawl.meta.facts and not crawl.settings.keep_html:
        outcome = "noise counts as a change" if "text_hash" in crawl.meta.facts else ""
        yield f"{path} is from an older release, so {outcome or 'its bytes are compared'}"


def _label(crawl: StoredCrawl) -> str:
    crawled_at = AuditQueries(crawl.reader).crawled_at()
    return crawl.reader.path.name + (f" ({moment(crawled_at)})" if crawled_at else "")
