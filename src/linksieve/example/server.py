"""Serving the example site from memory, to this machine only."""

import mimetypes
import os
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from linksieve.core.errors import InputError
from linksieve.example.editions import Edition, site_of

_TYPES = mimetypes.MimeTypes()  # Python's own table, whatever the system's says


class ExampleServer(ThreadingTCPServer):
    allow_reuse_address = os.name != "nt"  # where it would share a port that is in use
    daemon_threads = True
    request_queue_size = 64  # the default of 5 drops connections from a crawl at full speed

    def __init__(self, edition: Edition, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(
                f"cannot listen on port {port} ({error.strerror}); choose another with --port"
            ) from None
        self.site = site_of(edition)
        self.origin = f"http://localhost:{self.server_address[1]}"


class _Handler(BaseHTTPRequestHandler):
    server: ExampleServer

    def handle(self) -> None:
        with suppress(ConnectionError):  # a crawler hangs up on what is not HTML
            super().handle()

    def do_GET(self) -> None:
        path, site = self.path.partition("?")[0], self.server.site
        if path in site.redirects:
            self._answer(301, {"Location": site.redirects[path]})
        elif path in site.files:
            media_type = _TYPES.guess_type(path)[0] or "text/html"
            body = site.files[path].replace("ORIGIN", self.server.origin).encode()
            self._answer(200, {"Content-Type": f"{media_type}; charset=utf-8"}, body)
        else:
            self.send_error(404)

    do_HEAD = do_GET

    def _answer(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
