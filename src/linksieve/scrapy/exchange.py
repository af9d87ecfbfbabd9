"""The unit of a commit: one scheduled request, and all that came of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from linksieve.core.parse.facts import PageFacts
from linksieve.core.parse.records import PageProblem
from linksieve.core.rules.verdicts import Verdict


class PackedRequest(NamedTuple):
    """Both parts are JSON. The secret one stays out of the crawl file."""

    public: str
    secret: str | None = None


class PackedItem(NamedTuple):
    plain: str  # JSON
    typed: str | None  # JSON with the item's class and types, if the plain form loses any

    @property
    def exact(self) -> str:
        return self.typed or self.plain


@dataclass(slots=True)
class ItemRecord:
    """An item that entered the pipelines, and what came of it."""

    position: int | None  # in the order of a replay; None if it bypassed the pipelines
    entered: str | None  # JSON; None if it cannot be stored as it was
    results: list[PackedItem] = field(default_factory=list)  # none if it was dropped
    problems: list[PageProblem] = field(default_factory=list)


@dataclass(slots=True)
class Offer:
    """A request that the project made, and whether it was scheduled."""

    url: str
    kind: str  # of the link that stands for it: START, REQUEST or REDIRECT
    rule: int | None = None
    refusal: Verdict | None = None
    # If both this and `refusal` are None, the URL was scheduled earlier.
    scheduled: "ScrapyExchange | None" = None


@dataclass(slots=True, eq=False)
class ScrapyExchange:
    id: int
    url: str
    # Tells apart several requests for one URL. Empty for the first plain GET.
    variant: str
    # How the request is recognized if its parent makes it again.
    key: str
    fingerprint: bytes | None  # None if it bypassed the duplicate filter
    packed: PackedRequest | None  # None if it cannot be stored
    parent: "ScrapyExchange | None" = None  # until the parent is ready to be committed

    offers: list[Offer] = field(default_factory=list)
    items: list[ItemRecord] = field(default_factory=list)
    problems: list[PageProblem] = field(default_factory=list)
    outcome: PageFacts | None = None  # once it has finished

    # Children that finished first. They are committed with it, or a kill would duplicate them.
    finished_children: list["ScrapyExchange"] = field(default_factory=list)
    # Only for an exchange of an earlier run, which is repeated to get again what could not be
    # stored: these requests, or items.
    lost_children: dict[str, "ScrapyExchange"] | None = None

    @property
    def children(self) -> list["ScrapyExchange"]:
        return [offer.scheduled for offer in self.offers if offer.scheduled]


@dataclass(slots=True)
class Starts:
    """What has no parent page: the output of `start`, and requests made in a signal's handler."""

    # From earlier runs and not yet made again in this one, by their keys.
    known: set[str] = field(default_factory=set)
    lost: dict[str, ScrapyExchange] = field(default_factory=dict)

    # To be written next.
    offers: list[Offer] = field(default_factory=list)
    items: list[ItemRecord] = field(default_factory=list)
    problems: list[PageProblem] = field(default_factory=list)

    # These items are known by their count, so they are written only while none is in a pipeline.
    items_committed: int = 0
    items_begun: int = 0
    items_in_pipelines: int = 0
