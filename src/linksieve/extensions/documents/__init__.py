"""PDF, DOCX, plain text and Markdown files, each turned into a page of HTML."""
