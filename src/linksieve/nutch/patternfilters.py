"""The filters whose rules are patterns: regex, automaton, fast, and the exemptions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from linksieve.core.rules.automaton import Term
from linksieve.core.rules.filters import Opinion, RuleList
from linksieve.core.rules.patterns import Pattern, PatternSet, PatternTimeout
from linksieve.nutch import domains, java, javaregex, javaurl
from linksieve.nutch.automaton import AutomatonPattern
from linksieve.nutch.filters import BuiltInFilter
from linksieve.nutch.javascan import BadPattern, Untranslatable

_TIMED_OUT = " (ran out of time on this URL)"


class _SignedRule(NamedTuple):
    source: str
    scope: str | None
    opinion: Opinion


class SignedRules(BuiltInFilter):
    """Lines of `+pattern` and `-pattern`, of which the first to match decides."""

    _catch_all: re.Pattern[str]
    _if_none_matches = "a URL that no rule matches is refused"

    def _read(self) -> None:
        self._rules: list[_SignedRule] = []
        patterns = []
        scope = None
        for number, line in self._lines():
            sign, source = line[:1], line[1:]
            if sign in ("+", "-"):
                patterns.append(self._checked_pattern(number, source))
                opinion = Opinion(sign == "+", self._label(number, line))
                self._rules.append(_SignedRule(source, scope, opinion))
            elif sign in (">", "<"):
                scope = java.trim(source) if sign == ">" else None
            elif sign == " " and source.lstrip().startswith(("+", "-", ">", "<")):
                self._warn(number, "an indented rule is a comment; remove the indentation")
            elif sign not in ("", "#", " "):
                raise self._error(number, f"a rule starts with + or -, and this one with {sign!r}")
        self._patterns = PatternSet(patterns)
        self._no_match = self._says(False, "no rule matches")
        if self._if_none_matches and not any(
            rule.scope is None and self._catch_all.fullmatch(rule.source) for rule in self._rules
        ):
            self.warnings.append(f"{self.name} has no final catch-all, so {self._if_none_matches}")

    def _checked_pattern(self, number: int, source: str) -> Pattern:
        if source.endswith((" ", "\t")):
            self._warn(number, "the white space that ends this rule is part of its pattern")
        elif source.startswith((" ", "\t")):
            self._warn(number, "the white space after the sign is part of the pattern")
        try:
            return self._pattern(number, source)
        except (BadPattern, Untranslatable) as error:
            raise self._error(number, error.about(source)) from None

    def _pattern(self, number: int, source: str) -> Pattern:
        raise NotImplementedError

    def _python_form(self, source: str) -> str | None:
        return None

    def matching(self, url: str) -> Iterator[int]:
        """The index of each rule that applies to the URL and matches it."""
        return (index for index in self._patterns.matching(url) if self._applies(index, url))

    def _applies(self, index: int, url: str) -> bool:
        scope = self._rules[index].scope
        if scope is None:
            return True
        parsed = javaurl.try_parse(url)
        return parsed is not None and scope in (parsed.host.lower(), domains.domain_of(parsed.host))

    def opinion(self, url: str) -> Opinion:
        try:
            for index in self._patterns.matching(url):
                if self._applies(index, url):
                    return self._rules[index].opinion
        except PatternTimeout as timeout:
            return Opinion(False, self._rules[timeout.index].opinion.detail + _TIMED_OUT)
        return self._no_match

    def rule_list(self) -> RuleList:
        labels = [rule.opinion.detail for rule in self._rules]
        forms = [self._python_form(r.source) if r.scope is None else None for r in self._rules]
        return RuleList(labels, forms, self.matching)


class RegexURLFilter(SignedRules, key="regex"):
    """Signed Java patterns, searched for anywhere in the URL."""

    _catch_all = re.compile(r"\^?(\.|\.[*+]\$?|\(\.[*+]\)\$?)?")

    def _pattern(self, number: int, source: str) -> Pattern:
        return javaregex.translate(source).search

    def _python_form(self, source: str) -> str | None:
        return javaregex.as_python(source)


class ExemptionRules(RegexURLFilter):
    """Accepts the external links that `db.ignore.external.links` is to let through."""

    plugin_id = "urlfilter-ignoreexempt"
    java_class = "org.apache.nutch.urlfilter.ignoreexempt.ExemptionUrlFilter"
    default_file = "db-ignore-external-exemptions.txt"
    property_stem = "db.ignore.external.exemptions"
    _if_none_matches = ""  # exempting only what is listed surprises nobody


class AutomatonURLFilter(SignedRules, key="automaton"):
    """Signed automaton patterns, which must match the whole URL."""

    _catch_all = re.compile(r"@|\.[*+]|\(\.[*+]\)")

    def _read(self) -> None:
        self._terms: list[Term] = []
        super()._read()

    def _pattern(self, number: int, source: str) -> Pattern:
        automaton = AutomatonPattern(source)
        for anchor in sorted(automaton.false_anchors):
            self._warn(number, f"{anchor} is a plain character in an automaton rule, not an anchor")
        self._terms.append(automaton.term)
        # The set only picks candidates, or every rule for an odd URL. `_applies` decides.
        return Pattern("", f"^(?:{automaton.term.prefilter()})$", decisive=True)

    def _applies(self, index: int, url: str) -> bool:
        return super()._applies(index, url) and self._terms[index].matches(java.code_units(url))


class _Denials(NamedTuple):
    with_query: bool
    patterns: PatternSet
    labels: tuple[str, ...]


class FastURLFilter(BuiltInFilter, key="fast"):
    """Java patterns that refuse paths, in sections for a host or a domain."""

    def _read(self, max_lengths: dict[str, int] | None = None) -> None:
        """`max_lengths` has limits for `url`, `url.path` and `url.query`."""
        self._max_lengths = max_lengths or {}
        rules = defaultdict(list)
        section = None
        for number, line in self._lines():
            keyword, *arguments = java.words(java.trim(line.partition("#")[0])) or [""]
            if keyword.startswith(("Host", "Domain")):
                if not arguments:
                    raise self._error(number, f"{keyword} needs a name after it")
                section = ("Host" if keyword.startswith("Host") else "Domain", arguments[0])
            elif section and keyword.startswith("DenyPath") and arguments:
                if pattern := self._pattern(number, arguments[0]):
                    label = self._label(number, f"{keyword} {arguments[0]}")
                    rules[section, keyword.startswith("DenyPathQuery")].append((pattern, label))
            elif keyword:
                self._warn(number, "skipped: not a DenyPath rule under a Host or Domain line")
        self._sections: dict[tuple[str, str], list[_Denials]] = {}
        for (section, with_query), found in rules.items():
            patterns, labels = zip(*found, strict=True)
            denials = _Denials(with_query, PatternSet(patterns), labels)
            self._sections.setdefault(section, []).append(denials)

    def _pattern(self, number: int, source: str) -> Pattern | None:
        try:
            return javaregex.translate(source).search
        except BadPattern as error:
            self._warn(number, f"skipped: {error.about(source)}")
            return None
        except Untranslatable as error:
            raise self._error(number, error.about(source)) from None

    def opinion(self, url: str) -> Opinion:
        try:
            parsed = javaurl.parse(url)
        except javaurl.MalformedURL as error:
            return self._says(False, str(error))
        for part, limit in self._max_lengths.items():
            text = {"url": url, "url.path": parsed.path, "url.query": parsed.query}[part]
            if text is not None and len(java.code_units(text)) > limit:
                return Opinion(False, f"urlfilter.fast.{part}.max.length: longer than {limit}")
        for with_query, patterns, labels in self._denials_for(parsed.host):
            try:
                index = patterns.first(parsed.file if with_query else parsed.path)
            except PatternTimeout as timeout:
                return Opinion(False, labels[timeout.index] + _TIMED_OUT)
            if index is not None:
                return Opinion(False, labels[index])
        return self._says(True, "no rule matches")

    def _denials_for(self, host: str) -> Iterator[_Denials]:
        yield from self._sections.get(("Host", host), ())
        while host:
            yield from self._sections.get(("Domain", host), ())
            host = host.partition(".")[2]
        yield from self._sections.get(("Domain", "."), ())
