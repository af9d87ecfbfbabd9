"""Writing a crawl for other tools: tables, graphs, feeds and Markdown."""
