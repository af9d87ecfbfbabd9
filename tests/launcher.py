"""Runs `linksieve` and `scrapy` as forks of a process that has paid for their imports.

A new interpreter would cost most of each test's time. The manual's examples and the tests that
start a process themselves still cover a cold start and a full exit. Windows has no fork, so there
each command is a new process.

As a script, this is that process. Each line of its input is a command as JSON. The answer is a
line with the command's process id, and then one with its exit status.
"""

import atexit
import gc
import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

import clock

KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
LOADED_ON_DEMAND = """
    api core.parse.page core.settings.url_table extensions.extract.extension
    extensions.folder.extension extensions.learn.extension extensions.linkcheck.extension
    extensions.sitemaps.extension nutch.extension reports.audit.findings reports.diagnose.lint
    reports.diagnose.suggest reports.diagnose.survey reports.graph.graph spider.runner
""".split()


class Launcher:
    """`preload` is "linksieve" or "scrapy". Several threads may run commands at once."""

    def __init__(self, preload):
        self._command, self._idle = [sys.executable, __file__, preload], []

    def run(self, arguments, folder, *, stdin="", timeout=120, on_start=lambda pid: None):
        """The result, as `subprocess.run` gives it. A command that outlasts `timeout` is killed."""
        arguments = list(map(str, arguments))
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            streams = [Path(scratch, name) for name in ("in", "out", "err")]
            for path, text in zip(streams, (stdin, "", ""), strict=True):
                path.write_text(text, encoding="utf-8")
            request = [arguments, str(folder), dict(os.environ), list(map(str, streams))]
            parent = self._take()
            print(json.dumps(request), file=parent.stdin, flush=True)
            on_start(pid := int(parent.stdout.readline()))
            watchdog = threading.Timer(timeout, os.kill, (pid, KILL))
            watchdog.start()
            status = int(parent.stdout.readline())
            watchdog.cancel()
            self._idle.append(parent)
            printed = [path.read_text(encoding="utf-8") for path in streams[1:]]
        return subprocess.CompletedProcess(arguments, status, *printed)

    def close(self):
        for parent in self._idle:
            parent.communicate()

    def _take(self):
        try:
            return self._idle.pop()
        except IndexError:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            return subprocess.Popen(self._command, text=True, **pipes)


def preload_linksieve():
    import typer

    from linksieve import cli

    for module in LOADED_ON_DEMAND:
        importlib.import_module(f"linksieve.{module}")
    # Building a command's parser takes as long as a small crawl.
    build_app = cli.build_app
    cli.build_app = cache(lambda *wanted: typer.main.get_command(build_app(*wanted)))
    for name in cli.COMMANDS:
        cli.build_app(name).commands[name].make_context(name, [], resilient_parsing=True)


def preload_scrapy():
    from scrapy.settings import Settings
    from scrapy.utils.misc import load_object

    for name, paths in Settings().items():
        if name.endswith("_BASE") and name != "FEED_STORAGES_BASE":
            for path in (*paths, *paths.values()):
                if isinstance(path, str) and path.startswith("scrapy.") and "." in path:
                    load_object(path)
    for module in ("scrapy.cmdline", "linksieve.cli.runspider", "linksieve.scrapy.command"):
        importlib.import_module(module)
    # More commits in a short crawl give a kill more states to meet.
    importlib.import_module("linksieve.scrapy.run").COMMIT_INTERVAL = 0.02


def become(arguments, folder, environment, streams):
    """Run the command in this process, and exit."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(streams):
        opened = os.open(path, os.O_RDWR | getattr(os, "O_BINARY", 0))
        os.dup2(opened, descriptor)
        os.close(opened)
    sys.argv = arguments
    try:
        if arguments[0] == "scrapy":
            importlib.import_module("scrapy.cmdline").execute()
        else:
            if path := os.environ.get(clock.VARIABLE):
                clock.Clock(path).install()
            importlib.import_module("linksieve.cli").main()
    except SystemExit as end:
        if hasattr(os, "fork") and isinstance(end.code, int):
            exit_early(end.code)
        raise
    sys.exit()


def exit_early(status):
    """Exit without taking the modules apart, which in a fork costs half of a short command."""
    threading._shutdown()
    atexit._run_exitfuncs()
    gc.collect()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def serve(preload):
    # Not through sys.stdin, which each command must find unread.
    with open(0, closefd=False) as requests:
        for line in requests:
            if hasattr(os, "fork"):
                child = os.fork() or become(*json.loads(line))
                print(child, flush=True)
                print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            else:
                quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
                command = [sys.executable, __file__, preload, line]
                child = subprocess.Popen(
                    command, creationflags=subprocess.CREATE_NO_WINDOW, **quiet
                )
                print(child.pid, flush=True)
                print(child.wait(), flush=True)


if __name__ == "__main__":
    del sys.path[0]
    preload, *request = sys.argv[1:]
    if hasattr(os, "fork") or (request and preload == "scrapy"):
        {"linksieve": preload_linksieve, "scrapy": preload_scrapy}[preload]()
        gc.freeze()
    if request:
        become(*json.loads(request[0]))
    serve(preload)
