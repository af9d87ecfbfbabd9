"""Reviewing a draft: holding it back, or recording what it changes and replaces."""

from collections.abc import Sequence
from os.path import commonprefix

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.publishing import Draft
from linksieve.core.rules.verdicts import REQUESTED
from linksieve.core.settings.model import Settings
from linksieve.core.store import past, runs, schedule
from linksieve.core.text import counted
from linksieve.extensions.history import loss
from linksieve.extensions.history.comparison import NOISE, Comparison, PageChange

_MOST_LINES, _LONGEST = 6, 120  # that are kept with a change; a diff of the runs has them whole


class History(Extension):
    """It is the last to review a draft, since it takes for granted that no other objects."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def review(self, draft: Draft) -> str | None:
        if objection := loss.objection(draft.writer, self._settings, draft.meta):
            return objection
        self._record(draft)
        return None

    def _record(self, draft: Draft) -> None:
        writer, published, _, run = draft
        comparison = Comparison(
            published, writer, self._settings.ignore_changes, pairs_origins=False
        )
        for page in comparison.pages():
            if answered := [v for v in (page.new, page.old) if v and v.state in REQUESTED]:
                details = {"changes": page.changes, "lines": _abridged(page.lines)}
                runs.add_change(writer, run.number, answered[0].id, _kind_of(page), details)
        if edits := comparison.template_edits:
            lines = [line for edit in edits for line in edit.lines]
            runs.add_change(
                writer, run.number, runs.WHOLE_SITE, "template", {"lines": _abridged(lines)}
            )
        runs.mark_unchanged(writer, run.base or 0)
        past.log_differences(writer, published, run.number, comparison.is_only_noise)
        schedule.note_answers(writer, run.number)
        writer.set_meta(NOISE.name, sorted(comparison.noise))


def _abridged(lines: Sequence[str]) -> list[str]:
    """The first few, each from a little before where it parts from the most alike of the others."""
    kept, first = [], lines[:_MOST_LINES]
    for line in first:
        sign, text = line[:2], line[2:]
        alike = (len(commonprefix([text, each[2:]])) for each in first if each[:2] != sign)
        start = max(0, min(max(alike, default=0) - _LONGEST // 3, len(text) - _LONGEST))
        end = start + _LONGEST
        kept.append(sign + "…" * bool(start) + text[start:end] + "…" * (end < len(text)))
    if more := len(lines) - len(first):
        kept.append(f"and {counted(more, 'more line')}")
    return kept


def _kind_of(page: PageChange) -> str:
    """For a page, `new` and `gone` mean what they do in the change feed."""
    old, new = page.old, page.new
    if old is None or new is None:
        return "new" if old is None else "gone"
    if (old.state == "fetched") != (new.state == "fetched"):
        return "new" if new.state == "fetched" else "gone"
    if new.state == "skipped":
        return "gone"
    return "failing" if new.failing is not None else "changed"
