"""The findings that only one of two crawls has, each put on the row that it belongs to."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from linksieve.reports.audit import coverage, templates
from linksieve.reports.audit.check import Check, Defect
from linksieve.reports.audit.checks import CHECKS
from linksieve.reports.audit.selection import ignored_patterns, is_ignored
from linksieve.reports.audit.site import Site
from linksieve.reports.graph.diff import Change, ChangedFinding

# The field that already says what a finding of this kind would.
_FIELD_OF = {
    "missing-title": "title",
    "missing-description": "description",
    "missing-h1": "h1",
    "noindex": "indexability",
    "link-to-redirect": "location",
}


class _Audited(NamedTuple):
    site: Site
    defects: dict[str, list[Defect]]  # not yet merged for the template
    states: dict[str, str]  # of the nodes as they answered, by the key of their URLs


class ChangedDefects(NamedTuple):
    """By kind, with those that a row already stood for, and not yet merged for the template."""

    new: dict[str, list[Defect]]
    mended: dict[str, list[Defect]]
    counts: Counter[str]  # of the new ones, for --fail-on, which counts `broken` rows itself


def add_findings(
    rows: list[Change], old: Site, new: Site, key: Callable[[str], str]
) -> ChangedDefects:
    """`key` is the same for two URLs that stand for one thing."""
    sites = old, new
    new_ones: dict[str, list[Defect]] = {}
    mended: dict[str, list[Defect]] = {}
    checks = [check for check in CHECKS.values() if _both_can_run(check, *sites)]
    ignored = ignored_patterns(new.settings.ignore_findings)
    before, after = (_audited(site, checks, ignored, key) for site in sites)
    placer = _Placer(rows, key)
    counts: Counter[str] = Counter()
    for check in checks:
        for own, other in ((after, before), (before, after)):
            found = list(_only_in(own, other, check, key, is_new=own is after))
            if check.related == "duplicates":  # noise may make pages equal or unequal by chance
                found = [defect for defect in found if placer.row_of(_members(defect))]
            (new_ones if own is after else mended)[check.kind] = found
            if own is after and check.kind != "broken":
                counts[check.kind] += len(found)
            untold = [d for d in found if not placer.is_told(check, d, is_new=own is after)]
            for defect in templates.merged(own.site, check, untold) if check.is_of_page else untold:
                placer.place(check, defect, is_new=own is after)
                counts["broken"] += own is after and check.kind == "broken"
    return ChangedDefects(new_ones, mended, +counts)


def _both_can_run(check: Check, old: Site, new: Site) -> bool:
    sites = old, new
    if "sitemap" in check.kind or check.kind == "orphan":
        is_alike = bool(old.settings.sitemap) == bool(new.settings.sitemap)
    else:
        is_of_references = check.kind in ("broken-fragment", "mixed-content")
        is_alike = not is_of_references or old.settings.check_links == new.settings.check_links
    return (
        is_alike and not check.is_unsteady and all(coverage.can_run(site, check) for site in sites)
    )


def _audited(
    site: Site, checks: Sequence[Check], ignored: dict[str, list[str]], key: Callable[[str], str]
) -> _Audited:
    defects = {
        check.kind: [
            defect
            for defect in sorted(check.find(site), key=lambda defect: (defect.url, defect.detail))
            if not is_ignored(check.kind, defect.url, ignored)
        ]
        for check in checks
    }
    states = {key(p.url): "failed" if p.url in site.failing else p.state for p in site.nodes}
    return _Audited(site, defects, states)


def _only_in(
    own: _Audited, other: _Audited, check: Check, key: Callable[[str], str], *, is_new: bool
) -> Iterator[Defect]:
    def identities(defect: Defect) -> set[Hashable]:
        """Its detail is no part of them, since that may quote a count or the page's noise."""
        if check.related == "duplicates":
            return set(map(key, _members(defect)))
        return {(key(defect.url), *map(key, defect.related if check.is_of_page else ()))}

    known = {each for defect in other.defects[check.kind] for each in identities(defect)}
    unchecked = () if other.site.settings.check_links else own.site.probes
    for defect in own.defects[check.kind]:
        own_identities = identities(defect)
        if own_identities <= known if is_new else own_identities & known:
            continue
        is_checked = not any(url in unchecked for url in _members(defect))
        subjects = _members(defect) if check.related == "duplicates" else [defect.url]
        keys = [key(url.partition("#")[0]) for url in subjects]
        states = [(own.states.get(each), other.states.get(each)) for each in keys]
        is_about_text = not defect.referrers and defect.status is None and check.kind != "broken"
        is_comparable = all(_is_comparable(*pair, is_new, is_about_text) for pair in states)
        if is_checked and (is_comparable or (not is_new and _is_unlinked(defect, own, other, key))):
            yield defect


def _is_unlinked(defect: Defect, old: _Audited, new: _Audited, key: Callable[[str], str]) -> bool:
    """A URL that failed or redirected is gone, because a page or sitemap no longer names it."""
    url = key(defect.url)
    is_gone = url not in new.states and defect.url not in new.site.by_url
    if not is_gone or old.states.get(url) not in ("failed", "redirect"):
        return False
    return any(
        new.states.get(key(source)) == "fetched" or source not in old.site.by_url  # a sitemap
        for source in defect.referrers
    )


def _is_comparable(here: str | None, there: str | None, is_new: bool, is_about_text: bool) -> bool:
    """No finding is new or mended because its page fails, moves, goes or was not reached."""
    if there is None:
        return is_new or here is None
    if here == "failed" and is_about_text:
        return False  # it is of the last good copy
    return there != "queued" and not here == "fetched" != there


def _members(defect: Defect) -> list[str]:
    return [defect.url, *defect.related]


class _Placer:
    def __init__(self, rows: list[Change], key: Callable[[str], str]) -> None:
        self._rows, self._key = rows, key
        self._by_url = {key(row.url): row for row in reversed(rows) if row.kind != "template"}
        self._failures = {key(row.url) for row in rows if row.kind in ("broken", "mended")}

    def row_of(self, urls: Sequence[str]) -> Change | None:
        """That of the first of the URLs that has one."""
        return next(filter(None, (self._by_url.get(self._key(url)) for url in urls)), None)

    def is_told(self, check: Check, defect: Defect, *, is_new: bool) -> bool:
        row = self.row_of([defect.url])
        if row and row.kind in ("removed", "blocked") and not is_new:
            return True
        if check.kind == "broken":
            return self._key(_members(defect)[-1]) in self._failures
        return row is not None and _FIELD_OF.get(check.kind) in row.changes

    def place(self, check: Check, defect: Defect, *, is_new: bool) -> None:
        others = defect.related if check.related == "duplicates" else sorted(defect.referrers)
        row = self.row_of([defect.url, *others])
        if row is None:
            row = self._by_url[self._key(defect.url)] = Change("findings", defect.url)
            self._rows.append(row)
        finding = ChangedFinding(check.kind, check.severity, defect.url, defect.detail)
        (row.new_findings if is_new else row.mended_findings).append(finding)
