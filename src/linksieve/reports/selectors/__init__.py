"""Writing selectors: from an example, for what a page shows, and again after a redesign."""
