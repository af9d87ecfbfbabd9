"""The words of a page's main text: their count, and a signature to compare them by."""

import re
from collections import Counter
from collections.abc import Sequence
from operator import eq

import xxhash

SIGNATURE_SIZE = 128  # bytes, one for each hash function
_SHINGLE = 3  # words
_FEWEST_WORDS = 25  # fewer say too little to call two pages alike

# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# Accents and vowel signs, which \w lacks.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u0dff"
_WORD = rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[{_MARKS}]|\b['’]\b)+"


def words_of(text: str) -> list[str]:
    return re.findall(_WORD, text.casefold())


def signature(words: Sequence[str]) -> bytes | None:
    """A MinHash, cut to a byte a hash. Two agree in about the share of shingles that they share.

    The fingerprint would not do, since near duplicates may differ by one word in every block.
    """
    if len(words) < _FEWEST_WORDS:
        return None
    import numpy

    shingles = Counter(map(" ".join, zip(*(words[n:] for n in range(_SHINGLE)), strict=False)))
    # Each repeat of a shingle counts, or a text that repeats itself would weigh next to nothing.
    hashes = numpy.fromiter(
        (
            xxhash.xxh3_64_intdigest(text.encode(errors="replace"), repeat)
            for text, n in shingles.items()
            for repeat in range(n)
        ),
        numpy.uint64,
    )
    return bytes(int((hashes * factor).min()) >> 16 & 255 for factor in _FACTORS)


def similarity(one: bytes, other: bytes) -> float:
    """Of two signatures: about the share of their shingles that both texts have."""
    return sum(map(eq, one, other)) / SIGNATURE_SIZE


# Multiplying by an odd number permutes 64-bit values. Stored signatures depend on these.
_FACTORS = [xxhash.xxh3_64_intdigest(b"", seed) | 1 for seed in range(SIGNATURE_SIZE)]
