"""A crawl that fills every table. Run this module once for each new format."""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import asdict
from operator import itemgetter
from pathlib import Path

from loopback import Reply, Site, page, redirect

import linksieve
from linksieve.core.store.database import FORMAT_VERSION

FORMATS = Path(__file__).with_name("formats")
ROUTES = {
    "/robots.txt": Reply("User-agent: *\nDisallow: /private\n", type="text/plain"),
    "/sitemap.xml": Reply("/orphan\n", type="text/plain"),
    "/": page("/a?utm_source=x", "/b#nowhere", "/old", "/gone", "/private", "/cart", "/data"),
    "/a": page("/", "/c", "/logo.png", "/no-nutch", title="Café", body="<img src=/pic.png>"),
    "/b": page("/", title="Fails", body="<p id=here><link rel=stylesheet href=/a.css>"),
    "/a.css": Reply("p { background: url(/pic.png) }", type="text/css"),
    "/c": page("/too-deep"),
    "/old": redirect("/b"),
    "/data": Reply("{}", type="application/json"),
    "/orphan": page(),
    "/form": page(title="Posted"),
}
# A loopback proxy answers for the site, so that its URLs hold no port.
PROXIED = {f"http://sample.test{path}": reply for path, reply in ROUTES.items()}
SPIDER = """
from linksieve import BaseNodePlugin, CrawlSpider, FormRequest, LinkExtractor, Rule

class Tag(BaseNodePlugin):
    plugin_type = "on_node_created"

    def execute(self, context):
        context.user_data["tagged"] = True

class Sample(CrawlSpider):
    name = "sample"
    start_urls = ["http://sample.test/"]
    rules = [Rule(LinkExtractor(), callback="parse_page", follow=True)]
    custom_settings = {"plugins": [Tag()]}

    def parse_start_url(self, response):
        yield FormRequest(response.urljoin("/form"), formdata={"q": "1"}, callback=self.parse_page)

    def parse_page(self, response):
        title = response.css("title::text").get() if b"<title>" in response.body else None
        if title == "Fails":
            raise ValueError("on purpose")
        yield {"title": title}
"""
CONFIG = """
drop_params = ["utm_*"]
max_depth = 2
sitemap = true
check_links = true
keep_html = true
url_rules = [{ pattern = "/cart", should_scan = false }]
edge_rules = [{ target_pattern = "/$", action = "skip" }]
"""
NUTCH = "-/no-nutch\n+.\n"


def run(proxy, folder, *flags):
    """Crawl into `folder`/sample.crawl, or go on from it."""
    (folder / "spider.py").write_text(SPIDER)
    command = [sys.executable, "-m", "linksieve", "runspider", "spider.py", "-o", "items.jsonl"]
    command += ["--store", "sample.crawl", "--proxy", proxy.origin, "--delay", "0", "-q", *flags]
    subprocess.run(command, cwd=folder, check=True)


def contents(path):
    """All that can be read from a crawl file, as JSON has it."""
    with linksieve.open_graph(path) as graph:
        nodes = [*graph, *graph.skipped]
        found = {
            "nodes": [_fields_of(node) for node in nodes],
            "explanations": [_explained(graph, node.url) for node in nodes],
            "findings": in_order(map(_finding_fields, _single_findings(graph))),
            "lost": linksieve.what_if(graph, exclude=["/a$"]).lost,
            **{
                name: list(getattr(graph, name)) for name in ("links", "edges", "items", "problems")
            },
        }
    return json.loads(json.dumps(found))


def _fields_of(node):
    public = {name: value for name, value in vars(node).items() if name[0] != "_"}
    return {**public, "_source": None, "html": node.html}


def _single_findings(graph):
    """How findings are merged and ranked is not a matter of the format."""
    for finding in linksieve.audit_graph(graph).findings:
        yield from finding.occurrences or [finding]


def _finding_fields(finding):
    return {n: v for n, v in asdict(finding).items() if n not in ("pattern", "occurrences")}


def in_order(findings):
    return sorted(findings, key=itemgetter("kind", "url"))


def _explained(graph, url):
    """Times are said in the local zone. A link check's answer is among the findings."""
    fields = asdict(graph.explain(url))
    del fields["due"]
    fields["detail"] = fields["detail"] and re.sub(r" since .* after ", " after ", fields["detail"])
    return fields | {"response_status": None} if fields.pop("link_check") else fields


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "config.toml").write_text(CONFIG)
        (folder / "regex-urlfilter.txt").write_text(NUTCH)
        flags = ["--config", "config.toml", "--nutch-conf", "regex-urlfilter.txt"]
        proxy = Site(PROXIED | {"http://sample.test/c": page("/too-deep", title="Earlier")})
        run(proxy, folder, *flags)
        proxy.routes |= PROXIED
        run(proxy, folder, *flags, "--update")
        with closing(sqlite3.connect(folder / "sample.crawl", isolation_level=None)) as db:
            db.execute("""UPDATE meta SET value = '"/gone/conf"' WHERE key = 'nutch_path'""")
            db.execute("VACUUM")
        sample = shutil.copy(folder / "sample.crawl", FORMATS / f"{FORMAT_VERSION}.crawl")
    sample.with_suffix(".json").write_text(json.dumps(contents(sample), indent=1) + "\n")


if __name__ == "__main__":
    main()
