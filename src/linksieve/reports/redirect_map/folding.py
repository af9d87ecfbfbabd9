"""Folding like moves into patterns, with an exact rule for each URL that a pattern gets wrong.

A URL can match only the few patterns that `patterns_of` lists, so the time is linear.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from linksieve.reports.redirect_map.rules import (
    ANY_DEPTH,
    SLOTS,
    Dialect,
    Pattern,
    Rule,
    normalized,
    path_of,
    patterns_of,
)

_LEAST_SAVED = 3  # exact rules that a pattern must make needless
# Where more URLs than this stay, a folder is still in use, and its future pages must not be caught.
_MOST_STAYING_PER_MOVE = 1 / 3


class Folded(NamedTuple):
    patterns: list[Rule]  # the first that matches applies
    covered: set[str]  # the moves that they send to the right target
    exceptions: set[str]  # the URLs that they match and get wrong


class _Run(NamedTuple):
    pattern: Pattern
    template: str
    moves: list[str]


def fold(
    moves: Mapping[str, str], staying: Collection[str], targets: Collection[str], dialect: Dialect
) -> Folded:
    """Each pattern goes before those already chosen, so a short run can lie within a long one."""
    runs = _runs(moves)
    matches = _matches({run.pattern for run in runs}, [*moves, *staying], dialect)
    patterns: list[Rule] = []
    covered: set[str] = set()
    exceptions: set[str] = set()
    for run in sorted(runs, key=_priority):
        rule, right = Rule(run.pattern, run.template), set(run.moves)
        wrong = matches[run.pattern] - right
        stays = [url for url in wrong if url not in moves]
        added = wrong - exceptions
        saved = len(right - covered) - sum(url in covered or url not in moves for url in added)
        if (
            saved >= _LEAST_SAVED
            and len(right) > len(wrong)  # or it would misdirect most URLs that are not listed
            and len(stays) <= len(right) * _MOST_STAYING_PER_MOVE
            and not any(url in targets for url in stays)
            and len(patterns) < dialect.most_patterns
            and len(exceptions) + len(added) <= dialect.most_exact_rules
            and all(map(dialect.can_write, [rule, *(Rule(url, None) for url in stays)]))
        ):
            patterns.append(rule)
            covered.difference_update(wrong)
            covered.update(right)
            exceptions.difference_update(right)
            exceptions.update(wrong)
    return Folded(patterns[::-1], covered, exceptions)


def _priority(run: _Run) -> tuple[bool, int, int, bool, int]:
    """Paths before queries, then the longest run, then the narrowest pattern."""
    prefix, segments, suffix = run.pattern
    return "?" in prefix, -len(run.moves), -len(prefix), segments == ANY_DEPTH, -len(suffix)


def _runs(moves: Mapping[str, str]) -> list[_Run]:
    """For each pattern, the template that gives the most moves their target."""
    alike: defaultdict[tuple[Pattern, str], list[str]] = defaultdict(list)
    for old, new in moves.items():
        # No pattern takes a backslash, and Cloudflare reads `$` in a value as a reference.
        if "\\" in old or "$" in old:
            continue
        for pattern, values in patterns_of(old):
            if ("?" in old) == ("?" in pattern.prefix) and (template := _template(new, values)):
                alike[pattern, template].append(old)
    runs = [_Run(*key, olds) for key, olds in alike.items() if len(olds) >= _LEAST_SAVED]
    longest = {run.pattern: run for run in sorted(runs, key=lambda run: len(run.moves))}
    return [run for (prefix, *_), run in longest.items() if prefix == normalized(prefix)]


def _template(new: str, values: list[str]) -> str | None:
    """The target with slots for the values that it repeats, if any. Its host is never one."""
    if values[0][:1] in ("", "/"):
        return None
    template, start = new, 0 if new[0] == "/" else new.index("/", 8)
    for number in reversed(range(len(values))):
        value = values[number]
        at = template.rfind(value, start)
        end = at + len(value)
        if at > start and not _is_word(template[at - 1]) and not _is_word(template[end : end + 1]):
            template = template[:at] + SLOTS[number] + template[end:]
    return None if template == new else template


def _is_word(char: str) -> bool:
    return char.isalnum() or char in ("_", "%")


def _matches(
    patterns: Collection[Pattern], urls: Iterable[str], dialect: Dialect
) -> dict[Pattern, set[str]]:
    matches: dict[Pattern, set[str]] = {pattern: set() for pattern in patterns}
    for url in urls if patterns else ():
        key = dialect.key(url)
        for spelling in (key, f"{path_of(key)}/") if dialect.is_static_host else (key,):
            for pattern, _ in patterns_of(spelling):
                if pattern in matches:
                    matches[pattern].add(url)
    return matches
