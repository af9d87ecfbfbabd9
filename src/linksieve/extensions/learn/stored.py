"""Learning from the pages in a crawl file."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial

from linksieve.core.store import answers
from linksieve.core.store.reader import Reader
from linksieve.extensions.learn.evidence import Evidence, Page
from linksieve.extensions.learn.learner import Learner
from linksieve.extensions.stored_spider import StoredSpider

_CACHED_URLS = 20_000


def locator(reader: Reader) -> Callable[[int], Page | None]:
    return lru_cache(_CACHED_URLS)(partial(answers.admitted_url, reader))


def new_learner(reader: Reader, *, is_bold: bool = False) -> Learner:
    evidence = Evidence(locator(reader), is_logged_in=bool(reader.meta().credentials))
    return Learner(evidence, is_bold=is_bold)


def replay(
    reader: Reader, learner: Learner, sample: answers.Sample | None = None
) -> Iterator[tuple[Page, list[Page]]]:
    """Give the learner a sample of the pages, or all. Then yield each with its links."""
    locate = learner.evidence.locate
    has_spider = bool(StoredSpider.of(reader.meta()).name)
    stored = answers.stored_answers(reader, sample, counts_items=has_spider)
    for task, answer, targets in stored:
        if page := locate(task):
            links = list(filter(None, map(locate, targets)))
            learner.record(page, answer, links, partial(answers.link_labels, reader, task))
            yield page, links
