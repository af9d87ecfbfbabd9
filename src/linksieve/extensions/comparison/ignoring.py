"""The setting `ignore_changes`: a second fingerprint of a page, without the parts that it selects.

Workers import this module.
"""

import copy
import struct
from collections.abc import Iterable
from typing import NamedTuple, Self

from turbohtml import Document, Element
from xxhash import xxh32_intdigest

from linksieve.core.errors import InputError
from linksieve.core.fetch.hooks import Exchange, PageHook, Proceed
from linksieve.core.fetch.response import HttpRequest
from linksieve.core.fetch.task import FetchTask
from linksieve.core.parse.facts import PageFacts
from linksieve.core.parse.page import Page
from linksieve.core.parse.records import PageProblem
from linksieve.core.parse.wording import Wording
from linksieve.extensions.extract.selectors import Selector, SelectorError

_SETTING = "ignore_changes"


class Watched(NamedTuple):
    """The value of the column `watched_blocks`."""

    selectors: frozenset[int]  # a hash of each that was applied
    fingerprint: bytes  # empty if they selected nothing

    @classmethod
    def unpack(cls, packed: bytes | None) -> Self:
        if not packed:
            return cls(frozenset(), b"")
        count = int.from_bytes(packed[:4])
        return cls(frozenset(struct.unpack_from(f">{count}I", packed, 4)), packed[4 + 4 * count :])

    def pack(self) -> bytes:
        numbers = len(self.selectors), *sorted(self.selectors)
        return struct.pack(f">{len(numbers)}I", *numbers) + self.fingerprint


class IgnoredParts(PageHook):
    def __init__(self, sources: Iterable[str]) -> None:
        """Raises `InputError` for a selector that cannot be read."""
        try:
            self._selectors = list(map(Selector.parse_for_elements, sources))
        except SelectorError as error:
            raise InputError(f"{_SETTING}: {error}") from None
        self.hashes = frozenset(xxh32_intdigest(s.source.encode()) for s in self._selectors)

    def elements(self, tree: Document) -> list[Element]:
        return [element for each in self._selectors for element in each.elements(tree)]

    def rest_of(self, tree: Document) -> Document:
        """The tree itself if nothing is selected, and else a copy without that."""
        if not self.elements(tree):
            return tree
        rest = copy.deepcopy(tree)  # others read the tree after us
        for element in self.elements(rest):
            element.extract()
        return rest

    def note(self, page: Page, facts: PageFacts) -> None:
        if not self._selectors:
            return
        try:
            rest = self.rest_of(page.tree)
        except SelectorError as error:
            facts.problems.append(PageProblem(_SETTING, str(error)))
            return
        packed = b""
        if rest is not page.tree:
            packed = Wording(rest, len(page.html), page.url, page.fetched_at).fingerprint()
        facts.watched_blocks = Watched(self.hashes, packed).pack()

    async def handle(self, task: FetchTask, request: HttpRequest, proceed: Proceed) -> Exchange:
        exchange = await proceed()
        if exchange.page:
            self.note(exchange.page, exchange.result.facts)
        return exchange
