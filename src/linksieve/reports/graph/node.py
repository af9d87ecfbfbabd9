"""A URL of a crawl, with its content."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from linksieve.core.store import content
from linksieve.core.store.nodes import StoredNode
from linksieve.reports.graph.stored import StoredCrawl
from linksieve.reports.markdown.options import ContentOptions

if TYPE_CHECKING:
    from linksieve.reports.markdown.chunks import Chunk


@dataclass(frozen=True)
class Node(StoredNode):
    """A URL, and what became of it."""

    _crawl: StoredCrawl = field(compare=False, repr=False)

    @classmethod
    def of(cls, node: StoredNode, crawl: StoredCrawl) -> Self:
        return cls(**vars(node), _crawl=crawl)

    @property
    def markdown(self) -> str | None:
        """The page's main content, as it is exported, if the crawl had `keep_html`."""
        whole = self._converted(ContentOptions())
        return whole[0].markdown if whole else None

    def chunks(
        self, size: int | None = None, *, overlap: int = 0, link_targets: bool = True
    ) -> "list[Chunk]":
        """Its sections, each within `size` characters."""
        options = ContentOptions(
            link_targets=link_targets, chunks=True, chunk_size=size, chunk_overlap=overlap
        )
        return self._converted(options)

    def _converted(self, options: ContentOptions) -> "list[Chunk]":
        if self.state != "fetched" or not (page := content.page(*self._source)).has_html:
            return []
        return self._crawl.corpus.convert(page, options).chunks
