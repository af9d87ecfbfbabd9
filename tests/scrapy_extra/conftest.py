import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest
from loopback import ROOT
from systems import KILL, send

PROJECTS = Path(__file__).with_name("projects")
CONSOLES_OFF = ("-s", "TELNETCONSOLE_ENABLED=0", "-s", "REMOTE_CONTROL_ENABLED=0")
ADDON = 'ADDONS = {"linksieve.scrapy.Addon": 0}'


class Done(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture(scope="session")
def launcher():
    pytest.importorskip("scrapy")
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    command = [sys.executable, ROOT / "tests" / "scrapy_launcher.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        yield process


class Project:
    """A folder in which the two commands run."""

    def __init__(self, launcher, folder):
        self.folder = folder
        self._launcher = launcher
        self._pid = None
        self._has_started = threading.Event()
        folder.mkdir()

    def __truediv__(self, name):
        return self.folder / name

    def copy_of(self, name):
        """One of `projects/`: a package, or a module that is also its own settings."""
        if (PROJECTS / name).is_dir():
            shutil.copytree(PROJECTS / name, self / name)
            self.settings, module = self / name / "settings.py", f"{name}.settings"
        else:
            self.settings, module = Path(shutil.copy(PROJECTS / f"{name}.py", self.folder)), name
        (self / "scrapy.cfg").write_text(f"[settings]\ndefault = {module}\n")
        return self

    def add_addon(self, *lines):
        self.settings.write_text("\n".join([self.settings.read_text(), ADDON, *lines]))
        return self

    def write(self, name, code):
        (self / name).write_text(dedent(code))

    def run(self, *arguments, status=0, consoles=CONSOLES_OFF):
        output = self / "output"
        command = {"arguments": [*map(str, arguments), *consoles], "folder": str(self.folder)}
        print(json.dumps(command | {"output": str(output)}), file=self._launcher.stdin, flush=True)
        self._pid = int(self._launcher.stdout.readline())
        self._has_started.set()
        watchdog = threading.Timer(100, self.signal)
        watchdog.start()
        ended = int(self._launcher.stdout.readline())
        self._has_started.clear()
        watchdog.cancel()
        done = Done(ended, *(output.with_suffix(each).read_text() for each in (".out", ".err")))
        assert status in (ended, None), done.stderr
        return done

    def signal(self, number=KILL):
        assert self._has_started.wait(10)
        send(self._pid, number)

    def lines(self, name):
        """A JSON Lines file, in an order that does not depend on the crawl's."""
        return sorted((self / name).read_text().splitlines())


@pytest.fixture
def project(launcher, tmp_path):
    return lambda name="project": Project(launcher, tmp_path / name)
