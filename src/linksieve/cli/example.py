from typing import Annotated

import typer

from linksieve.cli.output import say
from linksieve.example.editions import Edition
from linksieve.example.server import ExampleServer


def command(
    edition: Annotated[
        Edition,
        typer.Argument(
            metavar="EDITION",
            help="first, which is the default; edited, the site a day later; or moved, the site "
            "with new URLs.",
        ),
    ] = Edition.FIRST,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="With 0, any free port.")
    ] = 8000,
) -> None:
    """Serve the site that the manual's examples crawl, to this machine only, until Ctrl-C."""
    with ExampleServer(edition, port) as server:
        say(f"The example site is at {server.origin}. Ctrl-C stops it.")
        server.serve_forever()
