"""Turning documents on or off, for a new crawl or a stored one."""

from importlib.util import find_spec

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.errors import InputError, require
from linksieve.core.rules.file_types import DOCUMENT_TYPES, VAGUE_TYPES
from linksieve.core.store import refresh
from linksieve.core.store.writer import Writer
from linksieve.extensions.documents.converter import DocumentConverter

_PARSERS = ("pypdfium2", "mammoth")


def has_parsers() -> bool:
    return all(map(find_spec, _PARSERS))


def require_parsers() -> None:
    for parser in _PARSERS:
        require(parser, "documents")


class Documents(Extension):
    async def plan(self, plan: Plan) -> None:
        if plan.settings.documents:
            require_parsers()
            plan.converter = DocumentConverter()

    async def check(self, plan: Plan) -> None:
        if plan.settings.documents and plan.links_are_chosen:
            raise InputError("documents is not for a spider, whose callbacks get files as they are")

    def outdate(self, plan: Plan, writer: Writer) -> None:
        if "documents" not in plan.changed:
            return
        if plan.settings.documents:
            refresh.outdate_types(writer, "not_html", [*DOCUMENT_TYPES, *VAGUE_TYPES])
        else:
            refresh.outdate_types(writer, "fetched", DOCUMENT_TYPES)
