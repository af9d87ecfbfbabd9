"""A digest of a spider's arguments, which tells its jobs apart."""

import hashlib
import re
from collections.abc import Mapping

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_ROUNDS = 200_000  # an argument may be a password, so each guess at it must be slow


def digest_of(spider: str, arguments: Mapping[str, object]) -> str:
    """The same in every run that is given the same arguments."""
    text = _text(arguments).encode(errors="backslashreplace")
    salt = f"linksieve {spider}".encode(errors="backslashreplace")
    return hashlib.pbkdf2_hmac("sha256", text, salt, _ROUNDS if arguments else 1, 16).hex()


def _text(value: object) -> str:
    """Like `repr`, but the same in every process: no memory addresses, and sets are sorted."""
    if isinstance(value, str | bytes):
        return repr(value)
    if isinstance(value, Mapping | set | frozenset):
        parts = value.items() if isinstance(value, Mapping) else value
        return f"{{{', '.join(sorted(map(_text, parts)))}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    return _ADDRESS.sub("", repr(value))
