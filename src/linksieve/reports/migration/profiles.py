"""What a page is recognized by after a move. Every crawl stores all of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy
from numpy.typing import NDArray

from linksieve.core import urls
from linksieve.core.parse.blocks import Blocks
from linksieve.core.parse.places import Place
from linksieve.core.rules.file_types import DOCUMENT_TYPES, SKIPPED_EXTENSIONS
from linksieve.core.store.audit import SiteUrl
from linksieve.reports.audit.site import Site

Hashes = NDArray[numpy.uint64]

_NO_TEXT: Hashes = numpy.empty(0, numpy.uint64)
_FILE_ENDINGS = tuple(f".{name}" for name in SKIPPED_EXTENSIONS)
# A page that more than these link to is in a menu, and says nothing of those that link to it.
_MOST_REFERRERS = 30


@dataclass(slots=True, eq=False)
class Profile:
    url: str
    title: str = ""  # with its h1. For a file, the texts of the links to it
    # A hash of each block of its text, whose lowest bit is set if the block is long.
    blocks: Hashes = field(default_factory=lambda: _NO_TEXT)
    signature: bytes | None = None  # only from an audit
    text_hash: str | None = None
    neighbours: Sequence[str] = ()  # the URLs that it links to, or that link to it
    is_file: bool = False


def bare_profile(url: str) -> Profile:
    return Profile(url, is_file=url.partition("?")[0].lower().endswith(_FILE_ENDINGS))


def profiles_of(site: Site) -> dict[str, Profile]:
    """Of the site's pages, and of the files that they link to."""
    found = {profile.url: profile for profile in (*_pages(site), *_files(site))}
    neighbours = defaultdict(list)
    for page in site.fetched:
        for node in site.targets[page.id]:
            target = site.pages[node].url
            if node != page.id and site.in_degree[node] <= _MOST_REFERRERS and target in found:
                neighbours[page.url].append(target)
                neighbours[target].append(page.url)
    for url, profile in found.items():
        profile.neighbours = neighbours.get(url, ())
    return found


def _pages(site: Site) -> Iterator[Profile]:
    columns = "h1", "text_blocks", "text_signature", "text_hash", "content_type"
    for node, h1, packed, signature, text_hash, media_type in site.queries.facts(*columns):
        page = site.pages.get(node)
        if page and page.state == "fetched" and page.url not in site.refreshes:
            title = f"{h1 or ''} {page.title or ''}".strip()
            blocks = _text_of(Blocks.unpack(packed)) if packed else _NO_TEXT
            is_file = media_type in DOCUMENT_TYPES
            yield Profile(page.url, title, blocks, signature, text_hash, is_file=is_file)


def _files(site: Site) -> Iterator[Profile]:
    files = {page.id: page for page in site.pages.values() if _is_file(site, page)}
    labels = site.referrers(site.queries.links_to(files))
    for page in files.values():
        yield Profile(page.url, " ".join(sorted({*labels[page.url].values()})), is_file=True)


def _is_file(site: Site, page: SiteUrl) -> bool:
    is_unread = page.reason == "extension" and not site.follow(page.url).fails
    return (page.state == "not_html" or is_unread) and not site.sieve.is_outside(page.url)


def _text_of(blocks: Blocks) -> Hashes:
    """Without the title, and without headers, footers and menus."""
    hashes = numpy.array(blocks.texts, numpy.uint64) << 1
    hashes[list(blocks.long)] |= 1
    is_kept = numpy.ones(len(hashes), bool)
    for start, place in blocks.runs:
        is_kept[start:] = place not in (Place.TITLE, Place.FRAME)
    return numpy.unique(hashes[is_kept])


def site_name(url: str) -> str:
    """The same for a site under either scheme, with or without www."""
    return urls.origin_of(url).partition("//")[2].removeprefix("www.")
