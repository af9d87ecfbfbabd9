"""The files that a command reads, none of which may be one of its outputs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from linksieve.core.errors import InputError
from linksieve.core.settings.model import Settings
from linksieve.core.store import search_index
from linksieve.core.store.database import beside


def refuse_replacing(output: Path | None, inputs: Iterable[Path | None]) -> None:
    """Refuse an output that is an input, even through a link or in a different letter case."""
    if output is None or (output.exists() and not output.is_file()):
        return
    for path in filter(None, inputs):
        both_exist = path.exists() and output.exists()
        if output.samefile(path) if both_exist else output.resolve() == path.resolve():
            raise InputError(f"{output} is an input of this command, and will not be overwritten")


def files_of_crawl(store: Path) -> list[Path]:
    suffixes = ("-wal", "-shm", "-lock", "-session", "-draft", "-migration", search_index.SUFFIX)
    return [store, *(beside(store, suffix) for suffix in suffixes)]


def files_of_settings(settings: Settings) -> Iterator[Path]:
    yield from filter(None, (settings.cookies, settings.ca_file))
    if settings.nutch_conf:
        conf = Path(settings.nutch_conf)
        yield from (conf, *conf.glob("*.xml"), *conf.glob("*.txt"))


def files_of_url_list(path: Path) -> list[Path]:
    """A shell may have redirected standard input from a file."""
    return [Path("/dev/stdin")] if str(path) == "-" else [path, *path.glob("*")]
