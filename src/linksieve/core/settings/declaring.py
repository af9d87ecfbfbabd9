"""How a setting is declared. Its flag, its help and what changing it does follow from this."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from pydantic import Field

from linksieve.core.settings.groups import HelpGroup


class OnChange(Enum):
    """What a new value does to a stored crawl, in the manual's words."""

    UNSTORED = "applies to that run only"
    SECRET = "applies to that run only, and is never stored"
    COPIED = "is copied into the file, and applies to the stored links too"
    NOTHING = "applies to later requests"
    READ_AGAIN = "applies at once, with no request"
    JUDGE_AGAIN = "applies to the stored links too"
    JUDGE_IF_LOWERED = "resumes the crawl if higher, and applies to the stored links if lower"
    FETCH_LACKING = "fetches pages again where it needs more than was stored"
    FETCH_IF_RAISED = "if higher, fetches the pages that were over the limit again"
    ASK_AGAIN = "tries the refused URLs again"


@dataclass(frozen=True)
class Traits:
    on_change: OnChange = OnChange.JUDGE_AGAIN
    # How the help shows the flag's value. FILE, PATH and DIR also mark a path that is relative to
    # the config file, and A,B a comma-separated list.
    metavar: str | None = None
    has_flag: bool = True
    aliases: tuple[str, ...] = ()
    group: HelpGroup | None = None  # by default, that of the setting above it
    is_common: bool = False  # whether the help shows it first

    @property
    def is_stored(self) -> bool:
        return self.on_change not in (OnChange.UNSTORED, OnChange.SECRET, OnChange.COPIED)


def setting(
    default: Any,
    description: str,
    on_change: OnChange = OnChange.JUDGE_AGAIN,
    metavar: str | None = None,
    *,
    has_flag: bool = True,
    aliases: tuple[str, ...] = (),
    group: HelpGroup | None = None,
    is_common: bool = False,
    **bounds: Any,
) -> Any:
    field: Any = Field(default=default, description=description, **bounds)
    field.metadata.append(Traits(on_change, metavar, has_flag, aliases, group, is_common))
    return field
