"""Carrying a request's callbacks, `meta` and `cb_kwargs` as JSON, with their types intact.

Reading a value back imports nothing: it can name only what the spider's own code can see.
"""

import base64
import dataclasses
import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic import BaseModel

_TAG = "$"
_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (tuple, set, frozenset)}
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    **{kind.__name__: kind.fromisoformat for kind in (datetime, date, time)},
    **{kind.__name__: kind for kind in (Decimal, UUID, float, type(Path()))},
}
_WRITTEN_AS_TEXT = (datetime, date, time, Decimal, UUID, float, type(Path()))


class LostValue(Exception):
    """Part of a stored request is not available in this run or this process."""


def name_of(value: Any) -> str:
    """For messages: a function's or a class's own name, or else that of the value's type."""
    return getattr(value, "__name__", type(value).__name__)


def fields_of(value: Any) -> dict[str, Any] | None:
    """The fields of a dataclass, an attrs object or a pydantic model."""
    kind = type(value)
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    elif hasattr(kind, "__attrs_attrs__"):
        names = [field.name for field in kind.__attrs_attrs__]
    else:
        return None
    return {name: getattr(value, name) for name in names if hasattr(value, name)}


class Values:
    """A value with no JSON form, such as a lambda, is kept in memory for this run only."""

    def __init__(self, spider: object) -> None:
        self._spider = spider
        self._kept: dict[str, Any] = {}
        self._prefix = "start"  # every run makes the start requests again, in the same order
        self._home = os.getpid(), id(self)

    def end_of_starts(self) -> None:
        self._prefix = os.urandom(6).hex()

    def dump(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (str, int, bool) or (kind is float and value - value == 0):
            return value
        if kind is list:
            return [self.dump(each) for each in value]
        if kind is dict and _TAG not in value and all(type(key) is str for key in value):
            return {key: self.dump(each) for key, each in value.items()}
        return {_TAG: self.tagged(value)}

    def load(self, dumped: Any) -> Any:
        if isinstance(dumped, list):
            return [self.load(each) for each in dumped]
        if not isinstance(dumped, dict):
            return dumped
        if _TAG in dumped:
            return self.untagged(*dumped[_TAG])
        return {key: self.load(each) for key, each in dumped.items()}

    def tagged(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind in (tuple, set, frozenset):
            return [kind.__name__, self.dump(list(value))]
        if kind is dict:
            return ["dict", self.dump([list(pair) for pair in value.items()])]
        if kind is bytes:
            return ["bytes", base64.b64encode(value).decode()]
        if kind in _WRITTEN_AS_TEXT:
            return [kind.__name__, str(value)]
        if kind is partial:
            return ["partial", self.dump([value.func, list(value.args), value.keywords])]
        if inspect.isroutine(value):
            for name in self._names_for(value):
                if self._find(name, value) is not None:
                    return ["function", name]
        if self._find(kind.__name__, kind) is not None:
            if isinstance(value, Enum):
                return ["enum", kind.__name__, self.dump(value.value)]
            if (fields := fields_of(value)) is not None:
                return ["record", kind.__name__, self.dump(fields)]
        return self.keep(value)

    def untagged(self, tag: str, *parts: Any) -> Any:
        content, more = parts[0], parts[-1]
        if tag in _COLLECTIONS or tag == "dict":
            return _COLLECTIONS.get(tag, dict)(self.load(content))
        if tag in _FROM_TEXT:
            return _FROM_TEXT[tag](content)
        if tag == "bytes":
            return base64.b64decode(content)
        if tag == "partial":
            function, arguments, keywords = self.load(content)
            return partial(function, *arguments, **keywords)
        if tag == "kept":
            if content not in self._kept:
                raise LostValue(
                    f"the request had a {more}, which lasted only for the run that made it; "
                    "use --update, and the spider's methods and plain data to resume safely"
                )
            return self._kept[content]
        found = self._find(content)
        if tag == "function" and inspect.isroutine(found):
            return found
        if tag == "enum" and isinstance(found, type) and issubclass(found, Enum):
            return found(self.load(more))
        if tag == "record" and isinstance(found, type):
            return rebuilt(found, self.load(more))
        raise LostValue(f"the request needs '{content}', which the spider no longer has")

    def keep(self, value: Any) -> list[Any]:
        what = name_of(value).strip("<>")
        if self._home != (os.getpid(), id(self)):
            raise ValueError(
                f"a request cannot carry a {what} between workers; "
                "use the spider's methods and plain data, or no workers"
            )
        key = f"{self._prefix}-{len(self._kept)}"
        self._kept[key] = value
        return ["kept", key, what]

    def _names_for(self, function: Any) -> Iterator[str]:
        yield function.__name__
        # A decorated or a private method is known by another name than its own.
        plain = getattr(function, "__func__", function)
        for kind in type(self._spider).__mro__:
            yield from (name for name, member in vars(kind).items() if member is plain)

    def _find(self, name: str, expected: Any = None) -> Any:
        """A member of the spider, or else a global of its code; None unless it is as expected."""
        found = getattr(self._spider, name, None)
        if found is None:
            found = next((scope[name] for scope in self._scopes() if name in scope), None)
        return found if expected is None or (callable(found) and found == expected) else None

    def _scopes(self) -> Iterator[Mapping[str, Any]]:
        # Not sys.modules: a worker has a script's functions, and not the script.
        for kind in type(self._spider).__mro__:
            if not kind.__module__.startswith("linksieve."):
                yield from (f.__globals__ for f in vars(kind).values() if inspect.isfunction(f))


def rebuilt(kind: type[Any], fields: dict[str, Any]) -> Any:
    """Rebuild a record without calling its constructor, which has already run once."""
    if issubclass(kind, BaseModel):
        return kind.model_construct(**fields)
    if not (dataclasses.is_dataclass(kind) or hasattr(kind, "__attrs_attrs__")):
        raise LostValue(f"the request has a {kind.__name__}, which is no longer a dataclass")
    record = object.__new__(kind)
    for name, value in fields.items():
        object.__setattr__(record, name, value)
    return record
