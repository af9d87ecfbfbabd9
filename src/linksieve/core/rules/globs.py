"""Globs that were written where a regular expression belongs."""

import re

# Nothing here but what people write in globs, and the bits of regex that they mix in.
_GLOB = re.compile(r"\^?(?:[\w/:.*?=&%~@;,-]|\\[./?-]|\{[\w.]+(?:,[\w.]+)+\})+\$?")
_GLOB_TOKEN = re.compile(r"\^?https\?|\*+|\\.|\{.*?\}|.")


def glob_hint(source: str) -> str | None:
    """The regular expression that was probably meant, if `source` reads as a glob."""
    if not _GLOB.fullmatch(source) or not ("*" in source or source.startswith("?")):
        return None
    # A search needs no wildcard at either end.
    core = re.sub(r"^\^?\*+|\*+\$?$", "", source)
    meant = "".join(map(_from_glob, _GLOB_TOKEN.findall(core)))
    if re.search(r"\*\\?\.(?:\w+|\{.*\})$", source):
        meant += "$"
    return meant or ".*"


def _from_glob(token: str) -> str:
    if token.startswith("*"):
        return ".*"
    if token.startswith("{"):
        return "(?:" + token[1:-1].replace(".", r"\.").replace(",", "|") + ")"
    return "\\" + token if token in (".", "?") else token
