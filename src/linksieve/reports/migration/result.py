"""The outcome of checking a move, and the ways to write it."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import get_args

from linksieve.core import urls
from linksieve.core.errors import InputError, warn
from linksieve.core.text import counted
from linksieve.reports.audit.selection import known_name
from linksieve.reports.export.formats import columns_of, write_text
from linksieve.reports.export.report_file import write_report
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.graph.tables import Columns, Row, Table
from linksieve.reports.migration.answers import Answers, Journey
from linksieve.reports.migration.new_site import NewSite
from linksieve.reports.migration.old_site import OldSite
from linksieve.reports.migration.page import html_page
from linksieve.reports.migration.verdicts import UNCHECKED, MovedUrl, Verdict, judge_all
from linksieve.reports.redirect_map.writing import Syntax, redirect_map

_FAULTS = [verdict for verdict in get_args(Verdict) if verdict != "fine"]
# These end at the right page, or at least at one that its owner chose.
_WORKING = ("fine", "temporary", "chain", "refresh", "noindex", "text-lost", None)
_FIELDS = [each.name for each in fields(MovedUrl) if each.name != "columns"]


class Migration:
    """What `migration` gives. `rows` come by the old page's importance.

    `warnings` say why rows or proposals may be missing, and `notes` what was left out or assumed.
    """

    def __init__(
        self, old: OldSite, new: NewSite, asked: StoredCrawl, stored_as: Mapping[str, str]
    ) -> None:
        answers = Answers(asked, new, stored_as)
        judged = list(judge_all(old.urls, answers))
        self.rows: Sequence[MovedUrl] = [row for row, _ in judged]
        closed = "Search engines are kept from all of the new site. Open it when it goes live."
        self.notes: Sequence[str] = [*old.notes, closed] if new.closed_by else old.notes
        unchecked = [(row, way.chain.final_url) for row, way in judged if row.verdict is None]
        self.is_unfinished = any(answers.is_unanswered(final) for _, final in unchecked)
        warnings = [*old.warnings, *new.warnings]
        if unchecked:
            advice = " Run it again to resume." * self.is_unfinished
            count, first = counted(len(unchecked), "URL"), unchecked[0][0].detail
            warnings.append(f"No verdict on {count}. {first}.{advice}")
        self.warnings: Sequence[str] = warnings
        self._unexcused = sum(not answers.is_excluded(final) for _, final in unchecked)
        self._names = old.name, new.origin
        self._moves = _moves(old, judged, new)
        live = (url for url in (*new.profiles, *new.assets) if urls.origin_of(url) == new.origin)
        known = map(urls.target_of, (*live, *(row.url for row in self.rows)))
        self._unmoved = set(known) - self._moves.keys()

    def __repr__(self) -> str:
        return f"<Migration: {counted(len(self.rows), 'URL')}>"

    @property
    def counts(self) -> Mapping[str, int]:
        """The number of rows with each verdict that has any, the gravest first."""
        counts = Counter(row.verdict or UNCHECKED for row in self.rows)
        return {name: counts[name] for name in (*get_args(Verdict), UNCHECKED) if name in counts}

    def failures(self, verdicts: str) -> Mapping[str, int]:
        """How many rows have these verdicts, given as to `--fail-on`, or could not be checked."""
        failing = failing_verdicts(verdicts)
        found = {name: count for name, count in self.counts.items() if name in failing}
        return found | ({UNCHECKED: self._unexcused} if self._unexcused else {})

    def write(self, path: str | os.PathLike[str]) -> None:
        """As CSV, HTML, JSON or JSON Lines, by the file's extension."""
        table = Table(self.stream, self._columns, lambda: map(_flat, self.stream()))
        write_report(table, self._page, Path(path))

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Write one page that needs no network."""
        write_text(self._page(), Path(path))

    def write_map(self, path: str | os.PathLike[str], syntax: Syntax) -> None:
        """Write every redirect that the old URLs need, for "nginx", "apache" or "redirects"."""
        if syntax not in get_args(Syntax):
            raise InputError(f"there is no syntax '{syntax}'; choose from {get_args(Syntax)}")
        text, left_out = redirect_map(self._moves, self._unmoved, syntax)
        write_text(text, Path(path))
        for target, why in list(left_out.items())[:1]:
            count = counted(len(left_out), "redirect")
            warn(f"{path} lacks {count}, which it lists in comments, such as {target}: {why}")

    def stream(self) -> Iterator[Row]:
        """The rows as they are written. A table's own column gives way to a field of its name."""
        for row in self.rows:
            own = {name: getattr(row, name) for name in _FIELDS}
            yield own | {"old_" * (name in own) + name: v for name, v in row.columns.items()}

    def _columns(self) -> Columns:
        return dict.fromkeys(columns_of(self.stream()), str)

    def _page(self) -> str:
        return html_page(*self._names, self.rows, [*self.warnings, *self.notes])


def failing_verdicts(text: str) -> set[str]:
    names = {known_name(p, [*_FAULTS, "any"], "--fail-on", "verdict") for p in text.split(",")}
    return set(_FAULTS) if "any" in names else names


def _flat(row: Row) -> Row:
    return {**row, "hops": " ".join(row["hops"]), "evidence": "; ".join(row["evidence"])}


def _moves(
    old: OldSite, judged: Sequence[tuple[MovedUrl, Journey]], new: NewSite
) -> dict[str, str]:
    """By request target. Where several old hosts have one path, the most important URL decides."""
    moves: dict[str, str] = {}
    for old_url, (row, journey) in zip(old.urls, judged, strict=True):
        if not old_url.was_temporary and (target := _target(row, journey, new)):
            is_own = urls.origin_of(target) == new.origin
            moves.setdefault(urls.target_of(row.url), urls.target_of(target) if is_own else target)
    return moves


def _target(row: MovedUrl, journey: Journey, new: NewSite) -> str | None:
    """Where the map sends an old URL. A page of the new site is never redirected."""
    hops, is_working = journey.chain.hops, row.verdict in _WORKING
    is_there = journey.chain.url in new.profiles and not journey.chain.fails
    if not hops and (is_there or (is_working and row.verdict)):
        return None
    if urls.target_of(row.url) == "/":  # which may choose a language for each visitor
        return None
    target = row.proposed_url or (row.final_url if hops and is_working else None)
    return None if target == journey.chain.url else target
