import logging
import re

from loopback import page

import linksieve


def test_the_library_logs_under_its_name_and_installs_no_handler(serve, caplog):
    site = serve({"/": page("/a.pdf")})
    with caplog.at_level(logging.DEBUG, "linksieve"):
        linksieve.crawl(site.url())
    loggers = {record.name for record in caplog.records if record.name.startswith("linksieve")}
    assert loggers == {"linksieve.requests", "linksieve.verdicts"}
    assert not any(logging.getLogger(name).handlers for name in ("linksieve", *loggers))


def test_v_shows_each_request_and_vv_each_verdict(serve, cli):
    site = serve({"/": page("/a.pdf")})
    requests = cli("crawl", site.url(), "-v", "-q").stderr
    assert re.sub(r"\d+ ms", "T", requests).splitlines() == [
        f"404 {site.url('/robots.txt')} (T)",
        f"200 {site.url()} (T)",
    ]
    verdicts = cli("crawl", site.url(), "-vv", "-q", "--fresh").stderr
    assert f"skipped {site.url('/a.pdf')} (extension: .pdf is in skip_extensions)" in verdicts
