"""Proving that one pattern is found in every URL in which another is.

Anchors become characters: a text is read with one or more start marks before it, and end marks
after it. What no automaton can express, such as a look-around, is taken to match in the narrower
pattern and to fail in the wider one, so a proof is never wrong.
"""

from functools import lru_cache
from typing import Any

from linksieve.core.rules import automaton, syntax
from linksieve.core.rules.automaton import ANYTHING, EMPTY, NOTHING, Term, one_of, sequence
from linksieve.core.rules.charset import spans
from linksieve.core.rules.syntax import Tree

_MAX_STATES = 5_000  # real rules need under 200
_START, _END = "\x02", "\x03"
_URL = sequence(automaton.repeat(one_of(spans(s)), 1, None) for s in (_START, " ~", _END))
_NO_URL = automaton.complement(_URL)


def is_included(narrow: Tree, wide: Tree) -> bool:
    """False also where it cannot be proved."""
    ours = sequence([ANYTHING, _term(wide, wide.state.flags, NOTHING), ANYTHING])
    theirs = sequence([ANYTHING, _term(narrow, narrow.state.flags, EMPTY), ANYTHING])
    alphabet = _START + _END + syntax.PRINTABLE
    return automaton.any_of([ours, _NO_URL]).includes(theirs, alphabet, _MAX_STATES)


def _term(nodes: Tree, flags: int, unknown: Term) -> Term:
    """`unknown` is EMPTY to match at least what the nodes do, and NOTHING to match at most that."""
    return sequence(_node(op, argument, flags, unknown) for op, argument in nodes)


def _node(op: Any, argument: Any, flags: int, unknown: Term) -> Term:
    match op.name:
        case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
            return _one_of(syntax.characters(op, argument, flags))
        case "AT" if "BOUNDARY" not in argument.name:
            return _one_of(_START if "BEGINNING" in argument.name else _END)
        case "BRANCH":
            choices = syntax.parts_of(op, argument)
            return automaton.any_of(_term(each, flags, unknown) for each in choices)
        case "SUBPATTERN":
            _, added, removed, body = argument
            return _term(body, (flags | added) & ~removed, unknown)
        case "MAX_REPEAT" | "MIN_REPEAT":
            least, most, body = argument
            limit = None if most == syntax.UNBOUNDED else most
            return automaton.repeat(_term(body, flags, unknown), least, limit)
        case "AT" | "ASSERT" | "ASSERT_NOT":
            return unknown
    return sequence([unknown, ANYTHING])


@lru_cache(maxsize=1024)
def _one_of(chars: str) -> Term:
    return one_of(spans(*chars))
