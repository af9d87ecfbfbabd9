"""What is found on a page, beside its facts: links, and problems."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from linksieve.core.portable import Portable
from linksieve.core.rules.verdicts import LinkAnnotation


class FoundLink(NamedTuple):
    url: str
    kind: str = "a"
    text: str = ""
    rel: str = ""
    annotation: LinkAnnotation | None = None

    def annotated(self, **changes: Any) -> Self:
        return self._replace(annotation=(self.annotation or LinkAnnotation())._replace(**changes))


@dataclass(slots=True)
class Links(Portable):
    """A page's links, held as columns: an object for each would cost a tenth of a crawl's time."""

    urls: Sequence[str] = ()
    kinds: Sequence[str] = ()
    texts: Sequence[str] = ()
    rels: Sequence[str] = ()
    annotations: Sequence[LinkAnnotation | None] = ()

    @classmethod
    def of(cls, links: Iterable[tuple[str, str, str, str, LinkAnnotation | None]]) -> Self:
        return cls(*zip(*links, strict=True))

    def __iter__(self) -> Iterator[FoundLink]:
        return map(FoundLink, self.urls, self.kinds, self.texts, self.rels, self.annotations)

    def __len__(self) -> int:
        return len(self.urls)


class FragmentLink(NamedTuple):
    url: str
    fragment: str
    text: str


class PageProblem(NamedTuple):
    """Something that went wrong without failing the page."""

    source: str
    message: str


def links_were_left(max_links: int) -> PageProblem:
    return PageProblem("limit", f"links past max_links ({max_links:,}) were left")
