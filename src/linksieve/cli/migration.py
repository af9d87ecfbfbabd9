from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from linksieve import migrating
from linksieve.cli import running
from linksieve.cli.flags import (
    AsJson,
    ConfigFile,
    HtmlFile,
    Quiet,
    RowsFile,
    chosen_settings,
    file_argument,
    output_option,
    with_settings,
)
from linksieve.cli.inputs import files_of_crawl, files_of_settings, refuse_replacing
from linksieve.cli.output import despite_closed_pipe, say, show, show_json
from linksieve.core.rules.readable import with_readable_urls
from linksieve.core.settings.model import Settings
from linksieve.reports.export.formats import refuse_database
from linksieve.reports.export.report_file import format_of
from linksieve.reports.graph.graph import Graph
from linksieve.reports.migration.result import Migration, failing_verdicts
from linksieve.reports.migration.verdicts import UNCHECKED, MovedUrl
from linksieve.reports.redirect_map.writing import Syntax


@with_settings(only=migrating.SETTINGS)
def command(
    old: Annotated[
        Path,
        file_argument("OLD", "The old site: a crawl file, a sitemap, or a table of URLs or paths."),
    ],
    new: Annotated[Path, file_argument("NEW", "A crawl file of the new site, on any host.")],
    as_json: AsJson = False,
    output: RowsFile = None,
    html: HtmlFile = None,
    nginx: Annotated[Path | None, output_option("Write the redirect map for nginx.")] = None,
    apache: Annotated[Path | None, output_option("Write the redirect map for Apache.")] = None,
    redirects: Annotated[Path | None, output_option("Write the map as a _redirects file.")] = None,
    fail_on: Annotated[
        str | None,
        typer.Option(
            metavar="VERDICTS",
            help="Exit 1 on these verdicts, such as 'missing,broken', or on 'any' but fine.",
        ),
    ] = None,
    url_column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The heading or number of the table's column of URLs."),
    ] = None,
    config: ConfigFile = None,
    quiet: Quiet = False,
    **flags: Any,
) -> None:
    """Ask the new site for each old URL, say what became of it, and write the redirect map."""
    if fail_on is not None:
        failing_verdicts(fail_on)
    if output:
        format_of(output)
    chosen, _ = chosen_settings(config, flags)
    settings = Settings.checked({n: chosen[n] for n in migrating.SETTINGS if n in chosen})
    maps: dict[Syntax, Path | None] = {"nginx": nginx, "apache": apache, "redirects": redirects}
    written = list(filter(None, (output, html, *maps.values())))
    inputs = [config, *files_of_crawl(old), *files_of_crawl(new), *files_of_settings(settings)]
    for number, path in enumerate(written):
        refuse_replacing(path, [*inputs, *written[:number]])
        if path.is_file():
            refuse_database(path)

    result = _checked(old, new, settings, url_column, quiet=quiet)
    if output:
        result.write(output)
    if html:
        result.write_html(html)
    for syntax, file in maps.items():
        if file:
            result.write_map(file, syntax)
    with despite_closed_pipe():
        if as_json:
            for fields in result.stream():
                show_json(fields)
        elif not (output or quiet):
            for row in result.rows:
                show(*map(with_readable_urls, _lines(row)))
    say(*(f"warning: {warning}" for warning in result.warnings))
    if not quiet:
        say(*(f"note: {note}" for note in result.notes), _listed(result.counts))
        say(*(f"Wrote {path}" for path in written))
    if failures := result.failures(fail_on) if fail_on else {}:
        say(f"The check failed: {_listed(failures)}.")
    raise typer.Exit(int(bool(failures) or (result.is_unfinished and not settings.time_limit)))


def _checked(
    old: Path, new: Path, settings: Settings, column: str | None, *, quiet: bool
) -> Migration:
    with Graph.open(new) as graph:
        move = migrating.SiteMove(old, graph, settings, column)
    if move.is_resumed:
        say(f"Resuming from {move.path}. To ask for every URL again, give --fresh.")
    if running.with_progress(move.request, settings, quiet=quiet).was_interrupted:
        say("Interrupted. Run the same command again to resume.")
        raise typer.Exit(running.INTERRUPTED)
    return move.result()


def _lines(row: MovedUrl) -> Iterator[str]:
    """Only what needs mending."""
    if row.verdict == "fine":
        return
    yield f"{row.verdict or UNCHECKED:<10} {row.url}"
    yield f"{'':<12} {row.detail}"
    if not row.proposed_url:
        yield f"{'':<12} no page is a good match"
    elif row.proposed_url != row.final_url:
        evidence = ", ".join(row.evidence)
        yield f"{'':<12} belongs at {row.proposed_url} (confidence {row.confidence}: {evidence})"


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
