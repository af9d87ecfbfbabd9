"""Telling from a link's label and markup whether it is an action, in a logged-in crawl.

A label that is a command marks an action, unless it is a page's title. A button, a menu item and a
segment after a record's id count as actions too, unless their words are about viewing something.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from linksieve.core import urls
from linksieve.core.rules import actions, words
from linksieve.core.rules.actions import EXTENSION, SUBJECT_FOLDERS, is_dated, is_id

Control = Literal["button", "menu item"]

_ARTICLE_FOLDERS = SUBJECT_FOLDERS | {"article", "articles", "news", "post", "posts", "questions"}
_YEAR = re.compile(r"(?:19|20)\d\d")
_LONG_TITLE = 4  # words


@dataclass(frozen=True)
class ShownLink:
    url: str
    label: str
    control: Control | None = None

    @cached_property
    def path(self) -> str:
        return self.url.partition("?")[0]

    @cached_property
    def site(self) -> str:
        return urls.domain_of(urls.host_of(self.url))

    @cached_property
    def segments(self) -> list[str]:
        return actions.segments_of(urls.target_of(self.path))

    @cached_property
    def params(self) -> list[tuple[str, str]]:
        return actions.params_of(self.url.partition("?")[2])

    @cached_property
    def said(self) -> list[str]:
        return words.words_of(self.label)

    @cached_property
    def order(self) -> str | None:
        return words.order_in(self.said)

    @cached_property
    def slug(self) -> list[str]:
        """The words of the last segment."""
        return words.words_of(EXTENSION.sub("", self.segments[-1])) if self.segments else []

    @cached_property
    def shape(self) -> tuple[str, ...]:
        """What the links of one list have in common."""
        fixed = self.segments if self.params else self.segments[:-1]
        return (*("*" if is_id(each) else each for each in fixed), *dict(self.params))

    @cached_property
    def flags(self) -> list[str]:
        """The parameters that are one word with no value, as in /tickets/7?take."""
        parts = self.url.partition("?")[2].split("&")
        return [part for part in parts if part.isalpha() and not _is_page_name([part])]

    @property
    def has_id(self) -> bool:
        return any(map(is_id, self.segments)) and not is_dated(self.segments)

    @property
    def follows_id(self) -> bool:
        """As in /orders/7/invoice. A version or year is not an id: /3/library, /news/2024/recap."""
        if len(self.segments) < 3 or is_dated(self.segments):
            return False
        record, last = self.segments[-2:]
        return is_id(record) and not (_YEAR.fullmatch(record) or is_id(last))

    @property
    def is_record(self) -> bool:
        """Whether the URL names a record and nothing more, as /issues/7 and ?id=7 do."""
        if self.params:
            return all(is_id(value) or _is_navigation(name) for name, value in self.params)
        last = self.segments[-1] if self.segments else ""
        return is_id(last) or actions.ENDS_IN_ID.search(last) is not None

    @property
    def is_document(self) -> bool:
        """Whether it is a static file, or a page of a manual, a wiki or a blog."""
        if self.params or not self.segments:
            return False
        last = self.segments[-1]
        is_file = EXTENSION.search(last) and not actions.SCRIPT.search(last)
        is_subject = not SUBJECT_FOLDERS.isdisjoint(self.segments[:-1]) or is_dated(self.segments)
        return bool(is_file and not self.follows_id) or (is_subject and not self.has_id)

    @property
    def spells_label(self) -> bool:
        """Whether the last segment is made from the label, as an article's is from its title."""
        return bool(self.slug) and 2 * len(set(self.slug) & set(self.said)) > len(self.slug)


class LinkJudge:
    """Judges the links of one page. The other links show which labels are titles in a list."""

    def __init__(self, page_url: str, links: Iterable[ShownLink]) -> None:
        self._page = ShownLink(page_url, "")
        self._lists_of_titles = {
            link.shape
            for link in links
            if len(link.said) > 1
            and not (link.control or link.order or words.says_reading(link.said))
            and (link.is_record or (link.follows_id and link.spells_label))
        }

    def why_acts(self, link: ShownLink) -> str | None:
        if link.is_document or link.site != self._page.site:
            return None
        if link.order and self._gives_order(link):
            return f"its label is the command '{link.order}'"
        is_here = link.path == self._page.path
        # On its own page even "Show" may set a preference, as between two styles of diff.
        if words.says_reading(link.said) and not is_here:
            return None
        if link.control and (name := self._unknown_param(link)):
            return f"it is a {link.control} that sets '{name}'"
        if link.flags and (link.control or link.has_id):
            return f"it has the bare parameter '{link.flags[0]}'"
        if link.follows_id and not self._names_part_of_record(link):
            return f"its segment '{link.segments[-1]}' follows a record's id"
        if link.control == "button" and not (is_here or _leads_to_page(link)):
            return "it is a button, and nothing says that it only shows a page"
        return None

    def _gives_order(self, link: ShownLink) -> bool:
        has_object = words.has_object(link.said)
        may_be_noun = link.order in words.VERBS_OR_NOUNS and not has_object
        if may_be_noun and not (link.has_id or link.params):
            return False
        if link.control:
            return True
        if link.is_record:
            is_terse = has_object or len(link.said) <= (1 if may_be_noun else 2)
            is_sure = len(link.said) == 1 and not may_be_noun
            return is_sure or (is_terse and link.shape not in self._lists_of_titles)
        if link.params or not link.spells_label or len(link.slug) == 1:
            return True
        is_article = not _ARTICLE_FOLDERS.isdisjoint(link.segments[:-1])
        is_title = len(link.slug) >= _LONG_TITLE or link.shape in self._lists_of_titles
        return has_object or not (is_article or is_title)

    def _unknown_param(self, link: ShownLink) -> str | None:
        if link.label.isdecimal() and link.path == self._page.path:  # a page's number
            return None
        for name, value in link.params:
            is_view = name in actions.COMMAND_PARAMS and _is_page_name(words.words_of(value))
            is_inherited = (name, value) in self._page.params
            if value and not (is_view or is_inherited or _is_navigation(name)):
                return name
        return None

    def _names_part_of_record(self, link: ShownLink) -> bool:
        """Whether the segment after the id is the record's title, or a page about it."""
        may_be_title = len(link.slug) > 1 or link.shape in self._lists_of_titles
        if may_be_title and link.spells_label and not link.control:
            return True
        if words.order_in(link.slug):
            return False
        is_title = link.segments[-1].count("-") >= _LONG_TITLE - 1
        has_number = any(character.isdecimal() for character in link.segments[-1])  # page-2
        return is_title or has_number or _is_page_name(link.slug)


def _leads_to_page(button: ShownLink) -> bool:
    """One word may name a page. Of two, the first may be a verb, as in "Prune logs"."""
    is_named = any(len(said) == 1 and _is_page_name(said) for said in (button.slug, button.said))
    is_title = len(button.slug) >= _LONG_TITLE
    return not button.segments or button.is_record or is_title or is_named


def _is_page_name(said: list[str]) -> bool:
    return words.says_reading(said) or words.names_page(said)


def _is_navigation(name: str) -> bool:
    return not words.NAVIGATION.isdisjoint(words.words_of(name))
