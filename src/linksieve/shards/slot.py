"""One share of the domains, as the supervisor keeps it. It outlives the shards that have it."""

import asyncio
from dataclasses import dataclass, field

from linksieve.core.fetch.task import FetchResult
from linksieve.core.frontier.budgets import Quotas
from linksieve.core.workers.protocol import Done
from linksieve.shards.messages import Halt, News, Report, Request, Response


@dataclass(eq=False)
class Slot:
    number: int
    quotas: Quotas
    leased_until: float  # by our clock: no request of its shard leaves later
    generation: int = 0  # of its present shard
    losses: int = 0  # of shards, since one got an answer
    is_idle: bool = False
    is_unsettled: bool = True  # its stored links may need judging again
    requests: dict[int, tuple[Request, Done]] = field(default_factory=dict)  # yet to be answered
    _is_halted: bool = False
    _news: int = 0  # messages for its present shard
    _outbox: list[object] = field(default_factory=list)
    _has_mail: asyncio.Event = field(default_factory=asyncio.Event)

    def start_over(self) -> None:
        """A new shard learns from the crawl file all that was news to the last."""
        self._outbox, self._news = [request for request, _ in self.requests.values()], 0
        self.is_idle, self.is_unsettled = False, True
        self.generation += 1
        if self._is_halted:
            self.halt()

    def halt(self) -> None:
        self._is_halted = True
        self.post(Halt())

    def post(self, message: object) -> None:
        if isinstance(message, News | Halt):
            self._news += 1
            self.is_idle = False
        self._outbox.append(message)
        self._has_mail.set()

    def respond(self, generation: int, number: int, result: FetchResult) -> None:
        if generation == self.generation:  # or the shard that asked is gone
            self.post(Response(number, result))

    def note(self, report: Report) -> None:
        self.quotas, self.is_unsettled = report.quotas, report.is_unsettled
        self.is_idle = report.idle_after == self._news
        if report.answers or (self.is_idle and not self.requests):
            self.losses = 0

    async def take_mail(self) -> list[object]:
        while not self._outbox:
            self._has_mail.clear()
            await self._has_mail.wait()
        mail, self._outbox = self._outbox, []
        return mail
