"""Answering requests from a folder, as a static host would."""

import mimetypes
import time
from dataclasses import dataclass
from pathlib import Path

from linksieve.core import urls
from linksieve.core.fetch.response import XHTML, FetchError, HttpRequest, HttpResponse, too_large
from linksieve.extensions.folder.files import OutsideFolder, SiteFolder
from linksieve.extensions.folder.redirects import Outcome, Redirects

_TYPES = mimetypes.MimeTypes()  # Python's own table, whatever the system's says
_TYPES.add_type(XHTML, ".xhtml")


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
