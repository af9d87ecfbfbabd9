"""The audit's exports: findings, redirects and resources, as rows."""

from collections.abc import Callable, Iterator
from functools import partial

from linksieve.core.errors import warn
from linksieve.reports.audit.findings import Audit, audit_graph
from linksieve.reports.audit.resources import Resource, resources
from linksieve.reports.audit.site import Site
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.tables import Columns, Row, Table

_FINDING_COLUMNS: Columns = {
    **dict.fromkeys(("kind", "severity", "url", "detail", "referrer", "anchor_text"), str),
    "response_status": int,
    "related": str,
    "pattern": str,
}
_REDIRECT_COLUMNS: Columns = {
    "url": str,
    "response_status": int,
    "hop_count": int,
    "hops": str,
    "final_url": str,
    "final_status": int,
    "outcome": str,
}
_RESOURCE_COLUMNS: Columns = {
    **dict.fromkeys(("url", "kind", "outcome"), str),
    "response_status": int,
    **dict.fromkeys(("detail", "final_url"), str),
    **dict.fromkeys(("size", "referrer_count"), int),
    "referrer": str,
}


def audit_table(graph: Graph, name: str) -> Table:
    if name == "findings":
        audit = audit_graph(graph)
        for gap in audit.partial:
            warn(f"the findings are partial. {gap}")
        return findings_table(audit)
    with graph.stored.reader.snapshot():
        site = Site(graph.stored, {})
        if name == "redirects":
            return _table(partial(_redirect_rows, site), _REDIRECT_COLUMNS)
        return _table(partial(_resource_rows, site, resources(site)), _RESOURCE_COLUMNS)


def findings_table(audit: Audit) -> Table:
    return _table(partial(_finding_rows, audit), _FINDING_COLUMNS)


def _table(rows: Callable[[], Iterator[Row]], columns: Columns) -> Table:
    return Table(rows, lambda: columns, lambda: map(_flat, rows()))


def _finding_rows(audit: Audit) -> Iterator[Row]:
    for merged in audit.stream(audit.counts):
        for finding in merged.occurrences or [merged]:
            referrers = zip(finding.referrers, finding.anchor_texts, strict=True)
            for referrer, text in referrers if finding.referrers else [(None, None)]:
                yield {
                    **{n: getattr(finding, n) for n in ("kind", "severity", "url", "detail")},
                    "referrer": referrer,
                    "anchor_text": text,
                    "response_status": finding.response_status,
                    "related": finding.related,
                    "pattern": merged.pattern,
                }


def _resource_rows(site: Site, found: list[Resource]) -> Iterator[Row]:
    for resource in found:
        chain = site.follow(resource.url)
        answer = site.answer_to(chain.final_url)
        yield {
            "url": resource.url,
            "kind": resource.kind,
            "outcome": chain.outcome,
            "response_status": chain.status,
            "detail": chain.summary or answer.detail,
            "final_url": chain.final_url if chain.outcome != "loop" else None,
            "size": answer.size,
            "referrer_count": resource.referrer_count,
            "referrer": resource.referrer,
        }


def _redirect_rows(site: Site) -> Iterator[Row]:
    sources = {page.url for page in site.nodes if page.state == "redirect"}
    sources.update(url for url, probe in site.probes.items() if probe.location)
    for url in sorted(sources):
        if (chain := site.follow(url)).hops:
            has_end = chain.outcome != "loop"
            yield {
                "url": url,
                "response_status": site.answer_to(url).status,
                "hop_count": len(chain.hops),
                "hops": chain.hops,
                "final_url": chain.final_url if has_end else None,
                "final_status": chain.status if has_end else None,
                "outcome": chain.outcome,
            }


def _flat(row: Row) -> Row:
    """Join lists with spaces, which no URL contains."""
    return {name: " ".join(v) if isinstance(v, list) else v for name, v in row.items()}
