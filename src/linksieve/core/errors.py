"""What linksieve raises on purpose. Each message is written for the person who ran the crawl."""

import importlib
import re
import warnings
from types import ModuleType

_PASSWORD = re.compile(r"(?<=://)[^/\s@]*:(?!\d+[/?#])\S*@")


def without_passwords(text: str) -> str:
    """For any text that may quote a URL."""
    return _PASSWORD.sub("", text) if "@" in text else text


class LinksieveError(Exception):
    """The base of every error that has a known cause."""

    def __str__(self) -> str:
        return without_passwords(super().__str__())


class InputError(LinksieveError, ValueError):
    """A setting, rule, URL or file that cannot be used."""


class CrawlFileError(LinksieveError):
    """A crawl file that cannot be opened, written or continued."""


class SiteError(LinksieveError):
    """The site did not give what was asked for. The command exits 1, as after a failed crawl."""


class LinksieveWarning(UserWarning):
    """Something that a program should hear of, though the call continues."""


def warn(message: str) -> None:
    # No registry is passed, so a warning is shown even if an earlier crawl gave the same one.
    warnings.warn_explicit(message, LinksieveWarning, "linksieve", 0)


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        from importlib.metadata import requires

        listed = (each.partition(";") for each in requires("linksieve") or ())
        packages = (f'"{package}"' for package, _, marker in listed if f"'{extra}'" in marker)
        raise InputError(
            f"this needs the extra '{extra}': pip install {' '.join(packages)}"
        ) from error
