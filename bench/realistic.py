"""A job like real work: many hosts with TLS, gzip, latency, a delay, and heavy pages."""

import asyncio
import gzip
import re
import ssl
import tarfile
import threading
import zlib
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path

from builds import CHECKOUT
from doc_sites import FOLDERS
from harness import (
    BENCH,
    Command,
    Missing,
    Timing,
    alternating,
    comparison,
    need_module,
    scratch,
    timed,
)
from real_sites import scrapy

HOSTS, PAGES_EACH = 500, 20
LATENCY, DELAY = 0.05, 0.1  # seconds; together they would allow over 3,000 pages a second
IN_FLIGHT = 256
ROUNDS = 3
CRAWL = f"crawl --urls starts.txt --ca-file ca.pem --delay {DELAY} --store site.crawl --quiet"
WEB_PAGES = CHECKOUT.parent / "shared/checks/content/pages.tar.xz"

Target = Callable[[int, list[str]], str]  # of a link, given its hash and the hosts' origins

_REFERENCE = re.compile(rb"""\b(href|src)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""", re.IGNORECASE)
# What would make one crawler leave a page's links, or the page, where another does not.
_DIRECTIVE = re.compile(rb"http-equiv|nofollow|(?<=<)base\b", re.IGNORECASE)


def source_pages() -> list[bytes]:
    """Real web pages where they are at hand, or else those of a documentation site."""
    if WEB_PAGES.exists():
        with tarfile.open(WEB_PAGES) as archive:
            return [archive.extractfile(f).read() for f in archive if f.name.endswith(".html")]
    if pages := sorted(FOLDERS["python3.11-doc"].rglob("*.html")):
        return [page.read_bytes() for page in pages]
    raise Missing("python3.11-doc is missing: apt install python3.11-doc")


def within_host(number: int, origins: list[str]) -> str:
    """Three links in four lead to pages of the same host, and the rest to a name that is none."""
    return f"/{number % PAGES_EACH}" if number >> 30 else f"https://elsewhere.invalid/{number}"


def relinked(page: bytes, target: Callable[[int], str]) -> bytes:
    def replace(match: re.Match[bytes]) -> bytes:
        number = zlib.crc32(match[2])
        if match[1].lower() == b"href":
            return b'href="%s"' % target(number).encode()
        return b'%s="https://elsewhere.invalid/%d"' % (match[1], number)

    return _DIRECTIVE.sub(b"x", _REFERENCE.sub(replace, page))


def response(html: bytes) -> bytes:
    body = gzip.compress(html, 6)
    head = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Encoding: gzip"
    return f"{head}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


@contextmanager
def tls_hosts(
    pages: list[bytes], folder: Path, target: Target = within_host, hosts: int = HOSTS
) -> Iterator[list[str]]:
    """Writes starts.txt and ca.pem, and gives the log of requests."""
    import trustme
    import uvloop

    log: list[str] = []
    index = response(b"".join(b'<a href="/%d">Page</a>' % number for number in range(PAGES_EACH)))
    not_found = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"

    async def serve(host: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, OSError):  # the client has closed
            while True:
                path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
                log.append(f"{host}{path}")
                await asyncio.sleep(LATENCY)
                if writer.is_closing():
                    break
                if path[1:].isdecimal():
                    writer.write(packed[(host * PAGES_EACH + int(path[1:])) % len(packed)])
                else:
                    writer.write(index if path == "/" else not_found)
        writer.close()

    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    loop, servers, origins = uvloop.new_event_loop(), [], []
    for host in range(hosts):
        address = str(IPv4Address("127.2.0.1") + host)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(address).configure_cert(context)
        listen = asyncio.start_server(partial(serve, host), address, 0, ssl=context)
        servers.append(loop.run_until_complete(listen))
        origins.append(f"https://{address}:{servers[-1].sockets[0].getsockname()[1]}")
    (folder / "starts.txt").write_text("".join(f"{origin}/\n" for origin in origins))
    packed = [response(relinked(page, partial(target, origins=origins))) for page in pages]
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield log
    finally:
        for server in servers:
            loop.call_soon_threadsafe(server.close)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


def realistic(options: Namespace) -> None:
    """500 hosts with TLS, gzip, 50 ms of latency and a delay, and enough pages to fill the CPU."""
    need_module("trustme", "bench")
    need_module("uvloop", "bench")
    commands: dict[str, Command] = {
        build.name: build.linksieve(*CRAWL.split(), "--concurrency", str(IN_FLIGHT), "--fresh")
        for build in options.builds
    }
    if options.peers:
        settings = [f"DOWNLOAD_DELAY={DELAY}", "RANDOMIZE_DOWNLOAD_DELAY=0", "ROBOTSTXT_OBEY=1"]
        settings += [f"CONCURRENT_REQUESTS={IN_FLIGHT}"]
        settings += ["SCHEDULER_PRIORITY_QUEUE=scrapy.pqueues.DownloaderAwarePriorityQueue"]
        arguments = ["-a", "starts=starts.txt", "-a", r"within=^https://127\.2\."]
        arguments += [f"--set={setting}" for setting in settings]
        commands["Scrapy"] = scrapy(BENCH / "peer_scrapy.py", *arguments)
    paths = ["robots.txt", "", *range(PAGES_EACH)]
    expected = sorted(f"{host}/{path}" for host in range(HOSTS) for path in paths)
    pages = source_pages()
    size = sum(map(len, pages)) // len(pages) // 1000
    print(f"{HOSTS * PAGES_EACH:,} pages of {size} kB on average, from {len(pages)} sources.\n")
    with scratch() as folder, tls_hosts(pages, folder) as log:

        def once(name: str) -> Timing:
            log.clear()
            taken = timed(commands[name], folder)
            if sorted(log) != expected:
                odd = min(set(log) ^ set(expected), default="a repeat")
                raise RuntimeError(f"{name}: {len(log):,} requests, not {len(expected):,}: {odd}")
            return taken

        comparison("Crawler", alternating(commands, once, options.rounds or ROUNDS))
