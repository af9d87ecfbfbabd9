"""What the jobs share: nginx, running and measuring whole processes, and printing tables."""

import importlib.util
import os
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

BENCH = Path(__file__).resolve().parent
# Not 127.0.0.1, so that the sites' links to other local ports are links to another host.
HOST = "127.3.0.1"
ENVIRONMENT = {name: v for name, v in os.environ.items() if not name.lower().endswith("_proxy")}
ENVIRONMENT["RES_OPTIONS"] = "attempts:0"  # so that glibc asks no name server
SLOW = 90  # seconds in all, after which a command is not run again

Command = Sequence[str | Path]


class Missing(Exception):
    """Something that a job needs is not installed. The message says how to get it."""


def program(name: str) -> str:
    if found := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
        return found
    raise Missing(f"{name} is missing: apt install {name}")


def need_module(name: str, extra: str) -> None:
    if importlib.util.find_spec(name) is None:
        raise Missing(f"{name} is missing: pip install -e '.[{extra}]'")


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="linksieve-bench-") as folder:
        yield Path(folder)


class Hit(NamedTuple):
    at: float
    status: int
    target: str
    type: str


class Nginx(NamedTuple):
    origin: str
    log: Path

    def forget(self) -> None:
        os.truncate(self.log, 0)

    def hits(self) -> Iterator[Hit]:
        with self.log.open() as lines:
            for line in lines:
                at, status, target, content_type = line.rstrip("\n").split("\t")
                yield Hit(float(at), int(status), target, content_type)

    def pages(self) -> list[Hit]:
        return [hit for hit in self.hits() if hit.status == 200 and hit.type == "text/html"]


@contextmanager
def nginx(directives: str, hosts: Sequence[str] = (HOST,)) -> Iterator[Nginx]:
    """One server on loopback, in a single process. Its origin is that of the first host."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with scratch() as folder:
        buffers = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{ worker_connections 4096; }}
            http {{
                {" ".join(f"{name}_temp_path {name};" for name in buffers)}
                types {{ text/html html; text/css css; }}
                default_type application/octet-stream;
                sendfile on; keepalive_requests 100000000; log_not_found off;
                log_format tabs '$msec\\t$status\\t$request_uri\\t$sent_http_content_type';
                access_log access.log tabs;
                server {{ {" ".join(f"listen {host}:{port};" for host in hosts)} {directives} }}
            }}""")
        command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with running(command, folder) as server:
            wait_until((folder / "nginx.pid").exists, server)
            yield Nginx(f"http://{hosts[0]}:{port}", folder / "access.log")


@contextmanager
def running(command: Command, folder: Path) -> Iterator[psutil.Popen]:
    """The process is ended with the block. Its messages are shown only if the block fails."""
    with (
        tempfile.TemporaryFile("w+") as messages,
        psutil.Popen(
            command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=messages
        ) as process,
    ):
        try:
            yield process
        except RuntimeError:
            messages.seek(0)
            print(messages.read(), end="", file=sys.stderr)
            raise
        finally:
            if process.poll() is None:
                process.terminate()


def wait_until(condition: Callable[[], object], process: psutil.Popen) -> None:
    while not condition():
        if process.poll() is not None:
            raise RuntimeError(f"{process.args} ended early, with status {process.returncode}")
        time.sleep(0.02)


def family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


class Timing(NamedTuple):
    """Seconds, of a whole process. Its CPU includes that of the workers it has waited for."""

    wall: float
    cpu: float


def timed(
    command: Command,
    folder: Path,
    environment: Mapping[str, str] = ENVIRONMENT,
    statuses: Sequence[int] = (0,),
) -> Timing:
    def children_cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    began = Timing(time.perf_counter(), children_cpu())
    done = subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    if done.returncode not in statuses:
        raise RuntimeError(f"{command} gave status {done.returncode}:\n{done.stderr.decode()}")
    return Timing(time.perf_counter() - began.wall, children_cpu() - began.cpu)


def alternating(
    names: Iterable[str], run: Callable[[str], Timing], rounds: int
) -> dict[str, list[Timing]]:
    """Run each in turn, since a shared machine's speed drifts. A slow one gets fewer rounds."""
    timings: dict[str, list[Timing]] = {name: [] for name in names}
    for _ in range(rounds):
        for name, taken in timings.items():
            if sum(each.wall for each in taken) < SLOW:
                taken.append(run(name))
    return timings


def median_ratio(these: Sequence[Timing], those: Sequence[Timing], of: str = "wall") -> float:
    """The median of the rounds' ratios."""
    pairs = zip(these, those, strict=False)
    return statistics.median(getattr(a, of) / getattr(b, of) for a, b in pairs)


def comparison(subject: str, timings: Mapping[str, Sequence[Timing]]) -> None:
    """A table of medians, and of each one's ratios to the checkout."""
    ours = timings["checkout"]

    def row(name: str, taken: Sequence[Timing]) -> Sequence[object]:
        wall, cpu = (statistics.median(column) for column in zip(*taken, strict=True))
        if name == "checkout":
            return name, len(taken), wall, cpu, "", "", ""
        ratios = [a.wall / b.wall for a, b in zip(taken, ours, strict=False)]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        of_cpu = median_ratio(taken, ours, "cpu")
        return name, len(taken), wall, cpu, statistics.median(ratios), spread, of_cpu

    heads = ("Rounds", "Seconds", "CPU seconds of all processes", "Time against the checkout")
    rows = (row(*each) for each in timings.items())
    table((subject, *heads, "Single rounds", "CPU against the checkout"), rows)


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def measured(command: Command, folder: Path) -> Usage:
    """Memory is the sum of each process's own peak, so it errs on the high side."""
    peaks: dict[int, int] = {}
    began = time.perf_counter()
    with running(command, folder) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess, OSError):  # one has just ended
                for member in family(process):
                    status = Path(f"/proc/{member.pid}/status").read_text()
                    if peak := status.partition("VmHWM:")[2].split()[:1]:
                        peaks[member.pid] = int(peak[0]) * 1024
            # Often at first, or the peak of a short run could come after the last look.
            time.sleep(min(0.1, (time.perf_counter() - began) / 50))
        if process.returncode:
            raise RuntimeError(f"{command} gave status {process.returncode}")
    return Usage(time.perf_counter() - began, sum(peaks.values()) / 1e6)


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows are printed as they come, since some take minutes."""
    for part in ([heads, ["---"] * len(heads)], rows):
        for row in part:
            cells = (f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in row)
            print(f"| {' | '.join(cells)} |", flush=True)
    print()
