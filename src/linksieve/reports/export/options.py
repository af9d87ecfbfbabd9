"""What a user can ask of the Markdown export."""

from typing import NamedTuple


class ContentOptions(NamedTuple):
    everything: bool = False
    keep: tuple[str, ...] = ()  # selectors
    drop: tuple[str, ...] = ()
    changed: bool = False
    indexable: bool = False
    chunks: bool = False
