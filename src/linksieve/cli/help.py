"""`--help`: examples first, and then the options in groups."""

from typing import Any

from typer.core import TyperArgument, TyperCommand

from linksieve.core.settings.groups import HelpGroup

OPTION_ORDER = "linksieve.option_order"

# Each example is also in the manual, whose commands the tests run.
EXAMPLES = {
    "crawl": {
        "A first look": "http://localhost:8000 --max-pages 500",
        "Find broken links and SEO faults": "http://localhost:8000 --audit",
        "Check a built site in CI": "./public --check-links --fail-on broken",
        "A table of fields": "http://localhost:8000 --extract name=title -O plants.csv",
        "Fetch only what changed": "--store shop.crawl --update",
    },
    "runspider": {"Resumable, with a feed": "shop.py -O plants.csv --store shop.crawl"},
    "explain": {"Why is this page missing?": "localhost.crawl /blog/cartons.html"},
    "check": {
        "Would this URL be crawled?": "--config rules.toml '/plants/?sort=price'",
        "What would new rules change?": "--config fixed.toml --against localhost.crawl",
    },
    "suggest": {
        "Get out of a trap": "localhost.crawl > rules.toml",
        "Selectors from an example": "shop.crawl --on /plants/ferns/royal.html --field name=Royal",
    },
    "audit": {
        "A report to hand on": "localhost.crawl --html report.html",
        "Findings for a spreadsheet": "localhost.crawl -o findings.csv",
    },
    "export": {
        "Pages for a spreadsheet": "site.crawl pages -o pages.csv",
        "What changed after run 1": "watch.crawl changes --since 1 -o changes.jsonl",
        "Text for a search index": "shop.crawl markdown --chunks -o corpus.jsonl",
        "Chunks that fit a model": "shop.crawl markdown --chunk-size 2000 -o chunks.jsonl",
        "What is left out of it, and why": "shop.crawl dropped -o dropped.csv",
    },
    "search": {"The sections that match best": 'shop.crawl "watering pots"'},
    "read": {"A page as Markdown": "http://localhost:8000/blog/cartons.html"},
    "mcp": {"As the command in a client's config": "shop.crawl"},
    "diff": {
        "What did the last run change?": "watch.crawl",
        "Before and after a deploy": "old.crawl new.crawl",
    },
    "migration": {
        "What became of each old URL?": "old.crawl new.crawl",
        "Write the redirects": "old.crawl new.crawl --nginx redirects.conf --html move.html",
    },
    "example": {"As it is a day later": "edited"},
    "history": {"The runs": "watch.crawl", "One page's changes": "watch.crawl /blog/"},
}


class GroupedHelp(TyperCommand):
    """Typer groups options only in Rich's boxes, which are slow to load and hard to search."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer gives each option's values apart, and `suggest` needs to know what follows what."""
        if self.name == "suggest":
            given = self.make_parser(ctx).parse_args(list(args))[2]
            ctx.meta[OPTION_ORDER] = [parameter.name for parameter in given]
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Examples"):
            for purpose, arguments in EXAMPLES[self.name or ""].items():
                formatter.write(f"  # {purpose}\n  linksieve {self.name} {arguments}\n")
        titles = ("Arguments", *HelpGroup)
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in titles}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, TyperArgument):
                sections["Arguments"].append((str(parameter.metavar), parameter.help or ""))
            elif record := parameter.get_help_record(ctx):
                group = getattr(parameter, "rich_help_panel", None) or HelpGroup.COMMON
                sections[group].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)
