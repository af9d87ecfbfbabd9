"""What can be proved or shown about a pattern: a text it matches, what it covers, what it costs.

Texts are printable ASCII, as serialised URLs are. Work is counted in steps and not in seconds,
so an answer is the same on every machine, and no pattern can hold up the caller.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from linksieve.rules import syntax
from linksieve.rules.syntax import Tree

# Real rules need under 200 states, and under 1,000 steps for either kind of search.
_MAX_STATES = 5_000
_MAX_STEPS = 20_000
_ACCEPT = 0
_ANYTHING = frozenset(syntax.PRINTABLE)
_PLAINEST_FIRST = "xa1/" + syntax.PRINTABLE[::-1]
_WORD_EDGE = re.compile(r"\b")


class TooComplex(Exception):
    """The pattern is too large to lay out as states."""


class OutOfSteps(Exception):
    """A backtracking search gave up."""


class _State(NamedTuple):
    kind: str  # "CHAR", "FORK", "LOOP", "MARK", "ACCEPT", or a name from `re._parser`
    targets: tuple[int, ...] = ()  # in the order in which a backtracking engine tries them
    detail: Any = None


def example(nodes: Tree, *, fuller: bool = False) -> str:
    """A short text that the nodes match, unless a look-around or back-reference forbids it.

    A `fuller` one takes the last of each choice, and each optional part once.
    """
    parts = []
    for op, argument in listed(nodes):
        name = op.name
        if name == "LITERAL":
            parts.append(chr(argument))
        elif name == "ANY":
            parts.append("x")
        elif name in syntax.ONE_CHARACTER:
            allowed = syntax.characters(op, argument)
            parts.append(next((char for char in _PLAINEST_FIRST if char in allowed), ""))
        elif name in syntax.REPEATS:
            times = min(max(argument[0], fuller), argument[1])
            parts.append((example(argument[2], fuller=fuller) * min(times, 500))[:_MAX_STATES])
        elif not name.startswith("ASSERT") and (choices := parts_of(op, argument)):
            parts.append(example(choices[-fuller], fuller=fuller))
    return "".join(parts)


def listed(nodes: Tree) -> list[Any]:
    """The nodes as a plain list, which is walked several times faster than the parser's own."""
    return nodes if isinstance(nodes, list) else list(nodes.data)


def parts_of(op: Any, argument: Any) -> list[Tree]:
    """The patterns directly inside a node."""
    if op.name == "BRANCH":
        return list(argument[1])
    if op.name == "ATOMIC_GROUP":
        return [argument]
    if op.name in ("SUBPATTERN", "ASSERT", "ASSERT_NOT", *syntax.REPEATS):
        return [argument[-1]]
    return []


class Automaton:
    """A pattern as states. Raises `TooComplex`."""

    def __init__(self, tree: Tree) -> None:
        self._states = [_State("ACCEPT")]
        self._steps = 0
        self._known: dict[object, list[tuple[frozenset[int], bool]]] = {}
        self._start = self._sequence(tree, _ACCEPT, tree.state.flags)

    def is_found_in(self, text: str) -> bool:
        """Search as a backtracking engine does. Raises `OutOfSteps`."""
        self._steps = 0
        return any(self._run(self._start, text, at, {}) for at in range(len(text) + 1))

    def covers(self, other: "Automaton") -> bool:
        """Whether this is provably found in every non-empty text that `other` is found in.

        Looks for a text that tells them apart, following one path through `other` and all paths
        through this. What states cannot express is taken to match in `other` and to fail here.
        """
        searching = -1  # `other` has not begun to match
        opening = frozenset(self._reach([self._start], first=True))
        if _ACCEPT in opening:
            return True
        starts = [searching, *other._reach([other._start], first=True, generous=True)]
        waiting = [(theirs, opening) for theirs in starts]
        seen: set[tuple[int, frozenset[int]]] = set()
        while waiting and len(seen) <= _MAX_STATES:
            theirs, ours = waiting.pop()
            chars, onward = _ANYTHING, [theirs]
            if theirs == searching:
                onward += other._reach([other._start], generous=True)
            elif (state := other._states[theirs]).kind == "CHAR":
                chars, onward = state.detail, other._reach(state.targets, generous=True)
            elif state.kind == "AT":  # waits for the end, so no character can follow
                continue
            elif state.kind != "ACCEPT":  # stands for any text
                onward += other._reach(state.targets, generous=True)
            for after, found_at_end in self._unmatched_after(ours, chars):
                for position in onward:
                    if not found_at_end and position != searching and other._may_end(position):
                        return False
                    if (position, after) not in seen:
                        seen.add((position, after))
                        waiting.append((position, after))
        return not waiting

    def _may_end(self, source: int) -> bool:
        if self._states[source].kind == "CHAR":
            return False
        return _ACCEPT in self._reach([source], last=True, generous=True)

    def _unmatched_after(
        self, sources: frozenset[int], chars: frozenset[str]
    ) -> list[tuple[frozenset[int], bool]]:
        """Where a search can stand, still without a match, after one of `chars`.

        With each comes whether the text's ending there would complete a match.
        """
        if (sources, chars) not in self._known:
            reached = (self._reach([self._start, *moved]) for moved in self._moves(sources, chars))
            self._known[sources, chars] = [
                (frozenset(after), _ACCEPT in self._reach(after, last=True))
                for after in reached
                if _ACCEPT not in after
            ]
        return self._known[sources, chars]

    def _moves(self, sources: Iterable[int], chars: frozenset[str]) -> Iterator[tuple[int, ...]]:
        """Each different set of states to which one of `chars` leads."""
        groups: dict[tuple[int, ...], frozenset[str]] = {(): chars}
        for source in sources:
            kind, targets, allowed = self._states[source]
            if kind == "CHAR" and not allowed.isdisjoint(chars):
                split: dict[tuple[int, ...], frozenset[str]] = {}
                for moved, group in groups.items():
                    for key, part in ((moved + targets, group & allowed), (moved, group - allowed)):
                        if part:
                            split[key] = split.get(key, part) | part
                groups = split
        return iter(groups)

    def _reach(
        self,
        sources: Iterable[int],
        *,
        first: bool = False,
        last: bool = False,
        generous: bool = False,
    ) -> list[int]:
        """The states that wait for input, reached without reading any."""
        waiting, seen, reached = list(sources), set(), []
        while waiting:
            if (source := waiting.pop()) in seen:
                continue
            seen.add(source)
            kind, targets, detail = self._states[source]
            if kind in ("CHAR", "ACCEPT"):
                reached.append(source)
            elif kind == "AT" and "BEGINNING" in detail:
                waiting += targets if first else ()
            elif kind == "AT" and "END" in detail:
                waiting += targets if last else ()
                reached.append(source)
            elif kind in ("FORK", "LOOP", "MARK") or generous:
                waiting += targets
                if kind in ("ATOMIC_GROUP", "GROUPREF"):
                    reached.append(source)
        return reached

    def _run(
        self, start: int, text: str, at: int, marks: dict[int, int]
    ) -> tuple[int, dict[int, int]] | None:
        """Where the first match from `start` ends, and where its groups begin and end."""
        # The last item lists the loops entered since a character was read: they must not spin.
        stack: list[tuple[int, int, dict[int, int], tuple[int, ...]]] = [(start, at, marks, ())]
        while stack:
            self._steps += 1
            if self._steps > _MAX_STEPS:
                raise OutOfSteps
            source, at, marks, idle = stack.pop()
            kind, targets, detail = self._states[source]
            end: int | None = at
            match kind:
                case "ACCEPT":
                    return at, marks
                case "CHAR":
                    end = at + 1 if text[at : at + 1] in detail else None
                case "LOOP":
                    outside = tuple(loop for loop in idle if loop != source)
                    for target in (detail,) if source in idle else reversed(targets):
                        inside = outside if target == detail else (*idle, source)
                        stack.append((target, at, marks, inside))
                    continue
                case "MARK":
                    marks = {**marks, detail: at}
                case "AT":
                    end = at if _holds(detail, text, at) else None
                case "ASSERT" | "ASSERT_NOT":
                    body, behind = detail
                    found = at >= behind and self._run(body, text, at - behind, marks)
                    end = at if bool(found) == (kind == "ASSERT") else None
                    marks = found[1] if found else marks
                case "ATOMIC_GROUP":
                    end, marks = self._run(detail, text, at, marks) or (None, marks)
                case "GROUPREF":
                    group = text[marks.get(detail, 0) : marks.get(-detail, 0)]
                    repeated = -detail in marks and text.startswith(group, at)
                    end = at + len(group) if repeated else None
            if end is not None:
                idle = idle if end == at else ()
                stack += [(target, end, marks, idle) for target in reversed(targets)]
        return None

    def _add(self, kind: str, targets: tuple[int, ...] = (), detail: Any = None) -> int:
        if len(self._states) > _MAX_STATES:
            raise TooComplex
        self._states.append(_State(kind, targets, detail))
        return len(self._states) - 1

    def _sequence(self, nodes: Tree, then: int, flags: int) -> int:
        for op, argument in reversed(listed(nodes)):
            if op.name in syntax.ONE_CHARACTER:
                key = tuple(argument) if op.name == "IN" else argument
                then = self._add("CHAR", (then,), _characters(op, key, flags))
            else:
                then = self._node(op, argument, then, flags)
        return then

    def _node(self, op: Any, argument: Any, then: int, flags: int) -> int:
        match op.name:
            case "AT":
                return self._add("AT", (then,), argument.name)
            case "BRANCH":
                choices = tuple(self._sequence(choice, then, flags) for choice in argument[1])
                return self._add("FORK", choices)
            case "SUBPATTERN":
                group, added, removed, body = argument
                then = self._add("MARK", (then,), -group) if group else then
                then = self._sequence(body, then, (flags | added) & ~removed)
                return self._add("MARK", (then,), group) if group else then
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self._repeat(argument, then, flags, lazy=op.name == "MIN_REPEAT")
            case "POSSESSIVE_REPEAT":
                return self._add("ATOMIC_GROUP", (then,), self._repeat(argument, _ACCEPT, flags))
            case "ATOMIC_GROUP":
                return self._add(op.name, (then,), self._sequence(argument, _ACCEPT, flags))
            case "ASSERT" | "ASSERT_NOT":
                direction, body = argument
                behind = body.getwidth()[0] if direction < 0 else 0
                return self._add(op.name, (then,), (self._sequence(body, _ACCEPT, flags), behind))
            case "GROUPREF":
                return self._add(op.name, (then,), argument)
            case "FAILURE":
                return self._add("FORK")
        raise TooComplex  # a conditional group

    def _repeat(self, argument: Any, then: int, flags: int, *, lazy: bool = False) -> int:
        least, most, body = argument
        if least > _MAX_STATES:
            raise TooComplex
        order = -1 if lazy else 1
        if most == syntax.UNBOUNDED:
            start = self._add("LOOP")
            choices = (self._sequence(body, start, flags), then)
            self._states[start] = _State("LOOP", choices[::order], then)
        else:
            start = then
            for _ in range(most - least):
                start = self._add("FORK", (self._sequence(body, start, flags), then)[::order])
        for _ in range(least):
            start = self._add("FORK", (self._sequence(body, start, flags),))
        return start


@lru_cache(maxsize=1024)
def _characters(op: Any, argument: Any, flags: int) -> frozenset[str]:
    return frozenset(syntax.characters(op, argument, flags))


def _holds(anchor: str, text: str, at: int) -> bool:
    if "BOUNDARY" in anchor:
        return bool(_WORD_EDGE.match(text, at)) == (anchor == "AT_BOUNDARY")
    return at == (0 if "BEGINNING" in anchor else len(text))
