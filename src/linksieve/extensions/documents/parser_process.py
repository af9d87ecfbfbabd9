"""Parsing a document in a process of its own, which is ended if it passes a limit.

PDFium is not safe in threads, and a damaged file may crash it, or keep it busy for ever.
"""

import faulthandler
import json
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, Popen
from threading import Event
from typing import Any, NamedTuple

from linksieve.core.rules.file_types import DOCX, PDF
from linksieve.core.system import beyond_ctrl_c
from linksieve.extensions.documents.document import Document, Unreadable

_PACKAGE_HOME = str(Path(__file__).parents[3])
_BOOT = (
    f"import sys; sys.path.append(sys.argv[1]); from {__name__} import main; main(*sys.argv[2:])"
)
_LOOK_EVERY = 0.05  # seconds


class Limits(NamedTuple):
    seconds: float = 120  # enough for a manual of several thousand pages
    megabytes: int = 1024


class Unfinished(Exception):
    """The parser was stopped, or died. Another try may go better."""


def parse(media_type: str, body: bytes, limits: Limits, stop: Event) -> Document:
    """It blocks until the parser ends, or `stop` is set."""
    command = [sys.executable, "-P", "-c", _BOOT, _PACKAGE_HOME, media_type, str(limits.seconds)]
    child = Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, **beyond_ctrl_c())
    with child, ThreadPoolExecutor(1) as thread:
        answer = thread.submit(child.communicate, body)
        why = _watch(child.pid, answer, limits, stop)
        output, errors = answer.result()
    if why or child.returncode:
        said = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise Unfinished(why or f"its parser failed: {said or f'status {child.returncode}'}")
    if isinstance(result := json.loads(output), str):
        raise Unreadable(result)
    return Document(*result)


def _watch(pid: int, answer: "Future[Any]", limits: Limits, stop: Event) -> str | None:
    """If it has to end the process, the reason."""
    import psutil

    why, deadline = None, time.monotonic() + limits.seconds
    while not why and wait([answer], _LOOK_EVERY).not_done:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            family = [*process.children(), process]  # on Windows, python.exe starts the real one
            if sum(each.memory_info().rss for each in family) > limits.megabytes << 20:
                why = f"reading it takes over {limits.megabytes:,} MB of memory"
            elif time.monotonic() > deadline or stop.is_set():
                why = f"reading it takes over {limits.seconds:g} s"
            for each in family if why else ():
                each.kill()
    return why


def main(media_type: str, seconds: str) -> None:
    faulthandler.dump_traceback_later(2 * float(seconds), exit=True)  # if the crawl was killed
    try:
        json.dump(_parsed(media_type, sys.stdin.buffer.read()), sys.stdout)
    except Unreadable as error:
        json.dump(str(error), sys.stdout)


def _parsed(media_type: str, body: bytes) -> Document:
    if media_type == PDF:
        from linksieve.extensions.documents.pdf import from_pdf

        return from_pdf(body)
    if media_type == DOCX:
        from linksieve.extensions.documents.docx import from_docx

        return from_docx(body)
    from linksieve.extensions.documents.text import from_markdown

    return from_markdown(body.decode())
