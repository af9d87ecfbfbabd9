"""Settings for a process that does nothing but crawl. A caller's own process is left as it is."""

import ctypes
import gc
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    gc.freeze()
    gc.set_threshold(20_000)  # a page's links are many objects and no cycles
    # glibc would hand each page's tree back to the kernel, and fault it in again for the next.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_TRIM_THRESHOLD, 48 << 20)
        mallopt(_M_MMAP_THRESHOLD, 16 << 20)
