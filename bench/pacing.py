"""What politeness costs, and what `--delay auto` wins back."""

import statistics
import threading
import time
from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from builds import Build
from doc_sites import FOLDERS
from harness import HOST, Timing, alternating, median_ratio, nginx, scratch, table, timed

AUTO_SECONDS = 60


def paced(options: Namespace, build: Build) -> None:
    """100 hosts, each with the first level of postgresql-doc-15: a short delay against none."""
    hosts = [f"127.3.1.{number}" for number in range(1, 101)]
    with nginx(f"root {FOLDERS['postgresql-doc-15']};", hosts) as server, scratch() as folder:
        starts = [server.origin.replace(hosts[0], host) + "/index.html" for host in hosts]
        command = build.linksieve("crawl", *starts, "--max-depth=1", "--fresh", "--quiet")
        fetched = set()

        def once(delay: str) -> Timing:
            server.forget()
            taken = timed([*command, "--delay", delay], folder)
            fetched.add(len(server.pages()))
            return taken

        timings = alternating(["0", "0.01"], once, options.rounds or 5)
    if len(fetched) > 1:
        raise RuntimeError(f"the runs fetched different numbers of pages: {sorted(fetched)}")
    ratio = median_ratio(timings["0.01"], timings["0"])
    seconds = (statistics.median(each.wall for each in taken) for taken in timings.values())
    heads = ("Pages", "No delay, s", "--delay 0.01, s", "Times as long")
    table(heads, [(fetched.pop(), *seconds, ratio)])


@contextmanager
def rate_limited(rate: int) -> Iterator[tuple[str, list[int]]]:
    """An endless site that gives 429 once it has served `rate` requests in the last second."""
    served: deque[float] = deque(maxlen=rate)
    statuses: list[int] = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version, wbufsize = "HTTP/1.1", -1

        def do_GET(self) -> None:
            now = time.monotonic()
            is_over = len(served) == rate and now - served[0] < 1
            served.extend([] if is_over else [now])
            statuses.append(429 if is_over else 200)
            body = "".join(f"<a href=/{len(statuses)}-{n}>x</a>" for n in range(3)).encode()
            self.send_response_only(statuses[-1])
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://{HOST}:{server.server_address[1]}/", statuses
        finally:
            server.shutdown()


def auto(_options: Namespace, build: Build) -> None:
    """--delay auto for a minute, from its start, on a server that gives 429 above a rate."""

    def row(rate: int) -> tuple[object, ...]:
        with rate_limited(rate) as (start, statuses), scratch() as folder:
            flags = ["--delay=auto", f"--time-limit={AUTO_SECONDS}", "--quiet"]
            timed(build.linksieve("crawl", start, *flags), folder)
        used, refused = (
            statuses.count(200) / (rate * AUTO_SECONDS),
            statuses.count(429) / len(statuses),
        )
        return rate, f"{used:.0%}", f"{refused:.1%}"

    table(("The server's rate, a second", "Used", "Refused"), map(row, (4, 10, 18)))
