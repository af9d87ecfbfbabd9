"""Taking secrets out of text, however it spells them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self
from urllib.parse import unquote

from linksieve.core.rules.secrets import RANDOM_RUN
from linksieve.core.rules.tokens import REDACTED, is_token_name, without_tokens

_SHORTEST = 4  # characters; a shorter value would be found all over a page that never repeats it
# Ordinary text may well contain such a value, so it is redacted only after = or :.
_COMMONPLACE = re.compile(r"[^\W\d_]{,9}|\d{,9}|.{,5}")
_INNER_PUNCTUATION = re.compile(r"(?<=[A-Za-z\d]{4})([!-/:-@\[-`{-~ ]+)(?=[A-Za-z\d]{4})")
_LONGEST_ESCAPE = 16


@dataclass(frozen=True)
class Redactor:
    """Replaces the given values. For a crawl that is logged in, it replaces tokens too."""

    logged_in: bool = False
    # The replacement for each value. The longest comes first, since it may contain another.
    marks: Mapping[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.logged_in or bool(self.marks)

    def including(self, values: Iterable[str], mark: str = REDACTED) -> Self:
        marks = {form: mark for value in values for form in _forms(value)} | dict(self.marks)
        return replace(self, marks=dict(sorted(marks.items(), key=lambda pair: -len(pair[0]))))

    @property
    def of_values(self) -> Self:
        """One that leaves tokens alone."""
        return replace(self, logged_in=False)

    def text(self, text: str) -> str:
        lowered = text.lower() if self.marks else ""
        for value, mark in self.marks.items():
            if _clue(value) in lowered:
                text = _pattern(value).sub(mark, text)
        return without_tokens(text) if self.logged_in else text

    def binary(self, data: bytes) -> bytes:
        """Bytes that are not UTF-8 come back as they were."""
        text = self.text(data.decode(errors="surrogateescape"))
        return text.encode(errors="surrogateescape")

    def each(self, texts: Sequence[str]) -> list[str]:
        """For the many short texts of a page, nearly all of which have no secret."""
        joined = "\n".join(texts)
        return list(texts) if self.text(joined) == joined else list(map(self.text, texts))

    def json(self, text: str) -> str:
        """The result is valid JSON. A text with no secret is returned unchanged."""
        kept = self.data(given := json.loads(text))
        return text if kept == given else json.dumps(kept)

    def data(self, value: Any, name: str = "") -> Any:
        """For any JSON value. `name` is its key in the enclosing object."""
        if isinstance(value, dict):
            return {self.text(key): self.data(each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [self.data(each, name) for each in value]
        if not isinstance(value, str):
            return value if self.text(str(value)) == str(value) else REDACTED
        is_token = is_token_name(name) and self.text(f"token={value}") == f"token={REDACTED}"
        return REDACTED if is_token else self.text(value)


@lru_cache(maxsize=4096)
def _forms(value: str) -> list[str]:
    """A page may show a cookie decoded, or only the id within a signed one."""
    decoded = unquote(value.strip('"'))
    forms = (value.strip('"'), decoded, *RANDOM_RUN.findall(decoded))
    return [form for form in forms if len(form) >= _SHORTEST and form.upper() not in REDACTED]


@lru_cache(maxsize=4096)
def _clue(value: str) -> str:
    """A part that every spelling of the value contains, in lower case."""
    return str(max(re.findall("[a-z0-9]+", value.lower()), key=len, default=""))


@lru_cache(maxsize=1024)
def _pattern(value: str) -> re.Pattern[str]:
    # Between two runs of letters and digits, any escape will do, however often it was applied.
    pattern = "".join(
        rf"(?:{_spellings(part)}|[\\/%&]\S{{1,{_LONGEST_ESCAPE * len(part)}}}?)"
        if index % 2
        else _spellings(part)
        for index, part in enumerate(_INNER_PUNCTUATION.split(value))
    )
    if _COMMONPLACE.fullmatch(value):  # as in ?pw=sesame or bob:sesame@
        pattern = rf"(?<=[=:]){pattern}(?![\w-])"
    return re.compile(pattern, re.IGNORECASE)


def _spellings(text: str) -> str:
    return "".join(map(_character_spellings, text))


def _character_spellings(character: str) -> str:
    """As itself, or escaped for a URL, for HTML or for a script."""
    if character.isascii() and character.isalnum():
        return character
    in_url = "".join(f"%(?:25)*{byte:02X}" for byte in character.encode(errors="replace"))
    in_script = rf"\\u{ord(character):04x}|\\x{ord(character):02x}"
    plain = "[ +]" if character == " " else re.escape(character)
    return rf"(?:{in_url}|&#?\w{{2,8}};|{in_script}|\\?{plain})"
