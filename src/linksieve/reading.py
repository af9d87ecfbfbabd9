"""One page or document as Markdown, by a crawl of that URL alone in a temporary folder."""

import tempfile
from pathlib import Path

from linksieve.assembly import crawl_into
from linksieve.core import urls
from linksieve.core.engine.context import Listener
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.starts import Start
from linksieve.core.errors import SiteError, warn
from linksieve.core.rules.file_types import may_be_document
from linksieve.core.settings.model import Settings
from linksieve.core.store import content
from linksieve.extensions.documents.extension import has_parsers, require_parsers
from linksieve.reports.diagnose.outcome import problem_lines, shell_lines
from linksieve.reports.graph.graph import Graph
from linksieve.reports.markdown.corpus import Corpus
from linksieve.reports.markdown.options import ContentOptions

# The settings that bear on one request.
SETTINGS = (
    *("render", "wait_for", "scroll", "respect_robots", "user_agent", "request_timeout", "retries"),
    *("headers", "cookies", "proxy", "ca_file", "insecure", "allow_private", "max_body"),
)
_MOST_REFRESHES = 5


async def read(url: str, given: Settings, options: ContentOptions, *own: Extension) -> str:
    fixed = {"follow_links": False, "keep_html": True, "documents": has_parsers(), "workers": 0}
    settings = Settings.checked({**given.given(), **fixed, "skip_extensions": ()})
    for _ in range(_MOST_REFRESHES + 1):
        with tempfile.TemporaryDirectory(prefix="linksieve-") as folder:
            path = Path(folder, "page.crawl")
            await crawl_into(path, [Start(url)], settings, Listener(warn), own)
            with Graph.open(path, "after writing") as graph:
                if (moved := _refreshes_to(graph, url)) is None:
                    return _markdown(graph, options)
                url = moved
    raise SiteError(f"cannot read {url}: it is one of over {_MOST_REFRESHES} refreshes in a row")


def _refreshes_to(graph: Graph, given: str) -> str | None:
    """A login is for the URL that was given, so a refresh to another site is only reported."""
    for source, target, kind, _, rel in graph.links:
        if kind == "refresh" and not rel and source != target:
            if urls.origin_of(target) == urls.origin_of(urls.typed_url(given)):
                return target
            warn(f"{source} refreshes to {target}")
    return None


def _markdown(graph: Graph, options: ContentOptions) -> str:
    if (page := next(content.pages(graph.stored.reader), None)) is None:
        raise SiteError(_why_not(graph))
    for line in (*problem_lines(graph), *shell_lines(graph.stored)):
        warn(line)
    corpus = Corpus(graph.stored.reader, options)
    markdown = corpus.convert(page).markdown
    corpus.report(has_seen_all=True)
    return markdown


def _why_not(graph: Graph) -> str:
    last = max((*graph, *graph.skipped), key=lambda node: node.state != "redirect")
    if last.reason == "content-type" and may_be_document(last.content_type):
        require_parsers()
    return f"cannot read {last.url}: {last.detail or last.reason or last.state}"
