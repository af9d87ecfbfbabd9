"""The pages that differ between two crawls."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from linksieve.core.store.reader import Reader
from linksieve.core.store.records import MetaKey

NOISE: MetaKey[list[int]] = MetaKey("noise", [])


class Version(NamedTuple):
    task: int
    state: str
    status: int | None
    failing: int | None
    title: str | None
    content: str | None


class PageChange(NamedTuple):
    url: str
    old: Version | None
    new: Version | None
    changes: dict[str, Any]
    lines: list[str]


def without_signatures(text: str) -> str:
    return text


class Comparison:
    def __init__(self, old: Reader, new: Reader, ignored: Sequence[str] = ()) -> None:
        sql = """SELECT url, id, state, status, failing, title, text_hash FROM pages
                 WHERE state != 'skipped'"""
        self.old, self.new = ({u: Version(*r) for u, *r in x.rows(sql)} for x in (old, new))
        self.noise: set[int] = set()
        self.template_edits: list[Any] = []

    def pages(self) -> Iterator[PageChange]:
        for url in sorted(self.old.keys() | self.new.keys()):
            a, b = self.old.get(url), self.new.get(url)
            if not (a and b):
                yield PageChange(url, a, b, {}, [])
            elif a != b and "queued" not in (a.state, b.state):
                yield PageChange(
                    url,
                    a,
                    b,
                    {n: (x, y) for n, x, y in zip(a._fields, a, b, strict=True) if x != y},
                    [],
                )

    def is_only_noise(self, url: str) -> bool:
        return False

    def is_same_but_for_noise(self, url: str, old_text: str, new_text: str) -> bool:
        return old_text == new_text
