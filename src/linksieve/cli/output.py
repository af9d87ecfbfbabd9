"""Data goes to standard output and messages to standard error, both safe for a terminal."""

import json
import os
import sys

from linksieve.text import inert


def say(*lines: str) -> None:
    for line in lines:
        print(inert(line), file=sys.stderr)


def show(*lines: str) -> None:
    for line in lines:
        print(inert(line))


def show_json(value: object) -> None:
    print(json.dumps(value))


def discard_output() -> None:
    """The reader has closed the pipe. Python would complain again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
