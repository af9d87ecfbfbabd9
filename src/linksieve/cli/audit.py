import heapq
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from linksieve.cli.flags import (
    AsJson,
    ConfigFile,
    CrawlFile,
    HtmlFile,
    Quiet,
    RowsFile,
    chosen_settings,
    with_settings,
)
from linksieve.cli.inputs import files_of_crawl, refuse_replacing
from linksieve.cli.output import despite_closed_pipe, say, show, show_json
from linksieve.core.rules.readable import with_readable_urls
from linksieve.core.text import counted
from linksieve.reports.audit.check import Check, Defect
from linksieve.reports.audit.checks import CHECKS
from linksieve.reports.audit.finding import Finding
from linksieve.reports.audit.findings import Audit, audit_with
from linksieve.reports.audit.selection import failing_kinds
from linksieve.reports.audit.tables import findings_table
from linksieve.reports.export.report_file import format_of, write_report
from linksieve.reports.graph.graph import Graph

_SETTINGS = ("accept_status", "ignore_findings")
# People fix every error but only sample the rest, so more errors are shown. --json has them all.
_FINDINGS_SHOWN = {"error": 50, "warning": 10, "notice": 5}
_URLS_SHOWN = 5
_JSON_FIELDS = ("kind", "severity", *(field.name for field in fields(Finding)))


@with_settings(only=_SETTINGS)
def command(
    file: CrawlFile,
    as_json: AsJson = False,
    output: RowsFile = None,
    html: HtmlFile = None,
    fail_on: Annotated[
        str | None,
        typer.Option(
            metavar="KINDS",
            help="Exit 1 on findings of these kinds, such as 'broken,orphan'; "
            "or 'error', 'warning' (which includes errors) or 'any'.",
        ),
    ] = None,
    config: ConfigFile = None,
    quiet: Quiet = False,
    **flags: Any,
) -> None:
    """Find broken links, redirect chains, orphans, duplicates and more. It makes no request."""
    kinds = frozenset() if fail_on is None else failing_kinds(fail_on)
    if output:
        format_of(output)
    for written in (output, html):
        refuse_replacing(written, [config, *files_of_crawl(file)])
    chosen, _ = chosen_settings(config, flags)
    audit = _audit(file, {name: chosen[name] for name in _SETTINGS if name in chosen})
    if output:
        write_report(findings_table(audit), audit.page, output)
    if html:
        audit.write_html(html)
    if as_json or not (output or quiet):
        _print(audit, as_json=as_json)
    else:
        say(*_finding_lines(audit, kinds), *_caveats(audit))
    if not quiet:
        say(*(f"Wrote the report to {path}" for path in (output, html) if path))
    raise typer.Exit(_verdict(audit, kinds))


def after_crawl(path: Path, kinds: Collection[str], *, quiet: bool) -> int:
    """Print the whole audit with --audit, else only the failing kinds. Returns the exit status."""
    audit = _audit(path, {})
    if audit.site.settings.audit and not quiet:
        _print(audit, as_json=False)
    else:
        say(*_finding_lines(audit, kinds), *_caveats(audit))
    return _verdict(audit, kinds)


def _audit(path: Path, overrides: Mapping[str, object]) -> Audit:
    with Graph.open(path) as graph:
        return audit_with(graph, overrides)


def _print(audit: Audit, *, as_json: bool) -> None:
    with despite_closed_pipe():
        if as_json:
            for finding in audit.stream(audit.counts):
                show_json(_as_json(finding))
        else:
            show(_totals(audit), *_finding_lines(audit, CHECKS), *_ranking(audit))
    say(*_caveats(audit), *(f"note: {note}" for note in audit.notes))


def _as_json(finding: Finding) -> dict[str, object]:
    shown = {name: getattr(finding, name) for name in _JSON_FIELDS}
    return shown | {"occurrences": list(map(_as_json, finding.occurrences))}


def _verdict(audit: Audit, kinds: Collection[str]) -> int:
    failing = {kind: count for kind, count in audit.counts.items() if kind in kinds}
    if failing:
        findings = counted(sum(failing.values()), "finding")
        say(f"The check failed: {findings} ({', '.join(failing)}).")
    elif kinds and audit.outage:
        say(f"The check failed, since the crawl did not see the site. {audit.outage}")
    return 1 if failing or (kinds and audit.outage) else 0


def _caveats(audit: Audit) -> list[str]:
    return [f"warning: the findings are partial. {gap}" for gap in audit.partial]


def _totals(audit: Audit) -> str:
    counts: Counter[str] = Counter()
    for kind, count in audit.counts.items():
        counts[CHECKS[kind].severity] += count
    totals = ", ".join(counted(counts[severity], severity) for severity in _FINDINGS_SHOWN)
    pages = counted(len(audit.site.fetched), "page")
    return f"{totals} on {pages}" + (" (partial)" if audit.partial else "")


def _finding_lines(audit: Audit, kinds: Collection[str]) -> Iterator[str]:
    for kind, count in audit.counts.items():
        if kind not in kinds:
            continue
        check = CHECKS[kind]
        yield from ("", f"{check.heading}: {count:,} ({check.severity}, {kind})")
        yield f"  {check.why} {check.fix}"
        shown = _FINDINGS_SHOWN[check.severity]
        for defect in audit.defects[kind][:shown]:
            yield with_readable_urls(f"  {defect.pattern or defect.url}  {defect.detail}")
            lines = _occurrences(check, defect) if defect.occurrences else _evidence(check, defect)
            yield from (with_readable_urls(f"      {line}") for line in lines)
        yield from (f"  {line}" for line in _and_more(count - shown))


def _occurrences(check: Check, merged: Defect) -> Iterator[str]:
    shown = _FINDINGS_SHOWN["error"] if check.severity == "error" else _URLS_SHOWN
    for each in merged.occurrences[:shown]:
        source = f" from {min(each.referrers)}" if each.referrers and not check.is_of_page else ""
        detail = "" if merged.detail.endswith(each.detail) else f"  {each.detail}"
        yield f"{each.url}{source}{detail}"
    yield from _and_more(len(merged.occurrences) - shown)


def _evidence(check: Check, defect: Defect) -> Iterator[str]:
    mark = ">" if check.related == "hops" else "="
    related = [f"{mark} {url}" for url in defect.related] if check.related else []
    referrers = [
        f'from {url} "{text}"' if text else f"from {url}"
        for url, text in sorted(defect.referrers.items())
    ]
    for lines in (related, referrers):
        yield from lines[:_URLS_SHOWN]
        yield from _and_more(len(lines) - _URLS_SHOWN)


def _and_more(count: int) -> list[str]:
    return [f"and {count:,} more (audit --json lists them)"] if count > 0 else []


def _ranking(audit: Audit) -> Iterator[str]:
    site = audit.site
    if site.fetched:
        yield from ("", "PageRank  Links in  Page")
        for page in heapq.nlargest(_URLS_SHOWN, site.fetched, key=lambda p: site.pagerank[p.id]):
            rank, links = site.pagerank[page.id], site.in_degree[page.id]
            yield f"{rank:>8.2%}  {links:>8,}  {with_readable_urls(page.url)}"
