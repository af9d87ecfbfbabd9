"""The versions of linksieve that a job runs: the checkout, and any commit to compare it with."""

import compileall
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parents[1]


class Build(NamedTuple):
    """Every build runs on this environment's packages."""

    name: str
    root: Path

    def python(self, *arguments: str | Path) -> list[str | Path]:
        return ["env", f"PYTHONPATH={self.root / 'src'}", sys.executable, *arguments]

    def linksieve(self, *arguments: str | Path) -> list[str | Path]:
        return self.python("-m", "linksieve", *arguments)


def prepare(commits: list[str], folder: Path) -> list[Build]:
    """The checkout comes first. Raises `ValueError` for a commit that git does not know."""
    builds = [Build("checkout", CHECKOUT)]
    for number, commit in enumerate(dict.fromkeys(commits)):
        command = ["git", "archive", "--end-of-options", commit, "src", "bench"]
        archive = subprocess.run(command, cwd=CHECKOUT, capture_output=True)
        if archive.returncode:
            raise ValueError(f"cannot check out '{commit}': {archive.stderr.decode().strip()}")
        (root := folder / str(number)).mkdir()
        subprocess.run(["tar", "-x"], cwd=root, input=archive.stdout, check=True)
        builds.append(Build(commit, root))
    for build in builds:
        compileall.compile_dir(build.root / "src", quiet=1)
    return builds
