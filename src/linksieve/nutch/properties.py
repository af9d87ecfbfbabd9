"""nutch-default.xml and nutch-site.xml, read as Hadoop reads them."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from linksieve.core.errors import InputError
from linksieve.core.text import decode, read_text
from linksieve.nutch import java, xmltree

FILES = ("nutch-default.xml", "nutch-site.xml")

_MOST_SUBSTITUTIONS = 20  # Hadoop's limit
_VARIABLE = re.compile(r"\$\{([^}$ ]+)\}")
_ENVIRONMENT = re.compile(r"env\.(?=.)(.*?)(?:(:?)-(.*))?", re.DOTALL)
_DECLARED_ENCODING = re.compile(r"""<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf))([\w.-]+)""")


class _Property(NamedTuple):
    value: str
    where: str


class Properties:
    def __init__(self, folder: Path, overrides: Mapping[str, str]) -> None:
        self.folder = folder
        self._definitions: dict[str, _Property] = {}
        self._final: set[str] = set()
        defaults, site = (folder / name for name in FILES)
        if defaults.exists():
            self._read(defaults, ())
        self._defaults = {name: each.value for name, each in self._definitions.items()}
        if site.exists():
            self._read(site, ())
        for name, value in overrides.items():
            self._definitions[name] = _Property(value, "the command line")

    def names(self) -> list[str]:
        return sorted(self._definitions)

    def chosen(self) -> list[str]:
        """The names whose value is not that of nutch-default.xml."""
        values = {name: java.trim(self._definitions[name].value) for name in self.names()}
        return [name for name in values if values[name] != java.trim(self._defaults.get(name, ""))]

    def about(self, name: str) -> str:
        """The start of a message on a property: where it is set, and its name."""
        definition = self._definitions.get(name)
        return f"{definition.where}: {name}" if definition else name

    def get(self, name: str) -> str | None:
        """The value with its variables filled in, up to the first that is unknown."""
        if name not in self._definitions:
            return None
        written = value = self._definitions[name].value
        for _ in range(_MOST_SUBSTITUTIONS):
            match = _VARIABLE.search(value)
            if not match or (filling := self._variable(match[1])) is None:
                return value
            if match[0] in filling:
                return written
            value = value[: match.start()] + filling + value[match.end() :]
        raise InputError(
            f"{self.about(name)} needs {_MOST_SUBSTITUTIONS} or more substitutions; "
            "do its variables refer to each other?"
        )

    def text(self, name: str, default: str = "") -> str:
        value = self.get(name)
        return default if value is None else value

    def boolean(self, name: str, default: bool) -> bool:
        return {"true": True, "false": False}.get(java.trim(self.text(name)).lower(), default)

    def integer(self, name: str, default: int) -> int:
        value = java.trim(self.text(name, str(default)))
        is_hex = re.fullmatch("-?0[xX][0-9a-fA-F]{1,8}", value)
        number = int(value, 16) if is_hex else java.integer(value)
        if number is None:
            raise InputError(f"{self.about(name)} must be a whole number, not '{value}'")
        return number

    def _variable(self, name: str) -> str | None:
        if match := _ENVIRONMENT.fullmatch(name):
            variable, colon, default = match.groups()
            value = os.environ.get(variable)
            if value is None or (colon and not value):
                value = default
            if value is not None:
                return value
        definition = self._definitions.get(name)
        return definition.value if definition else None

    def _read(self, path: Path, including: tuple[Path, ...]) -> None:
        if path.resolve() in including:
            raise InputError(f"{path.name} includes itself")
        pending = [xmltree.parse(_read_xml(path), path.name)]
        while pending:
            node = pending.pop()
            where = f"{path.name}, line {node.line}"
            if node.tag == "property":
                self._define(node, where)
                continue
            if node.tag == "include":
                href = node.attributes.get("href", "")
                if included := self._locate(href, path, where):
                    self._read(included, (*including, path.resolve()))
                elif not any(child.tag == "fallback" for child in node.elements):
                    raise InputError(f"{where}: the included file '{href}' is not there")
            pending += reversed(node.elements)

    def _locate(self, href: str, including: Path, where: str) -> Path | None:
        if re.match("(?i)(https?|ftp|hdfs):", href):
            raise InputError(f"{where}: only files can be included, not {href}")
        name = local_path(href)
        places = (self.folder / name, including.parent / name)
        return next((place for place in places if place.is_file()), None)

    def _define(self, node: xmltree.XmlNode, where: str) -> None:
        # An empty element is ignored, so an earlier value still applies.
        fields = node.attributes | {child.tag: child.text for child in node.elements if child.text}
        name = java.trim(fields.get("name", ""))
        if "value" in fields and name not in self._final:
            self._definitions[name] = _Property(fields["value"], where)
        if fields.get("final") == "true":
            self._final.add(name)


def local_path(name: str) -> str:
    """The path in a `file:` URI. Any other name is a path already."""
    if not (match := re.fullmatch("file:(?://[^/]*)?(.*)", name)):
        return name
    from urllib.request import url2pathname  # which is slow to import

    return url2pathname(match[1])


def _read_xml(path: Path) -> str:
    declared = _DECLARED_ENCODING.match(read_text(path, errors="replace"))
    data = path.read_bytes()
    if not declared or not data.startswith(b"<?xml"):
        return decode(data, path.name)
    try:
        return data.decode(declared[1], "replace")
    except LookupError:
        raise InputError(f"{path.name}, line 1: unknown encoding '{declared[1]}'") from None
