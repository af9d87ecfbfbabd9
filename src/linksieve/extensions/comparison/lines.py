"""The lines of a page's kept text that hold certain blocks."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

from xxhash import xxh32_intdigest

from linksieve.core.parse.wording import LIST_NUMBER
from linksieve.extensions.comparison.alignment import Edit, opcodes
from linksieve.extensions.comparison.copies import PageCopy

_LONGEST_TO_CUT = 2000  # bytes; finding a line's blocks takes the square of its length


def changed_lines(old: PageCopy, new: PageCopy, edits: Sequence[Edit] | None) -> list[str]:
    """Each begins with "- " or "+ ". With `edits`, only the lines that those are in."""
    if (before := old.lines) is None or (after := new.lines) is None:
        return []
    filters = _filter(old, edits, 0), _filter(new, edits, 1)
    keys = [list(map(_key, text)) if edits else text for text in (before, after)]
    lines = []
    for is_equal, in_old, in_new in opcodes(*keys):
        if not is_equal:
            lines += [f"- {line}" for line in filter(filters[0], before[in_old])]
            lines += [f"+ {line}" for line in filter(filters[1], after[in_new])]
    return lines


def _filter(copy: PageCopy, edits: Sequence[Edit] | None, side: int) -> Callable[[str], bool]:
    if edits is None:
        return bool
    wanted = {block.text for edit in edits if (block := edit[side])}
    known = {text for blocks in (copy.blocks, copy.all_blocks) if blocks for text in blocks.texts}
    return partial(_is_wanted, known - wanted, wanted)


def _key(line: str) -> bytes:
    """A table's padding and a list's numbers change with other lines."""
    return b" ".join(LIST_NUMBER.sub(b"", b"\n" + line.encode(errors="replace")).split())


def _is_wanted(others: set[int], wanted: set[int], line: str) -> bool:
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
