"""`suggest`: URL rules, selectors from examples, or repaired selectors."""

from collections.abc import Mapping, Sequence

from linksieve.core.errors import InputError
from linksieve.core.store import drafts
from linksieve.reports.diagnose.suggest import suggest
from linksieve.reports.diagnose.suggested_config import Suggestions
from linksieve.reports.graph.stored import StoredCrawl


def suggestions_for(
    crawl: StoredCrawl, examples: Sequence[tuple[str, Mapping[str, object]]], each: bool | None
) -> Suggestions:
    if each is not None and not examples:
        raise InputError("each describes an example: give on as well")
    if not (examples or drafts.awaits_fields(crawl.reader.path)):
        return suggest(crawl)
    from linksieve.reports.selectors.suggest import by_example, repaired  # slow to import

    return by_example(crawl, examples, each) if examples else repaired(crawl)
