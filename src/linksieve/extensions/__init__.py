"""What a crawl does beyond fetching pages. Each is an `Extension` that `assembly.py` lists."""
