"""Plugins: user code that sees each page, keeps data on its node, and steers the crawl."""
