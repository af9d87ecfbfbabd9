"""A Python pattern's parse tree, written out again for RE2 and for the `regex` package.

Both read some of Python's syntax differently and without complaint (`a{,3}`, `[[:digit:]]`).
Going through Python's own parser leaves them nothing to interpret.
"""

import re
import re._parser
from functools import cache
from typing import Any, TypeAlias

from linksieve.core.rules.charset import escaped, spans

# A list of (operator, argument) as `re._parser` gives it.
Tree: TypeAlias = Any

PRINTABLE = "".join(map(chr, range(0x20, 0x7F)))
BEYOND_ASCII = "\x7f"
UNBOUNDED: int = re._parser.MAXREPEAT
REPEATS = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}

_ONE_CHARACTER = frozenset({"LITERAL", "NOT_LITERAL", "ANY", "IN"})
_REGULAR = frozenset({"AT", "BRANCH", "SUBPATTERN", "MAX_REPEAT", "MIN_REPEAT"})
_PLAINEST_FIRST = "xa1/" + PRINTABLE[::-1]
_LONGEST_EXAMPLE = 5_000
_ANCHORS = {
    "AT_BEGINNING": "^",
    "AT_BEGINNING_STRING": r"\A",
    "AT_END": "$",
    "AT_END_STRING": r"\Z",
    "AT_BOUNDARY": r"\b",
    "AT_NON_BOUNDARY": r"\B",
}
_CATEGORIES = {
    "CATEGORY_DIGIT": r"\d",
    "CATEGORY_NOT_DIGIT": r"\D",
    "CATEGORY_SPACE": r"\s",
    "CATEGORY_NOT_SPACE": r"\S",
    "CATEGORY_WORD": r"\w",
    "CATEGORY_NOT_WORD": r"\W",
}
_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.ASCII: "a"}


def parse(source: str) -> Tree:
    return re._parser.parse(source)


def for_regex(tree: Tree) -> str:
    """The pattern for searching with `regex`."""
    nodes = list(tree)
    # In a search a leading `.*` changes no answer, and multiplies the time by the text's length.
    if nodes and _is_any_run(*nodes[0]):
        del nodes[0]
    flags = _letters(tree.state.flags)
    return (f"(?{flags})" if flags else "") + written(nodes)


def for_re2(tree: Tree, *, any_script: bool = False) -> str:
    """A pattern that is found in every printable ASCII text that `tree` is.

    With `any_script` that is true of any text, if its other characters become `BEYOND_ASCII`.
    """

    def write(nodes: Tree, flags: int) -> str:
        return "".join(write_node(op, argument, flags) for op, argument in nodes)

    def write_node(op: Any, argument: Any, flags: int) -> str:
        if op.name in _ONE_CHARACTER:
            in_ascii = _re2_class(characters(op, argument, flags))
            is_ascii = op.name == "LITERAL" and argument < 0x7F and not flags & re.IGNORECASE
            return f"(?:{in_ascii}|{BEYOND_ASCII})" if any_script and not is_ascii else in_ascii
        if op.name == "AT" and not (any_script and "BOUNDARY" in argument.name):
            return _ANCHORS[argument.name].replace("Z", "z")
        if op.name == "SUBPATTERN":
            _, added, removed, body = argument
            return write(body, (flags | added) & ~removed)
        if op.name in REPEATS:
            least, most, body = argument
            return f"(?:{write(body, flags)}){_count(least, most)}"
        if op.name in ("BRANCH", "ATOMIC_GROUP"):
            return f"(?:{'|'.join(write(part, flags) for part in parts_of(op, argument))})"
        return "" if op.name.startswith(("ASSERT", "AT")) else ".*"

    return write(tree, tree.state.flags)


def is_regular(nodes: Tree) -> bool:
    """Whether RE2 can express the nodes, so that `for_re2` is found in no other text."""
    return all(
        op.name in _ONE_CHARACTER
        or (op.name in _REGULAR and all(map(is_regular, parts_of(op, argument))))
        for op, argument in nodes
    )


def characters(op: Any, argument: Any, flags: int = 0) -> str:
    """The printable ASCII characters that a one-character node matches."""
    if op.name == "LITERAL" and not flags & re.IGNORECASE:  # most nodes
        return chr(argument) if " " <= chr(argument) <= "~" else ""
    return _matched_by(_written_node(op, argument), flags & (re.IGNORECASE | re.ASCII))


def written(nodes: Tree) -> str:
    """Source text for the nodes that `re` and `regex` read alike."""
    return "".join(_written_node(op, argument) for op, argument in nodes)


def example(nodes: Tree, *, fuller: bool = False) -> str:
    """A short text that the nodes match, unless a look-around or back-reference forbids it.

    A `fuller` one takes the last of each choice, and each optional part once.
    """
    parts = []
    for op, argument in nodes:
        name = op.name
        if name == "LITERAL":
            parts.append(chr(argument))
        elif name in _ONE_CHARACTER:
            allowed = characters(op, argument)
            parts.append(next((char for char in _PLAINEST_FIRST if char in allowed), ""))
        elif name in REPEATS:
            times = min(max(argument[0], fuller), argument[1])
            parts.append((example(argument[2], fuller=fuller) * min(times, 500))[:_LONGEST_EXAMPLE])
        elif not name.startswith("ASSERT") and (choices := parts_of(op, argument)):
            parts.append(example(choices[-fuller], fuller=fuller))
    return "".join(parts)


def parts_of(op: Any, argument: Any) -> list[Tree]:
    """The patterns directly inside a node."""
    if op.name == "BRANCH":
        return list(argument[1])
    if op.name == "ATOMIC_GROUP":
        return [argument]
    if op.name in ("SUBPATTERN", "ASSERT", "ASSERT_NOT", *REPEATS):
        return [argument[-1]]
    return []


def _written_node(op: Any, argument: Any) -> str:
    match op.name:
        case "LITERAL":
            return escaped(argument)
        case "NOT_LITERAL":
            return f"[^{escaped(argument)}]"
        case "ANY":
            return "."
        case "IN":
            return f"[{written(argument)}]"
        case "NEGATE":
            return "^"
        case "RANGE":
            return "-".join(map(escaped, argument))
        case "CATEGORY":
            return _CATEGORIES[argument.name]
        case "AT":
            return _ANCHORS[argument.name]
        case "BRANCH":
            return f"(?:{'|'.join(map(written, argument[1]))})"
        case "SUBPATTERN":
            group, added, removed, body = argument
            switches = f"{_letters(added)}-{_letters(removed)}".rstrip("-")
            return f"({written(body)})" if group else f"(?{switches}:{written(body)})"
        case "ATOMIC_GROUP":
            return f"(?>{written(argument)})"
        case "ASSERT" | "ASSERT_NOT":
            behind = "<" if argument[0] < 0 else ""
            return f"(?{behind}{'=' if op.name == 'ASSERT' else '!'}{written(argument[1])})"
        case "GROUPREF":
            return f"(?:\\{argument})"
        case "GROUPREF_EXISTS":
            return f"(?({argument[0]}){written(argument[1])}|{written(argument[2] or ())})"
        case "FAILURE":
            return "(?!)"
    return f"(?:{written(argument[2])}){_count(*argument[:2])}{REPEATS[op.name]}"


def _is_any_run(op: Any, argument: Any) -> bool:
    if op.name not in ("MAX_REPEAT", "MIN_REPEAT") or argument[0]:
        return False
    return [node.name for node, _ in argument[2]] == ["ANY"]


def _count(least: int, most: int) -> str:
    return f"{{{least},{'' if most == UNBOUNDED else most}}}"


def _letters(flags: int) -> str:
    return "".join(letter for flag, letter in _FLAGS.items() if flags & flag)


@cache
def _matched_by(source: str, flags: int) -> str:
    return "".join(re.findall(source, PRINTABLE, flags))


@cache
def _re2_class(chars: str) -> str:
    return spans(*chars).for_re2()
