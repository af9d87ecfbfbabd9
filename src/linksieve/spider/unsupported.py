"""The parts of Scrapy that linksieve lacks, so that an error can name the one that was used."""

_INSTEAD = {
    "Item Field ItemLoader": "import it from scrapy, or yield dicts or dataclasses",
    "SitemapSpider": "use a CrawlSpider with sitemap=True",
    "XMLFeedSpider CSVFeedSpider": "use a Spider, and read response.xpath or response.text",
    "InitSpider": "make the first requests in start",
    "JsonRequest XmlRpcRequest": "use Request, with method, body and a Content-Type header",
    "HtmlResponse TextResponse XmlResponse JsonResponse": (
        "there is one Response, which has no text attribute if its body is binary"
    ),
    "Selector SelectorList": "import it from parsel",
    "LxmlLinkExtractor": "use LinkExtractor",
    "CrawlerProcess CrawlerRunner AsyncCrawlerProcess AsyncCrawlerRunner Crawler": "use run_spider",
    "DropItem": "there are no item pipelines, so leave the item out in the callback",
    "FilesPipeline ImagesPipeline": "yield a Request, and save response.body in its callback",
    "signals": "a spider's closed method is called at the end, and plugins see every page",
}

# Ignoring these would send a different request from the one that was meant, so it is refused.
REFUSED_META = {
    "proxy": "use the proxy setting",
    "cookiejar": "a crawl has one cookie jar",
    "dont_merge_cookies": "a crawl has one cookie jar",
    "bindaddress": "requests leave from the default address",
    "playwright": "use render, as a setting or in a URLRule",
    "splash": "use render, as a setting or in a URLRule",
    "http_user": "send an Authorization header",
}
# These are ignored with a warning, and the request is still made.
IGNORED_META = frozenset(
    {"dont_retry", "max_retry_times", "dont_obey_robotstxt", "referrer_policy", "download_slot"}
    | {"download_timeout", "download_maxsize", "download_warnsize", "download_fail_on_dataloss"}
)
# A spider that has one of these counts on its being called or read.
REFUSED_MEMBERS = {
    "from_crawler": "take arguments in __init__, and read self.settings from start on",
    "update_settings": "use custom_settings",
    "http_user": "put the name and password in the start URL, or send an Authorization header",
    **dict.fromkeys(
        ("_requests_to_follow", "_build_request"), "use a rule's process_links or process_request"
    ),
    **dict.fromkeys(("parse_with_rules", "_parse_response", "_parse"), "use process_results"),
}


def explain(name: str) -> str | None:
    """Why `linksieve` has no such name, if it is one of Scrapy's."""
    for names, instead in _INSTEAD.items():
        if name in names.split():
            return f"Scrapy's {name} is not supported: {instead}"
    return None
