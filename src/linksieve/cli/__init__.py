"""The command line. Only the command that was asked for is imported, so start-up stays short."""

import gc
import importlib
import os
import signal
import sys
import warnings

import typer

from linksieve.cli.help import GroupedHelp
from linksieve.cli.output import discard_output, say
from linksieve.core.errors import LinksieveError, SiteError
from linksieve.core.system import STOP_SIGNALS, is_closed_pipe
from linksieve.core.version import __version__

# Each has a module of its name, whose `command` is a function or a group of commands.
COMMANDS = {
    "crawl": "Crawl a site into a crawl file.",
    "audit": "Find what is wrong with a crawled site.",
    "diff": "List what changed between two runs or two crawls.",
    "history": "List a crawl's runs, or one page's changes.",
    "suggest": "Write selectors for fields, or rules that skip useless pages.",
    "export": "Write a crawl's pages, links, items or text for other tools.",
    "search": "Find the sections of a crawl that best match a query.",
    "migration": "Check a site's move, and write its redirect map.",
    "explain": "Say what became of a URL, and why.",
    "check": "Try rules on URLs or on a stored crawl, with no network.",
    "read": "Print one page or document as Markdown.",
    "mcp": "Serve a crawl to an agent, by the Model Context Protocol.",
    "runspider": "Run a Scrapy-style spider and write its items.",
    "example": "Serve an example site, to try the other commands on.",
    "nutch": "Nutch's filterchecker and normalizerchecker.",
}


def build_app(*wanted: str) -> typer.Typer:
    """The application, with the `wanted` commands loaded and the others only listed."""
    app = typer.Typer(
        help="A web crawler that is steered by rules, and can say why.",
        epilog="Start with: linksieve crawl URL. Each command's --help has examples, for the site "
        "that linksieve example serves.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )

    @app.callback(invoke_without_command=True)
    def root(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
        if version:
            print(f"linksieve {__version__}")
            raise typer.Exit

    for name, summary in COMMANDS.items():
        command = importlib.import_module(f"{__name__}.{name}").command if name in wanted else root
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, short_help=summary)
        else:
            # A query is text, even if it looks like an option.
            settings = {"ignore_unknown_options": name == "search"}
            app.command(name, short_help=summary, cls=GroupedHelp, context_settings=settings)(
                command
            )
    return app


def main() -> None:
    if sys.argv[1:2] != ["runspider"]:  # a project's code could notice these
        gc.set_threshold(200_000)  # importing makes many objects and no garbage
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # its scan for plugins is slow
    for stream in (sys.stdout, sys.stderr):
        # Write the same bytes on every system. Windows would double the line ends of CSV.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    for number in set(STOP_SIGNALS) - {signal.SIGINT}:
        signal.signal(number, signal.default_int_handler)  # so that it cleans up as Ctrl-C does
    try:
        try:
            arguments = sys.argv[1:]
            if {"--sitemap", "--no-sitemap"}.intersection(arguments):
                from linksieve.cli.flags import with_bare_sitemap_filled

                arguments = list(with_bare_sitemap_filled(arguments))
            build_app(*arguments[:1])(arguments, prog_name="linksieve")
        finally:
            sys.stdout.flush()
    except SystemExit as end:
        # Typer exits 1 on a closed pipe, but a reader that stops early, as `head` does, is fine.
        if not is_closed_pipe(end.__context__):
            raise
        discard_output()
    except LinksieveError as error:
        say(f"error: {error}")
        sys.exit(1 if isinstance(error, SiteError) else 2)
    except OSError as error:
        if not is_closed_pipe(error):
            say(f"error: {error.filename or 'output'}: {error.strerror or error}")
            sys.exit(2)
        discard_output()
    except KeyboardInterrupt:
        sys.exit(130)
