"""A suggested rule, with the URLs that it would save."""

import glob
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote_plus

from linksieve.core import urls
from linksieve.core.rules.readable import readable_escapes
from linksieve.extensions.learn.nodes import Node
from linksieve.extensions.learn.patterns import ANY_QUERY, Pattern, escape
from linksieve.extensions.learn.worth import why_useless


@dataclass
class Choice:
    setting: Literal["drop_params", "exclude", "url_rules"]
    rule: Pattern | str
    saved: list[Node]
    exceptions: list[Node] = field(default_factory=list)
    budget: int | None = None

    @property
    def samples(self) -> list[Node]:
        return [node for node in self.saved if node.is_sample]

    @property
    def why(self) -> str:
        return why_useless(Counter(node.worth for node in self.samples if node.worth))

    def written(self, *, is_one_site: bool) -> str:
        """As a person would write it in a config."""
        if isinstance(rule := self.rule, str):
            return glob.escape(unquote_plus(rule))
        if spared := "|".join(escape(urls.target_of(node.url)) + "$" for node in self.exceptions):
            rule = rule._replace(before=f"(?!{spared}){rule.before}")
        is_short = is_one_site and rule.before.startswith(ANY_QUERY)
        return readable_escapes(rule.target.removeprefix("/.*") if is_short else str(rule))
