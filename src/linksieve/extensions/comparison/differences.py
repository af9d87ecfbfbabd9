"""How two versions of a page differ, before anything is known of the rest of the site."""

from collections.abc import Iterator
from functools import cached_property

from linksieve.core.parse.clocks import only_clocks_differ
from linksieve.extensions.comparison.alignment import Edit, edits, key_at
from linksieve.extensions.comparison.copies import Markup, PageCopy
from linksieve.extensions.comparison.evidence import is_noise_on_its_page
from linksieve.extensions.comparison.pairing import Pairing


class Differences:
    """Both versions are pages that were fetched."""

    def __init__(self, old: PageCopy, new: PageCopy, pairing: Pairing) -> None:
        self.old, self.new, self._pairing = old, new, pairing
        self.elapsed = new.version.fetched_at - old.version.fetched_at

    @cached_property
    def in_text(self) -> list[Edit] | None:
        """None if the text differs, and there is no telling where."""
        old, new = self.old, self.new
        if self._has_same_text():
            return []
        if not (old.all_blocks and new.all_blocks and old.blocks and new.blocks):
            times = old.stored.timed_lines, old.version.fetched_at
            is_clock = only_clocks_differ(*times, new.stored.timed_lines, new.version.fetched_at)
            return [] if is_clock else None
        is_selected = old.blocks is not old.all_blocks or new.blocks is not new.all_blocks
        if is_selected and old.selectors == new.selectors:
            return [edit for group in edits(old.blocks, new.blocks) for edit in group]
        groups = list(filter(None, edits(old.all_blocks, new.all_blocks)))
        if not groups:
            return None  # as when only the indentation of code has changed
        return list(self._unless_ignored(groups))

    @cached_property
    def markup(self) -> tuple[Markup, Markup] | None:
        """None if it is the same, or unknown."""
        old, new = self.old, self.new
        if not (old.html and new.html):
            return None
        before, after = ([text for _, text in copy.elements] for copy in (old, new))
        if before == after and self._pairing.moved(old.base) == self._pairing.moved(new.base):
            return None
        return old.markup(self._pairing.key), new.markup(self._pairing.key)

    @cached_property
    def in_markup(self) -> list[Edit]:
        if not self.markup:
            return []
        return [edit for group in edits(*(each.blocks for each in self.markup)) for edit in group]

    @property
    def has_all_selectors(self) -> bool:
        return self.old.ignored.hashes in (self.old.selectors, self.new.selectors)

    def doubtful_edits(self) -> list[Edit]:
        """Those that the page alone does not show to be noise, and that anyone would look for."""
        found = [*(self.in_text or ()), *filter(self._is_notable, self.in_markup)]
        return [edit for edit in found if not is_noise_on_its_page(edit, self.elapsed)]

    def unchanged(self, keys: set[int]) -> set[int]:
        """Those of the keys whose blocks the page has, and has as before."""
        sequences = [self.new.blocks] if self.new.blocks else []
        sequences += [self.new.markup(self._pairing.key).blocks] if self.new.html else []
        present = {key_at(blocks, at) for blocks in sequences for at in range(len(blocks.texts))}
        if not (present := present & keys):
            return present
        edits = (*(self.in_text or ()), *self.in_markup)
        return present - {edit.new.key for edit in edits if edit.new}

    def _is_notable(self, edit: Edit) -> bool:
        """A tag in the frame is a matter of style."""
        assert self.markup
        return any(
            block and not (block.place.is_outside and markup.texts[block.at].startswith("<"))
            for block, markup in zip(edit, self.markup, strict=True)
        )

    def _has_same_text(self) -> bool:
        old, new = self.old.version, self.new.version
        if old.content_hash == new.content_hash or (old.text_hash or "") == new.text_hash:
            return True
        before, after = self.old.text_hash, self.new.text_hash
        if not (before and after):
            return False
        has_captions = self.old.all_blocks and self.new.all_blocks
        return before == after if has_captions else before.split("-")[0] == after.split("-")[0]

    def _unless_ignored(self, groups: list[list[Edit]]) -> Iterator[Edit]:
        """Where only one version was read with the selectors, as on the night they are first given.

        What stood in the place of its ignored blocks is taken to be their earlier text.
        """
        side = int(len(self.new.selectors) > len(self.old.selectors))
        ignored = _ignored_positions((self.old, self.new)[side])
        for group in groups:
            own = [block.at for edit in group if (block := edit[side])]
            others = sum(edit[1 - side] is not None for edit in group)
            if not (own and ignored.issuperset(own) and others <= len(own)):
                yield from group


def _ignored_positions(copy: PageCopy) -> set[int]:
    """Those of the blocks that lie wholly within the ignored parts."""
    if not (copy.blocks and copy.all_blocks) or copy.blocks is copy.all_blocks:
        return set()
    groups = edits(copy.all_blocks, copy.blocks)
    whole = (group for group in groups if not any(edit.new for edit in group))
    return {edit.old.at for group in whole for edit in group if edit.old}
