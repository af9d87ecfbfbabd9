"""What a test may need beyond the project, and what `make quick` does without.

A test that lacks something is skipped, and the run ends with a count for each reason.
"""

import os
import shutil
from pathlib import Path

import pytest

QUICK = bool(os.environ.get("LINKSIEVE_TEST_QUICK"))
SHARED = Path(__file__).parents[2] / "shared"


def repeats(full, quick):
    """How many of its cases a test tries."""
    return quick if QUICK else full


def seeds(full, quick):
    """The seeds of a test on random sites. `SEEDS=200` widens it."""
    return range(int(os.environ.get("SEEDS", repeats(full, quick))))


def needs_browser():
    """The path of Chromium."""
    _not_in_quick("a browser")
    return shutil.which("chromium") or _skip("needs chromium on PATH")


def needs_server(program):
    """The path of `nginx` or `apache2`. Debian keeps them out of an ordinary user's PATH."""
    _not_in_quick("nginx or Apache")
    found = shutil.which(program) or shutil.which(program, path="/usr/sbin")
    return found or _skip(f"needs {program}")


def needs_scrapy():
    _not_in_quick("Scrapy")
    return pytest.importorskip("scrapy", reason="needs Scrapy")


def needs_dask():
    """The modules `dask` and `distributed`."""
    _not_in_quick("Dask")
    return [pytest.importorskip(name, reason="needs Dask") for name in ("dask", "distributed")]


def needs_time():
    """For crawls in several processes, whose pauses cannot be skipped."""
    _not_in_quick("real pauses")


def shared(pattern):
    """A file of the reference material beside the checkout."""
    return next(SHARED.glob(pattern), None) or _skip("needs ../shared beside the checkout")


def _not_in_quick(need):
    if QUICK:
        _skip(f"needs {need}, which `make quick` does without")


def _skip(reason):
    pytest.skip(reason, allow_module_level=True)
