"""Finding the spider in a Python file, and telling ours from Scrapy's."""

import ast
import sys
import types
from collections.abc import Callable
from pathlib import Path

from linksieve.core.errors import InputError, require
from linksieve.core.text import describe_error
from linksieve.spider.spiders import Spider

_MODULE = "__spider__"  # the file's own name might hide a module that we need


def load_spider(path: Path, warn: Callable[[str], None]) -> type[Spider] | None:
    """The file's last spider that has a name, or else its last. None if its spider is Scrapy's."""
    code = _parsed(path)
    if _names_a_scrapy_spider(code):
        return None  # its code must not run before Scrapy has set up the project
    classes = [each for each in vars(_run(path, code)).values() if isinstance(each, type)]
    own = [each for each in dict.fromkeys(classes) if each.__module__ == _MODULE]
    spiders = [each for each in own if issubclass(each, Spider)]
    if not spiders:
        if any(b.__module__.startswith("scrapy.spiders") for each in own for b in each.__mro__):
            return None
        raise InputError(f"{path} defines no Spider or CrawlSpider")
    if config := _project_config(path):
        warn(
            f"the settings of the Scrapy project at {config.parent} are not used, "
            "since this spider's class is linksieve's; one of Scrapy's would get them"
        )
    named = [each for each in spiders if each.name]
    if len(named) > 1:
        warn(f"{path} has {len(named)} spiders; running the last, {named[-1].__name__}")
    return (named or spiders)[-1]


def module_name_of(path: Path) -> tuple[Path, str]:
    """The folder that a file would be imported from, and its name from there."""
    path = path.resolve()
    root = next(each for each in path.parents if not (each / "__init__.py").exists())
    return root, ".".join(path.relative_to(root).with_suffix("").parts)


def _project_config(path: Path) -> Path | None:
    return next(filter(Path.exists, (each / "scrapy.cfg" for each in path.resolve().parents)), None)


def _parsed(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), path.resolve())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        raise InputError(f"cannot load {path}: {type(error).__name__}: {error}") from None


def _names_a_scrapy_spider(code: ast.Module) -> bool:
    """As in `from scrapy.spiders import CrawlSpider` or `scrapy.Spider`, and none of ours."""
    names = [ast.unparse(node) for node in ast.walk(code) if isinstance(node, ast.Attribute)]
    for node in ast.walk(code):
        if isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    packages = {name.partition(".")[0] for name in names if name.endswith(("Spider", ".*"))}
    return "scrapy" in packages and "linksieve" not in packages


def _run(path: Path, code: ast.Module) -> types.ModuleType:
    root, name = module_name_of(path)
    module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
    module.__file__, module.__package__ = str(path.resolve()), name.rpartition(".")[0]
    # Last, so that the file can import its neighbours and they hide nothing that is installed.
    sys.path += dict.fromkeys(map(str, (path.resolve().parent, root)))
    try:
        exec(compile(code, module.__file__, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "scrapy":
            require("scrapy", "scrapy")
        raise InputError(f"cannot load {path}: {_cause(error)}") from None
    return module


def _cause(error: Exception) -> str:
    if isinstance(error, ImportError) and (error.name or "").startswith("linksieve."):
        return f"{describe_error(error)}; import every name from linksieve itself"
    return describe_error(error)
