"""Java's `replaceAll`, on a clock, and the normalizer that is a list of such replacements."""

import re
import time
from functools import cached_property
from typing import Any

from linksieve.errors import InputError
from linksieve.nutch import javaregex, xmltree
from linksieve.nutch.javascan import BadPattern, Untranslatable
from linksieve.nutch.normalizers import PACKAGE, Normalizer
from linksieve.rules.patterns import TIME_LIMIT, PatternSet, PatternTimeout

_TOKEN = re.compile(r"\\(.)|\$\{([a-zA-Z][a-zA-Z0-9]*)\}|\$([0-9]+)|([^\\$]+)|.", re.DOTALL)


class Substitution:
    """Raises `BadPattern` or `Untranslatable`. A bad replacement waits in `fault`, as in Java."""

    def __init__(self, pattern: str, replacement: str) -> None:
        self.pattern = javaregex.translate(pattern)
        self.fault: str | None = None
        self._parts: list[str | int] = []
        for token in _TOKEN.finditer(replacement):
            escaped, name, digits, text = token.groups()
            if escaped or text:
                self._parts.append(escaped or text)
            elif name in self.pattern.names:
                self._parts.append(self.pattern.names[name])
            elif digits and int(digits[0]) <= self.pattern.groups:
                size = 1  # a further digit counts only while such a group exists
                while size < len(digits) and int(digits[: size + 1]) <= self.pattern.groups:
                    size += 1
                self._parts += [int(digits[:size]), digits[size:]]
            else:
                self.fault = f"{token[0]} in the substitution names no group and escapes nothing"
        if self.pattern.unsure_groups.intersection(self._parts):
            raise Untranslatable(javaregex.UNSURE_GROUP)

    @cached_property
    def _compiled(self) -> Any:
        import regex

        return regex.compile(self.pattern.exact)

    def apply(self, text: str, *, once: bool = False) -> str:
        """Raises `TimeoutError`, or `InputError` if the replacement is needed and is bad."""
        deadline = time.thread_time() + TIME_LIMIT
        pieces = []
        copied = start = 0
        while start <= len(text):
            time_left = max(deadline - time.thread_time(), 1e-6)
            if not (match := self._compiled.search(text, start, timeout=time_left)):
                break
            if self.fault:
                raise InputError(self.fault)
            pieces.append(text[copied : match.start()])
            pieces += (part if isinstance(part, str) else match[part] or "" for part in self._parts)
            copied = match.end()
            # After an empty match Java moves on, where Python would try for a longer one.
            start = copied if match[0] else copied + 1
            if once:
                break
        return "".join(pieces) + text[copied:]


class RegexURLNormalizer(Normalizer):
    """Applies each rule of regex-normalize.xml in turn."""

    plugin_id = "urlnormalizer-regex"
    java_class = f"{PACKAGE}.regex.RegexURLNormalizer"
    default_file = "regex-normalize.xml"
    property_stem = "urlnormalizer.regex"

    def _read(self) -> None:
        self.rules: list[tuple[int, Substitution]] = []
        try:
            for element in xmltree.parse(self.text, self.name).elements if self.text else ():
                self._add_rule(element)
        except xmltree.IllFormed as error:
            self.rules.clear()
            self.warnings.append(f"{error}; as in Nutch, none of the file's rules is applied")
        self._patterns = PatternSet([rule.pattern.search for _, rule in self.rules])

    def _add_rule(self, element: xmltree.Node) -> None:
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
            self._warn(element.line, f"skipped: bad pattern {fields['pattern']}: {error}")
            return
        except Untranslatable as error:
            problem = f"cannot translate {fields['pattern']}: {error}"
            raise self._error(element.line, problem) from None
        if rule.fault:
            self._warn(element.line, f"{rule.fault}, so a URL that the rule matches is dropped")
        self.rules.append((element.line, rule))

    def normalize(self, url: str, scope: str) -> str:
        try:
            first = self._patterns.first(url)
        except PatternTimeout as timeout:
            raise self._timed_out(self.rules[timeout.index][0]) from None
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
