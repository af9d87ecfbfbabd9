"""The spider front end: Scrapy's way of writing a crawl, as claims on the one engine."""
