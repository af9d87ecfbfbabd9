"""A crawl that notes its coordinator's CPU time: python pooled_crawl.py SETTINGS_JSON OUT"""

import importlib
import json
import sys
import time
from pathlib import Path

from linksieve import BaseNodePlugin, NodePluginContext, NodePluginType, crawl


class Heavy(BaseNodePlugin):
    """A fixed amount of work that holds the GIL, as a classifier's would."""

    plugin_type = NodePluginType.ON_HTML_PARSED

    def execute(self, context: NodePluginContext) -> None:
        context.user_data["score"] = sum(number * number % 7 for number in range(300_000))


if __name__ == "__main__":
    settings = json.loads(sys.argv[1])
    if "cluster" in settings:
        importlib.import_module("distributed")  # a cost of starting, not of a page
    plugins = [Heavy()] if settings.pop("heavy") else []
    began = time.process_time()
    # A cluster is given more to do at once than one loopback host is by default.
    crawl(plugins=plugins, concurrency=128, per_domain=128, **settings)
    Path(sys.argv[2]).write_text(str(time.process_time() - began))
