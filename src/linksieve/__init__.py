"""A web crawler that is steered by rules, and can say why any URL was or was not crawled.

The names in `__all__`, and those of `linksieve.nutch`, are public. Nothing else is.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from linksieve.api import (
        async_crawl,
        check,
        crawl,
        lint,
        open_graph,
        review_rules,
        run_spider,
        stream,
        suggest,
        summary,
        what_if,
    )
    from linksieve.audit.findings import Audit, Finding, audit_graph
    from linksieve.diagnose.check import CheckResult, StepOpinion
    from linksieve.diagnose.review import RuleHits, RuleReview
    from linksieve.diagnose.suggested_config import Suggestion, Suggestions
    from linksieve.diagnose.whatif import WhatIf
    from linksieve.errors import CrawlFileError, InputError, LinksieveError, LinksieveWarning
    from linksieve.graph.diff import Change
    from linksieve.graph.explain import Explanation
    from linksieve.graph.graph import Graph
    from linksieve.graph.values import Edge
    from linksieve.plugins.base import BaseNodePlugin, NodePluginContext, NodePluginType
    from linksieve.rules.models import EdgeRule, URLRule
    from linksieve.settings.options import Options
    from linksieve.spider.extractor import LinkExtractor
    from linksieve.spider.forms import FormRequest
    from linksieve.spider.requests import Request
    from linksieve.spider.responses import Failure, HttpError, IgnoreRequest, Link, Response
    from linksieve.spider.spiders import CloseSpider, CrawlSpider, Rule, Spider
    from linksieve.store.nodes import Node, Problem
    from linksieve.streaming.page import CrawledPage
    from linksieve.streaming.stream import Stream
    from linksieve.version import __version__

__all__ = [
    "Audit",
    "BaseNodePlugin",
    "Change",
    "CheckResult",
    "CloseSpider",
    "CrawlFileError",
    "CrawlSpider",
    "CrawledPage",
    "Edge",
    "EdgeRule",
    "Explanation",
    "Failure",
    "Finding",
    "FormRequest",
    "Graph",
    "HttpError",
    "IgnoreRequest",
    "InputError",
    "Link",
    "LinkExtractor",
    "LinksieveError",
    "LinksieveWarning",
    "Node",
    "NodePluginContext",
    "NodePluginType",
    "Options",
    "Problem",
    "Request",
    "Response",
    "Rule",
    "RuleHits",
    "RuleReview",
    "Spider",
    "StepOpinion",
    "Stream",
    "Suggestion",
    "Suggestions",
    "URLRule",
    "WhatIf",
    "__version__",
    "async_crawl",
    "audit_graph",
    "check",
    "crawl",
    "lint",
    "open_graph",
    "review_rules",
    "run_spider",
    "stream",
    "suggest",
    "summary",
    "what_if",
]

# Each is imported on first use, so that a program pays only for what it touches.
_HOMES = {
    "api": "async_crawl check crawl lint open_graph review_rules run_spider stream suggest"
    " summary what_if",
    "streaming.page": "CrawledPage",
    "streaming.stream": "Stream",
    "audit.findings": "Audit Finding audit_graph",
    "errors": "CrawlFileError InputError LinksieveError LinksieveWarning",
    "graph.diff": "Change",
    "graph.explain": "Explanation",
    "graph.graph": "Graph",
    "graph.values": "Edge",
    "store.nodes": "Node Problem",
    "diagnose.check": "CheckResult StepOpinion",
    "diagnose.review": "RuleHits RuleReview",
    "diagnose.whatif": "WhatIf",
    "diagnose.suggested_config": "Suggestion Suggestions",
    "rules.models": "EdgeRule URLRule",
    "settings.options": "Options",
    "spider.extractor": "LinkExtractor",
    "spider.forms": "FormRequest",
    "spider.requests": "Request",
    "spider.responses": "Failure HttpError IgnoreRequest Link Response",
    "spider.spiders": "CloseSpider CrawlSpider Rule Spider",
    "version": "__version__",
    "plugins.base": "BaseNodePlugin NodePluginContext NodePluginType",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names.split():
                found = getattr(importlib.import_module(f"{__name__}.{module}"), name)
                return globals().setdefault(name, found)
        if name[:1].isupper():
            from linksieve.spider.unsupported import explain

            if why := explain(name):
                raise ImportError(why)  # `from linksieve import ...` would hide an AttributeError
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")

    def __dir__():
        return __all__
