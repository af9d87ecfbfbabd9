"""The base of all URL filters, and those that need no patterns."""

import re
from collections.abc import Iterator

from linksieve.core.rules.filters import Opinion
from linksieve.nutch import domains, java, javaurl
from linksieve.nutch.plugin import Plugin


class URLFilter:
    """Subclass this and write `accepts` to make a filter of your own."""

    def accepts(self, url: str) -> bool:
        raise NotImplementedError("a URLFilter must define accepts(url)")

    def opinion(self, url: str) -> Opinion:
        """The verdict, with what gave it."""
        name = type(self).__name__
        try:
            admits = bool(self.accepts(url))
        except Exception as error:  # one odd URL must not end a crawl
            return Opinion(False, f"{name} raised {type(error).__name__}: {error}")
        return Opinion(admits, f"{name}: {'accepted' if admits else 'refused'}")


class BuiltInFilter(Plugin, URLFilter):
    def __init_subclass__(cls, key: str = "") -> None:
        """Nutch names all that belongs to a filter after one word, as in `urlfilter-regex`."""
        if key:
            cls.plugin_id = f"urlfilter-{key}"
            cls.java_class = f"org.apache.nutch.urlfilter.{key}.{cls.__name__}"
            cls.default_file = f"{key}-urlfilter.txt"
            cls.property_stem = f"urlfilter.{key}"

    def accepts(self, url: str) -> bool:
        return self.opinion(url).admits

    def _says(self, admits: bool, why: str) -> Opinion:
        """A verdict that does not come from a particular line."""
        return Opinion(admits, f"{self.name}: {why}")


class PrefixURLFilter(BuiltInFilter, key="prefix"):
    """Accepts a URL that starts with one of the lines."""

    def _read(self) -> None:
        self._prefixes: dict[str, Opinion] = {}
        for number, line in self._lines():
            entry = line.strip()
            if entry and entry[0] != "#" and line[0] in " \t":
                self._warn(number, "an indented prefix is ignored; remove the indentation")
            elif entry and entry[0] != "#" and entry != line:
                self._warn(number, "the white space around this prefix is part of it")
            if line and line[0] not in "# ":
                self._prefixes.setdefault(line, Opinion(True, self._label(number, line)))
        self._lengths = sorted(set(map(len, self._prefixes)))
        if not self._prefixes:
            self.warnings.append(f"{self.name} lists no prefix, so every URL is refused")

    def opinion(self, url: str) -> Opinion:
        for length in self._lengths:
            if found := self._prefixes.get(url[:length]):
                return found
        return self._says(False, "no prefix matches")


class SuffixURLFilter(BuiltInFilter, key="suffix"):
    """Refuses the listed endings after a `+` line, and otherwise accepts only those."""

    def _read(self) -> None:
        modes, entries = [], []
        for number, line in self._lines():
            line = java.trim(line)
            if line.startswith(("+", "-")):
                modes.append(line)
                if not re.fullmatch(r"[+-][IP ]*(#.*)?", line):
                    effect = "refuse" if line[0] == "+" else "accept only"
                    self._warn(
                        number,
                        f"'{line}' is not a suffix: its sign tells the whole file "
                        f"to {effect} the listed suffixes",
                    )
            elif line and line[0] != "#":
                entries.append((line, self._label(number, line)))
        self._refuses_listed = bool(modes) and modes[-1][0] == "+"
        self._ignores_case = any("I" in mode for mode in modes)
        self._tests_path = any("P" in mode for mode in modes)
        self._suffixes = {
            suffix.lower() if self._ignores_case else suffix: label
            for suffix, label in reversed(entries)
        }
        self._lengths = sorted(set(map(len, self._suffixes)))
        if not entries and not self._refuses_listed:
            self.warnings.append(f"{self.name} lists no suffix, so every URL is refused")

    def opinion(self, url: str) -> Opinion:
        text = url.lower() if self._ignores_case else url
        if self._tests_path and (parsed := javaurl.try_parse(text)):
            text = parsed.path
        for length in self._lengths:
            if label := self._suffixes.get(text[-length:]):
                return Opinion(not self._refuses_listed, label)
        return self._says(self._refuses_listed, "no suffix matches")


class _DomainList(BuiltInFilter):
    _admits_listed: bool

    def _read(self) -> None:
        self._entries: dict[str | None, Opinion] = {}
        for number, line in self._lines():
            if not line.strip() or line[0] == "#":
                continue
            entry = java.trim(line)
            opinion = Opinion(self._admits_listed, self._label(number, entry))
            self._entries.setdefault(entry.lower(), opinion)
            if re.search(r"^\.|^\*\..+\.|[\s/#,;]", entry):
                self._warn(number, f"'{entry}' is not a host, domain or suffix, and never matches")

    def opinion(self, url: str) -> Opinion:
        if self._admits_listed and not self._entries:
            return self._says(True, "no domain is listed")
        try:
            host = javaurl.parse(url).host
        except javaurl.MalformedURL as error:
            return self._says(False, str(error))
        for name in _names(host):
            if found := self._entries.get(name):
                return found
        return self._says(not self._admits_listed, f"{host} is not listed")


def _names(host: str) -> Iterator[str | None]:
    yield host.lower()
    yield java.trim(domains.domain_of(host))
    yield domains.suffix_of(host)


class DomainURLFilter(_DomainList, key="domain"):
    """Accepts a URL whose host, domain or public suffix is listed."""

    _admits_listed = True


class DomainDenylistURLFilter(_DomainList, key="domaindenylist"):
    """Refuses a URL whose host, domain or public suffix is listed."""

    _admits_listed = False


class UrlValidator(BuiltInFilter):
    """Accepts only URLs of a conventional form. It has no rules: call it with no arguments."""

    plugin_id = "urlfilter-validator"
    java_class = "org.apache.nutch.urlfilter.validator.UrlValidator"

    def opinion(self, url: str) -> Opinion:
        flaw = _flaw(url)
        return self._says(flaw is None, flaw or "the URL is valid")


_VALID_URL = re.compile(r"[A-Za-z]+://([^/?#]*)([^?#]*)")
_VALID_AUTHORITY = re.compile(
    r"(?:(\d{1,3}(?:\.\d{1,3}){3})|(?:[A-Za-z\d-]+\.)+[A-Za-z][A-Za-z\d-]+)(?::\d{1,5})?"
)
_VALID_PATH = re.compile(r"[-\w:@&?=+,.!/~*'%$;()]*")


def _flaw(url: str) -> str | None:
    if not (url.isascii() and url.isprintable()) or " " in url:
        return "a character is not visible ASCII"
    if not (match := _VALID_URL.match(url)):
        return "the URL does not start with letters and ://"
    authority, path = _VALID_AUTHORITY.fullmatch(match[1]), match[2]
    if not authority or (authority[1] and max(map(int, authority[1].split("."))) > 255):
        return f"'{match[1]}' is not a plain host and port"
    if not _VALID_PATH.fullmatch(path):
        return "the path has a character that needs escaping"
    if ".." in path:
        dots, doubled = (len(re.findall(pair, path)) for pair in (r"(?=\.\.)", "(?=//)"))
        if path.count("/") - doubled - 1 <= dots:
            return "the path has too many '..'"
    return None
