"""A crawl file that is open for a run. Our engine and Scrapy's both record through it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from linksieve.core.engine.publishing import Review, RunFiles
from linksieve.core.fetch.session import Session
from linksieve.core.frontier.judge import Judge
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.parse.facts import PageFacts
from linksieve.core.rules.sieve import Sieve
from linksieve.core.rules.verdicts import Step, Verdict
from linksieve.core.settings.model import Settings
from linksieve.core.store import database, refresh, totals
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
        files: RunFiles,
        meta: Meta,
        settings: Settings,
        sieve: Sieve,
        session: Session,
    ) -> None:
        self.meta = meta
        self.files = files
        self.session = session
        self._settings = settings
        self._sieve = sieve

    @property
    def writer(self) -> Writer:
        return self.files.writer

    def new_judge(self) -> Judge:
        """It takes the place of the one before, and has yet to resume or to replay."""
        self.writer.flush()
        self.judge = Judge(self.writer, self._sieve, self._settings, self.meta)
        return self.judge

    def add_seeds(self, seeds: Sequence[Seed]) -> None:
        for seed in seeds:
            self.writer.add_seed(seed)
        self.judge.add_seeds(seeds)

    def request_again(self, tasks: Sequence[int]) -> None:
        refresh.outdate_tasks(self.writer, tasks)
        for task in tasks:
            self.judge.requeue(self.judge.table.get(task))
            self.judge.trim()

    def add_visit(
        self,
        record: UrlRecord,
        facts: PageFacts,
        replaces: StoredCopy | None,
    ) -> None:
        """Store a response, and judge its links."""
        links, targets = facts.links, self.judge.targets(facts.links)
        change = _change(replaces, facts) if self.meta.updating else None
        self.writer.add_visit(record.id, record.url, facts, targets, replaces, change)
        self.judge.complete(
            record,
            Verdict(Step.FETCH, facts.state, facts.reason, facts.detail),
            StoredLinks(targets, links.kinds, links.rels, links.annotations),
        )

    def follow_copy(self, record: UrlRecord, copy: StoredCopy) -> None:
        """Take the stored response as this request's, and judge its links."""
        self.judge.complete(record, Verdict(Step.FETCH, copy.state, copy.reason, copy.detail), None)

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
        files, is_spider = self.files, self._sieve.links_are_chosen
        if files.awaits_page and totals.has_page(self.writer, counts_files=is_spider):
            draft = self.writer.path
            files.replace_old_crawl()
            self.session.move_to(files.session_path)
            database.remove(draft)

    def end_run(self, requests: int, reviews: Iterable[Review] | None) -> None:
        """Commit, and publish the draft if there is one and no review objects.

        With None for `reviews`, a draft is left for the next run to resume.
        """
        self.commit()
        self.files.end(self.meta, requests, self._settings.keep_runs, reviews)

    def why_drained(self) -> Stop:
        """Why no request is left to make: nothing is queued, or what keeps it waiting."""
        reasons = self.judge.table.reasons_to_wait()
        if reasons - {"max-pages", "max-depth"}:
            return Stop("blocked")
        return Stop("max-pages" if "max-pages" in reasons else "max-depth" if reasons else "done")


def _change(old: StoredCopy | None, new: PageFacts) -> str:
    """By its bytes. The review of the draft takes back the changes that are only noise."""
    if old is None:
        return "new"
    if (old.state, old.status, old.content_hash) == (new.state, new.status, new.content_hash):
        return "unchanged"
    return "gone" if new.state == "failed" and old.state != "failed" else "changed"
