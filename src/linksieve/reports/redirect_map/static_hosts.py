"""The part of the `_redirects` syntax that Netlify and Cloudflare Pages both read.

That leaves out Netlify's queries and `!`, and Cloudflare's placeholders within a segment.
The status is always given, since Cloudflare's default is 302.
"""

import re

from linksieve.reports.redirect_map.rules import ANY_DEPTH, SLOTS, Dialect, Inexpressible, Rule

# The limits of Cloudflare Pages: https://developers.cloudflare.com/pages/configuration/redirects/
_LINE, _PATTERNS, _EXACT_RULES = 1000, 100, 2000
_WILDCARD = re.compile(r"\*|:[A-Za-z]|/:")
_PLACEHOLDER = re.compile(f":(?:splat|p[0-9]|[{''.join(SLOTS)}])")
_INDEX = re.compile(r"/index(?:.html)?$")


def other_urls_of_file(url: str) -> list[str]:
    """Where a host also serves a page's file. Netlify applies no rule there, without `!`."""
    if url.endswith("/index.html"):
        return [url.removesuffix("index.html"), url.removesuffix("/index.html")]
    if url.endswith(".html"):
        return [url.removesuffix(".html")]
    return [f"{url}index.html" if url.endswith("/") else f"{url}.html"]


def _write(rule: Rule) -> str:
    old, new = rule
    fixed = old if isinstance(old, str) else old.prefix
    if rule.has_query:
        raise Inexpressible("Cloudflare Pages cannot match a query")
    if _WILDCARD.search(fixed) or _PLACEHOLDER.search(new or ""):
        raise Inexpressible("a * or a colon in it or in its target would be read as a placeholder")
    if "//" in fixed:
        raise Inexpressible("a host may merge its slashes before it reads any rule")
    if not isinstance(old, str):
        is_splat = old.segments == ANY_DEPTH
        if old.suffix not in ("", "" if is_splat else "/"):
            raise Inexpressible("Netlify matches only whole segments, and nothing after a splat")
        names = [":splat"] if is_splat else [f":p{n + 1}" for n in range(old.segments)]
        new = new and new.translate(str.maketrans(dict(zip(SLOTS, names, strict=False))))
        old = old.prefix + ("*" if is_splat else "/".join(names)) + old.suffix
    if new and new[0] == "/" and old.endswith(("/", "/*")) and _INDEX.search(new):
        raise Inexpressible("Cloudflare Pages ignores a rule from a folder to an index file")
    # A rewrite of a URL to itself keeps later rules from matching it.
    line = f"{old} {new} 301" if new else f"{old} {old} 200"
    if len(line) > _LINE:
        raise Inexpressible(
            f"its rule has over {_LINE:,} characters, too many for Cloudflare Pages"
        )
    return line


REDIRECTS = Dialect(
    "# Save this as _redirects in the published folder, before any rules of its own.",
    _write,
    is_static_host=True,
    most_patterns=_PATTERNS,
    most_exact_rules=_EXACT_RULES,
)
