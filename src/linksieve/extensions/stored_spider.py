"""Which spider made a crawl, whether our engine ran it or Scrapy's."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from linksieve.core.store.records import Meta, MetaKey

_NAME = MetaKey[str | None]("spider", None)
_ARGUMENTS = MetaKey[str | None]("spider_arguments", None)
_RULES = MetaKey[Sequence[str]]("spider_rules", ())
SCRAPY_MARK = " (Scrapy)"  # ends the name


class StoredSpider(NamedTuple):
    name: str | None = None  # None for a crawl with no spider
    arguments: str | None = None  # a digest; None in the files of releases 1.0 and 1.1
    rules: Sequence[str] = ()  # their labels

    @classmethod
    def of(cls, meta: Meta) -> Self:
        return cls(meta[_NAME], meta[_ARGUMENTS], tuple(meta[_RULES]))

    def keep_in(self, meta: Meta) -> None:
        meta[_NAME], meta[_ARGUMENTS], meta[_RULES] = self

    @property
    def is_scrapy(self) -> bool:
        return (self.name or "").endswith(SCRAPY_MARK)

    def difference(self, name: str | None, arguments: str | None) -> str | None:
        """How the crawl was made, for an error. None if by this spider with these arguments."""
        if self.name != name:
            return f"by the spider '{self.name}'" if self.name else "without a spider"
        if self.arguments not in (None, arguments):
            return "with other arguments for the spider"
        return None
