"""Remembering which response of each page is archived, so that an update can refer to it."""

import json

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.errors import InputError, require
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.store.writer import Writer
from linksieve.extensions.warc.hook import Original, WarcHook

_NAME = "warc"  # its state has the `Original` of each task


class WarcOutput(Extension):
    async def check(self, plan: Plan) -> None:
        if (folder := plan.settings.warc) is None:
            return
        require("warcio", "warc")
        if plan.local_servers:
            raise InputError("warc is for a site on a server, and not for a folder")
        may_log_in = plan.meta.credentials or plan.links_are_chosen or plan.settings.plugins
        self.page_hook = WarcHook(folder.absolute(), is_private=bool(may_log_in))
        if not (plan.is_new or plan.begins_update or plan.stored.settings.get("warc")):
            plan.warnings.append("the pages of earlier runs are not archived until an update")

    def outdate(self, plan: Plan, writer: Writer) -> None:
        if plan.settings.warc is None:  # the archive will miss this run's changes
            writer.forget_extension_state(_NAME)

    def prepare(self, record: UrlRecord, task: FetchTask) -> None:
        if original := self.crawl.store.extension_value(_NAME, str(record.id)):
            task.contexts[Original] = Original(*json.loads(original))
        elif self.page_hook:
            task.validators = None  # a 304 would leave the archive without the page

    def recorded(self, record: UrlRecord, result: FetchResult) -> None:
        if original := (result.contexts or {}).get(Original):
            self.crawl.store.set_extension_state(_NAME, str(record.id), json.dumps(original))
        elif self.page_hook:
            self.crawl.store.forget_extension_state(_NAME, str(record.id))
