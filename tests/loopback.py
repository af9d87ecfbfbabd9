"""Real HTTP servers on loopback, made from a table of paths, and the ways to look at a crawl."""

import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DOC_SITES = Path("/usr/share/doc")


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    type: str | None = "text/html; charset=utf-8"
    delay: float = 0.0


@dataclass
class Hit:
    method: str
    path: str
    headers: Message
    body: bytes
    at: float


def page(*hrefs, title="A page", head="", body=""):
    anchors = "".join(f'<a href="{href}">to {href}</a>\n' for href in hrefs)
    return f"<!doctype html><title>{title}</title>{head}{anchors}{body}"


def redirect(location, status=302, **headers):
    return Reply(status=status, headers={"Location": location, **headers})


def urlset(*locs, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{loc}</loc></{entry}>" for loc in locs)
    return Reply(f"<{root}>{entries}</{root}>", type="application/xml")


def in_turn(*replies):
    """Each reply once, and then the last one for good."""
    waiting = list(replies)
    return lambda hit: waiting.pop(0) if len(waiting) > 1 else waiting[0]


class Site:
    """`routes` maps a path and query to HTML, a Reply, or a function from a Hit to either.

    The route "*" takes every other path. Bytes are sent as they are, and None hangs up unanswered.
    """

    def __init__(self, routes, host="127.0.0.1", tls=None):
        self.routes = dict(routes)
        self.log = []
        self._server = _Server((host, 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        self.origin = f"{'https' if tls else 'http'}://{host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def url(self, path="/"):
        return self.origin + path

    def path(self, url):
        return url.removeprefix(self.origin)

    def requested(self, method="GET"):
        """The paths asked for, in order, without robots.txt."""
        return [hit.path for hit in self.log if hit.method == method and hit.path != "/robots.txt"]

    def hits(self, path):
        return [hit for hit in self.log if hit.path == path]

    def states(self, graph):
        """What became of each URL: its state, or for a skipped one the reason."""
        skipped = {self.path(node.url): node.reason for node in graph.skipped}
        return {self.path(node.url): node.state for node in graph} | skipped

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._server.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


def outline(graph):
    """All that two crawls of one site must agree on."""
    return {
        "urls": {n.url: (n.state, n.reason, n.detail, n.depth) for n in (*graph, *graph.skipped)},
        "links": sorted(graph.links),
        "edges": sorted(graph.edges),
    }


def doc_site(package):
    """The folder of a Debian documentation package. The test is skipped without it."""
    folder = DOC_SITES / package.replace("python3.11-doc", "python3.11") / "html"
    if not folder.is_dir():
        pytest.skip(f"needs Debian's {package}")
    return folder


def files_of(folder):
    """Routes that serve a folder, with an ETag for each file."""
    types = {".html": "text/html", ".css": "text/css", ".svg": "image/svg+xml"}

    def serve(hit):
        file = folder / hit.path.partition("?")[0].lstrip("/")
        file = file / "index.html" if file.is_dir() else file
        if not file.is_file():
            return Reply(status=404)
        body = file.read_bytes()
        etag = {"ETag": f'"{hash(body)}"'}
        if hit.headers["If-None-Match"] == etag["ETag"]:
            return Reply(status=304, headers=etag)
        return Reply(body, headers=etag, type=types.get(file.suffix, "application/octet-stream"))

    return {"*": serve}


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, *arguments):
        self.connections = set()
        super().__init__(*arguments)

    def server_bind(self):
        # The base class would look up the host's name.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(OSError):  # a crawler hangs up on what it does not want
            super().handle()
        self.server.connections.discard(self.connection)

    def finish(self):
        with suppress(OSError):
            super().finish()

    def answer(self):
        site = self.server.site
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        hit = Hit(self.command, self.path, self.headers, sent, time.monotonic())
        site.log.append(hit)
        reply = site.routes.get(self.path, site.routes.get("*", Reply(status=404)))
        reply = reply(hit) if callable(reply) else reply
        if reply is None or isinstance(reply, bytes):
            self.wfile.write(reply or b"")
            self.close_connection = True
            return
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        time.sleep(reply.delay)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        headers = {"Content-Type": reply.type, "Content-Length": len(body), **reply.headers}
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass
