"""Recording what a draft changes and replaces."""

from collections.abc import Sequence

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.publishing import Draft
from linksieve.core.rules.verdicts import REQUESTED
from linksieve.core.settings.model import Settings
from linksieve.core.store import past, runs, schedule
from linksieve.core.text import counted
from linksieve.extensions.comparison.comparison import NOISE, Comparison, PageChange
from linksieve.extensions.comparison.excerpts import excerpts

_MOST_LINES = 3  # of each sign, that are kept with a change; a diff of the runs has them all


class History(Extension):
    """It is the last to review a draft, since it takes for granted that no other objects."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def review(self, draft: Draft) -> None:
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
        past.note_new_and_gone(writer, run.number)  # a comparison passes over what was queued
        schedule.note_answers(writer, run.number)
        writer.set_meta(NOISE.name, sorted(comparison.noise))


def _abridged(lines: Sequence[str]) -> list[str]:
    went, came = ([line[2:] for line in lines if line[0] == sign] for sign in "-+")
    kept = [f"- {line}" for line in excerpts(went, came, _MOST_LINES)]
    kept += [f"+ {line}" for line in excerpts(came, went, _MOST_LINES)]
    more = len(lines) - len(kept)
    return [*kept, f"and {counted(more, 'more line')}"] if more else kept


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
