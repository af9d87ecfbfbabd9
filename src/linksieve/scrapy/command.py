"""Running a spider as `scrapy crawl` does, with the add-on switched on."""

import importlib
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess, Crawler, CrawlerProcess
from scrapy.exceptions import UsageError
from scrapy.settings import Settings as ScrapySettings
from scrapy.utils.conf import closest_scrapy_cfg, feed_process_params_from_cli
from scrapy.utils.misc import load_object
from scrapy.utils.project import get_project_settings
from scrapy.utils.spider import iter_spider_classes

from linksieve.core.engine.context import Progress
from linksieve.core.errors import InputError, LinksieveError
from linksieve.core.settings.model import Settings
from linksieve.core.text import describe_error, suggestion
from linksieve.reports.export.formats import refuse_database
from linksieve.scrapy.addon import Addon, run_of
from linksieve.scrapy.feeds import local_feeds
from linksieve.scrapy.options import BY_RUNSPIDER, PREFIX
from linksieve.scrapy.run import ScrapyRun
from linksieve.spider.loading import module_name_of

_ASYNCIO_REACTOR = "twisted.internet.asyncioreactor.AsyncioSelectorReactor"


@dataclass(frozen=True, kw_only=True)
class ScrapyCommand:
    spider: Path | str  # a file, or a name in the project
    arguments: Mapping[str, str]
    settings: Mapping[str, Any]  # Scrapy's in upper case, and ours in lower
    overwritten: Sequence[str]
    appended: Sequence[str]
    check_output: Callable[[Path, bool], None]  # given each file, and whether it is overwritten

    def run(self, temporary_store: Path) -> tuple[ScrapyRun, Progress]:
        """The temporary store is used unless the command or the project names another."""
        began = time.monotonic()
        try:
            process = _process_for(self._project_settings())
            crawler = process.create_crawler(self._spider_class(process))
        except LinksieveError:
            raise
        except Exception as error:
            raise InputError(f"cannot load {self.spider}: {describe_error(error)}") from None
        self._check_feeds(crawler)
        _switch_on(crawler.settings, temporary_store)
        _crawl(process, crawler, self.arguments)
        run = run_of(crawler)
        assert crawler.stats
        run.close()  # no signal has done so if the spider was closed as it opened
        if run.error:
            raise run.error
        requests = crawler.stats.get_value("downloader/request_count", 0)
        return run, Progress({}, requests, time.monotonic() - began)

    def _check_feeds(self, crawler: Crawler) -> None:
        modules = list(sys.modules.values())
        code = [getattr(module, "__dict__", {}).get("__file__") for module in modules]
        for path, is_overwritten in local_feeds(crawler.settings).items():
            self.check_output(path, is_overwritten)
            if path.is_dir():
                raise InputError(f"{path} is a folder")
            if path.is_file():
                refuse_database(path)
                if str(path.resolve()) in code:
                    raise InputError(f"{path} is part of the project's code, and cannot be a feed")

    def _project_settings(self) -> ScrapySettings:
        """Of the project that the file is in, or else the one that the command is run in."""
        config = isinstance(self.spider, Path) and closest_scrapy_cfg(self.spider.parent)
        with chdir(Path(config).parent if config else "."):
            settings = get_project_settings()
        if isinstance(self.spider, Path):
            settings.set("SPIDER_MODULES", [], "cmdline")  # a fault in another does not matter
        settings.set("LOG_LEVEL", "INFO", "default")
        settings.set(f"{PREFIX}UPDATE", False, "default")
        settings.set(BY_RUNSPIDER, True, "cmdline")
        for name, value in self.settings.items():
            is_ours = name in Settings.model_fields
            settings.set(PREFIX + name.upper() if is_ours else name, value, "cmdline")
        for feeds, overwrite in ((self.appended, False), (self.overwritten, True)):
            if feeds:
                _add_feeds(settings, list(feeds), overwrite=overwrite)
        return settings

    def _spider_class(self, process: CrawlerProcess | AsyncCrawlerProcess) -> type[Spider]:
        if isinstance(self.spider, Path):
            return _spider_in(self.spider)
        names = sorted(process.spider_loader.list())
        if self.spider in names:
            return process.spider_loader.load(self.spider)
        if not names:
            raise InputError(
                f"'{self.spider}' is not a file, and no Scrapy project with spiders is here"
            )
        hint = suggestion(self.spider, names) or f"; it has {', '.join(names)}"
        raise InputError(f"the project has no spider named '{self.spider}'{hint}")


def _add_feeds(settings: ScrapySettings, typed: list[str], *, overwrite: bool) -> None:
    output, overwrite_output = ([], typed) if overwrite else (typed, None)
    try:
        feeds = feed_process_params_from_cli(settings, output, overwrite_output=overwrite_output)
    except UsageError as error:
        raise InputError(str(error)) from None
    settings.set("FEEDS", feeds, "cmdline")


def _process_for(settings: ScrapySettings) -> CrawlerProcess | AsyncCrawlerProcess:
    """The kind that `scrapy crawl` would choose."""
    has_no_reactor = not settings.getbool("TWISTED_REACTOR_ENABLED", True)
    is_asyncio = settings["TWISTED_REACTOR"] == _ASYNCIO_REACTOR
    if has_no_reactor or (is_asyncio and not settings.getbool("FORCE_CRAWLER_PROCESS")):
        return AsyncCrawlerProcess(settings)
    return CrawlerProcess(settings)


def _spider_in(path: Path) -> type[Spider]:
    """The file's last spider, under the module name that the project's settings know it by."""
    if path.suffix != ".py":
        raise InputError(f"Scrapy can import {path} only if its name ends in .py")
    root, name = module_name_of(path)
    sys.path.insert(0, str(root))
    module = importlib.import_module(name)
    if Path(module.__file__ or "").resolve() != path.resolve():
        raise InputError(f"{path} has the name of the module '{name}'; rename the file")
    if not (spiders := list(iter_spider_classes(module))):
        raise InputError(f"{path} defines no spider that has a name")
    return spiders[-1]


def _switch_on(settings: ScrapySettings, temporary_store: Path) -> None:
    addons = settings.getdict("ADDONS")
    listed = [name for name in addons if addons[name] is not None and load_object(name) is Addon]
    has_store = listed or settings[f"{PREFIX}STORE"]
    if not listed:
        settings.set("ADDONS", addons | {"linksieve.scrapy.Addon": 0}, "cmdline")
    if not has_store:
        settings.set(f"{PREFIX}STORE", temporary_store, "cmdline")
        if not (settings.getdict("FEEDS") or settings["FEED_URI"]):
            settings.set("FEEDS", {"stdout:": {"format": "jsonlines"}}, "cmdline")


def _crawl(
    process: CrawlerProcess | AsyncCrawlerProcess, crawler: Crawler, arguments: Mapping[str, str]
) -> None:
    """Raises what kept the crawl from starting, which Scrapy would only log."""
    errors: list[BaseException | None] = []
    if isinstance(process, CrawlerProcess):
        process.crawl(crawler, **arguments).addErrback(lambda failure: errors.append(failure.value))
    else:
        task = process.crawl(crawler, **arguments)
        task.add_done_callback(lambda t: errors.append(None if t.cancelled() else t.exception()))
    process.start()
    for error in filter(None, errors):
        if isinstance(error, LinksieveError):
            raise error
        raise InputError(f"the spider could not start: {describe_error(error)}")
