"""Whether `--content all` says what Chromium shows, on the real pages of ../shared/checks/content.

Chromium gets each page's HTML with scripts off and every request refused. The Markdown is read
back with markdown-it. Words and numbers are compared as bags. A number is foreign if neither
Chromium's text nor the page's source has it.
"""

import html
import re
import shutil
import tarfile
import unicodedata
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import turbohtml
from harness import BENCH, Missing, table
from markdown_it import MarkdownIt

from linksieve.core.parse import markup
from linksieve.core.parse.content.prune import ContentRules, main_content
from linksieve.reports.markdown import conversion

SETS = BENCH.parent.parent / "shared/checks/content"
READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
NO_NETWORK = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]


def words(text: str) -> Counter[str]:
    text = unicodedata.normalize("NFKC", text.replace("\xad", "")).casefold()
    return Counter(re.findall(r"[^\W_]+", text))


def numbers(text: str) -> set[str]:
    return set(re.findall(r"[0-9]+", text))


def read_back(markdown: str) -> str:
    spaced = re.sub("<br>|(?=<pre>)", " ", READER.render(markdown))
    return turbohtml.parse(spaced).select("body")[0].text


def pages(archive: str) -> Iterator[tuple[str, str]]:
    with tarfile.open(SETS / archive) as files:
        for member in files:
            if member.isfile() and not member.name.endswith(".json"):
                body = files.extractfile(member).read()
                is_utf8 = body.decode(errors="ignore").encode() == body
                yield member.name, markup.decode(body, "utf-8" if is_utf8 else None)[0]


@contextmanager
def chromium() -> Iterator:
    """A function from HTML to the text that is shown."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=program, args=NO_NETWORK)
        context = browser.new_context(java_script_enabled=False, offline=True)
        context.route("**/*", lambda route: route.abort())
        tab = context.new_page()

        def shown(page: str) -> str:
            tab.set_content(re.sub(r"(?i)http-equiv=.?refresh", "", page), wait_until="commit")
            return tab.evaluate("document.body ? document.body.innerText : ''")

        yield shown
        browser.close()


def compare(page: str, shown: str) -> tuple[Counter[str], Counter[str], set[str]]:
    """The words that Chromium shows, those of them that are lost, and the foreign numbers."""
    content = main_content(page, "http://127.0.0.1/", ContentRules(everything=True))
    ours = read_back(conversion.markdown(content))
    foreign = numbers(ours) - numbers(shown) - numbers(html.unescape(page))
    return words(shown), words(shown) - words(ours), foreign


def fidelity(_options: Namespace) -> None:
    """The words and numbers of real pages, by Chromium and in the Markdown of `--content all`."""
    if not SETS.is_dir() or not shutil.which("chromium"):
        raise Missing("needs ../shared and chromium")
    rows = []
    with chromium() as shown:
        for archive in ("pages.tar.xz", "page-types.tar.xz"):
            found = [compare(page, shown(page)) for _, page in pages(archive)]
            total, lost = (sum(each[n].total() for each in found) for n in (0, 1))
            foreign = sum(len(each[2]) for each in found)
            rows.append((archive, len(found), total, f"{1 - lost / total:.3%}", foreign))
    table(("Set", "Pages", "Words and numbers", "Kept", "Foreign numbers"), rows)
