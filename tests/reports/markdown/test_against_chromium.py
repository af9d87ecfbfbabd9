"""On generated markup, the Markdown that is read back has the text that Chromium shows."""

import re
from itertools import pairwise

import pytest
import random_markup
import turbohtml
from markdown_it import MarkdownIt
from needs import needs_browser, seeds

from linksieve.core.parse.content.prune import ContentRules, main_content
from linksieve.reports.markdown import conversion

READER = MarkdownIt().enable(["table", "strikethrough"])
FRAGMENTS = 100  # for each seed
SHOW = """pages => pages.map(html => {
    document.documentElement.innerHTML = html;
    return document.body.innerText;
})"""


@pytest.fixture(scope="module")
def shown():
    program = needs_browser()
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        tab = browser.new_context(offline=True).new_page()
        tab.set_content("<!doctype html>")
        yield lambda pages: tab.evaluate(SHOW, pages)
        browser.close()


def read_back(markdown):
    return (
        turbohtml.parse(re.sub("<br>|(?=<pre>)", " ", READER.render(markdown)))
        .select_one("body")
        .text
    )


def letters_and_word_ends(text, is_end):
    """Within code, ^ and _ mark a raised or lowered part, and [-…-] a struck one."""
    marks, letters, ends = "[]^_-", "", set()
    for word, following in pairwise([*text.split(), " "]):
        letters += "".join(letter for letter in word if letter not in marks)
        if is_end(word[-1] + following[0]):
            ends.add(len(letters))
    return letters, ends


def fault(html, theirs):
    content = main_content(html, "http://a.test/", ContentRules(everything=True))
    markdown = conversion.markdown(content)
    ours, our_ends = letters_and_word_ends(read_back(markdown), bool)
    wanted, ends = letters_and_word_ends(theirs, str.isalnum)
    if ours != wanted or not ends <= our_ends:
        return f"{html}\n\nChromium: {theirs!r}\nMarkdown: {markdown!r}"
    return None


@pytest.mark.parametrize("seed", seeds(10, 1))
def test_no_character_is_lost_or_added_and_no_words_join(shown, seed):
    pages = [random_markup.page(seed * FRAGMENTS + number) for number in range(FRAGMENTS)]
    assert list(filter(None, map(fault, pages, shown(pages))))[:1] == []
