"""Settings for a process that does nothing but crawl. A caller's own process is left as it is."""

import gc

from linksieve.core import system


def tune_process() -> None:
    gc.freeze()
    gc.set_threshold(20_000)  # a page's links are many objects and no cycles
    system.keep_freed_memory()
