"""What a stream yields."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from linksieve.core.rules.verdicts import State
from linksieve.core.store import items, nodes
from linksieve.core.store.reader import Reader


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
        from linksieve.reports.markdown.conversion import markdown_of  # slow to import

        return markdown_of(self.html, self.url)


def read_page(reader: Reader, task: int, url: str) -> CrawledPage | None:
    node = nodes.node(reader, url)
    if node is None or not node.scanned:
        return None
    shared = {f.name: getattr(node, f.name) for f in fields(CrawledPage) if f.name != "items"}
    return CrawledPage(**shared, items=items.of_page(reader, task))
