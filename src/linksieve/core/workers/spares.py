"""Starting a worker or a shard. A spare was forked ahead of need, and has nothing to import.

A fork is safe only in a process that has no threads, user code or open crawl file yet. So only the
`crawl` command makes spares, as it starts. Any other child is a fresh interpreter: the `spawn` of
`multiprocessing` imports the caller's script, which would then need a `__main__` guard.
"""

import asyncio
import os
import signal
import socket
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

from linksieve.core import system

Main = Callable[[int], None]  # given the descriptor of its socket

_PACKAGE_HOME = Path(__file__).parents[3]
_BOOT = (
    "import gc, sys; gc.disable(); sys.path.append(sys.argv[1]);"  # importing makes no garbage
    "from {} import main; main(int(sys.argv[2]))"
)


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


def start(main: Main) -> "tuple[Spare | Popen[bytes], socket.socket]":
    """A child that runs its module's `main`, and our end of its socket."""
    if waiting and (spare := waiting.pop()).poll() is None:
        return spare, spare.end
    ours, theirs = system.socket_pair()
    with theirs:
        arguments = ["-P", "-c", _BOOT.format(main.__module__), _PACKAGE_HOME, str(theirs.fileno())]
        return system.start_child(arguments, theirs), ours


async def end(child: "Spare | Popen[bytes]") -> None:
    """Once its socket is closed."""
    for _ in range(2500):  # time for plugins to tear down and a browser to close
        if child.poll() is not None:
            return
        await asyncio.sleep(0.002)
    child.kill()
    child.wait()


def fork(count: int, main: Main) -> None:
    for _ in range(count if system.CAN_FORK else 0):
        ours, theirs = system.socket_pair()
        with theirs:
            if not (pid := os.fork()):
                _become_child(main, theirs, [ours, *(spare.end for spare in waiting)])
        waiting.append(Spare(pid, ours))


def dismiss() -> None:
    while waiting:
        (spare := waiting.pop()).end.close()
        spare.wait()


def _become_child(main: Main, end: socket.socket, others: list[socket.socket]) -> None:
    """It never returns, so it runs none of the parent's clean-up."""
    try:
        os.setsid()  # out of reach of Ctrl-C
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for other in others:
            other.close()
        main(end.detach())
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)
