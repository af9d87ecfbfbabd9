"""Starting a worker process. It never imports the caller's script, so none needs a main guard."""

import gc
import os
import re
import signal
import socket
import subprocess
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TypeAlias

from linksieve.fetch.config import WorkerConfig
from linksieve.workers import process_worker as worker

_LARGEST_FORK = 120_000  # kB; a fork keeps its own copy of whatever this process then changes
_PACKAGE_HOME = Path(__file__).parents[2]
_BOOT = (
    "import sys; sys.path.append(sys.argv[1]);"
    "from linksieve.workers.process_worker import main; main(int(sys.argv[2]))"
)


class _Fork:
    """A copy of this process, with the methods of `Popen` that a pool needs."""

    def __init__(self, end: socket.socket) -> None:
        self._status: int | None = None
        self._pid = os.fork()
        if not self._pid:
            _become_worker(end.fileno())

    def poll(self) -> int | None:
        return self._reap(os.WNOHANG)

    def wait(self) -> int | None:
        return self._reap(0)

    def kill(self) -> None:
        if self.poll() is None:
            os.kill(self._pid, signal.SIGKILL)

    def _reap(self, options: int) -> int | None:
        if self._status is None:
            try:
                pid, status = os.waitpid(self._pid, options)
            except ChildProcessError:  # the caller has the system reap its children
                pid, status = self._pid, 0
            self._status = os.waitstatus_to_exitcode(status) if pid else None
        return self._status


Process: TypeAlias = "subprocess.Popen[bytes] | _Fork"


def can_fork(config: WorkerConfig) -> bool:
    """A fork saves the imports. It is unsafe beside threads, and for code that has open files."""
    try:
        status = Path("/proc/self/status").read_text()
    except OSError:
        return False
    resident = re.search(r"\nVmRSS:\s*(\d+)", status)
    is_small = bool(resident and int(resident[1]) < _LARGEST_FORK)
    return is_small and "\nThreads:\t1\n" in status and not config.has_user_code


def start_worker(config: WorkerConfig, end: socket.socket) -> Process:
    """In a session of its own, so that Ctrl-C reaches only the coordinator, which closes it."""
    if can_fork(config):
        return _Fork(end)
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _BOOT, _PACKAGE_HOME, str(end.fileno())],
        pass_fds=[end.fileno()],
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )


def _become_worker(descriptor: int) -> NoReturn:
    """Nothing of the parent's may be used or finalised here: not its loop, sockets or database."""
    try:
        gc.freeze()
        os.setsid()
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        for inherited in {*map(int, os.listdir("/proc/self/fd"))} - {0, 1, 2, descriptor}:
            with suppress(OSError):  # one of them was the listing's own
                os.close(inherited)
        worker.main(descriptor)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
