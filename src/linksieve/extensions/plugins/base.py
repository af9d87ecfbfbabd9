"""The classes that a plugin is written with."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class NodePluginType(StrEnum):
    """When a plugin runs."""

    BEFORE_CRAWL = "before_crawl"
    ON_NODE_CREATED = "on_node_created"
    ON_BEFORE_SCAN = "on_before_scan"
    ON_HTML_PARSED = "on_html_parsed"
    ON_AFTER_SCAN = "on_after_scan"
    AFTER_CRAWL = "after_crawl"


@dataclass
class NodePluginContext:
    """What a plugin is given. `user_data` and `metadata` are kept on the node, as JSON."""

    url: str
    depth: int | None = 0
    user_data: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    # Set to False before the request to skip the URL.
    should_scan: bool = True
    response_status: int | None = None
    html: str | None = None
    html_tree: Any = None
    # Absolute URLs. Remove one so that it is not followed, or add your own.
    extracted_links: list[str] = field(default_factory=list)
    _stop: str | None = None

    def get_metadata(self, key: str, default: Any = None) -> Any:
        return self.metadata.get(key, default)

    def set_metadata(self, key: str, value: Any) -> None:
        self.metadata[key] = value

    def request_stop(self, reason: str = "a plugin asked to stop") -> None:
        """End the run once the requests in flight are done. It can be resumed."""
        self._stop = reason


class BaseNodePlugin(ABC):
    """Subclass it, give `plugin_type`, and write `execute`, plain or async.

    `config` may have `enabled`, `url_pattern` and `domains`, which limit where the plugin runs.
    """

    priority: int = 0  # lower runs first

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        self.config = dict(config or {})

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    @abstractmethod
    def plugin_type(self) -> NodePluginType: ...

    @abstractmethod
    def execute(
        self, context: NodePluginContext
    ) -> NodePluginContext | Awaitable[NodePluginContext | None] | None: ...

    def setup(self) -> None:  # noqa: B027
        """Called before the plugin's first use in each process."""

    def teardown(self) -> None:  # noqa: B027
        """Called after the plugin's last use in each process."""
