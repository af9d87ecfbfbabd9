"""A page's JSON-LD blocks, within the limit that the audit and field extraction share."""

from collections.abc import Callable, Iterable, Iterator

from turbohtml import Element

SCRIPTS = 'script[type^="application/ld+json" i]'
MAX_CHARACTERS = 2_000_000  # on a page; parsed JSON takes up to 60 bytes for each


def blocks(scripts: Iterable[Element], report: Callable[[str], None]) -> Iterator[str]:
    """A block that would pass the limit is left out whole, and the page is reported once."""
    room, is_over = MAX_CHARACTERS, False
    for script in scripts:
        if len(text := script.text) <= room:
            room -= len(text)
            yield text
        elif not is_over:
            is_over = True
            report(f"its JSON-LD is over {MAX_CHARACTERS:,} characters, so not all of it was read")
