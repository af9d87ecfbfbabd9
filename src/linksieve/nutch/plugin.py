"""What the built-in filters and normalizers share: a text of rules, read line by line."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Self

from linksieve.core.errors import InputError
from linksieve.core.text import read_text


def read_rules(path: Path) -> str:
    """As in Nutch, a byte that is not UTF-8 does no harm: old comments are full of them."""
    return read_text(path, errors="replace")


class Plugin:
    """A built-in filter or normalizer. It can be rebuilt from its text, name and options."""

    plugin_id: ClassVar[str]
    java_class: ClassVar[str]
    default_file: ClassVar[str] = ""
    # The properties for its rules are this with `.file` and `.rules`.
    property_stem: ClassVar[str] = ""

    def __init__(self, text: str = "", name: str | None = None, **options: Any) -> None:
        self.text = re.sub(r"\r\n?", "\n", text.lstrip("\ufeff"))
        self.name = name or self.default_file or self.plugin_id
        self.options = options
        self.warnings: list[str] = []
        self._read(**options)

    @classmethod
    def from_text(cls, text: str, name: str | None = None) -> Self:
        """`name` is what verdicts and errors call the text."""
        return cls(text, name)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        return cls(read_rules(Path(path)), Path(path).name)

    def snapshot(self) -> dict[str, Any]:
        return {"id": self.plugin_id, "name": self.name, "text": self.text, **self.options}

    def _read(self) -> None:
        """Take in `self.text`. A plugin with options has them as keywords."""

    def _lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.text.split("\n"), 1)

    def _label(self, number: int, rule: str) -> str:
        return f"{self.name} line {number}: {rule}"

    def _warn(self, number: int, surprise: str) -> None:
        self.warnings.append(f"{self.name}, line {number}: {surprise}")

    def _error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {number}: {problem}")
