"""Which file of a folder a URL stands for. No path leads out of the folder."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

_INDEXES = ("index.html", "index.htm")
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml")


class OutsideFolder(Exception):
    """A symbolic link leads out of the folder."""


@dataclass(frozen=True)
class SiteFolder:
    root: Path  # with its symbolic links resolved
    url: str  # of the root, with a final slash
    _listings: dict[Path, set[str]] = field(default_factory=dict, compare=False)

    def file_for(self, url: str) -> Path | None:
        """`/about` is about or about.html, and `/docs/` is docs/index.html."""
        if (path := self._path_of(url)) is None:
            return None
        if url.partition("?")[0].endswith("/"):
            candidates = [path / name for name in _INDEXES]
        else:
            candidates = [path, path.with_name(f"{path.name}.html")]
        return next(filter(None, map(self._real_file, candidates)), None)

    def with_slash(self, url: str) -> str | None:
        """Where a static host redirects the URL of a folder, so that its relative links work."""
        address, mark, query = url.partition("?")
        has_index = not address.endswith("/") and self.file_for(f"{address}/")
        return f"{address}/{mark}{query}" if has_index else None

    def pages(self) -> Iterator[tuple[str, Path]]:
        """The URL and file of each page. Hidden folders, such as .git, are not deployed."""

        def fail(error: OSError) -> None:
            raise error

        for folder, subfolders, names in os.walk(self.root, onerror=fail):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            index = next((name for name in _INDEXES if name in names), None)
            for name in sorted(names):
                file = Path(folder, name)
                is_page = file.suffix.lower() in _PAGE_SUFFIXES
                # A link's target is listed under its own name, if it is in the folder at all.
                if is_page and file.is_file() and not file.is_symlink():
                    relative = file.relative_to(self.root).as_posix()
                    path = quote(os.fsencode(relative), "/!$&'()*+,;=:@")
                    yield self.url + (path.removesuffix(name) if name == index else path), file

    def _path_of(self, url: str) -> Path | None:
        if not url.startswith(self.url):
            return None
        escaped = url.removeprefix(self.url).partition("?")[0].split("/")
        names = [unquote(segment, errors="surrogateescape") for segment in escaped]
        # An escaped slash, or on Windows a backslash or a drive, would make one name into a path.
        if any(name == ".." or "\0" in name or Path(name).name != name for name in names):
            return None
        return self.root.joinpath(*names)

    def _real_file(self, path: Path) -> Path | None:
        if not os.path.lexists(path):  # on Windows, `realpath` raises for some impossible names
            return None
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self.root):
            raise OutsideFolder
        return real if os.path.isfile(real) and self._is_spelt_so(path) else None

    def _is_spelt_so(self, path: Path) -> bool:
        """Windows and macOS find about.html as About.html, and a web host will not."""
        folder = self.root
        for name in path.relative_to(folder).parts:
            if folder not in self._listings:
                self._listings[folder] = set(os.listdir(folder))
            if name not in self._listings[folder]:
                return False
            folder /= name
        return True
