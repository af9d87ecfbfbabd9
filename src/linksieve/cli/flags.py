"""Flags made from the settings model, so that the two cannot drift apart."""

import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import typer

from linksieve.cli.output import say_log
from linksieve.core.errors import InputError
from linksieve.core.settings.config import Config
from linksieve.core.settings.groups import HelpGroup
from linksieve.core.settings.model import Settings
from linksieve.core.text import decode

Command = TypeVar("Command", bound=Callable[..., None])


def _not_a_url(path: Path | None) -> Path | None:
    if re.match(r"https?:[/\\]", str(path)):
        raise InputError(
            "this command reads a crawl file; first make one with: linksieve crawl URL"
        )
    return path


def file_argument(metavar: str, help_text: str) -> Any:
    return typer.Argument(metavar=metavar, help=help_text, callback=_not_a_url)


def output_option(help_text: str, *names: str) -> Any:
    return typer.Option(*names, metavar="OUT", help=help_text)


CrawlFile = Annotated[Path, file_argument("FILE", "A crawl file.")]
RowsFile = Annotated[
    Path | None,
    output_option(
        "Write to a .csv, .html, .json or .jsonl file, not the screen.", "--output", "-o"
    ),
]
HtmlFile = Annotated[Path | None, output_option("Also write a report, as one HTML file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
SummaryAsJson = Annotated[
    bool,
    typer.Option(
        "--json", help="Print the summary as one line of JSON.", rich_help_panel=HelpGroup.RUN
    ),
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.")]
Verbose = Annotated[
    int,
    typer.Option(
        *("--verbose", "-v"),
        count=True,
        callback=say_log,
        metavar="",
        show_default=False,
        help="Show each request; with -vv, each verdict too.",
        rich_help_panel=HelpGroup.RUN,
    ),
]
ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="TOML settings. Flags override them."),
]

_FROM_ROBOTS = "robots.txt"


def with_settings(only: Collection[str] | None = None) -> Callable[[Command], Command]:
    """Give a command a flag for each setting, which it takes as `**flags`."""

    def decorate(command: Command) -> Command:
        declared = signature(command)
        own = [p for p in declared.parameters.values() if p.kind is not p.VAR_KEYWORD]
        names = [name for name in Settings.model_fields if not only or name in only]
        flags = [_flag(name) for name in names if Settings.traits(name).has_flag]
        command.__signature__ = declared.replace(parameters=[*own, *flags])  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in (*own, *flags)}
        return command

    return decorate


def chosen_settings(
    config_file: Path | None, flags: dict[str, Any]
) -> tuple[dict[str, Any], Config]:
    config = Config.read(config_file) if config_file else Config()
    given = {name: _value(name, value) for name, value in flags.items() if value not in (None, [])}
    return config.settings | given, config


def with_bare_sitemap_filled(arguments: list[str]) -> Iterator[str]:
    """`--sitemap` may be given without a value, which Typer does not support."""
    for argument, following in zip(arguments, [*arguments[1:], "-"], strict=True):
        if argument == "--no-sitemap":
            yield "--sitemap="
        elif argument == "--sitemap" and (following.startswith("-") or _is_home_page(following)):
            yield f"--sitemap={_FROM_ROBOTS}"
        else:
            yield argument


def standard_input() -> str:
    return decode(sys.stdin.buffer.read(), "standard input")


def _is_home_page(word: str) -> bool:
    """As in `crawl --sitemap example.com`, where the URL is the start and not the sitemap."""
    path = word.rpartition("://")[2].partition("/")[2]
    return path in ("", "index.html") and not word.endswith((".xml", ".gz", ".txt"))


def _flag(name: str) -> Parameter:
    field = Settings.model_fields[name]
    spelled, help_text = name.replace("_", "-"), field.description or ""
    types = set(get_args(field.annotation) or [field.annotation])
    kind: Any = str
    traits = Settings.traits(name)
    names, metavar = [f"--{spelled}", *traits.aliases], traits.metavar
    if _is_repeatable(name):
        kind = list[str]
    elif types - {type(None)} == {bool}:
        kind = bool
        names = names if not traits.is_stored else [f"--{spelled}/--no-{spelled}"]
    elif types & {int, float}:
        # Read as text, so that "none" can lift a stored limit.
        metavar = metavar or ("N" if int in types else "SECONDS")
    if field.default is True or (field.default and isinstance(field.default, int | float | str)):
        help_text += f" [default: {'on' if field.default is True else field.default}]"
    group = HelpGroup.COMMON if traits.is_common else Settings.group(name)
    option = typer.Option(
        *names, help=help_text, metavar=metavar, show_default=False, rich_help_panel=group
    )
    annotation = Annotated[kind | None, option]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _fields(given: Iterable[str]) -> dict[str, str]:
    fields = {}
    for written in given:
        name, equals, selector = written.partition("=")
        # In `a[rel=next]`, the sign belongs to the selector.
        if not equals or re.search(r"[\[(/]", name):
            raise InputError(f"--extract takes NAME=SELECTOR, not '{written}'")
        if name.strip() in fields:
            raise InputError(f"--extract names the field '{name}' twice")
        fields[name.strip()] = selector
    return fields


def _is_repeatable(name: str) -> bool:
    is_list = Settings.traits(name).metavar == "A,B"
    return is_list or isinstance(Settings.model_fields[name].default, tuple | dict)


def comma_separated(values: Iterable[str]) -> list[str]:
    return [part.strip() for each in values for part in each.split(",") if part.strip()]


def _value(name: str, value: Any) -> Any:
    if Settings.traits(name).metavar == "A,B":
        return comma_separated(value)
    if name == "headers":
        if not all(":" in line for line in value):
            raise InputError("--headers takes 'Name: value'")
        return {n.strip(): v.strip() for n, _, v in (line.partition(":") for line in value)}
    if name == "extract":
        return _fields(filter(None, value))
    if _is_repeatable(name):
        return [pattern for pattern in value if pattern]
    if name == "sitemap":
        return value == _FROM_ROBOTS or value or False
    can_be_none = Settings.model_fields[name].default is None
    return None if can_be_none and str(value).lower() == "none" else value
