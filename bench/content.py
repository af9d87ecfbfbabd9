"""How much of a page's content the Markdown export keeps, and how much else it lets in.

    python bench/content.py

The reference is what each site's generator marks as content, read with lxml. The Markdown is
read back with markdown-it, so text that a reader would not see counts as lost. Words are compared
as bags. "No landmarks" repeats the run with <main>, <nav> and roles removed, as on older sites.
Our time is that of the whole export, with reading the crawl file and finding the site's template.
"""

import json
import re
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import lxml.html
import trafilatura
from harness import nginx, scratch
from markdown_it import MarkdownIt

import linksieve

Pages = dict[str, str]  # by path
Converter = Callable[[Pages], tuple[Pages, float]]  # gives Markdown, and seconds of CPU


class Site(NamedTuple):
    folder: str
    content: str  # XPath of the content
    controls: str  # XPath of what stands within it and is not content
    step: int = 1


SITES = {
    "python": Site("/usr/share/doc/python3.11/html", "//div[@role='main']", "//nav"),
    "postgresql": Site(
        "/usr/share/doc/postgresql-doc-15/html",
        "//body",
        "//div[@class='navheader' or @class='navfooter']",
    ),
    "rust": Site(
        "/usr/share/doc/rust-doc/html",
        "//section[@id='main-content'] | //div[@id='content']/main",
        "//pre[@class='line-numbers'] | //a[@class='test-arrow'] | //summary[@class='hideme']",
        step=60,
    ),
}
BLOCKS = ("p", "div", "li", "dt", "dd", "td", "th", "br", "pre", "section", "summary", "caption")
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
READER = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])


def words(root: Any) -> Counter[str]:
    for block in root.iter(*BLOCKS, *HEADINGS):
        block.text, block.tail = f" {block.text or ''}", f" {block.tail or ''}"
    return Counter(re.findall(r"\w+", root.text_content()))


def code_blocks(root: Any) -> Counter[str]:
    """Blocks of several lines, with their indentation. Those laid out by tags are left out."""
    texts = (block.text_content() for block in root.xpath(".//pre[not(.//br or .//div or .//pre)]"))
    lines = ([line.rstrip() for line in text.strip().split("\n")] for text in texts)
    return Counter("\n".join(block) for block in lines if len(block) > 1)


def table_count(root: Any) -> int:
    """Tables with a head and at least two columns."""
    return len(root.xpath(".//table[.//th][.//tr[count(td | th) > 1]]"))


def reference(html: str, site: Site) -> Any:
    page = lxml.html.document_fromstring(html.encode(), lxml.html.HTMLParser(encoding="utf-8"))
    for element in page.xpath(f"//script | //style | //button | {site.controls}"):
        element.drop_tree()
    return next(iter(page.xpath(site.content)), None)


def exported(pages: Pages) -> tuple[Pages, float]:
    with scratch() as folder, nginx(f"root {folder}; charset utf-8;") as server:
        for name, html in pages.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(html, encoding="utf-8")
        names = {f"{server.origin}/{name}": name for name in pages}
        with linksieve.crawl(names, follow_links=False, keep_html=True) as graph:
            started = time.process_time()
            rows = graph.markdown()
            markdown = {names[row["url"]]: row["markdown"] for row in rows}
            return markdown, time.process_time() - started


def exported_without_landmarks(pages: Pages) -> tuple[Pages, float]:
    def plain(html: str) -> str:
        html = re.sub(r"<(/?)(?:main|nav|header|footer|aside)\b", r"<\1div", html)
        return re.sub(r' role="\w+"', "", html)

    return exported({name: plain(html) for name, html in pages.items()})


def by_trafilatura(pages: Pages) -> tuple[Pages, float]:
    """At its fastest: `fast` leaves out its second extractor."""
    started = time.process_time()
    options: dict[str, Any] = {"output_format": "markdown", "include_comments": False, "fast": True}
    markdown = {name: trafilatura.extract(html, **options) or "" for name, html in pages.items()}
    return markdown, time.process_time() - started


def score(site: Site, convert: Converter) -> dict[str, Any]:
    paths = sorted(Path(site.folder).rglob("*.html"))[:: site.step]
    pages = {path.relative_to(site.folder).as_posix(): path.read_text("utf-8") for path in paths}
    pages = {name: html for name, html in pages.items() if reference(html, site) is not None}
    converted, seconds = convert(pages)
    total: Counter[str] = Counter()
    kept_shares = []
    for name, html in pages.items():
        wanted, markdown = reference(html, site), converted[name]
        got = lxml.html.fromstring(f"<div>{READER.render(markdown)}</div>")
        code = code_blocks(wanted)
        total.update(code=code.total(), code_kept=(code & code_blocks(got)).total())
        tables = table_count(wanted)
        total.update(tables=tables, tables_kept=min(tables, table_count(got)))
        wanted_words, got_words = words(wanted), words(got)
        kept = (wanted_words & got_words).total()
        total.update(wanted=wanted_words.total(), got=got_words.total(), kept=kept)
        if wanted_words:
            kept_shares.append((round(kept / wanted_words.total(), 4), name))
    return {
        "pages": len(kept_shares),
        "words_kept": round(total["kept"] / total["wanted"], 5),
        "words_extra": round(1 - total["kept"] / total["got"], 5),
        "pages_under_95_percent": sum(share < 0.95 for share, _ in kept_shares),
        "worst_page": min(kept_shares),
        "code_blocks_intact": f"{total['code_kept']}/{total['code']}",
        "tables_kept_as_tables": f"{total['tables_kept']}/{total['tables']}",
        "ms_per_page": round(1000 * seconds / len(kept_shares), 2),
    }


def measure() -> dict[str, Any]:
    converters: dict[str, Converter] = {
        "linksieve": exported,
        "linksieve, no landmarks": exported_without_landmarks,
        "trafilatura": by_trafilatura,
    }
    return {
        name: {label: score(site, convert) for label, convert in converters.items()}
        if Path(site.folder).is_dir()
        else f"not measured: {site.folder} is missing"
        for name, site in SITES.items()
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
