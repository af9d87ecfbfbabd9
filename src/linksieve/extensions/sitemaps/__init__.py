"""Finding and reading a site's sitemaps while its pages are crawled."""

from linksieve.core.store.records import MetaKey

ALL_READ = MetaKey("sitemaps_read", False)
