"""Judging facts: the ledger that a live crawl and a replay share, and the tools built on it."""
