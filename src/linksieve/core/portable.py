"""Values that travel between processes by the thousand."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import Any


class Portable:
    """A dataclass that pickles as a tuple, several times faster than by its fields' names."""

    __slots__ = ()

    def __reduce__(self) -> tuple[type[Any], tuple[Any, ...]]:
        cls: type = type(self)
        return cls, _values_of(cls)(self)


@cache
def _values_of(cls: Any) -> Callable[[Any], tuple[Any, ...]]:
    return attrgetter(*(field.name for field in fields(cls)))
