"""Answering requests from a folder, as a static host would. No path leads out of the folder."""

import mimetypes
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from linksieve.core import urls
from linksieve.core.fetch.response import XHTML, FetchError, HttpRequest, HttpResponse, too_large
from linksieve.extensions.folder.redirects import Outcome, Redirects

_TYPES = mimetypes.MimeTypes()  # Python's own table, whatever the system's says
_TYPES.add_type(XHTML, ".xhtml")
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


@dataclass(frozen=True)
class FolderServer:
    folder: SiteFolder
    redirects: Redirects
    max_body: int

    def __call__(self, request: HttpRequest) -> HttpResponse:
        began = time.monotonic()
        try:
            response = self._answer(request)
        except OutsideFolder:
            why = "a symbolic link leads out of the folder, and is not followed"
            response = HttpResponse(404, fault=FetchError("status", why))
        except OSError as error:
            response = HttpResponse(fault=FetchError("error", f"cannot be read: {error.strerror}"))
        response.sent_at, response.elapsed = began, time.monotonic() - began
        return response

    def _answer(self, request: HttpRequest) -> HttpResponse:
        url, root = request.url, self.folder.url
        if not url.startswith(root):
            return self._beside_the_folder(url)
        rule = self.redirects.outcome(url)
        if not (rule and rule.is_forced):
            if file := self.folder.file_for(url):
                return self._with_file(request, file)
            if location := self.folder.with_slash(url):
                return _redirect(location)
        return self._by_rule(request, rule) if rule else HttpResponse(404)

    def _by_rule(self, request: HttpRequest, rule: Outcome) -> HttpResponse:
        if rule.status >= 400:
            return HttpResponse(rule.status)
        if rule.url is None:
            why = "_redirects sends it to an invalid URL"
            return HttpResponse(404, fault=FetchError("status", why))
        if rule.status >= 300:
            return _redirect(rule.url, rule.status)
        url, root = urls.resolve(rule.url) or "", self.folder.url
        if not url.startswith(root) or url.startswith(f"{root}.netlify/"):
            why = "_redirects passes it to another server or to a function"
            return HttpResponse(fault=FetchError("address", why))
        file = self.folder.file_for(url) or self.folder.file_for(self.folder.with_slash(url) or url)
        return self._with_file(request, file) if file else HttpResponse(404)

    def _beside_the_folder(self, url: str) -> HttpResponse:
        """The folder is deployed below the root of its host, whose other URLs are not known."""
        root, target = self.folder.url, urls.target_of(url)
        if f"{url}/" == root:
            return _redirect(root)
        if target == "/sitemap.xml":
            return _redirect(f"{root}sitemap.xml")
        if target == "/robots.txt":
            return HttpResponse(404)
        return HttpResponse(fault=FetchError("address", "it is outside the folder"))

    def _with_file(self, request: HttpRequest, file: Path) -> HttpResponse:
        size, media_type = file.stat().st_size, _TYPES.guess_type(file.name)[0]
        response = HttpResponse(200, {"content-length": [str(size)]}, media_type)
        if request.method == "HEAD" or not request.wants_body(response):
            return response
        limit = request.cut_at or self.max_body
        response.cut = size > limit
        if response.cut and response.media_type and not request.cut_at:
            response.fault = too_large(limit)
        else:
            with file.open("rb") as content:
                response.body = content.read(limit)
        return response


def _redirect(location: str, status: int = 301) -> HttpResponse:
    return HttpResponse(status, {"location": [location]})
