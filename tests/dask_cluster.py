"""Real `dask scheduler` and `dask worker` processes, all of them on 127.0.0.1."""

import json
import subprocess
import sys
import time

import pytest

ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder, workers, *options):
        self.folder, self.options, self.processes = folder, options, []
        contact = folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", contact)
        self.worker_options = ("--scheduler-file", contact, "--no-nanny", "--nthreads", "1")
        for _ in range(workers):
            self.add_worker()
        self.wait_for("Starting worker compute stream", workers)
        self.address = json.loads(contact.read_text())["address"]

    def start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, *ON_LOOPBACK, *self.options]
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            self.processes.append(subprocess.Popen(command, cwd=self.folder, stderr=log))
        return self.processes[-1]

    def add_worker(self):
        return self.start("worker", *self.worker_options, "--local-directory", self.folder)

    def wait_for(self, words, times):
        deadline = time.monotonic() + 120
        while (log := (self.folder / "0.log").read_text()).count(words) < times:  # the scheduler's
            if time.monotonic() > deadline:
                self.close()
                pytest.fail(log)
            time.sleep(0.05)

    @property
    def worker_pids(self):
        return {process.pid for process in self.processes[1:] if process.poll() is None}

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def our_plugins(client):
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    return [name for names in plugins.values() for name in names if "linksieve" in name]


def set_status(client, pid, status):
    """As Dask does when a worker is short of memory, or is told to retire."""

    def change(dask_worker):
        import os

        if os.getpid() == pid:
            dask_worker.memory_manager.memory_pause_fraction = False
            dask_worker.status = type(dask_worker.status)[status]

    client.run(change)
