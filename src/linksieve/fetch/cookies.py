"""Cookies, and the credentials in a spider's requests.

They must outlive a crash, and must not be in the crawl file, which people pass around. So they are
kept in a private file beside it, until the crawl has nothing left to request.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from linksieve.fetch.response import cookie_key
from linksieve.store.database import beside

_COOKIES_PER_DOMAIN = 180  # as in Chromium; the oldest gives way


class CookieStore:
    """Cookies are lines of the Netscape format, which libcurl reads, matches and expires."""

    def __init__(self, store: Path) -> None:
        self.secrets: dict[str, str] = {}
        self._path = beside(store, "-session")
        self._jars: dict[str, dict[tuple[str, ...], str]] = {}
        self._unsaved: dict[tuple[str, str], object] = {}
        if self._path.exists():
            self._load()

    def cookies(self, domain: str) -> Sequence[str]:
        jar = self._jars.get(domain)
        return list(jar.values()) if jar else ()

    def change_cookies(self, domain: str, added: Sequence[str], removed: Sequence[str]) -> None:
        if not (added or removed):
            return
        jar = self._jars.setdefault(domain, {})
        for line in removed:
            if jar.get(cookie_key(line)) == line:  # unless another visit has since replaced it
                del jar[cookie_key(line)]
        jar |= {cookie_key(line): line for line in added}
        for key in list(jar)[:-_COOKIES_PER_DOMAIN]:
            del jar[key]
        self._unsaved["cookies", domain] = list(jar.values())

    def add_secrets(self, secrets: dict[str, str]) -> None:
        for key, secret in secrets.items():
            if self.secrets.get(key) != secret:  # a start request's may differ from the last run's
                self.secrets[key] = self._unsaved["secret", key] = secret

    def save(self) -> None:
        if self._unsaved:
            # Each line starts afresh, since a kill may have cut the last one short.
            lines = [f"\n{json.dumps([*key, value])}" for key, value in self._unsaved.items()]
            with open(
                self._path, "a", opener=lambda path, flags: os.open(path, flags, 0o600)
            ) as file:
                file.writelines(lines)
            self._unsaved.clear()

    def end(self) -> None:
        self._unsaved.clear()
        self._path.unlink(missing_ok=True)

    def _load(self) -> None:
        with self._path.open(errors="replace") as file:
            for line in file:
                try:
                    kind, key, value = json.loads(line)
                except ValueError:  # cut short, so the pages that it came with were not committed
                    continue
                if kind == "secret":
                    self.secrets[key] = value
                else:
                    self._jars[key] = {cookie_key(cookie): cookie for cookie in value}
