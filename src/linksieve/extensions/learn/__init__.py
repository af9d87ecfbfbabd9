"""Rules inferred from what a crawl has fetched: suggested afterwards, or applied as it runs."""

STATE = "learn"  # the name of what a crawl file keeps: that it met a trap, and each rule's wording
