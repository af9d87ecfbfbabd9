"""Answering requests from a folder, as a static host would."""

import mimetypes
import time
from dataclasses import dataclass
from pathlib import Path

from linksieve.core import urls
from linksieve.core.fetch.response import FetchError, HttpRequest, HttpResponse, too_large
from linksieve.extensions.folder.files import OutsideFolder, SiteFolder

_TYPES = mimetypes.MimeTypes()  # Python's own table, whatever the system's says


@dataclass(frozen=True)
class FolderServer:
    folder: SiteFolder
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
        if file := self.folder.file_for(url):
            return self._with_file(request, file)
        location = self.folder.with_slash(url)
        return _redirect(location) if location else HttpResponse(404)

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


def _redirect(location: str) -> HttpResponse:
    return HttpResponse(301, {"location": [location]})
