"""What a crawl knows of one task: a URL, or one more request for it."""

from linksieve.core.rules.sieve import Ruling, Sieve
from linksieve.core.rules.verdicts import DEFAULT_PRIORITY, Step, Verdict
from linksieve.core.store.tasks import TaskRow

FAR = 1 << 24  # the distance to what no admitted link leads to
UNJUDGED = Verdict(Step.NONE, "skipped")
ID_BITS = 38
_LEVEL_BITS = _RANK_BITS = 24
_LAST_RANK = (1 << _RANK_BITS) - 1


# A link to another shard: the URL to request, and its depth, level, hops and priority.
Crossing = tuple[str, int, int, int, int]


class UrlRecord:
    __slots__ = (
        *("id", "url", "variant", "request_url", "outcome", "is_copy", "ruling", "verdict"),
        *("counted", "depth", "level", "hops", "priority", "rank", "parent", "claim"),
    )

    def __init__(self, id: int, url: str, variant: str, request_url: str) -> None:
        self.id = id
        self.url = url
        self.variant = variant
        self.request_url = request_url
        # What came of its request. It becomes the verdict if the task is admitted.
        self.outcome: Verdict | None = None
        self.is_copy = False  # that outcome is outdated, and stands in for the next one
        self.ruling: Ruling | None = None
        self.verdict = UNJUDGED
        self.counted: Verdict | None = None  # under which the file's totals have it
        # Each is the least over all admitted links. `depth` counts clicks from a start URL, `level`
        # counts clicks from a start URL or a sitemap entry, and `hops` counts redirects in a row.
        self.depth = self.level = self.hops = FAR
        self.priority = DEFAULT_PRIORITY
        self.rank = 0
        self.parent: int | None = None
        self.claim: str | None = None  # how to make the request, if a spider said

    def ruling_by(self, sieve: Sieve) -> Ruling:
        if self.ruling is None:
            self.ruling = sieve.ruling(self.url)
        return self.ruling

    @property
    def click_depth(self) -> int | None:
        return self.depth if self.depth < FAR else None

    @property
    def place(self) -> int:
        """In its queue: by priority, then by the rank that extensions gave it, then by depth."""
        urgency = (10 - self.priority) << _RANK_BITS | min(self.rank, _LAST_RANK)
        return urgency << _LEVEL_BITS | self.level

    @property
    def sort_key(self) -> int:
        """Its place, and then the order of finding."""
        return self.place << ID_BITS | self.id

    def restore(self, row: TaskRow, verdict: Verdict) -> None:
        self.verdict, self.counted = verdict, verdict if row.node == row.id else None
        self.depth = FAR if row.depth is None else row.depth
        self.level = FAR if row.level is None else row.level
        self.hops, self.priority, self.parent = row.hops, row.priority, row.parent
        self.rank, self.claim = (row.place or 0) >> _LEVEL_BITS & _LAST_RANK, row.claim


def urgency_at(sort_key: int) -> int:
    """Its priority, as a number that is lower for a page that goes first."""
    return sort_key >> _RANK_BITS + _LEVEL_BITS + ID_BITS


def id_at(sort_key: int) -> int:
    return sort_key & (1 << ID_BITS) - 1
