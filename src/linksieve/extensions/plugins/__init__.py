"""Plugins: user code that sees each page, keeps data on its node, and steers the crawl."""

from linksieve.core.store.records import MetaKey

PLUGIN_NAMES = MetaKey[list[str]]("plugins", [])
