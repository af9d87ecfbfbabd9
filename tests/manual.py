"""Carrying out the steps of a page of the manual, as its reader would.

`python tests/manual.py PAGE` does so in the current folder, with that Python's linksieve.
"""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

# A block may follow a line that names the file to save it in.
BLOCK = re.compile(r"(?:^`([\w./-]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", re.MULTILINE)
PORT = re.compile(r"(?<=localhost[:+])8000")
SERVE = "linksieve example"


def runnable(markdown):
    blocks = BLOCK.findall(markdown)
    return [block for block in blocks if block[0] or block[1] in ("python", "console")]


def follow(markdown, folder, cli=None):
    """Yields what each command printed, and what the page shows. Any free port stands for 8000.

    `cli` is a quicker way to run linksieve, for the commands that need no shell.
    """
    with ExitStack() as server:
        if PORT.search(markdown):
            port = re.search(r":(\d+)", server.enter_context(serving([], "0", folder)))[1]
            markdown = PORT.sub(port, markdown)
        assert runnable(markdown)
        for file, language, text in runnable(markdown):
            if file:
                (folder / file).parent.mkdir(exist_ok=True)
                (folder / file).write_text(text, "utf-8")
            elif language == "python":
                run([sys.executable, "-c", text], folder)
            else:
                for command, shown in COMMAND.findall(text):
                    if command.startswith(SERVE):
                        server.close()
                        edition = command.removeprefix(SERVE).partition("#")[0].split()
                        yield server.enter_context(serving(edition, port, folder)), shown
                    elif cli and re.fullmatch(r"linksieve [^|<>&;$*]*", command):
                        done = cli(*shlex.split(command, comments=True)[1:])
                        yield done.stdout + done.stderr, shown
                    else:
                        yield run(["sh", "-c", command], folder).replace(" \n", "\n"), shown


def check(markdown, folder):
    """In what a page shows, `...` stands for any text."""
    for printed, shown in follow(markdown, folder):
        expected = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", shown)))
        assert re.fullmatch(expected, printed, re.DOTALL), f"{printed}\nis not\n{shown}"


@contextmanager
def serving(arguments, port, folder):
    with start([*SERVE.split(), *arguments, "--port", port], folder) as server:
        try:
            yield server.stdout.readline()
        finally:
            server.terminate()


def run(command, folder):
    with start(command, folder) as process:
        printed = process.stdout.read()
    assert process.returncode == 0, printed
    return printed


def start(command, folder):
    paths = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ
        | {"PATH": paths, "PYTHONUNBUFFERED": "1", "no_proxy": "localhost", "TZ": "UTC"},
        encoding="utf-8",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


if __name__ == "__main__":
    check(Path(sys.argv[1]).read_text("utf-8"), Path.cwd())
