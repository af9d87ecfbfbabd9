from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from linksieve.cli.flags import AsJson
from linksieve.cli.output import say, show, show_json
from linksieve.core.rules.readable import with_readable_urls
from linksieve.reports.graph.diff import Change, comparison_of, differences
from linksieve.reports.graph.graph import Graph


def command(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The earlier crawl file.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The later crawl file.")],
    as_json: AsJson = False,
) -> None:
    """List the pages added, removed and changed between two crawls, and the newly broken links."""
    counts: Counter[str] = Counter()
    with Graph.open(old) as before, Graph.open(new) as after:
        comparison = comparison_of(before.stored, after.stored)
        for source, target in comparison.pairing.moves.items():
            say(f"note: pages of {source} are paired with those of {target}, by path")
        for change in differences(before.stored, after.stored, comparison):
            counts[change.kind] += 1
            if as_json:
                show_json(asdict(change))
            else:
                show(*_lines(change))
        for graph in (before, after):
            if graph.stored.meta.stop_reason != "done":
                say(f"warning: {graph.path} is a partial crawl, so pages may only seem to differ")
            if "text_hash" not in graph.stored.meta.facts:
                say(f"warning: {graph.path} is from an older release, so its bytes are compared")
    say(", ".join(f"{count:,} {kind}" for kind, count in counts.items()) or "No differences.")


def _shown(value: object) -> object:
    return "(none)" if value is None else value or "(empty)"


def _lines(change: Change) -> list[str]:
    details = [
        "content: the text differs" if name == "content" else f"{name}: {_shown(a)} -> {_shown(b)}"
        for name, (a, b) in change.changes.items()
    ]
    details += change.lines
    details += [f"linked from {url}" for url in change.referrers]
    lines = [f"{change.kind:<8} {change.url}", *(f"{'':<10} {detail}" for detail in details)]
    return list(map(with_readable_urls, lines))
