"""How a setting is declared. Its flag, its help and what changing it does follow from this."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from pydantic import Field

from linksieve.core.settings.groups import HelpGroup


class OnChange(Enum):
    """What a new value does to a stored crawl, in the manual's words."""

    UNSTORED = "holds for one run"
    SECRET = "holds for one run, and is never stored"
    COPIED = "is stored as a copy, and has the links judged again"
    NOTHING = "holds for later requests"
    READ_AGAIN = "holds at once"
    JUDGE_AGAIN = "has the links judged again"
    JUDGE_IF_LOWERED = "has the links judged again, if lower"
    FETCH_LACKING = "fetches again the pages that lack it"
    FETCH_IF_RAISED = "fetches again what was cut short, if higher"
    ASK_AGAIN = "tries the refused URLs again"


@dataclass(frozen=True)
class Traits:
    on_change: OnChange = OnChange.JUDGE_AGAIN
    # How the flag's value is shown. FILE and PATH are relative to a config file, and A,B is a
    # list that commas separate.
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
