"""What the supervisor and a shard send each other. Shards reach each other only through it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.recorder import Stop
from linksieve.core.fetch.config import WorkerConfig
from linksieve.core.fetch.session import Entry
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.budgets import Quotas
from linksieve.core.settings.model import Settings
from linksieve.core.store.records import Meta

ExtensionsFor = Callable[[Settings, Meta], Iterable[Extension]]


# To a shard. It answers the first two with None, once it has taken them in.


class Assignment(NamedTuple):
    """It has the credentials of this shard's domains, and no others."""

    number: int
    shards: int
    store: Path  # the crawl file, for messages to name
    settings: Settings
    meta: Meta
    config: WorkerConfig
    extensions_for: ExtensionsFor
    session: Sequence[Entry]
    log_levels: Mapping[str, int]
    folder: str = ""  # for its file; whoever starts the process knows it


class Rows(NamedTuple):
    batch: bytes
    is_published: bool  # and not of the run's draft


class Begin(NamedTuple):
    """Times are in seconds from now, since the machines' clocks may differ."""

    crawls: bool  # or it only makes the requests that it is sent
    is_unsettled: bool
    quotas: Quotas
    quiet_for: float
    retry_after: Mapping[str, float]


class Renewal(NamedTuple):
    """It may send requests for so long after it made the report with this stamp."""

    stamp: float
    seconds: float


class News(NamedTuple):
    """What other shards have found."""

    joined_origins: Sequence[str] = ()
    session: Sequence[Entry] = ()
    marks: Mapping[str, str] = {}  # to redact the credentials in those entries
    links: bytes = b""  # a pickled list of `Crossing`


class Halt(NamedTuple):
    """Request nothing more. It counts as news."""


# Either way


class Request(NamedTuple):
    """One try of a task, for the shard that has its domain."""

    number: int
    task: FetchTask
    crawl_delay: float


class Response(NamedTuple):
    number: int
    result: FetchResult
    session: Sequence[Entry] = ()


# From a shard. It may also send the error that ends it.


@dataclass
class Report:
    """What has happened since its last report."""

    stamp: float  # by its own clock
    idle_after: int | None  # the messages of news that it had taken when it last ran out of work
    is_unsettled: bool
    stop: Stop | None
    quotas: Quotas
    batch: bytes | None
    links: dict[int, bytes]  # by the shard that they are for
    session: Sequence[Entry]
    joined_origins: Sequence[str]
    retry_after: Mapping[str, float]
    shut_out_by: Sequence[str]
    went_down: Iterable[str]
    requests: int
    answers: int
    warnings: list[str] = field(default_factory=list)
    log: list[tuple[str, int, str]] = field(default_factory=list)  # logger, level and message
