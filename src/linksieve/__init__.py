"""A web crawler that is steered by rules, and can say why any URL was or was not crawled.

The names in `__all__`, and those of `linksieve.nutch`, are public. Nothing else is.
"""

import importlib
from typing import TYPE_CHECKING

from linksieve.version import __version__

if TYPE_CHECKING:
    from linksieve.api import (
        async_crawl,
        check,
        crawl,
        lint,
        open_graph,
        review_rules,
        run_spider,
        summary,
        what_if,
    )

# Each is imported on first use, so that a program pays only for what it touches.
_HOMES = {
    "api": "async_crawl check crawl lint open_graph review_rules run_spider summary what_if",
    "errors": "CrawlFileError InputError LinksieveError LinksieveWarning",
    "graph.diff": "Change",
    "graph.explain": "Explanation",
    "graph.graph": "Graph",
    "graph.values": "Edge Node Problem",
    "replay.check": "CheckResult StepOpinion",
    "replay.review": "RuleHits RuleReview",
    "replay.whatif": "WhatIf",
    "rules.models": "EdgeRule URLRule",
    "settings.options": "Options",
    "visit.plugins": "BaseNodePlugin NodePluginContext NodePluginType",
    "audit.findings": "Audit Finding audit_graph",
    "spider.spiders": "CloseSpider CrawlSpider Rule Spider",
    "spider.links": "Link LinkExtractor",
    "spider.requests": "FormRequest Request",
    "spider.responses": "Failure HttpError IgnoreRequest Response",
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names.split()}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULE_OF:
            raise AttributeError(f"linksieve has no '{name}'")
        return getattr(importlib.import_module(f"linksieve.{_MODULE_OF[name]}"), name)
