"""Text as the index's words, in any script. SQLite then takes English words to their stems.

Chinese, Japanese and Thai put no spaces between words, and Korean joins particles to them. There
each pair of characters counts as a word.
"""

import unicodedata
from functools import lru_cache
from itertools import pairwise

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = regex.compile(rf"(?V1)([[{_UNSPACED}]&&[\pL\pN\pM]]+)|([[\pL\pN\pM]--[{_UNSPACED}]]+)")
# A stress mark, and the apostrophe within a Ukrainian word, which is typed in three ways.
_OPTIONAL = regex.compile(r"(?<=\p{Cyrillic})(?:\u0301|['’ʼ](?=\p{Cyrillic}))")
_ASCII_WORD = regex.compile("[a-z0-9]+")
# The endings by which Ukrainian and Russian decline a noun or an adjective.
_ENDING = regex.compile(
    "(?<=...)(?:[ая]ми|ь?ого|ь?ому|[иіы]ми|[оеє]ві|[иіыо]й|[иіыая]х|[іїо]в|[аяиіоеы]м|[оеє]ю|ої"
    "|[аяеєиіїоуюыьй])$"
)


def words(text: str) -> str:
    """With a space between them."""
    return " ".join(word for phrase in _phrases(text) for word in phrase)


def phrases(query: str) -> list[str]:
    """What a passage must have to match all of a query: each word, or run of characters."""
    found = []
    for phrase in _phrases(query):
        if _RUN.fullmatch(phrase[0])[1]:  # type: ignore[index]
            # The run may go on in the text, so its last character starts a pair.
            found.append(" ".join(phrase[:-1]) or f"{phrase[0]}*")
        else:
            found += phrase
    return list(dict.fromkeys(found))


def _phrases(text: str) -> list[list[str]]:
    if text.isascii():
        return [found] if (found := _ASCII_WORD.findall(text.lower())) else []
    text = _OPTIONAL.sub("", unicodedata.normalize("NFKC", text).casefold())
    return [
        [*map("".join, pairwise(run)), run[-1]] if run else [_stem(word)]
        for run, word in _RUN.findall(text)
    ]


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    return _ENDING.sub("", word.replace("ё", "е"), count=1)
