"""Choosing the crawl file when there is no --store. Two sites or folders never share one."""

import hashlib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from linksieve.cli.output import say
from linksieve.core import urls
from linksieve.core.errors import CrawlFileError
from linksieve.core.store.reader import Reader
from linksieve.core.system import file_stem


def store_of_site(url: str) -> Path:
    """A site is a host and a port, over http or https."""
    host, port = site = urls.host_of(url), urls.port_of(url)

    def is_its_crawl(reader: Reader) -> bool:
        meta = reader.meta()
        sites = {(urls.host_of(start), urls.port_of(start)) for start in meta.start_urls}
        return site in sites and "site_url" not in meta.settings

    return _store(host, str(port) if port else _digest(host.encode()), is_its_crawl)


def store_of_folder(folder: Path) -> Path:
    from linksieve.extensions.folder.extension import is_crawl_of

    real = folder.resolve()
    return _store(real.name.lower(), _digest(bytes(real)), lambda file: is_crawl_of(real, file))


def _store(name: str, tag: str, is_its_crawl: Callable[[Reader], bool]) -> Path:
    """The first site or folder with this name gets NAME.crawl. Later ones get NAME+TAG.crawl."""
    stem = file_stem(name) or "site"
    plain, tagged = Path(f"{stem}.crawl"), Path(f"{stem}+{tag}.crawl")
    try:
        with closing(Reader.open(plain, "after writing")) as reader:
            if is_its_crawl(reader):
                return plain
            is_taken = bool(reader.meta().start_urls)
    except CrawlFileError:  # there is none, or the crawl will say what is wrong with it
        is_taken = False
    if is_taken:
        say(f"warning: {plain} is for another site or folder, so this crawl is in {tagged}")
    return tagged if is_taken or tagged.exists() else plain


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]
