from typing import Annotated

import typer

from linksieve.cli.flags import CrawlFile, comma_separated
from linksieve.core.errors import require


def command(
    file: CrawlFile,
    hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--allowed-domains",
            metavar="A,B",
            help="Let the agent read pages of these hosts and their subdomains, and crawl them "
            "into FILE: host or host:port. By default it makes no request.",
        ),
    ] = None,
) -> None:
    """Serve a crawl to an agent over standard input and output, by the Model Context Protocol."""
    require("mcp", "mcp")
    from linksieve.mcp_server.server import server_for

    server_for(file, comma_separated(hosts or ())).run()
