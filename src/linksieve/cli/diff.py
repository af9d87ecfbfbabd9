from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from linksieve.cli.flags import (
    AsJson,
    ConfigFile,
    HtmlFile,
    Quiet,
    RowsFile,
    chosen_settings,
    file_argument,
    with_settings,
)
from linksieve.cli.inputs import files_of_crawl, refuse_replacing
from linksieve.cli.output import despite_closed_pipe, say, show, show_json
from linksieve.core.errors import InputError
from linksieve.core.rules.readable import with_readable_urls
from linksieve.core.settings.model import Settings
from linksieve.extensions.comparison.excerpts import excerpts
from linksieve.reports.audit.coverage import outage
from linksieve.reports.audit.site import Site
from linksieve.reports.diff.details import Detail, details_of, shown
from linksieve.reports.diff.failing import FailOn
from linksieve.reports.diff.result import diff_graphs
from linksieve.reports.export.report_file import format_of
from linksieve.reports.graph.diff import Change
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.history import run_to_compare, why_unpublished

_LINES_SHOWN = 10  # of those that went, and of those that came; --json has them all
_NOUNS = {"template": "in the template", "findings": "with other findings"}


class Wanted(NamedTuple):
    """What the command was asked for, apart from its two crawls."""

    as_json: bool
    output: Path | None
    html: Path | None
    fail_on: str | None
    findings: bool
    ignore_changes: Sequence[str]
    quiet: bool


@with_settings(only=["ignore_changes"])
def command(
    old: Annotated[Path, file_argument("FILE", "A crawl file, whose last two runs to compare.")],
    new: Annotated[
        Path | None, file_argument("LATER", "Or a later crawl file, to compare FILE with.")
    ] = None,
    since: Annotated[
        int | None, typer.Option(metavar="RUN", help="Compare the last run with this one.")
    ] = None,
    as_json: AsJson = False,
    output: RowsFile = None,
    html: HtmlFile = None,
    fail_on: Annotated[
        str | None,
        typer.Option(
            metavar="KINDS",
            help="Exit 1 on these kinds of change, changed fields or new findings, such as "
            "'broken,blocked,noindex'; or 'error', 'warning' or 'any'.",
        ),
    ] = None,
    findings: Annotated[
        bool, typer.Option(help="Audit both crawls, for new and mended findings.")
    ] = True,
    config: ConfigFile = None,
    quiet: Quiet = False,
    **flags: Any,
) -> None:
    """List the pages added, removed and changed between two runs or crawls, and what is broken."""
    if new and since is not None:
        raise InputError("--since is for the runs of one file, and not for two files")
    if fail_on is not None:
        FailOn.parse(fail_on)
    if output:
        format_of(output)
    for written in (output, html):
        refuse_replacing(written, [config, *files_of_crawl(old), *files_of_crawl(new or old)])
    chosen, _ = chosen_settings(config, flags)
    ignored = Settings.checked({"ignore_changes": chosen.get("ignore_changes", ())}).ignore_changes
    wanted = Wanted(as_json, output, html, fail_on, findings, ignored, quiet)
    with Graph.open(new or old) as after, (reader := after.stored.reader).snapshot():
        if unpublished := not new and why_unpublished(reader):
            say(f"warning: {unpublished}")
        with Graph.open(old) if new else after.as_of(run_to_compare(reader, since)) as before:
            raise typer.Exit(report(before, after, wanted))


def report(old: Graph, new: Graph, wanted: Wanted) -> int:
    """Returns the exit status."""
    diff = diff_graphs(old, new, ignore_changes=wanted.ignore_changes, findings=wanted.findings)
    if wanted.output:
        diff.write(wanted.output)
    if wanted.html:
        diff.write_html(wanted.html)
    with despite_closed_pipe():
        for change in diff.changes:
            if wanted.as_json:
                show_json(asdict(change))
            elif not (wanted.output or wanted.quiet):
                show(*_lines(change))
    say(*(f"warning: {warning}" for warning in diff.warnings))
    if not wanted.quiet:
        totals = (f"{count:,} {_NOUNS.get(kind, kind)}" for kind, count in diff.counts.items())
        say(*(f"note: {note}" for note in diff.notes), ", ".join(totals) or "No differences.")
        say(*(f"Wrote the diff to {path}" for path in (wanted.output, wanted.html) if path))
    if not wanted.fail_on:
        return 0
    if failures := diff.failures(wanted.fail_on):
        say(f"The check failed: {', '.join(f'{n:,} {kind}' for kind, n in failures.items())}.")
    elif why := outage(Site(new.stored, {})):
        say(f"The check failed, since the crawl did not see the site. {why}")
    else:
        return 0
    return 1


def _lines(change: Change) -> list[str]:
    details = (line for detail in details_of(change) for line in _detail_lines(detail))
    lines = [f"{change.kind:<8} {change.url}", *(f"{'':<10} {line}" for line in details)]
    return list(map(with_readable_urls, lines))


def _detail_lines(detail: Detail) -> Iterator[str]:
    if detail.is_news:
        yield f"{detail.field} {detail.new}"
    elif not detail.is_listing:
        yield f"{detail.field}: {shown(detail.old)} -> {shown(detail.new)}"
    else:
        yield f"{detail.field}:"
        for sign, lines, others in (("-", detail.old, detail.new), ("+", detail.new, detail.old)):
            yield from (f"  {sign} {line}" for line in excerpts(lines, others, _LINES_SHOWN))
            if more := len(lines[_LINES_SHOWN:]):
                yield f"  {sign} and {more:,} more (--json lists them)"
