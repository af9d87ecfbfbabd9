"""Two versions of a page, with each difference judged by the site's evidence."""

from collections.abc import Collection, Iterable, Iterator

from linksieve.core import urls
from linksieve.core.parse.signs import steady_text
from linksieve.core.rules.signatures import without_signatures
from linksieve.core.store import diff as queries
from linksieve.extensions.comparison import likeness
from linksieve.extensions.comparison.alignment import Edit
from linksieve.extensions.comparison.copies import ADDRESSES, PageCopy
from linksieve.extensions.comparison.differences import Differences
from linksieve.extensions.comparison.evidence import Nature, Side, Verdicts, sides_of
from linksieve.extensions.comparison.fields import Changes
from linksieve.extensions.comparison.likeness import Passage
from linksieve.extensions.comparison.lines import changed_lines

# These follow from a page's text and markup, so they differ with its noise.
_OF_THE_TEXT = (
    *("text_hash", "text_blocks", "image_hashes"),
    *("timed_lines", "word_count", "text_signature"),
)
_WORDED = ("title", "description", "h1", "link_texts")


class JudgedPage:
    def __init__(self, found: Differences, verdicts: Verdicts) -> None:
        self._found, self._verdicts = found, verdicts
        self._copies = found.old, found.new

    def changes(self) -> Changes:
        """The fields `content`, `links` and `markup`."""
        changes: Changes = {}
        if self._has_new_content():
            old, new = (copy.version for copy in self._copies)
            name = "text_hash" if old.text_hash and new.text_hash else "content_hash"
            changes["content"] = getattr(old, name), getattr(new, name)
        own = self._of_nature(self._found.in_markup, "content")
        texts = [self._markup_texts(filter(_is_in_content, own), side) for side in (0, 1)]
        old_links, new_links = (
            [t for t in dict.fromkeys(side) if not _is_tag(t)] for side in texts
        )
        # Words that come or go bring their own links and markup.
        if (old_links and new_links) if changes else (old_links or new_links):
            changes["links"] = old_links, new_links
        if any(texts) and not changes:
            changes["markup"] = texts[0], texts[1]
        return changes

    def lines(self) -> list[str]:
        if not self._has_new_content():
            return []
        edits = self._found.in_text
        return changed_lines(*self._copies, edits and self._of_nature(edits, "content"))

    def template_lines(self, sides: Collection[Side]) -> list[str]:
        def part_of(edits: Iterable[Edit]) -> Iterator[Edit]:
            for edit in self._of_nature(edits, "template"):
                own = {side.is_added: block for side, block in sides_of(edit) if side in sides}
                if own:
                    yield Edit(own.get(False), own.get(True))

        in_text, in_markup = (
            list(part_of(e or ())) for e in (self._found.in_text, self._found.in_markup)
        )
        lines = changed_lines(*self._copies, in_text) if in_text else []
        for side, sign in enumerate("-+"):
            texts = self._markup_texts(in_markup, side)
            lines += [f"{sign} {text}" for text in texts if not (_is_tag(text) and in_text)]
        return lines

    def is_only_noise(self) -> bool:
        found, (old, new) = self._found, self._copies
        if found.in_text is None or not _have_same_facts(old, new):
            return False
        edits = [*found.in_text, *found.in_markup]
        if len(self._of_nature(edits, "noise")) < len(edits) or not _have_same_references(old, new):
            return False
        if old.html == new.html:
            return True
        noise = [list(map(Passage.of, self._block_texts("noise", side))) for side in (0, 1)]
        return bool(old.html and new.html) and likeness.is_same_html(old.tree, new.tree, noise)

    def is_same_markdown(self, old: str, new: str) -> bool:
        if not all(copy.html for copy in self._copies):
            return False
        noise, real = [], []
        for side, copy in enumerate(self._copies):
            noise.append([*map(Passage.of, self._texts("noise", side)), *_ignored_passages(copy)])
            real.append(" ".join([*self._texts("content", side), *self._texts("template", side)]))
        edited = {
            token for part in likeness.differing_tokens(*real) for side in part for token in side
        }
        return likeness.is_same_markdown(old, new, noise, edited)

    def _has_new_content(self) -> bool:
        edits = self._found.in_text
        return edits is None or bool(self._of_nature(edits, "content"))

    def _of_nature(self, edits: Iterable[Edit], nature: Nature) -> list[Edit]:
        elapsed = self._found.elapsed
        return [edit for edit in edits if self._verdicts.nature_of(edit, elapsed) == nature]

    def _texts(self, nature: Nature, side: int) -> list[str]:
        in_markup = self._of_nature(self._found.in_markup, nature)
        return [*self._block_texts(nature, side), *self._markup_texts(in_markup, side)]

    def _block_texts(self, nature: Nature, side: int) -> list[str]:
        edits = self._of_nature(self._found.in_text or (), nature)
        texts = self._copies[side].block_texts if edits else {}
        return [texts.get(block.text, "") for edit in edits if (block := edit[side])]

    def _markup_texts(self, edits: Iterable[Edit], side: int) -> list[str]:
        markup = self._found.markup
        return [markup[side].texts[b.at] for edit in edits if markup and (b := edit[side])]


def _is_tag(text: str) -> bool:
    return text.startswith("<")


def _is_in_content(edit: Edit) -> bool:
    return not all(block.place.is_outside for block in edit if block)


def _have_same_facts(*copies: PageCopy) -> bool:
    old, new = (queries.facts_of(copy.reader, copy.version.id) for copy in copies)
    differing = (name for name in new if old[name] != new[name] and name not in _OF_THE_TEXT)
    ways = ((name, steady_text if name in _WORDED else without_signatures) for name in differing)
    return all(plain(str(old[name])) == plain(str(new[name])) for name, plain in ways)


def _have_same_references(*copies: PageCopy) -> bool:
    def plain(references: list[tuple[str, str]]) -> list[tuple[str, str]]:
        return sorted((without_signatures(url), kind) for url, kind in references)

    old, new = (queries.references_of(copy.reader, copy.version.id) for copy in copies)
    return old == new or plain(old) == plain(new)


def _ignored_passages(copy: PageCopy) -> Iterator[Passage]:
    for element in copy.ignored.elements(copy.whole_tree):
        texts = [element.to_text(), *element.strings]
        for part in (element, *element.iter_elements(tuple(ADDRESSES))):
            hrefs = filter(None, map(part.attr, ADDRESSES.get(part.tag, ())))
            texts += [part.attr("alt") or "", *(urls.join(href, copy.base) or "" for href in hrefs)]
        yield Passage.of_ignored(texts)
