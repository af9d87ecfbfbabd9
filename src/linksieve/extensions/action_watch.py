"""Finding action links by what they answer, in a crawl that is logged in.

An action usually redirects back to the page that the visitor came from. So URLs are grouped into
kinds by their pattern, and the first of each kind is requested as a trial while the others wait.
If it redirects to a known page, the others are skipped.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from linksieve.core import urls
from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.record import FAR, UrlRecord
from linksieve.core.parse.facts import Extras
from linksieve.core.rules.actions import ACTION, MAY_HAVE_ACTED, kind_of, params_of
from linksieve.core.rules.script_guard import ScriptGuard
from linksieve.core.rules.verdicts import REDIRECT, REQUEST, WAITING, Step, Verdict, hold, refusal
from linksieve.core.rules.walls import is_login_wall
from linksieve.core.store import links
from linksieve.core.store.writer import Writer

# The stored state of a kind is the reason for skipping it, or this if it has returned a page.
_HARMLESS = ""
_WAITS = hold(ACTION, "it waits for the answer to a URL like it")


class _Trial(NamedTuple):
    task: int
    waiting: deque[int]


class ActionWatch(Extension):
    def __init__(self) -> None:
        self._trials: dict[str, _Trial] = {}  # by kind
        self._one_probe = asyncio.Lock()

    def outdate(self, plan: Plan, writer: Writer) -> None:
        if plan.begins_update:
            writer.forget_problems(MAY_HAVE_ACTED)

    async def opened(self) -> None:
        states = self.crawl.store.extension_state(ACTION)
        self._refused = {kind for kind, why in states.items() if why}

    def refusal(self, record: UrlRecord) -> Verdict | None:
        kind = self._kind_of(record)
        if kind is None or (why := self._state_of(kind)) == _HARMLESS:
            return None
        if why:
            return refusal(Step.FETCH, ACTION, why)
        copy = self.crawl.store.copy_of(record.id)
        if copy and copy.state in ("fetched", "not_html"):  # by a run that was not logged in, say
            self.crawl.store.set_extension_state(ACTION, kind, _HARMLESS)
            return None
        trial = self._trials.setdefault(kind, _Trial(record.id, deque()))
        if trial.task == record.id:
            return None
        trial.waiting.append(record.id)
        return _WAITS

    def prepare(self, record: UrlRecord, task: FetchTask) -> None:
        plan = self.crawl.plan
        if plan.meta.credentials and task.extras & Extras.RENDERED:
            rules = [(rule.pattern, rule.should_scan) for rule in plan.settings.url_rules]
            task.contexts[ScriptGuard] = ScriptGuard(rules, set(self._refused))

    def recorded(self, record: UrlRecord, result: FetchResult) -> None:
        for kind in [kind for kind, trial in self._trials.items() if trial.task == record.id]:
            self._learn(kind, record, result)
            self._end_trial(kind)

    async def committed(self) -> None:
        """A trial may end with nothing recorded, as when the login has expired."""
        for kind, trial in list(self._trials.items()):
            if self.crawl.task(trial.task).verdict is not WAITING:
                self._end_trial(kind)

    async def drained(self) -> None:
        await self.committed()

    async def probe(
        self, record: UrlRecord, ask: Callable[[], Awaitable[FetchResult | Verdict]]
    ) -> FetchResult | Verdict:
        """Check a link under the same guard, since a server may act on a HEAD as on a GET."""
        kind = self._kind_of(record)
        if kind is None or self._state_of(kind) == _HARMLESS:
            return await ask()
        async with self._one_probe:
            if why := self._state_of(kind):
                return refusal(Step.FETCH, ACTION, why)
            result = await ask()
            if isinstance(result, FetchResult) and self._state_of(kind) is None:
                self._learn(kind, record, result)
            return result

    def _kind_of(self, record: UrlRecord) -> str | None:
        """None for a URL that needs no trial, since the user, their code or a sitemap names it."""
        crawl = self.crawl
        if not crawl.plan.meta.credentials or record.level == 0:
            return None
        if record.ruling_by(crawl.plan.sieve).is_forced:
            return None
        crawl.store.flush()
        way, label = links.kind_and_text(crawl.store, record.parent, record.id)
        return None if way == REQUEST else kind_of(record.url, label)

    def _state_of(self, kind: str) -> str | None:
        return self.crawl.store.extension_value(ACTION, kind)

    def _learn(self, kind: str, record: UrlRecord, result: FetchResult) -> None:
        writer, facts = self.crawl.store, result.facts
        moves = (link.url for link in facts.links if link.kind in (REDIRECT, "refresh"))
        target = next(moves, None)
        if target is None or _completes(target, record.url):
            if facts.state not in ("failed", "skipped"):
                writer.set_extension_state(ACTION, kind, _HARMLESS)
        elif self._is_known(target, record) and not is_login_wall(record.url, facts.status, target):
            why = f"{record.url} has the same pattern, and redirected back to a known page"
            writer.set_extension_state(ACTION, kind, why)
            self._refused.add(kind)
            writer.add_problem(record.url, MAY_HAVE_ACTED, f"it redirected back to {target}")
            self.crawl.commit_soon()

    def _is_known(self, url: str, source: UrlRecord) -> bool:
        """Whether the URL was known before this redirect, which may add a part like ?saved=1."""
        spellings = (url, url.rpartition("&")[0] or url, url.partition("?")[0])
        return any(
            known and known.level < FAR and not (known.hops and known.parent == source.id)
            for known in map(self.crawl.look_up, map(urls.identity, spellings))
        )

    def _end_trial(self, kind: str) -> None:
        """Queue the waiting URLs again, or only the next one if the trial decided nothing."""
        is_open = self._state_of(kind) is None
        waiting = self._trials.pop(kind).waiting
        while waiting and kind not in self._trials:
            if (record := self.crawl.task(waiting.popleft())).verdict == _WAITS:
                self.crawl.reopen(record)
                if is_open:
                    self._trials[kind] = _Trial(record.id, waiting)


def _completes(target: str, source: str) -> bool:
    """Whether a redirect keeps all of a URL, and adds only a slash, a language or a title."""

    def parts(url: str) -> set[object]:
        path, _, query = urls.target_of(url).lower().partition("?")
        return {*filter(None, path.removesuffix("/index.html").split("/")), *params_of(query)}

    return parts(source) <= parts(target)
