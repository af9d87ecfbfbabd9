"""HTTP headers as Scrapy's spiders expect them: names in any case, values in bytes."""

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any, TypeAlias

GivenHeaders: TypeAlias = Mapping[Any, Any] | Iterable[tuple[Any, Any]] | None


class Headers(MutableMapping[str | bytes, bytes]):
    """Looking a name up gives its last value, and `getlist` gives them all."""

    def __init__(self, given: GivenHeaders = None) -> None:
        self._values: dict[bytes, list[bytes]] = {}
        if given is None:
            return
        if isinstance(given, Headers):
            given = given._values
        for name, value in given.items() if isinstance(given, Mapping) else given:
            self.appendlist(name, value)

    def __getitem__(self, name: str | bytes) -> bytes:
        return self._values[_bytes(name).title()][-1]

    def __setitem__(self, name: str | bytes, value: Any) -> None:
        self._values.pop(_bytes(name).title(), None)
        self.appendlist(name, value)

    def __delitem__(self, name: str | bytes) -> None:
        del self._values[_bytes(name).title()]

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)

    def get(self, name: str | bytes, default: Any = None) -> Any:
        """A default that is text comes back as bytes, like any other value."""
        values = self.getlist(name)
        return values[-1] if values else _bytes(default) if isinstance(default, str) else default

    def items(self) -> Any:
        """Each name with the list of its values."""
        return self._values.items()

    def getlist(self, name: str | bytes) -> list[bytes]:
        return list(self._values.get(_bytes(name).title(), ()))

    def appendlist(self, name: str | bytes, value: Any) -> None:
        for each in value if isinstance(value, list | tuple) else [value]:
            if each is not None:
                self._values.setdefault(_bytes(name).title(), []).append(_bytes(each))

    def copy(self) -> "Headers":
        return Headers(self)

    def to_unicode_dict(self) -> dict[str, str]:
        return {
            name.decode(errors="replace"): b",".join(values).decode(errors="replace")
            for name, values in self._values.items()
        }


def _bytes(value: object) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode()
