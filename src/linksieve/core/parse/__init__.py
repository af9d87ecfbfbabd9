"""From bytes to links and facts: pages, robots directives and sitemaps. No I/O."""
