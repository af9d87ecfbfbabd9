"""Rules inferred from what a crawl has fetched: suggested afterwards, or applied as it runs."""
