"""The `scrapy` extra: Scrapy runs an unchanged project, and its crawl goes into a crawl file."""

from linksieve.core.errors import require

require("scrapy", "scrapy")

from linksieve.scrapy.addon import Addon  # noqa: E402

__all__ = ["Addon"]
