from collections.abc import Sequence
from typing import Annotated

import typer

from linksieve.cli.flags import CrawlFile
from linksieve.cli.help import OPTION_ORDER
from linksieve.cli.output import say
from linksieve.core.errors import InputError
from linksieve.core.text import counted
from linksieve.reports.diagnose.suggestions import Suggestions
from linksieve.reports.graph.graph import Graph
from linksieve.suggesting import suggestions_for


def command(
    context: typer.Context,
    file: CrawlFile,
    on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL",
            help="Write selectors for the pages of this one's kind. Repeat it for more examples.",
        ),
    ] = None,
    field: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="A value on the page of the --on before it. Repeat a name for a list, and leave "
            "the value out where the page has none. With two or more fields, leave them all "
            "empty to say that a further page is of another kind.",
        ),
    ] = None,
    each: Annotated[
        bool | None,
        typer.Option(
            "--each/--no-each",
            help="Whether the example is one row of a listing. By default its page decides.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Print a config with rules that skip a crawl's useless pages, or with selectors for fields.

    After an update that is held back for its fields, it repairs them. It makes no request.
    """
    examples = _examples(context.meta[OPTION_ORDER], on or [], field or [])
    with Graph.open(file) as graph:
        suggestions = suggestions_for(graph.stored, examples, each)
    print(suggestions.config, end="")  # it has escaped what a terminal would obey
    if examples or suggestions.is_repair:
        _report_fields(suggestions)
    elif rules := suggestions.rules:
        saved = counted(sum(rule.saved for rule in rules), "request")
        say(f"{counted(len(rules), 'rule')} would save {saved}. Use the output with --config.")
    else:
        say("Nothing to suggest: no group of URLs was useless enough to skip without a loss.")


def _examples(
    order: Sequence[str], urls: Sequence[str], fields: Sequence[str]
) -> list[tuple[str, dict[str, object]]]:
    if fields and not urls:
        raise InputError("--field needs --on, with the URL of the page that has the value")
    given: list[dict[str, list[str]]] = [{} for _ in urls]
    at, written = -1, iter(fields)
    for option in order:
        at += option == "on"
        if option == "field":
            name, equals, value = (pair := next(written)).partition("=")
            if not equals:
                raise InputError(f"--field takes NAME=VALUE, not '{pair}'")
            given[max(at, 0)].setdefault(name.strip(), []).append(value)
    return [
        (url, {name: values[0] if len(values) == 1 else values for name, values in found.items()})
        for url, found in zip(urls, given, strict=True)
    ]


def _report_fields(suggestions: Suggestions) -> None:
    found = [field for field in suggestions.fields if not field.is_broken]
    if found:
        say(f"Selectors for {counted(len(found), 'field')}. Use the output with --config.")
    if doubtful := [field.name for field in found if field.disagreements]:
        say(f"Candidates disagree on {', '.join(doubtful)}: the comments name the pages.")
    broken = [field.name for field in suggestions.fields if field.is_broken]
    if broken or not found:
        what, advice = ", ".join(broken) or "the fields", "give an example, with --on and --field"
        say(f"error: no selector gives the last good values of {what}; {advice}")
        raise typer.Exit(1)
