"""Following the redirects of a side request. A page's redirect is a link of the graph instead."""

from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar


class _MayRedirect(Protocol):
    @property
    def location(self) -> str | None: ...


Answer = TypeVar("Answer", bound=_MayRedirect)


async def follow_redirects(
    url: str, ask: Callable[[str], Awaitable[Answer]], most: int
) -> tuple[str, Answer]:
    """The last URL and its answer, which has a location only after too many redirects."""
    answer = await ask(url)
    for _ in range(most):
        if not answer.location:
            break
        answer = await ask(url := answer.location)
    return url, answer
