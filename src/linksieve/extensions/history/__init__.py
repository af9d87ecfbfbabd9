"""What changed between runs, whether an update may be published, and which pages are due."""
