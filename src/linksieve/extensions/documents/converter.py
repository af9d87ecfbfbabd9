"""The half that runs beside each request: from a document's bytes to its HTML."""

import asyncio
import re
from dataclasses import dataclass, field
from threading import Event, Semaphore
from urllib.parse import unquote

import turbohtml

from linksieve.core import urls
from linksieve.core.fetch.response import HttpResponse
from linksieve.core.parse import markup
from linksieve.core.parse.facts import PageFacts
from linksieve.core.parse.records import PageProblem
from linksieve.core.rules.file_types import MARKDOWN, TEXT
from linksieve.extensions.documents import parser_process
from linksieve.extensions.documents.document import Document, Unreadable
from linksieve.extensions.documents.parser_process import Limits, Unfinished
from linksieve.extensions.documents.text import from_text

SOURCE = "document"  # of its problems, and the reason of a file that cannot be read
_PARSERS = Semaphore(2)  # in each process that fetches
_FIRST_HEADING = re.compile(r"<h[1-6]\b[^>]*>(.{1,2000}?)</h[1-6]>", re.DOTALL)


@dataclass(frozen=True)
class DocumentConverter:
    limits: Limits = field(default_factory=Limits)

    async def __call__(self, url: str, response: HttpResponse, facts: PageFacts) -> str | None:
        stop = Event()
        try:
            document = await asyncio.to_thread(self._parsed, facts.content_type, response, stop)
        except (Unreadable, Unfinished) as error:
            # An unfinished one counts as a temporary failure, so a stored copy is kept.
            is_final = isinstance(error, Unreadable)
            facts.state, facts.reason = ("not_html", SOURCE) if is_final else ("failed", "error")
            facts.detail = str(error)
            facts.problems.append(PageProblem(SOURCE, facts.detail))
            return None
        finally:
            stop.set()
        facts.problems += (PageProblem(SOURCE, problem) for problem in document.problems)
        return document._replace(title=document.title or _title_of(document, url)).page()

    def _parsed(self, media_type: str | None, response: HttpResponse, stop: Event) -> Document:
        body = response.body or b""
        if response.cut:
            raise Unreadable("the file is over max_body")
        if media_type in (TEXT, MARKDOWN):
            text = markup.decode(body, response.charset)[0]
            if media_type == TEXT:
                return from_text(text)
            body = text.encode(errors="replace")
        with _PARSERS:
            return parser_process.parse(media_type or "", body, self.limits, stop)


def _title_of(document: Document, url: str) -> str:
    """Its first heading, or else the name of its file."""
    heading = _FIRST_HEADING.search(document.body)
    name = unquote(urls.target_of(url).partition("?")[0].rpartition("/")[2])
    return (heading and turbohtml.parse(heading[1]).to_text().strip()) or name
