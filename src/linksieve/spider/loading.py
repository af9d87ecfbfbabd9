"""Finding the spider in a Python file."""

import sys
import types
from collections.abc import Callable
from pathlib import Path

from linksieve.errors import InputError
from linksieve.spider.spiders import Spider
from linksieve.text import describe_error

_MODULE = "__spider__"  # the file's own name might hide a module that we need


def load_spider(path: Path, warn: Callable[[str], None]) -> type[Spider]:
    """The file's last spider that has a name, as in Scrapy; or else its last."""
    classes = [each for each in vars(_run(path)).values() if isinstance(each, type)]
    own = [each for each in dict.fromkeys(classes) if each.__module__ == _MODULE]
    spiders = [each for each in own if issubclass(each, Spider)]
    if not spiders:
        if any(base.__module__.startswith("scrapy.") for each in own for base in each.__mro__):
            raise InputError(f"{path} still imports from scrapy; import those names from linksieve")
        raise InputError(f"{path} defines no Spider or CrawlSpider")
    named = [each for each in spiders if each.name]
    if len(named) > 1:
        warn(f"{path} has {len(named)} spiders; running the last, {named[-1].__name__}")
    return (named or spiders)[-1]


def _run(path: Path) -> types.ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
    module.__file__ = str(path.resolve())
    # Last, so that the file can import its neighbours and they hide nothing that is installed.
    sys.path.append(str(path.resolve().parent))
    try:
        exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise InputError(f"cannot load {path}: {_cause(error)}") from None
    return module


def _cause(error: Exception) -> str:
    if isinstance(error, ImportError) and (error.name or "").startswith("linksieve."):
        return f"{describe_error(error)}; import every name from linksieve itself"
    return describe_error(error)
