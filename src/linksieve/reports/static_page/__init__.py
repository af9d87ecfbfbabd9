"""The layout that the reports with no script share."""
