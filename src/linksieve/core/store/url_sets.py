"""Comparing two lists of URLs that may be too long for memory."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing


def are_same(first: Iterable[str], second: Iterable[str]) -> bool:
    """Whatever their order, and however often a URL is repeated."""
    sql = """INSERT INTO met VALUES (?, ?)
             ON CONFLICT (url) DO UPDATE SET lists = lists | excluded.lists"""
    with closing(sqlite3.connect("")) as db:  # a temporary file
        db.execute("CREATE TABLE met (url TEXT PRIMARY KEY, lists INTEGER) WITHOUT ROWID")
        db.executemany(sql, ((url, 1) for url in first))
        db.executemany(sql, ((url, 2) for url in second))
        return not db.execute("SELECT 1 FROM met WHERE lists != 3").fetchone()
