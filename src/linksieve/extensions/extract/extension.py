"""Extracting fields during a crawl, and again from its file when the fields change."""

import json

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.engine.recorder import Stop
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.parse.markup import parse
from linksieve.core.store import items, refresh
from linksieve.core.store.writer import Writer
from linksieve.extensions.extract.fields import Extracted, ItemSpec
from linksieve.extensions.extract.hook import NAME, FieldHook, WantedFields
from linksieve.extensions.extract.rules import FieldRules


class FieldExtraction(Extension):
    """Its state is the fingerprint of the fields with which each page was read."""

    async def check(self, plan: Plan) -> None:
        self._rules = FieldRules(plan.settings)
        self.page_hook = FieldHook(self._rules.specs)

    def outdate(self, plan: Plan, writer: Writer) -> None:
        if not plan.rules_changed:
            return
        fingerprints = writer.extension_state(NAME)
        to_fetch = []
        for task, url, _ in refresh.fetched_pages(writer):
            spec = self._rules.spec_for(plan.sieve.ruling(url).rule_index)
            if fingerprints.get(str(task)) == (spec and spec.fingerprint):
                continue
            html = writer.html_of(task) if spec else None
            # A spider's items are stored with ours, and only its callback can make them again.
            if plan.links_are_chosen or (spec and html is None):
                to_fetch.append(task)
                continue
            found = spec.extract(parse(html or ""), url) if spec else Extracted([], [])
            items.replace(writer, task, map(json.dumps, found.items), NAME)
            for message in found.problems:
                writer.add_problem(url, NAME, message, task)
            _note(writer, task, spec)
        refresh.outdate(writer, to_fetch)

    def prepare(self, record: UrlRecord, task: FetchTask) -> None:
        if spec := self._spec_for(record):
            task.contexts[WantedFields] = WantedFields(spec.fingerprint, record.url)

    def recorded(self, record: UrlRecord, result: FetchResult) -> None:
        spec = self._spec_for(record) if result.facts.state == "fetched" else None
        _note(self.crawl.store, record.id, spec)

    async def closed(self, stop: Stop) -> None:
        if stop.reason != "interrupted":
            for result in self._rules.yields(items.marked_by(self.crawl.store, NAME)):
                for warning in result.warnings():
                    self.crawl.warn(warning)

    def _spec_for(self, record: UrlRecord) -> ItemSpec | None:
        return self._rules.spec_for(record.ruling_by(self.crawl.plan.sieve).rule_index)


def _note(writer: Writer, task: int, spec: ItemSpec | None) -> None:
    if spec:
        writer.set_extension_state(NAME, str(task), spec.fingerprint)
    else:
        writer.forget_extension_state(NAME, str(task))
