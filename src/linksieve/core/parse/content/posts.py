"""A thread of posts: each keeps its text, author and time, and loses what surrounds them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from turbohtml import Element, Node

from linksieve.core.parse.content import blocks
from linksieve.core.parse.content.blocks import PHRASE, contains, size

_POST = re.compile(r"post(?:\b|bit|cont)|\b(?:comment|message|msg|reply|answer)\b")
_ANSWER = re.compile(r"\b(?:answers?|reply|replies)\b")
_PROFILE = re.compile(r"user|member|profile|people|/u/|/@|/~", re.IGNORECASE)
_SIGNATURE = re.compile(r"signature\b|\bsig\b")
_CONTENT = "pre, blockquote, th, figure, [itemprop=text], [class*=attach i], [class*=poll i]"
_REPLIES = "[itemtype$=Comment], :is(li, article)[class*=comment i]"
_SENTENCE_END = re.compile(r"[.!?。]\s*$")
_NEARLY_ALL = 0.8
_REMEMBERED = 100_000  # letters, to bound the cost of a very long thread
_Name = tuple[str, str]


def find(body: Element, *, is_declared: bool) -> list[Element]:
    """The like blocks, each with an author, that have most of the page's running text."""
    groups: defaultdict[_Name, list[Element]] = defaultdict(list)
    for block in body.select(":is(div, li, article, section, table, tr):is([class], [itemtype])"):
        if block.matches("[itemtype$=Comment], [itemtype$=Answer]"):
            groups["", ""].append(block)
        elif _POST.search(blocks.names(block)):
            groups[_name_of(block)].append(block)
    signed = ([each for each in group if _author_of(each)] for group in groups.values())
    if not (threads := [posts for posts in signed if len(posts) > 1]):
        return []
    text = blocks.running_text(body)

    def weight(posts: list[Element]) -> tuple[int, int]:
        outermost = blocks.outermost(posts)
        return sum(text[post] for post in outermost), sum(map(size, outermost))

    posts = max(threads, key=weight)
    return posts if weight(posts)[0] > text[body] / (5 if is_declared else 2) else []


def has_replies(block: Element) -> bool:
    named = (
        each for each in block.select("div, li, article") if _ANSWER.search(blocks.names(each))
    )
    return any(_author_of(reply) and blocks.running_text(reply)[reply] for reply in named)


def are_the_page(posts: list[Element], body: Element) -> bool:
    """Whether the first post opens the page, as opposed to a comment on its text."""
    text = blocks.running_text(body)
    before = (node for place in (posts[0], *posts[0].ancestors) for node in place.previous_siblings)
    is_listing = any(post.select_one(":is(h1, h2) a[href]:not([href*='#'])") for post in posts[1:])
    return sum(text[node] for node in before) < blocks.NOTICE and not is_listing


def details(posts: list[Element], title: Element | None) -> Iterator[Node]:
    """Ranks, counters, signatures and rows of actions."""
    makes = defaultdict(list)  # answers and the comments on them differ
    for post in posts:
        makes[_name_of(post)].append(post)
    messages = {make: _name_of_message(alike) for make, alike in makes.items()}
    replies = defaultdict(list)
    for reply in posts:
        for outer in reply.ancestors:
            replies[outer].append(reply)
    for post in posts:
        named = post.select("div[class*=sig], aside[class*=sig]")
        yield from (each for each in named if _is_signature(each, post))
        inner = [*replies[post], *post.select(_REPLIES)]
        message = messages[_name_of(post)]
        texts = [each for each in post.select(message[0]) if _name_of(each) == message]
        if all(any(contains(reply, text) for reply in inner) for text in texts):
            continue
        labels = (_author_of(post), _date_of(post), title if contains(post, title) else None)
        own = {*texts, *inner, *filter(None, labels)}
        to_text = {outer for part in (*texts, *inner) for outer in part.ancestors}
        to_own = {outer for part in own for outer in part.ancestors}
        waiting: list[Node] = list(post)
        while waiting:
            if (node := waiting.pop()) in own or not isinstance(node, Element):
                continue
            if node in to_own:
                waiting += node
            elif node.parent not in to_text and size(node) < blocks.CAPTION:
                yield node  # of the author's panel
            else:
                yield from _details_in(node)


def _is_signature(block: Element, post: Element) -> bool:
    """Some sites give that name to the line with the author's."""
    is_named = _SIGNATURE.search(blocks.names(block)) is not None
    return is_named and not block.select_one("pre") and not contains(block, _author_of(post))


def _details_in(block: Element) -> Iterator[Element]:
    if block.matches(_CONTENT) or (block.tag == "p" and _SENTENCE_END.search(block.text)):
        return
    if not block.select_one(_CONTENT) and not blocks.running_text(block)[block]:
        yield block
    elif not _has_own_text(block):
        for child in list(blocks.children(block)):
            yield from _details_in(child) if child.tag in blocks.BLOCK_TAGS else ()


def _has_own_text(block: Element) -> bool:
    return any(node.text.strip() for node in block if not isinstance(node, Element))


def long_quotations(posts: list[Element]) -> Iterator[Node]:
    """Where a reply repeats an earlier post at length. Who is quoted stays."""
    earlier = ""
    for post in posts:
        for quotation in post.select("blockquote:not(blockquote *)"):
            parts = [part for part in quotation if size(part)]
            repeated = sum(size(part) for part in parts if _is_within(earlier, part))
            if repeated > max(blocks.CAPTION, _NEARLY_ALL * size(quotation)):
                is_source = size(parts[0]) < PHRASE and not _is_within(earlier, parts[0])
                yield from parts[is_source:]
        earlier = f"{earlier}{blocks.letters(post)}"[-_REMEMBERED:]


def _is_within(earlier: str, part: Node) -> bool:
    """Most of it: a quotation may have "Click to expand" and the like at its ends."""
    letters = blocks.letters(part)
    margin = len(letters) // 5
    return bool(letters) and letters[margin : len(letters) - margin] in earlier


def around(posts: list[Element], body: Element, title: Element | None) -> Iterator[Node]:
    """Notices above the title, and similar threads after the last post. Other posts stay."""
    for end, side in ((title, "previous_siblings"), (posts[-1], "next_siblings")):
        for place in (end, *end.ancestors) if end else ():
            if place == body or not contains(body, place):
                break
            for node in list(getattr(place, side)):
                is_own = contains(node, title) or contains(node, posts[0])
                if isinstance(node, Element) and not is_own and not _may_be_post(node):
                    yield node


def _may_be_post(block: Element) -> bool:
    is_signed = _author_of(block) is not None or block.select_one("a[href], form, button") is None
    return is_signed and blocks.running_text(block)[block] > size(block) / 3


def _name_of(block: Element) -> _Name:
    first = (block.attr("class") or "").split()[:1]
    return block.tag, re.sub(r"\d+", "", "".join(first))


def _name_of_message(posts: list[Element]) -> _Name:
    """The innermost block that most posts have, and that has nearly all of their running text."""
    amounts: Counter[_Name] = Counter()
    sizes: Counter[_Name] = Counter()
    uses: Counter[_Name] = Counter()
    for post in posts:
        text = blocks.running_text(post)
        within = [each for each in text if isinstance(each, Element) and contains(post, each)]
        groups = defaultdict(list)
        for block in within:
            if block != post and block.attr("class") and not _SIGNATURE.search(blocks.names(block)):
                groups[_name_of(block)].append(block)
        uses.update({_name_of(block) for block in post.select("[class]")})
        for name, found in groups.items():
            amounts[name] += sum(text[each] for each in blocks.outermost(found))
            sizes[name] += sum(map(size, blocks.outermost(found)))
    least = 0.6 * max(amounts.values(), default=0)
    enough = [name for name in amounts if amounts[name] >= least and uses[name] > len(posts) / 2]
    return min(enough, key=sizes.__getitem__, default=("body", ""))


def _author_of(post: Element) -> Element | None:
    """The name alone: a link to a profile, or the first part of a block that is named for it."""
    found = None
    for named in post.select("a[href], [itemprop=name], [class*=author i], [class*=user i], dt"):
        if found is not None and not contains(found, named):
            break
        is_name = named.tag != "a" or _PROFILE.search(f"{named.attr('href')} {named.attr('class')}")
        if is_name and 1 < size(named) < PHRASE:
            found = named
    return found


def _date_of(post: Element) -> Element | None:
    dated = post.select("time, [class*=date i], [class*=time i]")
    return next((each for each in dated if 0 < size(each) < PHRASE), None)
