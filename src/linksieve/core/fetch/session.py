"""A crawl's cookies and secrets, such as the credentials in a spider's requests.

They must outlive a crash, and must not be in the crawl file, which people pass around. So they are
kept in a private file beside it, until the crawl has nothing left to request.

Each line is a JSON list of a kind, a key and a value, and a later line overrides an earlier one.
Changes are appended, and the file is written anew whenever it has doubled.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from linksieve.core.fetch.cookies import Cookie, CookieChanges
from linksieve.core.system import open_private

_COOKIES_PER_DOMAIN = 180  # as in Chromium; the oldest is dropped
# The names of the secrets that store the digests of what the user gave.
_GIVEN, _TYPED = "given cookies", "typed cookies"
_SLACK = 64 * 1024  # bytes by which the file may always grow

_Entry = tuple[str, str, object]


class SessionStore:
    def __init__(
        self, path: Path, given: Sequence[Cookie] = (), typed: Sequence[tuple[str, str]] = ()
    ) -> None:
        """The cookies of the user's file and Cookie header are never written."""
        self.secrets: dict[str, str] = {}
        self._path = path
        self._draft = path.with_name(f"{path.name}.part")
        self._given = set(given)
        self._jars: dict[str, dict[object, Cookie]] = {}
        self._passed_on: dict[str, list[Cookie]] = {}  # by the URL that a redirect leads to
        self._unsaved: dict[object, _Entry] = {}
        self._size, self._rewrite_at = 0, _SLACK
        self._draft.unlink(missing_ok=True)
        saved = self._load() if path.exists() else []
        # The site may have renewed the cookies that it was given, unless these are newer still.
        new_keys = {cookie.key for cookie in given} if self._note(_GIVEN, given) else set()
        new_names = dict(typed) if self._note(_TYPED, typed) else {}
        for cookie in given:
            self._jars.setdefault(cookie.site, {})[cookie.key] = cookie
        for cookie in saved:
            if cookie.key in new_keys or cookie.name in new_names:
                self._mark_unsaved("removed", cookie)
            else:
                self._jars.setdefault(cookie.site, {})[cookie.key] = cookie

    def cookies(self, site: str) -> Sequence[Cookie]:
        jar = self._jars.get(site)
        return list(jar.values()) if jar else ()

    def change_cookies(self, site: str, changes: CookieChanges) -> None:
        if not (changes.added or changes.removed):
            return
        jar = self._jars.setdefault(site, {})
        for cookie in changes.removed:
            if jar.get(cookie.key) == cookie:  # unless another response has since replaced it
                self._mark_unsaved("removed", jar.pop(cookie.key))
        for cookie in changes.added:
            if jar.get(cookie.key) != cookie:
                jar[cookie.key] = cookie
                self._mark_unsaved("removed" if cookie in self._given else "cookie", cookie)
        for key in [key for key in jar if jar[key] not in self._given][:-_COOKIES_PER_DOMAIN]:
            self._mark_unsaved("removed", jar.pop(key))

    def passed_on(self, url: str) -> Sequence[Cookie]:
        return self._passed_on.get(url, ())

    def pass_on(self, url: str, cookies: Iterable[Cookie]) -> None:
        """Keep the cookies of one chain of redirects for its next hop."""
        if (kept := list(cookies)[-_COOKIES_PER_DOMAIN:]) or url in self._passed_on:
            self._passed_on[url] = kept
            self._unsaved["chain", url] = ("chain", url, kept)

    def add_secrets(self, secrets: Mapping[str, str]) -> None:
        for key, secret in secrets.items():
            if self.secrets.get(key) != secret:  # a start request's may differ from the last run's
                self.secrets[key] = secret
                self._unsaved[key] = ("secret", key, secret)

    def save(self) -> None:
        if not self._unsaved:
            return
        if self._size < self._rewrite_at:
            with open(self._path, "ab", opener=open_private) as file:
                self._size += file.write(_as_lines(self._unsaved.values()))
        else:
            self._rewrite()
        self._unsaved.clear()

    def move_to(self, path: Path) -> None:
        if self._path.exists():
            self._path.replace(path)
        self._path, self._draft = path, path.with_name(f"{path.name}.part")

    def end(self) -> None:
        self._unsaved.clear()
        self._path.unlink(missing_ok=True)
        self._draft.unlink(missing_ok=True)

    def _note(self, name: str, given: Sequence[object]) -> bool:
        """Keep a digest of what the user gave, and say whether it is new."""
        digest = hashlib.sha256(ascii(given).encode()).hexdigest()
        is_new = bool(given) and self.secrets.get(name) != digest
        if is_new:
            self.add_secrets({name: digest})
        return is_new

    def _mark_unsaved(self, kind: str, cookie: Cookie) -> None:
        written = cookie._replace(value="") if kind == "removed" else cookie
        self._unsaved[cookie.key] = _entry(kind, written)

    def _rewrite(self) -> None:
        entries: list[_Entry] = [("secret", *item) for item in self.secrets.items()]
        entries += [("chain", *item) for item in self._passed_on.items()]
        for jar in self._jars.values():
            entries += [_entry("cookie", each) for each in jar.values() if each not in self._given]
        with open(self._draft, "wb", opener=open_private) as file:
            self._size = file.write(_as_lines(entries))
            file.flush()
            os.fsync(file.fileno())
        self._draft.replace(self._path)
        self._rewrite_at = 2 * self._size + _SLACK

    def _load(self) -> list[Cookie]:
        jars: dict[str, dict[object, Cookie]] = {}
        self._size = self._path.stat().st_size
        with self._path.open(errors="replace") as file:
            for line in file:
                try:
                    kind, key, value = json.loads(line)
                except ValueError:  # cut short, so the pages that it came with were not committed
                    continue
                if kind == "secret":
                    self.secrets[key] = value
                    continue
                if kind == "chain":
                    self._passed_on[key] = list(map(Cookie._make, value))
                    continue
                if kind == "cookies":  # a site's whole jar, as releases up to 1.1 wrote it
                    jars[key] = {}
                jar = jars.setdefault(key, {})
                lines = (text.encode("latin-1").decode(errors="surrogateescape") for text in value)
                for cookie in filter(None, map(Cookie.parse, lines)):
                    jar[cookie.key] = cookie
                    if kind == "removed":
                        del jar[cookie.key]
        return [cookie for jar in jars.values() for cookie in jar.values()]


def _entry(kind: str, cookie: Cookie) -> _Entry:
    return kind, cookie.site, [cookie.line.encode(errors="surrogateescape").decode("latin-1")]


def _as_lines(entries: Iterable[_Entry]) -> bytes:
    """Each entry starts with a line break, since a kill may have cut the last line short."""
    return "".join(f"\n{json.dumps(entry)}" for entry in entries).encode()
