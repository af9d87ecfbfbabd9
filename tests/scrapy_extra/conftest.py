import shutil
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from textwrap import dedent

import pytest
from launcher import Launcher
from loopback import page
from needs import needs_scrapy
from scrapy_chain import CHAIN
from scrapy_sites import committed_paths, stop_at
from systems import KILL, KILLED, send

PROJECTS = Path(__file__).with_name("projects")
CONSOLES_OFF = ("-s", "TELNETCONSOLE_ENABLED=0", "-s", "REMOTE_CONTROL_ENABLED=0")
ADDON = 'ADDONS = {"linksieve.scrapy.Addon": 0}'


@pytest.fixture(scope="session")
def scrapy_launcher():
    needs_scrapy()
    with closing(Launcher("scrapy")) as launcher:
        yield launcher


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
        done = self._launcher.run([*arguments, *consoles], self.folder, on_start=self._started)
        self._has_started.clear()
        assert status in (done.returncode, None), done.stderr
        return done

    def python(self, *arguments):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr

    def _started(self, pid):
        self._pid = pid
        self._has_started.set()

    def signal(self, number=KILL):
        assert self._has_started.wait(10)
        send(self._pid, number)

    def lines(self, name):
        """A JSON Lines file, in an order that does not depend on the crawl's."""
        return sorted((self / name).read_text().splitlines())


@pytest.fixture
def project(scrapy_launcher, tmp_path):
    return lambda name="project": Project(scrapy_launcher, tmp_path / name)


@pytest.fixture
def site(serve):
    return serve({f"/{n}": page(*[f"/{n + 1}", "/1"][: 2 * (n < 5)]) for n in range(6)})


@pytest.fixture
def chain(project, site):
    """Runs the spider, and with `killed_at` kills it once every page before that is committed."""
    folder = project()
    folder.write("chain.py", CHAIN)

    def run(*flags, killed_at=None, sending=KILL, status=0, addon=False):
        if killed_at:
            stop_at(
                site,
                folder,
                lambda hit: hit.path == f"/{killed_at}",
                lambda: f"/{killed_at - 1}" in committed_paths(folder / "c.crawl", site),
                sending,
            )
        site.log.clear()
        command = ("runspider", "chain.py", "-a", f"origin={site.origin}")
        status = status or (KILLED if killed_at else 0)
        if addon:
            ours = ("-s", 'ADDONS={"linksieve.scrapy.Addon": 0}', "-s", "LINKSIEVE_STORE=c.crawl")
            return folder.run("scrapy", *command, *ours, *flags, status=status)
        return folder.run("linksieve", *command, "--store", "c.crawl", *flags, status=status)

    run.folder = folder
    return run
