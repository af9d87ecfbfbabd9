"""The lines of a page's kept text that hold certain blocks."""

from collections.abc import Collection, Iterator, Sequence

from xxhash import xxh32_intdigest

from linksieve.core.parse.wording import LIST_NUMBER
from linksieve.extensions.history.alignment import Edit, opcodes
from linksieve.extensions.history.copies import PageCopy

_LONGEST_TO_CUT = 2000  # bytes; finding a line's blocks takes the square of its length


def changed_lines(old: PageCopy, new: PageCopy, edits: Sequence[Edit] | None) -> list[str]:
    """Each begins with "- " or "+ ". With `edits`, only the lines that those are in."""
    if (before := old.lines) is None or (after := new.lines) is None:
        return []
    sides = []
    for index, copy in enumerate((old, new)):
        known = {
            text for blocks in (copy.blocks, copy.all_blocks) if blocks for text in blocks.texts
        }
        wanted = {block.text for edit in edits or () if (block := edit[index])}
        sides.append((known - wanted if edits is not None else set(), wanted))
    lines = []
    # A table's columns are padded to its widest cell, so spaces count only if all else is equal.
    keys = [
        [" ".join(line.split()) if edits else line for line in text] for text in (before, after)
    ]
    for is_equal, in_old, in_new in opcodes(*keys):
        if not is_equal:
            for sign, part, side in (
                ("-", before[in_old], sides[0]),
                ("+", after[in_new], sides[1]),
            ):
                lines += [f"{sign} {line}" for line in part if _is_wanted(line, *side)]
    return lines


def _is_wanted(line: str, others: set[int], wanted: set[int]) -> bool:
    """Unless it is made up of other blocks."""
    text = line.encode(errors="replace")
    if not others or len(text) > _LONGEST_TO_CUT:
        return True
    unnumbered = LIST_NUMBER.sub(b"", b"\n" + text)
    return not any(others.issuperset(_blocks_of(t, others, wanted)) for t in {text, unnumbered})


def _blocks_of(line: bytes, *known: Collection[int]) -> Iterator[int | None]:
    """Their hashes, and None for a rest that is no known block."""
    while line := line.strip():
        for end in range(len(line), 0, -1):
            text = xxh32_intdigest(line[:end])
            if any(text in texts for texts in known):
                break
        else:
            yield None
            return
        yield text
        line = line[end:]
