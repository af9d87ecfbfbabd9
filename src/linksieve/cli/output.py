"""Data goes to standard output and messages to standard error, both safe for a terminal."""

import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from linksieve.core.system import is_closed_pipe
from linksieve.core.text import inert


def say(*lines: str) -> None:
    try:
        for line in lines:
            print(inert(line), file=sys.stderr)
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        discard_output(sys.stderr)  # nobody reads the messages, but the work goes on


class SaidLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            say(*self.format(record).split("\n"))
        except (TypeError, ValueError):  # a message that does not fit its arguments
            self.handleError(record)


def say_log(verbosity: int) -> None:
    if verbosity:
        logger = logging.getLogger("linksieve")
        logger.setLevel(logging.INFO if verbosity == 1 else logging.DEBUG)
        logger.addHandler(SaidLines())
        logger.propagate = False


def show(*lines: str) -> None:
    for line in lines:
        print(inert(line))


def show_json(value: object) -> None:
    print(json.dumps(value))


@contextmanager
def despite_closed_pipe() -> Iterator[None]:
    """For a check, whose verdict `| head` must not change."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        discard_output()


def discard_output(stream: TextIO | None = None) -> None:
    """The reader has closed the pipe. Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), (stream or sys.stdout).fileno())
