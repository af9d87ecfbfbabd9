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
    from linksieve.core.errors import CrawlFileError, InputError, LinksieveError, LinksieveWarning
    from linksieve.core.rules.models import EdgeRule, URLRule
    from linksieve.core.settings.options import Options
    from linksieve.core.store.nodes import Node, Problem
    from linksieve.core.version import __version__
    from linksieve.extensions.plugins.base import BaseNodePlugin, NodePluginContext, NodePluginType
    from linksieve.extensions.streaming.stream import Stream
    from linksieve.reports.audit.findings import Audit, Finding, audit_graph
    from linksieve.reports.diagnose.check import CheckResult, StepOpinion
    from linksieve.reports.diagnose.review import RuleHits, RuleReview
    from linksieve.reports.diagnose.suggested_config import Suggestion, Suggestions
    from linksieve.reports.diagnose.whatif import WhatIf
    from linksieve.reports.export.crawled_page import CrawledPage
    from linksieve.reports.graph.diff import Change
    from linksieve.reports.graph.explain import Explanation
    from linksieve.reports.graph.graph import Graph
    from linksieve.reports.graph.values import Edge
    from linksieve.spider.extractor import LinkExtractor
    from linksieve.spider.forms import FormRequest
    from linksieve.spider.requests import Request
    from linksieve.spider.responses import Failure, HttpError, IgnoreRequest, Link, Response
    from linksieve.spider.spiders import CloseSpider, CrawlSpider, Rule, Spider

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
    "reports.export.crawled_page": "CrawledPage",
    "extensions.streaming.stream": "Stream",
    "reports.audit.findings": "Audit Finding audit_graph",
    "core.errors": "CrawlFileError InputError LinksieveError LinksieveWarning",
    "reports.graph.diff": "Change",
    "reports.graph.explain": "Explanation",
    "reports.graph.graph": "Graph",
    "reports.graph.values": "Edge",
    "core.store.nodes": "Node Problem",
    "reports.diagnose.check": "CheckResult StepOpinion",
    "reports.diagnose.review": "RuleHits RuleReview",
    "reports.diagnose.whatif": "WhatIf",
    "reports.diagnose.suggested_config": "Suggestion Suggestions",
    "core.rules.models": "EdgeRule URLRule",
    "core.settings.options": "Options",
    "spider.extractor": "LinkExtractor",
    "spider.forms": "FormRequest",
    "spider.requests": "Request",
    "spider.responses": "Failure HttpError IgnoreRequest Link Response",
    "spider.spiders": "CloseSpider CrawlSpider Rule Spider",
    "core.version": "__version__",
    "extensions.plugins.base": "BaseNodePlugin NodePluginContext NodePluginType",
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
