"""Java's `replaceAll`, with a timeout."""

import re
import time
from functools import cached_property
from typing import Any

from linksieve.core.errors import InputError
from linksieve.core.rules.patterns import TIME_LIMIT
from linksieve.nutch import javaregex
from linksieve.nutch.javascan import Untranslatable

_TOKEN = re.compile(r"\\(.)|\$\{([a-zA-Z][a-zA-Z0-9]*)\}|\$([0-9]+)|([^\\$]+)|.", re.DOTALL)


class Substitution:
    """Raises `BadPattern` or `Untranslatable`. As in Java, a bad replacement fails only on use."""

    def __init__(self, pattern: str, replacement: str) -> None:
        self.pattern = javaregex.translate(pattern)
        self.fault: str | None = None
        self._parts: list[str | int] = []
        for token in _TOKEN.finditer(replacement):
            escaped, name, digits, text = token.groups()
            if escaped or text:
                self._parts.append(escaped or text)
            elif name in self.pattern.names:
                self._parts.append(self.pattern.names[name])
            elif digits and int(digits[0]) <= self.pattern.groups:
                size = 1  # a further digit counts only while such a group exists
                while size < len(digits) and int(digits[: size + 1]) <= self.pattern.groups:
                    size += 1
                self._parts += [int(digits[:size]), digits[size:]]
            else:
                self.fault = f"{token[0]} in the substitution names no group and escapes nothing"
        if self.pattern.unsure_groups.intersection(self._parts):
            raise Untranslatable(javaregex.UNSURE_GROUP)

    @cached_property
    def _compiled(self) -> Any:
        import regex

        return regex.compile(self.pattern.exact)

    def apply(self, text: str, *, once: bool = False) -> str:
        """Raises `TimeoutError`, or `InputError` if the replacement is needed and is bad."""
        deadline = time.thread_time() + TIME_LIMIT
        pieces = []
        copied = start = 0
        while start <= len(text):
            time_left = max(deadline - time.thread_time(), 1e-6)
            if not (match := self._compiled.search(text, start, timeout=time_left)):
                break
            if self.fault:
                raise InputError(self.fault)
            pieces.append(text[copied : match.start()])
            pieces += (part if isinstance(part, str) else match[part] or "" for part in self._parts)
            copied = match.end()
            # After an empty match Java moves on, where Python would try for a longer one.
            start = copied if match[0] else copied + 1
            if once:
                break
        return "".join(pieces) + text[copied:]
