"""Finding and reading a site's sitemaps, beside its pages."""

from linksieve.core.store.records import MetaKey

ALL_READ = MetaKey("sitemaps_read", False)
