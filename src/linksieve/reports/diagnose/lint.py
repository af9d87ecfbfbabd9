"""Mistakes in rules that can be proved, or shown by an example, before any URL is seen.

Where it cannot be sure, lint gives no warning, since a false alarm is worse than a miss.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby, islice, product, takewhile
from urllib.parse import quote

from linksieve.core.rules import syntax
from linksieve.core.rules.filters import RuleList
from linksieve.core.rules.globs import glob_hint
from linksieve.core.rules.models import EdgeRule
from linksieve.core.rules.patterns import PatternSet, PatternTimeout
from linksieve.core.rules.syntax import Tree, example
from linksieve.core.text import inert
from linksieve.reports.diagnose.backtracking import OutOfSteps, is_found
from linksieve.reports.diagnose.inclusion import is_included

# Of the earlier rules that match a rule's example, this many are tested for hiding it.
_SUSPECTS = 8
_ANYTHING = "^"  # stands for a pattern that an edge rule leaves out
# A text is repeated this often to show exponential cost: 1.6 ** 24 is over the step limit.
_PUMPS = 24
_SPOILERS = ("!", "//", "a", "")

# A star that repeats a separator or a word's last letter. `/*$` is a fair way to end a path.
_GLOB_STAR = re.compile(r"[/_=-]\*(?![$?])|[A-Za-z]{3}\*(?=$|[./\\])")
_ESCAPE_OR_CLASS = r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]"
# A dot before a file extension, with nothing before it that would pin it down.
_LOOSE_DOT = re.compile(
    rf"""{_ESCAPE_OR_CLASS} | (?: ^ | (?<=[(|]) | (?<=\(\?:) | (?<=\(\?i\))
                                | (?<=\.[*+]) | (?<=\.[*+][?)]) )
        (?P<mark>\.) (?= (?: [A-Za-z][\w?]{{1,4}}
                           | \( (?:\?:)? [\w?]{{2,5}} (?:\|[\w?]{{2,5}})* \) )
                         (?: $ | [$|] | \)(?:$|[$|]) | \(\\\? ) )""",
    re.VERBOSE,
)
# A question mark between a path and a parameter.
_QUERY_MARK = re.compile(
    rf"(?:/(?:[\w.-]|\\[.-])*|\\?\.[a-z]+)(?P<mark>\?)(?=[\w-]+=)|{_ESCAPE_OR_CLASS}"
)
_UNRELATED_HOSTS = ("q.zw", "www.example.com", "a-1.b.example.org", "203.0.113.7:8080")
_UNRELATED_PATHS = ("/", "/k", "/Some/page-2.html?id=7")


def lint_rules(rules: RuleList) -> list[str]:
    """One line for each mistake in a list of which the first rule to match decides."""
    warnings = []
    for index, source in enumerate(rules.patterns):
        if source is None or (tree := _parse(source)) is None:
            continue
        problems = list(_problems(source, tree))
        problems += _unencoded_texts(tree) if rules.role == "filter" else ()
        if (earlier := _hidden_by(rules, index, source)) is not None:
            problems.append(
                f"never applies, because {rules.labels[earlier]} comes first and matches every "
                "URL that it does; move it above that rule, or delete it"
            )
        warnings += [inert(f"{rules.labels[index]}: {problem}") for problem in problems]
    return warnings


def hidden_edge_rules(rules: Sequence[EdgeRule]) -> Iterator[tuple[int, int]]:
    """The index of each rule that never applies, and of the earlier one that takes its edges."""
    sources = [rule.source_pattern or _ANYTHING for rule in rules]
    targets = [rule.target_pattern or _ANYTHING for rule in rules]
    unconditional: set[int] = set()
    suspects = zip(_suspects(sources), _suspects(targets), strict=True)
    for index, (by_source, by_target) in enumerate(suspects):
        for at in sorted(unconditional & by_source & by_target)[:_SUSPECTS]:
            if all(of[at] == _ANYTHING or covers(of[at], of[index]) for of in (sources, targets)):
                yield index, at
                break
        if rules[index].max_depth_diff is None:
            unconditional.add(index)


def lint_pattern(source: str) -> list[str]:
    """One line for each mistake in a pattern, to be shown after the name of its rule."""
    tree = _parse(source)
    return [] if tree is None else [inert(problem) for problem in _problems(source, tree)]


def lint_link_patterns(label: str, patterns: Iterable[re.Pattern[str]]) -> Iterator[str]:
    """For a link extractor's patterns, which like Nutch's see the percent-encoded URL."""
    for tree in filter(None, (_parse(each.pattern) for each in patterns)):
        yield from (inert(f"{label}: {problem}") for problem in _unencoded_texts(tree))


def covers(earlier: str, later: str) -> bool:
    """True only if `earlier` is provably found in every URL in which `later` is."""
    wide, narrow = _parse(earlier), _parse(later)
    with suppress(RecursionError):
        return earlier == later or (None not in (wide, narrow) and is_included(narrow, wide))
    return False


def matches_any_site(source: str) -> bool:
    """Whether the pattern is found in URLs of unrelated hosts, whatever their path."""
    tree = _parse(source)
    if tree is None or tree.getwidth()[0] > len(f"https://{_UNRELATED_HOSTS[0]}/"):
        return False
    places = [host + path for host, path in product(_UNRELATED_HOSTS, _UNRELATED_PATHS)]
    return any(
        all(_found(source, f"{scheme}://{place}") for place in places)
        for scheme in ("https", "http")
    )


def _suspects(patterns: Sequence[str]) -> Iterator[set[int]]:
    """For each pattern, those that could cover it: what matches its example, and its first copy."""
    searched = PatternSet.from_python(patterns)
    for source in patterns:
        found = {patterns.index(source)}
        with suppress(PatternTimeout):
            found.update(searched.matching(example(_parse(source)) or "x"))
        yield found


def _hidden_by(rules: RuleList, index: int, source: str) -> int | None:
    """An earlier rule that covers this one. It must match this one's example, or be its copy."""
    with suppress(PatternTimeout):  # what is not known is not reported
        matching = rules.matching(example(_parse(source)) or "x")
        for at in islice(takewhile(lambda at: at < index, matching), _SUSPECTS):
            if (earlier := rules.patterns[at]) is not None and covers(earlier, source):
                return at
    first_copy = rules.patterns.index(source)
    return first_copy if first_copy < index else None


def _problems(source: str, tree: Tree) -> Iterator[str]:
    if glob := _glob_problem(source):
        yield glob  # its fix also escapes the dots and question marks
    else:
        yield from filter(None, (_dot_problem(source), _question_mark_problem(source)))
    if slow := _backtracking_problem(source, tree):
        yield slow


def _unencoded_texts(tree: Tree) -> Iterator[str]:
    if text := next(_texts_beyond_ascii(tree), None):
        yield (
            f"'{text}' never matches, since this pattern sees percent-encoded URLs; "
            f"write '{quote(text, errors='replace')}', or punycode in a host name"
        )


def _texts_beyond_ascii(nodes: Tree) -> Iterator[str]:
    for is_beyond, run in groupby(nodes, lambda node: node[0].name == "LITERAL" and node[1] > 0x7F):
        if is_beyond:
            yield "".join(chr(code) for _, code in run)
            continue
        for op, argument in run:
            if op.name == "IN" and not syntax.characters(op, argument):
                starts = (span[0] for kind, span in argument if kind.name == "RANGE")
                yield from (chr(code) for code in starts if code > 0x7F)
            for part in syntax.parts_of(op, argument):
                yield from _texts_beyond_ascii(part)


def _glob_problem(source: str) -> str | None:
    if not _GLOB_STAR.search(source) or ".*" in source or not source.strip("^/*"):
        return None
    if (meant := glob_hint(source)) is None:
        return None
    wanted = example(_parse(meant.replace(".*", "abc")))
    unwanted = example(_parse(source)) + ("" if source.endswith("$") else "x")
    if _tells_apart(wanted, meant, source):
        effect = f"does not match '{wanted}'"
    elif _tells_apart(unwanted, source, meant):
        effect = f"also matches '{unwanted}'"
    else:
        return None
    return (
        f"'*' repeats the character before it, as this is a regular expression and not a glob, "
        f"so the pattern {effect}; write '{meant}'"
    )


def _dot_problem(source: str) -> str | None:
    meant = _with_marks(_LOOSE_DOT, source, r"\.")
    if meant == source:
        return None
    for fuller in (False, True):
        unwanted = example(_parse(_with_marks(_LOOSE_DOT, source, "/")) or [], fuller=fuller)
        if _tells_apart(unwanted, source, meant):
            return (
                f"'.' stands for any character, so the pattern also matches '{unwanted}'; "
                f"write '{meant}'"
            )
    return None


def _question_mark_problem(source: str) -> str | None:
    if "=" not in source or (meant := _with_marks(_QUERY_MARK, source, r"\?")) == source:
        return None
    wanted = example(_parse(re.sub(r"(?<=\w)\.(?=\w)", r"\\.", meant)) or [])
    if not _tells_apart(wanted, meant, source):
        return None
    return (
        f"'?' makes the character before it optional, so the pattern does not match '{wanted}'; "
        f"write '{meant}'"
    )


def _backtracking_problem(source: str, tree: Tree) -> str | None:
    if not re.search(r"\)[*+{]", source):
        return None
    for before, body in _repeated_groups(tree, []):
        pump = _ambiguous_text(syntax.written(body))
        if pump and any(_explodes(source, example(before) + pump * _PUMPS + s) for s in _SPOILERS):
            where = "in a backtracking engine such as Nutch's or Python's (not in linksieve)"
            if not syntax.is_regular(tree):
                where = "until the search is cut off"
            return (
                f"can backtrack badly: a repeated group matches '{pump * 4}...' in many ways, so "
                f"the time grows exponentially {where}; let each repetition end in a separator "
                "that it cannot contain, as in '(?:[^/]+/)+'"
            )
    return None


def _repeated_groups(nodes: Tree, before: Tree) -> Iterator[tuple[Tree, Tree]]:
    """The body of each group that can repeat many times, with the nodes that lead to it."""
    nodes = list(nodes)
    for at, (op, argument) in enumerate(nodes):
        for part in syntax.parts_of(op, argument):
            if op.name in syntax.REPEATS and argument[1] >= _PUMPS / 2:
                yield before + nodes[:at], part
            yield from _repeated_groups(part, before + nodes[:at])


@lru_cache(maxsize=256)
def _ambiguous_text(body: str) -> str | None:
    """A text whose repeats a loop over `body` can match in exponentially many ways."""
    pumps = (example(_parse(body) or [], fuller=fuller) for fuller in (False, True))
    loop = f"^(?:{body})*(?!)"
    return next((p for p in pumps if len(p) <= _PUMPS and _explodes(loop, p * _PUMPS)), None)


def _with_marks(finder: re.Pattern[str], source: str, replacement: str) -> str:
    """`source` with the last character replaced wherever the finder's group `mark` matches."""
    return finder.sub(lambda hit: hit[0][:-1] + replacement if hit["mark"] else hit[0], source)


def _tells_apart(text: str, matching: str, missing: str) -> bool:
    return _found(matching, text) is True and _found(missing, text) is False


def _found(source: str, text: str) -> bool | None:
    """None if it cannot be told."""
    with suppress(OutOfSteps, RecursionError):
        return None if (tree := _parse(source)) is None else is_found(tree, text)
    return None


def _explodes(source: str, text: str) -> bool:
    try:
        if (tree := _parse(source)) is not None:
            is_found(tree, text)
    except (OutOfSteps, RecursionError) as error:
        return isinstance(error, OutOfSteps)
    return False


@lru_cache(maxsize=4096)
def _parse(source: str) -> Tree | None:
    """None for an invalid pattern, which is reported where its rule is made."""
    try:
        return syntax.parse(source)
    except (re.error, OverflowError, RecursionError):
        return None
