"""What is stored of a response. A page fact is declared here, and its column follows."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from enum import IntFlag
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from linksieve.core import urls
from linksieve.core.parse import audit_facts, main_text
from linksieve.core.parse.images import image_hashes
from linksieve.core.parse.records import FoundLink, FragmentLink, Links, PageProblem
from linksieve.core.parse.shells import is_script_shell
from linksieve.core.portable import Portable
from linksieve.core.rules.verdicts import State

if TYPE_CHECKING:  # readers of a crawl file need no HTML parser
    from linksieve.core.parse.page import Page


class Extras(IntFlag):
    """What a fetch did beyond the usual. A page that lacks what is now wanted is fetched again."""

    NONE = 0
    HTML = 1
    TEXT = 2
    REFERENCES = 4  # assets, fragment links and anchors
    RENDERED = 8
    AUDIT = 16
    JSON = 32  # a JSON body counts as a page


_AUDIT = int(Extras.AUDIT)  # flag arithmetic is slow


class Fact(NamedTuple):
    description: str
    read: "Callable[[Page], Any]"
    needs: int  # the `Extras` without which it is not gathered


def _fact(
    description: str, read: "Callable[[Page], Any]", needs: int = 0, default: Any = None
) -> Any:
    return field(default=default, metadata={Fact: Fact(description, read, int(needs))})


def _pages_to_compare(page: "Page") -> Iterator[FoundLink]:
    """An audit crawls a page's translations and its canonical URL, to see that they agree."""
    for kind, links in (("alternate", page.translations), ("canonical", page.canonicals)):
        for link in links:
            is_read = not link.flaw and (kind == "canonical" or link.hreflang)
            if is_read and link.href != urls.identity(page.url):
                yield FoundLink(link.href, kind)


_audit_fact = partial(_fact, needs=_AUDIT)


@dataclass(slots=True)
class PageFacts(Portable):
    """A row of `visits`, and from `links` on, the rows of other tables that commit with it."""

    state: State
    reason: str | None = None
    detail: str | None = None
    status: int | None = None
    content_type: str | None = None
    size: int | None = None
    elapsed: float | None = None
    fetched_at: float | None = None
    content_hash: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    headers: str | None = None  # a JSON object of those that are kept
    extras: int = 0
    user_data: str | None = None  # JSON
    metadata: str | None = None  # JSON
    watched_blocks: bytes | None = None  # `text_blocks` without what `ignore_changes` selects

    title: str | None = _fact("The page's title.", lambda page: page.title)
    description: str | None = _fact("Its meta description.", lambda page: page.meta("description"))
    h1: str | None = _fact("Its first h1.", lambda page: page.text_of("h1"))
    canonical_url: str | None = _fact("Its canonical URL.", lambda page: page.canonical_url)
    language: str | None = _fact("The lang of its root element.", lambda page: page.language)
    robots: str | None = _fact("Its robots meta and X-Robots-Tag.", lambda page: page.robots)
    text_hash: str | None = _fact(
        "A hash of its text, without scripts or markup.", lambda page: page.wording.hash()
    )
    text_blocks: bytes | None = _fact(
        "A fingerprint of each block of its text.", lambda page: page.wording.fingerprint()
    )
    timed_lines: str | None = _fact(
        "Hashes of its lines that show a time of day.", lambda page: page.wording.timed_lines()
    )
    image_hashes: bytes | None = _fact("A hash of each image's address.", image_hashes)
    script_shell: bool = _fact("1 if only a script would fill it.", is_script_shell, default=False)

    link_texts: str | None = _fact(
        "The texts of its links to one URL, where they differ.",
        audit_facts.link_texts,
        Extras.REFERENCES,
    )
    upgrades_requests: int | None = _fact(
        "1 if it has browsers use https for what it loads.",
        lambda page: page.upgrades_requests or None,
        Extras.REFERENCES,
    )
    word_count: int | None = _audit_fact(
        "The words of its main text.", lambda page: len(page.main_words)
    )
    text_signature: bytes | None = _audit_fact(
        "A MinHash of its main text.", lambda page: main_text.signature(page.main_words)
    )
    not_found_text: str | None = _audit_fact(
        "How it says that it is an error page.", audit_facts.not_found_text
    )
    canonical_urls: str | None = _audit_fact(
        "Its canonical URLs, if several.", audit_facts.canonical_urls
    )
    hreflang: str | None = _audit_fact(
        "The code and URL of each translation.", audit_facts.hreflang
    )
    images_without_alt: str | None = _audit_fact(
        "The URL of each image that lacks alt.", audit_facts.images_without_alt
    )
    structured_data: str | None = _audit_fact(
        "The types of its JSON-LD and microdata.", audit_facts.structured_data
    )
    json_ld_errors: str | None = _audit_fact(
        "What is wrong with its JSON-LD.", audit_facts.json_ld_errors
    )
    ignored_relations: str | None = _audit_fact(
        "Each canonical or hreflang link that search engines ignore, and why.",
        audit_facts.ignored_relations,
    )
    repeated_elements: str | None = _audit_fact(
        "How many titles, descriptions or h1s it has, if several.", audit_facts.repeated_elements
    )
    lacks_viewport: int | None = _audit_fact(
        "1 if it has no viewport meta element.", lambda page: not page.meta("viewport") or None
    )
    links_without_text: str | None = _audit_fact(
        "The target of each link that has no text.", audit_facts.links_without_text
    )
    mistyped_links: str | None = _audit_fact(
        "Each href whose scheme is mistyped.", audit_facts.mistyped_links
    )

    links: Links = field(default_factory=Links)
    assets: dict[str, str] = field(default_factory=dict)  # the kind of each URL
    fragment_links: list[FragmentLink] = field(default_factory=list)
    anchors: str | None = None  # JSON
    html: bytes | None = None  # compressed
    items: list[str] = field(default_factory=list)  # JSON
    problems: list[PageProblem] = field(default_factory=list)

    def keep_html(self, html: str) -> None:
        self.html = zlib.compress(html.encode(), 3)

    def read(self, page: "Page") -> None:
        for name, fact in FACTS.items():
            if not fact.needs & ~self.extras:
                setattr(self, name, fact.read(page))
        if self.script_shell and self.extras & Extras.RENDERED:  # its scripts have run
            self.script_shell = False
        if self.extras & _AUDIT:
            page.add_links(_pages_to_compare(page))
        self.links = page.links
        self.problems += page.problems


FACTS: dict[str, Fact] = {f.name: f.metadata[Fact] for f in fields(PageFacts) if f.metadata}
