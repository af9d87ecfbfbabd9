"""Seeded HTML fragments, with the punctuation and nesting that Markdown finds hardest."""

import random

WORDS = "tide quay not 12 3 50 gauge 満潮 été snake_case".split()
MARKS = [*"*_~`#|[]()!:.,-+>\\$=", "&lt;", "&amp;", "1.", "**", "“", "©"]
INLINE = "b i em strong s del u mark small span code kbd sup sub abbr label x-y".split()
INLINE += ["a href=/x", "a href=/y", "a", "span class=apart", "span style=display:block"]
BLOCKS = "p div section blockquote h2 h3 pre center address fieldset figure li dd summary".split()
BLOCKS += ["div style=display:flex", "details open", "a href=/z", "b", "s", "x-y"]
STYLE = "<style>.apart { display: block }</style>"


class Markup:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def text(self):
        choice = self.random.choice
        parts = [choice(choice([WORDS, WORDS, MARKS, [" "], [" "]])) for _ in self.some(5)]
        return "".join(parts)

    def line(self, depth=0):
        return "".join(self.phrase(depth) for _ in self.some(4))

    def phrase(self, depth):
        chance = self.random.random()
        if chance < 0.1:
            return self.random.choice(["<br>", "<!-- -->", "<wbr>", "<br><br>"])
        if chance < 0.6 or depth > 2:
            return self.text()
        return self.wrapped(self.random.choice(INLINE), self.line(depth + 1))

    def blocks(self, depth=0):
        return "".join(self.block(depth) for _ in self.some(3))

    def block(self, depth):
        chance = self.random.random()
        if chance < 0.35 or depth > 2:
            return self.line()
        if chance < 0.45:
            items = "".join(self.wrapped("li", self.blocks(depth + 1)) for _ in self.some(3))
            return self.wrapped(self.random.choice(["ul", "ol", "ol start=7"]), items)
        if chance < 0.55:
            rows = [[self.cell() for _ in self.some(3)] for _ in self.some(3)]
            return self.wrapped("table", "".join("<tr><td>" + "<td>".join(row) for row in rows))
        return self.wrapped(self.random.choice(BLOCKS), self.blocks(depth + 1))

    def cell(self):
        """It has no list, since Chromium's text lacks the markers that a cell would spell out."""
        return self.line() + self.wrapped(self.random.choice(BLOCKS), self.line())

    def some(self, most):
        return range(self.random.randint(1, most))

    def wrapped(self, tag, content):
        return f"<{tag}>{content}</{tag.split()[0]}>"


def page(seed):
    return f"<!doctype html>{STYLE}<body>{Markup(seed).blocks()}"
