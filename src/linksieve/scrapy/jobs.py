"""Which crawl file a job uses, and whether it resumes the crawl in that file.

A job is a spider with its arguments. Plain Scrapy runs any number of them, together or one by one.
"""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from linksieve.core.engine.plan import AlreadyFinished
from linksieve.core.engine.publishing import file_to_resume
from linksieve.core.errors import CrawlFileError
from linksieve.core.settings.model import Settings
from linksieve.core.store import database
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import Meta
from linksieve.extensions.stored_spider import StoredSpider

EXTENSION = "scrapy"
CLOSED_ITSELF = "closed itself"  # a key of its state
_START_OVER = "use another store, or discard it with --fresh or -s LINKSIEVE_FRESH=1"


class SpiderJob(NamedTuple):
    spider: str
    arguments: str  # their digest
    store: Path
    may_use_other_store: bool
    ends_when_closed: bool  # by the spider, or by a limit of its own


def lock_store(job: SpiderJob, stack: ExitStack) -> Path:
    """The job's file, which is locked until the stack closes."""
    for path in _stores(job) if job.may_use_other_store else ():
        with ExitStack() as attempt:
            try:
                attempt.enter_context(database.write_lock(path))
            except database.InUse:
                continue
            if not _has_another_job(job, path):
                stack.push(attempt.pop_all())
                return path
    stack.enter_context(database.write_lock(job.store))
    return job.store


def _stores(job: SpiderJob) -> Iterator[Path]:
    store = job.store
    own = store.with_stem(f"{store.stem}-{job.arguments[:8]}")
    if store.exists() or not own.exists():
        yield store
    yield own
    yield from (own.with_stem(f"{own.stem}-{number}") for number in itertools.count(2))


def _has_another_job(job: SpiderJob, path: Path) -> bool:
    if not database.holds_crawl(path):
        return False
    try:
        with closing(Reader.open(path)) as reader:
            stored = StoredSpider.of(reader.meta())
    except CrawlFileError:  # it is reported when the file is taken over, or --fresh discards it
        return False
    return bool(stored.name and stored.difference(job.spider, job.arguments))


class StoredJob(NamedTuple):
    path: Path  # the crawl file, or its draft
    meta: Meta
    begins_update: bool


def stored_job(job: SpiderJob, path: Path, given: Settings, rules: list[str]) -> StoredJob | None:
    """The stored crawl, if the job resumes or updates it. Any other is replaced, or is an error."""
    if not (resumed := file_to_resume(path, given)):
        return None
    with closing(Reader.open(resumed, "before writing")) as reader:
        stored, state = reader.meta(), reader.extension_state(EXTENSION)
    spider = StoredSpider.of(stored)
    if difference := spider.difference(job.spider, job.arguments):
        raise CrawlFileError(f"{path} was made {difference}; {_START_OVER}")
    is_closed = stored.stop_reason in ("stopped", "time-limit")
    closed_itself = is_closed and state.get(CLOSED_ITSELF) != "false"
    is_finished = stored.finished or (closed_itself and job.ends_when_closed and given.update)
    if is_finished and given.update and not given.retry_failed:
        return StoredJob(resumed, stored, begins_update=True)
    if is_finished and resumed == path and not given.retry_failed:
        raise AlreadyFinished(
            f"{path} is a finished crawl; use --update to crawl again, or --fresh to discard it"
        )
    if spider.rules != tuple(rules):
        raise CrawlFileError(f"the spider's rules are not those of {path}; {_START_OVER}")
    return StoredJob(resumed, stored, begins_update=False)
