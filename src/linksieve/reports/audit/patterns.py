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
    paths = [segments_of(url.partition("?")[0]) for url in members]
    columns = zip(*paths, strict=False)
    start = [column[0] if len(set(column)) == 1 else "/*" for column in columns]
    if len(set(map(len, paths))) > 1:
        while start[-1:] == ["/*"]:
            start.pop()
        rests = [path[len(start) :] for path in paths]
        start += ["/*" if all(rests) else "*", *_shared([rest[:0:-1] for rest in rests])[::-1]]
    names = [{param.name for param in parts_of(url.partition("#")[0]).params} for url in members]
    shared = sorted(set.intersection(*names))
    query = f"?*{shared[0]}=*" if shared else "?*" if all(names) else "*" if any(names) else ""
    pattern = ("".join(start) + query).replace("**", "*")
    return pattern if is_specific(pattern) else "/*"


def is_specific(pattern: str) -> bool:
    return any(map(str.isalnum, pattern))


def sections_of(members: Collection[str]) -> list[list[str]]:
    """The URLs, split at the first segment in which they differ."""
    split = {url: segments_of(url) for url in members}
    depth = len(_shared(list(split.values())))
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


def _shared(lists: Sequence[Iterable[str]]) -> list[str]:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False))
    return [column[0] for column in columns]
