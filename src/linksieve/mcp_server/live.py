"""The tools that make requests, to the allowed hosts alone."""

import asyncio
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Annotated

from pydantic import Field

from linksieve import api, reading
from linksieve.assembly import crawl_into
from linksieve.core import urls
from linksieve.core.engine.context import Listener
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.starts import Start
from linksieve.core.errors import InputError, warn
from linksieve.core.rules.scope import Scope
from linksieve.core.settings.model import Settings
from linksieve.core.store import drafts
from linksieve.core.store.database import holds_crawl
from linksieve.extensions.documents.extension import has_parsers
from linksieve.mcp_server import answers
from linksieve.mcp_server.answers import Answer
from linksieve.mcp_server.stored import Offset
from linksieve.reports.graph.graph import Graph
from linksieve.reports.markdown.options import ContentOptions

_UNFINISHED = (None, "stopped", "time-limit", "interrupted")  # as a reason for stopping


class LiveTools:
    NAMES = ("read", "crawl")

    def __init__(self, path: Path, hosts: Sequence[str]) -> None:
        self._path, self._hosts = path, hosts
        self._scope = Scope.of(Settings.checked({"allowed_domains": hosts}).allowed_domains, ())
        self._markdown_of = lru_cache(maxsize=1)(self._fetched)

    def read(self, url: str, offset: Offset = 0) -> Answer:
        """Fetch one page or document from the site as it is now, and give it as Markdown."""
        if not offset:  # later parts are of the same response
            self._markdown_of.cache_clear()
        url = self._allowed(url)
        return {"url": url} | answers.text(self._markdown_of(url), offset)

    def crawl(
        self,
        url: Annotated[str | None, Field(description="Where to start, for a first crawl.")] = None,
        seconds: Annotated[float, Field(gt=0, le=600, description="How long to go on.")] = 30,
    ) -> Answer:
        """Crawl the site into the crawl file, go on with an unfinished crawl, or update it.

        Call it again until `finished` is true. The other tools then see the new pages.
        """
        if holds_crawl(self._path):
            starts, settings = [], self._to_continue(url)
        elif url is None:
            raise InputError("there is no crawl yet, so give the url to start from")
        else:
            starts = [Start(self._allowed(url))]
            settings = Settings.checked({"keep_html": True, "documents": has_parsers()})
        bounds = _Bounds(self._scope, seconds)
        asyncio.run(crawl_into(self._path, starts, settings, Listener(warn), [bounds]))
        with Graph.open(drafts.of_last_run(self._path), "after writing") as graph:
            summary = answers.summary(api.summary(graph))
            is_finished = graph.stored.meta.stop_reason not in _UNFINISHED
            return {"finished": is_finished, "summary": summary}

    def _to_continue(self, url: str | None) -> Settings:
        with Graph.open(self._path) as graph:
            meta = graph.stored.meta
            if url and graph.stored.identify(url) not in meta.start_urls:
                raise InputError(f"the file has the crawl of {meta.home}; for one page, use read")
            pages = (node.url for node in graph if node.state == "fetched")
            for origin in set(map(urls.origin_of, chain(meta.start_urls, pages))):
                self._allowed(origin)  # or an update would lose its pages
            return Settings.checked({"update": meta.stop_reason not in _UNFINISHED})

    def _fetched(self, url: str) -> str:
        work = reading.read(url, Settings(), ContentOptions(), _Bounds(self._scope))
        return asyncio.run(work)

    def _allowed(self, typed: str) -> str:
        if not self._scope.covers(urls.origin_of(url := urls.typed_url(typed))):
            raise InputError(f"{url} is outside the allowed hosts: {', '.join(self._hosts)}")
        return url


class _Bounds(Extension):
    """Unlike settings, these are not stored, and hold for redirects and checks of links too."""

    def __init__(self, scope: Scope, seconds: float | None = None) -> None:
        self._scope, self._seconds = scope, seconds

    async def plan(self, plan: Plan) -> None:
        plan.reachable = self._scope

    async def opened(self) -> None:
        if self._seconds:
            why = f"the tool's {self._seconds:g} s were over"
            asyncio.get_running_loop().call_later(self._seconds, self.crawl.stop, "stopped", why)
