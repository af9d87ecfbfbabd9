"""Jobs with many slow hosts, each a loopback address of its own."""

import asyncio
import itertools
import resource
import socket
import struct
import threading
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import IPv4Address
from pathlib import Path

from builds import Build
from harness import Command, Missing, family, running, scratch, table, timed, wait_until

LATENCY, DELAY = 0.1, 1.0
BUSY_HOSTS, PAGES_EACH = 200, 30
IDLE_HOSTS, IDLE_SECONDS = 10_000, 10
SO_TIMESTAMPNS = 35  # Linux; the kernel's time of arrival does not depend on this server's load

_PAGE = "".join(f'<a href="/{number}">A page</a>' for number in range(PAGES_EACH))
_FOUND = (
    f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {len(_PAGE)}\r\n\r\n{_PAGE}"
)
_NOT_FOUND = "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"

Arrivals = dict[str, list[float]]


@contextmanager
def timed_hosts(
    first: str, count: int, respond: Callable[[str, str], str]
) -> Iterator[tuple[list[str], Arrivals]]:
    """Their origins, and when each host got each request. `respond` is given a host and a path."""
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most_files < count + 2000:
        raise Missing(f"too few open files are allowed: ulimit -Hn {count + 2000}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    arrivals: Arrivals = defaultdict(list)
    loop = asyncio.new_event_loop()

    def accept(listener: socket.socket) -> None:
        connection = listener.accept()[0]
        loop.add_reader(connection, read, connection, listener.getsockname()[0])

    def read(connection: socket.socket, host: str) -> None:
        request = b""
        with suppress(ConnectionError):
            request, stamps, *_ = connection.recvmsg(65536, 64)
        if not request:
            loop.remove_reader(connection)
            connection.close()
            return
        whole, nanoseconds = struct.unpack("ll", stamps[0][2])
        arrivals[host].append(whole + nanoseconds / 1e9)
        loop.call_later(LATENCY, answer, connection, respond(host, request.split()[1].decode()))

    def answer(connection: socket.socket, response: str) -> None:
        with suppress(OSError):  # the crawl was ended meanwhile
            connection.sendall(response.encode())

    with ExitStack() as stack:
        stack.callback(loop.close)
        origins = []
        for number in range(count):
            host = str(IPv4Address(first) + number)
            listener = stack.enter_context(socket.create_server((host, 0)))
            listener.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
            loop.add_reader(listener, accept, listener)
            origins.append(f"http://{host}:{listener.getsockname()[1]}")
        server = threading.Thread(target=loop.run_forever)
        server.start()
        stack.callback(server.join)
        stack.callback(loop.call_soon_threadsafe, loop.stop)
        yield origins, arrivals


@contextmanager
def slow_hosts(build: Build, count: int, folder: Path) -> Iterator[tuple[Command, Arrivals]]:
    """The command that crawls them, and when each host got each request."""

    def respond(_host: str, path: str) -> str:
        return _NOT_FOUND if path == "/robots.txt" else _FOUND

    with timed_hosts("127.1.0.1", count, respond) as (origins, arrivals):
        (folder / "starts.txt").write_text("".join(f"{origin}/0\n" for origin in origins))
        yield build.linksieve("crawl", "--urls", "starts.txt", "--quiet"), arrivals


def hosts(_options: Namespace, build: Build) -> None:
    """How much of what politeness allows is used."""
    with scratch() as folder, slow_hosts(build, BUSY_HOSTS, folder) as (command, arrivals):
        timed([*command, "--delay", str(DELAY)], folder)
    if [len(times) for times in arrivals.values()] != [PAGES_EACH + 1] * BUSY_HOSTS:
        raise RuntimeError("not every host was asked once for each page and for robots.txt")
    moments = [moment for times in arrivals.values() for moment in times]
    # From the first robots.txt to the last page, each host had a delay to wait before each page.
    rate = BUSY_HOSTS * PAGES_EACH / (max(moments) - min(moments))
    share = rate / (BUSY_HOSTS / DELAY)
    gap = min(b - a for times in arrivals.values() for a, b in itertools.pairwise(times))
    rows = [
        (f"Pages a second from {BUSY_HOSTS} hosts", rate),
        ("Share of what the delay permits", f"{share:.1%}"),
        ("Smallest gap at any host, s", f"{gap:.4f}"),
    ]
    table(("Measure", "Value"), rows)


def idle(_options: Namespace, build: Build) -> None:
    """The cost of hosts that are all waiting on their delays."""
    with (
        scratch() as folder,
        slow_hosts(build, IDLE_HOSTS, folder) as (command, arrivals),
        running([*command, "--delay", "3600"], folder) as crawl,
    ):
        wait_until(lambda: len(arrivals) == IDLE_HOSTS, crawl)
        time.sleep(3)  # for the last robots.txt to be stored

        def cpu() -> float:
            return sum(sum(member.cpu_times()[:2]) for member in family(crawl))

        before = cpu()
        time.sleep(IDLE_SECONDS)
        used = cpu() - before
        if crawl.poll() is not None or sum(map(len, arrivals.values())) != IDLE_HOSTS:
            raise RuntimeError("the crawl was not waiting")
    row = (f"{IDLE_HOSTS:,}", IDLE_SECONDS, used, f"{used / IDLE_SECONDS:.1%}")
    table(("Hosts waiting", "Seconds watched", "CPU seconds", "Of one core"), [row])
