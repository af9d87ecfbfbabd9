"""What differs between Linux, macOS and Windows. No other module asks which one it is on.

Every command imports this, so what is slow to import is imported where it is used.
"""

import errno
import os
import re
import shlex
import signal
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    import asyncio
    import socket
    import subprocess

IS_WINDOWS = sys.platform == "win32"
CAN_FORK = sys.platform == "linux"  # the system libraries of macOS are not safe after a fork

# Names that Windows takes for a device, whatever extension follows.
DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM]
if sys.platform == "win32":
    STOP_SIGNALS.append(signal.SIGBREAK)
# libcurl's TLS on Windows is the system's own, which has its own store of certificates.
USES_SCHANNEL = IS_WINDOWS
OPEN_FILES_ADVICE = "Windows allows no more" if IS_WINDOWS else "ulimit -n raises the limit"

_SELECT_LIMIT = 512  # sockets in one select() of Python on Windows
_LONGEST_STEM = 100 if IS_WINDOWS else 200  # a whole path on Windows is 260 characters
_OWNER_ONLY = "D:P(A;;FA;;;S-1-3-4)(A;;FA;;;SY)(A;;FA;;;BA)"  # and the system, and administrators
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


# Event loops


def new_loop() -> "asyncio.AbstractEventLoop":
    """A loop that can start processes, whichever kind a notebook or Dask made the default."""
    import asyncio

    if sys.platform == "win32":
        return asyncio.ProactorEventLoop()
    return asyncio.SelectorEventLoop()


def loop_watches_sockets() -> bool:
    """Whether the running loop has `add_reader`. On Windows the usual one does not."""
    import asyncio

    if sys.platform == "win32":
        return not isinstance(asyncio.get_running_loop(), asyncio.ProactorEventLoop)
    return True


def loop_starts_processes() -> bool:
    """Whether the running loop has `subprocess_exec`. On Windows no loop has both."""
    return not (IS_WINDOWS and loop_watches_sockets())


# Processes


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def socket_pair() -> "tuple[socket.socket, socket.socket]":
    import socket

    pair = socket.socketpair()
    if IS_WINDOWS:  # it is a TCP connection, which would hold back small messages
        for end in pair:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return pair


def beyond_ctrl_c() -> dict[str, Any]:
    """The options of a `Popen` whose process Ctrl-C does not reach."""
    import subprocess

    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def start_child(arguments: list[Any], end: "socket.socket") -> "subprocess.Popen[bytes]":
    """Start a Python that Ctrl-C does not reach, and that gets `end` from `parents_socket`."""
    import subprocess

    if sys.platform == "win32":
        # Sharing needs the id of the real Python, and a venv's python.exe only starts that one.
        child = subprocess.Popen(
            [getattr(sys, "_base_executable", sys.executable), *arguments],
            stdin=subprocess.PIPE,
            env=os.environ | {"__PYVENV_LAUNCHER__": sys.executable},
            **beyond_ctrl_c(),
        )
        assert child.stdin
        with child.stdin:
            child.stdin.write(end.share(child.pid))
        return child
    return subprocess.Popen(
        [sys.executable, *arguments],
        stdin=subprocess.DEVNULL,
        pass_fds=[end.fileno()],
        **beyond_ctrl_c(),
    )


def parents_socket(descriptor: int) -> "socket.socket":
    import socket

    if sys.platform == "win32":
        return socket.fromshare(sys.stdin.buffer.read())
    return socket.socket(fileno=descriptor)


def kill(pid: int) -> None:
    with suppress(OSError if IS_WINDOWS else ProcessLookupError):  # it has already ended
        os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))


def keep_freed_memory() -> None:
    """glibc would hand each page's tree back to the kernel, and fault it in again for the next."""
    import ctypes

    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_TRIM_THRESHOLD, 48 << 20)
        mallopt(_M_MMAP_THRESHOLD, 16 << 20)


def raise_open_files(needed: int) -> int:
    """Raise the limit on open files towards `needed`, and give as much of that as it allows."""
    if sys.platform == "win32":
        return min(needed, _SELECT_LIMIT)
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return needed
    wanted = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    with suppress(ValueError, OSError):  # macOS has a lower ceiling than it reports
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        return wanted
    return soft


# Pipes and shells


def is_closed_pipe(error: BaseException | None) -> bool:
    """Of an error in writing to standard output or error."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (IS_WINDOWS and is_invalid)


def has_input(stream: TextIO, seconds: float) -> bool:
    """Whether a read of a file or a pipe would return within this time."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        if not stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode):
            return True
        deadline = time.monotonic() + seconds
        with suppress(BrokenPipeError):  # the end of the input
            while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(stream.fileno()))[0]:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.01)
        return True
    import select

    return bool(select.select([stream], [], [], seconds)[0])


def shell_word(text: str) -> str:
    """An argument of a command that is shown to be pasted."""
    if not IS_WINDOWS:
        return shlex.quote(text)
    if re.fullmatch(r"[\w./:\\+~-]+", text):
        return text
    # Both shells read double quotes, but within them PowerShell runs $(...). It runs nothing in
    # single quotes, where cmd would still act on & and its like.
    if not re.search('[$`"\u201c-\u201e]', text):
        return f'"{text}"'
    is_inert = not re.search("[&|<>^'\"\u2018-\u201b]", text)
    return f"'{text}'" if is_inert else "..."


# Files


def file_stem(name: str) -> str:
    """A name that a file can have, made of any text, with room for its extensions."""
    stem = re.sub(r"[^\w.-]+", "_", name).strip("._-")[:_LONGEST_STEM]
    return f"_{stem}" if IS_WINDOWS and DEVICE_NAME.match(stem) else stem


def without_length_limit(path: Path) -> Path:
    """The resolved path, spelt so that paths under it may pass Windows' 260 characters."""
    whole = str(path.resolve())
    if not IS_WINDOWS or whole.startswith("\\\\?\\"):
        return Path(whole)
    return Path(f"\\\\?\\UNC{whole[1:]}" if whole.startswith("\\\\") else f"\\\\?\\{whole}")


def path_from(folder: Path, path: Path) -> str:
    """Relative, and the same on every system. From another drive there is only the whole path."""
    is_reachable = folder.drive.lower() == path.drive.lower()
    return Path(os.path.relpath(path, folder) if is_reachable else path).as_posix()


def open_private(path: str | Path, flags: int) -> int:
    """An opener for `open`. Other users cannot read the file that it creates."""
    if sys.platform == "win32" and not os.path.exists(path):
        _create_private(os.fspath(path))
        flags &= ~os.O_EXCL
    return os.open(path, flags, 0o600)


def make_private(path: Path) -> None:
    """Create the file, or take it from other users if it is there."""
    if not path.exists():
        open(path, "ab", opener=open_private).close()
    elif (mode := path.stat().st_mode) & 0o077 and sys.platform != "win32":
        path.chmod(mode & 0o700)


if sys.platform == "win32":

    def _create_private(path: str) -> None:
        """Windows ignores a file's mode, and would give it the access list of its folder."""
        import ctypes
        from ctypes import wintypes

        class SecurityAttributes(ctypes.Structure):
            _fields_ = (
                ("length", wintypes.DWORD),
                ("descriptor", wintypes.LPVOID),
                ("is_inherited", wintypes.BOOL),
            )

        kernel, security = (ctypes.WinDLL(n, use_last_error=True) for n in ("kernel32", "advapi32"))
        descriptor = wintypes.LPVOID()
        parse = security.ConvertStringSecurityDescriptorToSecurityDescriptorW
        if not parse(_OWNER_ONLY, 1, ctypes.byref(descriptor), None):
            raise ctypes.WinError(ctypes.get_last_error())
        attributes = SecurityAttributes(ctypes.sizeof(SecurityAttributes), descriptor, False)
        kernel.CreateFileW.restype = wintypes.HANDLE
        write, create_new, normal = 0x40000000, 1, 0x80
        handle = kernel.CreateFileW(
            path, write, 0, ctypes.byref(attributes), create_new, normal, None
        )
        code = ctypes.get_last_error()
        kernel.LocalFree(descriptor)
        if handle == wintypes.HANDLE(-1).value:
            raise OSError(None, ctypes.FormatError(code), path, code)
        kernel.CloseHandle(wintypes.HANDLE(handle))
