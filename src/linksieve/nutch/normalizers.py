"""The base of the URL normalizers, and the small ones."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

from linksieve.nutch import java, javaurl
from linksieve.nutch.plugin import Plugin

PACKAGE = "org.apache.nutch.net.urlnormalizer"


class Normalizer(Plugin):
    def normalize(self, url: str, scope: str) -> str:
        """Raises `InputError` for a fault in the rules, and another `ValueError` to drop a URL."""
        raise NotImplementedError


class PassURLNormalizer(Normalizer):
    plugin_id = "urlnormalizer-pass"
    java_class = f"{PACKAGE}.pass.PassURLNormalizer"

    def normalize(self, url: str, scope: str) -> str:
        return url


class QuerystringURLNormalizer(Normalizer):
    """Sorts the pieces of the query."""

    plugin_id = "urlnormalizer-querystring"
    java_class = f"{PACKAGE}.querystring.QuerystringURLNormalizer"

    def normalize(self, url: str, scope: str) -> str:
        parsed = javaurl.parse(url)
        if parsed.query is None:
            return url
        query = "&".join(sorted(java.split(parsed.query, "&"), key=java.code_units))
        fragment = "" if parsed.fragment is None else f"#{parsed.fragment}"
        return f"{parsed.origin}{parsed.path}?{query}{fragment}"


class AjaxURLNormalizer(Normalizer):
    """Turns `#!state` into `?_escaped_fragment_=state`, and back for the indexer."""

    plugin_id = "urlnormalizer-ajax"
    java_class = f"{PACKAGE}.ajax.AjaxURLNormalizer"

    _KEY = "_escaped_fragment_="
    _UNESCAPED = "".join(char for char in map(chr, range(0x21, 0x80)) if char not in "#%&+")

    def normalize(self, url: str, scope: str) -> str:
        if scope == "indexer" and self._KEY in url:
            return self._to_fragment(javaurl.parse(url))
        address, mark, state = url.partition("#!")
        if not mark:
            return url
        joint = "?" if javaurl.parse(url).query is None else "&"
        return address + joint + self._KEY + quote(state, self._UNESCAPED, errors="replace")

    def _to_fragment(self, url: javaurl.JavaURL) -> str:
        from linksieve.nutch.substitution import Substitution

        if url.query is None:
            raise ValueError(f"{self._KEY} is outside the query")
        _, ampersand, state = url.query.partition("&")
        # Nutch takes the tail out by using it as a pattern, so a tail with a `+` stays.
        query = Substitution(f"&{state}", "").apply(url.query, once=True) if ampersand else ""
        state = (state if ampersand else url.query).replace(self._KEY, "", 1)
        with suppress(javaurl.MalformedURL):  # a bad escape leaves the state as it is
            state = javaurl.form_decode(state)
        return f"{url.origin}{url.path}{'?' if query else ''}{query}#!{state}"


class _HostTable(Normalizer):
    """Lines of a host and what to do with it."""

    def _rows(self, separators: str) -> Iterator[tuple[int, str, str | None]]:
        """Each line cut at the first of `separators` that it has; None if it has none."""
        for number, line in self._lines():
            if line.strip() and line[0] != "#":
                line = java.trim(line)
                separator = next((char for char in separators if char in line), "\n")
                host, _, rest = line.partition(separator)
                yield number, host, rest or None


class HostURLNormalizer(_HostTable):
    """Replaces one host with another."""

    plugin_id = "urlnormalizer-host"
    java_class = f"{PACKAGE}.host.HostURLNormalizer"
    default_file = "host-urlnormalizer.txt"
    property_stem = "urlnormalizer.hosts"

    def _read(self) -> None:
        self._targets = {}
        for number, host, target in self._rows(" "):
            if target is None:
                raise self._error(number, "write two hosts with a space between them")
            if target != target.lstrip():
                self._warn(number, "all white space after the first is part of the new host")
            self._targets[host] = target

    def normalize(self, url: str, scope: str) -> str:
        host = javaurl.parse(url).host
        labels = java.split(host, ".")
        shortest_first = ("*." + ".".join(labels[-size:]) for size in range(2, len(labels)))
        for entry in (host, *shortest_first):
            if entry in self._targets:
                return url.replace(host, self._targets[entry], 1)
        return url


class ProtocolURLNormalizer(_HostTable):
    """Gives a host's URLs one scheme."""

    plugin_id = "urlnormalizer-protocol"
    java_class = f"{PACKAGE}.protocol.ProtocolURLNormalizer"
    default_file = "protocols.txt"
    property_stem = "urlnormalizer.protocols"

    def _read(self) -> None:
        self._schemes = {}
        for number, host, rest in self._rows(" \t"):
            scheme = java.trim(rest or "")
            if host.startswith("#"):
                continue
            if not re.fullmatch("[A-Za-z][A-Za-z0-9.-]*", scheme):
                self._warn(number, "skipped: write a host, a space and a scheme")
                continue
            if scheme.lower() not in javaurl.SCHEMES:
                self._warn(number, f"'{scheme}' is no known scheme, so these URLs are dropped")
            self._schemes[host] = self._schemes[host.removeprefix("*.")] = scheme

    def normalize(self, url: str, scope: str) -> str:
        parsed = javaurl.parse(url)
        labels = parsed.host.split(".")
        longest_first = ("*." + ".".join(labels[start:]) for start in range(1, len(labels)))
        schemes = filter(None, map(self._schemes.get, (parsed.host, *longest_first)))
        scheme = next(schemes, parsed.scheme)
        if scheme == parsed.scheme or parsed.port is not None:
            return url
        return javaurl.build(scheme.lower(), parsed.host, None, parsed.file)


class SlashURLNormalizer(_HostTable):
    """Adds or removes the final slash of a host's paths."""

    plugin_id = "urlnormalizer-slash"
    java_class = f"{PACKAGE}.slash.SlashURLNormalizer"
    default_file = "slashes.txt"
    property_stem = "urlnormalizer.slashes"

    def _read(self) -> None:
        self._adds = {}
        for number, host, sign in self._rows(" \t"):
            if sign is None:
                raise self._error(number, "write a host, a space, and + or -")
            self._adds[host] = java.trim(sign) == "+"

    def normalize(self, url: str, scope: str) -> str:
        parsed = javaurl.parse(url)
        adds, path = self._adds.get(parsed.host), parsed.path
        units = java.code_units(path)
        if adds is None or len(units) < 2 or adds == path.endswith("/"):
            return url
        if adds and len(units) >= 6 and "." in units[-6:]:  # looks like a file
            return url
        changed = parsed._replace(port=None, path=f"{path}/" if adds else path[:-1])
        return changed.origin + changed.file
