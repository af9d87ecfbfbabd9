"""The flags that `export` and `read` have in common."""

from enum import StrEnum
from typing import Annotated

import typer

from linksieve.core.settings.groups import HelpGroup


class Amount(StrEnum):
    MAIN = "main"
    ALL = "all"


def flag(name: str, meaning: str, metavar: str | None = None) -> object:
    return typer.Option(name, help=meaning, metavar=metavar, rich_help_panel=HelpGroup.MARKDOWN)


Content = Annotated[Amount, flag("--content", "Each page's main content, or all that it shows.")]
Keep = Annotated[
    list[str] | None, flag("--keep", "Keep these elements as well. Repeatable.", "SELECTOR")
]
Drop = Annotated[
    list[str] | None, flag("--drop", "Leave out these elements. Repeatable.", "SELECTOR")
]
LinkTargets = Annotated[
    bool, flag("--link-targets/--no-link-targets", "Give the URLs of links and images.")
]
