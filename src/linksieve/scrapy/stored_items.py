"""Items in the crawl file: as they left the pipelines, and as they entered them.

A pipeline may be there to strip what nobody should see. So where it changed or dropped an item, the
first form is encrypted, with a key that is kept in the session file and goes with it.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from cryptography.fernet import Fernet

from linksieve.core.fetch.session import SessionStore
from linksieve.core.rules.redactor import Redactor
from linksieve.core.store.scrapy import ScrapyItemRow, ScrapyItems
from linksieve.scrapy.exchange import ItemRecord, PackedItem

_KEY = "items key"


class StoredItem(NamedTuple):
    position: int
    request: int | None  # None for an item from `start`
    task: int
    url: str | None
    entered: str | None  # None if it could not be stored
    results: list[PackedItem]


class StoredItems:
    def __init__(
        self, table: ScrapyItems, session: SessionStore, redactor: Callable[[], Redactor]
    ) -> None:
        self.last_position = table.last_position()  # of earlier runs
        self._table = table
        self._session = session
        self._redactor = redactor

    def add(self, record: ItemRecord, request: int | None, task: int) -> None:
        results = self._redacted(record.results)
        if record.position is not None:
            self._put(record.position, request, record.entered, results)
        self._table.add_results(record.position, task, results)

    def replace_results(self, stored: StoredItem, results: list[PackedItem]) -> None:
        if (results := self._redacted(results)) != stored.results:
            self._put(stored.position, stored.request, stored.entered, results)
            self._table.forget_results(stored.position)
            self._table.add_results(stored.position, stored.task, results)

    def in_order(self) -> Iterator[StoredItem]:
        return map(self._loaded, self._table.up_to(self.last_position))

    def lost(self) -> Iterator[StoredItem]:
        """The items that could not be stored in the form in which they entered the pipelines."""
        return map(self._loaded, self._table.up_to(self.last_position, only_lost=True))

    def unsent(self) -> Iterator[PackedItem]:
        """The items with no record of their first form, as in the files of release 1.1."""
        return map(PackedItem._make, self._table.results_without_source())

    def of_kept_pages(self) -> Iterator[PackedItem]:
        return map(PackedItem._make, self._table.results_of_kept_pages())

    def _redacted(self, results: list[PackedItem]) -> list[PackedItem]:
        if not (redactor := self._redactor()):
            return results
        return [PackedItem(redactor.json(a), b and redactor.json(b)) for a, b in results]

    def _put(
        self, position: int, request: int | None, entered: str | None, results: list[PackedItem]
    ) -> None:
        encrypted = None
        if entered is not None and not (results and entered == results[0].exact):
            encrypted = self._cipher().encrypt(entered.encode())
        self._table.put(position, request, encrypted, is_lost=entered is None)

    def _loaded(self, row: ScrapyItemRow) -> StoredItem:
        results = list(map(PackedItem._make, self._table.results(row.position)))
        entered = None
        if row.encrypted:
            entered = self._cipher().decrypt(row.encrypted).decode()
        elif not row.is_lost:
            entered = results[0].exact
        return StoredItem(row.position, row.request, row.task, row.url, entered, results)

    def _cipher(self) -> Fernet:
        if _KEY not in self._session.secrets:
            self._session.add_secrets({_KEY: Fernet.generate_key().decode()})
        return Fernet(self._session.secrets[_KEY])
