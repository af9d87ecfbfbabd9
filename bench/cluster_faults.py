"""Shards on a real Dask cluster that loses one worker with its folder, and has another cut off.

The scheduler and the sites are in a new network namespace, and each of three workers in another.
It needs Linux, iproute2, and root or user namespaces. No packet can leave those namespaces.
"""

import itertools
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from distributed import Client
from harness import family, program, running, scratch, table, timed, wait_until
from many_hosts import timed_hosts

import linksieve

HOSTS, PAGES_EACH, SHARDS = 24, 200, 6
DELAY, CUT_OFF_FOR = 0.5, 45  # seconds
GATEWAY, SCHEDULER, SITES = "10.77.0.254", "10.77.0.1", "10.88.0"
DASK = [sys.executable, "-m", "dask"]
NO_DASHBOARD = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def ip(*commands: str, inside: str = "") -> None:
    for command in commands:
        subprocess.run(
            [program("ip"), *["-n", inside] * bool(inside), *command.split()], check=True
        )


def make_network(names: list[str]) -> None:
    subprocess.run(["mount", "-t", "tmpfs", "none", "/run"], check=True)  # for the names
    ip("link set lo up", f"route add local {SITES}.0/24 dev lo", "link add hub up type bridge")
    ip(f"address add {GATEWAY}/24 dev hub", f"address add {SCHEDULER}/24 dev hub")
    for number, name in enumerate(names, 11):
        ip(f"netns add {name}", f"link add {name} up master hub type veth peer eth0 netns {name}")
        ip("link set lo up", "link set eth0 up", inside=name)
        ip(f"address add 10.77.0.{number}/24 dev eth0", inside=name)
        ip(f"route add {SITES}.0/24 via {GATEWAY}", inside=name)


def respond(origins: list[str], host: str, path: str) -> str:
    """Each page links to two of its own host, and to one of any."""
    rng, status, head = random.Random(host + path), "200 OK", "Content-Type: text/html"
    elsewhere = f"{rng.choice(origins)}/{rng.randrange(PAGES_EACH)}"
    links = [f"/{rng.randrange(PAGES_EACH)}", f"/{rng.randrange(PAGES_EACH)}", elsewhere]
    body = "".join(f'<a href="{link}">A page</a>' for link in links)
    if path == "/robots.txt":
        body = "User-agent: *\nDisallow: /13"
    elif path != "/0" and rng.random() < 0.1:
        status, head, body = "301 Moved", f"Location: {elsewhere}", ""
    return f"HTTP/1.1 {status}\r\n{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}"


def graph_of(store: Path) -> object:
    with linksieve.open_graph(store) as graph:
        nodes = {(n.url, n.state, n.reason, n.detail, n.depth) for n in (*graph, *graph.skipped)}
        return nodes, sorted(graph.links), sorted(graph.edges)


def start_cluster(stack: ExitStack, folder: Path, names: list[str]) -> list[psutil.Popen]:
    stack.enter_context(running([*DASK, "scheduler", "--host", SCHEDULER, *NO_DASHBOARD], folder))
    workers = []
    for number, name in enumerate(names, 11):
        (home := folder / name).mkdir()
        command = [program("ip"), "netns", "exec", name, *DASK, "worker", f"{SCHEDULER}:8786"]
        command += ["--host", f"10.77.0.{number}", "--local-directory", home, *NO_DASHBOARD]
        command += ["--no-nanny", "--nthreads", "1"]
        workers.append(stack.enter_context(running(command, home)))
    with Client(f"{SCHEDULER}:8786", timeout=60) as client:
        client.wait_for_workers(len(workers), timeout=60)
    return workers


def main() -> None:
    make_network(names := ["killed", "cut", "sound"])
    origins: list[str] = []
    with ExitStack() as stack:
        folder = stack.enter_context(scratch())
        served = timed_hosts(f"{SITES}.1", HOSTS, lambda *asked: respond(origins, *asked))
        found, arrivals = stack.enter_context(served)
        origins += found

        def requests() -> int:
            return sum(map(len, list(arrivals.values())))

        crawl = [sys.executable, "-m", "linksieve", "crawl", *(f"{each}/0" for each in origins)]
        timed([*crawl, "--store", "one.crawl", "--delay", "0"], folder)
        needed = requests()
        arrivals.clear()

        killed, cut, sound = start_cluster(stack, folder, names)
        crawl += ["--store", "many.crawl", "--delay", str(DELAY), "--shards", str(SHARDS)]
        began = time.monotonic()
        crawling = stack.enter_context(running([*crawl, "--cluster", f"{SCHEDULER}:8786"], folder))
        wait_until(lambda: requests() > needed / 10, crawling)
        shards = [len(worker.children()) for worker in (killed, cut, sound)]
        for process in family(killed):
            process.kill()
        shutil.rmtree(folder / "killed")
        wait_until(lambda: requests() > needed / 3, crawling)
        ip(f"route add blackhole {SCHEDULER}", inside="cut")  # it can still reach the sites
        time.sleep(CUT_OFF_FOR)
        ip(f"route del blackhole {SCHEDULER}", inside="cut")
        status, seconds = crawling.wait(600), time.monotonic() - began
        time.sleep(3)
        left = sum(len(worker.children()) for worker in (cut, sound) if worker.poll() is None)
        is_same = graph_of(folder / "many.crawl") == graph_of(folder / "one.crawl")
    gap = min(b - a for times in arrivals.values() for a, b in itertools.pairwise(sorted(times)))
    rows = {
        "Shards on each worker at first": shards,
        "The crawl's status, and seconds": f"{status}, {seconds:.0f}",
        "The graph is a single crawl's": is_same,
        "Requests, and those repeated": f"{needed:,}, {requests() - needed:,}",
        f"Smallest gap at any host, with a delay of {DELAY} s": f"{gap:.4f}",
        "Shards left running": left,
    }
    table(("Measure", "Value"), rows.items())
    sys.exit(bool(status or left or gap < DELAY or not (is_same and all(shards))))


if __name__ == "__main__":
    if sys.argv[1:] != ["--inside"]:
        isolated = [program("unshare"), "--map-root-user", "--net", "--mount-proc"]
        isolated += ["--pid", "--kill-child"]  # so that no process outlives this one
        os.execv(isolated[0], [*isolated, sys.executable, __file__, "--inside"])
    main()
