"""The tables of `export markdown` and `export dropped`."""

from collections.abc import Container, Iterator
from functools import partial

from linksieve.core.store import fates
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.graph.tables import Columns, Row, Table
from linksieve.reports.markdown.corpus import FACTS, Corpus, check_html_was_kept
from linksieve.reports.markdown.options import ContentOptions

_CHUNK_COLUMNS: Columns = {"chunk": int, "id": str, "headings": str, "link": str, "page": int}
_DROPPED_COLUMNS: Columns = dict.fromkeys(("url", "reason", "element", "text"), str)


def markdown_table(crawl: StoredCrawl, options: ContentOptions) -> Table:
    check_html_was_kept(crawl.reader)
    corpus = Corpus(crawl.reader, options)
    is_outdated = partial(is_gone, crawl, corpus.left_out)
    return Table(corpus.rows, partial(columns, options), corpus.rows, is_outdated)


def dropped_table(crawl: StoredCrawl, options: ContentOptions) -> Table:
    check_html_was_kept(crawl.reader)
    corpus = Corpus(crawl.reader, options)

    def rows() -> Iterator[Row]:
        for page in corpus.pages():
            for block in corpus.pruned(page).dropped if page.has_html else ():
                yield {"url": page.url, **block._asdict()}
        corpus.report(has_seen_all=True)

    return Table(rows, lambda: _DROPPED_COLUMNS, rows)


def columns(options: ContentOptions) -> Columns:
    facts: Columns = dict.fromkeys(FACTS, str)
    return facts | (_CHUNK_COLUMNS if options.chunks else {}) | {"markdown": str}


def is_gone(crawl: StoredCrawl, left_out: Container[str], url: str) -> bool:
    """Whether an earlier export of this URL is outdated, and is not that of another crawl."""
    fate = fates.fate_of(crawl.reader, url)
    if fate and fate.state in ("fetched", "queued"):
        return url in left_out
    if fates.was_requested(crawl.reader, url):
        return True
    # After --fresh the file has no trace of it, but a whole crawl of its section would have met it.
    meta = crawl.meta
    is_whole = meta.stop_reason == "done" and crawl.settings.follow_links and not crawl.spider.name
    sections = [start.partition("?")[0].rpartition("/")[0] for start in meta.start_urls]
    is_within = url.startswith(tuple(f"{each}/" for each in (*sections, *meta.joined_origins)))
    return is_whole and is_within and not crawl.sieve.ruling(url).first_refusal()
