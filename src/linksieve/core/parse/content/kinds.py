"""What a page declares itself to be, in JSON-LD, microdata, Open Graph or microformats."""

import re
from enum import Enum, auto

from turbohtml import Document

from linksieve.core.parse.content import blocks

_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(?:[^"]*/)?(\w+)"')
_THREAD = {"DiscussionForumPosting", "QAPage", "SocialMediaPosting"}
_PRODUCT = {"Product", "ProductGroup"}
_LISTING = {"CollectionPage", "SearchResultsPage", "OfferCatalog", "SomeProducts"}
_ARTICLE_MARKS = "meta[property^='article:'], .hentry, .h-entry"
_NAMED_BODY = "div:is([class*=article], [class*=story], [class*=post], [class*=news])"
BODY_NAME = re.compile(r"\b(?:article|entry|post|story|news|blog) ?(?:body|content|text)(?:,|$)")


class Kind(Enum):
    THREAD = auto()
    PRODUCT = auto()
    LISTING = auto()
    ARTICLE = auto()
    UNKNOWN = auto()


def declared(document: Document) -> Kind:
    """Many sites call every page an article, so any other declaration comes first."""
    scripts = document.select("script[type*=json]")
    types = [name for script in scripts for name in _TYPE.findall(script.text)]
    types += [(e.attr("itemtype") or "").rpartition("/")[2] for e in document.select("[itemtype]")]
    metas = document.select("meta[property='og:type']")
    open_graph = {(meta.attr("content") or "").lower().rpartition(":")[2] for meta in metas}
    is_article = any(name.endswith(("Article", "BlogPosting")) for name in types)
    if _THREAD.intersection(types):
        return Kind.THREAD
    if "product.group" in open_graph or (_LISTING.intersection(types) and not is_article):
        return Kind.LISTING
    is_product = _PRODUCT.intersection(types) and not is_article and "ItemList" not in types
    if is_product or not open_graph.isdisjoint({"product", "product.item"}):
        return Kind.PRODUCT
    if is_article or "article" in open_graph or document.select_one(_ARTICLE_MARKS):
        return Kind.ARTICLE
    if document.select_one("article:has(h1):has(time[datetime]):has(p + p)"):
        return Kind.ARTICLE
    is_named = any(BODY_NAME.search(blocks.names(each)) for each in document.select(_NAMED_BODY))
    return Kind.ARTICLE if is_named else Kind.UNKNOWN
