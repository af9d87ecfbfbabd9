"""The HTML report: a fixed page and script, and the audit packed inside as data.

No text from a crawled page is ever markup here. The script puts it in text nodes, and the page's
Content-Security-Policy lets nothing else run or load.
"""

import base64
import gzip
import itertools
import json
from collections.abc import Iterator, Sequence
from operator import attrgetter
from string import Template

from linksieve.core.rules.readable import readable_url
from linksieve.core.text import counted
from linksieve.core.version import __version__
from linksieve.reports.audit.checks import CHECKS
from linksieve.reports.audit.finding import Finding
from linksieve.reports.audit.history import RunChanges
from linksieve.reports.audit.report_data import report_data
from linksieve.reports.audit.site import Site
from linksieve.reports.html_pages import html_text, policy_hash, read_asset

_LISTED_WITHOUT_SCRIPTS = 20  # findings of each kind
_SCRIPTS = (
    *("data", "lookup", "search", "elements", "navigation", "overview", "changes"),
    *("table", "findings", "tables", "layout", "picture", "panel", "report"),
)


def html_report(
    site: Site,
    findings: Sequence[Finding],
    partial: Sequence[str],
    notes: Sequence[str],
    changes: RunChanges | str | None,
) -> str:
    """`changes` are those since the run before, or a sentence on why they are not known."""
    if isinstance(changes, str):
        notes, changes = [*notes, changes], None
    data = report_data(site, findings, partial, notes, changes)
    packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 6, mtime=0)
    style = read_asset("audit/assets/report.css")
    scripts = (read_asset(f"audit/assets/{name}.js") for name in _SCRIPTS)
    script = "\n".join(['"use strict";', *scripts])
    return Template(read_asset("audit/assets/report.html")).substitute(
        site=html_text(data["origin"].partition("://")[2]),
        version=__version__,
        plain="\n".join(_without_scripts(findings, [*partial, *notes], changes)),
        data=base64.encodebytes(packed).decode(),
        style=style,
        style_hash=policy_hash(style),
        script=script,
        script_hash=policy_hash(script),
    )


def _without_scripts(
    findings: Sequence[Finding], caveats: Sequence[str], changes: RunChanges | None
) -> Iterator[str]:
    """What a mail program's preview shows."""
    if changes:
        new = counted(len(changes.new), "new finding")
        yield f"<p>Since the last run: {new}, and {len(changes.mended):,} mended.</p>"
    yield from (f"<p>{html_text(caveat)}</p>" for caveat in caveats)
    for kind, group in itertools.groupby(findings, attrgetter("kind")):
        alike = list(group)
        yield f"<h2>{html_text(CHECKS[kind].heading)}: {len(alike):,}</h2><ul>"
        for finding in alike[:_LISTED_WITHOUT_SCRIPTS]:
            yield f"<li>{html_text(_subject(finding))}: {html_text(finding.detail)}</li>"
        if more := len(alike[_LISTED_WITHOUT_SCRIPTS:]):
            yield f"<li>and {more:,} more</li>"
        yield "</ul>"


def _subject(finding: Finding) -> str:
    if finding.pattern is None:
        return finding.url
    some = " | ".join(each.url for each in finding.occurrences[:_LISTED_WITHOUT_SCRIPTS])
    extent = f"({counted(len(finding.occurrences), 'occurrence')}) {some}" if some else finding.url
    return f"{readable_url(finding.pattern)} {extent}"
