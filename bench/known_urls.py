"""A crawl that knows far more URLs than it has fetched, as most large ones do."""

import time
from argparse import Namespace

from builds import Build
from harness import at_most, nginx, scratch, seconds_and_megabytes, table

LINKS = 200  # on each page, all new


def known(options: Namespace, build: Build) -> None:
    """Memory, and the time to resume, with millions of URLs in the queue."""
    pages = options.millions * 10**6 // LINKS
    links = "".join(f"<a href={number}/>x</a>" for number in range(LINKS))
    directives = f"""location = /robots.txt {{ return 404; }}
        location / {{ default_type text/html; return 200 "{links}"; }}"""
    with nginx(directives) as server, scratch() as folder:
        command = build.linksieve(
            "crawl", f"{server.origin}/catalogue/shelves/", "--store", "site.crawl"
        )
        seconds, megabytes = seconds_and_megabytes([*command, f"--max-pages={pages}"], folder)
        resumed_at = time.time()
        again, more = seconds_and_megabytes([*command, f"--max-pages={pages + 100}"], folder)
        hits = server.pages()
        if not len(hits) == len({hit.target for hit in hits}) == pages + 100:
            raise RuntimeError(f"{len(hits):,} requests were made for {pages + 100:,} pages")
        resume, peak = hits[pages].at - resumed_at, max(megabytes, more)
        rows = [
            ("Seconds to crawl", seconds, ""),
            ("Peak memory of all processes, MB", round(peak), at_most(peak, 400)),
            ("Seconds from resuming to the first request", resume, at_most(resume, 3)),
            ("Seconds to resume, fetch 100 pages and print the summary", again, ""),
            ("The crawl file, MB", (folder / "site.crawl").stat().st_size // 10**6, ""),
        ]
    table((f"{options.millions} million known URLs", "Value", "Target"), rows)
