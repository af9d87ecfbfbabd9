"""Full-text search of a crawl, by an index beside its file."""
