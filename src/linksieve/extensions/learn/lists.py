"""What a page's links say about it as a list: its next page, and its choices of view.

No wording is read, so this works in every language. Links are given as their URLs by their ids.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping

from linksieve.extensions.learn.parts import Param, numbers_of, parts_of, series_of

Labels = Callable[[], Iterable[tuple[int, str, str]]]  # each link's target, text and `rel`
_BACK_AND_FORTH = 2
_CHOICES = 4


def is_same_list(url: str, other: str) -> bool:
    """They differ in their query or their numbers, or the other adds `page/2` to the path."""
    address, others = parts_of(url).address, parts_of(other).address
    if series_of(address) == series_of(others):
        return True
    rest = others.removeprefix(address.rstrip("/") + "/").strip("/").split("/")
    return len(rest) == 2 and rest[1].isdecimal()


def next_pages(url: str, links: Mapping[int, str], labels: Labels) -> set[int]:
    """Those with `rel=next`, or with the next number as their text."""
    following = {"2", *(str(int(number) + 1) for number in numbers_of(url) if len(number) < 10)}
    return {
        task
        for task, text, rel in labels()
        if task in links
        and ("next" in rel.split() or (text in following and _sets_number(url, links[task])))
    }


def cursors(url: str, links: Mapping[int, str]) -> set[int]:
    """A filter offers a choice of values. A cursor has one, or one for each direction."""
    own = parts_of(url)
    changes = {
        task: parts.set_after(own)
        for task, link in links.items()
        if (parts := parts_of(link)).address == own.address
        and dict(own.params).keys() <= dict(parts.params).keys()
    }
    values = Counter(name for name, _ in set[Param]().union(*changes.values()))
    return {
        task
        for task, changed in changes.items()
        if len(changed) <= 2  # it may spell out the order too
        and any(values[each.name] <= _BACK_AND_FORTH and not each.is_word for each in changed)
    }


def is_offset(url: str, link: str) -> bool:
    """Whether it sets one number and nothing else. A switch would set 0 or 1."""
    step = parts_of(link).set_after(parts_of(url))
    return len(step) == 1 and all(
        each.is_number and each.text not in ("-1", "0", "1") for each in step
    )


def choices(links: Mapping[int, str]) -> set[int]:
    """Those of which several differ in just one parameter, as sort orders do."""
    alike: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for task, link in links.items() if len(links) >= _CHOICES else ():
        parts = parts_of(link)
        for name, _ in parts.params:
            alike[name, parts.without((name,))].add(task)
    return set[int]().union(*(tasks for tasks in alike.values() if len(tasks) >= _CHOICES))


def _sets_number(url: str, link: str) -> bool:
    own, parts = parts_of(url), parts_of(link)
    return parts.path != own.path or any(p.is_number for p in parts.set_after(own))
