"""Resuming the requests of earlier runs."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from scrapy import Request

from linksieve.core.rules.verdicts import REQUEST, START
from linksieve.core.store.scrapy import ScrapyRequestRow
from linksieve.scrapy.admission import Admission
from linksieve.scrapy.crawlfile import CrawlFile
from linksieve.scrapy.exchange import ScrapyExchange, Starts
from linksieve.scrapy.packing import Packer
from linksieve.scrapy.tracker import Tracker
from linksieve.spider.values import LostValue


@dataclass
class Resumption:
    """Queues the unfinished requests. One that cannot be unpacked is made again by its parent."""

    _file: CrawlFile
    _packer: Packer
    _admission: Admission
    _tracker: Tracker
    _starts: Starts
    # For each parent that is requested again, the children that it has to make.
    _parents: dict[int, dict[str, ScrapyExchange]] = field(default_factory=dict)

    def take_up(self, rows: Iterable[ScrapyRequestRow], with_lost_items: Container[object]) -> None:
        """`with_lost_items` has the ids of finished requests that are to be made again too."""
        duplicates = self._admission.duplicates
        left = []
        for row in rows:
            self._admission.remember(_exchange(row))
            if row.parent is None:
                self._starts.known.add(row.key)
            if row.fingerprint:
                request = self._unpacked(row) if duplicates.is_custom else None
                duplicates.remember(row.fingerprint, row.url, request)
            if not row.is_done:
                left.append(row)
                self._tracker.unfinished += 1
            elif row.id in with_lost_items:
                left.append(row)
        # Every parent must know all of its lost children before a rule can refuse it.
        for exchange, request, kind in list(filter(None, map(self._way_to, left))):
            self._tracker.resume(exchange, request, kind)

    def _way_to(self, row: ScrapyRequestRow) -> tuple[ScrapyExchange, Request, str] | None:
        """The row's request, or else its nearest ancestor that can be unpacked, if there is one."""
        exchange = _exchange(row)
        if row.is_done:
            exchange.lost_children = self._parents[row.id] = {}
        while (request := self._unpacked(row)) is None:
            if row.parent is None:
                self._starts.lost[row.key] = exchange
                return None
            is_on_its_way = row.parent in self._parents
            siblings = self._parents.setdefault(row.parent, {})
            siblings[row.key] = exchange
            if is_on_its_way:
                return None
            row = self._file.requests.row(row.parent)
            exchange = _exchange(row)
            exchange.lost_children = siblings
        return exchange, request, START if row.parent is None else REQUEST

    def _unpacked(self, row: ScrapyRequestRow) -> Request | None:
        packed = self._file.packed_request(row)
        try:
            return packed and self._packer.unpack_request(packed)
        except LostValue:
            return None


def _exchange(row: ScrapyRequestRow) -> ScrapyExchange:
    return ScrapyExchange(row.id, row.url, row.variant, row.key, row.fingerprint, packed=None)
