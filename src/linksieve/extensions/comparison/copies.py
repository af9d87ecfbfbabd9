"""A stored page, of which each part is read only if a comparison comes to need it."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from turbohtml import Document, Element
from xxhash import xxh32_intdigest

from linksieve.core import urls
from linksieve.core.parse import markup, places
from linksieve.core.parse.blocks import Blocks, Mark, Run
from linksieve.core.parse.signs import Sign
from linksieve.core.parse.wording import Wording
from linksieve.core.rules.signatures import without_random_values, without_time_of
from linksieve.core.store import diff as queries
from linksieve.core.store.diff import Fingerprints, PageVersion
from linksieve.core.store.reader import Reader
from linksieve.extensions.comparison.ignoring import IgnoredParts, Watched

# The attributes that say where an element leads, or what it shows.
ADDRESSES = {
    **dict.fromkeys(("a", "area"), ("href",)),
    **dict.fromkeys(("img", "iframe", "video", "audio", "source", "embed"), ("src", "data-src")),
}
# The elements that give a text its form in Markdown.
_FORMS = ("h1", "h2", "h3", "h4", "h5", "h6", "b", "strong", "i", "em", "s", "del", "code")
_MARKUP = (*ADDRESSES, *_FORMS, "blockquote", "ol", "ul", "pre")


class Markup(NamedTuple):
    """What a page has besides its text, as blocks: addresses, and tags such as `<h2>`."""

    texts: list[str]
    blocks: Blocks


class PageCopy:
    def __init__(self, reader: Reader, version: PageVersion, ignored: IgnoredParts) -> None:
        self.reader, self.version, self.ignored = reader, version, ignored

    @cached_property
    def stored(self) -> Fingerprints:
        return queries.fingerprints(self.reader, self.version.id)

    @cached_property
    def html(self) -> str | None:
        return self.reader.html_of(self.version.id)

    @cached_property
    def whole_tree(self) -> Document:
        return markup.parse(self.html or "")

    @cached_property
    def tree(self) -> Document:
        """Without the ignored parts, as are `wording`, `lines`, `blocks` and `markup`."""
        return self.ignored.rest_of(self.whole_tree)

    @cached_property
    def wording(self) -> Wording:
        return self._wording_of(self.tree)

    @cached_property
    def lines(self) -> list[str] | None:
        """None if its text was not kept."""
        if self.html:
            text = "\n".join([*(c.decode() for c in self.wording.captions), self.wording.text])
        elif (kept := queries.kept_text(self.reader, self.version.id)) is not None:
            text = kept
        else:
            return None
        return [line.rstrip() for line in text.split("\n") if line.strip()]

    @cached_property
    def block_texts(self) -> dict[int, str]:
        """By their hashes."""
        return {xxh32_intdigest(text): text.decode() for text in self.wording.blocks.texts}

    @property
    def text_hash(self) -> str | None:
        """Release 1.0 stored none, and 1.1 left out its second part, which is of the captions."""
        if self.stored.text_blocks or not self.html:
            return self.version.text_hash
        return self._wording_of(self.whole_tree).hash()

    @cached_property
    def all_blocks(self) -> Blocks | None:
        """None for a page that release 1.0 or 1.1 stored without its HTML."""
        if packed := self.stored.text_blocks:
            return Blocks.unpack(packed)
        return Blocks.unpack(self._wording_of(self.whole_tree).fingerprint()) if self.html else None

    @cached_property
    def selectors(self) -> frozenset[int]:
        """The hashes of those that `blocks` takes account of."""
        if not self.ignored.hashes or self.html:
            return self.ignored.hashes
        applied = Watched.unpack(self.stored.watched_blocks).selectors
        return applied if applied <= self.ignored.hashes else frozenset()

    @cached_property
    def blocks(self) -> Blocks | None:
        if not self.selectors:
            return self.all_blocks
        applied, packed = Watched.unpack(self.stored.watched_blocks)
        if applied != self.selectors:
            packed = b"" if self.tree is self.whole_tree else self.wording.fingerprint()
        return Blocks.unpack(packed) if packed else self.all_blocks

    @cached_property
    def elements(self) -> list[tuple[Element, str]]:
        """What `markup` is made from, with addresses as they are written."""
        found = []
        for element in self.tree.iter_elements(_MARKUP):
            if names := ADDRESSES.get(tag := element.tag):
                found += [(element, value) for name in names if (value := element.attr(name))]
                if alt := element.attr("alt"):
                    found.append((element, f'<{tag} alt="{alt}">'))
            else:
                found.append((element, f"<{tag}>"))
        return found

    @cached_property
    def base(self) -> str:
        element, url = self.tree.select_one("base[href]"), self.version.url
        return (element and urls.join(element.attr("href") or "", url)) or url

    def markup(self, key_of_url: Callable[[str], str]) -> Markup:
        texts: list[str] = []
        hashes, runs, marks = [], [], {}
        has_main = self.tree.select_one(places.MAIN) is not None
        for element, text in self.elements:
            if text.startswith("javascript:") or (element.tag == "i" and not element.text.strip()):
                continue  # a button, or an icon
            key = steady = masked = text
            if not text.startswith(("<", "#")):
                key = key_of_url(text := urls.join(text, self.base) or text)
                steady = without_time_of(self.version.fetched_at, key)
                masked = without_random_values(steady)
            hashes.append(_hash(key))
            if masked != key:
                # The same parameter is a nonce on every page, whatever URL it is in.
                names = " ".join(p for p in masked.partition("?")[2].split("&") if p.endswith("*"))
                marks[len(texts)] = Mark(
                    Sign.LIKELY, 0, 0, *map(_hash, (steady, masked, f"?{names}"))
                )
            runs.append(Run(len(texts), places.place_of(element, has_main=has_main)))
            texts.append(text)
        return Markup(texts, Blocks(hashes, hashes, (), runs, marks))

    def _wording_of(self, tree: Document) -> Wording:
        page = self.version
        return Wording(tree, len(self.html or ""), page.url, page.fetched_at, page.title or "")


def _hash(text: str) -> int:
    return xxh32_intdigest(text.encode(errors="replace"))
