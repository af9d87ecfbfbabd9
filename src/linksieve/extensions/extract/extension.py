"""Extracting fields during a crawl, and again from its file when the fields change."""

import json
from collections.abc import Sequence

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.publishing import Draft
from linksieve.core.engine.recorder import Stop
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.parse.facts import Extras
from linksieve.core.parse.markup import parse
from linksieve.core.rules.file_types import JSON, may_be_json
from linksieve.core.store import items, refresh, runs
from linksieve.core.store.reader import Reader
from linksieve.core.store.writer import Writer
from linksieve.extensions.extract import collapse
from linksieve.extensions.extract.fields import Extracted, Item, ItemSpec
from linksieve.extensions.extract.hook import NAME, FieldHook, WantedFields
from linksieve.extensions.extract.queries import FieldPage
from linksieve.extensions.extract.rules import EMPTY, FieldRules

_JSON = int(Extras.JSON)  # flag arithmetic is slow


class FieldExtraction(Extension):
    """Its state is the fingerprint of the selectors with which each response was read."""

    async def check(self, plan: Plan) -> None:
        self._rules = FieldRules(plan.settings, plan.sieve)
        plan.meta[items.KEYS] = self._rules.keys
        has_accept = "accept" in map(str.lower, plan.settings.headers)
        self.page_hook = FieldHook(self._rules.specs, may_set_accept=not has_accept)

    def outdate(self, plan: Plan, writer: Writer) -> None:
        if not (plan.rules_changed or plan.begins_update):
            return
        fingerprints = writer.extension_state(NAME)
        is_update, to_fetch = plan.meta.updating or plan.resumes_draft, []
        for task, url, is_page, media_type in items.responses(writer):
            spec = self._rules.spec_at(url)
            old, new = fingerprints.get(str(task), ""), spec.fingerprint if spec else ""
            reads_json = bool(spec and spec.reads_json)
            if old == new or not (is_page or (reads_json and may_be_json(media_type))):
                continue
            is_other_state = not is_page or (media_type == JSON and not reads_json)
            has_other_links = old.partition(":")[2] != new.partition(":")[2]
            # A spider's items are stored with ours, and only its callback can make them again.
            needs_response = is_other_state or has_other_links or plan.links_are_chosen
            page = stored_page(writer, task, url) if spec and not needs_response else None
            if needs_response or (spec and page is None):
                to_fetch.append(task)
                continue
            found = spec.extract(page) if spec and page else Extracted([], [], [])
            # Selectors for a new design find nothing in an old copy, so its items await the page.
            if is_update and spec and _empties(spec, items.of_page(writer, task), found.items):
                to_fetch.append(task)
                continue
            items.replace(writer, task, map(json.dumps, found.items), NAME)
            for message in found.problems:
                writer.add_problem(url, NAME, message, task)
            _note(writer, task, spec)
        refresh.outdate(writer, to_fetch)

    def prepare(self, record: UrlRecord, task: FetchTask) -> None:
        if spec := self._spec_for(record):
            task.contexts[WantedFields] = WantedFields(spec.fingerprint, record.url)
            task.extras |= _JSON * spec.reads_json
            task.purpose = "page" if spec.reads_json else task.purpose

    def recorded(self, record: UrlRecord, result: FetchResult) -> None:
        has_body = result.facts.state in ("fetched", "not_html")
        _note(self.crawl.store, record.id, self._spec_for(record) if has_body else None)

    async def closed(self, stop: Stop) -> None:
        if stop.reason != "interrupted":
            for result in self._rules.yields(items.by_page(self.crawl.store)):
                for warning in result.warnings():
                    self.crawl.warn(warning)

    def review(self, draft: Draft) -> str | None:
        settings, meta = self.crawl.plan.settings, draft.meta
        is_accepted = settings.accept_loss or meta.accepts_loss or settings.max_loss >= 1
        if is_accepted or draft.run.kind not in runs.UPDATES:
            return None
        objection = collapse.objection(
            draft.published, draft.writer, self._rules, settings.max_loss
        )
        meta.awaits_fields = objection is not None
        return objection

    def _spec_for(self, record: UrlRecord) -> ItemSpec | None:
        return self._rules.spec_for(record.ruling_by(self.crawl.plan.sieve).rule_index)


def stored_page(reader: Reader, task: int, url: str) -> FieldPage | None:
    """None if its HTML was not kept."""
    html = reader.html_of(task)
    return None if html is None else FieldPage(parse(html), url, items.language_of(reader, task))


def _empties(spec: ItemSpec, old: Sequence[Item], new: Sequence[Item]) -> bool:
    def has(found: Sequence[Item], name: str) -> bool:
        return any(item.get(name) not in EMPTY for item in found)

    return any(has(old, field.name) and not has(new, field.name) for field in spec.fields)


def _note(writer: Writer, task: int, spec: ItemSpec | None) -> None:
    if spec:
        writer.set_extension_state(NAME, str(task), spec.fingerprint)
    else:
        writer.forget_extension_state(NAME, str(task))
