"""Serve the example site, crawl it under site.toml, explain a skipped URL, and audit it.

It leaves example.crawl and report.html in the current directory. The site's faults are on purpose.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

LINKSIEVE = [sys.executable, "-m", "linksieve"]


def linksieve(*arguments):
    print(f"\n$ linksieve {shlex.join(arguments)}", flush=True)
    # A proxy could not reach this machine's loopback.
    done = subprocess.run([*LINKSIEVE, *arguments], env=os.environ | {"no_proxy": "localhost"})
    if done.returncode:
        sys.exit(done.returncode)


def main():
    config = Path(__file__).resolve().with_name("site.toml")
    if config.is_relative_to(Path.cwd()):
        config = config.relative_to(Path.cwd())
    serve = [*LINKSIEVE, "example", "--port", "0"]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://localhost:\d+", server.stderr.readline())[0]
            linksieve("crawl", url, "--config", str(config), "--store", "example.crawl", "--fresh")
        finally:
            server.terminate()
    linksieve("explain", "example.crawl", "/cart/?add=mint")
    linksieve("audit", "example.crawl", "--html", "report.html")
    print(f"\nOpen {Path('report.html').resolve().as_uri()} in a browser.")


if __name__ == "__main__":
    main()
