"""Text from outside: reading files as people save them, and showing strangers' text safely."""

import io
import json
import re
import sys
import time
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path

from linksieve.core.errors import InputError, without_passwords

# Controls start escape codes, and the direction marks reorder what is printed after them.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Windows can show no later time, and a Retry-After may have any number of digits.
_YEAR_3000 = 32_503_680_000


def decode(data: bytes, name: str, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark. Every line ends in a bare LF."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors).read()
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        fault = f"not {error.encoding.upper()} text; save the file as UTF-8"
        raise InputError(f"{name}, line {line}: {fault}") from None
    return text.lstrip("\ufeff")  # some tools add a mark to a file that has one


def read_text(path: Path, errors: str = "strict") -> str:
    try:
        return decode(path.read_bytes(), str(path), errors)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def lines_of(file: io.BufferedReader) -> Iterator[str]:
    """As `decode` reads it, for a file of any length. A byte that is no text becomes U+FFFD."""
    lines = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), "replace")
    return (line.lstrip("\ufeff") for line in lines)


def read_lines(path: Path) -> Iterator[str]:
    try:
        with path.open("rb") as file:
            yield from lines_of(file)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def inert(text: str) -> str:
    """One line that a terminal shows and does not obey, and that gives away no password."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], without_passwords(text))


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def moment(timestamp: float) -> str:
    if timestamp >= _YEAR_3000:
        return "the year 3000"
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(timestamp))


def suggestion(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """The end of an error about an unknown name."""
    import difflib

    close = difflib.get_close_matches(name, list(known), n=1, cutoff=cutoff)
    return f"; did you mean '{close[0]}'?" if close else ""


def describe_error(error: BaseException) -> str:
    """An exception from user code, with the line of theirs that raised it."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = str(Path(__file__).parents[1])
    theirs = [(f.filename, f.lineno) for f in frames if not f.filename.startswith(ours)]
    own = [(f, n) for f, n in theirs if not f.startswith(sys.prefix) and "lib/python" not in f]
    file, line = next(reversed(own or theirs), ("", None))
    place = f" ({Path(file).name}, line {line})" if theirs else ""
    return inert(f"{type(error).__name__}: {error}"[:1000]) + place


def json_text(value: object) -> str:
    """JSON that a terminal does not obey. By itself, JSON escapes only the lower controls."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x7f-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", text)


def to_json(value: object) -> str:
    """JSON for a user's data, with dates, sets and models. Raises `ValueError` for the rest."""
    from pydantic_core import to_json as serialize

    return serialize(value, inf_nan_mode="null").decode()
