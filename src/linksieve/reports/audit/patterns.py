"""URL patterns for people to read, in which `*` stands for any text."""

from collections.abc import Collection
from functools import reduce

from linksieve.core import urls
from linksieve.extensions.learn.parts import parts_of
from linksieve.reports.sequences import common_prefix, grouped


def segments_of(url: str) -> list[str]:
    """Each begins with its slash. A query is a segment too, and a fragment is none."""
    path, mark, query = urls.target_of(url).partition("#")[0].partition("?")
    return [f"/{name}" for name in path.split("/")[1:]] + [mark + query] * bool(mark)


def pattern_of(members: Collection[str]) -> str:
    """It keeps the segments that all of them have in one place, and a parameter that all have."""
    paths = (url.partition("#")[0].partition("?")[0].split("/")[3:] for url in members)
    start = next(paths)
    end, lengths = start[::-1], {len(start)}
    for path in paths:
        start = [own if own == other else "*" for own, other in zip(start, path, strict=False)]
        end = end and common_prefix([end, reversed(path)])
        lengths.add(len(path))
    rest = ""
    if len(lengths) > 1:
        while start[-1:] == ["*"]:
            start.pop()
        room = min(lengths) - len(start)
        rest = "/".join(["/*", *reversed(end[: room - 1])]) if room else "*"
    pattern = f"{'/'.join(['', *start])}{rest}{_query_pattern(members)}".replace("**", "*")
    return pattern if is_specific(pattern) else "/*"


def _query_pattern(members: Collection[str]) -> str:
    with_query = [address for url in members if "?" in (address := url.partition("#")[0])]
    if len(with_query) < len(members):
        return "*" if with_query else ""
    shared = reduce(
        set.intersection, ({p.name for p in parts_of(url).params} for url in with_query)
    )
    return f"?*{min(shared)}=*" if shared else "?*"


def is_specific(pattern: str) -> bool:
    return any(map(str.isalnum, pattern))


def sections_of(members: Collection[str]) -> list[list[str]]:
    """The URLs, split at the first segment in which they differ."""
    depth = len(reduce(lambda one, other: common_prefix([one, other]), map(segments_of, members)))

    def section(url: str) -> str:
        return "".join(segments_of(url)[depth : depth + 1]).partition("=")[0]

    return list(grouped(members, section).values())


def difference(url: str, other: str) -> tuple[str, str]:
    """What is left of two paths after the segments that they share. Queries do not count."""
    split = [segments_of(each.partition("?")[0]) for each in (url, other)]
    depth = len(common_prefix(split))
    own, others = ("".join(segments[depth:]) for segments in split)
    return own, others
