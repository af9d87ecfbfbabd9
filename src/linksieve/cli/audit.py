import heapq
import itertools
import sys
from collections.abc import Iterable, Iterator
from dataclasses import fields
from operator import attrgetter
from pathlib import Path
from typing import Annotated

import typer

from linksieve.audit.checks import CHECKS
from linksieve.audit.finding import Finding
from linksieve.audit.findings import Audit, audit_graph
from linksieve.cli.flags import AsJson, CrawlFile
from linksieve.cli.output import discard_output, say, show, show_json
from linksieve.errors import InputError
from linksieve.graph.graph import Graph
from linksieve.store.reader import Reader
from linksieve.text import counted, suggestion

# A list of errors is worked through, and the others are only sampled. --json has them all.
_FINDINGS_SHOWN = {"error": 50, "warning": 10, "notice": 5}
_URLS_SHOWN = 5
_JSON_FIELDS = ("kind", "severity", *(field.name for field in fields(Finding)))
_GROUPS = {
    **{kind: {kind} for kind in CHECKS},
    "broken": {"broken", "redirect-loop"},  # a link into a loop does not work either
    "error": {name for name, kind in CHECKS.items() if kind.severity == "error"},
    "warning": {name for name, kind in CHECKS.items() if kind.severity != "notice"},
    "any": set(CHECKS),
}


def command(
    file: CrawlFile,
    as_json: AsJson = False,
    html: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Also write a report, as one HTML file.")
    ] = None,
    fail_on: Annotated[
        str | None,
        typer.Option(
            metavar="KINDS",
            help="Exit 1 on findings of these kinds, such as 'broken,orphan'; "
            "or 'error', 'warning' (and graver) or 'any'.",
        ),
    ] = None,
) -> None:
    """Find broken links, redirect chains, orphans, duplicates and more. It makes no request."""
    kinds = frozenset() if fail_on is None else parse_kinds(fail_on)
    audit = _audit(file)
    if html:
        audit.write_html(html)
    try:
        if as_json:
            for finding in audit.findings:
                show_json({name: getattr(finding, name) for name in _JSON_FIELDS})
        else:
            show(*_totals(audit), *_finding_lines(audit.findings), *_ranking(audit))
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`, which must not change the check's verdict
        discard_output()
    say(*_caveats(audit), *(f"note: {note}" for note in audit.notes))
    if html:
        say(f"Wrote the report to {html}")
    raise typer.Exit(_verdict([each for each in audit.findings if each.kind in kinds]))


def parse_kinds(text: str) -> frozenset[str]:
    kinds: set[str] = set()
    for name in (part.strip().lower().replace("_", "-") for part in text.split(",")):
        if name not in _GROUPS:
            hint = suggestion(name, _GROUPS) or f"; choose from {', '.join(_GROUPS)}"
            raise InputError(f"--fail-on: there is no kind of finding '{name}'{hint}")
        kinds |= _GROUPS[name]
    return frozenset(kinds)


def status_for(path: Path, kinds: frozenset[str]) -> int:
    """For `crawl --fail-on`: say what fails the check, and give the exit status."""
    audit = _audit(path)
    failing = [finding for finding in audit.findings if finding.kind in kinds]
    say(*_finding_lines(failing), *_caveats(audit))
    return _verdict(failing)


def _audit(path: Path) -> Audit:
    with Graph(Reader.open(path)) as graph:
        return audit_graph(graph)


def _verdict(failing: list[Finding]) -> int:
    if failing:
        kinds = ", ".join(dict.fromkeys(finding.kind for finding in failing))
        say(f"The check failed: {counted(len(failing), 'finding')} ({kinds}).")
    return 1 if failing else 0


def _caveats(audit: Audit) -> list[str]:
    return [f"warning: the findings are partial. {gap}" for gap in audit.partial]


def _totals(audit: Audit) -> Iterator[str]:
    severities: list[str] = [finding.severity for finding in audit.findings]
    totals = ", ".join(counted(severities.count(name), name) for name in _FINDINGS_SHOWN)
    pages = counted(len(audit._site.fetched), "page")
    yield f"{totals} on {pages}" + (" (partial)" if audit.partial else "")


def _finding_lines(findings: Iterable[Finding]) -> Iterator[str]:
    for name, group in itertools.groupby(findings, attrgetter("kind")):
        alike, kind = list(group), CHECKS[name]
        shown = alike[: _FINDINGS_SHOWN[kind.severity]]
        yield from ("", f"{kind.heading}: {len(alike):,} ({kind.severity}, {name})")
        for finding in shown:
            yield f"  {finding.url}  {finding.detail}"
            yield from (f"      {line}" for line in _evidence(finding))
        yield from (f"  {line}" for line in _and_more(len(alike) - len(shown)))


def _evidence(finding: Finding) -> Iterator[str]:
    related = []
    if finding.kind.startswith("redirect-"):
        related = [f"> {url}" for url in finding.related]
    elif finding.kind.startswith("duplicate-"):
        related = [f"= {url}" for url in finding.related]
    referrers = [
        f'from {url} "{text}"' if text else f"from {url}"
        for url, text in zip(finding.referrers, finding.anchor_texts, strict=True)
    ]
    for lines in (related, referrers):
        yield from lines[:_URLS_SHOWN]
        yield from _and_more(len(lines[_URLS_SHOWN:]))


def _and_more(count: int) -> list[str]:
    return [f"and {count:,} more (audit --json lists them)"] if count else []


def _ranking(audit: Audit) -> Iterator[str]:
    if audit._site.fetched:
        yield from ("", "PageRank  Links in  Page")
        for url in heapq.nlargest(_URLS_SHOWN, audit.pagerank, key=audit.pagerank.__getitem__):
            yield f"{audit.pagerank[url]:>8.2%}  {audit.in_degree[url]:>8,}  {url}"
