"""The runs of a crawl: reading it as after one of them, and saying which readers see."""

from linksieve.core.errors import InputError
from linksieve.core.store import drafts, past, runs
from linksieve.core.store.reader import Reader
from linksieve.core.store.writer import Writer


def after_run(reader: Reader, run: int) -> Reader:
    """A private copy of the file, which the caller closes."""
    with reader.snapshot():
        numbers = [each.number for each in runs.kept(reader)]
        if run not in numbers:
            raise InputError(f"{reader.path} has no run {run}: {kept_runs(reader)}")
        copy = Writer.on_private_copy(reader)
    with copy.snapshot():
        past.undo_after(copy, run)
    copy.run("COMMIT")
    return Reader(copy.db, copy.path)


def run_to_compare(reader: Reader, since: int | None) -> int:
    """By default the one before the last. If an update took several, the one before them all."""
    if since is not None:
        return since
    last = runs.last(reader, published=True)
    if not (last and last.base):
        raise InputError(
            f"{reader.path} has only one run so far: update it, or name another crawl file"
        )
    return last.base


def why_unpublished(reader: Reader) -> str | None:
    """If readers do not see what the last run did, the reason."""
    run = runs.last(reader)
    if run is None or run.is_published:
        return None
    if run.kind == "crawl":
        return "The new crawl has no page, so the old one is kept."
    if run.outcome != runs.HELD_BACK:
        return f"Run {run.number} has not finished, so readers still see the run before it."
    advice = "If that is right"
    if reader.meta().awaits_fields or drafts.awaits_fields(reader.path):
        advice = "After a redesign, linksieve suggest writes new selectors. If the loss is right"
    return (
        f"Run {run.number} is held back, and readers still see the last good run, because "
        f"{run.detail}. {advice}, run it again with --accept-loss."
    )


def kept_runs(reader: Reader) -> str:
    numbers = [each.number for each in runs.kept(reader)] or [0]
    if len(numbers) == 1:
        return f"it has only run {numbers[0]}"
    return f"it has runs {numbers[0]} to {numbers[-1]}"
