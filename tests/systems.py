"""What the tests do differently on Windows, and the marks of those that cannot run there."""

import ctypes
import os
import signal
import subprocess
import sys
import time

import pytest

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.cdll.ntdll, "wine_get_version")
KILL = signal.SIGTERM if WINDOWS else signal.SIGKILL
KILLED = KILL if WINDOWS else -KILL  # the exit status
TICK = time.get_clock_info("monotonic").resolution  # asyncio's timers may be so much early
# For Popen. On Windows, Ctrl-C goes to every process of a console, so the tests must not share it.
INTERRUPTIBLE = {"creationflags": subprocess.CREATE_NO_WINDOW} if WINDOWS else {}

_PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1])), ctypes.WinError()
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0), ctypes.WinError()
"""


def send(pid, number):
    """A signal. SIGINT is for a process that was started as INTERRUPTIBLE."""
    if WINDOWS and number == signal.SIGINT:
        subprocess.run([sys.executable, "-S", "-c", _PRESS_CTRL_C, str(pid)], check=True)
    else:
        os.kill(pid, number)


def posix_only(need):
    return pytest.mark.skipif(WINDOWS, reason=f"needs {need}, which Windows lacks")


def not_under_wine(need):
    return pytest.mark.skipif(WINE, reason=f"needs {need}, which Wine lacks")


checks_certificates = not_under_wine("a Schannel that checks certificates")
# Dask's system monitor crashes there, and its clock never settles.
runs_dask = not_under_wine("the counters and the clock that Dask reads")
makes_symlinks = not_under_wine("symbolic links")


def trusting(authority, folder):
    """A `ca_file`. Wine's Schannel cannot read one, and trusts every certificate."""
    authority.cert_pem.write_to_path(folder / "ca.pem")
    return None if WINE else folder / "ca.pem"


def is_private(path):
    """Whether only its owner, and on Windows the system and administrators, may read a file."""
    if not WINDOWS:
        return path.stat().st_mode & 0o077 == 0
    security, descriptor = ctypes.windll.advapi32, ctypes.create_string_buffer(4096)
    text, size, access_list = ctypes.c_wchar_p(), ctypes.c_ulong(), 4
    assert security.GetFileSecurityW(str(path), access_list, descriptor, 4096, ctypes.byref(size))
    assert security.ConvertSecurityDescriptorToStringSecurityDescriptorW(
        descriptor, 1, access_list, ctypes.byref(text), None
    )
    allowed = {entry.rstrip(")").rpartition(";")[2] for entry in text.value.split("(A;")[1:]}
    # Wine keeps only a mode, and names the owner by number.
    others = {who for who in allowed if not (WINE and who.startswith("S-1-5-21"))}
    return bool(allowed) and others <= {"OW", "SY", "BA"}
