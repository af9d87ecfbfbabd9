"""What every fetch of one run has in common. It is sent to each worker once."""

import pickle
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from linksieve.core.errors import InputError
from linksieve.core.fetch.hooks import PageHook
from linksieve.core.fetch.response import HttpRequest, HttpResponse
from linksieve.core.parse.facts import PageFacts
from linksieve.core.rules.addresses import AddressGuard
from linksieve.core.rules.redactor import Redactor
from linksieve.core.rules.scope import Scope

# Answers an origin's requests in place of the network. It is pickled for each worker.
LocalServer = Callable[[HttpRequest], HttpResponse]
# Gives the HTML of the document at a URL, or says in its facts why there is none. Also pickled.
Converter = Callable[[str, HttpResponse, PageFacts], Awaitable[str | None]]


class FetchSettings(NamedTuple):
    """The settings that a worker reads. Importing the whole model would slow its start by half."""

    user_agent: str
    proxy: str | None
    ca_file: Path | None
    request_timeout: float
    max_wait: float
    max_body: int
    max_links: int

    @classmethod
    def of(cls, settings: object) -> Self:
        return cls(*(getattr(settings, name) for name in cls._fields))


@dataclass(frozen=True)
class WorkerConfig:
    settings: FetchSettings
    guard: AddressGuard
    # Extra headers for each start origin, and for no other.
    headers: Mapping[str, Mapping[str, str]]
    hooks: Sequence[PageHook] = ()
    redactor: Redactor = field(default_factory=Redactor)
    unverified_hosts: Collection[str] = ()
    kept_connections: int = 128
    open_files: int = 0  # that the connections need
    local_servers: Mapping[str, LocalServer] = field(default_factory=dict)
    converter: Converter | None = None
    reachable: Scope | None = None
    may_send: Callable[[], bool] | None = None  # asked as each request is about to leave

    @property
    def has_user_code(self) -> bool:
        return any(hook.is_user_code for hook in self.hooks)


def pack_config(config: WorkerConfig) -> bytes:
    """User code is pickled by value, so it may come from a script or a notebook."""
    if not config.has_user_code:
        return pickle.dumps(config)
    import cloudpickle

    try:
        packed: bytes = cloudpickle.dumps(config)
    except Exception as error:
        raise InputError(f"your code cannot be sent to other processes: {error}") from None
    return packed
