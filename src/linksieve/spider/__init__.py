"""Scrapy's way of writing a crawl, as an extension of the engine."""
