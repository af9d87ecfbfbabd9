"""URL patterns for people to read, in which `*` stands for any text."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile

from linksieve.core import urls
from linksieve.extensions.learn.parts import parts_of


def segments_of(url: str) -> list[str]:
    """Each begins with its slash. A query is a segment too, and a fragment is none."""
    path, mark, query = urls.target_of(url).partition("#")[0].partition("?")
    return [f"/{name}" for name in path.split("/")[1:]] + [mark + query] * bool(mark)


def pattern_of(members: Collection[str]) -> str:
    """It keeps the segments that all of them have in one place, and a parameter that all have."""
    addresses = [url.partition("#")[0] for url in members]
    paths = [url.partition("?")[0].split("/")[3:] for url in addresses]
    columns = map(set, zip(*paths, strict=False))
    start = [f"/{column.pop()}" if len(column) == 1 else "/*" for column in columns]
    if len(lengths := set(map(len, paths))) > 1:
        while start[-1:] == ["/*"]:
            start.pop()
        room = min(lengths) - len(start)
        end = _shared(map(reversed, paths))[: max(0, room - 1)]
        start += ["/*" if room else "*", *(f"/{name}" for name in reversed(end))]
    pattern = ("".join(start) + _query_pattern(addresses)).replace("**", "*")
    return pattern if is_specific(pattern) else "/*"


def _query_pattern(addresses: Sequence[str]) -> str:
    if not all("?" in url for url in addresses):
        return "*" if any("?" in url for url in addresses) else ""
    shared = set.intersection(
        *({param.name for param in parts_of(url).params} for url in addresses)
    )
    return f"?*{min(shared)}=*" if shared else "?*"


def is_specific(pattern: str) -> bool:
    return any(map(str.isalnum, pattern))


def sections_of(members: Collection[str]) -> list[list[str]]:
    """The URLs, split at the first segment in which they differ."""
    split = {url: segments_of(url) for url in members}
    depth = len(_shared(split.values()))
    sections = defaultdict(list)
    for url, segments in split.items():
        sections["".join(segments[depth : depth + 1]).partition("=")[0]].append(url)
    return list(sections.values())


def difference(url: str, other: str) -> tuple[str, str]:
    """What is left of two paths after the segments that they share. Queries do not count."""
    split = [segments_of(each.partition("?")[0]) for each in (url, other)]
    depth = len(_shared(split))
    own, others = ("".join(segments[depth:]) for segments in split)
    return own, others


def _shared(lists: Iterable[Iterable[str]]) -> list[str]:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False))
    return [column[0] for column in columns]
