"""Pages as Markdown, whole or in chunks."""
