"""The functions that programs call. The command line is built on the same ones."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Coroutine, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Unpack

from linksieve.assembly import crawl_into
from linksieve.core import system
from linksieve.core.engine.context import Listener
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import AlreadyFinished
from linksieve.core.engine.starts import Start
from linksieve.core.errors import InputError, warn
from linksieve.core.settings.model import Settings
from linksieve.core.settings.options import Options
from linksieve.core.settings.sieve import build_sieve
from linksieve.core.store import drafts
from linksieve.core.store.reader import Reader
from linksieve.core.text import inert
from linksieve.core.urls import typed_url
from linksieve.extensions.streaming.stream import Stream
from linksieve.nutch.loading import chosen_nutch
from linksieve.reports.diagnose import review, whatif
from linksieve.reports.diagnose import summary as summaries
from linksieve.reports.diagnose.check import Checker, CheckResult
from linksieve.reports.diagnose.outcome import why_nowhere
from linksieve.reports.export.crawled_page import CrawledPage, read_page
from linksieve.reports.graph.graph import Graph
from linksieve.reports.markdown.options import ContentOptions

if TYPE_CHECKING:
    from linksieve.reports.diagnose.suggestions import Suggestions
    from linksieve.reports.migration.result import Migration
    from linksieve.reports.search.results import SearchResult
    from linksieve.spider.spiders import Spider

T = TypeVar("T")
Urls = str | Iterable[str]


def crawl(url: Urls | os.PathLike[str], **settings: Unpack[Options]) -> Graph:
    """Crawl from one or more start URLs, or from the Path of a built folder.

    It works inside a running event loop too.
    """
    return _blocking(async_crawl(url, **settings))


async def async_crawl(url: Urls | os.PathLike[str], **settings: Unpack[Options]) -> Graph:
    if isinstance(url, os.PathLike):  # an untrusted string must never name a folder
        from linksieve.extensions.folder.extension import BuiltFolder

        return await _crawl([], Settings.checked(settings), BuiltFolder(url))
    return await _crawl(map(Start, _listed(url)), Settings.checked(settings))


def stream(url: Urls, **settings: Unpack[Options]) -> Stream[CrawledPage]:
    """Crawl, and yield each page once it is committed, in `for` or `async for`."""
    starts, chosen = map(Start, _listed(url)), Settings.checked(settings)
    return Stream(partial(_stream, starts, chosen), read_page)


def run_spider(
    spider: "type[Spider] | Spider",
    spider_args: Mapping[str, Any] | None = None,
    **settings: Unpack[Options],
) -> Graph:
    """Run a spider. `spider_args` go to its constructor, and its items are in `graph.items`."""
    from linksieve.spider.extension import SpiderExtension
    from linksieve.spider.runner import SpiderRunner

    runner = SpiderRunner(spider, spider_args or {})
    chosen = Settings.checked(runner.settings([settings], _warn))
    return _blocking(_crawl([], chosen, SpiderExtension(runner)))


def open_graph(path: str | os.PathLike[str]) -> Graph:
    return Graph.open(Path(path))


def summary(graph: Graph) -> str:
    """The text that the command line prints at the end of a crawl."""
    return "\n".join(map(inert, summaries.summary_lines(graph, store=None)))


def changes(
    graph: Graph,
    since: int = 0,
    *,
    content: Literal["main", "all"] = "main",
    keep: Iterable[str] = (),
    drop: Iterable[str] = (),
    indexable: bool = False,
    link_targets: bool = True,
    chunks: bool = False,
    chunk_size: int | None = None,
    chunk_overlap: int = 0,
) -> Iterator[Mapping[str, Any]]:
    """The rows of `export changes`: the pages that differ from what they were after a run."""
    from linksieve.reports.export.changes import page_feed

    options = ContentOptions.of(
        content,
        keep,
        drop,
        indexable=indexable,
        link_targets=link_targets,
        chunks=chunks,
        chunk_size=chunk_size,
        chunk_overlap=chunk_overlap,
    )
    return iter(page_feed(graph, since, options).rows())


def item_changes(graph: Graph, since: int = 0) -> Iterator[Mapping[str, Any]]:
    """The rows of `export items --since`: the pages whose items differ, with all their items."""
    from linksieve.reports.export.changes import item_feed

    return iter(item_feed(graph, since).rows())


def search(graph: Graph, query: str, *, limit: int = 10) -> "list[SearchResult]":
    """The sections that best match a query. The first search builds an index beside the file."""
    from linksieve.reports.search.results import search

    return search(graph.stored, query, limit)


def read(
    url: str,
    *,
    content: Literal["main", "all"] = "main",
    keep: Iterable[str] = (),
    drop: Iterable[str] = (),
    link_targets: bool = True,
    **settings: Unpack[Options],
) -> str:
    """One page or document as Markdown. It leaves no file."""
    from linksieve import reading

    if others := sorted(settings.keys() - reading.SETTINGS):
        raise InputError(f"{others[0]} is not a setting of read")
    options = ContentOptions.of(content, keep, drop, link_targets=link_targets)
    return _blocking(reading.read(url, Settings.checked(settings), options))


def migration(
    old: Graph | str | os.PathLike[str],
    new: Graph,
    *,
    url_column: str | None = None,
    **settings: Unpack[Options],
) -> "Migration":
    """Ask the new site for each old URL. `old` is a crawl, or a crawl file, sitemap or table."""
    from linksieve import migrating

    if others := sorted(settings.keys() - migrating.SETTINGS):
        raise InputError(f"{others[0]} is not a setting of migration")
    source = old if isinstance(old, Graph) else Path(old)
    move = migrating.SiteMove(source, new, Settings.checked(settings), url_column)
    _blocking(move.request(Listener(_warn)))
    return move.result()


def check(url: Urls, start_urls: Urls = (), **settings: Unpack[Options]) -> list[CheckResult]:
    """What the rules would do with each URL, with no network. `start_urls` give the scope."""
    chosen, starts = Settings.checked(settings), list(map(typed_url, _listed(start_urls)))
    sieve = build_sieve(chosen, starts, chosen_nutch(chosen)[0])
    return list(map(Checker(sieve, chosen, starts).check, _listed(url)))


def lint(start_urls: Urls = (), **settings: Unpack[Options]) -> list[str]:
    """The faults in a rule set that can be proved without crawling."""
    chosen, starts = Settings.checked(settings), list(map(typed_url, _listed(start_urls)))
    nutch = chosen_nutch(chosen)[0]
    found = review.lint_before(build_sieve(chosen, starts, nutch), chosen, starts)
    return [*(nutch.warnings if nutch else ()), *found]


def review_rules(graph: Graph) -> review.RuleReview:
    """How often each rule of a crawl matched, and the faults that the crawl revealed."""
    return review.review_rules(graph.stored)


def what_if(graph: Graph, **settings: Unpack[Options]) -> whatif.WhatIf:
    """Replay a crawl under other settings. Those left out keep their stored value."""
    return whatif.what_if(graph.stored, Settings.checked(settings))


def suggest(
    graph: Graph,
    on: str | Mapping[str, Mapping[str, object]] | None = None,
    *,
    each: bool | None = None,
) -> "Suggestions":
    """Rules that skip a crawl's useless pages, or selectors. `on` has some values for each URL."""
    from linksieve.suggesting import suggestions_for

    examples = {on: {}} if isinstance(on, str) else on or {}
    return suggestions_for(graph.stored, list(examples.items()), each)


async def _crawl(starts: Iterable[Start], settings: Settings, *own: Extension) -> Graph:
    folder = None if settings.store else Path(tempfile.mkdtemp(prefix="linksieve-"))
    path = folder / "site.crawl" if folder else settings.store
    assert path is not None
    try:
        await crawl_into(path, starts, settings, Listener(_warn), own)
    except AlreadyFinished:
        _warn(f"{path} is a finished crawl, returned as stored; use update=True or fresh=True")
        return open_graph(path)
    except BaseException as error:
        if folder and path.exists():
            note = f"the crawl so far is kept in {path}; give that as store= to resume"
            error.add_note(note)
            _warn(note)
        elif folder:
            shutil.rmtree(folder)
        raise
    _warn_of_outcome(path)
    # A fresh crawl that got no page must not pass for a success.
    return Graph(Reader.open(drafts.of_last_run(path) if settings.fresh else path), folder)


async def _stream(starts: Iterable[Start], settings: Settings, delivery: Extension) -> None:
    with tempfile.TemporaryDirectory(prefix="linksieve-") as folder:
        path = settings.store or Path(folder, "site.crawl")
        try:
            await crawl_into(path, starts, settings, Listener(_warn), [delivery])
        except AlreadyFinished:
            _warn(
                f"{path} is a finished crawl, so it yields nothing; use update=True or fresh=True"
            )
        else:
            _warn_of_outcome(path)


def _warn_of_outcome(path: Path) -> None:
    with Graph.open(drafts.of_last_run(path), "after writing") as graph:
        found = [why_nowhere(graph.stored), *summaries.warning_lines(graph, ["login"])]
    for message in filter(None, found):
        _warn(message)


def _blocking(work: Coroutine[Any, Any, T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _on_another_thread(work)
    return asyncio.run(work)


def _on_another_thread(work: Coroutine[Any, Any, T]) -> T:
    """For a thread that is already running an event loop, as in a notebook."""
    loop = system.new_loop()
    task = loop.create_task(work)
    with ThreadPoolExecutor(1, "linksieve") as thread:
        running = thread.submit(loop.run_until_complete, task)
        running.add_done_callback(lambda _: loop.close())
        try:
            return running.result()
        finally:
            if not running.done():  # Ctrl-C; leaving the block waits for the crawl to stop
                loop.call_soon_threadsafe(task.cancel)


def _listed(given: Urls) -> list[str]:
    return [given] if isinstance(given, str) else list(map(str, given))


def _warn(message: str) -> None:
    warn(inert(message))
