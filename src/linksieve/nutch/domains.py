"""A host's domain and suffix, as Nutch takes them from the Public Suffix List.

Only the ICANN section counts, and a top-level domain that the list lacks is no suffix.
"""

from functools import cache, lru_cache
from pathlib import Path

from linksieve.core.text import read_text


@lru_cache(maxsize=4096)
def domain_of(host: str) -> str:
    """The public suffix and one more label, or else the whole host."""
    labels = host.lower().removesuffix(".").split(".")
    start, entry = _longest_entry(labels)
    start -= {"!": 0, "*": 2}.get(entry[0], 1) if entry else len(labels)
    return ".".join(labels[start:] if start > 0 and labels[start] else labels)


@lru_cache(maxsize=4096)
def suffix_of(host: str) -> str | None:
    """The list's entry for the host, in the list's spelling. Nutch does not lower-case here."""
    _, entry = _longest_entry(host.removesuffix(".").split("."))
    return entry


def _longest_entry(labels: list[str]) -> tuple[int, str | None]:
    """The entry, and the index of the first label that it spells out."""
    for start in range(len(labels)):
        if entry := _entries().get(".".join(labels[start:])):
            return start, entry
    return 0, None


@cache
def _entries() -> dict[str, str]:
    """Each entry in punycode, under its name in both spellings and without `*.` or `!`."""
    from publicsuffixlist import PSLFILE

    entries = {}
    for line in read_text(Path(PSLFILE)).partition("===END ICANN DOMAINS===")[0].split("\n"):
        if line and not line.startswith("//"):
            name = line.lstrip("*.!")
            ascii_name = name if name.isascii() else ".".join(map(_punycode, name.split(".")))
            entries[name] = entries[ascii_name] = line.removesuffix(name) + ascii_name
    return entries


def _punycode(label: str) -> str:
    return label if label.isascii() else "xn--" + label.encode("punycode").decode()
