"""Choosing among findings: the kinds that fail a build, and those that are ignored."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from linksieve.core.errors import InputError
from linksieve.core.rules.url_patterns import is_found
from linksieve.core.text import suggestion
from linksieve.reports.audit.checks import CHECKS

GROUPS = {
    **{kind: {kind} for kind in CHECKS},
    "broken": {"broken", "redirect-loop"},  # a link into a loop does not work either
    "error": {kind for kind, check in CHECKS.items() if check.severity == "error"},
    "warning": {kind for kind, check in CHECKS.items() if check.severity != "notice"},
    "any": set(CHECKS),
}


def failing_kinds(text: str) -> frozenset[str]:
    """From a comma-separated list of kinds and groups."""
    names = (known_name(part, GROUPS, "--fail-on") for part in text.split(","))
    return frozenset(kind for name in names for kind in GROUPS[name])


def ignored_patterns(entries: Iterable[str]) -> dict[str, list[str]]:
    """From entries of the form KIND or KIND:REGEX."""
    patterns = defaultdict(list)
    for entry in entries:
        kind, _, pattern = entry.partition(":")
        patterns[known_name(kind, CHECKS, "ignore_findings")].append(pattern.strip())
        try:
            re.compile(pattern.strip())
        except re.error as error:
            problem = f"'{pattern}' is not a regular expression: {error}"
            raise InputError(f"ignore_findings: {problem}") from None
    return dict(patterns)


def is_ignored(kind: str, url: str, patterns: Mapping[str, list[str]]) -> bool:
    return kind in patterns and any(is_found(pattern, url) for pattern in patterns[kind])


def known_name(typed: str, names: Iterable[str], where: str, noun: str = "finding") -> str:
    name = typed.strip().lower().replace("_", "-")
    if name not in names:
        hint = suggestion(name, names) or f"; choose from {', '.join(names)}"
        raise InputError(f"{where}: there is no kind of {noun} '{name}'{hint}")
    return name
