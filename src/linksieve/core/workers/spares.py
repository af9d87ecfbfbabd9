"""Workers that are forked ahead of need. They have nothing to import, so they are ready at once.

A fork is safe only in a process that has no threads, user code or open crawl file yet. So only the
`crawl` command makes them, as it starts.
"""

import os
import signal
import socket
import traceback
from dataclasses import dataclass

from linksieve.core import system
from linksieve.core.workers import process_worker


@dataclass
class Spare:
    """It is ended and awaited as a `subprocess.Popen` is."""

    pid: int
    end: socket.socket
    status: int | None = None

    def poll(self, options: int = getattr(os, "WNOHANG", 0)) -> int | None:
        if self.status is None and (ended := os.waitpid(self.pid, options))[0]:
            self.status = os.waitstatus_to_exitcode(ended[1])
        return self.status

    def wait(self) -> int | None:
        return self.poll(0)

    def kill(self) -> None:
        if self.poll() is None:
            system.kill(self.pid)


waiting: list[Spare] = []


def fork(count: int) -> None:
    for _ in range(count if system.CAN_FORK else 0):
        ours, theirs = system.socket_pair()
        with theirs:
            if not (pid := os.fork()):
                _become_worker(theirs, [ours, *(spare.end for spare in waiting)])
        waiting.append(Spare(pid, ours))


def dismiss() -> None:
    while waiting:
        (spare := waiting.pop()).end.close()
        spare.wait()


def _become_worker(end: socket.socket, others: list[socket.socket]) -> None:
    """It never returns, so it runs none of the parent's clean-up."""
    try:
        os.setsid()  # out of reach of Ctrl-C
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for other in others:
            other.close()
        process_worker.main(end.detach())
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)
