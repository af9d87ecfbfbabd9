"""A backtracking regex search that counts its steps, and gives up after too many.

Steps are the same on every machine, unlike seconds, and no pattern can stall the caller.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from linksieve.core.rules import syntax
from linksieve.core.rules.syntax import Tree

_MAX_STEPS = 20_000  # real rules need under 1,000


class OutOfSteps(Exception):
    """The search gave up."""


class _Position(NamedTuple):
    at: int
    groups: Mapping[int, str]


def is_found(tree: Tree, text: str) -> bool:
    """Raises `OutOfSteps`. The text is printable ASCII, as a serialized URL is."""
    search = _Search(text)
    starts = (_Position(at, {}) for at in range(len(text) + 1))
    return any(any(search.sequence(tree, start, tree.state.flags)) for start in starts)


class _Search:
    """Each method yields every position where its nodes can end, in the order that `re` tries."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._steps = 0

    def sequence(
        self, nodes: Tree, start: _Position, flags: int, index: int = 0
    ) -> Iterator[_Position]:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise OutOfSteps
        if index == len(nodes):
            yield start
            return
        op, argument = nodes[index]
        for end in self._node(op, argument, start, flags):
            yield from self.sequence(nodes, end, flags, index + 1)

    def _node(self, op: Any, argument: Any, start: _Position, flags: int) -> Iterator[_Position]:
        text, at = self._text, start.at
        match op.name:
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
                if at < len(text) and text[at] in syntax.characters(op, argument, flags):
                    yield _Position(at + 1, start.groups)
            case "AT":
                if re.compile(syntax.written([(op, argument)])).match(text, at):
                    yield start
            case "BRANCH":
                for choice in syntax.parts_of(op, argument):
                    yield from self.sequence(choice, start, flags)
            case "SUBPATTERN":
                group, added, removed, body = argument
                for end in self.sequence(body, start, (flags | added) & ~removed):
                    yield _Position(end.at, {**end.groups, group: text[at : end.at]})
            case "MAX_REPEAT" | "MIN_REPEAT":
                yield from self._repeat(argument, start, flags, lazy=op.name == "MIN_REPEAT")
            case "POSSESSIVE_REPEAT":
                yield from islice(self._repeat(argument, start, flags, lazy=False), 1)
            case "ATOMIC_GROUP":
                yield from islice(self.sequence(argument, start, flags), 1)
            case "ASSERT" | "ASSERT_NOT":
                direction, body = argument
                begin = _Position(at - (body.getwidth()[0] if direction < 0 else 0), start.groups)
                found = next(self.sequence(body, begin, flags), None) if begin.at >= 0 else None
                if bool(found) == (op.name == "ASSERT"):
                    yield _Position(at, (found or start).groups)
            case "GROUPREF":
                if argument in start.groups and text.startswith(start.groups[argument], at):
                    yield _Position(at + len(start.groups[argument]), start.groups)
            case "GROUPREF_EXISTS":
                group, if_set, if_not = argument
                body = if_set if group in start.groups else if_not or []
                yield from self.sequence(body, start, flags)

    def _repeat(
        self, argument: Any, start: _Position, flags: int, *, lazy: bool, done: int = 0
    ) -> Iterator[_Position]:
        least, most, body = argument
        if lazy and done >= least:
            yield start
        for end in self.sequence(body, start, flags) if done < most else ():
            if end.at == start.at and done >= least:
                yield end  # an empty repetition ends the loop
            else:
                yield from self._repeat(argument, end, flags, lazy=lazy, done=done + 1)
        if not lazy and done >= least:
            yield start
