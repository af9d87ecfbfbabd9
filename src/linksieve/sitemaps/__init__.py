"""The extension that reads a site's sitemaps."""
