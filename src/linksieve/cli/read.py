import asyncio
import sys
from typing import Annotated, Any

import typer

from linksieve import reading
from linksieve.cli.flags import chosen_settings, with_settings
from linksieve.cli.markdown_flags import Amount, Content, Drop, Keep, LinkTargets
from linksieve.core.settings.model import Settings
from linksieve.reports.markdown.options import ContentOptions


@with_settings(only=reading.SETTINGS)
def command(
    url: Annotated[str, typer.Argument(metavar="URL", help="The scheme may be left out.")],
    content: Content = Amount.MAIN,
    keep: Keep = None,
    drop: Drop = None,
    link_targets: LinkTargets = True,
    **flags: Any,
) -> None:
    """Print one page or document as Markdown. It leaves no file."""
    settings = Settings.checked(chosen_settings(None, flags)[0])
    options = ContentOptions.of(content, keep or (), drop or (), link_targets=link_targets)
    sys.stdout.write(asyncio.run(reading.read(url, settings, options)))
