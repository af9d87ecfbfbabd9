"""Data goes to standard output and messages to standard error, both safe for a terminal."""

import json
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
