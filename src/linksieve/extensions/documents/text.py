"""Plain text and Markdown."""

import re
from html import escape

from linksieve.extensions.documents.document import Document

_PARAGRAPH = re.compile(r"(?:^.*\S.*(?:\n|\Z))+", re.MULTILINE)
_LAID_OUT = re.compile(r"\S(?: {3}|\t)|^(?: {2}|\t)", re.MULTILINE)  # in columns, or indented
_URL = re.compile(r"""(https?://(?:[^\s<>"'()]|\([^\s<>()]*\))+(?<![.,;:!?\]]))""")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")  # of a saved terminal log
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(\w+ ?[:=].*?)\n\1 *\n", re.DOTALL)
_TITLE = re.compile(r"^title ?[:=] *[\"']?(.+?)[\"']? *$", re.MULTILINE)


def from_text(text: str) -> Document:
    blocks = []
    for paragraph in _PARAGRAPH.findall("\n".join(_COLOUR.sub("", text).splitlines())):
        html = _with_links(paragraph.rstrip())
        is_laid_out = _LAID_OUT.search(paragraph)
        blocks.append(
            f"<pre>{html}</pre>" if is_laid_out else f"<p>{'<br>'.join(html.splitlines())}</p>"
        )
    return Document("\n".join(blocks))


def _with_links(text: str) -> str:
    parts = list(map(escape, _URL.split(text)))
    parts[1::2] = [f'<a href="{url}">{url}</a>' for url in parts[1::2]]
    return "".join(parts)


def from_markdown(text: str) -> Document:
    from markdown_it import MarkdownIt

    text, title = "\n".join(text.splitlines()) + "\n", None
    if front := _FRONT_MATTER.match(text):
        title = next(iter(_TITLE.findall(front[2])), None)
        text = f"~~~~\n{front[2]}\n~~~~\n{text[front.end() :]}"
    reader = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    return Document(reader.render(text), title)
