"""What a stream yields."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

from linksieve.rules.verdicts import State
from linksieve.store import items, nodes
from linksieve.store.reader import Reader


@dataclass(frozen=True, kw_only=True)
class CrawledPage:
    """A requested URL: the fields of its `Node`, with its items and HTML. It needs no open file."""

    url: str
    state: State
    depth: int | None
    scanned: bool
    response_status: int | None
    content_type: str | None
    title: str | None
    reason: str | None
    detail: str | None
    metadata: dict[str, Any] = field(hash=False, repr=False)
    user_data: dict[str, Any] = field(hash=False, repr=False)
    html: str | None = field(repr=False)
    items: list[dict[str, Any]] = field(hash=False, repr=False)

    @cached_property
    def markdown(self) -> str | None:
        """The main content, judged from this page alone. It needs `keep_html`."""
        if self.html is None:
            return None
        from linksieve.export.corpus import markdown_of  # the HTML parser is slow to import

        return markdown_of(self.html, self.url)

    @classmethod
    def _read(cls, reader: Reader, task: int, url: str) -> Self | None:
        node = nodes.node(reader, url)
        if node is None or not node.scanned:
            return None
        shared = {f.name: getattr(node, f.name) for f in fields(cls) if f.name != "items"}
        return cls(**shared, items=items.of_page(reader, task))
