"""A crawl's pages as they are committed, for a loop or a pipe."""
