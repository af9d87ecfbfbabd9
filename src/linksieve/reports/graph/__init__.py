"""Reading a crawl: the Graph, explanations and differences."""
