"""The running crawl: one coordinator, its frontier, and the pools that carry out visits."""
