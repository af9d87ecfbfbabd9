"""The crawl's loop, and the one protocol by which extensions join it."""
