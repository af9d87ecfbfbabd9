"""A Scrapy crawl that was stopped in format 2 resumes. The two sample files are never rewritten."""

import json
import shutil

import scrapy_sites
from format_sample import FORMATS


def test_the_sample_resumes(project, serve):
    # A loopback proxy answers for the site, so that the sample's URLs hold no port.
    routes = scrapy_sites.api(None)
    proxy = serve({"http://sample.test/search": routes["/search"], "*": routes["*"]})
    folder = project().copy_of("api")
    folder.add_addon("import os", f"os.environ['http_proxy'] = {proxy.origin!r}")
    for suffix in ("", "-session"):
        shutil.copy(FORMATS / f"2-scrapy.crawl{suffix}", folder / f"api.crawl{suffix}")
    folder.run("scrapy", "crawl", "api", "-a", "origin=http://sample.test", "-O", "items.jsonl")
    items = [json.loads(line) for line in folder.lines("items.jsonl")]
    assert [item["number"] for item in items if "number" in item] == list(range(5))
    assert [item for item in items if "id" in item] == [
        {
            "id": id,
            "seen": f"2020-01-{id + 1:02}",
            "details": f"http://sample.test/films/{id}",
            "cast": f"http://sample.test/films/{id}/cast",
        }
        for id in range(10)
    ]
    assert len(proxy.log) < 20  # of 25
