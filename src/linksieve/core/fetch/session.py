"""A crawl's cookies and secrets, such as the credentials in a spider's requests.

They must outlive a crash, and must not be in the crawl file, which people pass around. So they are
kept in a private file beside it, until the crawl has nothing left to request.

Each line is a JSON list of a kind, a key and a value, and a later line overrides an earlier one.
Changes are appended, and the file is written anew whenever it has doubled.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from linksieve.core.fetch.cookies import Cookie, CookieChanges
from linksieve.core.store.spilling import Spilling
from linksieve.core.system import open_private

_COOKIES_PER_DOMAIN = 180  # as in Chromium; the oldest is dropped
# The names of the secrets that store the digests of what the user gave.
_GIVEN, _TYPED = "given cookies", "typed cookies"
_SLACK = 64 * 1024  # bytes by which the file may always grow


class Entry(NamedTuple):
    """A line of the file."""

    kind: str  # secret, chain, cookie or removed
    key: str  # a redacted text, the URL that a redirect leads to, or a cookie's site
    value: Any


class Session:
    """In memory. It notes what changes, for whoever keeps it."""

    def __init__(self, given: Sequence[Cookie] = ()) -> None:
        """The cookies of the user's file are never among the changes."""
        self.secrets: dict[str, str] = {}
        self._given = set(given)
        self._jars = Spilling[dict[object, Cookie]]()
        self._passed_on: dict[str, list[Cookie]] = {}  # by the URL that a redirect leads to
        self._changes: dict[object, Entry] = {}
        for cookie in given:
            self._jar(cookie.site)[cookie.key] = cookie

    def cookies(self, site: str) -> Sequence[Cookie]:
        jar = self._jars.get(site)
        return list(jar.values()) if jar else ()

    def change_cookies(self, site: str, changes: CookieChanges) -> None:
        if not (changes.added or changes.removed):
            return
        jar = self._jar(site)
        for cookie in changes.removed:
            if jar.get(cookie.key) == cookie:  # unless another response has since replaced it
                self._note_change("removed", jar.pop(cookie.key))
        for cookie in changes.added:
            if jar.get(cookie.key) != cookie:
                jar[cookie.key] = cookie
                self._note_change("removed" if cookie in self._given else "cookie", cookie)
        for key in [key for key in jar if jar[key] not in self._given][:-_COOKIES_PER_DOMAIN]:
            self._note_change("removed", jar.pop(key))

    def passed_on(self, url: str) -> Sequence[Cookie]:
        return self._passed_on.get(url, ())

    def pass_on(self, url: str, cookies: Iterable[Cookie]) -> None:
        """Keep the cookies of one chain of redirects for its next hop."""
        if (kept := list(cookies)[-_COOKIES_PER_DOMAIN:]) or url in self._passed_on:
            self._passed_on[url] = kept
            self._changes["chain", url] = Entry("chain", url, kept)

    def add_secrets(self, secrets: Mapping[str, str]) -> None:
        for key, secret in secrets.items():
            if self.secrets.get(key) != secret:  # a start request's may differ from the last run's
                self.secrets[key] = secret
                self._changes[key] = Entry("secret", key, secret)

    def entries(self, *, with_given: bool) -> Iterator[Entry]:
        yield from (Entry("secret", *item) for item in self.secrets.items())
        yield from (Entry("chain", *item) for item in self._passed_on.items())
        for cookie in (each for jar in self._jars.values() for each in jar.values()):
            if with_given or cookie not in self._given:
                yield _entry("cookie", cookie)

    def take_changes(self) -> list[Entry]:
        changes, self._changes = self._changes, {}
        return list(changes.values())

    def apply(self, entries: Iterable[Entry]) -> None:
        for kind, key, value in entries:
            if kind == "secret":
                self.add_secrets({key: value})
            elif kind == "chain":
                self.pass_on(key, map(Cookie._make, value))
            elif kind == "removed":
                names = {cookie.key for cookie in _cookies_in(value)}
                gone = [cookie for cookie in self.cookies(key) if cookie.key in names]
                self.change_cookies(key, CookieChanges(removed=gone))
            else:
                # Releases up to 1.1 wrote a site's whole jar, as "cookies".
                gone = list(self.cookies(key)) if kind == "cookies" else []
                self.change_cookies(key, CookieChanges(_cookies_in(value), gone))

    def save(self) -> None:
        """Make the changes durable, if there is a file."""

    def move_to(self, path: Path) -> None:
        """Move that file."""

    def _jar(self, site: str) -> dict[object, Cookie]:
        if (jar := self._jars.get(site)) is None:
            jar = self._jars[site] = {}
        return jar

    def _note_change(self, kind: str, cookie: Cookie) -> None:
        written = cookie._replace(value="") if kind == "removed" else cookie
        self._changes[cookie.key] = _entry(kind, written)


class SessionStore(Session):
    def __init__(
        self, path: Path, given: Sequence[Cookie] = (), typed: Sequence[tuple[str, str]] = ()
    ) -> None:
        """The cookies of the user's file and Cookie header are never written."""
        super().__init__(given)
        self._path = path
        self._draft = path.with_name(f"{path.name}.part")
        self._size, self._rewrite_at = 0, _SLACK
        self._draft.unlink(missing_ok=True)
        saved = self._load()
        self.secrets, self._passed_on = saved.secrets, saved._passed_on
        # The site may have renewed the cookies that it was given, unless these are newer still.
        new_keys = {cookie.key for cookie in given} if self._note(_GIVEN, given) else set()
        new_names = dict(typed) if self._note(_TYPED, typed) else {}
        for cookie in (each for jar in saved._jars.values() for each in jar.values()):
            if cookie.key in new_keys or cookie.name in new_names:
                self._note_change("removed", cookie)
            else:
                self._jar(cookie.site)[cookie.key] = cookie

    def save(self) -> None:
        if not self._changes:
            return
        if self._size < self._rewrite_at:
            with open(self._path, "ab", opener=open_private) as file:
                self._size += file.write(b"".join(map(_as_line, self._changes.values())))
        else:
            self._rewrite()
        self._changes.clear()

    def move_to(self, path: Path) -> None:
        if self._path.exists():
            self._path.replace(path)
        self._path, self._draft = path, path.with_name(f"{path.name}.part")

    def end(self) -> None:
        self._changes.clear()
        self._path.unlink(missing_ok=True)
        self._draft.unlink(missing_ok=True)

    def _note(self, name: str, given: Sequence[object]) -> bool:
        """Keep a digest of what the user gave, and say whether it is new."""
        digest = hashlib.sha256(ascii(given).encode()).hexdigest()
        is_new = bool(given) and self.secrets.get(name) != digest
        if is_new:
            self.add_secrets({name: digest})
        return is_new

    def _rewrite(self) -> None:
        with open(self._draft, "wb", opener=open_private) as file:
            file.writelines(map(_as_line, self.entries(with_given=False)))
            self._size = file.tell()
            file.flush()
            os.fsync(file.fileno())
        self._draft.replace(self._path)
        self._rewrite_at = 2 * self._size + _SLACK

    def _load(self) -> Session:
        saved = Session()
        if not self._path.exists():
            return saved
        self._size = self._path.stat().st_size
        with self._path.open(errors="replace") as file:
            for line in file:
                try:
                    entry = Entry(*json.loads(line))
                except ValueError:  # cut short, so the pages that it came with were not committed
                    continue
                saved.apply([entry])
                saved.take_changes()
        return saved


def _entry(kind: str, cookie: Cookie) -> Entry:
    line = cookie.line.encode(errors="surrogateescape").decode("latin-1")
    return Entry(kind, cookie.site, [line])


def _cookies_in(value: Iterable[str]) -> list[Cookie]:
    lines = (text.encode("latin-1").decode(errors="surrogateescape") for text in value)
    return list(filter(None, map(Cookie.parse, lines)))


def _as_line(entry: Entry) -> bytes:
    """It starts with a line break, since a kill may have cut the last line short."""
    return f"\n{json.dumps(entry)}".encode()
