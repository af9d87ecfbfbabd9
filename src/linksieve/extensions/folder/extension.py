"""A crawl whose site is a folder. Its pages have the URLs that they will have when deployed."""

import json
import os
from pathlib import Path

from linksieve.core import urls
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.starts import Start
from linksieve.core.errors import InputError
from linksieve.core.fetch.task import FetchResult
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.rules.verdicts import FOLDER
from linksieve.core.store import refresh
from linksieve.core.store.reader import Reader
from linksieve.core.store.writer import Writer
from linksieve.core.system import path_from
from linksieve.core.text import read_text
from linksieve.extensions.folder.files import SiteFolder
from linksieve.extensions.folder.redirects import Redirects
from linksieve.extensions.folder.server import FolderServer

# No real site has this name (RFC 6761), and unlike localhost no link is likely to.
DEFAULT_URL = "http://site.localhost/"
_NAME = "folder"  # of its stored state


def is_crawl_of(folder: Path, reader: Reader) -> bool:
    """A crawl file of release 1.1 does not record its folder, and so matches any folder."""
    if (recorded := folder_of(reader)) is None:
        return "site_url" in reader.meta().settings
    return recorded == folder.resolve()


def folder_of(reader: Reader) -> Path | None:
    if (recorded := reader.extension_state(_NAME).get("path")) is None:
        return None
    return Path(reader.path.resolve().parent, json.loads(recorded)).resolve()


def serve(path: Path, url: str, plan: Plan) -> SiteFolder:
    """Have the folder answer the crawl's requests for its URL."""
    if not path.is_dir():
        raise InputError(f"{path} is not a folder")
    folder = SiteFolder(path.resolve(), url)
    file, text = path / "_redirects", ""
    if not Path(os.path.realpath(file)).is_relative_to(folder.root):
        plan.warnings.append(f"{file} is a symbolic link out of the folder, and is not read")
    elif file.is_file():
        text = read_text(file, "replace")
    redirects = Redirects(text, urls.origin_of(url))
    plan.warnings += (f"{file}, {fault}; the line is ignored" for fault in redirects.faults)
    plan.local_servers[urls.origin_of(url)] = FolderServer(
        folder, redirects, plan.settings.max_body
    )
    return folder


class BuiltFolder(Extension):
    unshardable = "a folder"

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self._unread: dict[Path, str] = {}  # the URL of each page's file

    def crawler_files(self) -> list[Path]:
        """The files other than pages that a crawl reads."""
        return [self._path / "robots.txt", self._path / "_redirects", *self._path.glob("*sitemap*")]

    async def plan(self, plan: Plan) -> None:
        if plan.settings.cluster:
            raise InputError("a cluster's workers cannot read a folder; use workers instead")
        url = plan.settings.site_url or DEFAULT_URL
        self._folder = serve(self._path, url, plan)
        try:
            self._unread = {file: page for page, file in self._folder.pages()}
        except OSError as error:
            raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
        if not self._unread:
            raise InputError(f"{self._path} has no HTML file")
        pages = list(self._unread.values())
        plan.starts = [Start(url if url in pages else pages[0])]
        # A build may begin at another page than the last one did.
        plan.replaces_starts = plan.stored.settings.get("site_url") == url
        # Every run reads the whole folder, since it has probably been built anew.
        plan.restarts_update = plan.accepts_loss = not plan.is_new
        implied = {"site_url": url, "update": not plan.is_new}
        plan.settings = plan.settings.model_copy(update=implied)

    def outdate(self, plan: Plan, writer: Writer) -> None:
        refresh.forget_entries(writer, FOLDER)
        # Relative, so that folder and file can move together. JSON, since a name may not be UTF-8.
        path = path_from(plan.path.resolve().parent, self._path.absolute())
        writer.set_extension_state(_NAME, "path", json.dumps(path))

    def recorded(self, record: UrlRecord, result: FetchResult) -> None:
        if result.facts.state == "fetched" and (file := self._folder.file_for(record.url)):
            self._unread.pop(file, None)

    async def drained(self) -> None:
        """Unlinked pages are added last, so that a linked page gets the URL that its links use."""
        unlinked, self._unread = self._unread.values(), {}
        self.crawl.add_seeds(FOLDER, dict.fromkeys(unlinked))
