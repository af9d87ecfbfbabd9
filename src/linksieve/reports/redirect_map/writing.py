"""Choosing the rules of a redirect map, and saying which moves it has to leave out."""

import re
import string
from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple
from urllib.parse import quote

from linksieve.reports.redirect_map.folding import fold
from linksieve.reports.redirect_map.rules import Dialect, Inexpressible, Pattern, Rule, path_of
from linksieve.reports.redirect_map.static_hosts import REDIRECTS, other_urls_of_file
from linksieve.reports.redirect_map.web_servers import APACHE, NGINX

Syntax = Literal["nginx", "apache", "redirects"]

_DIALECTS: dict[Syntax, Dialect] = {"nginx": NGINX, "apache": APACHE, "redirects": REDIRECTS}
_BARE = string.punctuation.translate(str.maketrans("", "", '"<>'))
_TARGET = re.compile(r"/(?![/\\])|https?://[^/]+/")
_LONGEST_COMMENT = 1000  # nginx and Apache limit the length of comments too


class RedirectMap(NamedTuple):
    text: str
    left_out: dict[str, str]  # each old target that the syntax cannot express, and why


def redirect_map(moves: Mapping[str, str], unmoved: Collection[str], syntax: Syntax) -> RedirectMap:
    """Send each old request target to its new one with a 301, and redirect nothing in `unmoved`.

    Where two moves conflict, or a host allows too few rules, the earlier move is kept.
    """
    dialect = _DIALECTS[syntax]
    rows = {old: Rule(_request(old), _escaped(new)) for old, new in moves.items()}
    targets = _matchable((new for new in moves.values() if new.startswith("/")), dialect)
    staying = targets | _matchable(unmoved, dialect)
    choice = _Choice(staying, dialect)
    left_out = {
        old: why for old, new in moves.items() if (why := choice.refusal(old, _escaped(new)))
    }
    # A move that is left out must not fall to a pattern.
    for old, why in left_out.items():
        for url in _matchable([old], dialect):
            if other := choice.move_of.get(dialect.key(url)):
                left_out[old] = f"{why}, so it is redirected like {other}"
            else:
                staying[url] = None

    folded = fold(choice.moves, staying, targets, dialect)
    exact = [Rule(old, new) for old, new in choice.moves.items() if old not in folded.covered]
    exact += [
        Rule(url, None)
        for url in staying
        if url in folded.exceptions or dialect.key(path_of(url)) in choice.move_of
    ]
    ordinary = [rule for rule in exact if rule.old not in folded.exceptions]
    surplus = set(ordinary[dialect.most_exact_rules - len(folded.exceptions) :])
    why = f"Cloudflare Pages reads only {dialect.most_exact_rules:,} exact rules"
    left_out |= {old: why for old, rule in rows.items() if rule in surplus}

    rules = [rule for rule in [*exact, *folded.patterns] if rule not in surplus]
    rules.sort(key=lambda rule: (not rule.has_query, isinstance(rule.old, Pattern)))
    comments = (f"# Left out {_escaped(old)}: {why}" for old, why in left_out.items())
    # In Apache, a comment that ends in a backslash would go on in the next line.
    lines = [*map(dialect.write, rules), *(f"{line[:_LONGEST_COMMENT]}." for line in comments)]
    return RedirectMap("\n".join([dialect.header, *lines, ""]), left_out)


class _Choice:
    """The moves that can have a rule, given those before them and the URLs that must stay."""

    def __init__(self, staying: Collection[str], dialect: Dialect) -> None:
        self.moves: dict[str, str] = {}
        self.move_of: dict[str, str] = {}  # the first old URL with each key
        self._dialect = dialect
        self._staying = {dialect.key(url): url for url in staying}
        files = staying if dialect.is_static_host else ()
        self._files = {other: url for url in files for other in other_urls_of_file(url)}

    def refusal(self, given: str, new: str) -> str | None:
        """Why the move has to be left out. If there is no reason, it is added."""
        old = _request(given)
        key = self._dialect.key(old)
        if "#" in given:
            return "a browser does not send the fragment to the server"
        if not old.startswith("/") or not _TARGET.match(new):
            return "it is not a path, or its target is neither a path nor an http URL"
        if other := self._staying.get(key):
            return f"its rule would also catch a URL that must stay, at {other}"
        if other := self._files.get(old):
            return f"the host serves it from the file of {other}"
        try:
            self._dialect.write(Rule(old, new))
        except Inexpressible as why:
            return str(why)
        if self.moves.get(self.move_of.setdefault(key, old), new) != new:
            return "the server cannot tell it from an earlier URL"
        self.moves[old] = new
        return None


def _matchable(urls: Iterable[str], dialect: Dialect) -> dict[str, None]:
    """An ordered set of the URLs. Where no rule can match a query, the path stands for it."""
    return dict.fromkeys(
        url if "?" not in url or dialect.can_write(Rule(url, None)) else path_of(url)
        for url in map(_request, urls)
    )


def _request(url: str) -> str:
    """Without a fragment or an empty query."""
    path, _, query = _escaped(url).partition("#")[0].partition("?")
    return f"{path}?{query}" if query else path


def _escaped(url: str) -> str:
    """A WHATWG URL is unchanged. Any other loses its spaces, quotes and control characters."""
    return quote(url, _BARE, errors="surrogatepass")
