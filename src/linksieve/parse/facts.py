"""What is stored of a response. A page fact is declared here, and its column follows."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from enum import IntFlag
from typing import TYPE_CHECKING, Any, NamedTuple

import xxhash

from linksieve.parse.records import FragmentLink, Links, PageProblem
from linksieve.portable import Portable
from linksieve.rules.verdicts import State

if TYPE_CHECKING:  # readers of a crawl file need no HTML parser
    from linksieve.parse.page import Page

_SHELL_TEXT = 200  # characters; a page with less, no links and a script is probably built by it


class Extras(IntFlag):
    """What a fetch did beyond the usual. A page that lacks what is now wanted is fetched again."""

    NONE = 0
    HTML = 1
    TEXT = 2
    REFERENCES = 4  # assets, fragment links and anchors
    RENDERED = 8


class Fact(NamedTuple):
    description: str
    read: "Callable[[Page], Any]"
    needs: int  # the `Extras` without which it is not gathered


def _fact(
    description: str, read: "Callable[[Page], Any]", needs: int = 0, default: Any = None
) -> Any:
    return field(default=default, metadata={Fact: Fact(description, read, int(needs))})


def _text_hash(page: "Page") -> str:
    return xxhash.xxh3_64_hexdigest(page.text.encode(errors="replace"))


def _is_script_shell(page: "Page") -> bool:
    has_no_links = len(page.links) < 2 and all(url == page.url for url in page.links.urls)
    has_script = has_no_links and page.tree.find("script") is not None
    return has_script and len(page.text.strip()) < _SHELL_TEXT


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

    title: str | None = _fact("The page's title.", lambda page: page.text_of("title"))
    description: str | None = _fact("Its meta description.", lambda page: page.meta("description"))
    h1: str | None = _fact("Its first h1.", lambda page: page.text_of("h1"))
    canonical_url: str | None = _fact("Its canonical URL.", lambda page: page.link("canonical"))
    language: str | None = _fact("The lang of its root element.", lambda page: page.language)
    robots: str | None = _fact("Its robots meta and X-Robots-Tag.", lambda page: page.robots)
    text_hash: str | None = _fact("A hash of its text, without scripts or markup.", _text_hash)
    script_shell: bool = _fact("1 if only a script would fill it.", _is_script_shell, default=False)

    links: Links = field(default_factory=Links)
    assets: dict[str, str] = field(default_factory=dict)  # the kind of each URL
    fragment_links: list[FragmentLink] = field(default_factory=list)
    anchors: str | None = None  # JSON
    html: bytes | None = None  # compressed
    items: list[str] = field(default_factory=list)  # JSON
    problems: list[PageProblem] = field(default_factory=list)

    def read(self, page: "Page") -> None:
        for name, fact in FACTS.items():
            if not fact.needs & ~self.extras:
                setattr(self, name, fact.read(page))
        self.links = page.links
        self.problems += page.problems


FACTS: dict[str, Fact] = {f.name: f.metadata[Fact] for f in fields(PageFacts) if f.metadata}
