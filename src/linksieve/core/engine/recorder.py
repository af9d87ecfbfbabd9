"""A crawl file that is open for a run. Our engine and Scrapy's both record through it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from linksieve.core.fetch.cookies import Cookie
from linksieve.core.fetch.session import SessionStore
from linksieve.core.frontier.judge import Judge
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.parse.facts import PageFacts
from linksieve.core.rules.redactor import Redactor
from linksieve.core.rules.sieve import Sieve
from linksieve.core.rules.verdicts import Step, Verdict
from linksieve.core.settings.model import Settings
from linksieve.core.store import database
from linksieve.core.store.records import Meta, Seed, StoredCopy, StoredLinks
from linksieve.core.store.writer import Writer


class Stop(NamedTuple):
    """Why a run ended, and who said so."""

    reason: str
    detail: str | None = None


class Recorder:
    judge: Judge  # from the first `new_judge` on

    def __init__(
        self,
        path: Path,
        meta: Meta,
        settings: Settings,
        sieve: Sieve,
        redactor: Redactor | None = None,
        cookies: Sequence[Cookie] = (),
        typed_cookies: Sequence[tuple[str, str]] = (),
    ) -> None:
        self.meta = meta
        self.session = SessionStore(database.beside(path, "-session"), cookies, typed_cookies)
        self.writer = Writer(path, redactor)
        self._settings = settings
        self._sieve = sieve

    def close(self) -> None:
        self.writer.close()

    def new_judge(self, *, in_memory: bool = False) -> Judge:
        """It takes the place of the one before, and has yet to resume or to replay."""
        writer = self.writer
        writer.flush()
        self.judge = Judge(
            writer, writer, self._sieve, self._settings, self.meta, in_memory=in_memory
        )
        return self.judge

    def add_seed(self, seed: Seed) -> None:
        self.writer.add_seed(seed)
        self.judge.add_seed(seed)

    def add_visit(
        self,
        record: UrlRecord,
        facts: PageFacts,
        replaces: StoredCopy | None,
        change: str | None = None,
    ) -> None:
        """Store a response, and judge its links."""
        links, targets = facts.links, self.judge.targets(facts.links)
        self.writer.add_visit(record.id, record.url, facts, targets, replaces, change)
        self.judge.complete(
            record,
            Verdict(Step.FETCH, facts.state, facts.reason, facts.detail),
            StoredLinks(targets, links.kinds, links.rels, links.annotations),
        )

    def keep_secrets(self, real: Mapping[str, str]) -> None:
        """The session file keeps the real text of each redacted one, and of its rewritten URL."""
        meant_by, are_urls = self._sieve.meant_by, ("http://", "https://")
        rewritten = {
            meant_by(k): meant_by(url) for k, url in real.items() if k.startswith(are_urls)
        }
        self.session.add_secrets({**rewritten, **real})

    def commit(self) -> None:
        """The secrets are saved first, so a committed request never lacks its own."""
        self.judge.table.save()
        self.session.save()
        self.writer.commit(self.meta)

    def why_drained(self) -> Stop:
        """Why no request is left to make: nothing is queued, or what keeps it waiting."""
        reasons = self.judge.table.reasons_to_wait()
        if reasons - {"max-pages", "max-depth"}:
            return Stop("blocked")
        return Stop("max-pages" if "max-pages" in reasons else "max-depth" if reasons else "done")
