"""Writing a tree as Markdown, for pages and for fields."""
