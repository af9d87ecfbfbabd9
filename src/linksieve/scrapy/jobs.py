"""Which crawl file a job uses, and whether it resumes the crawl in that file.

A job is a spider with its arguments. Plain Scrapy runs any number of them, together or one by one.
"""

import itertools
import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from linksieve.core.engine.plan import AlreadyFinished
from linksieve.core.errors import CrawlFileError
from linksieve.core.settings.model import Settings
from linksieve.core.store import database, totals
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import Meta
from linksieve.core.store.writer import Writer
from linksieve.extensions.stored_spider import StoredSpider

logger = logging.getLogger(__name__)

EXTENSION = "scrapy"
# Keys of its state, which say how the last run ended.
CLOSED_ITSELF, FAILED = "closed itself", "failed"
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


def crawl_to_resume(job: SpiderJob, path: Path, given: Settings, rules: list[str]) -> Meta | None:
    """The stored crawl, if the job resumes it. Any other is discarded, or is an error."""
    if given.fresh or not database.holds_crawl(path):
        database.discard(path)
        return None
    with closing(Reader.open(path, "before writing")) as reader:
        stored, state = reader.meta(), reader.extension_state(EXTENSION)
        got_anywhere = totals.has_start_in(reader, ("fetched", "not_html"))
    spider = StoredSpider.of(stored)
    if difference := spider.difference(job.spider, job.arguments):
        raise CrawlFileError(f"{path} was made {difference}; {_START_OVER}")
    is_closed = stored.stop_reason in ("stopped", "time-limit")
    closed_itself = is_closed and state.get(CLOSED_ITSELF) != "false"
    is_finished = stored.finished or (closed_itself and job.ends_when_closed and given.update)
    if is_finished and not given.retry_failed:
        if not given.update:
            raise AlreadyFinished(
                f"{path} is a finished crawl; use --update to crawl again and keep it as "
                f"{_previous(path).name}, or --fresh to discard it"
            )
        # A crawl that failed must not push out the last good one.
        if got_anywhere and not (state.get(FAILED) == "true" and _previous(path).exists()):
            _keep_as_previous(path)
        database.discard(path)
        return None
    if spider.rules != tuple(rules):
        raise CrawlFileError(f"the spider's rules are not those of {path}; {_START_OVER}")
    return stored


def _previous(path: Path) -> Path:
    return path.with_suffix(f".previous{path.suffix}")


def _keep_as_previous(path: Path) -> None:
    previous = _previous(path)
    database.discard(previous)
    Writer(path).close()  # merges any WAL that a killed run left
    path.replace(previous)
    logger.info("The last crawl is kept as %s", previous)
