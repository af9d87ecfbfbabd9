"""A clock that skips the time in which a crawl only waits: backoff, Retry-After and delays.

`time.monotonic` and `time.time` run as usual, plus an offset. When the event loop is about to sleep
until a timer, while the dispatcher waits with no request in flight, the sleep is added to the
offset instead. So the server's log shows the product's real pauses, and no test sits through them.

The clock never jumps during a request, so timeouts and a server's delays take real time. The offset
is in a file, which the test and its servers share with the launcher's commands.
"""

import asyncio
import mmap
import selectors
import sys
import threading
import time

from linksieve.core.engine.dispatcher import Dispatcher

VARIABLE = "LINKSIEVE_TEST_CLOCK"  # the path of that file
_SELECTORS = [selectors.DefaultSelector]
if sys.platform == "win32":
    _SELECTORS.append(asyncio.IocpProactor)


class Clock:
    def __init__(self, path):
        with open(path, "r+b") as file:
            self._offset = memoryview(mmap.mmap(file.fileno(), 8)).cast("d")
        self._waiting = {}  # each waiting dispatcher, with its thread
        self._thread_jobs = set()

    @property
    def skipped(self):
        """The seconds that the test has not had to wait."""
        return self._offset[0]

    def skip(self, seconds):
        self._offset[0] += seconds

    def install(self, patch=setattr):
        for name in ("monotonic", "time"):
            patch(time, name, self._ahead(getattr(time, name)))
        patch(Dispatcher, "wait", self._noting_wait(Dispatcher.wait))
        loop = asyncio.BaseEventLoop
        patch(loop, "run_in_executor", self._noting_thread_job(loop.run_in_executor))
        for selector in _SELECTORS:
            patch(selector, "select", self._skipping_sleep(selector.select))

    def _may_skip(self):
        waiting = self._waiting.copy()
        is_busy = self._thread_jobs or any(dispatcher.in_flight for dispatcher in waiting)
        return threading.get_ident() in waiting.values() and not is_busy

    def _ahead(self, read):
        return lambda: read() + self._offset[0]

    def _skipping_sleep(self, select):
        def skipping(selector, timeout=None):
            if not (timeout and self._may_skip()):
                return select(selector, timeout)
            if not (events := select(selector, 0)):
                self._offset[0] += timeout
            return events

        return skipping

    def _noting_wait(self, wait):
        async def noting(dispatcher, until):
            self._waiting[dispatcher] = threading.get_ident()
            try:
                await wait(dispatcher, until)
            finally:
                del self._waiting[dispatcher]

        return noting

    def _noting_thread_job(self, run_in_executor):
        def noting(*arguments):
            self._thread_jobs.add(job := run_in_executor(*arguments))
            job.add_done_callback(self._thread_jobs.discard)
            return job

        return noting
