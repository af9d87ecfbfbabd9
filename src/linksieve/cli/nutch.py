"""`linksieve nutch`: Nutch's two checkers, with their options and their output."""

import socketserver
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from linksieve.cli.output import say
from linksieve.core.errors import InputError
from linksieve.core.text import inert, lines_of
from linksieve.nutch.conf import NutchConf, load

command = typer.Typer(
    help="Nutch's checkers: one URL on each line in, one answer on each line out.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Conf = Annotated[
    Path, typer.Option("--conf", metavar="DIR", help="A conf folder, or one rule file.")
]
Definitions = Annotated[
    list[str] | None, typer.Option("-D", metavar="NAME=VALUE", help="Set a property.")
]
Stdin = Annotated[bool, typer.Option("-stdin", help="Read standard input, as is the default.")]
Listen = Annotated[
    int | None,
    typer.Option("-listen", metavar="PORT", min=0, max=65535, help="Serve on 127.0.0.1 instead."),
]
KeepOpen = Annotated[
    bool, typer.Option("-keepClientCnxOpen", help="Answer more than one line per connection.")
]
Why = Annotated[bool, typer.Option("--why", help="After a tab, add what decided.")]


_Answer = tuple[str, str]  # the result, and what decided it


@command.command(no_args_is_help=True)
def filterchecker(
    conf: Conf,
    plugin: Annotated[
        str | None, typer.Option("-filterName", metavar="ID", help="Replace plugin.includes.")
    ] = None,
    definitions: Definitions = None,
    stdin: Stdin = False,
    listen: Listen = None,
    keep_open: KeepOpen = False,
    why: Why = False,
) -> None:
    """Print each URL after + if the filters accept it, and after - if not."""
    chain = load(conf, _overrides(definitions, plugin), "filters")

    def answer(url: str) -> _Answer:
        opinions = list(chain.opinions(url))
        if opinions and not opinions[-1].admits:
            return f"-{url}", opinions[-1].detail
        return f"+{url}", "; ".join(each.detail for each in opinions) or "no filter is on"

    _announce(chain, "URLFilters", chain.filters)
    _run(answer, why, None if stdin else listen, keep_open)


@command.command(no_args_is_help=True)
def normalizerchecker(
    conf: Conf,
    plugin: Annotated[
        str | None, typer.Option("-normalizer", metavar="ID", help="Replace plugin.includes.")
    ] = None,
    scope: Annotated[
        str, typer.Option("-scope", metavar="SCOPE", help="Such as inject, outlink or fetcher.")
    ] = "default",
    definitions: Definitions = None,
    stdin: Stdin = False,
    listen: Listen = None,
    keep_open: KeepOpen = False,
    why: Why = False,
) -> None:
    """Print each URL normalized, or an empty line if it is dropped."""
    chain = load(conf, _overrides(definitions, plugin), "normalizers")

    def answer(url: str) -> _Answer:
        reasons: list[str] = []
        try:
            result = chain.normalized(url, scope, reasons)
        except InputError:
            raise  # a fault in the rules ends the run
        except ValueError as error:
            return "", str(error)
        return result, "; ".join(reasons) or "unchanged"

    _announce(chain, "URLNormalizers", chain.normalizers_for(scope))
    _run(answer, why, None if stdin else listen, keep_open)


def _overrides(definitions: list[str] | None, plugin: str | None) -> dict[str, str]:
    overrides = {}
    for definition in definitions or ():
        name, equals, value = definition.partition("=")
        if not equals:
            raise InputError(f"-D takes NAME=VALUE, not '{definition}'")
        overrides[name.strip()] = value
    return overrides if plugin is None else overrides | {"plugin.includes": plugin}


def _announce(chain: NutchConf, kind: str, plugins: Sequence[object]) -> None:
    say(*(f"warning: {warning}" for warning in chain.warnings))
    names = "".join(f"{type(plugin).__name__} " for plugin in plugins)
    print(f"Checking combination of these {kind}: {names}", flush=True)


def _run(answer: Callable[[str], _Answer], why: bool, port: int | None, keep_open: bool) -> None:
    def reply(line: str, shown: Callable[[str], str] = str) -> str:
        result, reason = answer(line.removesuffix("\n"))
        return f"{shown(result)}\t{inert(reason)}" if why else shown(result)

    if port is not None:
        _serve(reply, port, keep_open)
        return
    # As in Nutch, a pipe gets each URL unchanged. For a terminal, control characters are escaped.
    shown = inert if sys.stdout.isatty() else str
    for line in lines_of(sys.stdin.buffer):  # type: ignore[arg-type]
        print(reply(line, shown), flush=True)


def _serve(reply: Callable[[str], str], port: int, keep_open: bool) -> None:
    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            try:
                for line in lines_of(self.rfile):  # type: ignore[arg-type]
                    self.wfile.write(f"{reply(line)}\n".encode(errors="replace"))
                    if not keep_open:
                        break
            except (InputError, ConnectionError) as error:
                say(f"error: {error}")

    class Server(socketserver.ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True

    try:
        server = Server(("127.0.0.1", port), Handler)
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}") from None
    with server:
        say(f"listening on 127.0.0.1:{server.server_address[1]}")
        server.serve_forever()
