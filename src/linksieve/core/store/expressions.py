"""Pieces of SQL that several modules' queries share."""

# Of the column `url`. The path begins at the first slash after the longest scheme.
ORIGIN = "substr(url, 1, instr(substr(url, 9), '/') + 7)"
# Of a row `i` that has a task. With IN, SQLite would sort every row before it gave the first.
IS_VISITED = "EXISTS (SELECT 1 FROM visited v WHERE v.task = i.task)"
# Of an item `i`. One that no page gave has no task.
IS_CURRENT = f"(NOT i.task OR {IS_VISITED})"
# Each page that fails while its last good copy is kept. Walking the stale copies needs no scan.
FAILING_PAGES = """
    SELECT url, nullif(failing, 0) AS status, stale FROM visits CROSS JOIN visited USING (task)
    CROSS JOIN tasks ON id = task WHERE stale NOT NULL AND failing NOT NULL AND node = task"""
