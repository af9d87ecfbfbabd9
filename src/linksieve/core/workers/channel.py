"""Messages between the coordinator and one of its own worker processes, sent in batches."""

import asyncio
import pickle
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")

_LENGTH_BYTES = 8
_BATCH = 3  # messages; with more, each process would wait while the other works


class Setup(NamedTuple):
    """The first message to a worker, which answers None when it is ready."""

    sys_path: list[str]
    packed_config: bytes


class Numbered(NamedTuple, Generic[T]):
    """Carries a task to a worker. Coming back, it has None once it is sent, then the result."""

    number: int
    value: T


class Channel(asyncio.Protocol):
    def __init__(
        self, end: socket.socket, receive: Callable[[Any], None], closed: Callable[[], object]
    ) -> None:
        self._end = end
        self._receive = receive
        self._closed = closed
        self._transport: asyncio.WriteTransport | None = None
        self._outbox: list[object] = []
        self._inbox = bytearray()
        self._loop = asyncio.get_running_loop()
        self._opening = self._loop.create_task(self._loop.create_connection(lambda: self, sock=end))

    def send(self, message: object) -> None:
        """It is sent with the next few, or at the end of this iteration of the event loop."""
        if not self._outbox:
            self._loop.call_soon(self.flush)
        self._outbox.append(message)
        if len(self._outbox) >= _BATCH:
            self.flush()

    def flush(self) -> None:
        if self._transport and self._outbox and not self._transport.is_closing():
            batch, self._outbox = pickle.dumps(self._outbox, pickle.HIGHEST_PROTOCOL), []
            self._transport.write(len(batch).to_bytes(_LENGTH_BYTES) + batch)

    def close(self) -> None:
        if self._transport:
            with suppress(OSError):  # the other end has gone
                self._end.shutdown(socket.SHUT_RDWR)  # a process that user code forked shares it
            self._transport.abort()
        else:
            self._opening.cancel()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport  # type: ignore[assignment]
        self.flush()

    def data_received(self, data: bytes) -> None:
        inbox = self._inbox
        inbox += data
        while len(inbox) >= (end := _LENGTH_BYTES + int.from_bytes(inbox[:_LENGTH_BYTES])):
            batch = pickle.loads(inbox[_LENGTH_BYTES:end])
            del inbox[:end]
            for message in batch:
                self._receive(message)

    def connection_lost(self, error: Exception | None) -> None:
        self._closed()
