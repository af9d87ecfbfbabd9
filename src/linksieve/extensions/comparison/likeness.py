"""Whether two renderings of a page, as HTML or as Markdown, differ only where its noise is."""

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import turbohtml
from turbohtml import Document

from linksieve.core.rules.signatures import without_signatures
from linksieve.core.rules.tokens import is_token_name, without_tokens
from linksieve.extensions.comparison.alignment import opcodes
from linksieve.extensions.comparison.copies import ADDRESSES

_UNREAD = "script:not([type*='ld+json' i]), style, input[type=hidden i]"
_COMMENT = re.compile(r"<!--(?!/?\$).*?-->", re.DOTALL)  # but for those that React streams by
_TAG = re.compile(r"""(<[^\s>]*(?:[^>"]|"[^"]*")*+>)""")
_TOKEN = re.compile(r"(?:https?|ftp|mailto|tel):[^\s()<>\[\]]+|\w+|[^\s\\]")
_MARKDOWN_SIGNS = frozenset("#*_-+>|[]()!`~.:")


class Passage(NamedTuple):
    """A noisy text. Where all its words are found, any of its tokens may differ."""

    words: frozenset[str]
    tokens: frozenset[str]

    @classmethod
    def of(cls, text: str) -> "Passage":
        tokens = frozenset(tokens_of(text))
        return cls(frozenset(token for token in tokens if token[0].isalnum()), tokens)

    @classmethod
    def of_ignored(cls, texts: Iterable[str]) -> "Passage":
        """An export may have any part of an ignored element, in any form."""
        return cls(frozenset(), _MARKDOWN_SIGNS.union(*map(tokens_of, texts)))


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(without_signatures(text))


def differing_tokens(old: str, new: str) -> Iterator[tuple[list[str], list[str]]]:
    before, after = tokens_of(old), tokens_of(new)
    return ((before[a], after[b]) for is_equal, a, b in opcodes(before, after) if not is_equal)


def is_same_markdown(
    old: str, new: str, noise: Sequence[Sequence[Passage]], edited: set[str]
) -> bool:
    """`noise` has the passages of each side, and `edited` the tokens that really changed."""
    before, after = (without_signatures(text).splitlines() for text in (old, new))
    for is_equal, in_old, in_new in opcodes(before, after):
        if is_equal:
            continue
        a, b = before[in_old], after[in_new]
        pairs = zip(a, b, strict=True) if len(a) == len(b) else [("\n".join(a), "\n".join(b))]
        if not all(x == y or _is_explained(x, y, noise, edited) for x, y in pairs):
            return False
    return True


def is_same_html(old: Document, new: Document, noise: Sequence[Sequence[Passage]]) -> bool:
    """The addresses of links and images are left to the caller."""
    before, after = _tags_and_texts(old), _tags_and_texts(new)
    if len(before) != len(after):
        return False
    allowed = [frozenset().union(*(passage.tokens for passage in side)) for side in noise]
    for a, b in zip(before, after, strict=True):
        if a == b:
            continue
        if a.startswith("<") or b.startswith("<"):
            if _plain_tag(a) != _plain_tag(b):
                return False
        elif without_signatures(a) != without_signatures(b):
            parts = list(differing_tokens(a, b))
            if not (parts and all(allowed[0] >= set(x) and allowed[1] >= set(y) for x, y in parts)):
                return False
    return True


def _is_explained(old: str, new: str, noise: Sequence[Sequence[Passage]], edited: set[str]) -> bool:
    allowed = []
    for text, passages in zip((old, new), noise, strict=True):
        tokens = set(tokens_of(text))
        allowed.append(set().union(*(p.tokens for p in passages if p.words <= tokens)) - edited)
    parts = list(differing_tokens(old, new))
    differing = {token for part in parts for side in part for token in side}
    if old.lstrip().startswith("|") and differing <= {"-"}:
        return True  # a table whose columns are padded to a noisy cell
    has_words = any(token[0].isalnum() for token in differing)
    return has_words and all(allowed[0] >= set(a) and allowed[1] >= set(b) for a, b in parts)


def _tags_and_texts(tree: Document) -> list[str]:
    tree = copy.deepcopy(tree)
    tree.remove(_UNREAD)
    return _TAG.split(_COMMENT.sub("", tree.html))


def _plain_tag(source: str) -> object:
    """Without the values that are new in each response."""
    token = next(iter(turbohtml.tokenize(source)), None)
    if token is None or not token.attrs:
        return source
    attributes = {name: value or "" for name, value in token.attrs}
    hidden = {*filter(is_token_name, attributes), *ADDRESSES.get(token.tag or "", ())}
    if token.tag == "meta" and attributes.get("property") != "og:type":
        hidden.add("content")  # what else is read of these is among the page's facts
    kept = (f'{name}="{value}"' for name, value in attributes.items() if name not in hidden)
    return token.tag, [without_signatures(without_tokens(attribute)) for attribute in kept]
