"""Reviewing an update before it is published, and choosing the pages that are due."""
