"""Start URLs. A list of them may be far larger than memory."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import NamedTuple

from linksieve.core import urls
from linksieve.core.rules.redactor import Redactor
from linksieve.core.rules.verdicts import LinkAnnotation

_BATCH = 1000
_IN_MEMORY = 1 << 20  # bytes


class Start(NamedTuple):
    url: str  # as it was typed, until a `StartList` has resolved it
    where: str = ""
    metadata: Mapping[str, str] = {}
    annotation: LinkAnnotation | None = None


class StartList:
    """Reads its source once into a private temporary file, so that it can be read again."""

    def __init__(self) -> None:
        self.redactor = Redactor()  # for each URL that is read back
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._batches = 0

    def close(self) -> None:
        self._file.close()

    def fill(self, starts: Iterable[Start], *, with_routes: bool) -> None:
        def resolved(start: Start) -> tuple[object, ...]:
            route = urls.route_of(start.url) if with_routes else ""
            return urls.typed_url(start.url, start.where) + route, "", *start[2:]

        rows = map(resolved, starts)
        while batch := list(islice(rows, _BATCH)):
            pickle.dump(batch, self._file)
            self._batches += 1

    def __bool__(self) -> bool:
        return self._batches > 0

    def batches(self) -> Iterator[list[Start]]:
        """Only one reader at a time."""
        self._file.seek(0)
        for _ in range(self._batches):
            yield [Start(self.redactor.text(url), *rest) for url, *rest in pickle.load(self._file)]

    def urls(self) -> Iterator[str]:
        return (start.url for start in chain.from_iterable(self.batches()))
