"""The site that the manual's examples crawl: a plant nursery, whose faults are on purpose."""
