"""`suggest`: URL rules, selectors from examples, or repaired selectors."""

from collections.abc import Mapping, Sequence

from linksieve.core.errors import InputError
from linksieve.core.store import drafts
from linksieve.reports.diagnose.suggest import suggest
from linksieve.reports.diagnose.suggestions import Suggestions
from linksieve.reports.graph.stored import StoredCrawl


def suggestions_for(
    crawl: StoredCrawl, examples: Sequence[tuple[str, Mapping[str, object]]], each: bool | None
) -> Suggestions:
    if each is not None and not examples:
        raise InputError("each describes an example: give on as well")
    if not (examples or drafts.awaits_fields(crawl.reader.path)):
        return suggest(crawl)
    from linksieve.reports.selectors import example_config, repair_config  # slow to import

    if examples:
        return example_config.by_example(crawl, examples, each)
    return repair_config.repaired(crawl)
