"""The base of the URL normalizers, and all but the basic one."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from linksieve.core.errors import InputError
from linksieve.core.rules.patterns import PatternSet, PatternTimeout
from linksieve.nutch import java, javaurl, xmltree
from linksieve.nutch.javascan import BadPattern, Untranslatable
from linksieve.nutch.plugin import Plugin
from linksieve.nutch.substitution import Substitution


class Normalizer(Plugin):
    def __init_subclass__(cls, key: str = "") -> None:
        if key:
            cls.plugin_id = f"urlnormalizer-{key}"
            cls.java_class = f"org.apache.nutch.net.urlnormalizer.{key}.{cls.__name__}"

    def normalize(self, url: str, scope: str) -> str:
        """Raises `InputError` for a fault in the rules, and another `ValueError` to drop a URL."""
        raise NotImplementedError

    def reason(self, url: str) -> str:
        """What it is that changes this URL."""
        return self.name


class PassURLNormalizer(Normalizer, key="pass"):
    def normalize(self, url: str, scope: str) -> str:
        return url


class QuerystringURLNormalizer(Normalizer, key="querystring"):
    """Sorts the pieces of the query."""

    def normalize(self, url: str, scope: str) -> str:
        parsed = javaurl.parse(url)
        if parsed.query is None:
            return url
        query = "&".join(sorted(java.split(parsed.query, "&"), key=java.code_units))
        fragment = "" if parsed.fragment is None else f"#{parsed.fragment}"
        return f"{parsed.origin}{parsed.path}?{query}{fragment}"


class AjaxURLNormalizer(Normalizer, key="ajax"):
    """Turns `#!state` into `?_escaped_fragment_=state`, and back for the indexer."""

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
        if url.query is None:
            raise ValueError(f"{self._KEY} is outside the query")
        _, ampersand, state = url.query.partition("&")
        # Nutch takes the tail out by using it as a pattern, so a tail with a `+` stays.
        query = Substitution(f"&{state}", "").apply(url.query, once=True) if ampersand else ""
        state = (state if ampersand else url.query).replace(self._KEY, "", 1)
        with suppress(javaurl.MalformedURL):  # a bad escape leaves the state as it is
            state = javaurl.form_decode(state)
        return f"{url.origin}{url.path}{'?' if query else ''}{query}#!{state}"


class RegexURLNormalizer(Normalizer, key="regex"):
    """Applies each rule of regex-normalize.xml, in order."""

    default_file = "regex-normalize.xml"
    property_stem = "urlnormalizer.regex"

    def _read(self) -> None:
        self.rules: list[tuple[int, Substitution]] = []  # each with its line
        try:
            for element in xmltree.parse(self.text, self.name).elements if self.text else ():
                self._add_rule(element)
        except xmltree.IllFormed as error:
            self.rules.clear()
            self.warnings.append(f"{error}; as in Nutch, none of the file's rules is applied")
        self._patterns = PatternSet([rule.pattern.search for _, rule in self.rules])

    def _add_rule(self, element: xmltree.XmlNode) -> None:
        fields = {}
        for field in element.elements:
            if not field.children:
                fields["substitution"] = ""  # whichever element it is that is empty
            elif field.tag in ("pattern", "substitution"):
                if field.children[0].tag not in (xmltree.TEXT, xmltree.CDATA):
                    problem = f"<{field.tag}> does not start with text"
                    raise xmltree.IllFormed(f"{self.name}, line {field.line}: {problem}")
                fields[field.tag] = field.children[0].data
        if len(fields) < 2:
            self._warn(element.line, "skipped: a rule needs a <pattern> and a <substitution>")
            return
        try:
            rule = Substitution(fields["pattern"], fields["substitution"])
        except BadPattern as error:
            self._warn(element.line, f"skipped: {error.about(fields['pattern'])}")
            return
        except Untranslatable as error:
            raise self._error(element.line, error.about(fields["pattern"])) from None
        if rule.fault:
            self._warn(element.line, f"{rule.fault}, so a URL that the rule matches is dropped")
        self.rules.append((element.line, rule))

    def normalize(self, url: str, scope: str) -> str:
        try:
            first = self._patterns.first(url)
        except PatternTimeout as timeout:
            line, _ = self.rules[timeout.index]
            raise self._timed_out(line) from None
        for line, rule in self.rules[first:] if first is not None else ():
            try:
                url = rule.apply(url)
            except TimeoutError:
                raise self._timed_out(line) from None
            except InputError as error:
                raise self._error(line, str(error)) from None
        return url

    def reason(self, url: str) -> str:
        lines = []
        for line, rule in self.rules:
            if url != (url := rule.apply(url)):
                lines.append(f"line {line}")
        return f"{self.name} {', '.join(lines)}"

    def _timed_out(self, line: int) -> ValueError:
        return ValueError(f"the rule at line {line} ran out of time on this URL")


class _HostRow(NamedTuple):
    number: int
    line: str
    value: str  # empty if the line is one word


class _HostTable(Normalizer):
    """Lines of a host and what to do with it."""

    _separators = " \t"  # a line is cut at the first of these that it has

    def _read(self) -> None:
        self._rows: dict[str, _HostRow] = {}
        for number, line in self._lines():
            if line.strip() and line[0] != "#":
                line = java.trim(line)
                separator = next((char for char in self._separators if char in line), "\n")
                host, _, rest = line.partition(separator)
                self._add(host, _HostRow(number, line, rest))

    def _add(self, host: str, row: _HostRow) -> None:
        raise NotImplementedError

    def _wildcards(self, host: str) -> Iterable[str]:
        """The `*.suffix` entries that cover a host, the strongest first."""
        return ()

    def _row_for(self, host: str) -> _HostRow | None:
        return next(filter(None, map(self._rows.get, (host, *self._wildcards(host)))), None)

    def reason(self, url: str) -> str:
        row = self._row_for(javaurl.parse(url).host)
        return self._label(row.number, row.line) if row else self.name


class HostURLNormalizer(_HostTable, key="host"):
    """Replaces one host with another."""

    default_file = "host-urlnormalizer.txt"
    property_stem = "urlnormalizer.hosts"
    _separators = " "

    def _add(self, host: str, row: _HostRow) -> None:
        if not row.value:
            raise self._error(row.number, "write two hosts with a space between them")
        if row.value[0].isspace():
            self._warn(row.number, "all white space after the first is part of the new host")
        self._rows[host] = row

    def _wildcards(self, host: str) -> Iterable[str]:
        labels = java.split(host, ".")
        return ("*." + ".".join(labels[-size:]) for size in range(2, len(labels)))

    def normalize(self, url: str, scope: str) -> str:
        host = javaurl.parse(url).host
        row = self._row_for(host)
        return url.replace(host, row.value, 1) if row else url


class ProtocolURLNormalizer(_HostTable, key="protocol"):
    """Gives a host's URLs one scheme."""

    default_file = "protocols.txt"
    property_stem = "urlnormalizer.protocols"

    def _add(self, host: str, row: _HostRow) -> None:
        if host.startswith("#"):
            return
        scheme = java.trim(row.value)
        if not re.fullmatch("[A-Za-z][A-Za-z0-9.-]*", scheme):
            self._warn(row.number, "skipped: write a host, a space and a scheme")
            return
        if scheme.lower() not in javaurl.SCHEMES:
            self._warn(row.number, f"'{scheme}' is not a known scheme, so these URLs are dropped")
        self._rows[host] = self._rows[host.removeprefix("*.")] = row._replace(value=scheme)

    def _wildcards(self, host: str) -> Iterable[str]:
        labels = host.split(".")
        return ("*." + ".".join(labels[start:]) for start in range(1, len(labels)))

    def normalize(self, url: str, scope: str) -> str:
        parsed = javaurl.parse(url)
        row = self._row_for(parsed.host)
        scheme = row.value if row else parsed.scheme
        if scheme == parsed.scheme or parsed.port is not None:
            return url
        return javaurl.build(scheme.lower(), parsed.host, None, parsed.file)


class SlashURLNormalizer(_HostTable, key="slash"):
    """Adds or removes the final slash of a host's paths."""

    default_file = "slashes.txt"
    property_stem = "urlnormalizer.slashes"

    def _add(self, host: str, row: _HostRow) -> None:
        if not row.value:
            raise self._error(row.number, "write a host, a space, and + or -")
        self._rows[host] = row

    def normalize(self, url: str, scope: str) -> str:
        parsed = javaurl.parse(url)
        if not (row := self._row_for(parsed.host)):
            return url
        adds, path = java.trim(row.value) == "+", parsed.path
        units = java.code_units(path)
        if len(units) < 2 or adds == path.endswith("/"):
            return url
        if adds and len(units) >= 6 and "." in units[-6:]:  # looks like a file
            return url
        changed = parsed._replace(port=None, path=f"{path}/" if adds else path[:-1])
        return changed.origin + changed.file
