"""Debian's documentation sites on loopback, as they are and with clean URLs.

To serve them until Ctrl-C, for profiling by hand: python bench/doc_sites.py [SITE...]
"""

import re
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from harness import Missing, Nginx, nginx, scratch

FOLDERS = {
    "postgresql-doc-15": Path("/usr/share/doc/postgresql-doc-15/html"),
    "python3.11-doc": Path("/usr/share/doc/python3.11/html"),
    "rust-doc": Path("/usr/share/doc/rust-doc/html"),
}
_ENDING_OF_LINK = re.compile(rb"""\.html(?=["'#?])""")


class Site(NamedTuple):
    """With clean URLs it has the same pages, but no URL or link ends in `.html`."""

    package: str
    is_clean: bool = False

    def __str__(self) -> str:
        return f"{self.package} with clean URLs" if self.is_clean else self.package

    def start(self, server: Nginx) -> str:
        return f"{server.origin}/index{'' if self.is_clean else '.html'}"

    @contextmanager
    def served(self) -> Iterator[Nginx]:
        if not (root := FOLDERS[self.package]).is_dir():
            raise Missing(f"{self.package} is missing: apt install {self.package}")
        directives = f"root {root};"
        with scratch() as copy:
            for page in root.rglob("*.html"):
                html = page.read_bytes()  # which also puts it into the page cache
                if self.is_clean:
                    cleaned = copy / page.relative_to(root)
                    cleaned.parent.mkdir(parents=True, exist_ok=True)
                    cleaned.write_bytes(_ENDING_OF_LINK.sub(b"", html))
            if self.is_clean:
                directives += f"""location @other_files {{ }} location / {{
                    root {copy}; try_files $uri.html ${{uri}}index.html @other_files;
                }}"""
            with nginx(directives) as server:
                yield server


def both_ways(packages: list[str]) -> list[Site]:
    return [Site(name, is_clean) for name in packages or FOLDERS for is_clean in (False, True)]


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - FOLDERS.keys():
        sys.exit(f"there is no site '{min(unknown)}'; choose from {', '.join(FOLDERS)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        for site in both_ways(sys.argv[1:]):
            print(site.start(stack.enter_context(site.served())), site, flush=True)
        signal.pause()
