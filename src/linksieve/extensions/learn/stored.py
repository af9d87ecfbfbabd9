"""The evidence in a crawl file."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator

from linksieve.core.store import answers
from linksieve.core.store.reader import Reader
from linksieve.extensions.learn.evidence import Evidence
from linksieve.extensions.stored_spider import StoredSpider


def read_evidence(reader: Reader, rewrite: Callable[[str], str] = str) -> Evidence:
    admitted = (each._replace(url=rewrite(each.url)) for each in answers.admitted_urls(reader))
    return evidence_of(admitted, stored_answers(reader))


def stored_answers(
    reader: Reader, tasks: Collection[int] | None = None, most_links: int = sys.maxsize
) -> Iterator[answers.StoredAnswer]:
    has_spider = bool(StoredSpider.of(reader.meta()).name)
    return answers.stored_answers(reader, tasks, most_links, counts_items=has_spider)


def evidence_of(
    admitted: Iterable[answers.AdmittedUrl], stored: Iterable[answers.StoredAnswer]
) -> Evidence:
    """Pages are taken in the order in which they were found. Links to other URLs are left out."""
    evidence = Evidence()
    pages = {task: evidence.add_url(url, is_seed=is_seed) for task, url, is_seed in admitted}
    for task, answer, links in stored:
        evidence.add_answer(pages[task], answer, filter(None, map(pages.get, links)))
    return evidence
