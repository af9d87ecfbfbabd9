"""Reading a crawl: the Graph, explanations, differences and exports."""
