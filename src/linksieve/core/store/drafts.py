"""A draft: the copy of a crawl file in which a run fetches stored pages again.

Readers see nothing of it until it is published, which is one transaction.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import NamedTuple

from linksieve.core.errors import CrawlFileError
from linksieve.core.rules.verdicts import Step
from linksieve.core.store import database, runs
from linksieve.core.store.reader import Reader
from linksieve.core.store.writer import Writer


class KeptPage(NamedTuple):
    task: int
    parent: int | None
    depth: int | None
    level: int


def path_of(store: Path) -> Path:
    return database.beside(store, "-draft")


def of_last_run(store: Path) -> Path:
    """Once a run has ended, the file that has what it did."""
    return draft if (draft := path_of(store)).exists() else store


def can_resume(store: Path, *, if_held_back: bool) -> bool:
    """Not one that is damaged or was published, nor one of a file that has since been restored."""
    try:
        with closing(Reader.open(path_of(store), "before writing")) as draft:
            origin, last = runs.last(draft, published=True), runs.last(draft)
    except CrawlFileError:  # or there is none
        return False
    if last is None or last.is_published or (last.outcome == runs.HELD_BACK and not if_held_back):
        return False
    with closing(Reader.open(store, "after writing")) as published:
        return origin == runs.last(published, published=True)


def awaits_fields(store: Path) -> bool:
    """Whether the last update is held back for fields that no longer match."""
    if not can_resume(store, if_held_back=True):
        return False
    with closing(Reader.open(path_of(store), "before writing")) as draft:
        return draft.meta().awaits_fields


def create(store: Path) -> Path:
    """An empty file that nobody can read who cannot read the crawl file."""
    database.remove(draft := path_of(store))
    database.create_like(store, draft)
    return draft


def beside_published(draft: Writer, store: Path) -> AbstractContextManager[None]:
    """Let the draft's queries name the crawl file's tables, as in `published.visits`."""
    return draft.attached(os.fsencode(store.resolve()), "published")


def take_over_appended(draft: Writer) -> None:
    """Items may have been appended to a feed while the draft waited to be resumed."""
    draft.run("DELETE FROM main.appended")
    draft.run("INSERT INTO main.appended SELECT * FROM published.appended")


# The pages that readers saw when the refresh began, under the present rules


def note_pages(draft: Writer, *, rules_changed: bool) -> None:
    """If it is under way, only those go that a new rule refuses."""
    draft.flush()
    if not draft.value("SELECT 1 FROM pages_before"):
        draft.run("""
            INSERT INTO pages_before SELECT task, parent, depth, level,
                state = 'fetched' AND node = task, text_hash, length(text_blocks), 0
            FROM verdicts JOIN visits USING (task, state) WHERE state != 'skipped'""")
    elif rules_changed:
        refused = f"SELECT task FROM verdicts WHERE state = 'skipped' AND step < {Step.FETCH}"
        draft.run(f"DELETE FROM pages_before WHERE task IN ({refused})")


def unreached_pages(draft: Writer) -> Iterator[KeptPage]:
    """Mark and give those that the graph now lacks, the shallowest first."""
    draft.flush()
    draft.run("""UPDATE pages_before SET is_unreached =
                 NOT EXISTS (SELECT 1 FROM visited v WHERE v.task = pages_before.task)""")
    sql = "SELECT task, parent, depth, level FROM pages_before WHERE is_unreached ORDER BY level"
    return map(KeptPage._make, draft.rows(sql))


def forget_pages(draft: Writer) -> None:
    draft.run("DELETE FROM pages_before")
