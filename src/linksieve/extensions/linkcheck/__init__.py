"""The extension that asks for the status of what the crawl itself does not request."""
