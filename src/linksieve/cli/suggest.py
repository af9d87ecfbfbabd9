from linksieve.cli.flags import CrawlFile
from linksieve.cli.output import say, show
from linksieve.core.text import counted
from linksieve.reports.diagnose.suggest import suggest
from linksieve.reports.graph.graph import Graph


def command(file: CrawlFile) -> None:
    """Print a config with rules that skip a crawl's useless pages. It makes no request."""
    with Graph.open(file) as graph:
        suggestions = suggest(graph.stored)
    show(*suggestions.config.rstrip("\n").split("\n"))
    if rules := suggestions.rules:
        saved = counted(sum(rule.saved for rule in rules), "request")
        say(f"{counted(len(rules), 'rule')} would save {saved}. Use the output with --config.")
    else:
        say("Nothing to suggest: no group of URLs was useless enough to skip without a loss.")
