"""Crawling a built site in its folder, as a static host would serve it."""
