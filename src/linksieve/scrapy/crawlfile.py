"""The crawl file of a Scrapy run: opening it, and putting each exchange into its graph."""

import json
import logging
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Any

from linksieve.core import urls
from linksieve.core.engine.publishing import Review, RunFiles
from linksieve.core.engine.recorder import Recorder, Stop
from linksieve.core.errors import CrawlFileError
from linksieve.core.fetch.session import SessionStore
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.parse.facts import FACTS
from linksieve.core.parse.records import PageProblem
from linksieve.core.parse.redaction import redact_facts
from linksieve.core.rules.redactor import Redactor
from linksieve.core.rules.verdicts import Step, Verdict, refusal
from linksieve.core.settings.model import Settings
from linksieve.core.settings.sieve import sieve_of_crawl
from linksieve.core.store import database, refresh, runs, totals
from linksieve.core.store.records import Meta, Seed
from linksieve.core.store.scrapy import (
    NO_TASK,
    ScrapyItems,
    ScrapyRequestRow,
    ScrapyRequests,
    is_up_to_date,
)
from linksieve.core.system import make_private
from linksieve.extensions.history import loss
from linksieve.extensions.history.extension import History
from linksieve.extensions.stored_spider import StoredSpider
from linksieve.nutch.loading import NUTCH_PATH, NUTCH_RULES, chosen_nutch
from linksieve.scrapy import updates
from linksieve.scrapy.exchange import Offer, PackedRequest, ScrapyExchange, Starts
from linksieve.scrapy.jobs import EXTENSION, SpiderJob, StoredJob, lock_store, stored_job
from linksieve.scrapy.options import of_the_graph
from linksieve.scrapy.pages import annotation_of
from linksieve.scrapy.rules import graph_url
from linksieve.scrapy.stored_items import StoredItems

logger = logging.getLogger(__name__)

_NEVER_REQUESTED = refusal(Step.FETCH, "duplicate", "the duplicate filter dropped it")


class CrawlFile:
    def __init__(
        self, job: SpiderJob, given: Settings, labels: list[str], redactor: Callable[[], Redactor]
    ) -> None:
        self._redactor = redactor
        nutch, nutch_path = chosen_nutch(given)
        self.settings = of_the_graph(given, nutch.settings if nutch else {})
        for warning in nutch.warnings if nutch else ():
            logger.warning("%s", warning)
        self._meta = meta = Meta(settings=self.settings.stored())
        meta.facts = [name for name, fact in FACTS.items() if not fact.needs]
        meta[NUTCH_RULES], meta[NUTCH_PATH] = nutch.snapshot() if nutch else None, nutch_path
        StoredSpider(job.spider, job.arguments, labels).keep_in(meta)
        # The project gets what Scrapy would give it, so the guard against action links is off.
        self.sieve = sieve_of_crawl(
            self.settings, meta, nutch, links_are_chosen=True, guards_actions=False
        )
        with ExitStack() as stack, database.explained(job.store):
            self.path = path = lock_store(job, stack)
            stored = stored_job(job, path, given, labels)
            self.is_resumed = stored is not None and not stored.begins_update
            self._files = RunFiles(path, stored and stored.path, None)
            stack.callback(self._files.close)
            self._session = SessionStore(self._files.session_path)
            self._recorder = recorder = self._begin_run(stored, labels)
            self._writer = writer = recorder.writer
            update = runs.last_update(writer)
            self.is_due = update is not None and update.kind == "due"
            self._state = writer.extension_state(EXTENSION)
            self._check_session()
            self.requests = ScrapyRequests(writer)
            self._item_table = ScrapyItems(writer)
            self.items = StoredItems(self._item_table, self._session, redactor)
            if given.retry_failed:
                self.requests.reopen_failed()
            self._judge = recorder.new_judge()
            self._judge.resume()
            self.close = stack.pop_all().close
        self._start_origins = set(map(urls.origin_of, self._meta.start_urls))

    def _begin_run(self, stored: StoredJob | None, labels: list[str]) -> Recorder:
        meta, files, begins_update = self._meta, self._files, stored and stored.begins_update
        if begins_update:
            database.beside(self.path, "-session").unlink(missing_ok=True)
        recorder = Recorder(files, meta, self.settings, self.sieve, self._session)
        has_new_rules = stored is not None and StoredSpider.of(stored.meta).rules != tuple(labels)
        is_due = self.settings.due and not has_new_rules
        update = "due" if is_due else "update"
        files.begin(update if begins_update else "resume" if stored else "crawl")
        refresh.index_verdicts(files.writer)
        if stored is None:
            return recorder
        old = stored.meta
        rules_changed = (old.settings, old[NUTCH_RULES]) != (meta.settings, meta[NUTCH_RULES])
        if begins_update:
            meta.updating, meta.accepts_loss = True, has_new_rules
            max_age = self.settings.max_age if is_due else None
            updates.begin(recorder, max_age, rules_changed=rules_changed)
            return recorder
        if rules_changed:
            logger.warning(
                "The rules are not those of the last run. They apply to what is still queued "
                "and to new links; what was refused before stays refused."
            )
        meta.start_urls, meta.updating = old.start_urls, old.updating
        meta.accepts_loss = old.accepts_loss
        meta.facts = [name for name in meta.facts if name in old.facts]
        return recorder

    def _check_session(self) -> None:
        if self.state("has secrets", False) and not self._session.secrets:
            raise CrawlFileError(
                f"{self.path} cannot be resumed without {self.path}-session, which has its "
                "cookies, request bodies and the key to its items; put that back, or start over "
                "with --fresh"
            )

    # Beside the graph

    @property
    def secrets(self) -> Mapping[str, str]:
        return self._session.secrets

    def add_secret(self, name: str, secret: str) -> None:
        self._session.add_secrets({name: secret})

    def make_private(self) -> None:
        for file, end in product((self.path, self.written_path), ("", "-wal", "-shm")):
            if (path := database.beside(file, end)).exists():
                make_private(path)

    def state(self, key: str, default: Any) -> Any:
        return json.loads(self._state[key]) if key in self._state else default

    def set_state(self, key: str, value: Any) -> None:
        if self._state.get(key) != (text := json.dumps(value)):
            self._state[key] = text
            self._writer.set_extension_state(EXTENSION, key, text)

    def packed_request(self, row: ScrapyRequestRow) -> PackedRequest | None:
        secret = self.secrets.get(f"request {row.id}") if row.has_secret else None
        if row.request is None or (row.has_secret and secret is None):
            return None
        return PackedRequest(row.request, secret)

    # The graph

    def skips(self, url: str) -> bool:
        """Whether an update of what is due takes the stored copy in place of a request."""
        return self.is_due and self._meta.updating and is_up_to_date(self._writer, url)

    def add_start(self, offer: Offer) -> None:
        self._add_seed(offer)
        if offer.scheduled:
            self._add_request(offer.scheduled, None)

    def _add_seed(self, offer: Offer) -> None:
        if url := graph_url(self._redactor().text(offer.url)):
            annotation = annotation_of(offer)
            found = self._judge.table.find(url, annotation.variant if annotation else "")
            if offer.scheduled or not found.verdict.reason:  # every run refuses it again
                self._recorder.add_seeds([Seed(found.id, None, annotation)])
            # One for each site, since `start` may yield millions.
            if (origin := urls.origin_of(url)) not in self._start_origins:
                self._start_origins.add(origin)
                self._meta.start_urls.append(url)

    def add_exchange(self, exchange: ScrapyExchange, *, keep_request: bool) -> None:
        facts, record = exchange.outcome, self._record_of(exchange)
        assert facts is not None
        if record is None:
            self.add_pageless(exchange, exchange.id, exchange.url[:200])
            for offer in exchange.offers:
                self._add_seed(offer)
        else:
            facts.problems += _problems(exchange)
            if redactor := self._redactor():
                redact_facts(facts, redactor)
            self._item_table.forget_request(exchange.id)  # if it is being retried
            copy = self._writer.copy_of(record.id)
            is_kept = copy and updates.keeps_copy(self._recorder, record, exchange, copy)
            if not is_kept:
                self._recorder.add_visit(record, facts, copy)
            for item in exchange.items:
                self.items.add(item, exchange.id, record.id)
        children = exchange.children
        for child in children:
            self._add_request(child, exchange.id)
        # It is needed again to be retried, or to make what could not be stored.
        is_needed = (
            facts.state == "failed"
            or not all(child.packed for child in children)
            or not all(item.entered for item in exchange.items)
        )
        self.requests.finish(exchange.id, keep_request=keep_request or is_needed)

    def add_pageless(self, made: ScrapyExchange | Starts, request: int | None, url: str) -> None:
        for item in made.items:
            self.items.add(item, request, NO_TASK)
        for source, message in _problems(made):
            self._writer.add_problem(url, source, self._redactor().text(message))

    def _record_of(self, exchange: ScrapyExchange) -> UrlRecord | None:
        url = graph_url(exchange.url)
        return self._judge.table.find(url, exchange.variant) if url else None

    def _add_request(self, exchange: ScrapyExchange, parent: int | None) -> None:
        record = self._record_of(exchange)
        public, secret = exchange.packed or (None, None)
        if secret:
            self.add_secret(f"request {exchange.id}", secret)
        row = ScrapyRequestRow(
            exchange.id,
            task=record.id if record else NO_TASK,
            url=exchange.url,
            variant=exchange.variant,
            parent=parent,
            key=exchange.key,
            fingerprint=exchange.fingerprint,
            request=public,
            has_secret=bool(secret),
        )
        self.requests.add(row)

    def commit(self) -> None:
        with database.explained(self.path):
            self._judge.take_admitted()
            self._judge.take_ready()  # Scrapy has the queue
            self._judge.trim()
            self.set_state("has secrets", bool(self.secrets))
            self._recorder.commit()

    @property
    def written_path(self) -> Path:
        """The crawl file, or its draft."""
        return self._writer.path

    def end_update(self, over_budget: Callable[[str], Verdict | None]) -> str | None:
        """The spider will make no more requests. Says why the draft is not to be published."""
        if not self._files.published:
            return None
        with database.explained(self.path):
            self._meta.updating = False
            updates.keep_unrequested(self._recorder, over_budget)
            unanswered = not self.settings.accept_loss and updates.why_unanswered(self._writer)
            return unanswered or loss.objection(self._writer, self.settings, self._meta)

    def end_run(
        self,
        stop: Stop,
        over_budget: Callable[[str], Verdict | None],
        requests: int,
        failure: str | None,
    ) -> None:
        table = self._judge.table
        has_failures = table.counts["failed"] or totals.stale_pages(self._writer)
        is_session_over = stop.reason == "done" and not has_failures
        if stop.reason == "done":
            # Our frontier has queued one more hop of a redirect loop than Scrapy requests.
            for url, variant in self.requests.still_queued():
                self._judge.conclude(table.find(url, variant), over_budget(url) or _NEVER_REQUESTED)
            stop = self._recorder.why_drained()
        self._meta.stop_reason, self._meta.stop_detail = stop
        if is_session_over:
            self._session.secrets.clear()
            self._item_table.forget_all()
        self.commit()
        reviews: list[Review] = [
            loss.PageLoss(self.settings).review,
            History(self.settings).review,
            updates.keep_previous,
        ]
        if failure and not self.settings.accept_loss:
            reviews = [lambda draft: failure]
        with database.explained(self.path):
            self._recorder.end_run(requests, None if self._meta.updating else reviews)
        if is_session_over:
            self._session.end()


def _problems(made: ScrapyExchange | Starts) -> list[PageProblem]:
    return [*(problem for item in made.items for problem in item.problems), *made.problems]
