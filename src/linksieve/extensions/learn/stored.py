"""The evidence in a crawl file."""

from collections.abc import Callable, Collection, Iterable

from linksieve.core.store import answers
from linksieve.core.store.reader import Reader
from linksieve.extensions.learn.evidence import Evidence
from linksieve.extensions.stored_spider import StoredSpider


def read_evidence(
    reader: Reader, *, tasks: Collection[int] | None = None, rewrite: Callable[[str], str] = str
) -> Evidence:
    """Of all pages, or of `tasks`. They are taken in the order in which they were found."""
    has_spider = bool(StoredSpider.of(reader.meta()).name)
    stored: Iterable[answers.StoredAnswer]
    stored = answers.stored_answers(reader, tasks, counts_items=has_spider)
    if tasks is not None:
        stored = list(stored)
        tasks = {*tasks}.union(*(each.links for each in stored))
    evidence = Evidence()
    pages = {
        task: evidence.add_url(rewrite(url), is_seed=is_seed)
        for task, url, is_seed in answers.admitted_urls(reader, tasks)
    }
    for task, answer, links in stored:
        evidence.add_answer(pages[task], answer, filter(None, map(pages.get, links)))
    return evidence
