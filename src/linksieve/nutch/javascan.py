"""The small parts of a Java pattern: quoting, comments, escapes and character classes."""

import re
import sys
import unicodedata

from linksieve.core.rules.charset import CharSet
from linksieve.nutch import charsets

_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)
_IGNORED = re.compile(r"(?:[ \t-\r]|#[^\n\r\x85\u2028\u2029]*)*")
_CONTROLS = {"a": "\a", "e": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}


class BadPattern(ValueError):
    """A pattern that Nutch refuses too."""

    def about(self, source: str) -> str:
        return f"bad pattern {source}: {self}"


class Untranslatable(ValueError):
    """A pattern that Nutch may run, and that we could only run with another meaning."""

    def about(self, source: str) -> str:
        return f"cannot translate {source}: {self}"


class Cursor:
    """A place in the text of a pattern."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def peek(self) -> str:
        """The next character, or nothing at the end."""
        return self.text[self.at : self.at + 1]

    def take(self, choices: str) -> str:
        """Move past the next character if it is one of `choices`."""
        char = self.peek()
        if char not in choices:
            return ""
        self.at += len(char)
        return char

    def scan(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        match = re.compile(pattern).match(self.text, self.at)
        if match:
            self.at = match.end()
        return match

    def expect(self, pattern: str, problem: str) -> re.Match[str]:
        if match := self.scan(pattern):
            return match
        raise BadPattern(problem)


class Scanner(Cursor):
    def __init__(self, source: str) -> None:
        # As in Java, quoting is undone before anything else is read.
        super().__init__(_QUOTED.sub(_unquoted, source))
        self.flags = ""

    def peek(self) -> str:
        if "x" in self.flags:
            self.scan(_IGNORED)
        return super().peek()

    def escape(self, *, in_range: bool = False) -> str | CharSet:
        """The character or the set that follows a backslash."""
        letter = self.expect("(?s).", "the pattern ends in a backslash")[0]
        if not (letter.isascii() and letter.isalnum()):
            return letter
        if letter == "v" and in_range:
            return "\x0b"
        if letter in "dhpsvwDHPSVW":
            is_named = letter in "pP"
            chars = self._named() if is_named else charsets.shorthand(letter.lower(), self.flags)
            return chars if letter.islower() else ~chars
        return _CONTROLS.get(letter) or self._coded_character(letter)

    def character_class(self) -> CharSet:
        """What follows a `[`."""
        negated = self.scan(r"\^")
        chars = self._members()
        self.at += 1
        return ~chars if negated else chars

    def _members(self) -> CharSet:
        """Everything up to the closing bracket, which is a member itself if it comes first."""
        chars = None
        while (char := self.peek()) != "]" or chars is None:
            if not char:
                raise BadPattern("a [ is not closed")
            if self.scan("&&"):
                if self.peek() in ("]", "&"):
                    raise Untranslatable("&& has nothing on its right")
                return self._members() if chars is None else chars & self._members()
            member = self.character_class() if self.take("[") else self._range()
            chars = member if chars is None else chars | member
        return chars

    def _range(self) -> CharSet:
        first = self._member(in_range=self.text.startswith("-", self.at + 2))
        if isinstance(first, CharSet):
            return first
        if self.peek() != "-" or not self.scan(r"-(?![\[\]])"):
            return charsets.between(first, None, self.flags)
        last = self._member(in_range=True)
        if isinstance(last, CharSet) or last < first:
            raise BadPattern(f"the range from '{first}' does not end in a later character")
        return charsets.between(first, last, self.flags)

    def _member(self, *, in_range: bool) -> str | CharSet:
        char = self.peek()
        self.at += len(char)
        return self.escape(in_range=in_range) if char == "\\" else char

    def _named(self) -> CharSet:
        match = self.expect(r"\{([^}]+)\}|[^{]", r"\p needs a name in braces")
        name = match[1] or match[0]
        if (chars := charsets.named(name, self.flags)) is None:
            raise BadPattern(f"there is no character property '{name}'")
        return chars

    def _coded_character(self, letter: str) -> str:
        problem = f"\\{letter} is not followed by a character's code"
        match letter:
            case "0":
                return chr(int(self.expect("[0-3][0-7]{2}|[0-7]{1,2}", problem)[0], 8))
            case "c":
                return chr(ord(self.expect("(?s).", problem)[0]) ^ 0x40)
            case "x":
                digits = self.expect(r"(?i)[0-9a-f]{2}|\{[0-9a-f]+\}", problem)[0].strip("{}")
                if int(digits, 16) > sys.maxunicode:
                    raise BadPattern(problem)
                return chr(int(digits, 16))
            case "u":
                pair = r"[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
                digits = self.expect(pair + "|[0-9a-fA-F]{4}", problem)[0].replace("\\u", "")
                return bytes.fromhex(digits).decode("utf-16-be", "surrogatepass")
            case "N":
                name = self.expect(r"\{([^}]*)\}", problem)[1]
                try:
                    return unicodedata.lookup(name.strip())
                except KeyError:
                    raise Untranslatable(f"no character is known as '{name}'") from None
        raise BadPattern(f"\\{letter} has no meaning here")


def _unquoted(match: re.Match[str]) -> str:
    if match[1] is None:
        return match[0]
    plain = (c if c.isalpha() or not c.isascii() else f"\\x{ord(c):02x}" for c in match[1])
    return "".join(plain)
