"""Serve the example site on loopback, crawl it, explain a skipped URL, and audit it.

It leaves example.crawl and report.html in the current directory. The site's faults are on purpose.
"""

import os
import shlex
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer

HERE = Path(__file__).resolve().parent
REDIRECTS = {"/sale": "/spring-sale", "/spring-sale": "/offers.html"}


class ExampleSite(SimpleHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError):  # a crawler hangs up on what is not HTML
            super().handle()

    def send_head(self):
        if self.path not in REDIRECTS:
            return super().send_head()
        self.send_response(301)
        self.send_header("Location", REDIRECTS[self.path])
        self.end_headers()
        return None

    def log_message(self, *_):
        pass


class Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64  # the default of 5 drops connections from a crawl at full speed


def linksieve(*arguments):
    print(f"\n$ linksieve {shlex.join(arguments)}", flush=True)
    # A proxy could not reach this machine's loopback.
    environment = os.environ | {"no_proxy": "127.0.0.1"}
    done = subprocess.run([sys.executable, "-m", "linksieve", *arguments], env=environment)
    if done.returncode:
        sys.exit(done.returncode)


def main():
    config = HERE / "site.toml"
    if config.is_relative_to(Path.cwd()):
        config = config.relative_to(Path.cwd())
    with Server(("127.0.0.1", 0), partial(ExampleSite, directory=HERE / "site")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}/"
        linksieve("crawl", url, "--config", str(config), "--store", "example.crawl", "--fresh")
        server.shutdown()
    linksieve("explain", "example.crawl", "/cart/?add=mint")
    linksieve("audit", "example.crawl", "--html", "report.html")
    print(f"\nOpen {Path('report.html').resolve().as_uri()} in a browser.")


if __name__ == "__main__":
    main()
