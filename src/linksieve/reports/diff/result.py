"""The whole diff of two crawls: their pages and findings, and the files that it is written to."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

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
from linksieve.reports.export import formats
from linksieve.reports.graph.diff import Change, comparison_of, differences
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.stored import StoredCrawl

_CSV_COLUMNS = ("kind", "url", "field", "old", "new")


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
        write = writer_for(file := Path(path))
        with formats.text_output(file, for_excel=write is _write_csv) as out:
            write(self, out)

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Write one page that needs no network, whatever the file is called."""
        with formats.text_output(Path(path)) as out:
            self._write_html(out)

    def _write_html(self, out: TextIO) -> None:
        said = [f"{text[0].upper()}{text[1:]}." for text in self.notes]
        out.write(html_page(self._site, self._sides, self.changes, [*self.warnings, *said]))


def diff_graphs(
    old: Graph, new: Graph, *, ignore_changes: str | Sequence[str] = (), findings: bool = True
) -> Diff:
    """What changed from one crawl to a later one. It makes no request."""
    ignored = [ignore_changes] if isinstance(ignore_changes, str) else ignore_changes
    with old.stored.reader.snapshot(), new.stored.reader.snapshot():
        return Diff(old.stored, new.stored, ignored, findings=findings)


def _write_csv(diff: Diff, out: TextIO) -> None:
    def cells(change: Change, detail: Detail) -> dict[str, object]:
        values = ("\n".join(v) if detail.is_listing else v for v in (detail.old, detail.new))
        row = change.kind, change.url, detail.field.rstrip(":"), *values
        return dict(zip(_CSV_COLUMNS, row, strict=True))

    rows = (cells(c, detail) for c in diff.changes for detail in [*details_of(c)] or [Detail("")])
    formats.write_csv(rows, out, _CSV_COLUMNS)


_Writer = Callable[[Diff, TextIO], None]
_WRITERS: dict[str, _Writer] = {
    "csv": _write_csv,
    **dict.fromkeys(("html", "htm"), Diff._write_html),
    "json": lambda diff, out: formats.write_json(map(asdict, diff.changes), out),
    **dict.fromkeys(
        formats.JSON_LINES_NAMES,
        lambda diff, out: formats.write_jsonl(map(asdict, diff.changes), out),
    ),
}


def writer_for(path: Path) -> _Writer:
    if (writer := _WRITERS.get(path.suffix[1:].lower())) is None:
        raise InputError(f"cannot write a diff to {path}: name it .csv, .html, .json or .jsonl")
    return writer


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
