"""The contracts of docs/internals/architecture.md that import-linter cannot check."""

import ast
import re
from functools import cache
from pathlib import Path

import linksieve

PACKAGE = Path(linksieve.__file__).parent
SQL = re.compile(
    r"\b(SELECT|INSERT( OR \w+)? INTO|UPDATE \w+ SET|DELETE FROM|CREATE|PRAGMA|WHERE|JOIN) "
)


def folder_of(path):
    return path.parent.name


@cache
def all_nodes():
    trees = {path: ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}
    return [(path.relative_to(PACKAGE), n) for path, tree in trees.items() for n in ast.walk(tree)]


def nodes_of(kind):
    return [(path, n) for path, n in all_nodes() if isinstance(n, kind)]


def test_only_the_store_holds_sql():
    texts = [(path, n.value) for path, n in nodes_of(ast.Constant) if isinstance(n.value, str)]
    assert {folder_of(path) for path, text in texts if SQL.search(text)} == {"store"}


def test_rules_and_parsing_open_no_file():
    readers = {folder_of(path) for path, n in nodes_of(ast.Name) if n.id in ("open", "read_text")}
    assert readers and readers.isdisjoint({"parse", "rules"})


def test_sql_has_no_numbered_parameters():
    """Python 3.12.1 takes them for named ones, and warns."""
    texts = [(path, str(n.value)) for path, n in nodes_of(ast.Constant)]
    assert [text for p, text in texts if folder_of(p) == "store" and re.search(r"\?\d", text)] == []
