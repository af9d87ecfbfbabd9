"""The syntaxes of nginx and Apache.

Both match regular expressions against a copy of the request target as it was sent. A decoded
path would lose the difference between some URLs, and an internal redirect to an index file would
change it. A rule that keeps a URL from being redirected empties the copy.
"""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote_to_bytes

from linksieve.reports.redirect_map.rules import (
    ANY_DEPTH,
    OPTIONAL_IN_PATH,
    OPTIONAL_IN_QUERY,
    SLOTS,
    Dialect,
    Inexpressible,
    Rule,
    normalized,
    path_of,
)

_NGINX_LINE = 4000  # its buffer for a parameter has 4,096 bytes
_APACHE_LINE = 8000  # a line of .htaccess may have 8,190
_FILE_NAME = 255  # bytes
_FILE_PATH = 3800  # Linux allows 4,096 bytes, with the document root
_SPECIAL = re.compile(r"(?:%[0-9A-F]{2})+|[^\w/-]")
_BAD_ESCAPE = re.compile("%(?![0-9A-Fa-f]{2})|%00")
_LOOSE_END = re.compile(r"\?(?:.*&)?$")
# A value never begins with a slash or a backslash, which could make the target another host's.
_SEGMENT, _SEGMENTS, _PARAMETER = r"([^/?\\]+)", r"([^/?\\][^?]*)", r"([^/?&\\][^?&]*)"

_REFERENCES = {slot: number for number, slot in enumerate([*SLOTS, "\x09"], 1)}
# nginx has no way to write a dollar sign that is not a variable's.
_NGINX_TEXT = str.maketrans({"$": "%24"} | {s: f"${n}" for s, n in _REFERENCES.items()})
_APACHE_TEXT = str.maketrans(
    {char: f"\\{char}" for char in "\\$%{"} | {s: f"%{n}" for s, n in _REFERENCES.items()}
)


def _nginx(rule: Rule) -> Iterator[str]:
    for regex, new, passes_query in _branches(rule):
        if new is None:
            action = 'set $linksieve_url ""'
        else:
            action = f'return 301 "{new.translate(_NGINX_TEXT)}{"$is_args$args" * passes_query}"'
        # Its parser halves a pair of backslashes, and reads \n, \r and \t as control characters.
        line = f'if ($linksieve_url ~ "{regex}") {{ {action}; }}'
        yield re.sub(r"""\\(?=[\\"'nrt])""", r"\\\\", line)


def _apache(rule: Rule) -> Iterator[str]:
    if path := _moved_path(rule):
        if "%2F" in path.upper():
            raise Inexpressible("Apache answers 404 to an escaped slash before it reads any rule")
        file = unquote_to_bytes(path)
        if len(file) > _FILE_PATH or max(map(len, file.split(b"/"))) > _FILE_NAME:
            raise Inexpressible("Apache answers 403 to so long a name before it reads .htaccess")
    if rule.new and _LOOSE_END.search(rule.new):
        raise Inexpressible("Apache would drop the last character of its target")
    for regex, new, passes_query in _branches(rule):
        yield f'RewriteCond %{{ENV:LINKSIEVE_URL}} "{regex}"'
        if new is None:
            yield "RewriteRule ^ - [E=!LINKSIEVE_URL]"
        else:
            flags = "R=301,L,NE" if passes_query else "R=301,L,NE,QSD"
            yield f'RewriteRule ^ "{new.translate(_APACHE_TEXT)}" [{flags}]'


def _moved_path(rule: Rule) -> str:
    return path_of(rule.old) if rule.new and isinstance(rule.old, str) else ""


def _branches(rule: Rule) -> Iterator[tuple[str, str | None, bool]]:
    """Each regular expression, its target, and whether the server is to add the visitor's query."""
    old, new = rule
    if isinstance(old, str):
        regex, groups = f"^{_literal(normalized(old))}", 0
    else:
        rest = _PARAMETER if rule.has_query else _SEGMENTS
        values = [rest] if old.segments == ANY_DEPTH else [_SEGMENT] * old.segments
        regex = f"^{_literal(old.prefix)}{'/'.join(values)}{_literal(old.suffix)}"
        groups = len(values)
    if rule.has_query:
        # A target stays where it is when the visitor's parameters have been added to its own.
        yield regex + ("$" if new else "(?:&|$)"), new, False
    elif new is None or not ("?" in new or "#" in new):
        yield regex + r"(?:\?|$)", new, True
    else:
        address, mark, fragment = new.partition("#")
        query = ("&" if "?" in address else "?") + [*_REFERENCES][groups]
        yield regex + r"\??$", new, False
        yield regex + r"\?(.+)", address + query + mark + fragment, False


def _literal(url: str) -> str:
    """A regular expression for every spelling of a normalized URL."""

    def spellings(text: str, optional: frozenset[str]) -> str:
        def of(match: re.Match[str]) -> str:
            if len(special := match[0]) > 1:
                return f"(?i:{special})"
            bare = re.escape(special)
            return f"(?i:{bare}|%{ord(special):X})" if special in optional else bare

        return _SPECIAL.sub(of, text)

    path, mark, query = url.partition("?")
    return spellings(path, OPTIONAL_IN_PATH) + re.escape(mark) + spellings(query, OPTIONAL_IN_QUERY)


def _dialect(name: str, lines: Callable[[Rule], Iterator[str]], limit: int, header: str) -> Dialect:
    def write(rule: Rule) -> str:
        if _BAD_ESCAPE.search(_moved_path(rule)):
            raise Inexpressible(f"{name} refuses a path with %00 or a stray %")
        written = list(lines(rule))
        if max(map(len, written)) > limit:
            raise Inexpressible(f"its rule has over {limit:,} characters, too many for {name}")
        return "\n".join(written)

    return Dialect(header, write)


NGINX = _dialect(
    "nginx",
    _nginx,
    _NGINX_LINE,
    "# Include this file in the site's server block, before any rewrite of its own.\n"
    "set $linksieve_url $request_uri;",
)
APACHE = _dialect(
    "Apache",
    _apache,
    _APACHE_LINE,
    "# Put this in the site's VirtualHost or root .htaccess, before any RewriteRule of its own.\n"
    "RewriteEngine On\n"
    'RewriteCond %{THE_REQUEST} "^\\S+ (\\S+)"\n'
    "RewriteRule ^ - [E=LINKSIEVE_URL:%1]",
)
