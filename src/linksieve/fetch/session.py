"""A crawl's cookies and secrets, such as the credentials in a spider's requests.

They must outlive a crash, and must not be in the crawl file, which people pass around. So they are
kept in a private file beside it, until the crawl has nothing left to request.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from linksieve.fetch.cookies import Cookie, CookieChanges
from linksieve.system import open_private

_COOKIES_PER_DOMAIN = 180  # as in Chromium; the oldest gives way
_GIVEN = "given cookies"  # the name of the secret that holds their digest


class SessionStore:
    def __init__(self, path: Path, given: Sequence[Cookie] = ()) -> None:
        """The `given` cookies are never written."""
        self.secrets: dict[str, str] = {}
        self._path = path
        self._given = set(given)
        self._jars: dict[str, dict[object, Cookie]] = {}
        self._unsaved: dict[tuple[str, str], object] = {}
        saved = self._load() if path.exists() else []
        digest = hashlib.sha256(ascii(given).encode()).hexdigest()
        # The site may have renewed the cookies that it was given, unless these are newer still.
        is_renewed = self.secrets.get(_GIVEN) == digest
        for cookie in [*given, *saved] if is_renewed else [*saved, *given]:
            self._jars.setdefault(cookie.site, {})[cookie.key] = cookie
        if given and not is_renewed:
            self.add_secrets({_GIVEN: digest})
            for site in {cookie.site for cookie in saved}:
                self._mark_unsaved(site)

    def cookies(self, site: str) -> Sequence[Cookie]:
        jar = self._jars.get(site)
        return list(jar.values()) if jar else ()

    def change_cookies(self, site: str, changes: CookieChanges) -> None:
        if not (changes.added or changes.removed):
            return
        jar = self._jars.setdefault(site, {})
        for cookie in changes.removed:
            if jar.get(cookie.key) == cookie:  # unless another response has since replaced it
                del jar[cookie.key]
        jar.update((cookie.key, cookie) for cookie in changes.added)
        for key in [key for key in jar if jar[key] not in self._given][:-_COOKIES_PER_DOMAIN]:
            del jar[key]
        self._mark_unsaved(site)

    def add_secrets(self, secrets: Mapping[str, str]) -> None:
        for key, secret in secrets.items():
            if self.secrets.get(key) != secret:  # a start request's may differ from the last run's
                self.secrets[key] = self._unsaved["secret", key] = secret

    def save(self) -> None:
        if self._unsaved:
            # Each line starts afresh, since a kill may have cut the last one short.
            lines = [f"\n{json.dumps([*key, value])}" for key, value in self._unsaved.items()]
            with open(self._path, "a", encoding="ascii", opener=open_private) as file:
                file.writelines(lines)
            self._unsaved.clear()

    def end(self) -> None:
        self._unsaved.clear()
        self._path.unlink(missing_ok=True)

    def _mark_unsaved(self, site: str) -> None:
        learnt = (cookie for cookie in self.cookies(site) if cookie not in self._given)
        self._unsaved["cookies", site] = [
            cookie.line.encode(errors="surrogateescape").decode("latin-1") for cookie in learnt
        ]

    def _load(self) -> list[Cookie]:
        by_site: dict[str, list[str]] = {}
        with self._path.open(errors="replace") as file:
            for line in file:
                try:
                    kind, key, value = json.loads(line)
                except ValueError:  # cut short, so the pages that it came with were not committed
                    continue
                (self.secrets if kind == "secret" else by_site)[key] = value
        lines = (line.encode("latin-1") for lines in by_site.values() for line in lines)
        return [c for line in lines if (c := Cookie.parse(line.decode(errors="surrogateescape")))]
